"""Runs a model of TensorFlow eagerly, as Keras and DeepXDE may hold one."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from ._errors import InputError
from ._live import Signature, as_table, failure_to_run, output_arrays
from ._messages import Array
from ._recorder import Recorder, Recording
from ._tensorflow_tracer import trace

#: Enough to hide the cost of a call, and few enough for the memory of fourth derivatives.
_POINTS_PER_BATCH = 4096


class TensorFlowModel:
    """A `LiveModel`. `dtypes` names the types of input to try, in order."""

    def __init__(self, signature: Signature, dtypes: Sequence[str], probes: Array) -> None:
        self._signature = signature
        errors = []
        # tf.gradients, which DeepXDE differentiates with, runs only in compiled code.
        for is_compiled, dtype in itertools.product([False, True], dtypes):
            self._dtype = tf.as_dtype(dtype)
            self._function = signature.function
            if is_compiled:
                self._function = tf.function(signature.function, autograph=False, reduce_retracing=True)
            try:
                outputs = self._call(tf.constant(probes, self._dtype))
                break
            except InputError:
                raise
            except Exception as error:
                errors.append(error)
        else:
            telling = errors[len(dtypes) - 1]
            raise failure_to_run(signature.name, probes, telling) from telling
        floats = [self._dtype, *(output.dtype for output in outputs if output.dtype.is_floating)]
        self.epsilon = max(float(tf.experimental.numpy.finfo(it.as_numpy_dtype).eps) for it in floats)

    def _call(self, points: Any) -> list[Any]:
        columns = self._signature.columns
        inputs = [points] if len(columns) == 1 else [points[:, some] for some in columns]
        return output_arrays(self._signature.name, self._function(*inputs), len(points))

    def rounded(self, points: Array) -> Array:
        return points.astype(self._dtype.as_numpy_dtype).astype(np.float64)

    def values(self, points: Array) -> Array:
        return as_table(self._call(tf.constant(points, self._dtype)))

    def record(self, points: Array) -> Recording:
        recorder = Recorder(points.shape)
        recorder.note_precision(self.epsilon)
        return recorder.finish(trace(recorder, self._call, tf.constant(points, self._dtype)))

    def gradient_cut(self, points: Array) -> str | None:
        return "TensorFlow does not show where a gradient is cut"

    def _derivative(self, x: Any, partial: Sequence[int]) -> Any:
        """Each row depends on its own point alone, so the gradient of a column's sum holds each row's gradient."""
        if not partial:
            return tf.concat([tf.reshape(output, [len(x), -1]) for output in self._call(x)], axis=1)
        with tf.GradientTape(persistent=True, watch_accessed_variables=False) as tape:
            tape.watch(x)
            columns = tf.unstack(self._derivative(x, partial[:-1]), axis=1)
        gradients = [tape.gradient(column, x, unconnected_gradients="zero") for column in columns]
        return tf.stack([gradient[:, partial[-1]] for gradient in gradients], axis=1)

    def derivatives(self, points: Array, partials: Sequence[Sequence[int]]) -> Array:
        starts = range(0, len(points), _POINTS_PER_BATCH)
        batches = [tf.constant(points[k : k + _POINTS_PER_BATCH], self._dtype) for k in starts]
        tables = [np.vstack([self._derivative(batch, partial) for batch in batches]) for partial in partials]
        return np.array(tables, dtype=np.float64).transpose(2, 0, 1)
