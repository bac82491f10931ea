"""What the package needs of a model in any framework, and how a model takes its inputs and gives its outputs."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from ._errors import InputError
from ._messages import Array
from ._recorder import Recording

SINGLE_PRECISION = float(np.finfo(np.float32).eps)

#: In machine epsilons of the largest value. A deep network, or one with fast sines, amplifies its rounding some
#: hundred times.
_ROUNDINGS = 1000
#: For half precision, in which a thousand roundings would excuse anything.
_LOOSEST_AGREEMENT = 0.05


@dataclass(frozen=True)
class Signature:
    """How to call a model."""

    #: For messages and results.
    name: str
    #: It takes one array for each entry of `columns`.
    function: Callable[..., Any]
    #: For each argument: the columns of the points that it gets.
    columns: Sequence[slice]


class LiveModel(Protocol):
    """A model for the time of one call. Points are [point, input]."""

    #: The machine epsilon of the coarsest numbers that it is known to compute with.
    epsilon: float

    def rounded(self, points: Array) -> Array:
        """As the model gets them."""

    def values(self, points: Array) -> Array:
        """[point, output]"""

    def derivatives(self, points: Array, partials: Sequence[Sequence[int]]) -> Array:
        """[output, partial, point]. A partial lists the inputs to differentiate by."""

    def record(self, points: Array) -> Recording:
        """Raises NotCopyable if there is no graph for it."""

    def gradient_cut(self, points: Array) -> str | None:
        """Why its derivatives may not be those of its values, as a clause. None if the chain rule gives all."""


def required_arguments(function: Callable[..., Any]) -> list[str]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return []
    positional = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
    return [it.name for it in parameters if it.kind in positional and it.default is it.empty]


def columns_for(name: str, arguments: Sequence[str], variables: Sequence[str] | None, n_inputs: int) -> list[slice]:
    """A model takes all inputs as one array, or a column for each.

    The columns of `forward(t, x)` go by their names. `variables` is None if [network] lists the inputs, and so gives
    their order.
    """
    if len(arguments) <= 1:
        return [slice(0, n_inputs)]
    if variables is None and len(arguments) == n_inputs:
        return [slice(k, k + 1) for k in range(n_inputs)]
    if variables is not None and sorted(arguments) == sorted(variables):
        return [slice(k, k + 1) for k in map(variables.index, arguments)]
    given = f"{n_inputs} inputs" if variables is None else f"({', '.join(variables)})"
    raise InputError(
        f"{name} takes ({', '.join(arguments)}), and the problem gives it {given}. Wrap it in a function of one array "
        "[point, input], as in pinncheck.torch(lambda p: model(p[:, :1], p[:, 1:])). If it takes parameters too, list "
        "all its arguments under [network] inputs."
    )


def output_arrays(name: str, output: Any, n_points: int) -> list[Any]:
    """The arrays that a model has returned, in order. Each has a row for each point."""
    if isinstance(output, Mapping) or hasattr(output, "_fields"):
        raise InputError(
            f"{name} returns a dict or a named tuple, whose names would be ignored. Wrap it in a function that returns "
            "the fields in their order."
        )
    arrays = list(output) if isinstance(output, list | tuple) else [output]
    for array in arrays or [None]:
        if not hasattr(array, "shape"):
            raise InputError(f"{name} returns a {type(array).__name__}. Return an array [point, output].")
        if tuple(array.shape)[:1] != (n_points,):
            raise InputError(
                f"{name} returns the shape {tuple(array.shape)} for {n_points} points. Return a row for each point; "
                "a function of one point needs vmap."
            )
        if "complex" in str(array.dtype):
            raise InputError(f"{name} returns complex numbers. Return the real and the imaginary part as two outputs.")
    return arrays


def as_table(arrays: Sequence[Any]) -> Array:
    """The `output_arrays`, side by side."""
    return np.hstack([np.asarray(array, dtype=np.float64).reshape(array.shape[0], -1) for array in arrays])


def agree(first: Array, second: Array, epsilon: float) -> bool:
    """Whether two tables [point, output] differ by rounding alone, in each output."""
    sizes = np.where(np.isfinite(second), np.abs(second), 0).max(axis=0)
    tolerances = min(_ROUNDINGS * epsilon, _LOOSEST_AGREEMENT) * sizes
    return first.shape == second.shape and bool(np.isclose(first, second, 0, tolerances, equal_nan=True).all())


def no_function_of_a_point(name: str) -> InputError:
    return InputError(
        f"{name}: its value at a point is random, or depends on the other points of the batch, so it is no function of "
        "a point. Switch off dropout and sampled weights, and store statistics such as x.mean(0) as constants."
    )


def describe(error: Exception) -> str:
    """Keras styles its messages for a terminal."""
    return re.sub(r"\x1b\[[0-9;]*m", "", f"{type(error).__name__}: {error}")


def failure_to_run(name: str, probes: Array, error: Exception) -> InputError:
    return InputError(
        f"{name} fails on {len(probes)} points with {probes.shape[1]} inputs each: {describe(error)}\n"
        "It gets the coordinates and then t, unless the problem lists other inputs under [network]."
    )
