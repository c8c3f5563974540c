"""A radial basis function network, and gradient descent on all its parameters.

The parameters are a table with a row for each unit (its weight, its width, then its centre), and
a last row that starts with the bias.
"""

import math

import numpy as np

from replicate.kernels.blocks import rows_present, to_blocks, to_rows
from replicate.kernels.compiled import (
    Floats,
    Matrix,
    OutCube,
    OutMatrix,
    OutVector,
    Vector,
    inlined,
    kernel,
)
from replicate.kernels.elementary import EXP, apply
from replicate.kernels.gaussian import squared_distances
from replicate.kernels.lanes import (
    BLOCK,
    LANES,
    Lanes,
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

WEIGHT, WIDTH, CENTRE = range(3)


def make_table(weights: Floats, widths: Floats, centres: Floats, bias: float) -> Floats:
    """The parameters as one table."""
    table = np.zeros((len(centres) + 1, CENTRE + centres.shape[1]))
    table[:-1, WEIGHT], table[:-1, WIDTH], table[:-1, CENTRE:] = weights, widths, centres
    table[-1, WEIGHT] = bias
    return table


def outputs(table: Floats, rows: Floats) -> Floats:
    """The network's output for each row."""
    blocks = to_blocks(rows)
    result = np.empty((len(blocks), BLOCK))
    _outputs(table, blocks, _room(table), result)
    return to_rows(result, len(rows))[:, 0]


def train(
    table: Floats, rows: Floats, targets: Floats, rate: float, epochs: int, backtrack: bool
) -> tuple[Floats, Floats]:
    """The table after descent, and half the mean squared error before it and after each epoch."""
    data = (to_blocks(rows), to_blocks(targets[:, None]), len(rows))
    room, sums = _room(table), aligned_zeros(*table.shape, LANES)

    def loss_and_gradient(table: Floats) -> tuple[float, Floats]:
        gradient = np.zeros_like(table)
        return _loss_and_gradient(table, *data, room, sums, gradient), gradient

    loss, gradient = loss_and_gradient(table)
    curve = [loss]
    with np.errstate(all="ignore"):
        while len(curve) <= epochs and math.isfinite(loss):
            trial = table - rate * gradient
            trial_loss, trial_gradient = loss_and_gradient(trial)
            if trial_loss <= loss or not backtrack:
                table, loss, gradient = trial, trial_loss, trial_gradient
            else:
                rate /= 2
            curve.append(loss)
    return table, np.array(curve)


def _room(table: Floats) -> Floats:
    """For each unit's bump, and its squared distances, on one block."""
    return aligned_zeros(2, (len(table) - 1) * BLOCK)


@inlined
def _forward(table: Matrix, block: Vector, bumps: OutVector, squares: OutVector) -> Lanes:
    n_units = len(table) - 1
    output = spread_block(table[n_units, WEIGHT])
    for unit in range(n_units):
        at, width = unit * BLOCK, table[unit, WIDTH]
        square = squared_distances(block, table[unit][CENTRE:])
        store(squares, at, square)
        store(bumps, at, square * (-0.5 / (width * width)))
    apply(EXP, bumps)
    for unit in range(n_units):
        output = fma(table[unit, WEIGHT], load_block(bumps, unit * BLOCK), output)
    return output


@kernel
def _outputs(table: Matrix, blocks: Matrix, room: OutMatrix, result: OutMatrix) -> None:
    for b in range(len(blocks)):
        store(result, (b, 0), _forward(table, blocks[b], room[0], room[1]))


@kernel
def _loss_and_gradient(
    table: Matrix,
    blocks: Matrix,
    targets: Matrix,
    n_rows: int,
    room: OutMatrix,
    sums: OutCube,
    gradient: OutMatrix,
) -> float:
    """For error e and a unit's bump p, weight w and width s, the gradient is the mean of:

    e p for w,  e p w |x - centre|^2 / s^3 for s,  and e p w (x - centre) / s^2 for the centre.
    """
    bumps, squares = room[0], room[1]
    n_units, n_columns = len(table) - 1, table.shape[1]
    squared_errors = spread(0.0)
    for b in range(len(blocks)):
        output = _forward(table, blocks[b], bumps, squares)
        error = (output - load_block(targets, (b, 0))) * rows_present(b, n_rows)
        squared_errors = add_products(error, error, squared_errors)
        accumulate(sums, (n_units, WEIGHT, 0), error, spread_block(1.0))
        for unit in range(n_units):
            share = error * load_block(bumps, unit * BLOCK)
            accumulate(sums, (unit, WEIGHT, 0), share, spread_block(1.0))
            accumulate(sums, (unit, WIDTH, 0), share, load_block(squares, unit * BLOCK))
            for column in range(CENTRE, n_columns):
                x = load_block(blocks, (b, (column - CENTRE) * BLOCK))
                accumulate(sums, (unit, column, 0), share, x - item(table, (unit, column)))

    for unit in range(n_units + 1):
        for column in range(n_columns):
            gradient[unit, column] = total(load(sums, (unit, column, 0))) / n_rows
            store(sums, (unit, column, 0), spread(0.0))
    for unit in range(n_units):
        weight, width = table[unit, WEIGHT], table[unit, WIDTH]
        gradient[unit, WIDTH] *= weight / (width * width * width)
        for column in range(CENTRE, n_columns):
            gradient[unit, column] *= weight / (width * width)
    return 0.5 * total(squared_errors) / n_rows
