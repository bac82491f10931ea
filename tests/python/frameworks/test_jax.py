"""Functions of JAX."""

import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from cases import PI, SQUARE, assert_copied_and_right, assert_covers, is_evaluated

import pinncheck

RANDOM = np.random.default_rng(0)
LAYERS = [(jnp.array(RANDOM.normal(size=shape)), jnp.array(RANDOM.normal(size=shape[1]))) for shape in [(2, 8), (8, 2)]]


def net(x, activation=jnp.tanh, layers=LAYERS):
    (first, first_bias), (last, last_bias) = layers
    return activation(x @ first + first_bias) @ last + last_bias


def mode(x):
    return jnp.sin(PI * x[:, 0]) * jnp.sin(PI * x[:, 1])


def assert_copied(square, function):
    assert_copied_and_right(square, pinncheck.jax(function), lambda points: np.float64(function(jnp.array(points))))


@pytest.mark.parametrize("name", "sigmoid silu gelu softplus elu selu relu leaky_relu mish softmax standardize".split())
def test_activations(square, name):
    assert_copied(square, lambda x: net(x, getattr(jax.nn, name))[:, 0])


FUNCTIONS = {
    "jit": jax.jit(lambda x: net(x)[:, 1:] * jnp.prod(x * (1 - x), axis=1, keepdims=True)),
    "vmap": jax.vmap(lambda p: LAYERS[1][0][:, 0] @ jnp.sin(LAYERS[0][0].T @ p) + p[0] ** 2.5),
    "grad": jax.vmap(lambda p: jax.grad(lambda q: net(q)[0])(p)[1]),
    "grad of softplus": jax.vmap(lambda p: jax.grad(lambda q: net(q, jax.nn.softplus)[0])(p)[1]),
    "set": lambda x: net(x.at[:, 0].set(2 * x[:, 1]))[:, jnp.array([1])],
    "stack": lambda x: net(jnp.stack(jnp.split(x, 2, axis=1)[::-1], axis=1)[..., 0]).sum(1),
    "where": lambda x: jnp.where((x[:, 0] < 0.5) | (x[:, 1] > 2), jnp.clip(x[:, 1], 0.2, 0.7), jnp.round(3 * x[:, 0])),
    "polar": lambda x: jnp.arctan2(x[:, 1] + 0.1, x[:, 0] - 0.5) * jnp.linalg.norm(x + 1, axis=1),
    "einsum": lambda x: jnp.einsum("ni,nj,ij->n", net(x), jnp.pad(x, [(0, 0), (0, 6)]), LAYERS[0][0]),
    "checkpoint": jax.checkpoint(lambda x: jnp.cumsum(jnp.tile(x, (1, 2)), axis=1)[:, 2] % 1.5),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_functions(square, name):
    assert_copied(square, FUNCTIONS[name])


def test_new_parameters_are_seen(square):
    size = [jnp.array(0.1)]
    closure = pinncheck.jax(lambda x: (1 + size[0]) * mode(x))
    for size[0] in jnp.array([0.1, 0.2]):
        for model in (closure, pinncheck.jax(lambda factor, x: (1 + factor) * mode(x), size[0])):
            assert_covers(square.verify(model, norms="l2")["errors"]["u"]["l2"], float(size[0]) / 2)


def test_another_function_called_softplus(square):
    @jax.jit
    def softplus(x):
        return x**2

    assert_copied(square, lambda x: softplus(x[:, 0]))


def test_a_proof_with_softplus():
    """softplus(x) - softplus(-x) is x."""
    model = pinncheck.jax(lambda x: 1.1 * mode(jax.nn.softplus(x) - jax.nn.softplus(-x)))
    bounds = pinncheck.certify(SQUARE, model, gap=1.2)["c0_error"]
    assert bounds["lower"] <= 0.10001 and 0.09999 <= bounds["upper"] <= 0.15


@pytest.mark.parametrize("x64", [False, True])
def test_a_function_that_jax_evaluates(x64):
    def model(x):
        return mode(x) + 0.01 * (jax.lax.lgamma(x[:, 0] + 2) - jax.lax.lgamma(x[:, 0] + 1))

    with jax.enable_x64(x64):
        result = pinncheck.verify(SQUARE, pinncheck.jax(model))
    assert is_evaluated(result) and not jax.config.jax_enable_x64
    assert_covers(result["errors"]["u"]["h1_semi"], 0.01 * math.sqrt(0.5))
    assert_covers(result["errors"]["u"]["c0"], 0.01 * math.log(2))
    assert result["residual"]["l2"] == pytest.approx(0.01 * math.sqrt(7 / 24), rel=0.01)


def test_a_stopped_gradient_is_in_the_uncertainty(square):
    def model(x):
        return mode(x) + 1e-4 * jax.lax.stop_gradient(jax.lax.lgamma(x[:, 0] + 2) - jax.lax.lgamma(x[:, 0] + 1))

    result = square.verify(pinncheck.jax(model), norms="h1_semi")
    error = result["errors"]["u"]["h1_semi"]
    assert "stop_gradient" in str(result) and abs(error["value"] - 1e-4 * math.sqrt(0.5)) <= error["uncertainty"]


def test_a_function_of_one_point_is_refused(square):
    with pytest.raises(pinncheck.InputError, match="vmap"):
        square.verify(pinncheck.jax(lambda p: p[0] * p[1]))
