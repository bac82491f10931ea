"""Finds what a model of PyTorch does beside computing: where it cuts its gradient, and whether it uses random draws."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

from ._torch_tracer import among, tensors_in


def random_state(device: Any) -> Any:
    on_device = [torch.cuda.get_rng_state(device)] if device.type == "cuda" else []
    return torch.cat([torch.get_rng_state(), *on_device])


class RiggedDraws(TorchDispatchMode):  # type: ignore[misc]
    """Each number that is drawn from the random state comes out as `value`."""

    def __init__(self, device: Any, value: int) -> None:
        super().__init__()
        self._device, self._value = device, value

    def __torch_dispatch__(self, function: Any, types: Any, arguments: Any = (), keywords: Any = None) -> Any:
        before = random_state(self._device)
        result = function(*arguments, **(keywords or {}))
        if not torch.equal(before, random_state(self._device)):
            for tensor in tensors_in(result):
                tensor.fill_(self._value)
        return result


class CutWatcher(TorchFunctionMode):  # type: ignore[misc]
    """Sees a real number that comes from a tensor with a gradient, and has none. The `inputs` must require one."""

    def __init__(self, inputs: list[Any]) -> None:
        super().__init__()
        #: The last such place, as a clause.
        self.cut: str | None = None
        self._inputs = inputs

    def _may_depend_on_inputs(self, tensor: Any) -> bool:
        return tensor.grad_fn is not None or any(tensor is it for it in self._inputs)

    def __torch_function__(self, function: Any, types: Any, arguments: Any = (), keywords: Any = None) -> Any:
        name, keywords = getattr(function, "__name__", ""), keywords or {}
        takes_only_shape = name.endswith(("_like", "_as")) or name.startswith("new_")
        is_fed = any(map(self._may_depend_on_inputs, tensors_in([*arguments, *keywords.values()])))
        result = function(*arguments, **keywords)
        if is_fed and not takes_only_shape:
            is_bare = any(tensor.is_floating_point() and not tensor.requires_grad for tensor in tensors_in(result))
            if not torch.is_grad_enabled():
                self.cut = "a part of it runs under no_grad, or has a derivative of its own"
            elif is_bare or among(result, float) or among(result, np.ndarray):
                self.cut = f"it cuts the gradient with {'.data' if name == '__get__' else name}"
        return result
