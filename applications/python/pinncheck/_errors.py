"""What the package raises, and what it warns with."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._result import Result


class InputError(ValueError):
    """A problem, a model or an option is wrong. The message names the place, and what to change."""

    __module__ = "pinncheck"


class NoAnswer(RuntimeError):
    """No trustworthy answer was reached, or the program is missing or has died.

    `result` holds what was found all the same, such as the residuals of a network whose problem is singular. It may
    be None.
    """

    __module__ = "pinncheck"

    def __init__(self, message: str, result: Result | None = None) -> None:
        super().__init__(message)
        self.result = result


class Note(UserWarning):
    """What one should know of plain arrays. A `Result` carries its notes itself, under "warnings"."""

    __module__ = "pinncheck"
