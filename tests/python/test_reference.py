"""A reference that is kept: its refinement, its values, and its samples."""

import logging
import math
import pickle

import numpy as np
import pytest
from cases import CHANNEL, HEAT, PI, SQUARE, assert_covers
from torch_models import Perturbed, mode

import pinncheck


def test_it_is_refined_only_for_a_better_model(caplog):
    caplog.set_level(logging.INFO, "pinncheck")
    dofs, has_solved = [], []
    with pinncheck.Reference(SQUARE) as reference:
        for size in (1e-1, 1e-7, 1e-3):
            caplog.clear()
            result = reference.verify(Perturbed(size), norms=["l2", "h1_semi"])
            assert_covers(result["errors"]["u"]["l2"], size / 2)
            assert list(result["errors"]["u"]) == ["l2", "h1_semi"] and "residual" not in result
            dofs.append(result["reference"]["dofs"])
            has_solved.append("unknowns" in caplog.text)
    assert dofs[0] < dofs[1] == dofs[2] and has_solved == [True, True, False]
    assert result.fields([[0.5, 0.5]])["u_error"] == pytest.approx([1e-3], rel=1e-3)
    with pytest.raises(pinncheck.InputError, match="closed"):
        reference.verify(Perturbed(0.1))


def test_a_constant_error_has_no_gradient(square):
    errors = square.verify(pinncheck.torch(lambda x: mode(x) + 0.01))["errors"]["u"]
    assert_covers(errors["h1"], 0.01)
    assert errors["h1_semi"]["value"] <= errors["h1_semi"]["uncertainty"] <= 1e-4


@pytest.mark.parametrize("exact", [{}, {"exact": {"u": "exp(-t)*sin(pi*x)"}}])
@pytest.mark.filterwarnings("ignore::pinncheck.Note")
def test_values_and_gradients_in_time(exact):
    reference = pinncheck.Reference(HEAT | exact, tolerance=1e-7)
    assert reference.variables == ["x", "t"]
    result = reference.verify(Perturbed(0.1), norms="h1_semi")
    points = reference.sample(50, seed=0)
    x, t = points.T
    assert reference(points)[:, 0] == pytest.approx(np.exp(-t) * np.sin(PI * x), abs=1e-6)
    gradient = np.exp(-t)[:, None] * np.stack([PI * np.cos(PI * x), -np.sin(PI * x)], axis=1)
    assert reference.gradient(points)[:, 0] == pytest.approx(gradient, abs=1e-4)
    assert "<iframe" in result._repr_html_()


def test_values_of_a_system_come_with_their_note():
    reference = pickle.loads(pickle.dumps(pinncheck.Reference(CHANNEL)))
    assert reference.components == ["v[0]", "v[1]", "p"]
    with pytest.warns(pinncheck.Note, match="p is fixed only up to a constant"):
        assert reference([[0.25, 0.25]])[0] == pytest.approx([0.1875, 0, 0.5], abs=1e-6)
    gradient = np.array([[0, 0.5], [0, 0], [-2, 0]])
    assert reference.gradient([[0.25, 0.25]])[0] == pytest.approx(gradient, abs=1e-5)
    assert reference(np.empty((0, 2))).shape == (0, 3)


@pytest.mark.parametrize(
    "points, message",
    [([[0.5, 1.5]], "outside the domain"), ([0.5, 0.5], r"row \(x, y\)"), ([[math.nan, 0]], "NaN"), ("a", "numbers")],
)
def test_bad_points(square, points, message):
    with pytest.raises(pinncheck.InputError, match=message):
        square(points)


def test_samples_are_uniform_and_on_their_parts():
    ring = HEAT | {"geometry": {"outer": "disk([0, 0], 2)", "hole": "disk([0, 0], 1)", "domain": "outer - hole"}}
    reference = pinncheck.Reference(ring)
    n = 20000
    for design in ("random", "latin", "sobol"):
        x, y, t = reference.sample(n, seed=0, design=design).T
        # The square of the radius is uniform on [1, 4].
        for uniform in ((x**2 + y**2 - 1) / 3, t, np.arctan2(y, x) / (2 * PI) + 0.5):
            assert np.abs(np.sort(uniform) - np.arange(n) / n).max() < 2 / math.sqrt(n)
    points, normals = reference.sample_boundary(100, "hole", seed=0)
    assert normals == pytest.approx(-points[:, :2], abs=1e-6)
    points, normals = reference.sample_boundary(100, where="x^2 + y^2 > 2", seed=0)
    assert normals == pytest.approx(points[:, :2] / 2, abs=1e-6)
    assert (reference.sample_initial(10)[:, 2] == 0).all()
    assert (reference.sample(5, seed=1) == reference.sample(5, seed=1)).all()
    assert (reference.sample(5, seed=1) != reference.sample(5, seed=2)).all()
    assert (reference.sample(5) != reference.sample(5)).any()
    assert "hole" in reference.parts


def test_the_boundary_has_values_in_single_precision(square):
    points, _ = square.sample_boundary(200, seed=0)
    assert square(points.astype(np.float32)) == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda it: it.sample_boundary(5, "lft"), "left"),
        (lambda it: it.sample_initial(5), "no time"),
        (lambda it: it.sample(0), "from 1"),
        (lambda it: it.sample(5, design="sobel"), "sobol"),
        (lambda it: it.verify(Perturbed(0.1), norms=["h1semi"]), "h1_semi"),
        (lambda it: it.verify(Perturbed(0.1), norms=["hcurl"]), "applies to no field"),
        (lambda it: it.verify(Perturbed(0.1), norms=["l2"], require="c0.value=1"), "not among the norms"),
    ],
)
def test_bad_options(square, call, message):
    with pytest.raises(pinncheck.InputError, match=message):
        call(square)


def test_there_is_no_value_at_a_point_load():
    problem = SQUARE | {"equations": {"u": "-laplacian(u) = dirac([0.5, 0.5])"}}
    with pinncheck.Reference(problem, tolerance=1e-2) as reference, pytest.warns(pinncheck.Note, match="infinite"):
        at_load, beside = reference([[0.5, 0.5], [0.25, 0.25]])[:, 0]
    assert np.isnan(at_load) and beside > 0
