"""A symmetric matrix as its lower triangle, in bands of ``BAND`` rows that load as lanes.

A band runs column after column, to the end of its square on the diagonal. Idle rows of any finite
values make the bands whole. They come first, where they cost least, and every index counts them.

``BAND`` depends on the CPU, and so may the last digits of a sum across a band.
"""

from typing import NamedTuple

from replicate.kernels.compiled import Floats, OutVector, inlined
from replicate.kernels.lanes import BAND, aligned_zeros, padded


class Bands(NamedTuple):
    """The matrix proper is the rows and columns ``range(idle, size)``."""

    values: OutVector
    idle: int
    size: int


def make_bands(n_rows: int) -> Bands:
    """A matrix of zeros."""
    size = padded(n_rows, BAND)
    return Bands(aligned_zeros(size * (size + BAND) // 2), size - n_rows, size)


def after_idle(matrix: Bands, vectors: Floats) -> Floats:
    """Each row of ``vectors``, with a zero before it for each idle row."""
    result = aligned_zeros(len(vectors), matrix.size)
    result[:, matrix.idle :] = vectors
    return result


@inlined
def place(row: int, column: int) -> int:
    """Where an entry is in ``values``."""
    first = row - row % BAND
    return first * (first + BAND) // 2 + column * BAND + row % BAND
