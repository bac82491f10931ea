"""Models of PyTorch that several tests use."""

import torch
from cases import PI
from torch import nn


def perceptron(*widths, activation=nn.Tanh, seed=0):
    torch.manual_seed(seed)
    layers = []
    for n_inputs, n_outputs in zip(widths, widths[1:], strict=False):
        layers += [nn.Linear(n_inputs, n_outputs), activation()]
    return nn.Sequential(*layers[:-1])


def mode(x, k=1):
    return torch.sin(k * PI * x[:, :1]) * torch.sin(k * PI * x[:, 1:])


def log_by_gamma(x):
    """log(1 + x), by an operation that has no counterpart in a graph."""
    return torch.lgamma(x + 2) - torch.lgamma(x + 1)


class Perturbed(nn.Module):
    """The solution on the square, plus `size` times a higher mode. The errors are size / 2 and size k pi / sqrt(2)."""

    def __init__(self, size, k=3):
        super().__init__()
        self.size = nn.Parameter(torch.tensor(size, dtype=torch.float64))
        self.k = k

    def forward(self, x):
        return mode(x) + self.size * mode(x, self.k)
