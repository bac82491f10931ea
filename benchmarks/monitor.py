"""Times a call of `pinncheck.Monitor` against a training step on 1000 points, and checks its sample.

Each network is fitted to the reference, so that its error has a trained network's ripples. A row gives the medians over
that training, and the largest distance of a sampled figure from a whole measurement.
"""

import statistics
import time
from pathlib import Path
from typing import Any

import tomllib
import torch

import pinncheck

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
CASES = [
    ("poisson1d", 2, 20),
    ("lshape", 4, 50),
    ("cube", 3, 32),
    ("burgers", 3, 20),
    ("burgers", 4, 128),
    ("heat", 3, 32),
]
ROUNDS = 60


def perceptron(n_inputs: int, depth: int, width: int) -> Any:
    torch.manual_seed(0)
    layers = []
    for size in [n_inputs] + [width] * (depth - 1):
        layers += [torch.nn.Linear(size, width), torch.nn.Tanh()]
    return torch.nn.Sequential(*layers, torch.nn.Linear(width, 1))


def time_of_step(model: Any, points: Any, dim: int) -> float:
    """The gradient of the loss of Poisson's equation, without the optimiser's own work."""
    start = time.perf_counter()
    x = points.clone().requires_grad_()
    slope = torch.autograd.grad(model(x).sum(), x, create_graph=True)[0]
    second = [torch.autograd.grad(slope[:, i].sum(), x, create_graph=True)[0][:, i] for i in range(dim)]
    (torch.stack(second).sum(0) + 1).square().mean().backward()
    return time.perf_counter() - start


def run(example: str, depth: int, width: int) -> str:
    problem = tomllib.loads((EXAMPLES / example / "problem.toml").read_text())
    problem.pop("network", None)
    if "mesh" in problem:
        problem["mesh"] = EXAMPLES / example / problem["mesh"]
    reference = pinncheck.Reference(problem, tolerance=1e-3)
    monitor = pinncheck.Monitor(reference, every=1)
    points = torch.tensor(reference.sample(1000, seed=0)).float()
    values = torch.tensor(reference(points)).float()
    model = perceptron(points.shape[1], depth, width)
    optimizer = torch.optim.LBFGS(model.parameters(), max_iter=10, line_search_fn="strong_wolfe")

    def misfit() -> Any:
        optimizer.zero_grad()
        loss = 1e3 * (model(points) - values).square().mean()
        loss.backward()
        return loss

    steps, calls, uncertainties, distances = [], [], [], []
    for k in range(ROUNDS):
        optimizer.step(misfit)
        steps.append(time_of_step(model, points, len(set(reference.variables) - {"t"})))
        start = time.perf_counter()
        monitor(model)
        calls.append(time.perf_counter() - start)
        if k % 6 == 5:
            whole = reference.verify(model, norms=["l2", "h1_semi"])["errors"]["u"]
            for norm, error in monitor.history[-1]["errors"]["u"].items():
                uncertainties.append(error["uncertainty"] / error["value"])
                distances.append(abs(error["value"] / whole[norm]["value"] - 1))
    step, call = statistics.median(steps), statistics.median(calls)
    in_full = [seconds for seconds, row in zip(calls, monitor.history, strict=True) if row["sample_points"] is None]
    return (
        f"| {example} | {depth} x {width} | {1e3 * step:.1f} | {1e3 * call:.1f} | {call / step:.1f} "
        f"| {len(in_full)} of {statistics.mean(in_full):.1f} s | {statistics.median(uncertainties):.1%} "
        f"| {max(distances):.2%} |"
    )


if __name__ == "__main__":
    for case in CASES:
        print(run(*case), flush=True)
