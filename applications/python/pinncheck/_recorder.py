"""Writes down what a model computes, as a graph of ONNX operators for the request "graph".

Each number that depends on the input has an id, and an array of the model is an array of ids. So whatever only moves
numbers about, be it a slice, a transpose or a concatenation, is done to the ids and needs no operator of its own. What
does not depend on the input is computed by the framework, and becomes a weight.
"""

from __future__ import annotations

import bisect
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._messages import Array

Ids = NDArray[np.int64]
Shape = tuple[int, ...]

#: ONNX's numbers for two types.
_INT64, _DOUBLE = 7, 11


class NotCopyable(Exception):
    """The model does something that no graph can. The message is a clause."""


@dataclass(frozen=True, eq=False)
class Symbols:
    """An array of numbers that the graph computes. Arithmetic on it is recorded."""

    recorder: Recorder
    ids: Ids

    # Otherwise NumPy would take this for one element, where an array stands on the left.
    __array_ufunc__ = None

    @property
    def shape(self) -> Shape:
        return self.ids.shape

    def __add__(self, other: Operand) -> Symbols:
        return self.recorder.map("Add", self, other)

    def __sub__(self, other: Operand) -> Symbols:
        return self.recorder.map("Sub", self, other)

    def __rsub__(self, other: Operand) -> Symbols:
        return self.recorder.map("Sub", other, self)

    def __mul__(self, other: Operand) -> Symbols:
        return self.recorder.map("Mul", self, other)

    def __truediv__(self, other: Operand) -> Symbols:
        return self.recorder.map("Div", self, other)

    def __rtruediv__(self, other: Operand) -> Symbols:
        return self.recorder.map("Div", other, self)

    def __pow__(self, other: Operand) -> Symbols:
        return self.recorder.map("Pow", self, other)

    __radd__ = __add__
    __rmul__ = __mul__


#: Symbols, or constants: a number or a NumPy array.
Operand = Any


def shape_of(operand: Operand) -> Shape:
    return operand.shape if isinstance(operand, Symbols) else np.shape(operand)


def moved(operand: Operand, move: Callable[[NDArray[Any]], NDArray[Any]]) -> Operand:
    """`move` only rearranges the entries of an array."""
    if isinstance(operand, Symbols):
        return Symbols(operand.recorder, move(operand.ids))
    return move(np.asarray(operand))


@dataclass(frozen=True)
class Recording:
    """A model at one moment."""

    #: The keys of the request "graph". They stay the same while only the weights change.
    graph: dict[str, Any]
    weights: Array
    #: The machine epsilon of the coarsest numbers that the model has computed with.
    epsilon: float


