"""Times PyTorch and JAX on the work of pinncheck-bench, and prints one JSON object.

Rates are per second of processor time, in double precision: the best of five runs, with the batch size and the
mode of differentiation that suit each library best. Pin the process to one core.
"""

import json
import time
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import jax
import numpy as np
import torch

Layers = list[tuple[Any, Any]]
NETWORKS = {
    "jets": ([50] * 4, "tanh"),
    "jets_medium": ([256] * 6, "tanh"),
    "jets_wide": ([512] * 6, "silu"),
    "jets_small": ([32] * 2, "tanh"),
}
BATCHES = (256, 2048)
TRAINING_POINTS = 1024
RANDOM = np.random.default_rng(0)


def rate(work: Callable[[], object]) -> float:
    work()
    rates = []
    for _ in range(5):
        calls, start = 0, time.process_time()
        while time.process_time() < start + 0.3:
            work()
            calls += 1
        rates.append(calls / (time.process_time() - start))
    return max(rates)


def random_layers(widths: list[int], convert: Callable[[Any], Any]) -> Layers:
    return [
        (convert(RANDOM.normal(0, before**-0.5, (before, after))), convert(RANDOM.normal(0, 0.1, after)))
        for before, after in pairwise([2, *widths, 1])
    ]


def perceptron(activate: Callable[[Any], Any], layers: Layers, x: Any) -> Any:
    for index, (weights, bias) in enumerate(layers):
        x = (activate(x) if index else x) @ weights + bias
    return x[..., 0]


def torch_hessian(activation: str, layers: Layers, x: Any, for_training: bool = False) -> list[Any]:
    value = perceptron(getattr(torch.nn.functional, activation), layers, x)
    gradient = torch.autograd.grad(value.sum(), x, create_graph=True)[0]
    return [torch.autograd.grad(row.sum(), x, create_graph=for_training, retain_graph=True)[0] for row in gradient.T]


def time_torch() -> dict[str, float]:
    def points(size: int) -> Any:
        return torch.tensor(RANDOM.random((size, 2)), requires_grad=True)

    rates = {}
    for name, (widths, activation) in NETWORKS.items():
        layers = random_layers(widths, torch.tensor)
        rates[name] = max(size * rate(partial(torch_hessian, activation, layers, points(size))) for size in BATCHES)

    layers = random_layers(NETWORKS["jets"][0], partial(torch.tensor, requires_grad=True))
    x = points(TRAINING_POINTS)

    def gradient() -> object:
        by_x, by_y = torch_hessian("tanh", layers, x, for_training=True)
        loss = torch.square(by_x[:, 0] + by_y[:, 1] + 1).mean()
        return torch.autograd.grad(loss, [part for layer in layers for part in layer], allow_unused=True)

    return rates | {"training": rate(gradient)}


def jax_jets(activation: str, first: Any, layers: Layers, x: Any) -> Any:
    value = partial(perceptron, getattr(jax.nn, activation), layers)
    return jax.vmap(lambda point: (value(point), first(value)(point), jax.jacfwd(first(value))(point)))(x)


def jax_loss(first: Any, layers: Layers, x: Any) -> Any:
    hessians = jax_jets("tanh", first, layers, x)[2]
    return jax.numpy.square(hessians[:, 0, 0] + hessians[:, 1, 1] + 1).mean()


def time_jax() -> dict[str, float]:
    def timed(function: Any, widths: list[int], size: int) -> float:
        compiled = jax.jit(function)
        arguments = random_layers(widths, jax.numpy.asarray), jax.numpy.asarray(RANDOM.random((size, 2)))
        return rate(lambda: jax.block_until_ready(compiled(*arguments)))

    modes = (jax.jacfwd, jax.jacrev)
    rates = {
        name: max(size * timed(partial(jax_jets, activation, mode), widths, size) for mode in modes for size in BATCHES)
        for name, (widths, activation) in NETWORKS.items()
    }
    widths = NETWORKS["jets"][0]
    return rates | {
        "training": max(timed(jax.grad(partial(jax_loss, mode)), widths, TRAINING_POINTS) for mode in modes)
    }


if __name__ == "__main__":
    jax.config.update("jax_enable_x64", True)
    torch.set_num_threads(1)
    print(json.dumps({"pytorch": time_torch(), "jax": time_jax()}))
