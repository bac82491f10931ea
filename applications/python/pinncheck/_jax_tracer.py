"""Runs a jaxpr on symbols: JAX's primitives in terms of the recorder."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ._formulas import COMMON, Formula, clamp, converted
from ._recorder import NotCopyable, Operand, Recorder, Symbols, moved, shape_of

#: They run the jaxpr among their parameters on their operands.
_CALLS = {"jit", "pjit", "closed_call", "core_call", "checkpoint", "remat", "remat2"}
_CALLS |= {"custom_jvp_call", "custom_vjp_call", "custom_vjp_call_jaxpr"}

#: They only move numbers about: those of the operands at these positions, or of all.
_MOVED_OPERANDS: dict[str, Sequence[int] | None] = {
    **dict.fromkeys(("broadcast_in_dim", "reshape", "squeeze", "expand_dims", "transpose", "rev", "tile"), (0,)),
    **dict.fromkeys(("slice", "dynamic_slice", "gather", "split", "unstack"), (0,)),
    **dict.fromkeys(("concatenate", "stack", "pad"), None),
    "dynamic_update_slice": (0, 1),
    "scatter": (0, 2),
}

#: Parameters that change how a result is computed or stored, and not what it is.
_HINTS = {"accuracy", "out_dtype", "out_sharding", "sharding", "precision", "preferred_element_type", "weak_type"}


def _dot_general(g: Recorder, a: Operand, b: Operand, dimension_numbers: Any) -> Operand:
    """As a stack of matrix products. The result's axes are the shared ones, the free ones of a, and those of b."""
    (summed_a, summed_b), (shared_a, shared_b) = dimension_numbers
    free_a = [axis for axis in range(len(shape_of(a))) if axis not in (*summed_a, *shared_a)]
    free_b = [axis for axis in range(len(shape_of(b))) if axis not in (*summed_b, *shared_b)]

    def sizes(x: Operand, axes: Sequence[int]) -> list[int]:
        return [shape_of(x)[axis] for axis in axes]

    def as_matrices(x: Operand, shared: Sequence[int], rows: Sequence[int], columns: Sequence[int]) -> Operand:
        shape = [*sizes(x, shared), math.prod(sizes(x, rows)), math.prod(sizes(x, columns))]
        return moved(x, lambda entries: entries.transpose([*shared, *rows, *columns]).reshape(shape))

    product = g.matmul(as_matrices(a, shared_a, free_a, summed_a), as_matrices(b, shared_b, summed_b, free_b))
    return moved(product, lambda entries: entries.reshape([*sizes(a, shared_a), *sizes(a, free_a), *sizes(b, free_b)]))


def _round(g: Recorder, x: Operand, rounding_method: Any) -> Symbols:
    if "EVEN" in getattr(rounding_method, "name", ""):
        return g.map("Round", x)
    return g.truncate(x + 0.5 * g.map("Sign", x))


_FORMULAS: dict[str, Formula] = COMMON | {
    "add_any": COMMON["add"],
    "max": COMMON["maximum"],
    "min": COMMON["minimum"],
    "and": COMMON["logical_and"],
    "or": COMMON["logical_or"],
    "not": COMMON["logical_not"],
    "logistic": COMMON["sigmoid"],
    "integer_pow": lambda g, x, y: x**y,
    "rem": lambda g, x, y: x - y * g.truncate(g.map("Div", x, y)),
    "round": _round,
    "clamp": lambda g, lower, x, upper: clamp(g, x, lower, upper),
    "select_n": lambda g, test, otherwise, if_true: COMMON["where"](g, test, if_true, otherwise),
    "copy": lambda g, x: x,
    "copy_p": lambda g, x: x,
    "device_put": lambda g, x, **_: x,
    "stop_gradient": lambda g, x: x,
    "convert_element_type": lambda g, x, new_dtype: converted(g, x, np.dtype(new_dtype).kind),
    "dot_general": _dot_general,
    "reduce_sum": lambda g, x, axes: g.reduce("ReduceSum", x, axes),
    "reduce_prod": lambda g, x, axes: g.reduce("ReduceProd", x, axes),
    "reduce_max": lambda g, x, axes: g.reduce("ReduceMax", x, axes),
    "reduce_min": lambda g, x, axes: g.reduce("ReduceMin", x, axes),
    "cumsum": Recorder.cumsum,
}


