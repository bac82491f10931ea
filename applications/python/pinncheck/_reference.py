"""The solution of one problem, kept for many models."""

from __future__ import annotations

import contextlib
import operator
import secrets
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ._child import Child, Handle, turn
from ._errors import InputError, Note
from ._messages import Array, Message
from ._network import evaluators_of, send
from ._problem import Path, Posed, Problem, Source, as_list, as_points, assignments, pose
from ._result import Kept, Result, result_of


@dataclass(frozen=True)
class Opened:
    """A reference in a running child."""

    child: Child
    posed: Posed
    handle: Handle
    #: The keys that each of its requests has.
    common: Mapping[str, Any]


class Reference:
    """The finite element solution of a problem. It is solved at first use, and refined only when a model gets better.

    `tolerance` is the relative error in L2 of the values that it gives at points. The other options are those of
    `verify`. Leaving a `with` block, or `close`, frees its memory. In another process, as after a fork or pickling, it
    is solved again.
    """

    __module__ = "pinncheck"

    def __init__(
        self,
        problem: Problem,
        *,
        tolerance: float = 1e-5,
        set: Mapping[str, Any] | None = None,
        within: str | None = None,
        times: int | None = None,
        mesh: Path | None = None,
        activation: str | None = None,
        max_unknowns: int | None = None,
        threads: int | None = None,
    ) -> None:
        self._source = Source(problem)
        self._of_problem = {
            "set": assignments(set),
            "mesh": mesh,
            "activation": activation,
            "max_unknowns": max_unknowns,
        }
        self._of_reference = {"tolerance": float(tolerance), "within": within, "times": times}
        self._threads = threads
        self._opened: Opened | None = None
        self._is_closed = False
        self._notes_given: list[str] = []
        with self._turn() as opened:
            description = opened.posed.description
        #: The columns of a point: the coordinates, and then t if there is time.
        self.variables: list[str] = description["variables"]
        #: The columns of a value, such as ["v[0]", "v[1]", "p"].
        self.components: list[str] = description["components"]
        #: The names of the boundary's parts.
        self.parts: list[str] = description["parts"]

    @contextlib.contextmanager
    def _turn(self) -> Iterator[Opened]:
        if self._is_closed:
            raise InputError("The reference is closed. Use it within its 'with' block, or make it without one.")
        if self._opened is not None:
            self._opened.child.raise_if_died()
        with turn() as child:
            if self._opened is None or self._opened.child is not child:
                posed, handle = pose(child, self._source, self._of_problem), Handle(child)
                common = {"problem": posed.handle.number, "folder": self._source.folder, "threads": self._threads}
                header = {"request": "reference", "as": handle.number, **common, **self._of_reference}
                self._source.checked(child.request(header))
                self._opened = Opened(child, posed, handle, common | {"reference": handle.number})
            yield self._opened

    def close(self) -> None:
        """Frees the solution, as far as no result still needs it for its pictures."""
        child = None if self._opened is None else self._opened.child
        self._is_closed, self._opened = True, None
        if child is not None and not child.has_ended() and not child.is_busy():
            with turn() as running:
                running.request({"request": "release"})

    def __enter__(self) -> Reference:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_opened": None}

    def verify(
        self,
        model: Any,
        *,
        norms: Sequence[str] | str | None = None,
        residuals: bool | None = None,
        require: Sequence[str] | str | None = None,
    ) -> Result:
        """As `pinncheck.verify`, after refining the solution if the model needs that.

        With `norms`, such as ["l2", "h1_semi"], only those errors are measured, and the residuals only if `residuals`
        asks for them.
        """
        if norms is not None and not as_list(norms):
            raise InputError("The list of norms is empty. Name one, or leave the list out.")
        with self._turn() as opened:
            network = send(opened.child, opened.posed, model)
            kept = Kept(Handle(opened.child), evaluators_of(network))
            header = {
                "request": "verify",
                "as": kept.handle.number,
                "network": network.handle.number,
                "norms": as_list(norms),
                "residuals": residuals,
                "require": as_list(require),
                "call": f"From Python: Reference({self._source.name!r}).verify({network.name})",
            }
            reply = opened.child.request(header | dict(opened.common), evaluators=kept.evaluators)
        return result_of(reply, self._source, kept)

    def _arrays(self, header: dict[str, Any], arrays: Mapping[str, Array] | None = None) -> Message:
        """Each note is given once."""
        with self._turn() as opened:
            reply = self._source.checked(opened.child.request(header | dict(opened.common), arrays))
        for note in map(self._source.located, opened.posed.description["warnings"] + reply.header["warnings"]):
            if note not in self._notes_given:
                self._notes_given.append(note)
                warnings.warn(note, Note, stacklevel=3)
        return reply

    def __call__(self, points: Any) -> Array:
        """The solution at `points` [point, variable], as [point, component]. A point outside is an InputError."""
        return self._arrays({"request": "values"}, {"points": as_points(points, self.variables)}).arrays["values"]

    def gradient(self, points: Any) -> Array:
        """Its derivatives there, as [point, component, variable], with that by t last.

        They are less accurate than the values, and NaN where the solution is singular.
        """
        header = {"request": "values", "gradients": True}
        return self._arrays(header, {"points": as_points(points, self.variables)}).arrays["gradients"]

    def sample(self, count: int, *, seed: int | None = None, design: str = "random") -> Array:
        """Points [point, variable], uniform in the domain and in time. `design` may be "latin" or "sobol" too.

        Without a `seed`, each call gives other points.
        """
        return self._arrays(_sample_request("domain", count, seed, design)).arrays["points"]

    def sample_initial(self, count: int, *, seed: int | None = None, design: str = "random") -> Array:
        """The same at the first time."""
        return self._arrays(_sample_request("initial", count, seed, design)).arrays["points"]

    def sample_boundary(
        self,
        count: int,
        on: Sequence[str] | str = "all",
        *,
        where: str | None = None,
        seed: int | None = None,
        design: str = "random",
    ) -> tuple[Array, Array]:
        """Points on the boundary, and the outward unit normals [point, axis] there.

        `on` and `where` select parts as they do in a [[boundary]] table.
        """
        header = _sample_request("boundary", count, seed, design) | {"on": as_list(on), "where": where}
        arrays = self._arrays(header).arrays
        return arrays["points"], arrays["normals"]


def _sample_request(place: str, count: int, seed: int | None, design: str) -> dict[str, Any]:
    numbers = {"count": int(count), "seed": secrets.randbits(63) if seed is None else operator.index(seed)}
    return {"request": "sample", "place": place, "design": design, **numbers}
