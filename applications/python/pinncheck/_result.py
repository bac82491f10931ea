"""What a command returns."""

from __future__ import annotations

import copy
import html
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._child import Handle, turn
from ._errors import InputError, NoAnswer
from ._evaluated import Evaluated
from ._messages import Array, Message
from ._problem import BAD_INPUT, NO_ANSWER, Path, Source, as_points

#: By the number of variables: the points along each axis of the default grid.
_GRID_SIZES = {1: 1001, 2: 201, 3: 41, 4: 17}

_MODEL_HAS_CHANGED = "the model has changed since it was checked, and only its framework can evaluate it."


@dataclass(frozen=True)
class Kept:
    """What a result needs to be drawn later."""

    handle: Handle
    evaluators: Mapping[int, Evaluated]


class Result(Mapping[str, Any]):
    """A mapping with the keys of the command's JSON, as in `result["errors"]["u"]["l2"]["relative"]`.

    It prints like the command, and a notebook shows its report. A figure that cannot be given is None, and "warnings"
    says why. It can be pickled, but its report and its fields stay behind.
    """

    __module__ = "pinncheck"

    def __init__(self, data: dict[str, Any], text: str, kept: Kept | None = None) -> None:
        self._data, self._text, self._kept = data, text, kept

    def __getitem__(self, key: str) -> Any:
        return self._data[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._data)

    def __len__(self) -> int:
        return len(self._data)

    def __str__(self) -> str:
        return "\n".join([self._text.rstrip(), *(f"note: {note}" for note in self._data["warnings"])])

    __repr__ = __str__

    def __reduce__(self) -> tuple[Any, ...]:
        return Result, (self._data, self._text)

    def to_dict(self) -> dict[str, Any]:
        """A copy as plain data, which `json.dumps` takes."""
        return copy.deepcopy(self._data)

    @property
    def passed(self) -> bool:
        """Whether there were limits, given as `require=`, and all are met."""
        checks = [check for run in self._data.get("runs", [self._data]) for check in run.get("requirements", [])]
        return bool(checks) and all(check["result"] == "met" for check in checks)

    def _ask(self, header: dict[str, Any], arrays: Mapping[str, Array] | None = None) -> Message:
        if self._kept is None:
            raise NoAnswer("A monitor's result, or a pickled one, has only its figures. Call verify for the rest.")
        with turn() as child:
            if child is not self._kept.handle.child:
                raise NoAnswer(
                    "The process that held this result's report and fields has ended. Check the model again."
                )
            if any(evaluated.has_changed() for evaluated in self._kept.evaluators.values()):
                if header["request"] == "fields":
                    raise NoAnswer("There are no fields: " + _MODEL_HAS_CHANGED)
                header = header | {"why_no_pictures": _MODEL_HAS_CHANGED}
            reply = child.request(header | {"result": self._kept.handle.number}, arrays, self._kept.evaluators)
        # The files of a result that has no answer are saved too.
        if "error" in reply.header and not reply.header.get("saved"):
            raise (InputError if reply.header["status"] == BAD_INPUT else NoAnswer)(reply.header["error"])
        return reply

    def save(self, folder: Path) -> None:
        """Writes what the command's --out writes: result.json, report.html, its figures and fields.vtu."""
        if not os.fspath(folder):
            raise InputError("The folder's name is empty. For the working directory, give '.'.")
        self._ask({"request": "save", "out": os.fspath(folder)})

    def fields(self, points: Any = None, *, resolution: int | None = None) -> dict[str, Array]:
        """The functions of fields.vtu as arrays, such as "u_network", "u_reference", "u_error" and "u_residual".

        The coordinates stand beside them under their names. With `points` [point, variable], each array has an entry
        for each point. Otherwise they cover a grid over the domain and the time, with `resolution` points along each
        axis, as in `plt.pcolormesh(f["x"], f["y"], f["u_error"])`. A vector has one more axis, and a matrix two.
        Outside the domain all values are NaN.
        """
        description = self._ask({"request": "fields"}).header
        variables = description["variables"]
        if points is None:
            size = _GRID_SIZES[len(variables)] if resolution is None else resolution
            axes = np.linspace(description["lower"], description["upper"], size).T
            grid = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
        else:
            grid = as_points(points, variables)
        arrays = self._ask({"request": "fields"}, {"points": grid.reshape(-1, len(variables))}).arrays
        coordinates = {name: grid[..., k] for k, name in enumerate(variables)}
        return coordinates | {name: it.reshape(grid.shape[:-1] + it.shape[1:]) for name, it in arrays.items()}

    def _repr_html_(self) -> str:
        """A frame keeps the report's styles out of the notebook."""
        try:
            page = self._ask({"request": "report"}).header["html"]
        except NoAnswer:
            return f"<pre>{html.escape(str(self))}</pre>"
        style = "width: 100%; height: 720px; border: 0; background: white; resize: vertical"
        return f'<iframe sandbox style="{style}" srcdoc="{html.escape(page)}"></iframe>'


def result_of(reply: Message, source: Source, kept: Kept | None = None, **more: Any) -> Result:
    """Raises the reply's error, if it has one. `more` adds keys."""
    header = reply.header
    if "result" not in header or header["status"] == BAD_INPUT:
        source.checked(reply)
    data = header["result"] | more
    data["warnings"] = [source.located(warning) for warning in data["warnings"]]
    result = Result(data, header["text"], kept)
    if header["status"] == NO_ANSWER:
        raise NoAnswer(source.located(header["error"]), result)
    return result
