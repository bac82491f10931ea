"""Follows a model of PyTorch through the operations that it dispatches, while it runs as usual.

Ids are kept for memory, and not for tensors. So a view needs no handling, and a change in place is seen through every
alias.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

from . import _torch_operations as operations
from ._formulas import converted
from ._messages import Array
from ._recorder import Ids, NotCopyable, Operand, Recorder, Symbols

#: In place of an id: the number does not depend on the input, and the tensor itself holds it.
_CONSTANT = -1


def to_numpy(tensor: Any) -> Array:
    return np.array(tensor.detach().cpu().to(torch.float64).numpy())


def among(arguments: Any, kind: type) -> list[Any]:
    """An argument of an operation may be a list."""
    if isinstance(arguments, list | tuple):
        return [found for argument in arguments for found in among(argument, kind)]
    return [arguments] if isinstance(arguments, kind) else []


def tensors_in(arguments: Any) -> list[Any]:
    return among(arguments, torch.Tensor)


def _replaced(arguments: Any, replace: Callable[[Any], Any]) -> Any:
    """The same with each tensor replaced."""
    if isinstance(arguments, list | tuple):
        return [_replaced(argument, replace) for argument in arguments]
    return replace(arguments) if isinstance(arguments, torch.Tensor) else arguments


def _memory_of(tensor: Any) -> int:
    return int(tensor.data_ptr() - tensor.storage_offset() * tensor.element_size())


class Tracer(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self, recorder: Recorder) -> None:
        super().__init__()
        #: The first reason why there is no graph. It is not raised within the model, which might catch it.
        self.failure: NotCopyable | None = None
        self._recorder = recorder
        self._is_at_work = False
        #: For each block of memory: the ids of its numbers, and a tensor that keeps its address from being used again.
        self._ids: dict[int, Ids] = {}
        self._keepers: dict[int, Any] = {}

    def _ids_of(self, tensor: Any) -> Ids:
        """A view that can be written to."""
        memory = _memory_of(tensor)
        if self._keepers.setdefault(memory, tensor).dtype != tensor.dtype:
            raise NotCopyable("it reads the bits of a number")
        strides, first = tensor.stride(), tensor.storage_offset()
        end = first + 1 + sum((size - 1) * stride for size, stride in zip(tensor.shape, strides, strict=True))
        ids = self._ids.get(memory, np.empty(0, np.int64))
        if len(ids) < end:
            ids = self._ids[memory] = np.concatenate([ids, np.full(end - len(ids), _CONSTANT)])
        return np.ndarray(tuple(tensor.shape), np.int64, ids, first * ids.itemsize, [k * ids.itemsize for k in strides])

    def _is_followed(self, tensor: Any) -> bool:
        return tensor.layout == torch.strided and tensor.numel() > 0 and _memory_of(tensor) in self._ids

    def write(self, tensor: Any, ids: Any) -> None:
        if tensor.is_floating_point():
            self._recorder.note_precision(torch.finfo(tensor.dtype).eps)
        if tensor.numel() > 0:
            self._ids_of(tensor)[...] = ids

    def read(self, tensor: Any) -> Operand:
        if tensor.is_complex() or tensor.layout != torch.strided:
            raise NotCopyable("it computes with complex numbers or sparse tensors")
        if not self._is_followed(tensor):
            return to_numpy(tensor)
        ids = self._ids_of(tensor).copy()
        is_constant = ids == _CONSTANT
        if is_constant.all():
            return to_numpy(tensor)
        if is_constant.any():
            ids[is_constant] = self._recorder.symbols_of(to_numpy(tensor)[is_constant]).ids
        return Symbols(self._recorder, ids)

    def note_export(self, tensor: Any) -> None:
        """What comes back from outside would pass for a constant."""
        if self.failure is None and not self._is_at_work and self._is_followed(tensor):
            self.failure = NotCopyable("it takes numbers out of PyTorch, as to NumPy")

    def __torch_dispatch__(self, function: Any, types: Any, arguments: Any = (), keywords: Any = None) -> Any:
        self._is_at_work = True
        try:
            return self._run(function, arguments, keywords or {})
        finally:
            self._is_at_work = False

    def _run(self, function: Any, arguments: Any, keywords: Any) -> Any:
        name = function._schema.name.removeprefix("aten::").removesuffix("_")
        if "empty" in name:
            # What the memory held before might be NaN, and must not become a weight.
            return function(*arguments, **keywords).zero_()
        if self.failure is not None or not any(map(self._is_followed, tensors_in([*arguments, *keywords.values()]))):
            return function(*arguments, **keywords)
        if name in operations.LEAVE_THE_NUMBERS or _is_view(function):
            return function(*arguments, **keywords)
        # The operation may overwrite its operands, so it runs last.
        found: Any = None
        try:
            found = self._translate(name, function, arguments, keywords)
        except NotCopyable as failure:
            self.failure = failure
        result = function(*arguments, **keywords)
        if self.failure is None:
            try:
                self._store(name, result, found)
            except NotCopyable as failure:
                self.failure = failure
        return result

    def _translate(self, name: str, function: Any, arguments: Any, keywords: Any) -> Any:
        """An operand for each result."""
        if name in operations.MOVED_ARGUMENTS and not operations.adds_as_it_moves(name, arguments):
            return self._move(name, function, arguments, keywords)
        operands = _replaced(arguments, self.read)
        options = {key: _replaced(value, self.read) for key, value in keywords.items() if key != "out"}
        if not among([*operands, *options.values()], Symbols):
            return None
        if name not in operations.FORMULAS:
            raise operations.refusal(name)
        if name.startswith("bitwise") and any(tensor.dtype != torch.bool for tensor in tensors_in(arguments)):
            raise operations.refusal(name)
        try:
            return operations.FORMULAS[name](self._recorder, *operands, **options)
        except (TypeError, ValueError):
            raise NotCopyable(f"it uses {name} in a way that pinncheck's evaluator lacks") from None

    def _move(self, name: str, function: Any, arguments: Any, keywords: Any) -> Operand:
        """Runs the operation itself on the ids."""

        def ids_of(tensor: Any) -> Any:
            return torch.tensor(self._recorder.symbols_of(self.read(tensor)).ids, device=tensor.device)

        moved = operations.MOVED_ARGUMENTS[name]
        indices = tensors_in([argument for k, argument in enumerate(arguments) if k not in moved])
        if any(isinstance(self.read(index), Symbols) for index in indices):
            raise NotCopyable("it indexes by a mask or a number that depends on the point (torch.where does not)")
        on_ids = [_replaced(argument, ids_of) if k in moved else argument for k, argument in enumerate(arguments)]
        if "out" in keywords:
            keywords = {**keywords, "out": torch.empty_like(keywords["out"], dtype=torch.int64)}
        return Symbols(self._recorder, function(*on_ids, **keywords).cpu().numpy())

    def _store(self, name: str, result: Any, found: Any) -> None:
        tensors = tensors_in(result)
        if found is None:
            for tensor in filter(self._is_followed, tensors):
                self.write(tensor, _CONSTANT)
            return
        operands = found if isinstance(found, tuple) else (found,)
        if len(operands) != len(tensors):
            raise operations.refusal(name)
        for tensor, operand in zip(tensors, operands, strict=True):
            # The sum of two masks is their union.
            if name in ("_to_copy", "copy") or tensor.is_complex() or (name == "add" and tensor.dtype == torch.bool):
                operand = converted(self._recorder, operand, operations.kind_of(tensor.dtype))
            self.write(tensor, self._recorder.symbols_of(operand).ids)


class ExportWatcher(TorchFunctionMode):  # type: ignore[misc]
    """Sees the methods that hand out a tensor's numbers, and dispatch no operation."""

    def __init__(self, tracer: Tracer) -> None:
        super().__init__()
        self._tracer = tracer

    def __torch_function__(self, function: Any, types: Any, arguments: Any = (), keywords: Any = None) -> Any:
        if getattr(function, "__name__", "") in ("numpy", "tolist", "__array__", "__dlpack__", "data_ptr"):
            self._tracer.note_export(arguments[0])
        return function(*arguments, **(keywords or {}))


def _is_view(function: Any) -> bool:
    schema = function._schema
    return bool(schema.returns) and schema.returns[0].alias_info is not None and not schema.is_mutable
