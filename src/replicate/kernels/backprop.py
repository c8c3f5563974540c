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
from replicate.kernels.elementary import activate, through_slope
from replicate.kernels.lanes import (
    BLOCK,
    LANES,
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
    """A network's shape, and room for one block to pass through it. Layer 0 is the first hidden."""

    n_inputs: OutIndices  # of each layer
    functions: OutIndices  # each layer's activation function
    first_unit: OutIndices  # where each layer starts in `values` and `deltas`; then the end
    first_weight: OutIndices  # where it starts in the weights; then the end
    values: OutVector  # each unit's output
    deltas: OutVector  # the slope of half the squared error in each unit's weighted sum
    sums: OutVector  # LANES running sums for each weight's gradient


class Data(NamedTuple):
    """Training rows in blocks. The loss is ``scale`` times the summed squared error."""

    inputs: OutMatrix
    targets: OutMatrix
    n_rows: int
    scale: float


def make_network(sizes: tuple[int, ...], functions: tuple[int, ...]) -> Network:
    """``sizes`` runs from the inputs to the outputs; ``functions`` has one entry fewer."""
    first_unit, first_weight = [0], [0]
    for n_inputs, n_units in pairwise(sizes):
        first_unit.append(first_unit[-1] + n_units * BLOCK)
        first_weight.append(first_weight[-1] + n_units * (n_inputs + 1))
    return Network(
        np.array(sizes[:-1]),
        np.array(functions),
        np.array(first_unit),
        np.array(first_weight),
        aligned_zeros(first_unit[-1]),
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
def _forward(network: Network, weights: Vector, block: Vector) -> None:
    """Fill ``network.values`` from one block of inputs."""
    for layer in range(len(network.functions)):
        inputs = network.values[network.first_unit[layer - 1] :] if layer else block
        n_inputs = network.n_inputs[layer]
        at = network.first_weight[layer]
        for unit in range(network.first_unit[layer], network.first_unit[layer + 1], BLOCK):
            weighted = spread_block(item(weights, at + n_inputs))
            for i in range(n_inputs):
                weighted = fma(item(weights, at + i), load_block(inputs, i * BLOCK), weighted)
            store(network.values, unit, activate(network.functions[layer], weighted))
            at += n_inputs + 1


@inlined
def _backward(network: Network, weights: Vector, block: Vector) -> None:
    """Pass the output units' errors back, and add the block's gradient to ``network.sums``."""
    first_unit, deltas, sums = network.first_unit, network.deltas, network.sums
    last = len(network.functions) - 1
    for layer in range(last, -1, -1):
        inputs = network.values[network.first_unit[layer - 1] :] if layer else block
        n_inputs = network.n_inputs[layer]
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
            delta = through_slope(network.functions[layer], load_block(network.values, unit), error)
            if layer:
                store(deltas, unit, delta)

            # A weight's gradient is its unit's delta times its input, summed over the rows.
            at = (network.first_weight[layer] + j * (n_inputs + 1)) * LANES
            for i in range(n_inputs):
                store(sums, at, add_products(delta, load_block(inputs, i * BLOCK), load(sums, at)))
                at += LANES
            store(sums, at, add_products(delta, spread_block(1.0), load(sums, at)))


@kernel
def loss_and_gradient(network: Network, data: Data, weights: Vector, gradient: OutVector) -> float:
    """One pass over the rows. It skips the backward half if ``gradient`` is empty."""
    first_output = network.first_unit[-2]
    squares = spread(0.0)
    for b in range(len(data.inputs)):
        block = data.inputs[b]
        _forward(network, weights, block)
        present = rows_present(b, data.n_rows)
        for unit in range(0, data.targets.shape[1], BLOCK):
            output = load_block(network.values, first_output + unit)
            error = (output - load_block(data.targets, (b, unit))) * present
            store(network.deltas, first_output + unit, error)
            squares = add_products(error, error, squares)
        if len(gradient):
            _backward(network, weights, block)
    for i in range(len(gradient)):
        gradient[i] = 2 * data.scale * total(load(network.sums, i * LANES))
        store(network.sums, i * LANES, spread(0.0))
    return data.scale * total(squares)


@kernel
def losses(network: Network, data: Data, population: Matrix, result: OutVector) -> None:
    """The loss of each row of ``population``, taken as the weights."""
    for i in range(len(population)):
        result[i] = loss_and_gradient(network, data, population[i], result[:0])


@kernel
def _outputs(network: Network, weights: Vector, inputs: OutMatrix, result: OutMatrix) -> None:
    for b in range(len(inputs)):
        _forward(network, weights, inputs[b])
        for unit in range(0, result.shape[1], BLOCK):
            store(result, (b, unit), load_block(network.values, network.first_unit[-2] + unit))
