"""A monitor as a callback of the frameworks that own the training loop.

Each measures at the steps that the monitor asks for and at the last one, and stops the training once the monitor's
limits are reached.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from ._errors import InputError

if TYPE_CHECKING:
    from ._monitor import Monitor


def _measure(monitor: Monitor, model: Any, step: int, loss: Any, is_last: bool = False) -> None:
    """Once for each step, though a framework may call back several times within one."""
    if not monitor.history or monitor.history[-1]["step"] != step:
        monitor(model, step, loss, force=is_last)


class DeepXDECallback:
    """DeepXDE asks for no base class, only for these methods."""

    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor
        self.model: Any = None

    def set_model(self, model: Any) -> None:
        self.model = model

    def _measure(self, is_last: bool = False) -> None:
        step, losses = self.model.train_state.step, self.model.losshistory
        loss = np.sum(losses.loss_train[-1]) if losses.steps and losses.steps[-1] == step else None
        _measure(self._monitor, self.model, step, loss, is_last)

    def on_train_begin(self) -> None:
        self._measure()

    def on_epoch_end(self) -> None:
        self._measure()
        if self._monitor.reached:
            self.model.stop_training = True

    def on_train_end(self) -> None:
        self._measure(is_last=True)

    def __getattr__(self, name: str) -> Callable[[], None]:
        if not name.startswith("on_"):
            raise AttributeError(name)
        return lambda: None


class _LightningHooks:
    """Only the first rank measures, and tells the others when to stop."""

    def __init__(self, monitor: Monitor, model: Any) -> None:
        super().__init__()
        self._monitor, self._model = monitor, model
        self._loss: Any = None

    def _measure(self, trainer: Any, module: Any, is_last: bool = False) -> None:
        if trainer.is_global_zero:
            model = module if self._model is None else self._model
            _measure(self._monitor, model, trainer.global_step, self._loss, is_last)

    def on_train_batch_end(self, trainer: Any, module: Any, outputs: Any, *_: Any) -> None:
        self._loss = outputs.get("loss") if isinstance(outputs, Mapping) else outputs
        self._measure(trainer, module)
        if trainer.strategy.reduce_boolean_decision(self._monitor.reached, all=False):
            trainer.should_stop = True

    def on_train_end(self, trainer: Any, module: Any) -> None:
        self._measure(trainer, module, is_last=True)


def for_lightning(monitor: Monitor, model: Any) -> Any:
    """Lightning goes by two names, each with a base class of its own."""
    packages = [sys.modules[name] for name in ("lightning.pytorch", "pytorch_lightning") if name in sys.modules]
    if not packages:
        raise InputError(
            "Import lightning or pytorch_lightning first, so that the callback can be one of that package."
        )
    bases = dict.fromkeys(package.Callback for package in packages)
    return type("MonitorCallback", (_LightningHooks, *bases), {})(monitor, model)


def for_keras(monitor: Monitor) -> Any:
    import keras

    class MonitorCallback(keras.callbacks.Callback):  # type: ignore[misc]
        _step = 0
        _loss: Any = None

        def on_train_begin(self, logs: Any = None) -> None:
            self._step = int(self.model.optimizer.iterations.numpy())

        def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
            self._step += self.model.steps_per_execution
            self._loss = (logs or {}).get("loss")
            _measure(monitor, self.model, self._step, self._loss)
            if monitor.reached:
                self.model.stop_training = True

        def on_train_end(self, logs: Any = None) -> None:
            _measure(monitor, self.model, self._step, self._loss, is_last=True)

    callback = MonitorCallback()
    # Otherwise Keras calls back from another thread, while the weights change.
    callback.async_safe = False
    return callback
