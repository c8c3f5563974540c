"""A feed-forward network's outputs, its loss, and the loss's gradient by backpropagation.

The weights are one flat vector: layer after layer, unit after unit, each unit's input weights and
then its bias. Rows go through the network a block at a time, so each value below is really
``BLOCK`` values, one for each row.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from replicate.kernels.blocks import rows_present, to_blocks, to_rows
from replicate.kernels.compiled import (
    Floats,
    Matrix,
    OutIndices,
    OutMatrix,
    OutVector,
    Vector,
    inlined,
    kernel,
)
from replicate.kernels.elementary import LINEAR, apply, through_slope
from replicate.kernels.lanes import (
    BLOCK,
    LANES,
    WIDE,
    accumulate,
    add_products,
    aligned_zeros,
    fma,
    item,
    load,
    load_block,
    spread,
    spread_block,
    store,
    total,
)


class Network(NamedTuple):
    """A network's shape, and room for a block to pass through it. Layer 0 is the first hidden."""

    n_inputs: OutIndices  # of each layer
    functions: OutIndices  # each layer's activation function
    first_unit: OutIndices  # where each layer starts in `values` and `deltas`; then the end
    first_weight: OutIndices  # where it starts in the weights; then the end
    values: OutMatrix  # each unit's output, on the latest block or with a row for every block
    deltas: OutVector  # the slope of half the squared error in each unit's weighted sum
    sums: OutVector  # LANES running sums for each weight's gradient


class Data(NamedTuple):
    """Training rows in blocks. The loss is ``scale`` times the summed squared error."""

    inputs: OutMatrix
    targets: OutMatrix
    n_rows: int
    scale: float


def make_network(sizes: tuple[int, ...], functions: tuple[int, ...], n_blocks: int = 1) -> Network:
    """``sizes`` runs from the inputs to the outputs; ``functions`` has one entry fewer.

    Given the data's ``n_blocks``, it keeps the values of them all, as ``partial_pass`` may need.
    """
    first_unit, first_weight = [0], [0]
    for n_inputs, n_units in pairwise(sizes):
        first_unit.append(first_unit[-1] + n_units * BLOCK)
        first_weight.append(first_weight[-1] + n_units * (n_inputs + 1))
    return Network(
        np.array(sizes[:-1]),
        np.array(functions),
        np.array(first_unit),
        np.array(first_weight),
        aligned_zeros(n_blocks, first_unit[-1]),
        aligned_zeros(first_unit[-1]),
        aligned_zeros(first_weight[-1] * LANES),
    )


def outputs(network: Network, weights: Floats, rows: Floats) -> Floats:
    """The network's outputs, shaped (rows, outputs)."""
    inputs = to_blocks(rows)
    result = np.empty((len(inputs), network.first_unit[-1] - network.first_unit[-2]))
    _outputs(network, weights, inputs, result)
    return to_rows(result, len(rows))


@inlined
def _weigh(
    weights: Vector, at: int, inputs: Vector, n_inputs: int, values: OutVector, unit: int, two: bool
) -> None:
    """The weighted sum of one unit, or of two, which then share each load of an input."""
    next_at = at + n_inputs + 1 if two else at
    one = spread_block(item(weights, at + n_inputs))
    other = spread_block(item(weights, next_at + n_inputs))
    for i in range(n_inputs):
        x = load_block(inputs, i * BLOCK)
        one, other = fma(item(weights, at + i), x, one), fma(item(weights, next_at + i), x, other)
    store(values, unit, one)
    if two:
        store(values, unit + BLOCK, other)


@inlined
def _add_slopes(
    sums: OutVector, at: int, inputs: Vector, n_inputs: int, deltas: Vector, unit: int, two: bool
) -> None:
    """A weight's gradient is its unit's delta times its input. For one unit, or for two."""
    next_at = at + n_inputs + 1
    one, other = load_block(deltas, unit), load_block(deltas, unit + BLOCK if two else unit)
    for i in range(n_inputs):
        x = load_block(inputs, i * BLOCK)
        accumulate(sums, (at + i) * LANES, one, x)
        if two:
            accumulate(sums, (next_at + i) * LANES, other, x)
    accumulate(sums, (at + n_inputs) * LANES, one, spread_block(1.0))
    if two:
        accumulate(sums, (next_at + n_inputs) * LANES, other, spread_block(1.0))


