"""Hands a model to the child: as a copy of its graph if that can be made and is right, and else as a promise to
evaluate it."""

from __future__ import annotations

import json
import math
import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._child import Child, Handle
from ._evaluated import Evaluated
from ._live import SINGLE_PRECISION, agree, no_function_of_a_point
from ._models import Recognised, recognise
from ._problem import Posed
from ._recorder import NotCopyable, Recording

#: The reader compares the first point of a batch with the last, and a few cost no more than two. No usual
#: layer has this width.
_TRACED_POINTS = 7
#: More than the models that a program checks in turn.
_MAX_KEPT_GRAPHS = 16
#: In machine epsilons. A framework may sum in another order when it computes a constant for the second time.
_ROUNDINGS_OF_A_WEIGHT = 16


@dataclass(frozen=True)
class Network:
    """A model at one moment, which the child keeps."""

    handle: Handle
    name: str
    #: Set if its framework evaluates it.
    evaluated: Evaluated | None = None


def is_file(model: Any) -> bool:
    return isinstance(model, str | os.PathLike)


def _graph_handle(child: Child, posed: Posed, graph: dict[str, Any]) -> Handle:
    """The graph is sent only if it is new."""
    key = json.dumps(graph)
    if key not in child.graphs:
        handle = Handle(child)
        posed.source.checked(child.request({"request": "graph", "as": handle.number, **graph}))
        if len(child.graphs) >= _MAX_KEPT_GRAPHS:
            del child.graphs[next(iter(child.graphs))]
        child.graphs[key] = handle
    return child.graphs[key]


def _check_repeatable(name: str, first: Recording, second: Recording) -> None:
    """A copy holds one draw of whatever is random, from any generator, and would be proven for that draw alone."""
    tolerance = _ROUNDINGS_OF_A_WEIGHT * first.epsilon
    if first.graph != second.graph or not np.allclose(first.weights, second.weights, tolerance, 0, equal_nan=True):
        raise no_function_of_a_point(name)


def _send_copy(child: Child, posed: Posed, model: Recognised, header: dict[str, Any], is_known: bool) -> None:
    """The model is traced at each call, so that a change to anything but its weights is seen too."""
    probes = model.live.rounded(posed.probes)
    recording = model.live.record(probes[:_TRACED_POINTS])
    if recording.epsilon > SINGLE_PRECISION:
        model.live.epsilon = recording.epsilon
        raise NotCopyable("it computes in half precision, whose rounding a copy would not have")
    graph = _graph_handle(child, posed, recording.graph)
    reply = child.request(header | {"graph": graph.number}, {"weights": recording.weights, "points": probes})
    if error := reply.header.get("error"):
        if "NaN or infinity" in error:
            raise NotCopyable("NaN or infinity is among the numbers that it computes with")
        if "batch" in error:
            raise NotCopyable("a part of it leaves its framework, or depends on other points of the batch")
        raise NotCopyable(
            f"its copy cannot be read ({error.removeprefix('The ONNX model: ').split('. ')[0].rstrip('.')})"
        )
    if not is_known:
        _check_repeatable(model.name, recording, model.live.record(probes[:_TRACED_POINTS]))
    if not agree(reply.arrays["values"], model.live.values(probes), max(recording.epsilon, model.live.epsilon)):
        raise NotCopyable("a copy of it gave other values than the model")


def send(child: Child, posed: Posed, model: Any, label: str = "", *, is_known: bool = False) -> Network:
    """`label` is added to the name of a live model, to tell it from others.

    A model `is_known` if it has been sent before with other weights. It is then traced only once.
    """
    handle = Handle(child)
    header: dict[str, Any] = {"request": "network", "as": handle.number}
    if is_file(model):
        path = os.fspath(model)
        posed.source.checked(child.request(header | {"file": path, "problem": posed.handle.number}))
        return Network(handle, path)

    found = recognise(model, posed)
    name = found.name + label
    scalars = {key: value for key, value in found.scalars.items() if math.isfinite(value)}
    header |= {"name": name, "scalars": scalars, "notes": found.notes}
    try:
        _send_copy(child, posed, found, header, is_known)
        return Network(handle, name)
    except NotCopyable as failure:
        reason = str(failure)
    probes = found.live.rounded(posed.probes)
    evaluated = Evaluated(name, found.live, probes)
    shape = {"inputs": probes.shape[1], "outputs": evaluated.n_outputs}
    header["evaluated"] = shape | {"epsilon": found.live.epsilon, "reason": reason}
    if cut := found.live.gradient_cut(probes):
        header["evaluated"]["lost"] = evaluated.lost_part()
        found.notes.append(
            f"The derivatives of {name} may lack a part, since {cut}. So they count as no more accurate than the "
            "differences that confirm them, which widens the uncertainty of the errors. The residuals would lack such "
            "a part, and one that is confined to a hundredth of the domain can go unnoticed."
        )
    posed.source.checked(child.request(header))
    return Network(handle, name, evaluated)


def evaluators_of(*networks: Network) -> dict[int, Evaluated]:
    return {network.handle.number: network.evaluated for network in networks if network.evaluated is not None}
