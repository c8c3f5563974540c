"""The least-mean-squares rule: for each sample, e = y - W x and then W += rate e x'."""

import math

import numpy as np

from replicate.kernels.compiled import Floats, OutMatrix, Strided, inlined, kernel
from replicate.kernels.lanes import (
    LANES,
    Lanes,
    aligned_zeros,
    at_least,
    fma,
    item,
    load,
    padded,
    spread,
    store,
)

# Outputs worked on together. Each is a chain of dependent sums, and one register of them would
# leave the CPU waiting.
_GROUP = 3 * LANES
_WANTED, _OUTPUT, _LARGEST = range(3)


def train_lms(inputs: Floats, targets: Floats, rate: float) -> tuple[Floats, float]:
    """The weights after one pass, shaped (outputs, inputs), and the largest absolute error met."""
    n_outputs = targets.shape[1]
    weights = aligned_zeros(inputs.shape[1], padded(n_outputs, _GROUP))
    room = aligned_zeros(3, weights.shape[1])
    _train(inputs, targets, rate, weights, room)
    largest = float(room[_LARGEST].max()) if np.isfinite(weights).all() else math.inf
    return weights[:, :n_outputs].T.copy(), largest


@inlined
def _learn(weights: OutMatrix, k: int, j: int, x: float, step: Lanes) -> Lanes:
    """Move the weights from input k to the outputs from j on, and return them."""
    moved = fma(x, step, load(weights, (k, j)))
    store(weights, (k, j), moved)
    return moved


@inlined
def _step(room: OutMatrix, j: int, rate: float) -> Lanes:
    """The rate times the errors of the outputs from j on. It also notes their size."""
    error = load(room, (_WANTED, j)) - load(room, (_OUTPUT, j))
    store(room, (_LARGEST, j), at_least(at_least(error, -error), load(room, (_LARGEST, j))))
    return rate * error


@kernel
def _train(
    inputs: Strided, targets: Strided, rate: float, weights: OutMatrix, room: OutMatrix
) -> None:
    """Learning from sample n and answering sample n + 1 share one sweep over the weights."""
    for n in range(len(inputs)):
        following = min(n + 1, len(inputs) - 1)
        for j in range(targets.shape[1]):
            room[_WANTED, j] = targets[n, j]
        for a in range(0, weights.shape[1], _GROUP):
            b, c = a + LANES, a + 2 * LANES
            step_a, step_b, step_c = (
                _step(room, a, rate),
                _step(room, b, rate),
                _step(room, c, rate),
            )
            output_a = output_b = output_c = spread(0.0)
            for k in range(len(weights)):
                x, next_x = item(inputs, (n, k)), item(inputs, (following, k))
                output_a = fma(next_x, _learn(weights, k, a, x, step_a), output_a)
                output_b = fma(next_x, _learn(weights, k, b, x, step_b), output_b)
                output_c = fma(next_x, _learn(weights, k, c, x, step_c), output_c)
            store(room, (_OUTPUT, a), output_a)
            store(room, (_OUTPUT, b), output_b)
            store(room, (_OUTPUT, c), output_c)
