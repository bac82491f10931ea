"""Functions that several frameworks have, in terms of the recorder. Each takes that first."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ._recorder import NotCopyable, Operand, Recorder, Symbols, moved, shape_of

Formula = Callable[..., Any]


def operator(op: str) -> Formula:
    return lambda g, *operands: g.map(op, *operands)


def comparison(op: str) -> Formula:
    return lambda g, *operands: g.test(op, *operands)


def _atan2(g: Recorder, y: Operand, x: Operand) -> Symbols:
    # The reader knows an Atan of a Div that feeds a Where, and keeps its derivatives accurate where x is zero.
    angle = g.map("Atan", g.map("Div", y, x))
    half_turn = g.map("Where", g.test("Less", y, 0), -math.pi, math.pi)
    return g.map("Where", g.test("Less", x, 0), angle + half_turn, angle)


def _where(g: Recorder, test: Operand, if_true: Operand, otherwise: Operand) -> Operand:
    """A branch that is never taken is left out, since it may be NaN."""
    if isinstance(test, Symbols) or np.any(test) != np.all(test):
        return g.map("Where", test, if_true, otherwise)
    shape = np.broadcast_shapes(*map(shape_of, (test, if_true, otherwise)))
    return moved(if_true if np.all(test) else otherwise, lambda entries: np.broadcast_to(entries, shape))


def _equal(g: Recorder, x: Operand, y: Operand) -> Operand:
    """Guards against overflow compare with infinity, which no graph holds and no finite number equals."""
    if not isinstance(y, Symbols) and np.all(np.isinf(y)):
        return np.zeros(np.broadcast_shapes(shape_of(x), shape_of(y)), dtype=bool)
    return g.test("Equal", x, y)


def clamp(g: Recorder, x: Operand, lower: Operand = None, upper: Operand = None) -> Operand:
    raised = x if lower is None else g.map("Max", x, lower)
    return raised if upper is None else g.map("Min", raised, upper)


def elu(g: Recorder, x: Operand, alpha: float = 1) -> Symbols:
    # An attribute has single precision, so the factor stands apart.
    return g.map("Elu", x) if alpha == 1 else g.map("Where", g.test("Greater", x, 0), x, alpha * g.map("Elu", x))


def converted(g: Recorder, x: Operand, kind: str) -> Operand:
    """To the type of which `kind` is NumPy's letter. A cast between precisions changes nothing."""
    if kind == "c":
        raise NotCopyable("it computes with complex numbers")
    if kind == "b":
        return COMMON["ne"](g, x, 0)
    return g.truncate(x) if kind in "iu" else x


_AS_IN_ONNX = (
    "abs acos acosh add asin asinh atan atanh ceil cos cosh div erf exp floor log mul neg pow reciprocal relu "
)
_AS_IN_ONNX += "round sigmoid sign sin sinh softplus sqrt sub tan tanh"

#: By the names that most frameworks use.
COMMON: dict[str, Formula] = {name: operator(name.capitalize()) for name in _AS_IN_ONNX.split()} | {
    "atan2": _atan2,
    "erfc": lambda g, x: 1 - g.map("Erf", x),
    "exp2": lambda g, x: g.map("Exp", x * math.log(2)),
    "expm1": lambda g, x: g.map("Exp", x) - 1,
    "log1p": lambda g, x: g.map("Log", x + 1),
    "rsqrt": lambda g, x: x**-0.5,
    "square": lambda g, x: x**2,
    "maximum": operator("Max"),
    "minimum": operator("Min"),
    "where": _where,
    "eq": _equal,
    "ne": lambda g, x, y: 1 - g.test("Equal", x, y),
    "gt": comparison("Greater"),
    "ge": comparison("GreaterOrEqual"),
    "lt": comparison("Less"),
    "le": comparison("LessOrEqual"),
    "logical_and": comparison("And"),
    "logical_or": comparison("Or"),
    "logical_not": comparison("Not"),
}
