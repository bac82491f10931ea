"""Runs a model of PyTorch, and leaves it as it was."""

from __future__ import annotations

import contextlib
import itertools
import threading
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch

from ._errors import InputError
from ._live import Signature, as_table, failure_to_run, no_function_of_a_point, output_arrays
from ._messages import Array
from ._recorder import Recorder, Recording
from ._torch_tracer import ExportWatcher, Tracer, to_numpy
from ._torch_watchers import CutWatcher, RiggedDraws, random_state

#: Enough to hide the cost of a call, and few enough for the memory of fourth derivatives.
_POINTS_PER_BATCH = 4096


def unwrapped(module: Any) -> Any:
    """Without what compiles or distributes it. A call of DistributedDataParallel would wait for the other ranks."""
    while True:
        if isinstance(module, torch.nn.DataParallel | torch.nn.parallel.DistributedDataParallel):
            module = module.module
        elif "_orig_mod" in module._modules:
            module = module._orig_mod
        else:
            return module


def scalars_of(module: Any) -> dict[str, float]:
    """Its single numbers, by their names in the state dict."""
    named = itertools.chain(module.named_parameters(), module.named_buffers())
    return {name: tensor.item() for name, tensor in named if tensor.numel() == 1 and tensor.is_floating_point()}


@contextlib.contextmanager
def _as_in_inference(device: Any, module: Any) -> Iterator[None]:
    """Each module that this thread calls is in evaluation mode, and the random state is put back afterwards."""
    thread = threading.get_ident()
    modes: dict[Any, bool] = {}

    def leave_training(called: Any, _inputs: Any = None) -> None:
        if threading.get_ident() == thread and called not in modes:
            for part in called.modules():
                modes.setdefault(part, part.training)
                part.training = False

    def restore_modes() -> None:
        for part, mode in modes.items():
            part.training = mode

    with contextlib.ExitStack() as stack:
        stack.callback(restore_modes)
        if module is None:
            stack.enter_context(torch.nn.modules.module.register_module_forward_pre_hook(leave_training))
        else:
            leave_training(module)
        stack.enter_context(torch.random.fork_rng([device] if device.type == "cuda" else []))
        stack.enter_context(torch.inference_mode(False))
        stack.enter_context(torch.enable_grad())
        if device.type in ("cpu", "cuda"):
            stack.enter_context(torch.autocast(device.type, enabled=False))
        yield


def _ways_to_call(module: Any) -> Iterator[tuple[Any, Any, bool]]:
    """(device, dtype, requires_grad), the best first. A model may differentiate by its input, as for a velocity."""
    tensors = [] if module is None else itertools.chain(module.parameters(), module.buffers())
    first = next((tensor for tensor in tensors if tensor.is_floating_point()), None)
    if first is not None:
        return itertools.product([first.device], [first.dtype], [False, True])
    devices = [torch.device("cpu")]
    if torch.cuda.is_initialized():
        devices.append(torch.device("cuda", torch.cuda.current_device()))
    return itertools.product(devices, [torch.float64, torch.float32], [False, True])


