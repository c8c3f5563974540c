"""Gaussian bumps, exp(-|x - centre|^2 / (2 width^2)), as LS-SVR and the RBF network use them."""

import numpy as np

from replicate.kernels.bands import Bands, place
from replicate.kernels.blocks import to_blocks
from replicate.kernels.compiled import Floats, Matrix, OutMatrix, Vector, inlined, kernel
from replicate.kernels.elementary import EXP, apply
from replicate.kernels.lanes import (
    BAND,
    BLOCK,
    Lanes,
    fma,
    item,
    load_band,
    load_block,
    spread_band,
    spread_block,
    store,
)


@inlined
def squared_distances(block: Vector, centre: Vector) -> Lanes:
    """From each row of a block to one centre."""
    squares = spread_block(0.0)
    for i in range(len(centre)):
        gap = load_block(block, i * BLOCK) - item(centre, i)
        squares = fma(gap, gap, squares)
    return squares


def bumps(centres: Floats, widths: Floats, rows: Floats) -> Floats:
    """``result[c, r]`` is centre c's bump at row r."""
    blocks = to_blocks(rows)
    result = np.empty((len(centres), len(blocks) * BLOCK))
    _bumps(np.ascontiguousarray(centres), widths, blocks, result)
    return result[:, : len(rows)]


@kernel
def _bumps(centres: Matrix, widths: Vector, blocks: Matrix, result: OutMatrix) -> None:
    for c in range(len(centres)):
        factor = -0.5 / (widths[c] * widths[c])
        for b in range(len(blocks)):
            store(result, (c, b * BLOCK), factor * squared_distances(blocks[b], centres[c]))
        apply(EXP, result[c])


@kernel
def fill_kernel_matrix(points: Matrix, width: float, ridge: float, matrix: Bands) -> None:
    """The bump of each point at every other, plus ``ridge`` on the diagonal. Points are columns."""
    width = min(max(width, 1e-150), 1e150)  # or zero would meet infinity
    factor = -0.5 / (width * width)
    for band in range(0, matrix.size, BAND):
        for j in range(band + BAND):
            squares = spread_band(0.0)
            for i in range(len(points)):
                gap = load_band(points, (i, band)) - item(points, (i, j))
                squares = fma(gap, gap, squares)
            store(matrix.values, place(band, j), factor * squares)
        apply(EXP, matrix.values[place(band, 0) : place(band + BAND, 0)])
        for j in range(band, band + BAND):
            matrix.values[place(j, j)] += ridge