@functools.lru_cache
def _softplus_of_jax(shape: tuple[int, ...], dtype: Any) -> str:
    """The text of its jaxpr, to tell it from a user's function of that name."""
    return str(jax.make_jaxpr(jax.nn.softplus)(jnp.zeros(shape, dtype)).eqns[0].params.get("jaxpr"))


def _bind(equation: Any, operands: Sequence[Any]) -> list[Any]:
    result = equation.primitive.bind(*operands, **equation.params)
    return list(result) if equation.primitive.multiple_results else [result]


def _move(g: Recorder, equation: Any, operands: list[Operand]) -> list[Operand]:
    """Runs the primitive itself on the ids."""
    positions = _MOVED_OPERANDS[equation.primitive.name] or range(len(operands))
    if any(isinstance(operand, Symbols) for k, operand in enumerate(operands) if k not in positions):
        raise NotCopyable("it indexes by a number that depends on the point (jnp.where does not)")
    on_ids = [jnp.asarray(g.symbols_of(it).ids, jnp.int32) if k in positions else it for k, it in enumerate(operands)]
    results = [np.asarray(ids, np.int64) for ids in _bind(equation, on_ids)]
    if any((ids < 0).any() for ids in results):
        raise NotCopyable("it indexes beyond the end of an array")
    return [Symbols(g, ids) for ids in results]


def _run_equation(g: Recorder, equation: Any, operands: list[Operand]) -> list[Operand]:
    name, parameters = equation.primitive.name, equation.params
    is_constant = not any(isinstance(operand, Symbols) for operand in operands)
    if name in _CALLS:
        inner = next(parameters[key] for key in ("jaxpr", "call_jaxpr", "fun_jaxpr") if key in parameters)
        # JAX writes it with branches, which would keep proofs from seeing that it is smooth.
        if parameters.get("name") == "softplus" and not is_constant:
            argument = equation.invars[0].aval
            if str(inner) == _softplus_of_jax(argument.shape, argument.dtype):
                return [g.map("Softplus", *operands)]
        return run_jaxpr(g, inner, operands)
    if is_constant:
        return _bind(equation, operands)
    if name in _MOVED_OPERANDS:
        return _move(g, equation, operands)

    dtype = equation.outvars[0].aval.dtype if equation.outvars else bool
    if jnp.issubdtype(dtype, jnp.floating):
        g.note_precision(jnp.finfo(dtype).eps)
    # On integers these truncate, or act on bits.
    differs = name in ("div", "and", "or", "not") and jnp.issubdtype(dtype, jnp.integer)
    if name not in _FORMULAS or differs:
        raise NotCopyable(f"it uses {name}, which pinncheck's evaluator lacks")
    plain = [operand if isinstance(operand, Symbols) else np.asarray(operand) for operand in operands]
    return [_FORMULAS[name](g, *plain, **{key: value for key, value in parameters.items() if key not in _HINTS})]


def run_jaxpr(g: Recorder, traced: Any, inputs: Sequence[Operand]) -> list[Operand]:
    """`traced` is a jaxpr, with or without its constants."""
    jaxpr = getattr(traced, "jaxpr", traced)
    values = dict(zip([*jaxpr.constvars, *jaxpr.invars], [*getattr(traced, "consts", ()), *inputs], strict=True))

    def value_of(variable: Any) -> Operand:
        is_literal = hasattr(variable, "val")
        return np.asarray(variable.val, variable.aval.dtype) if is_literal else values[variable]

    for equation in jaxpr.eqns:
        try:
            results = _run_equation(g, equation, [value_of(variable) for variable in equation.invars])
        except (TypeError, ValueError):
            raise NotCopyable(f"it uses {equation.primitive.name} in a way that pinncheck's evaluator lacks") from None
        values.update(zip(equation.outvars, results, strict=True))
    return [value_of(variable) for variable in jaxpr.outvars]
