"""LS-SVR's exact leave-one-out error, for any gamma, from one reduction of the kernel matrix.

With H = K + I / gamma, eta = H^-1 1 and the fitted alpha, the residual of row i when it is left
out is alpha[i] / (H^-1[i, i] - eta[i]^2 / sum(eta)).

Reduce K to Q T Q' with T tridiagonal, and factor T + I / gamma as L D L'. Then H^-1 is the sum of
z z' / d over the rows z of L^-1 Q', and as L is bidiagonal each z follows from the one before. So
each gamma costs one sweep over Q, and no eigenvectors are needed. Where K has low rank, Q has few
columns, and in the directions that they leave out H^-1 is gamma times the identity.
"""

from collections.abc import Sequence

import numpy as np

from replicate.kernels.bands import after_idle, make_bands
from replicate.kernels.compiled import Floats, Matrix, OutCube, Vector, kernel
from replicate.kernels.gaussian import fill_kernel_matrix
from replicate.kernels.lanes import BAND, aligned_zeros, fma, item, load_band, spread_band, store
from replicate.kernels.tridiagonal import Reduction, make_reduction, tridiagonalise


def leave_one_out_errors(X: Floats, y: Floats, gammas: Floats, sigmas: Sequence[float]) -> Floats:
    """The mean squared residual by gamma and sigma; infinite where H is singular to rounding."""
    matrix, negligible = make_bands(len(X)), len(X) * np.finfo(float).eps
    points, reduction = after_idle(matrix, X.T), make_reduction(matrix.size)
    errors = np.empty((len(gammas), len(sigmas)))
    for column, sigma in enumerate(sigmas):
        fill_kernel_matrix(points, sigma, 0.0, matrix)
        rank = tridiagonalise(matrix, negligible, reduction) - matrix.idle
        with np.errstate(all="ignore"):
            errors[:, column] = _errors(reduction, matrix.idle, rank, y, gammas)
        if rank < len(X):
            errors[gammas * negligible >= 1, column] = np.inf
    return np.where(np.isnan(errors), np.inf, errors)


def _errors(reduction: Reduction, idle: int, rank: int, y: Floats, gammas: Floats) -> Floats:
    real = slice(idle, idle + len(y))
    basis = reduction.basis[idle : idle + rank, real]
    sides = np.array([np.ones(len(y)), y])
    basis_sides = sides @ basis.T
    factors = np.empty((len(gammas), rank, 4))
    parts = aligned_zeros(len(gammas), 3, real.stop)
    _factor(reduction.diagonal[real], reduction.off_diagonal[real], *basis_sides, gammas, factors)
    _sweep(reduction.basis[real], factors, parts)
    parts = parts[:, :, real]
    if rank < len(y):
        left_out = np.vstack([1 - np.einsum("ki,ki->i", basis, basis), sides - basis_sides @ basis])
        parts += gammas[:, None, None] * left_out
    inverse_diagonal, eta, nu = parts.transpose(1, 0, 2)  # nu = H^-1 y
    shares = eta / eta.sum(axis=1, keepdims=True)
    residuals = (nu - shares * nu.sum(axis=1, keepdims=True)) / (inverse_diagonal - shares * eta)
    return np.asarray(np.mean(residuals * residuals, axis=1))


@kernel
def _factor(
    diagonal: Vector,
    off_diagonal: Vector,
    basis_ones: Vector,
    basis_y: Vector,
    gammas: Vector,
    factors: OutCube,
) -> None:
    """For each gamma and z: L's entry, 1 / d, z'1 / d and z'y / d. NaN if d is not positive."""
    for g in range(len(gammas)):
        weight, z_ones, z_y = 0.0, 0.0, 0.0
        for k in range(factors.shape[1]):
            multiplier = off_diagonal[k] * weight
            pivot = diagonal[k] + 1 / gammas[g] - multiplier * off_diagonal[k]
            weight = 1 / pivot if pivot > 0 else np.nan
            z_ones = basis_ones[k] - multiplier * z_ones
            z_y = basis_y[k] - multiplier * z_y
            row = factors[g, k]
            row[0], row[1], row[2], row[3] = multiplier, weight, weight * z_ones, weight * z_y


@kernel
def _sweep(basis: Matrix, factors: OutCube, parts: OutCube) -> None:
    """For each gamma, what the basis gives to the diagonal of H^-1, to H^-1 1 and to H^-1 y."""
    for i in range(0, parts.shape[2], BAND):
        for g in range(len(factors)):
            z = inverse_diagonal = eta = nu = spread_band(0.0)
            for k in range(factors.shape[1]):
                z = fma(-item(factors, (g, k, 0)), z, load_band(basis, (k, i)))
                inverse_diagonal = fma(item(factors, (g, k, 1)) * z, z, inverse_diagonal)
                eta = fma(item(factors, (g, k, 2)), z, eta)
                nu = fma(item(factors, (g, k, 3)), z, nu)
            store(parts, (g, 0, i), inverse_diagonal)
            store(parts, (g, 1, i), eta)
            store(parts, (g, 2, i), nu)
