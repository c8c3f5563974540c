"""The least-mean-squares rule: for each sample, e = y - W x and then W += rate e x'."""

import math

import numpy as np

from replicate.kernels.compiled import Floats, OutMatrix, Strided, kernel
from replicate.kernels.lanes import (
    LANES,
    aligned_zeros,
    at_least,
    fma,
    item,
    load,
    padded,
    spread,
    store,
)


def train_lms(inputs: Floats, targets: Floats, rate: float) -> tuple[Floats, float]:
    """The weights after one pass, shaped (outputs, inputs), and the largest absolute error met."""
    n_outputs = targets.shape[1]
    weights = aligned_zeros(inputs.shape[1], padded(n_outputs))
    room = aligned_zeros(3, padded(n_outputs))
    _train(inputs, targets, rate, weights, room)
    largest = float(room[2].max()) if np.isfinite(weights).all() else math.inf
    return weights[:, :n_outputs].T.copy(), largest


@kernel
def _train(
    inputs: Strided, targets: Strided, rate: float, weights: OutMatrix, room: OutMatrix
) -> None:
    wanted, largest = room[0], room[2]
    for n in range(len(inputs)):
        for j in range(targets.shape[1]):
            wanted[j] = targets[n, j]
        for j in range(0, len(wanted), LANES):
            output = spread(0.0)
            for k in range(len(weights)):
                output = fma(item(inputs, (n, k)), load(weights, (k, j)), output)
            error = load(wanted, j) - output
            store(largest, j, at_least(at_least(error, -error), load(largest, j)))
            for k in range(len(weights)):
                store(
                    weights, (k, j), fma(item(inputs, (n, k)), rate * error, load(weights, (k, j)))
                )
