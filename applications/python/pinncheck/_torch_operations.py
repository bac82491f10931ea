"""PyTorch's operations, by their names in ATen, in terms of the recorder. Those in place drop their underscore."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import torch

from ._formulas import COMMON, Formula, clamp, elu, operator
from ._recorder import NotCopyable, Operand, Recorder, Symbols, moved, shape_of

#: They take only the shape of a tensor, or are views that do not say so.
LEAVE_THE_NUMBERS = {
    *("full_like", "ones_like", "zeros_like", "is_same_size"),
    *("new_full", "new_ones", "new_zeros"),
    *("_unsafe_view", "unsafe_split", "unsafe_split_with_sizes", "as_strided", "detach"),
    *("squeeze", "unsqueeze", "t", "transpose"),
}

#: They only move numbers about: those of the arguments at these positions.
MOVED_ARGUMENTS: dict[str, tuple[int, ...]] = {
    **dict.fromkeys(("cat", "stack", "flip", "roll", "repeat", "tril", "triu", "diag_embed", "constant_pad_nd"), (0,)),
    **dict.fromkeys(("index", "index_select", "gather", "select_backward", "slice_backward"), (0,)),
    "index_put": (0, 2),
    "select_scatter": (0, 1),
    "slice_scatter": (0, 1),
}


def adds_as_it_moves(name: str, arguments: Any) -> bool:
    """Whether `index_put` accumulates, or a padding is not zero."""
    position = {"index_put": 3, "constant_pad_nd": 2}.get(name, len(arguments))
    return position < len(arguments) and bool(arguments[position])


def refusal(name: str) -> NotCopyable:
    if name in ("_local_scalar_dense", "nonzero", "masked_select", "equal", "any", "all"):
        return NotCopyable("it lets the values at the points decide what is computed (torch.where does not)")
    return NotCopyable(f"it uses {name}, which pinncheck's evaluator lacks")


def kind_of(dtype: Any) -> str:
    """NumPy's letter for it."""
    if dtype.is_complex:
        return "c"
    if dtype == torch.bool:
        return "b"
    return "f" if dtype.is_floating_point else "i"


def _times(factor: float, x: Operand) -> Operand:
    return x if factor == 1 else factor * x


def _divide(g: Recorder, x: Operand, y: Operand, rounding_mode: str | None = None) -> Symbols:
    quotient = g.map("Div", x, y)
    if rounding_mode is None:
        return quotient
    return g.map("Floor", quotient) if rounding_mode == "floor" else g.truncate(quotient)


def _add_product(g: Recorder, bias: Operand, a: Operand, b: Operand, beta: float = 1, alpha: float = 1) -> Operand:
    return _times(alpha, g.matmul(a, b)) + _times(beta, bias)


def _softplus(g: Recorder, x: Symbols, beta: float = 1, threshold: float = 20) -> Operand:
    # PyTorch's own threshold only guards against overflow: the two branches differ by 2e-9 there.
    smooth = _times(1 / beta, g.map("Softplus", _times(beta, x)))
    return smooth if threshold >= 20 else g.map("Where", g.test("Greater", x * beta, threshold), x, smooth)


def _elu(g: Recorder, x: Symbols, alpha: float = 1, scale: float = 1, input_scale: float = 1) -> Operand:
    return _times(scale / input_scale, elu(g, _times(input_scale, x), alpha * input_scale))


def _reduction(op: str) -> Formula:
    def formula(g: Recorder, x: Symbols, dim: Any = None, keepdim: bool = False, dtype: Any = None) -> Symbols:
        return g.reduce(op, x, None if dim == [] else dim, keepdim)

    return formula


def _norm(g: Recorder, x: Symbols, p: Any = 2, dim: Any = None, keepdim: bool = False, dtype: Any = None) -> Symbols:
    if p not in (None, 1, 2):
        raise NotCopyable(f"it takes a norm of order {p}, which pinncheck's evaluator lacks")
    return g.reduce("ReduceL1" if p == 1 else "ReduceL2", x, None if dim == [] else dim, keepdim)


def _affine(x: Operand, weight: Operand, bias: Operand) -> Operand:
    scaled = x if weight is None else x * weight
    return scaled if bias is None else scaled + bias


def _layer_norm(g: Recorder, x: Symbols, shape: Any, weight: Operand, bias: Operand, eps: float) -> tuple[Any, ...]:
    axes = range(-len(shape), 0)
    mean = g.reduce("ReduceMean", x, axes, keep_axes=True)
    centred = x - mean
    inverse_deviation = (g.reduce("ReduceMean", centred**2, axes, keep_axes=True) + eps) ** -0.5
    return _affine(centred * inverse_deviation, weight, bias), mean, inverse_deviation


