"""Runs a function of JAX, in the precision that JAX is set to."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ._errors import InputError
from ._jax_tracer import run_jaxpr
from ._live import Signature, as_table, failure_to_run, output_arrays
from ._messages import Array
from ._recorder import NotCopyable, Recorder, Recording

#: JAX compiles anew for each shape, so all batches are filled up to this size.
_POINTS_PER_BATCH = 1024


class JaxModel:
    """A `LiveModel`. It lasts for one call, since compiled code holds the weights that a function has closed over."""

    def __init__(self, signature: Signature, probes: Array) -> None:
        self._signature = signature
        self._dtype = jax.dtypes.canonicalize_dtype(np.float64)
        self._can_be_compiled = True
        self._derivatives: dict[tuple[int, ...], Callable[[Any], Any]] = {}
        try:
            outputs = self._call(jnp.asarray(probes, self._dtype))
        except InputError:
            raise
        except Exception as error:
            raise failure_to_run(signature.name, probes, error) from error
        dtypes = [self._dtype, *(output.dtype for output in outputs if jnp.issubdtype(output.dtype, jnp.floating))]
        self.epsilon = max(float(jnp.finfo(dtype).eps) for dtype in dtypes)

    def _call(self, points: Any) -> list[Any]:
        columns = self._signature.columns
        inputs = [points] if len(columns) == 1 else [points[:, some] for some in columns]
        return output_arrays(self._signature.name, self._signature.function(*inputs), len(points))

    def rounded(self, points: Array) -> Array:
        return points.astype(self._dtype).astype(np.float64)

    def values(self, points: Array) -> Array:
        return as_table(self._call(jnp.asarray(points, self._dtype)))

    def _trace(self, points: Array) -> Any:
        # JAX keeps its traces by the function, so each needs a new one.
        return jax.make_jaxpr(lambda x: self._call(x))(jnp.asarray(points, self._dtype))

    def record(self, points: Array) -> Recording:
        try:
            traced = self._trace(points)
        except Exception as error:
            self._can_be_compiled = False
            raise NotCopyable(f"JAX cannot trace it ({type(error).__name__})") from None
        recorder = Recorder(points.shape)
        recorder.note_precision(self.epsilon)
        return recorder.finish(run_jaxpr(recorder, traced, [recorder.input]))

    def gradient_cut(self, points: Array) -> str | None:
        if not self._can_be_compiled:
            return "JAX cannot trace it"
        found = re.search(r"stop_gradient|custom_jvp|custom_vjp", str(self._trace(points)))
        return None if found is None else f"it uses {found[0]}"

    def _derivative(self, partial: Sequence[int]) -> Callable[[Any], Any]:
        """Each row depends on its own point alone, so one tangent for all rows gives each row's derivative."""
        if not partial:
            return lambda x: jnp.hstack([output.reshape(len(x), -1) for output in self._call(x)])
        lower = self._derivative(partial[:-1])
        return lambda x: jax.jvp(lower, (x,), (jnp.zeros_like(x).at[:, partial[-1]].set(1),))[1]

    def derivatives(self, points: Array, partials: Sequence[Sequence[int]]) -> Array:
        filled = np.pad(points, [(0, -len(points) % _POINTS_PER_BATCH), (0, 0)], mode="edge").astype(self._dtype)
        batches = [jnp.asarray(batch) for batch in np.split(filled, len(filled) // _POINTS_PER_BATCH)]
        tables = []
        for partial in [tuple(listed) for listed in partials]:
            if partial not in self._derivatives:
                function = self._derivative(partial)
                self._derivatives[partial] = jax.jit(function) if self._can_be_compiled else function
            tables.append(np.vstack([np.asarray(self._derivatives[partial](batch)) for batch in batches]))
        return np.array(tables, dtype=np.float64)[:, : len(points)].transpose(2, 0, 1)
