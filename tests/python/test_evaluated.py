"""Models that have no graph, and that PyTorch evaluates."""

import math

import numpy as np
import pytest
import torch
from cases import CHANNEL, HEAT, PI, SQUARE, assert_covers, is_evaluated, l2_error_on_square
from torch_models import log_by_gamma, mode, perceptron

import pinncheck

# The norm of log(1 + x) on [0, 1].
L2_OF_LOG = math.sqrt(2) * (1 - math.log(2))


def with_log(size, dtype):
    return pinncheck.torch(lambda x: mode(x.to(dtype)) + size * log_by_gamma(x[:, :1].to(dtype)))


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32])
def test_errors_and_residuals(dtype):
    problem = SQUARE | {"functionals": {"total": {"integral": "u"}}}
    result = pinncheck.verify(problem, with_log(0.01, dtype))
    assert is_evaluated(result) and "lgamma" in str(result)
    errors = result["errors"]["u"]
    assert_covers(errors["l2"], 0.01 * L2_OF_LOG)
    assert_covers(errors["h1_semi"], 0.01 * math.sqrt(1 / 2))
    assert_covers(errors["h2"], 0.01 * math.sqrt(L2_OF_LOG**2 + 1 / 2 + 7 / 24), 0.02)
    assert_covers(errors["c0"], 0.01 * math.log(2))
    assert result["residual"]["l2"] == pytest.approx(0.01 * math.sqrt(7 / 24), rel=0.01)
    assert result["residual"]["max"] == pytest.approx(0.01, rel=0.01)
    total = result["functionals"]["total"]
    assert abs(total["error"] - 0.01 * (2 * math.log(2) - 1)) <= total["uncertainty"]


@pytest.mark.parametrize("is_hidden", [False, True])
def test_single_precision_is_in_the_uncertainty(square, is_hidden):
    """The rounding is far larger than the error, so the figure is mostly noise, and must say so."""
    single = with_log(1e-9, torch.float32)
    model = pinncheck.torch(lambda x: single(x).double()) if is_hidden else single
    errors = square.verify(model, norms=["l2", "h1_semi", "c0"])["errors"]["u"]
    for norm, truth in {"l2": L2_OF_LOG, "h1_semi": math.sqrt(1 / 2), "c0": math.log(2)}.items():
        assert abs(errors[norm]["value"] - 1e-9 * truth) <= errors[norm]["uncertainty"] <= 1e-5


@pytest.mark.parametrize("size", [1e-3, 1e-4, 1e-5, 1e-6])
def test_maxima_through_the_noise_of_single_precision(square, size):
    """The error peaks inside, where the rounding of the solution is largest."""
    model = pinncheck.torch(
        lambda x: mode(x.float()) + size * mode(x.float(), 3) + 0 * torch.lgamma(x[:, :1].float() + 1)
    )
    result = square.verify(model, norms=["c0"], residuals=True)
    error = result["errors"]["u"]["c0"]
    assert is_evaluated(result) and abs(error["value"] - size) <= error["uncertainty"] <= 0.02 * size + 1e-6
    assert result["residual"]["max"] == pytest.approx(18 * PI**2 * size, rel=0.01, abs=1e-5)


def test_double_precision_resolves_a_tiny_error(square):
    assert_covers(square.verify(with_log(1e-8, torch.float64), norms="l2")["errors"]["u"]["l2"], 1e-8 * L2_OF_LOG)


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32])
def test_with_time(dtype):
    def model(points):
        x, t = points.to(dtype).T
        return torch.exp(-t) * torch.sin(PI * x) + 0.01 * t * log_by_gamma(x)

    errors = pinncheck.verify(HEAT, pinncheck.torch(model))["errors"]["u"]
    assert_covers(errors["l2"], 0.01 * L2_OF_LOG / math.sqrt(3))
    assert_covers(errors["l2_max"], 0.01 * L2_OF_LOG)
    assert_covers(errors["h1_semi"], 0.01 / math.sqrt(6))
    assert_covers(errors["c0"], 0.01 * math.log(2))


