"""Trains one network for the core and one for the shell, with the right interface condition and with a wrong one."""

import torch

CORE_CONDUCTIVITY = 10
SOURCE = 4


def perceptron() -> torch.nn.Module:
    linear, tanh = torch.nn.Linear, torch.nn.Tanh
    return torch.nn.Sequential(linear(2, 12), tanh(), linear(12, 12), tanh(), linear(12, 1)).double()


def ring(low: float, high: float, count: int) -> torch.Tensor:
    """Random points whose radius lies between `low` and `high`."""
    radius = (low**2 + (high**2 - low**2) * torch.rand(count, 1).double()).sqrt()
    angle = 2 * torch.pi * torch.rand(count, 1).double()
    return (radius * torch.cat([angle.cos(), angle.sin()], 1)).requires_grad_()


def gradient(values: torch.Tensor, points: torch.Tensor) -> torch.Tensor:
    return torch.autograd.grad(values.sum(), points, create_graph=True)[0]


def laplacian(network: torch.nn.Module, points: torch.Tensor) -> torch.Tensor:
    slope = gradient(network(points), points)
    return gradient(slope[:, 0], points)[:, 0] + gradient(slope[:, 1], points)[:, 1]


def train(file: str, conductivity_at_interface: float) -> None:
    torch.manual_seed(0)
    inside, outside = perceptron(), perceptron()
    model = torch.nn.ModuleDict({"net1": inside, "net2": outside})
    core, shell, interface, boundary = ring(0, 0.5, 200), ring(0.5, 1, 400), ring(0.5, 0.5, 100), ring(1, 1, 100)
    optimizer = torch.optim.LBFGS(model.parameters(), max_iter=600, line_search_fn="strong_wolfe")

    def compute_loss() -> torch.Tensor:
        optimizer.zero_grad()
        flux_jump = gradient(conductivity_at_interface * inside(interface) - outside(interface), interface)
        residuals = [
            CORE_CONDUCTIVITY * laplacian(inside, core) + SOURCE,
            laplacian(outside, shell) + SOURCE,
            outside(boundary),
            inside(interface) - outside(interface),
            (flux_jump * interface / 0.5).sum(1),
        ]
        loss = sum(residual.square().mean() for residual in residuals)
        loss.backward()
        return loss

    optimizer.step(compute_loss)
    print(f"{file}: the loss is {compute_loss():.1e}")
    torch.save(model.state_dict(), file)


train("flux.pt", CORE_CONDUCTIVITY)
train("slope.pt", 1)
