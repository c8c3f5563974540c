"""Gaussian bumps, exp(-|x - centre|^2 / (2 width^2)), as LS-SVR and the RBF network use them."""

import numpy as np

from replicate.kernels.blocks import to_blocks
from replicate.kernels.compiled import Floats, Matrix, OutMatrix, OutVector, Vector, inlined, kernel
from replicate.kernels.elementary import EXP, apply
from replicate.kernels.lanes import BLOCK, Lanes, fma, item, load_block, spread_block, store


@inlined
def squared_distances(block: Vector, centre: Vector) -> Lanes:
    """From each row of a block to one centre."""
    squares = spread_block(0.0)
    for i in range(len(centre)):
        gap = load_block(block, i * BLOCK) - item(centre, i)
        squares = fma(gap, gap, squares)
    return squares


def bumps(centres: Floats, widths: Floats, rows: Floats, *, upper_only: bool = False) -> Floats:
    """``result[c, r]`` is centre c's bump at row r. With ``upper_only``, only for r >= c."""
    result = np.zeros((len(centres), len(rows)))
    blocks = to_blocks(rows)
    room = np.empty(len(blocks) * BLOCK)
    _bumps(np.ascontiguousarray(centres), widths, blocks, upper_only, room, result)
    return result


@kernel
def _bumps(
    centres: Matrix,
    widths: Vector,
    blocks: Matrix,
    upper_only: bool,
    room: OutVector,
    result: OutMatrix,
) -> None:
    for c in range(len(centres)):
        first = c if upper_only else 0
        factor = -0.5 / (widths[c] * widths[c])
        for b in range(first // BLOCK, len(blocks)):
            store(room, b * BLOCK, factor * squared_distances(blocks[b], centres[c]))
        apply(EXP, room[first // BLOCK * BLOCK :])
        source, target = room[first:], result[c][first:]
        for r in range(len(target)):
            target[r] = source[r]