def test_the_chain_rule_through_transforms():
    """The same function, once copied and once evaluated. The velocity's residual has third derivatives."""
    net = perceptron(4, 8, 2).double()
    transforms = {"inputs": ["sin(x*y)", "x^2 - y", "exp(y)", "3"], "outputs": {"v": "curl(out[0])", "p": "x*out[1]"}}
    hidden = pinncheck.torch(lambda z: net(torch.expm1(log_by_gamma(z + 2)) - 2))
    copied, evaluated = (pinncheck.verify(CHANNEL | {"network": transforms}, model) for model in (net, hidden))
    assert is_evaluated(evaluated) and not is_evaluated(copied)
    assert evaluated["residual"]["l2"] == pytest.approx(copied["residual"]["l2"], rel=1e-6)
    for field, norm in [("v", "l2"), ("v", "h2"), ("p", "l2"), ("p", "h1_semi")]:
        assert evaluated["errors"][field][norm]["value"] == pytest.approx(copied["errors"][field][norm]["value"], 1e-4)


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32])
def test_a_jump_is_found(square, dtype):
    def model(x):
        u = mode(x.to(dtype))
        u[x[:, 0] > 0.3] += 0.01
        return u

    result = square.verify(pinncheck.torch(model), norms=["l2", "h1_semi"])
    errors = result["errors"]["u"]
    assert is_evaluated(result) and "torch.where" in str(result)
    assert_covers(errors["l2"], 0.01 * math.sqrt(0.7))
    assert errors["h1_semi"]["value"] is None and "jumps at (0.3" in str(result)


def test_questions_come_in_batches():
    sizes = []

    def model(x):
        sizes.append(len(x))
        return mode(x) + 0.01 * log_by_gamma(x[:, :1])

    pinncheck.verify(SQUARE, pinncheck.torch(model), threads=1)
    assert sum(sizes) > 200 * len(sizes)


def test_certify_says_why_it_cannot_prove():
    with pytest.raises(pinncheck.NoAnswer, match="nothing can be proven.*lgamma"):
        pinncheck.certify(SQUARE, with_log(0.01, torch.float64))


def test_stability_leaves_out_what_needs_the_graph():
    result = pinncheck.stability(SQUARE, with_log(0.01, torch.float64))
    assert "a proof needs the network's graph" in str(result)


def through_numpy(x):
    return torch.from_numpy(np.sin(x.detach().numpy()[:, :1]))


def small_bump(x, radius):
    return (1 - ((x - 0.4) ** 2).sum(1, keepdim=True) / radius**2).clamp_min(0) ** 4


@pytest.mark.parametrize("export", [lambda x: x.numpy(), np.asarray, lambda x: x.tolist()])
def test_a_detour_is_no_constant_though_no_probe_shows_it(export):
    def model(x):
        return mode(x) + small_bump(torch.tensor(export(x.detach())), 1e-3)

    with pytest.raises(pinncheck.NoAnswer, match="takes numbers out of PyTorch"):
        pinncheck.certify(SQUARE, pinncheck.torch(model))


def without_grad(x):
    with torch.no_grad():
        return torch.sin(x[:, :1])


class SineWithoutSlope(torch.autograd.Function):
    forward = staticmethod(lambda _, x: torch.sin(x))
    backward = staticmethod(lambda _, adjoint: 0 * adjoint)


CUT_SINES = {
    "numpy": through_numpy,
    "detach": lambda x: torch.sin(x[:, :1]).detach(),
    "data": lambda x: torch.sin(x.data[:, :1]),
    "no_grad": without_grad,
    "function": lambda x: SineWithoutSlope.apply(x[:, :1]),
}


@pytest.mark.parametrize(
    "cut, size, offset",
    [*((cut, 1e-3, 0) for cut in CUT_SINES), ("numpy", 1e-4, 0), ("numpy", 1e-5, 0), ("numpy", 0.1, 300)],
)
def test_a_cut_that_single_precision_hides_is_in_the_uncertainty(cut, size, offset):
    """The error is size * sin(x), of which the framework's derivatives hold nothing."""

    def model(points):
        x = points.float()
        return offset + mode(x) + size * CUT_SINES[cut](x) + 0 * log_by_gamma(x[:, :1])

    problem = SQUARE | {"boundary": [{"on": "all", "conditions": [f"u = {offset}"]}]}
    result = pinncheck.Reference(problem).verify(pinncheck.torch(model), norms=["h1_semi", "h2"])
    of_cosine, of_sine = 1 / 2 + math.sin(2) / 4, 1 / 2 - math.sin(2) / 4
    for norm, square in {"h1_semi": of_cosine, "h2": of_cosine + 2 * of_sine}.items():
        error = result["errors"]["u"][norm]
        assert abs(error["value"] - size * math.sqrt(square)) <= error["uncertainty"]
    assert "may lack a part" in str(result)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_a_harmless_detour_costs_little(square, dtype):
    def model(points):
        x = points.to(dtype)
        is_right = torch.from_numpy(x.detach().numpy()[:, :1] > 0.5)
        return mode(x) + 0.1 * torch.where(is_right, (x[:, :1] - 0.5) ** 2, 0)

    error = square.verify(pinncheck.torch(model), norms="h1_semi")["errors"]["u"]["h1_semi"]
    assert_covers(error, 0.1 / math.sqrt(6))
    assert error["uncertainty"] <= 0.01 * error["value"]


