"""The commands as functions, problems as dicts, and what a result can do."""

import html
import json
import math
import pickle
import re

import numpy as np
import pytest
import torch
from cases import CHANNEL, EXAMPLES, HEAT, PI, SQUARE, assert_covers, true_errors
from torch_models import Perturbed, mode, perceptron

import pinncheck

LSHAPE = EXAMPLES / "lshape"


def test_a_result_reads_and_prints_like_the_command(tmp_path):
    result = pinncheck.verify(LSHAPE / "problem.toml", LSHAPE / "network.onnx", out=tmp_path / "at once")
    for norm in ("l2", "h1_semi", "c0"):
        assert result["errors"]["u"][norm]["value"] == pytest.approx(true_errors("lshape")["u"][norm], rel=0.01)
    assert str(result).startswith("The network's u is off by 18.1%")
    assert "\nnote: The error of u in h2 cannot be given" in str(result)
    result.save(tmp_path / "later")
    for folder in ("at once", "later"):
        assert json.loads((tmp_path / folder / "result.json").read_text()) == result.to_dict() == dict(result)
    assert pickle.loads(pickle.dumps(result)) == result


@pytest.mark.parametrize(
    "command, problem", [("verify", SQUARE), ("verify", HEAT), ("certify", SQUARE), ("stability", SQUARE)]
)
def test_saving_later_writes_what_out_does_for_the_model_as_it_was(command, problem, tmp_path):
    net = perceptron(2, 4, 1)
    options = {"gap": 2} if command == "certify" else {}
    getattr(pinncheck, command)(problem, net, out=tmp_path / "at once", **options)
    result = getattr(pinncheck, command)(problem, net, **options)
    net[0].weight.data += 1
    result.save(tmp_path / "later")
    at_once, later = ({it.name: it.read_bytes() for it in (tmp_path / name).iterdir()} for name in ("at once", "later"))
    assert at_once.keys() == later.keys() and at_once["fields.vtu"] == later["fields.vtu"]


def test_saving_clobbers_no_input(tmp_path):
    problem = tmp_path / "report.html"
    problem.write_text((EXAMPLES / "monitor/problem.toml").read_text())
    result = pinncheck.solve(problem)
    for folder in (tmp_path, problem / "inner"):
        with pytest.raises(pinncheck.InputError):
            result.save(folder)
    assert problem.read_text() == (EXAMPLES / "monitor/problem.toml").read_text()


def test_a_notebook_gets_the_report_with_text_as_text():
    model = type("<script>", (Perturbed,), {})(0.1)
    frame = pinncheck.verify(SQUARE, model)._repr_html_()
    page = html.unescape(re.fullmatch(r'<iframe sandbox [^<>]* srcdoc="([^"]*)"></iframe>', frame)[1])
    assert "<svg" in page and "is off by 10% in L2" in page
    assert "<script>" in html.unescape(page) and "<script" not in page


def test_fields_on_a_grid_and_at_points():
    result = pinncheck.verify(SQUARE, Perturbed(0.1))
    f = result.fields(resolution=11)
    error = 0.1 * np.sin(3 * PI * f["x"]) * np.sin(3 * PI * f["y"])
    assert f["x"].shape == (11, 11) and f["x"][10, 0] == 1
    assert f["u_error"] == pytest.approx(error, abs=1e-3)
    assert f["u_residual"] == pytest.approx(18 * PI**2 * error, abs=1e-9)
    assert result.fields([[0.5, 0.5], [2, 0]])["u_network"] == pytest.approx([1.1, math.nan], nan_ok=True)


def test_fields_in_time_and_of_vectors():
    f = pinncheck.solve(HEAT).fields(resolution=5)
    assert f["u"] == pytest.approx(np.exp(-f["t"]) * np.sin(PI * f["x"]), abs=1e-4)
    f = pinncheck.solve(CHANNEL).fields([[0.25, 0.5]])
    assert f["v"] == pytest.approx(np.array([[0.25, 0]]), abs=1e-6) and f["p"] == pytest.approx([0.5], abs=1e-6)


def test_solve_at_an_array_and_coercivity():
    values = pinncheck.solve(SQUARE, at=torch.tensor([[0.5, 0.25]]), tolerance=1e-7)["values"]
    assert values[0] == pytest.approx([math.sqrt(0.5)], abs=1e-6)
    assert pinncheck.coercivity(SQUARE, norm="l2")["alpha"]["estimate"] == pytest.approx(2 * PI**2, rel=1e-4)
    cubic = SQUARE | {"equations": {"u": "-laplacian(u) + u^3 = 1"}}
    at_two = pinncheck.coercivity(cubic, norm="l2", at_network=pinncheck.torch(lambda x: 2 + 0 * x[:, 0]))
    assert at_two["alpha"]["estimate"] == pytest.approx(2 * PI**2 + 12, rel=1e-4)


