"""How wrong is a physics-informed neural network? The true error of a live model, from a finite element reference.

    result = pinncheck.verify("problem.toml", model)
    print(result)

To follow a training, keep a `Reference` and give it to a `Monitor`. The work is done by the program `pinncheck`, which
runs as a child process. The manual's python.md has the rest.
"""

from ._commands import assert_error, certify, coercivity, fit, solve, stability, verify
from ._errors import InputError, NoAnswer, Note
from ._history import History
from ._models import jax, tensorflow, torch
from ._monitor import Monitor
from ._program import VERSION as __version__
from ._reference import Reference
from ._result import Result

__all__ = [
    "History",
    "InputError",
    "Monitor",
    "NoAnswer",
    "Note",
    "Reference",
    "Result",
    "__version__",
    "assert_error",
    "certify",
    "coercivity",
    "fit",
    "jax",
    "solve",
    "stability",
    "tensorflow",
    "torch",
    "verify",
]
