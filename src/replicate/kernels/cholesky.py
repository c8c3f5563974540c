"""A positive definite system, solved by Cholesky's L L'.

LAPACK's takes the whole square, and on a few hundred rows runs at half the multipliers' rate.
"""

import math

from replicate.kernels.bands import Bands, place
from replicate.kernels.compiled import OutMatrix, OutVector, inlined, kernel
from replicate.kernels.lanes import BAND, WIDE, fma, item, load_band, store, total

_COLUMNS = 4 if WIDE else 2  # of a band, that stay in registers
_WIDTH, _DEPTH = 1024, 256  # the rows and columns of L that are used again while in the cache


@inlined
def _subtract(values: OutVector, band: int, column: int, first: int, end: int) -> None:
    """Take from ``_COLUMNS`` columns of a band what L's columns ``range(first, end)`` explain."""
    at, own, other = place(band, column), place(band, 0), place(column, 0)
    a, b = load_band(values, at), load_band(values, at + BAND)
    if WIDE:
        c, d = load_band(values, at + 2 * BAND), load_band(values, at + 3 * BAND)
    for k in range(first * BAND, end * BAND, BAND):
        x = load_band(values, own + k)
        a, b = fma(-item(values, other + k), x, a), fma(-item(values, other + k + 1), x, b)
        if WIDE:
            c, d = fma(-item(values, other + k + 2), x, c), fma(-item(values, other + k + 3), x, d)
    store(values, at, a)
    store(values, at + BAND, b)
    if WIDE:
        store(values, at + 2 * BAND, c)
        store(values, at + 3 * BAND, d)


@inlined
def _finish(values: OutVector, band: int, first: int, end: int, scales: OutVector) -> None:
    """Turn a few columns of a band into L's, once all the columns before them are subtracted."""
    for column in range(first, end):
        x = load_band(values, place(band, column))
        for k in range(first, column):
            x = fma(-item(values, place(column, k)), load_band(values, place(band, k)), x)
        if column >= band:
            store(values, place(band, column), x)
            pivot = values[place(column, column)]
            scales[column] = 1 / math.sqrt(pivot) if pivot > 0 else math.nan
        store(values, place(band, column), scales[column] * x)


@kernel
def factor(matrix: Bands, scales: OutVector) -> None:
    """Overwrite ``matrix`` with L, and ``scales`` with one over L's diagonal.

    If the matrix is not positive definite, the last scale is NaN.
    """
    values, idle, size = matrix
    for left in range(0, size, _WIDTH):
        for first in range(0, left + _WIDTH, _DEPTH):
            for band in range(max(left, first), size, BAND):
                for j in range(max(left, first), min(left + _WIDTH, band + BAND), _COLUMNS):
                    _subtract(values, band, j, max(first, idle), min(j, first + _DEPTH))
                    if j < first + _DEPTH:
                        _finish(values, band, max(j, idle), j + _COLUMNS, scales)


@kernel
def solve(lower: Bands, scales: OutVector, sides: OutMatrix) -> None:
    """Overwrite each row of ``sides`` with the x for which L L' x equals it."""
    values, idle, size = lower
    for band in range(0, size, BAND):
        first = max(band, idle)
        for side in range(len(sides)):
            x = sides[side]
            rest = load_band(x, band)
            for k in range(idle, band):
                rest = fma(-item(x, k), load_band(values, place(band, k)), rest)
            store(x, band, rest)
            for k in range(first, band + BAND):
                x[k] *= scales[k]
                for row in range(k + 1, band + BAND):
                    x[row] -= values[place(row, k)] * x[k]
    for band in range(size - BAND, -1, -BAND):
        first = max(band, idle)
        for side in range(len(sides)):
            x = sides[side]
            for row in range(band + BAND - 1, first - 1, -1):
                x[row] *= scales[row]
                for k in range(first, row):
                    x[k] -= values[place(row, k)] * x[row]
            known = load_band(x, band)
            for k in range(idle, band):
                x[k] -= total(known * load_band(values, place(band, k)))
