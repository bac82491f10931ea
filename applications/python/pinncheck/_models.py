"""Tells what kind of model the user has given. No framework is imported until one of its models comes."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ._errors import InputError
from ._live import LiveModel, Signature, columns_for, required_arguments
from ._problem import Posed

#: For the first call, which finds out how the model wants its input.
_FIRST_POINTS = 64


@dataclass(frozen=True)
class Function:
    """A function of points, and the framework that it is written in."""

    framework: str
    function: Callable[..., Any]
    name: str

    def __call__(self, *inputs: Any) -> Any:
        return self.function(*inputs)


def _marked(framework: str, function: Callable[..., Any], arguments: Sequence[Any] = ()) -> Function:
    if not callable(function):
        raise InputError(f"pinncheck.{framework} takes a function, and this is a {type(function).__name__}.")
    name = getattr(function, "__name__", type(function).__name__).replace("<lambda>", "the function")
    if arguments:
        return Function(framework, functools.partial(function, *arguments), name)
    return Function(framework, function, name)


def torch(function: Callable[..., Any]) -> Function:
    """Marks a function from a tensor [point, input] to one [point, output] as a model. It serves as a decorator too.

    It gets double precision if it takes that, and else single.
    """
    return _marked("torch", function)


def jax(function: Callable[..., Any], *parameters: Any) -> Function:
    """Marks a function from a JAX array [point, input] to one [point, output] as a model.

    Any `parameters` are passed before the points, as in `pinncheck.jax(network.apply, params)`.
    """
    return _marked("jax", function, parameters)


def tensorflow(function: Callable[..., Any]) -> Function:
    """As `pinncheck.torch`, for a function of a TensorFlow tensor."""
    return _marked("tensorflow", function)


@dataclass
class Recognised:
    name: str
    live: LiveModel
    #: Its learned numbers, for [network] scalars.
    scalars: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def _is_instance(model: Any, module: str, name: str) -> bool:
    kind = getattr(sys.modules.get(module), name, None)
    return isinstance(kind, type) and isinstance(model, kind)


def _in_framework(framework: str, signature: Signature, posed: Posed, owner: Any = None) -> Recognised:
    """`owner` is the module or the Keras model that the signature calls, if there is one."""
    if framework == "torch":
        from ._torch import TorchModel, scalars_of

        live = TorchModel(signature, owner, posed.probes[:_FIRST_POINTS])
        return Recognised(signature.name, live, {} if owner is None else scalars_of(owner))
    if framework == "jax":
        from ._jax import JaxModel

        return Recognised(signature.name, JaxModel(signature, posed.probes[:_FIRST_POINTS]))
    if framework == "tensorflow":
        from ._tensorflow import TensorFlowModel

        dtypes = ["float64", "float32"] if owner is None else [owner.dtype]
        return Recognised(signature.name, TensorFlowModel(signature, dtypes, posed.probes[:_FIRST_POINTS]))
    raise InputError(f"{signature.name} runs on {framework}, which has no derivatives. Save it as a .keras file.")


def _signature(name: str, function: Callable[..., Any], declared: Callable[..., Any], posed: Posed) -> Signature:
    variables = None if posed.description["sets_inputs"] else posed.description["variables"]
    return Signature(name, function, columns_for(name, required_arguments(declared), variables, posed.probes.shape[1]))


def _keras_model(model: Any, posed: Posed) -> Recognised:
    """Several inputs take the columns in order, as they do from a .keras file."""
    n_inputs = posed.probes.shape[1]
    inputs = getattr(model, "inputs", None) or []
    ends = np.cumsum([it.shape[-1] for it in inputs]).tolist() if len(inputs) > 1 else [n_inputs]
    if ends[-1] != n_inputs:
        raise InputError(f"{model.name} takes {ends[-1]} inputs, and the problem gives {n_inputs}. See [network].")
    columns = [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]
    signature = Signature(model.name, lambda *x: model(list(x) if len(x) > 1 else x[0], training=False), columns)
    is_keras_3 = _is_instance(model, "keras", "Layer")
    found = _in_framework(
        sys.modules["keras"].backend.backend() if is_keras_3 else "tensorflow", signature, posed, model
    )
    found.scalars = {it.name: np.asarray(it.numpy()).item() for it in model.weights if np.prod(it.shape) == 1}
    return found


def _deepxde_model(model: Any, posed: Posed) -> Recognised:
    net = model.net
    if hasattr(net, "apply") and hasattr(net, "params") and not _is_instance(net, "torch.nn", "Module"):
        found = recognise(Function("jax", lambda x: net.apply(net.params, x), type(net).__name__), posed)
    elif callable(net) and not type(net).__module__.startswith("deepxde.nn.paddle"):
        found = recognise(net, posed)
    else:
        raise InputError(
            "This backend of DeepXDE is not supported. Use pytorch, jax or tensorflow, or check a table of predictions."
        )
    # As DeepXDE names them in a checkpoint.
    for k, variable in enumerate(getattr(model, "external_trainable_variables", [])):
        value = variable.detach().cpu() if hasattr(variable, "detach") else variable
        value = value.numpy() if hasattr(value, "numpy") else value.value
        if np.size(value) == 1:
            found.scalars[f"external_trainable_variable:{k}"] = np.asarray(value).item()
    return found


def _without_notes(model: Any, posed: Posed) -> Recognised:
    if isinstance(model, Function):
        return _in_framework(model.framework, _signature(model.name, model.function, model.function, posed), posed)
    if _is_instance(model, "keras", "Layer") or _is_instance(model, "tf_keras", "Model"):
        return _keras_model(model, posed)
    if _is_instance(model, "torch.nn", "Module"):
        from ._torch import unwrapped

        module = unwrapped(model)
        return _in_framework("torch", _signature(type(module).__name__, module, module.forward, posed), posed, module)
    if hasattr(model, "net") and hasattr(model, "train_state"):
        return _deepxde_model(model, posed)
    if callable(model):
        raise InputError("Say which framework the function is written in: give pinncheck.torch(f) or pinncheck.jax(f).")
    raise InputError(
        f"The model is a {type(model).__name__}. Give a file, a torch.nn.Module, a model of DeepXDE or Keras, "
        "pinncheck.torch(f) or pinncheck.jax(f)."
    )


def recognise(model: Any, posed: Posed) -> Recognised:
    """Runs the model once, and raises an InputError if that fails."""
    found = _without_notes(model, posed)
    for side in ("input", "output"):
        if posed.description[f"sets_{side}s"] and getattr(model, f"_{side}_transform", None) is not None:
            found.notes.append(
                f"{found.name} has an {side} transform of its own, and [network] {side}s is applied as well. If "
                "that entry was written for a checkpoint, which lacks the transform, remove it."
            )
    return found
