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


def _loss(layers, X, y, activation, rows_last):
    """``layers`` is a (weights, biases) pair for each, with a row of weights for each unit."""
    function = {"tanh": jnp.tanh, "logistic": jax.nn.sigmoid}[activation]
    values = X.T if rows_last else X
    for depth, (weights, biases) in enumerate(layers):
        values = function(values) if depth else values
        values = weights @ values + biases[:, None] if rows_last else values @ weights.T + biases
    return jnp.mean((values.ravel() - y) ** 2)


def _flat(layers):
    return jnp.concatenate([jnp.column_stack(layer).ravel() for layer in layers])


def backprop(layers, X, y, *, activation, rate, epochs, rows_last):
    loss = partial(_loss, X=X, y=y, activation=activation, rows_last=rows_last)
    return _flat(_descend(loss, layers, rate, epochs))


def adaptive(layers, X, y, *, activation, rate, epochs, rows_last):
    """The loss after each epoch."""
    evaluate = jax.value_and_grad(
        partial(_loss, X=X, y=y, activation=activation, rows_last=rows_last)
    )

    def epoch(state, _):
        (layers, (loss, gradient)), rate = state
        trial = jax.tree.map(lambda value, slope: value - rate * slope, layers, gradient)
        trial_loss, _ = found = evaluate(trial)
        keep = trial_loss <= 1.04 * loss
        _, (new_loss, _) = kept = jax.tree.map(partial(jnp.where, keep), (trial, found), state[0])
        rate *= jnp.where(keep, jnp.where(trial_loss < loss, 1.05, 1.0), 0.7)
        return (kept, rate), new_loss

    return jax.lax.scan(epoch, ((layers, evaluate(layers)), rate), length=epochs)[1]


def layerwise(layers, X, y, *, activation, rate, epochs, rows_last, inner_steps=5):
    """The steps alone: it is spared the rule for the rates, which the race never triggers."""

    def loss(own, layers, depth):
        return _loss([*layers[:depth], own, *layers[depth + 1 :]], X, y, activation, rows_last)

    def epoch(_, layers):
        for depth in reversed(range(len(layers))):
            own_loss = partial(loss, layers=layers, depth=depth)
            layers[depth] = _descend(own_loss, layers[depth], rate, inner_steps)
        return layers

    return _flat(jax.lax.fori_loop(0, epochs, epoch, layers))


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
