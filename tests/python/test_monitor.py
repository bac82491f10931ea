"""Errors from the kept sample, the history, and stopping."""

import math
import subprocess
import sys
import types
import weakref

import numpy as np
import pytest
import torch
from cases import CHANNEL, EXAMPLES, HEAT, PI, SQUARE, assert_covers
from torch_models import Perturbed, log_by_gamma, mode

import pinncheck


def test_it_follows_an_error_over_six_digits():
    monitor = pinncheck.Monitor(SQUARE, every=1)
    for step in range(60):
        size, k = 0.1 * 0.8**step, 2 + step % 5
        errors = monitor(Perturbed(size, k))["errors"]["u"]
        assert_covers(errors["l2"], size / 2)
        assert_covers(errors["h1_semi"], size * k * PI / math.sqrt(2))
        assert errors["l2"]["uncertainty"] <= 0.05 * size / 2
    assert sum(row["sample_points"] is None for row in monitor.history) <= 20


def test_a_sampled_row_repeats_no_norm_of_ones_own():
    problem = SQUARE | {"norms": {"doubled": "4*u^2"}}
    sampled, whole = (
        pinncheck.Monitor(problem, every=1),
        pinncheck.Monitor(problem, every=1, until="doubled.value=1e-9"),
    )
    for size in (0.1, 0.08):
        assert "norms" not in sampled(Perturbed(size))
        assert whole(Perturbed(size))["norms"]["doubled"]["value"] == pytest.approx(size, rel=0.01)


@pytest.mark.parametrize("seed", range(4))
def test_the_uncertainty_covers_an_error_that_has_moved(square, seed):
    """Each is a Gaussian, elsewhere than the one that the points were drawn for."""
    random = np.random.default_rng(seed)
    monitor = pinncheck.Monitor(square, every=1)
    for _ in range(8):
        centre, width = torch.tensor(random.uniform(0.3, 0.7, 2)), random.uniform(0.02, 0.08)

        def model(x, centre=centre, width=width):
            return mode(x) + 0.1 * torch.exp(-((x - centre) ** 2).sum(1, keepdim=True) / width**2)

        errors = monitor(pinncheck.torch(model))["errors"]["u"]
        assert_covers(errors["l2"], 0.1 * width * math.sqrt(PI / 2), accuracy=0.03)
        assert_covers(errors["h1_semi"], 0.1 * math.sqrt(PI), accuracy=0.03)


def sampled_errors(reference, make_model, **options):
    """Of the model for 0.02, from the points of that for 0.03."""
    monitor = pinncheck.Monitor(reference, every=1, **options)
    monitor(pinncheck.torch(make_model(0.03)))
    result = monitor(pinncheck.torch(make_model(0.02)))
    assert result["sample_points"] > 0 and "From a sample of" in str(result)
    return result["errors"]


@pytest.mark.parametrize("exact", [{}, {"exact": {"u": "exp(-t)*sin(pi*x)"}}])
def test_with_time(exact):
    def model(size):
        return lambda p: torch.exp(-p[:, 1]) * torch.sin(PI * p[:, 0]) + size * p[:, 1] * torch.sin(2 * PI * p[:, 0])

    errors = sampled_errors(HEAT | exact, model)["u"]
    assert_covers(errors["l2"], 0.02 / math.sqrt(6))
    assert_covers(errors["h1_semi"], 0.02 * 2 * PI / math.sqrt(6))


def test_an_ode():
    decay = {"time": [0, 1], "equations": {"u": "u_t = -u"}, "initial": {"u": 1}}
    errors = sampled_errors(decay, lambda size: lambda t: torch.exp(-t) + size * t)["u"]
    assert list(errors) == ["l2"]
    assert_covers(errors["l2"], 0.02 / math.sqrt(3))


@pytest.mark.parametrize("has_time", [False, True])
def test_a_pressure_loses_its_mean(has_time):
    in_time = {
        "time": [0, 1],
        "equations": {"v": "dt(v) - laplacian(v) + grad(p) = [0, 0]", "p": "div(v) = 0"},
        "initial": {"v": "[y*(1 - y), 0]"},
    }

    def model(size):
        def fields(points):
            x, y = points[:, 0], points[:, 1]
            shift = 70 * size * (1 + points[:, 2] if has_time else 1)
            return y * (1 - y), size * x * y, -2 * x + shift + size * y

        return fields

    errors = sampled_errors(CHANNEL | (in_time if has_time else {}), model, norms="l2")
    assert_covers(errors["v"]["l2"], 0.02 / 3)
    assert_covers(errors["p"]["l2"], 0.02 / math.sqrt(12))