def test_constants_shaped_like_the_input_are_no_cut(square):
    def model(x):
        return mode(x * torch.ones_like(x) + x.new_zeros(2)) + torch.tensor(0.01).type_as(x) * log_by_gamma(x[:, :1])

    result = square.verify(pinncheck.torch(model), norms="l2")
    assert is_evaluated(result) and "may lack a part" not in str(result)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_many_kinks_are_no_wrong_derivative(square, dtype):
    net = perceptron(2, 64, 64, 64, 1, activation=torch.nn.ReLU).to(dtype)
    hidden = pinncheck.torch(lambda x: net(x) + 0 * log_by_gamma(x[:, :1]))
    copied, evaluated = (square.verify(model, norms="h2")["errors"]["u"]["h2"] for model in (net, hidden))
    assert copied["value"] is None and evaluated["value"] is None


def test_half_precision_is_a_part_of_the_model(square):
    def model(x):
        return mode(x).bfloat16().double()

    result = square.verify(pinncheck.torch(model), norms="l2")
    assert "half precision" in str(result)
    truth = l2_error_on_square(lambda points: model(torch.tensor(points)).numpy())
    assert_covers(result["errors"]["u"]["l2"], truth, accuracy=0.05)


REFUSED = {
    "is not that of its values": [
        lambda x: mode(x) + 1e-5 * through_numpy(x),
        lambda x: mode(x) + small_bump(x, 0.06).detach() + 0 * log_by_gamma(x[:, :1]),
        lambda x: mode(x.float()) + 0.01 * log_by_gamma(x[:, :1].float()).detach(),
    ],
    "no function of a point": [
        lambda x: mode(x - x.mean(0)),
        lambda x: mode(x / x.max()),
        lambda x: mode(x) / len(x),
        lambda x: mode(x) * (1 + 0.1 * torch.randn(1)),
        lambda x: torch.dropout(mode(x), 0.5, True),
        lambda x: torch.dropout(mode(x), 1e-6, True),
        lambda x: mode(x) * (2 if torch.rand(1).item() < 1e-6 else 1),
        lambda x: mode(x) * (1 + 1e-9 * np.random.default_rng().normal()),
    ],
    "cannot be evaluated with its derivatives": [lambda x: torch.from_numpy(np.sin(x.numpy()[:, :1]))],
    "returns the shape": [lambda x: x[0] * x[1], lambda x: x.sum(), lambda x: x[:, 0] * x[:, 1:]],
    "returns a dict": [lambda x: {"u": x}],
    "complex numbers": [lambda x: 1j * x[:, 0]],
    "fails on 64 points with 2 inputs": [perceptron(3, 4, 1)],
    "has 2 outputs": [lambda x: x],
    "NaN or infinity": [lambda x: torch.log(x[:, 0] - 0.5), lambda x: x[:, 0] * math.nan],
}


@pytest.mark.parametrize("message, function", [(key, it) for key, functions in REFUSED.items() for it in functions])
def test_what_is_refused(square, message, function):
    with pytest.raises(pinncheck.InputError, match=message):
        square.verify(pinncheck.torch(function), norms="h1")
    assert square([[0.5, 0.5]])[0, 0] == pytest.approx(1, abs=1e-4)


def test_draws_that_leave_the_values_alone(square):
    def seeded(x):
        torch.manual_seed(0)
        return mode(x) * (1 + torch.rand(1, dtype=torch.float64))

    torch.manual_seed(0)
    drawn = torch.rand(1, dtype=torch.float64).item()
    for model, truth in [(seeded, drawn / 2), (lambda x: 1.1 * mode(x + 0 * torch.randn(2)), 0.05)]:
        assert_covers(square.verify(pinncheck.torch(model), norms="l2")["errors"]["u"]["l2"], truth)


def test_no_pictures_of_a_model_that_has_changed(square, tmp_path):
    size = [0.01]
    result = square.verify(pinncheck.torch(lambda x: mode(x) + size[0] * log_by_gamma(x[:, :1])), norms="l2")
    assert result.fields([[1, 0.5]])["u_error"] == pytest.approx([0.01 * math.log(2)], rel=0.01)
    size[0] = 0.5
    with pytest.raises(pinncheck.NoAnswer, match="has changed"):
        result.fields()
    result.save(tmp_path)
    assert "has changed" in (tmp_path / "report.html").read_text() and not (tmp_path / "fields.vtu").exists()
