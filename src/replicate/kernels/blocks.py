"""Rows regrouped so that one column of ``BLOCK`` consecutive rows can be loaded as lanes."""

import numpy as np

from replicate.kernels.compiled import Floats, OutMatrix, Strided, inlined, kernel
from replicate.kernels.lanes import BLOCK, Lanes, aligned_zeros, load_block, padded

_ONES_THEN_ZEROS = np.repeat([1.0, 0.0], BLOCK)


def to_blocks(rows: Floats) -> Floats:
    """Column c of block b starts at ``[b, c * BLOCK]``. Zeros fill up the last block."""
    blocks = aligned_zeros(padded(len(rows), BLOCK) // BLOCK, rows.shape[1] * BLOCK)
    _regroup(rows, blocks)
    return blocks


def to_rows(blocks: Floats, n_rows: int) -> Floats:
    """The inverse of ``to_blocks``."""
    n_columns = blocks.shape[1] // BLOCK
    return blocks.reshape(-1, n_columns, BLOCK).transpose(0, 2, 1).reshape(-1, n_columns)[:n_rows]


@inlined
def rows_present(block: int, n_rows: int) -> Lanes:
    """1 for each real row of a block, and 0 for each that only fills it up."""
    return load_block(_ONES_THEN_ZEROS, max(0, (block + 1) * BLOCK - n_rows))


@kernel
def _regroup(rows: Strided, blocks: OutMatrix) -> None:
    for row in range(len(rows)):
        for column in range(rows.shape[1]):
            blocks[row // BLOCK, column * BLOCK + row % BLOCK] = rows[row, column]