class Recorder:
    """The id 0 stands for the number 0, which some operations pad with."""

    def __init__(self, input_shape: Shape) -> None:
        self.epsilon = float(np.finfo(np.float64).eps)
        self._nodes: list[dict[str, Any]] = []
        self._weights: list[Array] = []
        self._integers: dict[str, dict[str, Any]] = {}
        #: The arrays that have ids: the name, the shape and the first id of each.
        self._names: list[str] = []
        self._shapes: list[Shape] = []
        self._starts = [0]
        self.symbols_of(0.0)
        self.input = self._declare("x", input_shape)

    def _declare(self, name: str, shape: Shape) -> Symbols:
        start = self._starts[-1]
        self._names.append(name)
        self._shapes.append(shape)
        self._starts.append(start + math.prod(shape))
        return Symbols(self, np.arange(start, self._starts[-1]).reshape(shape))

    def _node(self, op: str, inputs: Sequence[str], **attributes: Any) -> str:
        output = f"v{len(self._nodes)}"
        self._nodes.append({"op": op, "inputs": list(inputs), "output": output, "attributes": attributes})
        return output

    def _integer_array(self, values: Any) -> str:
        name = f"i{len(self._integers)}"
        self._integers[name] = {"shape": np.shape(values), "values": np.ravel(values).tolist()}
        return name

    def _name_of(self, operand: Operand) -> str:
        if not isinstance(operand, Symbols):
            if np.iscomplexobj(operand):
                raise NotCopyable("it computes with complex numbers")
            self._weights.append(np.array(operand, dtype=np.float64))
            return f"w{len(self._weights) - 1}"
        ids = operand.ids
        source = bisect.bisect_right(self._starts, ids.flat[0]) - 1 if ids.size else 0
        if ids.shape == self._shapes[source] and (ids.ravel() == np.arange(*self._starts[source : source + 2])).all():
            return self._names[source]
        source_of_id = np.searchsorted(self._starts, ids, side="right") - 1
        sources = np.unique(source_of_id).tolist()
        # Gather from the arrays that these numbers come from, laid end to end.
        flat = [self._node("Reshape", [self._names[source], self._integer_array([-1])]) for source in sources]
        starts = np.array(self._starts)
        sizes = np.diff(starts)[sources]
        offsets = np.cumsum(sizes) - sizes
        positions = ids - starts[source_of_id] + offsets[np.searchsorted(sources, source_of_id)]
        return self._node("Gather", [self._node("Concat", flat, axis=0), self._integer_array(positions)])

    def symbols_of(self, operand: Operand) -> Symbols:
        """Gives ids to constants too."""
        return operand if isinstance(operand, Symbols) else self._declare(self._name_of(operand), shape_of(operand))

    def note_precision(self, epsilon: float) -> None:
        self.epsilon = max(self.epsilon, float(epsilon))

    def map(self, op: str, *operands: Operand, **attributes: Any) -> Symbols:
        """An operator whose result has the shape to which its operands broadcast."""
        shape = np.broadcast_shapes(*map(shape_of, operands))
        return self._declare(self._node(op, [self._name_of(operand) for operand in operands], **attributes), shape)

    def test(self, op: str, *operands: Operand) -> Symbols:
        """A comparison or a logical operator, as 1 or 0. All arrays are real, so that no division is rounded."""
        return self.map("Cast", self.map(op, *operands), to=_DOUBLE)

    def truncate(self, x: Operand) -> Symbols:
        return self.map("Cast", self.map("Cast", x, to=_INT64), to=_DOUBLE)

    def matmul(self, a: Operand, b: Operand) -> Symbols:
        """Of two matrices, or of two stacks of them."""
        left, right = shape_of(a), shape_of(b)
        shape = (*np.broadcast_shapes(left[:-2], right[:-2]), left[-2], right[-1])
        return self._declare(self._node("MatMul", [self._name_of(a), self._name_of(b)]), shape)

    def reduce(self, op: str, x: Operand, axes: Any = None, keep_axes: bool = False) -> Symbols:
        """`axes` is one, several, or None for all."""
        shape = shape_of(x)
        reduced = range(len(shape)) if axes is None else [int(axis) % len(shape) for axis in np.ravel(axes)]
        if not reduced:
            return self.symbols_of(x)
        name = self._node(op, [self._name_of(x), self._integer_array(list(reduced))], keepdims=1)
        kept = self._declare(name, tuple(1 if axis in reduced else size for axis, size in enumerate(shape)))
        return kept if keep_axes else Symbols(self, kept.ids.squeeze(tuple(reduced)))

    def cumsum(self, x: Operand, axis: int, reverse: bool = False) -> Symbols:
        name = self._node("CumSum", [self._name_of(x), self._integer_array(axis)], reverse=int(reverse))
        return self._declare(name, shape_of(x))

    def finish(self, outputs: Sequence[Operand]) -> Recording:
        """Each output has a row for each point. They are joined in order."""
        n_points, _ = self.input.shape
        ids = np.hstack([self.symbols_of(output).ids.reshape(n_points, -1) for output in outputs])
        output = self._node("Identity", [self._name_of(Symbols(self, ids))])
        graph = {
            "input": self.input.shape,
            "nodes": self._nodes,
            "output": output,
            "integers": self._integers,
            "weights": [weight.shape for weight in self._weights],
        }
        return Recording(graph, np.concatenate([weight.ravel() for weight in self._weights]), self.epsilon)