def test_the_constants_of_one_space_and_a_map():
    bar = {
        "form": "a*u_x*grad(test(u))[0] - c*u*test(u)",
        "define": {"a": 1, "c": 0},
        "geometry": {"bar": "interval(0, 1)"},
        "boundary": [{"on": "all", "conditions": ["u = 0"]}],
    }
    one_space = pinncheck.coercivity(bar, norm="l2", discrete={"u": 10}, require={"alpha": 9})
    assert one_space["alpha"]["discrete"] == pytest.approx(PI**2, rel=1e-8)
    edge = pinncheck.coercivity(bar, sweep={"a": [1, 2], "c": "0:30:2"})["map"]["edge"]
    assert [c / a for a, c in edge] == pytest.approx([PI**2] * 2, rel=1e-3)


def test_several_models_are_ranked():
    result = pinncheck.verify(SQUARE, [Perturbed(0.1), Perturbed(0.01)], require={"l2.value": 0.06})
    assert result["ranking"] == [1, 0] and result["runs"][1]["network"] == "Perturbed 2" and result.passed


SCALED = SQUARE | {"equations": {"u": "-k*laplacian(u) = 2*pi^2*sin(pi*x)*sin(pi*y)"}, "define": {"k": np.float32(1)}}


def test_options_and_a_parametric_model():
    model = pinncheck.torch(lambda x: mode(x[:, :2]) * (1 / x[:, 2:] + 0.1))
    problem = SCALED | {"network": {"inputs": ["x", "y", "k"]}}
    result = pinncheck.verify(problem, model, set={"k": torch.tensor([4.0])}, within="-x > -0.5", max_unknowns=1e5)
    assert_covers(result["errors"]["u"]["l2"], 0.05 / math.sqrt(2))
    assert result["errors"]["u"]["l2"]["relative"] == pytest.approx(0.4, rel=0.01)
    with pytest.raises(pinncheck.InputError, match="--whithin"):
        pinncheck.verify(problem, model, whithin="x < 1")


def test_a_learned_scalar_comes_from_the_module():
    problem = SCALED | {"network": {"scalars": {"k": "size"}}}
    # The solution for k = 0.5 is twice the mode, and the model is 1.5 times it.
    assert_covers(pinncheck.verify(problem, Perturbed(0.5, k=1))["errors"]["u"]["l2"], 0.25)
    with pytest.raises(pinncheck.InputError, match="Give k the value 0.5"):
        pinncheck.Reference(problem).verify(Perturbed(0.5, k=1))


def test_one_line_asserts_an_error(square):
    for problem in (SQUARE, square):
        assert pinncheck.assert_error(problem, Perturbed(0.1), "l2.relative=0.11", "c0.value=0.11").passed
        with pytest.raises(AssertionError, match="u.l2.relative .* failed"):
            pinncheck.assert_error(problem, Perturbed(0.1), "l2.relative=0.09")
    with pytest.raises(AssertionError, match="undecided"):
        pinncheck.assert_error(LSHAPE / "problem.toml", LSHAPE / "network.onnx", "h2.value=1")
    assert not square.verify(Perturbed(0.1), norms="l2").passed


def test_no_answer_keeps_the_residuals():
    resonant = SQUARE | {"equations": {"u": "-laplacian(u) - 2*pi^2*u = 1"}}
    with pytest.raises(pinncheck.NoAnswer, match="singular") as failure:
        pinncheck.verify(resonant, pinncheck.torch(mode))
    assert failure.value.result["residual"]["l2"] == pytest.approx(1)


@pytest.mark.parametrize(
    "change, message",
    [
        ({"equations": {"u": "-laplacian(u) = source"}}, r"problem\['equations'\]\['u'\]: .*source"),
        ({"boundary": [*SQUARE["boundary"], {"on": "lft", "checks": ["u = 0"]}]}, r"problem\['boundary'\]\[1\]"),
        ({"tiem": [0, 1]}, r"problem\['tiem'\]: .*'time'"),
        ({"define": {"k": None}}, r"problem\['define'\]\['k'\]: a NoneType"),
        ({"define": {"k": math.inf}}, r"problem\['define'\]\['k'\]: .*infinite"),
        ({"define": {1: 2}}, "the key 1 is no text"),
        ({"define": {"k": '1"\n[exact]\nu = "0'}}, r"problem\['define'\]\['k'\]"),
    ],
)
def test_mistakes_name_their_place_in_the_dict(change, message):
    with pytest.raises(pinncheck.InputError, match=message):
        pinncheck.verify(SQUARE | change, Perturbed(0.1))


@pytest.mark.parametrize(
    "model, message",
    [(mode, "pinncheck.torch"), ({}, "is a dict"), (torch.nn.LazyLinear(1), "lazy"), ("none.onnx", "none.onnx")],
)
def test_what_is_no_model(model, message):
    with pytest.raises(pinncheck.InputError, match=message):
        pinncheck.verify(SQUARE, model)


def test_paths_follow_the_working_directory(monkeypatch, tmp_path):
    monkeypatch.chdir(LSHAPE)
    reference = pinncheck.Reference("problem.toml")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "-net é.onnx").write_bytes((LSHAPE / "network.onnx").read_bytes())
    for result in (reference.verify("-net é.onnx"), pinncheck.verify(LSHAPE / "problem.toml", "-net é.onnx")):
        assert result["errors"]["u"]["l2"]["value"] == pytest.approx(true_errors("lshape")["u"]["l2"], rel=0.01)
    result.save("here")
    assert (tmp_path / "here/report.html").exists()