class TorchModel:
    """A `LiveModel`. `module` is None for a function."""

    def __init__(self, signature: Signature, module: Any, probes: Array) -> None:
        self._signature, self._module = signature, module
        if module is not None and any(map(torch.nn.parameter.is_lazy, module.parameters())):
            raise InputError(f"{signature.name} has lazy layers that have no weights yet. Call it once first.")
        errors = []
        for self._device, self._dtype, self._requires_grad in _ways_to_call(module):  # noqa: B020
            try:
                with _as_in_inference(self._device, module):
                    outputs = self._call_unless_random(probes)
                break
            except InputError:
                raise
            except Exception as error:
                errors.append(error)
        else:
            # An error about the types says only that another way was the right one.
            telling = next((it for it in errors if "dtype" not in str(it) and "type Double" not in str(it)), errors[-1])
            raise failure_to_run(signature.name, probes, telling) from telling
        dtypes = [self._dtype, *(output.dtype for output in outputs if output.is_floating_point())]
        self.epsilon = max(float(torch.finfo(dtype).eps) for dtype in dtypes)

    def _inputs(self, points: Array, requires_grad: bool) -> list[Any]:
        return [
            torch.tensor(points[:, columns], dtype=self._dtype, device=self._device, requires_grad=requires_grad)
            for columns in self._signature.columns
        ]

    def _call(self, inputs: list[Any]) -> list[Any]:
        outputs = output_arrays(self._signature.name, self._signature.function(*inputs), len(inputs[0]))
        if not all(isinstance(output, torch.Tensor) for output in outputs):
            raise InputError(f"{self._signature.name} returns no tensor. Use PyTorch operations throughout.")
        return outputs

    def _call_unless_random(self, points: Array) -> list[Any]:
        """All later calls start from the same random state, and so could not tell."""
        before = random_state(self._device)
        outputs = self._call(self._inputs(points, self._requires_grad))
        after = random_state(self._device)
        if torch.equal(before, after):
            return outputs
        # A model that sets a seed, or keeps what it has drawn once, ends in the same state again.
        self._call(self._inputs(points, self._requires_grad))
        if not torch.equal(after, random_state(self._device)) and self._uses_its_draws(points):
            raise no_function_of_a_point(self._signature.name)
        return outputs

    def _uses_its_draws(self, points: Array) -> bool:
        """Two honest draws would mostly miss a rare event, such as a slight dropout."""
        tables = []
        for value in (0, 1):
            with RiggedDraws(self._device, value):
                outputs = self._call(self._inputs(points, self._requires_grad))
            tables.append(as_table([to_numpy(output) for output in outputs]))
        return not np.array_equal(tables[0], tables[1], equal_nan=True)

    def rounded(self, points: Array) -> Array:
        return to_numpy(torch.tensor(points, dtype=self._dtype, device="cpu"))

    def values(self, points: Array) -> Array:
        with _as_in_inference(self._device, self._module):
            return as_table([to_numpy(output) for output in self._call(self._inputs(points, self._requires_grad))])

    def record(self, points: Array) -> Recording:
        recorder = Recorder(points.shape)
        tracer = Tracer(recorder)
        with _as_in_inference(self._device, self._module):
            inputs = self._inputs(points, self._requires_grad)
            for tensor, columns in zip(inputs, self._signature.columns, strict=True):
                tracer.write(tensor, recorder.input.ids[:, columns])
            with ExportWatcher(tracer), tracer:
                outputs = self._call(inputs)
        if tracer.failure is not None:
            self.epsilon = max(self.epsilon, recorder.epsilon)
            raise tracer.failure
        return recorder.finish([tracer.read(output) for output in outputs])

    def gradient_cut(self, points: Array) -> str | None:
        parts = [self._signature.function] if self._module is None else self._module.modules()
        if any(isinstance(part, torch.jit.ScriptModule | torch.jit.ScriptFunction) for part in parts):
            return "TorchScript does not show where a gradient is cut"
        with _as_in_inference(self._device, self._module):
            inputs = self._inputs(points, requires_grad=True)
            watcher = CutWatcher(inputs)
            # If it cannot run in this way, the check of its derivatives says so.
            with contextlib.suppress(RuntimeError), watcher:
                self._call(inputs)
        return watcher.cut

    def derivatives(self, points: Array, partials: Sequence[Sequence[int]]) -> Array:
        with _as_in_inference(self._device, self._module):
            batches = [points[k : k + _POINTS_PER_BATCH] for k in range(0, len(points), _POINTS_PER_BATCH)]
            return np.concatenate([self._derivatives_of_batch(batch, partials) for batch in batches], axis=2)

    def _derivatives_of_batch(self, points: Array, partials: Sequence[Sequence[int]]) -> Array:
        """Each row depends on its own point alone, so the gradient of a column's sum holds each row's gradient."""
        order = max(map(len, partials))
        inputs = self._inputs(points, self._requires_grad or order > 0)
        outputs = torch.cat([output.reshape(len(points), -1) for output in self._call(inputs)], dim=1)
        input_of_column = [k for columns in self._signature.columns for k in range(columns.start, columns.stop)]

        def gradient(column: Any, is_last: bool) -> Any:
            parts = [None] * len(inputs)
            if column.requires_grad:
                parts = torch.autograd.grad(
                    column.sum(), inputs, retain_graph=True, create_graph=not is_last, allow_unused=True
                )
            filled = [torch.zeros_like(x) if part is None else part for x, part in zip(inputs, parts, strict=True)]
            return torch.cat(filled, dim=1)

        result = np.empty((outputs.shape[1], len(partials), len(points)))
        for output in range(outputs.shape[1]):
            gradients: dict[tuple[int, ...], Any] = {}
            for k, partial in enumerate(partials):
                column = outputs[:, output]
                for done, variable in enumerate(partial):
                    lower = tuple(partial[:done])
                    if lower not in gradients:
                        gradients[lower] = gradient(column, is_last=done == order - 1)
                    column = gradients[lower][:, input_of_column.index(variable)]
                result[output, k] = to_numpy(column)
        return result
