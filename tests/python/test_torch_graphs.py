"""A copy of a model's graph computes what PyTorch does."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from cases import PI, SQUARE, assert_copied_and_right, assert_covers, is_evaluated
from torch import nn
from torch_models import Perturbed, mode, perceptron

import pinncheck


def assert_copied(square, function, model=None, dtype=torch.float32):
    def predict(points):
        return function(torch.tensor(points, dtype=dtype, requires_grad=True)).detach().double().numpy()

    assert_copied_and_right(square, model or pinncheck.torch(function), predict)


ACTIVATIONS = [
    *(nn.Tanh, nn.Sigmoid, nn.SiLU, nn.GELU, nn.Mish, nn.Softplus, nn.ELU, nn.SELU, nn.ReLU, nn.LeakyReLU, nn.PReLU),
    *(nn.Softsign, nn.Tanhshrink, nn.ReLU6, lambda: nn.GELU("tanh"), lambda: nn.CELU(0.5), lambda: nn.Softmax(1)),
    *(lambda: nn.Softplus(3, 1), lambda: nn.ReLU(inplace=True), lambda: nn.LayerNorm(8), lambda: nn.BatchNorm1d(8)),
]


@pytest.mark.parametrize("activation", ACTIVATIONS, ids=lambda make: repr(make()))
def test_activations(square, activation):
    net = perceptron(2, 8, 8, 1, activation=activation).eval()
    assert_copied(square, net, net)


NET = perceptron(2, 8, 2)
WIDE = perceptron(6, 8, 1)
B = torch.tensor([[1.0, 2.0, -0.5], [0.3, -1.0, 2.0]])


def filled_in_place(x):
    out = torch.zeros(len(x), 3)
    out[:, :2] = NET(x)
    out[:, 0] *= x[:, 1]
    alias = out.t()
    alias[1].add_(1)
    out[:, 2] = 0.25
    return out.sum(1)


def scales_its_input(x):
    x = x.clone()
    x[:, 0] = 2 * x[:, 0] - 1
    x[:, [1]] = x[:, [1]] ** 2
    x[:, 1:].zero_().add_(x[:, :1] * 0.5)
    return NET(x)[:, 0]


def differentiates_itself(x):
    (gradient,) = torch.autograd.grad(NET(x)[:, 0].sum(), x, create_graph=True)
    return gradient[:, 1:]


FUNCTIONS = {
    "fourier": lambda x: WIDE(torch.cat([torch.sin(2 * PI * x @ B), torch.cos(2 * PI * x @ B)], dim=-1)),
    "hard": lambda x: x.prod(1, keepdim=True) * (1 - x[:, 0:1]) * (1 - x[..., 1, None]) * NET(x)[:, :1],
    "stack": lambda x: NET(torch.stack(x.unbind(1)[::-1], 1)).flip(1).chunk(2, 1)[0],
    "where": lambda x: torch.where((x[:, 0] < 0.5) & ~(x[:, 1] >= 2), NET(x)[:, 0], 0.5 * NET(x)[:, 1]),
    "mask": lambda x: (x[:, 0] > 0.5).float() / 3 + NET(x)[:, 0].masked_fill(x[:, 1] > 0.5, 2.0),
    "union": lambda x: ((x[:, 0] < 0.5) + (x[:, 1] < 0.5)) * 0.5 + NET(x)[:, 0],
    "polar": lambda x: torch.atan2(x[:, 1] + 0.1, x[:, 0] - 0.5) * torch.linalg.norm(x + 1, dim=1) ** (2 / 3),
    "einsum": lambda x: torch.einsum("ni,ij,nj->n", NET(x), B, torch.exp(-x @ B)),
    "vector": lambda x: NET(x) @ B[:, 0] + F.pad(x, (1, 0)).roll(1, 1).cumsum(1)[:, 1] / (1 + x).mean(-1),
    "clamp": lambda x: torch.maximum(x[:, 0], x[:, 1]).clamp(0.2, 0.8) + (3 * x[:, 0]).remainder(1) + x.abs().amax(1),
    "integer": lambda x: (x[:, 0] * 2).long() / 4 + torch.log1p(x[:, 1]) + torch.expm1(x[:, 0]).rsqrt().clamp_max(2),
    "ones": lambda x: torch.ones_like(x[:, :1]) - x.new_ones(len(x), 1).repeat(1, 2) @ B[:, :1] * x[:, 1:] ** 2,
    "constant": lambda x: torch.zeros(len(x)),
    "in place": filled_in_place,
    "input in place": scales_its_input,
    "autograd": differentiates_itself,
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_functions(square, name):
    assert_copied(square, FUNCTIONS[name])


@pytest.mark.filterwarnings("ignore")
def test_weight_normalisation_and_scripts(square):
    net = perceptron(2, 8, 1)
    scripted = torch.jit.script(perceptron(2, 8, 1, seed=1))
    nn.utils.weight_norm(net[0])
    assert_copied(square, net, net)
    assert_copied(square, scripted, scripted)
    assert_copied(square, net, nn.DataParallel(net))


@pytest.mark.parametrize("seed", range(12))
def test_random_rearrangements(square, seed):
    random = np.random.default_rng(seed)
    order, start, choices = random.permutation(3).tolist(), int(random.integers(3)), random.integers(5, size=6)
    weights = torch.tensor(random.normal(size=3))

    def function(x):
        h = torch.cat([x, x[:, :1] * x[:, 1:]], 1).double()
        for choice in choices:
            if choice == 0:
                h = h[:, order]
            elif choice == 1:
                h = h.t().contiguous().t().flip(1)
            elif choice == 2:
                h = h.clone()
                h.view(-1, 3, 1)[:, start] += torch.sin(h[:, order[0], None])
            elif choice == 3:
                h = h[:, None].expand(-1, 2, -1).reshape(-1, 6)[:, start : start + 3]
            else:
                h = torch.tanh(h * weights)
        return h @ weights

    assert_copied(square, function, dtype=torch.float64)


def test_arguments_go_by_their_names(square):
    class Swapped(nn.Module):
        def forward(self, y, x, scale=1):
            return torch.sin(PI * x) * torch.sin(PI * y) + x**2

    class Unclear(nn.Module):
        def forward(self, a, b):
            return a

    fields = square.verify(Swapped(), norms="l2").fields([[0.5, 0.25]])
    assert fields["u_error"] == pytest.approx([0.25], abs=1e-2)
    with pytest.raises(pinncheck.InputError, match=r"takes \(a, b\), and the problem gives it \(x, y\)"):
        square.verify(Unclear())


def test_a_change_that_is_no_weight_is_seen(square):
    model = Perturbed(0.1)
    for model.k in (3, 5):
        errors = square.verify(model, norms=["h1_semi"])["errors"]["u"]
        assert_covers(errors["h1_semi"], 0.1 * model.k * PI / 2**0.5)


def test_later_calls_send_only_weights(square, monkeypatch):
    net = perceptron(2, 7, 1)
    square.verify(net, norms="l2")
    requests, encode = [], pinncheck._messages.encode
    monkeypatch.setattr(pinncheck._messages, "encode", lambda *it: requests.append(it[0]["request"]) or encode(*it))
    net[0].weight.data += 1
    assert_copied(square, net, net)
    assert requests[:2] == ["network", "verify"] and "graph" not in requests


def test_a_wrong_copy_is_not_used(square, monkeypatch):
    from pinncheck._torch_operations import FORMULAS

    monkeypatch.setitem(FORMULAS, "sin", FORMULAS["cos"])
    result = square.verify(Perturbed(0.1), norms="l2")
    assert is_evaluated(result) and "gave other values" in str(result)
    assert_covers(result["errors"]["u"]["l2"], 0.05)


def test_a_proof_encloses_the_true_error():
    bounds = pinncheck.certify(SQUARE, pinncheck.torch(lambda x: 1.1 * mode(x)), gap=1.2)["c0_error"]
    assert bounds["lower"] <= 0.1 <= bounds["upper"] <= 0.15


@pytest.mark.parametrize("is_wrapped", [False, True])
@pytest.mark.parametrize("is_copied", [False, True])
def test_the_model_is_left_as_it_was(square, is_wrapped, is_copied):
    class Noisy(nn.Sequential):
        def forward(self, x):
            torch.rand(1)
            return super().forward(x if is_copied else torch.lgamma(x + 1))

    net = Noisy(nn.Linear(2, 8), nn.BatchNorm1d(8), nn.Dropout(), nn.Tanh(), nn.Linear(8, 1))
    net(torch.rand(9, 2)).sum().backward()
    net[3].eval()
    net[4].bias.grad = None

    def state():
        gradients = [None if it.grad is None else it.grad.tolist() for it in net.parameters()]
        numbers = {name: (it.dtype, it.tolist()) for name, it in net.state_dict().items()}
        return numbers, gradients, [it.training for it in net.modules()], torch.get_rng_state().tolist()

    before = state()
    with torch.inference_mode(), torch.autocast("cpu"):
        result = square.verify(pinncheck.torch(lambda x: net(x)) if is_wrapped else net, norms="h1")
        assert torch.is_inference_mode_enabled()
    assert is_evaluated(result) != is_copied
    assert state() == before
