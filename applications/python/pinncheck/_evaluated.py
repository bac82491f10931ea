"""A model that its own framework evaluates, with the checks that make its numbers trustworthy."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ._errors import InputError
from ._live import SINGLE_PRECISION, LiveModel, agree, no_function_of_a_point
from ._messages import Array

#: The steps of the differences, relative to the spread of the probes. The first suits single precision, the last a
#: function with many kinks.
_STEPS = (1e-2, 1e-3, 1e-4)
#: A derivative may miss its difference quotient by so many times that quotient's own error.
_SAFETY = 20
#: At so many probes it may miss by chance.
_CHANCE_MISSES = 1
#: Relative. Frameworks have the derivatives of some special functions to nine digits only.
_LEAST_MISS = 1e-8


class Evaluated:
    def __init__(self, name: str, live: LiveModel, probes: Array) -> None:
        self._name, self._live, self._probes = name, live, probes
        self._checked: set[tuple[int, ...]] = {()}
        self._values = live.values(probes)
        self.n_outputs = self._values.shape[1]
        # The same points in other company and order. A model may hold single precision within double.
        order = np.argsort(-probes[:, 0])
        parts = [live.values(probes[part]) for part in np.array_split(order, 3)]
        if parts[0].shape[1] != self.n_outputs:
            raise InputError(
                f"{name} returns the shape {self._values.shape} for {len(probes)} points. Does it multiply a column "
                "x[:, :1] by a row x[:, 0]?"
            )
        if not agree(np.vstack(parts), self._values[order], max(live.epsilon, SINGLE_PRECISION)):
            raise no_function_of_a_point(name)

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
        offsets = np.array([-2, -1, -0.5, 0.5, 1, 2])
        points = np.tile(probes, (len(offsets), len(steps), 1, 1))
        points[..., variable] += np.outer(offsets, steps)[..., None]
        flat = self._live.derivatives(points.reshape(-1, probes.shape[1]), [partial[:-1]])
        # From here on, the axes are [output, step, probe], after the offset in `f`.
        f = flat.reshape(-1, *points.shape[:3]).swapaxes(0, 1)
        derivative = self._live.derivatives(probes, [partial])
        h = steps[:, None]

        def typical(table: Array) -> Array:
            return np.asarray(np.quantile(np.where(np.isfinite(table), np.abs(table), 0), 0.75, axis=-1, keepdims=True))

        with np.errstate(invalid="ignore"):
            # Central differences of order four, with the whole step and with half of it.
            coarse = (8 * (f[4] - f[1]) - (f[5] - f[0])) / (12 * h)
            fine = (8 * (f[3] - f[2]) - (f[4] - f[1])) / (6 * h)
            # Those agree about a kink at the probe. This vanishes on cubics, and is the jump in slope at such a kink.
            kink = (f[0] + f[5] - 5 * (f[1] + f[4]) + 4 * (f[2] + f[3])) / h
            own_errors = np.abs(fine - coarse) + np.abs(kink)
            own_errors += typical(own_errors) + self._live.epsilon * (np.abs(f[3]) + typical(f[3])) / h
            size = np.abs(derivative) + typical(derivative) + typical(f[3]) / np.ptp(probes[:, variable])
            is_missed = np.abs(fine - derivative) > _SAFETY * own_errors + _LEAST_MISS * size
            # Only the best steps count: one that is too long for a wave, or too short for the precision, excuses all.
            is_telling = own_errors <= _SAFETY * own_errors.min(axis=1, keepdims=True)
        is_wrong = is_telling.any(axis=1) & (is_missed | ~is_telling).all(axis=1)
        if is_wrong.sum(axis=1).max() > _CHANCE_MISSES:
            raise InputError(
                f"{self._name}: its framework's derivative of order {len(partial)} by input {variable} is not that of "
                "its values. Remove what cuts the gradient, such as detach, stop_gradient or a detour through NumPy."
            )