def test_a_window_and_a_jump():
    reference = pinncheck.Reference(SQUARE, within="y < 0.5")
    errors = sampled_errors(reference, lambda size: lambda x: mode(x) + size * x[:, :1] * (x[:, :1] > 0.5))["u"]
    assert errors["h1_semi"]["value"] is None
    assert_covers(errors["l2"], 0.02 * math.sqrt(7 / 48))
    assert_covers(errors["h1_semi_broken"], 0.02 / 2)


def test_a_model_that_pytorch_evaluates(square):
    errors = sampled_errors(square, lambda size: lambda x: mode(x) + size * log_by_gamma(x[:, :1]))["u"]
    assert_covers(errors["h1_semi"], 0.02 * math.sqrt(0.5))


def test_a_maximum_is_measured_in_full(square):
    monitor = pinncheck.Monitor(square, every=1, norms="c0")
    for size in (0.1, 0.09):
        result = monitor(Perturbed(size))
        assert result["sample_points"] is None
        assert_covers(result["errors"]["u"]["c0"], size)


def test_a_diverged_model_has_a_row_without_figures(square, tmp_path):
    monitor = pinncheck.Monitor(square, every=1, until=1e-3)
    with pytest.raises(pinncheck.InputError, match="NaN"):
        monitor(Perturbed(math.nan), step=0)
    monitor(Perturbed(0.1))
    row = monitor(Perturbed(math.nan), loss=math.nan)
    assert row["errors"]["u"]["l2"]["value"] is None and not monitor.reached
    assert "At step 2 the model gives NaN" in str(monitor.history)
    assert_covers(monitor(Perturbed(0.1))["errors"]["u"]["l2"], 0.05)
    assert np.isnan(monitor.history.table()["u.l2.value"]).tolist() == [False, True, False]
    monitor.plot(tmp_path / "errors.png")


def test_nan_in_the_problem_is_not_blamed_on_the_training():
    """The source is undefined in a disk so small that only the refined reference meets it."""
    hole = " + 1e-30*sqrt((x - 0.3137)^2 + (y - 0.6171)^2 - 0.003^2)"
    monitor = pinncheck.Monitor(SQUARE | {"equations": {"u": SQUARE["equations"]["u"] + hole}}, every=1)
    assert_covers(monitor(pinncheck.torch(lambda x: 1.5 * mode(x)))["errors"]["u"]["l2"], 0.25)
    with pytest.raises(pinncheck.InputError, match="an equation or a condition gives NaN"):
        monitor(pinncheck.torch(lambda x: 1.001 * mode(x)))


def test_steps_losses_table_and_plot(square, tmp_path):
    monitor, model = pinncheck.Monitor(square, every=10), Perturbed(0.1)
    for step in (1, 9, 10, 11, 27, 30):
        loss = (model.size * step).square()
        monitor(model, step=step, loss=loss)
    monitor(model, step=31, force=True)
    last_loss = weakref.ref(loss)
    del loss
    assert last_loss() is None

    table = monitor.history.table()
    assert table["step"].tolist() == [10, 27, 30, 31]
    assert table["loss"] == pytest.approx([1, 7.29, 9, math.nan], nan_ok=True)
    assert table["u.l2.relative"] == pytest.approx(0.1, rel=0.01)
    assert str(monitor.history).splitlines()[3].split()[:2] == ["27", "7.290e+00"]
    curves = {line.get_label(): line.get_ydata() for line in monitor.plot(tmp_path / "errors.png").lines}
    assert curves["u.h1_semi.relative (estimated)"] == pytest.approx(0.3, rel=0.01) and len(curves["loss"]) == 3
    assert (tmp_path / "errors.png").read_bytes().startswith(b"\x89PNG")


def test_reaching_a_limit_rests_on_a_whole_measurement(square):
    monitor = pinncheck.Monitor(square, every=1, until=0.075)
    for size, reached in [(0.1, False), (0.08, False), (0.07, True)]:
        result = monitor(Perturbed(size))
        assert monitor.reached == reached
    assert result["sample_points"] is None
    with pytest.raises(pinncheck.InputError, match="not among the norms"):
        pinncheck.Monitor(square, until="c0.value=0.1")


