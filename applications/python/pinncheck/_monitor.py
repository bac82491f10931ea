"""The true error of a model, followed through its training."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

from . import _callbacks
from ._child import Handle
from ._errors import InputError
from ._history import History
from ._network import evaluators_of, send
from ._problem import Problem, as_list
from ._reference import Opened, Reference
from ._result import Result, result_of

#: The protocol has no status for a model that has diverged. These are the words of `reference::check_finite`.
_NOT_FINITE = "the network gives NaN or infinity"


class Monitor:
    """Call it at each step of a training. It measures the model's errors at every `every`-th.

    Most measurements take the errors from a sample of points at which the solution is kept, and cost a few training
    steps. The first, and one each time that the error has fallen severalfold, is a whole `Reference.verify`. So is each
    one that asks for "c0" or "l2_max".

    `norms` are "l2" and "h1_semi" unless given. `until` is a relative error in L2 that every field should reach, or
    limits as for --require. Once a whole measurement has confirmed them, `reached` is true, and the callbacks stop the
    training.
    """

    __module__ = "pinncheck"

    def __init__(
        self,
        reference: Reference | Problem,
        every: int = 100,
        *,
        norms: Sequence[str] | str | None = None,
        until: float | Sequence[str] | str | None = None,
    ) -> None:
        if operator.index(every) < 1:
            raise InputError(f"every={every}: give a number of steps, from 1 on.")
        self.reference = reference if isinstance(reference, Reference) else Reference(reference)
        self.every = operator.index(every)
        #: A result for each measurement, with its "step" and "loss".
        self.history = History()
        #: Whether the errors have been within `until`.
        self.reached = False
        # A system of ODEs has no gradient in space.
        usual_norms = ["l2"] if self.reference.variables == ["t"] else ["l2", "h1_semi"]
        self._norms = as_list(norms) or usual_norms
        is_text = until is None or isinstance(until, str | list | tuple)
        self._limits = as_list(until) if is_text else [f"l2.relative={until}"]
        self._last_step: int | None = None
        self._handle: Handle | None = None
        with self.reference._turn() as opened:
            self._open(opened)

    def _open(self, opened: Opened) -> Handle:
        if self._handle is None or self._handle.child is not opened.child:
            handle = Handle(opened.child)
            header = {"request": "monitor", "as": handle.number, "norms": self._norms, "require": self._limits}
            opened.posed.source.checked(opened.child.request(header | dict(opened.common)))
            self._handle = handle
        return self._handle

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_handle": None}

    def __call__(self, model: Any, step: int | None = None, loss: Any = None, *, force: bool = False) -> Result | None:
        """Measures if `step` is a multiple of `every`, or has passed one since the last call, or with `force`.

        Returns the result that it has added to `history`, or None. Without `step`, calls are counted from 0. `loss` is
        a number or a tensor, and is read only if the model is measured.
        """
        last = self._last_step
        if step is None:
            step = 0 if last is None else last + 1
        step = self._last_step = int(step)
        has_passed = last is not None and step // self.every > last // self.every
        if not (force or has_passed or step % self.every == 0):
            return None

        figures = {"step": step, "loss": _number_of(loss)}
        try:
            result = self._track(model, figures)
        except InputError as error:
            # At the first call, a wrong input or transform is the likelier cause.
            if not self.history or _NOT_FINITE not in str(error):
                raise
            result = _without_figures(self.history[-1], figures)
        self.history.append(result)
        return result

    def _track(self, model: Any, figures: dict[str, Any]) -> Result:
        with self.reference._turn() as opened:
            network = send(opened.child, opened.posed, model, is_known=bool(self.history))
            header = {
                "request": "track",
                "monitor": self._open(opened).number,
                "network": network.handle.number,
                "require": [] if self.reached else self._limits,
            }
            reply = opened.child.request(header | dict(opened.common), evaluators=evaluators_of(network))
        result = result_of(reply, opened.posed.source, None, **figures)
        self.reached = self.reached or reply.header["reached"]
        return result

    def plot(self, file: Any = None, *, axes: Any = None) -> Any:
        """As `History.plot`."""
        return self.history.plot(file, axes=axes)

    def deepxde_callback(self) -> Any:
        """For `model.train(callbacks=[...])`. The loss is known only at the steps of `display_every`."""
        return _callbacks.DeepXDECallback(self)

    def lightning_callback(self, model: Any = None) -> Any:
        """For `Trainer(callbacks=[...])`. It measures the LightningModule itself, or else `model`."""
        return _callbacks.for_lightning(self, model)

    def keras_callback(self) -> Any:
        """For `model.fit(callbacks=[...])`."""
        return _callbacks.for_keras(self)


def _without_figures(last: Result, figures: dict[str, Any]) -> Result:
    """The row of a model that has diverged. The training may recover, and is not the monitor's to end."""
    errors = {
        field: {norm: dict.fromkeys(error) for norm, error in norms.items()} for field, norms in last["errors"].items()
    }
    note = (
        f"At step {figures['step']} the model gives NaN or infinity, so its error cannot be measured: the training has "
        "diverged."
    )
    return Result({"errors": errors, "sample_points": None, "warnings": [note], **figures}, "The error is not known.")


def _number_of(loss: Any) -> float | None:
    """It keeps no tensor, which would keep its graph."""
    try:
        return None if loss is None else float(loss.item() if hasattr(loss, "item") else loss)
    except (TypeError, ValueError, RuntimeError):
        raise InputError(f"The loss is a {type(loss).__name__} that is not a single number. Give its sum.") from None
