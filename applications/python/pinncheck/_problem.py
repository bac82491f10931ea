"""A problem as the user gives it, a path or a dict, and as the child has read it."""

from __future__ import annotations

import json
import numbers
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._child import Child, Handle
from ._errors import InputError, NoAnswer
from ._messages import Array, Message

Path = str | os.PathLike[str]
Problem = Path | Mapping[str, Any]

#: The name that a dict has as a file.
_IN_MEMORY = "<problem>"

BAD_INPUT = 2
NO_ANSWER = 3


def _toml_text(text: str) -> str:
    # TOML's strings are JSON's, but that DEL must be escaped.
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def _toml_key(key: object, place: str) -> str:
    if not isinstance(key, str):
        raise InputError(f"{place}: the key {key!r} is no text. Put it in quotes.")
    return _toml_text(key)


def _toml_value(value: object, place: str) -> str:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, numbers.Integral):
        return str(int(value))
    if isinstance(value, numbers.Real):
        return repr(float(value))
    if isinstance(value, str | os.PathLike):
        return _toml_text(os.fspath(value))
    if isinstance(value, list | tuple):
        return "[" + ", ".join(_toml_value(item, f"{place}[{k}]") for k, item in enumerate(value)) + "]"
    if isinstance(value, Mapping):
        return "{" + ", ".join(line for line, _ in _toml_entries(value, place)) + "}"
    raise InputError(
        f"{place}: a {type(value).__name__} cannot stand in a problem. Write a number, or an expression as text."
    )


def _toml_entries(table: Mapping[Any, Any], place: str) -> list[tuple[str, str]]:
    """A line for each entry, with its place in the dict."""
    lines = []
    for key, value in table.items():
        inner = f"{place}[{key!r}]"
        lines.append((f"{_toml_key(key, place)} = {_toml_value(value, inner)}", inner))
    return lines


def _toml_lines(problem: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Each entry of a table has a line of its own, so that a line number leads back to it. Their order is kept."""
    plain, tables = [("# From a dict.", "problem")], []
    for key, value in problem.items():
        place = f"problem[{key!r}]"
        if isinstance(value, Mapping):
            tables += [(f"[{_toml_key(key, 'problem')}]", place), *_toml_entries(value, place)]
        elif isinstance(value, list | tuple) and value and all(isinstance(item, Mapping) for item in value):
            for k, item in enumerate(value):
                tables += [(f"[[{_toml_key(key, 'problem')}]]", f"{place}[{k}]"), *_toml_entries(item, f"{place}[{k}]")]
        else:
            plain += _toml_entries({key: value}, "problem")
    return plain + tables


class Source:
    """Later changes to the dict, or of the working directory, do not reach it."""

    def __init__(self, problem: Problem) -> None:
        self.folder = os.getcwd()
        self.files: dict[str, str] = {}
        self._places: list[str] = []
        if isinstance(problem, Mapping):
            lines = _toml_lines(problem)
            self.name = _IN_MEMORY
            self.files[self.name] = "".join(line + "\n" for line, _ in lines)
            self._places = [place for _, place in lines]
        elif isinstance(problem, str | os.PathLike):
            self.name = os.fspath(problem)
        else:
            raise InputError(f"The problem is a {type(problem).__name__}. Give the path of its file, or a dict.")

    def located(self, text: str) -> str:
        """`text` with places in the dict for the numbers of lines."""
        if not self._places:
            return text
        return re.sub(_IN_MEMORY + r":(\d+)", lambda found: self._places[int(found[1]) - 1], text)

    def checked(self, reply: Message) -> Message:
        """Raises the error that the reply has, if it has one."""
        if reply.header["status"] == BAD_INPUT:
            raise InputError(self.located(reply.header["error"]))
        if reply.header["status"] == NO_ANSWER:
            raise NoAnswer(self.located(reply.header["error"]))
        return reply


def assignments(values: Mapping[str, Any] | str | list[str] | None) -> list[str]:
    """NAME=VALUE for each entry. A value may be a tensor with one number, as a learned constant is."""

    def text_of(value: Any) -> str:
        plain = value.tolist() if hasattr(value, "tolist") else value
        if isinstance(plain, list | tuple):
            return text_of(plain[0]) if len(plain) == 1 else "[" + ", ".join(map(text_of, plain)) + "]"
        return str(plain)

    if isinstance(values, Mapping):
        return [f"{name}={text_of(value)}" for name, value in values.items()]
    return as_list(values)


def as_list(texts: Any) -> list[str]:
    """One text, several, or None."""
    if texts is None:
        return []
    return [str(text) for text in texts] if isinstance(texts, list | tuple) else [str(texts)]


@dataclass(frozen=True)
class Posed:
    """A problem that the child keeps."""

    source: Source
    handle: Handle
    #: The reply to the request "problem".
    description: dict[str, Any]
    #: The inputs that a network gets at a few points of the domain, as [point, input].
    probes: Array


def pose(child: Child, source: Source, options: Mapping[str, Any]) -> Posed:
    """Of the `options` it takes those that change the problem."""
    handle = Handle(child)
    mesh, max_unknowns = options.get("mesh"), options.get("max_unknowns")
    header = {
        "request": "problem",
        "as": handle.number,
        "folder": source.folder,
        "file": source.name,
        "files": source.files,
        "set": assignments(options.get("set")),
        "mesh": None if mesh is None else os.fspath(mesh),
        "max_unknowns": None if max_unknowns is None else int(float(max_unknowns)),
        "activation": options.get("activation"),
        "threads": options.get("threads"),
    }
    reply = source.checked(child.request(header))
    return Posed(source, handle, reply.header, reply.arrays["inputs"])


def as_points(points: Any, variables: list[str] | None = None) -> Array:
    """[point, variable], from an array or a tensor of any framework. With one variable a flat list serves too."""
    if hasattr(points, "detach"):
        points = points.detach().cpu().double()
    try:
        array = np.asarray(points, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"The points are not an array of numbers: {error}.") from None
    if array.ndim == 1 and (variables is None or len(variables) == 1):
        array = array[:, None]
    if array.ndim != 2 or (variables is not None and array.shape[1] != len(variables)):
        row = "" if variables is None else f" ({', '.join(variables)})"
        raise InputError(f"The points have the shape {array.shape}. Give a row{row} for each point.")
    return array