@pytest.mark.parametrize("limit", ["twice.l2.value=0.075", "middle.error=0.075"])
def test_a_limit_on_a_quantity_or_a_functional(limit):
    """Both errors are the model's size."""
    problem = SQUARE | {"quantities": {"twice": "2*u"}, "functionals": {"middle": {"value": "u", "at": [0.5, 0.5]}}}
    monitor = pinncheck.Monitor(problem, every=1, until=["u.l2.relative=0.095", limit])
    for size, reached in [(0.11, False), (0.1, False), (0.08, False), (0.07, True)]:
        monitor(Perturbed(size))
        assert monitor.reached == reached


def test_two_parts_that_start_equal_and_then_part(square):
    monitor = pinncheck.Monitor(square, every=1)
    for sizes, has_h1 in [((0.1, 0.1), True), ((0.11, 0.11), True), ((0.1, 0.12), False)]:
        left, right = map(Perturbed, sizes)
        result = monitor(pinncheck.torch(lambda x, a=left, b=right: torch.where(x[:, :1] < 0.5, a(x), b(x))))
        assert (result["errors"]["u"]["h1_semi"]["value"] is not None) == has_h1


class DeepXDEModel:
    """What the package uses of a `deepxde.Model`. Each step of its training halves the error."""

    class Net(Perturbed):
        _input_transform = None
        _output_transform = staticmethod(lambda x, u: u / 2)

        def forward(self, inputs):
            return self._output_transform(inputs, 2 * super().forward(inputs))

    def __init__(self):
        self.net = self.Net(0.5)
        self.train_state = types.SimpleNamespace(step=0)
        self.losshistory = types.SimpleNamespace(steps=[0], loss_train=[np.array([1.0, 2.0])])
        self.external_trainable_variables = [torch.tensor(2.0, requires_grad=True)]
        self.stop_training = False

    def train(self, iterations, callback):
        callback.set_model(self)
        callback.on_train_begin()
        while self.train_state.step < iterations and not self.stop_training:
            callback.on_epoch_begin()
            self.net.size.data /= 2
            self.train_state.step += 1
            callback.on_epoch_end()
        callback.on_train_end()


@pytest.mark.parametrize("until, steps", [(None, [0, 2, 4, 6, 7]), (0.05, [0, 2, 4])])
def test_the_callback_for_deepxde(square, until, steps):
    monitor = pinncheck.Monitor(square, every=2, until=until)
    DeepXDEModel().train(7, monitor.deepxde_callback())
    table = monitor.history.table()
    assert table["step"].tolist() == steps and table["loss"][0] == 3 and np.isnan(table["loss"][1])
    assert table["u.l2.relative"] == pytest.approx(0.5 ** (1 + table["step"]), rel=0.01)


def test_a_deepxde_model_brings_its_transform_and_its_variable():
    network = {"outputs": {"u": "out[0]/k"}, "scalars": {"k": "external_trainable_variable:0"}}
    problem = SQUARE | {"equations": {"u": "-k*laplacian(u) = 2*pi^2*sin(pi*x)*sin(pi*y)"}, "define": {"k": 1}}
    result = pinncheck.verify(problem | {"network": network}, DeepXDEModel())
    assert_covers(result["errors"]["u"]["l2"], 0.125)
    assert "output transform of its own" in str(result)


def test_the_callback_for_lightning(square, monkeypatch):
    lightning = types.SimpleNamespace(Callback=type("Callback", (), {}))
    monkeypatch.setitem(sys.modules, "lightning.pytorch", lightning)
    strategy = types.SimpleNamespace(reduce_boolean_decision=lambda decision, all: decision)
    trainer = types.SimpleNamespace(global_step=0, should_stop=False, is_global_zero=True, strategy=strategy)
    monitor, module = pinncheck.Monitor(square, every=2, until=0.05), Perturbed(0.5)
    callback = monitor.lightning_callback()
    assert isinstance(callback, lightning.Callback)
    while not trainer.should_stop and trainer.global_step < 10:
        module.size.data /= 2
        trainer.global_step += 1
        callback.on_train_batch_end(trainer, module, {"loss": torch.tensor(7.0)}, None, 0)
    callback.on_train_end(trainer, module)
    assert [(row["step"], row["loss"]) for row in monitor.history] == [(2, 7), (4, 7)]


def test_the_example_trains_to_its_goal(tmp_path):
    script = EXAMPLES / "monitor/train.py"
    printed = subprocess.run([sys.executable, script], cwd=tmp_path, check=True, capture_output=True, text=True).stdout
    assert "Reached a true error of 1%" in printed and (tmp_path / "errors.png").exists()
