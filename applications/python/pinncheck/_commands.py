"""The commands of the program, as functions. Each solves its problem anew."""

from __future__ import annotations

import os
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from ._child import Handle, turn
from ._errors import InputError, NoAnswer
from ._network import Network, evaluators_of, is_file, send
from ._problem import Problem, Source, as_list, as_points, assignments, pose
from ._reference import Reference
from ._result import Kept, Result, result_of

#: The name that an array of points has as a file.
_POINTS = "<points>.csv"


def _flags(options: Mapping[str, Any]) -> list[str]:
    flags = []
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if name == "sweep" and isinstance(value, Mapping):
            value = [f"{key}={it if isinstance(it, str) else ','.join(map(str, it))}" for key, it in value.items()]
        texts = assignments(value) if name in ("set", "require", "discrete") else as_list(value)
        if name == "discrete" and texts:
            texts = [",".join(texts)]
        for text in texts:
            flags += [f"{flag}={text}"] if text else [flag, ""]
    return flags


def _as_argument(path: str) -> str:
    return os.path.join(".", path) if path.startswith("-") else path


def _run(command: str, problem: Problem, models: Sequence[Any], options: dict[str, Any]) -> Result:
    source = Source(problem)
    files = dict(source.files)
    if options.get("at") is not None and not is_file(options["at"]):
        files[_POINTS] = "".join(",".join(map(repr, row)) + "\n" for row in as_points(options["at"]).tolist())
        options["at"] = _POINTS

    with turn() as child:
        networks: dict[str, Network] = {}
        if not all(map(is_file, models)):
            # For an operator, t names the time at which it is taken, and is no definition.
            definitions = [it for it in assignments(options.get("set")) if command != "coercivity" or it[:2] != "t="]
            posed = pose(child, source, options | {"set": definitions})
        paths = []
        for k, model in enumerate(models):
            if is_file(model):
                paths.append(_as_argument(os.fspath(model)))
                continue
            network = send(child, posed, model, f" {k + 1}" if len(models) > 1 else "")
            paths.append(f"<{network.name}>")
            networks[paths[-1]] = network
        if command == "coercivity" and paths:
            options["at_network"] = paths.pop()
        arguments = [command, _as_argument(source.name), *paths, *_flags(options)]
        kept = Kept(Handle(child), evaluators_of(*networks.values()))
        header = {
            "request": "command",
            "as": kept.handle.number,
            "arguments": arguments,
            "files": files,
            "networks": {path: network.handle.number for path, network in networks.items()},
            "call": "From Python: pinncheck " + shlex.join(arguments),
        }
        return result_of(child.request(header, evaluators=kept.evaluators), source, kept)


def verify(problem: Problem, model: Any = None, **options: Any) -> Result:
    """Estimates how far a model is from the solution, and measures its residuals.

    `problem` is the path of a problem file, or a dict shaped like one. `model` is a path, a `torch.nn.Module`, a model
    of DeepXDE or Keras, `pinncheck.torch(f)` or `pinncheck.jax(f)`; or a list of them, which are ranked. It is left
    out if the problem names the network's parts.

    The options are the command's, with underscores: `set={"k": 2}`, `within="x > 0"`, `require="l2.relative=1e-3"`,
    `sweep`, `group`, `line`, `slice`, `times`, `learned`, `confirm`, `mesh`, `activation`, `max_unknowns`, `threads`
    and `out`. One that may be repeated takes a list. A sweep may be a dict: `{"k": [1, 2], "eps": "1e-3:1:4:log"}`.

    Raises InputError for bad input, and NoAnswer if the problem has no reference or a limit is undecided.
    """
    if isinstance(model, list | tuple):
        return _run("verify", problem, model, options)
    return _run("verify", problem, [] if model is None else [model], options)


def certify(problem: Problem, model: Any = None, **options: Any) -> Result:
    """Proves bounds on a model's residuals and error. Its further options are `gap`, `time_limit` and `require`.

    The proof is of the model's graph and weights in exact arithmetic. If the graph cannot be copied, NoAnswer says why.
    """
    return _run("certify", problem, [] if model is None else [model], options)


def stability(problem: Problem, model: Any = None, **options: Any) -> Result:
    """Bounds how a model's loss moves, and what it says of the error.

    Its further options are `seed`, `tolerance`, `confidence`, `shape` and `time_limit`.
    """
    return _run("stability", problem, [] if model is None else [model], options)


def coercivity(problem: Problem, *, at_network: Any = None, **options: Any) -> Result:
    """Computes an operator's constants.

    Its further options are `norm`, `discrete`, `refine`, `modes`, `at`, `require` and `sweep`; two sweeps give a map.
    A nonlinear operator is linearised at the reference, or at the model `at_network`.
    """
    return _run("coercivity", problem, [] if at_network is None else [at_network], options)


def solve(problem: Problem, **options: Any) -> Result:
    """Computes the reference alone, to a relative `tolerance` in L2. `at` is an array or a table of points."""
    return _run("solve", problem, [], options)


def fit(problem: Problem, **options: Any) -> Result:
    """Finds the [unknown] constants of a problem from its [loss] data."""
    return _run("fit", problem, [], options)


def assert_error(problem: Problem | Reference, model: Any, *limits: str, **options: Any) -> Result:
    """Raises AssertionError unless the model's errors are within all limits, their uncertainty included.

    A limit is written as for --require: `pinncheck.assert_error("problem.toml", model, "l2.relative=1e-3")`.
    """
    __tracebackhide__ = True
    if not limits:
        raise InputError('There is no limit to assert. Give one, as in "l2.relative=1e-3".')
    try:
        if isinstance(problem, Reference):
            result = problem.verify(model, require=limits, **options)
        else:
            result = verify(problem, model, require=limits, **options)
    except NoAnswer as failure:
        if failure.result is None:
            raise
        raise AssertionError(f"{failure}\n{failure.result}") from None
    if not result.passed:
        raise AssertionError(f"The model does not meet {', '.join(limits)}.\n{result}")
    return result
