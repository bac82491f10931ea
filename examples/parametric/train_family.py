"""Trains network.pt for problem.toml, over eps from 0.01 to 1 and c from 1 to 3."""

import torch

torch.manual_seed(0)
torch.set_default_dtype(torch.float64)
network = torch.nn.Sequential(
    torch.nn.Linear(3, 24), torch.nn.Tanh(), torch.nn.Linear(24, 24), torch.nn.Tanh(), torch.nn.Linear(24, 1)
)
draws = torch.quasirandom.SobolEngine(3).draw(2048, dtype=torch.float64)
x, eps, c = draws[:, :1].clone().requires_grad_(), 10 ** (2 * draws[:, 1:2] - 2), 1 + 2 * draws[:, 2:]
optimizer = torch.optim.LBFGS(network.parameters(), max_iter=2000, line_search_fn="strong_wolfe", tolerance_change=0)


def loss() -> torch.Tensor:
    optimizer.zero_grad()
    u = 4 * x * (1 - x) * network(torch.cat([2 * x - 1, torch.log10(eps) + 1, c - 2], 1))
    (u_x,) = torch.autograd.grad(u.sum(), x, create_graph=True)
    (u_xx,) = torch.autograd.grad(u_x.sum(), x, create_graph=True)
    value = ((-eps * u_xx + c * u - 1) ** 2).mean()
    value.backward()
    return value


optimizer.step(loss)
torch.save(network.state_dict(), "network.pt")
