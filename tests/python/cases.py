"""Problems with known solutions, and an independent quadrature for the errors of any model on them."""

import json
import math
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples"
PI = math.pi

# u = sin(pi x) sin(pi y)
SQUARE = {
    "equations": {"u": "-laplacian(u) = 2*pi^2*sin(pi*x)*sin(pi*y)"},
    "geometry": {"domain": "rectangle([0, 0], [1, 1])"},
    "boundary": [{"on": "all", "conditions": ["u = 0"]}],
}

# u = exp(-t) sin(pi x)
HEAT = {
    "time": [0, 1],
    "equations": {"u": "u_t = u_xx/pi^2"},
    "geometry": {"domain": "interval(0, 1)"},
    "initial": {"u": "sin(pi*x)"},
    "boundary": [{"on": "all", "conditions": ["u = 0"]}],
}

# v = (y (1 - y), 0), and p = -2 x but for a constant
CHANNEL = {
    "fields": {"v": "vector", "p": "scalar"},
    "equations": {"v": "-laplacian(v) + grad(p) = [0, 0]", "p": "div(v) = 0"},
    "geometry": {"domain": "rectangle([0, 0], [1, 1])"},
    "boundary": [{"on": "all", "conditions": ["v = [y*(1 - y), 0]"]}],
}


def true_errors(example):
    return json.loads((EXAMPLES / "true_errors.json").read_text())[example]["errors"]


def gauss_points(n=200):
    """On the unit square, with their weights."""
    nodes, weights = np.polynomial.legendre.leggauss(n)
    x, y = np.meshgrid((nodes + 1) / 2, (nodes + 1) / 2)
    return np.stack([x.ravel(), y.ravel()], axis=1), np.outer(weights, weights).ravel() / 4


def l2_error_on_square(predict):
    """`predict` takes and gives NumPy arrays."""
    points, weights = gauss_points()
    error = np.ravel(predict(points)) - np.sin(PI * points[:, 0]) * np.sin(PI * points[:, 1])
    return math.sqrt(weights @ error**2)


def assert_covers(error, truth, accuracy=0.01):
    """The figure is as accurate as promised, and its uncertainty reaches the truth."""
    assert error["value"] == pytest.approx(truth, rel=accuracy)
    assert abs(error["value"] - truth) <= error["uncertainty"] + 1e-8 * truth


def is_evaluated(result):
    return any("evaluated by its own framework" in note for note in result["warnings"])


def assert_copied_and_right(reference, model, predict):
    result = reference.verify(model, norms=["l2"])
    assert not is_evaluated(result), result["warnings"]
    assert result["errors"]["u"]["l2"]["value"] == pytest.approx(l2_error_on_square(predict), rel=0.01)
    points = np.random.default_rng(0).random((200, 2))
    assert result.fields(points)["u_network"] == pytest.approx(np.ravel(predict(points)), rel=1e-4, abs=1e-5)
