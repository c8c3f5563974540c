"""Householder's reduction of a positive semi-definite matrix to Q T Q', with T tridiagonal.

Unlike LAPACK's, it stops once what is left of the matrix is rounding error, which comes early for
a wide Gaussian kernel. Q then has only as many columns as the matrix has rank.
"""

import math
from typing import NamedTuple

from replicate.kernels.bands import Bands, place
from replicate.kernels.compiled import Matrix, OutMatrix, OutVector, inlined, kernel
from replicate.kernels.lanes import (
    BAND,
    LANES,
    Lanes,
    accumulate,
    add_products,
    aligned_zeros,
    fma,
    item,
    load,
    load_band,
    spread,
    spread_band,
    store,
    total,
)


class Reduction(NamedTuple):
    """Q' and T, and room to find them. One serves any number of matrices of its size."""

    basis: OutMatrix  # Q'
    diagonal: OutVector
    off_diagonal: OutVector  # entry k joins k - 1 and k
    reflectors: OutMatrix  # row k is the u of a reflection I - u u'. Its first k entries are zero
    room: OutMatrix
    sums: OutVector  # LANES running sums for each column


def make_reduction(n: int) -> Reduction:
    """For matrices whose ``size`` is ``n``."""
    wide = n + LANES  # rows a power of two apart would crowd each other out of the cache
    shapes = [(n, wide), (n,), (n + 1,), (n + 1, n), (2, n), (n * LANES,)]
    return Reduction(*(aligned_zeros(*shape) for shape in shapes))


@inlined
def _dot(a: OutVector, b: OutVector, first: int) -> float:
    sums = spread(0.0)
    for i in range(first, len(a), BAND):
        sums = add_products(load_band(a, i), load_band(b, i), sums)
    return total(sums)


@kernel
def tridiagonalise(matrix: Bands, negligible: float, into: Reduction) -> int:
    """Reduce ``matrix``, which is overwritten, until the trace of the rest is ``negligible``.

    Returns where the rows of ``into.basis`` end.
    """
    w, product, sums = into.room[0], into.room[1], into.sums
    values, idle, n = matrix
    for k in range(idle, n):
        # The reflection by v takes v w' + w v' from the matrix. That is put off until the pass that
        # multiplies the matrix by the next reflector u, so that each step reads the matrix once.
        v, u, first = into.reflectors[k], into.reflectors[k + 1], k - k % BAND
        for i in range(first, len(u), BAND):
            column = load_band(values, place(i, k))
            store(u, i, fma(-w[k], load_band(v, i), fma(-v[k], load_band(w, i), column)))
        into.diagonal[k] = u[k]
        for i in range(first, k + 1):
            u[i] = 0.0
        if k == n - 1:
            break
        if into.diagonal[k] <= negligible:
            rest = 0.0
            for i in range(k, n):
                rest += values[place(i, i)] - 2 * v[i] * w[i]
            if rest <= negligible:
                break

        length = math.copysign(math.sqrt(_dot(u, u, first)), u[k + 1])
        into.off_diagonal[k + 1] = -length
        u[k + 1] += length
        # A column so short that its squares lose digits needs no reflection.
        scale = 1 / math.sqrt(length * u[k + 1]) if abs(length) > 1e-100 else 0.0
        for i in range(first, len(u), BAND):
            store(u, i, scale * load_band(u, i))

        for i in range(first, len(u), BAND):
            v_rows, w_rows, u_rows = load_band(v, i), load_band(w, i), load_band(u, i)
            row_sums, at = spread_band(0.0), place(i, k + 1)
            for j in range(k + 1, i + BAND):
                column = fma(-item(w, j), v_rows, fma(-item(v, j), w_rows, load_band(values, at)))
                store(values, at, column)
                row_sums = fma(item(u, j), column, row_sums)
                if j < i:  # its mirror image above the diagonal
                    accumulate(sums, j * LANES, column, u_rows)
                at += BAND
            store(product, i, row_sums)
        for j in range(k + 1, len(u)):
            product[j] += total(load(sums, j * LANES))
            store(sums, j * LANES, spread(0.0))
        half = _dot(u, product, first) / 2
        for i in range(first, len(u), BAND):
            store(w, i, fma(-half, load_band(u, i), load_band(product, i)))
    _multiply_out(into.reflectors, idle, k + 1, into.basis)
    return k + 1


@inlined
def _reflect(row: OutVector, at: int, share: float, u: Lanes, next_u: Lanes, sums: Lanes) -> Lanes:
    """Apply one reflector to some lanes of a row, and add their products with the next."""
    values = fma(-share, u, load(row, at))
    store(row, at, values)
    return fma(values, next_u, sums)


@kernel
def _multiply_out(reflectors: Matrix, idle: int, end: int, basis: OutMatrix) -> None:
    """Row j is the unit vector j after the reflections from j down. Four rows share each load."""
    n = reflectors.shape[1]
    for j in range(idle - idle % 4, end, 4):
        for row in range(j, j + 4):
            for i in range(n):
                basis[row, i] = 0.0
            basis[row, row] = 1.0
        shares = (0.0, 0.0, 0.0, 0.0)
        for k in range(j + 4, idle, -1):
            a = b = c = d = spread(0.0)
            for i in range((k - 1) // LANES * LANES, n, LANES):
                u, next_u = load(reflectors, (k, i)), load(reflectors, (k - 1, i))
                a = _reflect(basis[j], i, shares[0], u, next_u, a)
                b = _reflect(basis[j + 1], i, shares[1], u, next_u, b)
                c = _reflect(basis[j + 2], i, shares[2], u, next_u, c)
                d = _reflect(basis[j + 3], i, shares[3], u, next_u, d)
            shares = total(a), total(b), total(c), total(d)
