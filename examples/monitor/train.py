"""Trains a PINN in PyTorch until its true error is 1%, and plots that error beside the loss in errors.png."""

from pathlib import Path

import torch

import pinncheck

reference = pinncheck.Reference(Path(__file__).with_name("problem.toml"))
monitor = pinncheck.Monitor(reference, every=20, until=0.01)

inside = torch.tensor(reference.sample(1000, seed=0, design="sobol"), requires_grad=True)
boundary = torch.tensor(reference.sample_boundary(300, seed=0, design="sobol")[0])

torch.manual_seed(0)
layers = [torch.nn.Linear(2, 20), torch.nn.Tanh(), torch.nn.Linear(20, 20), torch.nn.Tanh(), torch.nn.Linear(20, 1)]
model = torch.nn.Sequential(*layers).double()
optimizer = torch.optim.LBFGS(model.parameters(), max_iter=20, line_search_fn="strong_wolfe")


def gradient(values: torch.Tensor) -> torch.Tensor:
    return torch.autograd.grad(values.sum(), inside, create_graph=True)[0]


def compute_loss() -> torch.Tensor:
    optimizer.zero_grad()
    slope = gradient(model(inside))
    laplacian = gradient(slope[:, 0])[:, 0] + gradient(slope[:, 1])[:, 1]
    loss = (laplacian + 10).square().mean() + 300 * model(boundary).square().mean()
    loss.backward()
    return loss


for step in range(0, 5000, 20):
    monitor(model, step=step, loss=compute_loss())
    if monitor.reached:
        print(f"Reached a true error of 1% after {step} steps.")
        break
    optimizer.step(compute_loss)

print(monitor.history)
print(reference.verify(model))
monitor.plot("errors.png")
