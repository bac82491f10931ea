"""A model that its own framework evaluates, with the checks that make its numbers trustworthy."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ._errors import InputError
from ._live import SINGLE_PRECISION, LiveModel, agree, describe, no_function_of_a_point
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


@dataclass(frozen=True)
class _Differences:
    """One derivative beside its difference quotients. The axes are [output, step, probe]."""

    steps: Array
    misses: Array
    #: How far the quotients themselves may be off.
    own_errors: Array
    #: The scale of the derivative.
    sizes: Array


def _typical(table: Array) -> Array:
    return np.asarray(np.quantile(np.where(np.isfinite(table), np.abs(table), 0), 0.75, axis=-1, keepdims=True))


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
        with self._differentiating(max(map(len, partials))):
            for partial in [tuple(listed) for listed in partials]:
                if partial not in self._checked:
                    self._compare(partial)
            return self._live.derivatives(points, partials)

    def lost_part(self) -> dict[str, list[float]]:
        """The key "lost" of the request "network": what a cut gradient may lack, though it has passed the check.

        The misses of the first derivatives hold that part's slope, and the noise of the quotients besides. So their
        root mean square is no less than the slope's. The differences cannot have followed a part that varies within
        their step, which therefore serves as the length.
        """
        sizes, lengths = np.zeros(self.n_outputs), np.ones(self._probes.shape[1])
        for variable in range(len(lengths)):
            with self._differentiating(1):
                found = self._compare((variable,))
            if found is None:
                continue
            own_errors = np.where(np.isfinite(found.own_errors + found.misses), found.own_errors, np.inf)
            best = own_errors.argmin(axis=1, keepdims=True)
            misses, own_errors = (np.take_along_axis(it, best, axis=1)[:, 0] for it in (found.misses, own_errors))
            is_at_kink = (own_errors > _SAFETY * _typical(own_errors)) & ~(misses > own_errors)
            slopes = np.sqrt(np.mean(np.where(is_at_kink, 0, misses) ** 2, axis=1))
            lengths[variable] = np.median(found.steps[best], axis=-1).min()
            sizes = np.maximum(sizes, slopes * lengths[variable])
        return {"sizes": sizes.tolist(), "lengths": lengths.tolist()}

    @contextlib.contextmanager
    def _differentiating(self, order: int) -> Iterator[None]:
        try:
            with np.errstate(invalid="ignore"):
                yield
        except InputError:
            raise
        except Exception as error:
            raise InputError(
                f"{self._name} cannot be evaluated with its derivatives of order {order}: {describe(error)}\n"
                "Write it in operations that its framework can differentiate."
            ) from error

    def _differences(self, partial: tuple[int, ...]) -> _Differences:
        probes, variable = self._probes, partial[-1]
        spread = np.ptp(probes[:, variable])
        steps = spread * np.array(_STEPS)
        offsets = np.array([-2, -1, -0.5, 0.5, 1, 2])
        points = np.tile(probes, (len(offsets), len(steps), 1, 1))
        points[..., variable] += np.outer(offsets, steps)[..., None]
        flat = self._live.derivatives(points.reshape(-1, probes.shape[1]), [partial[:-1]])
        # From here on, the axes are [output, step, probe], after the offset in `f`.
        f = flat.reshape(-1, *points.shape[:3]).swapaxes(0, 1)
        derivative = self._live.derivatives(probes, [partial])
        h = steps[:, None]

        # Central differences of order four, with the whole step and with half of it.
        coarse = (8 * (f[4] - f[1]) - (f[5] - f[0])) / (12 * h)
        fine = (8 * (f[3] - f[2]) - (f[4] - f[1])) / (6 * h)
        # Those agree about a kink at the probe. This vanishes on cubics, and is the jump in slope at such a kink.
        kink = (f[0] + f[5] - 5 * (f[1] + f[4]) + 4 * (f[2] + f[3])) / h
        own_errors = np.abs(fine - coarse) + np.abs(kink)
        own_errors += _typical(own_errors) + self._live.epsilon * (np.abs(f[3]) + _typical(f[3])) / h
        sizes = np.abs(derivative) + _typical(derivative) + _typical(f[3]) / spread
        return _Differences(steps, np.abs(fine - derivative), own_errors, sizes)

    def _compare(self, partial: tuple[int, ...]) -> _Differences | None:
        """Refuses a derivative that misses the differences of the one below. None if the input is constant."""
        if np.ptp(self._probes[:, partial[-1]]) == 0:
            return None
        found = self._differences(partial)
        is_missed = found.misses > _SAFETY * found.own_errors + _LEAST_MISS * found.sizes
        # Only the best steps count: one that is too long for a wave, or too short for the precision, excuses all.
        is_telling = found.own_errors <= _SAFETY * found.own_errors.min(axis=1, keepdims=True)
        is_wrong = is_telling.any(axis=1) & (is_missed | ~is_telling).all(axis=1)
        if is_wrong.sum(axis=1).max() > _CHANCE_MISSES:
            raise InputError(
                f"{self._name}: its framework's derivative of order {len(partial)} by input {partial[-1]} is not that "
                "of its values. Remove what cuts the gradient, such as detach, stop_gradient or a detour through NumPy."
            )
        self._checked.add(partial)
        return found