@inlined
def _forward(
    network: Network, weights: Vector, block: Vector, values: OutVector, first_layer: int
) -> None:
    """Fill ``values`` for one block of inputs, from ``first_layer`` up."""
    first_unit = network.first_unit
    for layer in range(first_layer, len(network.functions)):
        inputs = values[first_unit[layer - 1] :] if layer else block
        n_inputs, at, unit = network.n_inputs[layer], network.first_weight[layer], first_unit[layer]
        while WIDE and unit + BLOCK < first_unit[layer + 1]:
            _weigh(weights, at, inputs, n_inputs, values, unit, True)
            at, unit = at + 2 * (n_inputs + 1), unit + 2 * BLOCK
        while unit < first_unit[layer + 1]:
            _weigh(weights, at, inputs, n_inputs, values, unit, False)
            at, unit = at + n_inputs + 1, unit + BLOCK
        if network.functions[layer] != LINEAR:
            apply(network.functions[layer], values[first_unit[layer] : first_unit[layer + 1]])


@inlined
def _backward(
    network: Network, weights: Vector, block: Vector, values: Vector, lowest: int, end: int
) -> None:
    """Pass the errors back, and add the gradient of ``range(lowest, end)`` to ``network.sums``."""
    first_unit, deltas = network.first_unit, network.deltas
    last = len(network.functions) - 1
    for layer in range(last, lowest - 1, -1):
        n_units = (first_unit[layer + 1] - first_unit[layer]) // BLOCK
        for j in range(n_units):
            unit = first_unit[layer] + j * BLOCK
            if layer == last:
                error = load_block(deltas, unit)
            else:  # the deltas of the layer above, each by the weight that leads to it
                error = spread_block(0.0)
                at = network.first_weight[layer + 1] + j
                for above in range(first_unit[layer + 1], first_unit[layer + 2], BLOCK):
                    error = fma(item(weights, at), load_block(deltas, above), error)
                    at += n_units + 1
            delta = through_slope(network.functions[layer], load_block(values, unit), error)
            store(deltas, unit, delta)
        if layer >= end:
            continue
        inputs = values[first_unit[layer - 1] :] if layer else block
        n_inputs, at, unit = network.n_inputs[layer], network.first_weight[layer], first_unit[layer]
        while WIDE and unit + BLOCK < first_unit[layer + 1]:
            _add_slopes(network.sums, at, inputs, n_inputs, deltas, unit, True)
            at, unit = at + 2 * (n_inputs + 1), unit + 2 * BLOCK
        while unit < first_unit[layer + 1]:
            _add_slopes(network.sums, at, inputs, n_inputs, deltas, unit, False)
            at, unit = at + n_inputs + 1, unit + BLOCK


@kernel
def partial_pass(
    network: Network,
    data: Data,
    weights: Vector,
    gradient: OutVector,
    changed: int,
    lowest: int,
    end: int,
) -> float:
    """The loss, and the part of ``gradient`` that belongs to the layers ``range(lowest, end)``.

    The layers below ``changed`` keep their values from the pass before. That needs a network with
    room for every block.
    """
    first_output = network.first_unit[-2]
    squares = spread(0.0)
    for b in range(len(data.inputs)):
        block, values = data.inputs[b], network.values[min(b, len(network.values) - 1)]
        _forward(network, weights, block, values, changed)
        present = rows_present(b, data.n_rows)
        for unit in range(0, data.targets.shape[1], BLOCK):
            output = load_block(values, first_output + unit)
            error = (output - load_block(data.targets, (b, unit))) * present
            store(network.deltas, first_output + unit, error)
            squares = add_products(error, error, squares)
        if lowest < end:
            _backward(network, weights, block, values, lowest, end)
    for i in range(network.first_weight[lowest], network.first_weight[end]):
        gradient[i] = 2 * data.scale * total(load(network.sums, i * LANES))
        store(network.sums, i * LANES, spread(0.0))
    return data.scale * total(squares)


@inlined
def loss_and_gradient(network: Network, data: Data, weights: Vector, gradient: OutVector) -> float:
    """One whole pass over the rows. It skips the backward half if ``gradient`` is empty."""
    end = len(network.functions) if len(gradient) else 0
    return partial_pass(network, data, weights, gradient, 0, 0, end)


@kernel
def losses(network: Network, data: Data, population: Matrix, result: OutVector) -> None:
    """The loss of each row of ``population``, taken as the weights."""
    for i in range(len(population)):
        result[i] = loss_and_gradient(network, data, population[i], result[:0])


@kernel
def _outputs(network: Network, weights: Vector, inputs: OutMatrix, result: OutMatrix) -> None:
    values = network.values[0]
    for b in range(len(inputs)):
        _forward(network, weights, inputs[b], values, 0)
        for unit in range(0, result.shape[1], BLOCK):
            store(result, (b, unit), load_block(values, network.first_unit[-2] + unit))
