"""Backpropagation with a step after every sample.

One sample leaves no rows to spread over lanes, so here the lanes are a layer's units, and the
weights are a table: ``table[layer, input, unit]``, with the biases as the last input.
"""

import math
from itertools import pairwise

import numpy as np

from replicate.kernels.backprop import Data, Network, losses
from replicate.kernels.compiled import Floats, Indices, OutCube, OutMatrix, Strided, kernel
from replicate.kernels.elementary import activate, through_slope
from replicate.kernels.lanes import LANES, aligned_zeros, fma, load, padded, spread, store, total


def train_online(
    network: Network,
    data: Data,
    weights: Floats,
    curve: Floats,
    inputs: Floats,
    targets: Floats,
    goal: float,
    rate: float,
    momentum: float,
) -> int:
    """As the trainers in ``descent``. ``inputs`` and ``targets`` are ``data`` as plain rows."""
    sizes = np.append(network.n_inputs, targets.shape[1])
    shape = (len(sizes) - 1, max(sizes[:-1]) + 1, padded(int(max(sizes[1:]))))
    cells = np.arange(math.prod(shape)).reshape(shape)
    places = np.concatenate(
        [cells[layer, : n + 1, :m].T.ravel() for layer, (n, m) in enumerate(pairwise(sizes))]
    )
    table, last_steps = aligned_zeros(*shape), aligned_zeros(*shape)
    values, deltas = aligned_zeros(2, len(sizes), padded(int(max(sizes)) + 1))
    state = (table, last_steps, values, deltas)
    table.put(places, weights)

    losses(network, data, weights[None], curve[:1])
    for epoch in range(len(curve) - 1):
        if not goal < curve[epoch] < math.inf:
            return epoch
        _epoch(sizes, network.functions, *state, inputs, targets, rate, momentum)
        table.take(places, out=weights)
        losses(network, data, weights[None], curve[epoch + 1 :])
    return len(curve) - 1


@kernel
def _epoch(
    sizes: Indices,
    functions: Indices,
    table: OutCube,
    last_steps: OutCube,
    values: OutMatrix,
    deltas: OutMatrix,
    inputs: Strided,
    targets: Strided,
    rate: float,
    momentum: float,
) -> None:
    """Layer k reads ``values[k]``. Its own values and deltas are in row k + 1."""
    n_layers = len(table)
    for n in range(len(inputs)):
        for i in range(sizes[0]):
            values[0, i] = inputs[n, i]
        for layer in range(n_layers):
            values[layer, sizes[layer]] = 1.0  # the bias's input
            for unit in range(0, sizes[layer + 1], LANES):
                weighted = spread(0.0)
                for i in range(sizes[layer] + 1):
                    weighted = fma(values[layer, i], load(table, (layer, i, unit)), weighted)
                store(values, (layer + 1, unit), activate(functions[layer], weighted))

        for j in range(sizes[n_layers]):
            deltas[n_layers, j] = values[n_layers, j] - targets[n, j]
        for layer in range(n_layers - 1, -1, -1):
            for unit in range(0, sizes[layer + 1], LANES):
                at = (layer + 1, unit)
                delta = through_slope(functions[layer], load(values, at), load(deltas, at))
                store(deltas, at, delta)
            if layer:  # pass the error down before the weights change
                for i in range(sizes[layer]):
                    error = spread(0.0)
                    for unit in range(0, sizes[layer + 1], LANES):
                        delta = load(deltas, (layer + 1, unit))
                        error = fma(load(table, (layer, i, unit)), delta, error)
                    deltas[layer, i] = total(error)
            for unit in range(0, sizes[layer + 1], LANES):
                downhill = -(1 - momentum) * rate * load(deltas, (layer + 1, unit))
                for i in range(sizes[layer] + 1):
                    cell = (layer, i, unit)
                    step = values[layer, i] * downhill
                    if momentum:
                        step = fma(momentum, load(last_steps, cell), step)
                        store(last_steps, cell, step)
                    store(table, cell, load(table, cell) + step)
