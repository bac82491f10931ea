"""Follows a model of TensorFlow through the operations that it runs eagerly."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.eager import context, execute
from tensorflow.python.framework import op_callbacks

from ._formulas import COMMON, Formula, converted, operator
from ._recorder import NotCopyable, Operand, Recorder, Symbols, moved

#: They only move numbers about: those of this slice of their inputs.
_MOVED_INPUTS = {
    **dict.fromkeys(("Identity", "StopGradient", "Reshape", "ExpandDims", "Squeeze", "Transpose"), slice(1)),
    **dict.fromkeys(("Slice", "StridedSlice", "SplitV", "Unpack", "GatherV2", "Tile", "BroadcastTo"), slice(1)),
    "ConcatV2": slice(-1),
    "Pack": slice(None),
    "Split": slice(1, 2),
}

#: They take only the shape of a tensor.
_LEAVE_THE_NUMBERS = {"Shape", "ShapeN", "Size", "Rank", "ZerosLike", "OnesLike"}

#: By TensorFlow's names, in lower case.
_FORMULAS: dict[str, Formula] = COMMON | {
    "addv2": COMMON["add"],
    "biasadd": COMMON["add"],
    "realdiv": COMMON["div"],
    "squareddifference": lambda g, x, y: (x - y) ** 2,
    "selectv2": COMMON["where"],
    "equal": COMMON["eq"],
    "greater": COMMON["gt"],
    "greaterequal": COMMON["ge"],
    "less": COMMON["lt"],
    "lessequal": COMMON["le"],
    "logicaland": COMMON["logical_and"],
    "logicalor": COMMON["logical_or"],
    "logicalnot": COMMON["logical_not"],
    "elu": operator("Elu"),
    "selu": operator("Selu"),
    "softmax": operator("Softmax"),
    "softsign": operator("Softsign"),
}

_REDUCTIONS = {"Sum", "Mean", "Prod", "Max", "Min"}


def _move(g: Recorder, name: str, inputs: Any, operands: list[Operand], attributes: Any, n_outputs: int) -> list[Any]:
    """Runs the operation itself on the ids."""
    positions = range(len(inputs))[_MOVED_INPUTS[name]]
    if any(isinstance(operand, Symbols) for k, operand in enumerate(operands) if k not in positions):
        raise NotCopyable("it indexes by a number that depends on the point (tf.where does not)")
    on_ids = [tf.constant(g.symbols_of(operands[k]).ids) if k in positions else it for k, it in enumerate(inputs)]
    typed = {key: tf.int64.as_datatype_enum if key in ("T", "Tparams") else it for key, it in attributes.items()}
    flat = tuple(entry for pair in typed.items() for entry in pair)
    return [Symbols(g, ids.numpy()) for ids in execute.execute(name, n_outputs, on_ids, flat, context.context())]


def _translate(g: Recorder, name: str, operands: list[Operand], attributes: dict[str, Any], output: Any) -> Operand:
    if name == "Cast":
        return converted(g, operands[0], np.dtype(output.dtype.as_numpy_dtype).kind)
    if name == "MatMul":
        flags = attributes["transpose_a"], attributes["transpose_b"]
        return g.matmul(*(moved(it, np.transpose) if flag else it for it, flag in zip(operands, flags, strict=True)))
    if name == "LeakyRelu":
        return g.map("PRelu", operands[0], attributes["alpha"])
    if name in _REDUCTIONS:
        return g.reduce("Reduce" + name, operands[0], operands[1], attributes["keep_dims"])
    if name.lower() not in _FORMULAS or output.dtype.is_integer:
        raise NotCopyable(f"it uses {name}, which pinncheck's evaluator lacks")
    return _FORMULAS[name.lower()](g, *operands)


def trace(g: Recorder, function: Callable[[Any], Sequence[Any]], points: Any) -> list[Operand]:
    """What `function` gives for the recorder's input. The list of operations keeps each tensor, and so its id()."""
    operations = []

    def note(name: str, inputs: Any, attributes: Any, outputs: Any, op_name: Any = None, graph: Any = None) -> None:
        if graph is None:
            pairs = attributes or ()
            by_name = dict(zip(pairs[::2], pairs[1::2], strict=True))
            operations.append((tf.compat.as_str(name), list(inputs), by_name, list(outputs)))

    op_callbacks.add_op_callback(note)
    try:
        results = function(points)
    finally:
        op_callbacks.remove_op_callback(note)

    symbols: dict[int, Operand] = {id(points): g.input}

    computed = {id(points), *(id(output) for *_, outputs in operations for output in outputs)}
    for tensor in [*results, *(tensor for _, inputs, *_ in operations for tensor in inputs)]:
        # No operation shows a detour, but what comes back from one has a row for each point.
        if id(tensor) not in computed and tuple(getattr(tensor, "shape", ()))[:1] == (len(points),):
            raise NotCopyable("it takes numbers out of TensorFlow, as to NumPy")

    def operand_of(tensor: Any) -> Operand:
        return symbols[id(tensor)] if id(tensor) in symbols else np.asarray(tensor)

    for name, inputs, attributes, outputs in operations:
        if name in _LEAVE_THE_NUMBERS or not any(id(tensor) in symbols for tensor in inputs):
            continue
        if any(getattr(tensor, "dtype", None) is tf.resource for tensor in inputs):
            raise NotCopyable("a part of it is compiled by tf.function")
        operands = [operand_of(tensor) for tensor in inputs]
        if name in _MOVED_INPUTS:
            found = _move(g, name, inputs, operands, attributes, len(outputs))
        else:
            found = [_translate(g, name, operands, attributes, outputs[0])]
        symbols.update(zip(map(id, outputs), found, strict=True))
    return [operand_of(result) for result in results]
