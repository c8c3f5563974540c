"""The same algorithms in JAX, in float64, each jitted whole.

Where there are two natural ways to write one, both are here and the faster counts.
"""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.linalg import cho_factor, cho_solve

jax.config.update("jax_enable_x64", True)


def ready(function, *arrays, **settings):
    """A job that runs ``function`` jitted, on arrays that JAX already holds, to the end."""
    jitted, arrays = jax.jit(partial(function, **settings)), jax.device_put(arrays)
    return lambda: np.asarray(jitted(*arrays))


def lms(series, *, n_inputs, n_outputs, rate):
    def learn(start, weights):
        x = jax.lax.dynamic_slice(series, [start], [n_inputs])
        y = jax.lax.dynamic_slice(series, [start + n_inputs], [n_outputs])
        return weights + jnp.outer(rate * (y - weights @ x), x)

    n_samples = len(series) - n_inputs - n_outputs + 1
    return jax.lax.fori_loop(0, n_samples, learn, jnp.zeros((n_outputs, n_inputs)))


def _descend(loss, parameters, rate, epochs):
    def step(_, parameters):
        gradient = jax.grad(loss)(parameters)
        return jax.tree.map(lambda value, slope: value - rate * slope, parameters, gradient)

    return jax.lax.fori_loop(0, epochs, step, parameters)


def backprop(layers, X, y, *, activation, rate, epochs, rows_last):
    """``layers`` is a (weights, biases) pair for each, with a row of weights for each unit."""
    function = {"tanh": jnp.tanh, "logistic": jax.nn.sigmoid}[activation]
    inputs = X.T if rows_last else X

    def loss(layers):
        values = inputs
        for depth, (weights, biases) in enumerate(layers):
            values = function(values) if depth else values
            values = (
                weights @ values + biases[:, None] if rows_last else values @ weights.T + biases
            )
        return jnp.mean((values.ravel() - y) ** 2)

    trained = _descend(loss, layers, rate, epochs)
    return jnp.concatenate([jnp.column_stack(layer).ravel() for layer in trained])


def esn(reservoir, input_weights, X, y, X_test, *, ridge):
    def design(inputs):
        def step(state, drive):
            state = jnp.tanh(drive + reservoir @ state)
            return state, state

        _, states = jax.lax.scan(step, jnp.zeros(len(reservoir)), inputs @ input_weights.T)
        return jnp.hstack([inputs, states])

    rows = design(X)
    gram = rows.T @ rows + ridge * jnp.eye(rows.shape[1])
    return design(X_test) @ cho_solve(cho_factor(gram), y @ rows)


def _squared_distances(A, B, by_product):
    if by_product:
        return (A * A).sum(axis=1)[:, None] + (B * B).sum(axis=1) - 2 * A @ B.T
    return sum((A[:, None, i] - B[None, :, i]) ** 2 for i in range(A.shape[1]))


def lssvr(X, y, *, gamma, sigma, by_product):
    kernel = jnp.exp(_squared_distances(X, X, by_product) / (-2 * sigma**2))
    factor = cho_factor(kernel + jnp.eye(len(X)) / gamma, lower=True)
    eta, nu = cho_solve(factor, jnp.column_stack([jnp.ones(len(y)), y])).T
    return nu - eta * nu.sum() / eta.sum()


def rbf(weights, centres, widths, X, y, *, rate, epochs, by_product):
    def loss(parameters):
        weights, bias, centres, widths = parameters
        bumps = jnp.exp(_squared_distances(X, centres, by_product) * (-0.5 / widths**2))
        return 0.5 * jnp.mean((bumps @ weights + bias - y) ** 2)

    weights, _, centres, widths = _descend(loss, (weights, 0.0, centres, widths), rate, epochs)
    return jnp.column_stack([weights, widths, centres])
