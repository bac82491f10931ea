"""A model that its own framework evaluates, with the checks that make its numbers trustworthy."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ._errors import InputError
from ._live import LiveModel
from ._messages import Array

#: In machine epsilons of the largest value. A deep network, or one with fast sines, amplifies its rounding some
#: hundred times.
_ROUNDINGS = 1000
#: For half precision, in which a thousand roundings would excuse anything.
_LOOSEST_AGREEMENT = 0.05

#: The steps of the differences, relative to the spread of the probes. The first suits single precision, the last a
#: function with many kinks.
_STEPS = (1e-2, 1e-3, 1e-4)
#: A derivative may miss its difference quotient by so many times that quotient's own error. Both are taken at this
#: quantile over the probes, since some may lie at a kink.
_SAFETY = 20
_QUANTILE = 0.75
#: Relative. Frameworks have the derivatives of some special functions to nine digits only.
_LEAST_MISS = 1e-8


def agree(first: Array, second: Array, epsilon: float) -> bool:
    """Whether two tables [point, output] differ by rounding alone, in each output."""
    sizes = np.where(np.isfinite(second), np.abs(second), 0).max(axis=0)
    tolerances = min(_ROUNDINGS * epsilon, _LOOSEST_AGREEMENT) * sizes
    return first.shape == second.shape and bool(np.isclose(first, second, 0, tolerances, equal_nan=True).all())


class Evaluated:
    def __init__(self, name: str, live: LiveModel, probes: Array) -> None:
        self._name, self._live, self._probes = name, live, probes
        self._checked: set[tuple[int, ...]] = {()}
        self._values = live.values(probes)
        self.n_outputs = self._values.shape[1]
        # The same points in other company and order. A model may hold single precision within double.
        order = np.argsort(-probes[:, 0])
        in_parts = np.vstack([live.values(probes[part]) for part in np.array_split(order, 3)])
        if not agree(in_parts, self._values[order], max(live.epsilon, float(np.finfo(np.float32).eps))):
            raise InputError(
                f"{name}: its value at a point is random, or depends on the other points of the batch, so it is no "
                "function of a point. Switch off dropout, and store statistics such as x.mean(0) as constants."
            )

    def has_changed(self) -> bool:
        """As by further training."""
        return not np.array_equal(self._live.values(self._probes), self._values, equal_nan=True)

    def __call__(self, points: Array, partials: Sequence[Sequence[int]]) -> Array:
        try:
            for partial in [tuple(listed) for listed in partials]:
                if partial not in self._checked:
                    self._check(partial)
                    self._checked.add(partial)
            return self._live.derivatives(points, partials)
        except InputError:
            raise
        except Exception as error:
            raise InputError(
                f"{self._name} cannot be evaluated with its derivatives of order {max(map(len, partials))}: "
                f"{type(error).__name__}: {error}\nWrite it in operations that its framework can differentiate."
            ) from error

    def _check(self, partial: tuple[int, ...]) -> None:
        """Compares one derivative with differences of the one below. `detach` loses a part of it in silence."""
        probes, variable = self._probes, partial[-1]
        steps = np.ptp(probes[:, variable]) * np.array(_STEPS)
        if not steps.all():
            return
        # The points are [step, offset, probe, input], and `lower` is [offset, output, step, probe].
        offsets = np.array([-2, -1, -0.5, 0.5, 1, 2])
        points = np.tile(probes, (len(steps), len(offsets), 1, 1))
        points[..., variable] += np.outer(steps, offsets)[..., None]
        flat = self._live.derivatives(points.reshape(-1, probes.shape[1]), [partial[:-1]])
        lower = flat.reshape(-1, *points.shape[:3]).transpose(2, 0, 1, 3)
        derivative = self._live.derivatives(probes, [partial])

        def typical(table: Array) -> Array:
            return np.asarray(np.quantile(np.where(np.isfinite(table), np.abs(table), 0), _QUANTILE, axis=-1))

        with np.errstate(invalid="ignore"):
            # Central differences of order four, with the whole step and with half of it.
            coarse = (8 * (lower[4] - lower[1]) - (lower[5] - lower[0])) / (12 * steps[:, None])
            fine = (8 * (lower[3] - lower[2]) - (lower[4] - lower[1])) / (6 * steps[:, None])
            own_errors = typical(fine - coarse) + self._live.epsilon * typical(lower[3]) / steps
            misses = typical(fine - derivative)
        # A step too long for a fast wave misses it, and one too short for the precision sees a constant.
        size = typical(derivative) + typical(lower[3]) / np.ptp(probes[:, variable])
        tolerances = _SAFETY * own_errors + _LEAST_MISS * size
        is_telling = own_errors <= _SAFETY * own_errors.min(axis=1, keepdims=True)
        if not ((misses <= tolerances) & is_telling).any(axis=1).all():
            raise InputError(
                f"{self._name}: its framework's derivative of order {len(partial)} by input {variable} is not that of "
                "its values. Remove what cuts the gradient, such as detach, stop_gradient or a detour through NumPy."
            )