def _batch_norm(g: Recorder, x: Symbols, *options: Any) -> tuple[Any, ...]:
    *by_feature, training, _momentum, eps = options
    if training:
        raise NotCopyable("it normalises by the statistics of the batch")
    along_features = (-1,) + (1,) * (len(x.shape) - 2)
    weight, bias, mean, variance = (it if it is None else np.reshape(it, along_features) for it in by_feature)
    # The statistics of the batch are not computed.
    return _affine((x - mean) / np.sqrt(variance + eps), weight, bias), 0, 0


def _column(x: Operand) -> Operand:
    return moved(x, lambda entries: entries[:, None])


def _prelu(g: Recorder, x: Symbols, slope: Operand) -> Symbols:
    if len(shape_of(slope)) == 1:
        slope = moved(slope, lambda entries: entries.reshape((-1,) + (1,) * (len(x.shape) - 2)))
    return g.map("PRelu", x, slope)


FORMULAS: dict[str, Formula] = COMMON | {
    "_to_copy": lambda g, x, **_: x,
    "clone": lambda g, x, **_: x,
    "copy": lambda g, target, x, *_: x,
    "fill": lambda g, target, x: x,
    "zero": lambda g, target: 0.0,
    "add": lambda g, x, y, alpha=1: g.map("Add", x, _times(alpha, y)),
    "sub": lambda g, x, y, alpha=1: g.map("Sub", x, _times(alpha, y)),
    "rsub": lambda g, x, y, alpha=1: g.map("Sub", y, _times(alpha, x)),
    "div": _divide,
    "addcmul": lambda g, x, y, z, value=1: x + _times(value, y * z),
    "lerp": lambda g, start, end, weight: start + weight * (end - start),
    "remainder": lambda g, x, y: x - y * _divide(g, x, y, "floor"),
    "fmod": lambda g, x, y: x - y * _divide(g, x, y, "trunc"),
    "trunc": Recorder.truncate,
    "sgn": COMMON["sign"],
    "hypot": lambda g, x, y: g.map("Sqrt", x**2 + y**2),
    "log2": lambda g, x: g.map("Log", x) / math.log(2),
    "log10": lambda g, x: g.map("Log", x) / math.log(10),
    "clamp": clamp,
    "clamp_min": clamp,
    "clamp_max": lambda g, x, upper: clamp(g, x, None, upper),
    "masked_fill": lambda g, x, mask, value: g.map("Where", mask, value, x),
    "bitwise_and": COMMON["logical_and"],
    "bitwise_or": COMMON["logical_or"],
    "bitwise_not": COMMON["logical_not"],
    # Products.
    "mm": Recorder.matmul,
    "bmm": Recorder.matmul,
    "mv": lambda g, a, v: moved(g.matmul(a, _column(v)), lambda entries: entries[:, 0]),
    "addmm": _add_product,
    "baddbmm": _add_product,
    # Activations.
    "silu": lambda g, x: x * g.map("Sigmoid", x),
    "gelu": lambda g, x, approximate="none": g.map("Gelu", x, approximate=approximate),
    "mish": operator("Mish"),
    "softplus": _softplus,
    "elu": _elu,
    "celu": lambda g, x, alpha=1: _elu(g, x, alpha, 1, 1 / alpha),
    "leaky_relu": lambda g, x, slope=0.01: g.map("PRelu", x, slope),
    "prelu": _prelu,
    "_prelu_kernel": _prelu,
    "hardtanh": lambda g, x, lower=-1, upper=1: clamp(g, x, lower, upper),
    "_softmax": lambda g, x, dim, _: g.map("Softmax", x, axis=dim),
    "native_layer_norm": _layer_norm,
    "native_batch_norm": _batch_norm,
    # Along axes.
    "sum": _reduction("ReduceSum"),
    "mean": _reduction("ReduceMean"),
    "prod": _reduction("ReduceProd"),
    "amax": _reduction("ReduceMax"),
    "amin": _reduction("ReduceMin"),
    "norm": _norm,
    "linalg_vector_norm": _norm,
    "cumsum": lambda g, x, dim, dtype=None: g.cumsum(x, dim),
    # What autograd runs where a model differentiates by its input. `y` is the function's value.
    "tanh_backward": lambda g, adjoint, y: adjoint * (1 - y**2),
    "sigmoid_backward": lambda g, adjoint, y: adjoint * (y * (1 - y)),
}
