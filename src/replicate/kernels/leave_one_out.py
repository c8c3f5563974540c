"""LS-SVR's exact leave-one-out error, for any gamma, from one reduction of the kernel matrix.

With H = K + I / gamma, eta = H^-1 1 and the fitted alpha, the residual of row i when it is left
out is alpha[i] / (H^-1[i, i] - eta[i]^2 / sum(eta)).

Reduce K to Q T Q' with T tridiagonal, and factor T + I / gamma as L D L'. Then H^-1 is the sum of
z z' / d over the rows z of L^-1 Q', and as L is bidiagonal each z follows from the one before. So
each gamma costs one sweep over Q, and no eigenvectors are needed.
"""

import math

from replicate.kernels.compiled import Matrix, OutMatrix, Vector, kernel

ROOM = 4


@kernel
def leave_one_out_error(
    basis: Matrix,
    diagonal: Vector,
    off_diagonal: Vector,
    basis_ones: Vector,
    basis_y: Vector,
    gamma: float,
    room: OutMatrix,
) -> float:
    """The mean squared residual; infinite if H is singular to working precision.

    ``basis`` is Q', ``basis_ones`` and ``basis_y`` are Q'1 and Q'y, and ``room`` is ``ROOM``
    vectors of zeros.
    """
    n = len(basis)
    z, inverse_diagonal, eta, nu = room[0], room[1], room[2], room[3]  # nu = H^-1 y
    pivot, z_ones, z_y, sum_eta, sum_nu = 1.0, 0.0, 0.0, 0.0, 0.0
    for k in range(n):
        coupling = off_diagonal[k - 1] if k else 0.0
        multiplier = coupling / pivot
        pivot = diagonal[k] + 1 / gamma - multiplier * coupling
        if not pivot > 0:
            return math.inf
        z_ones = basis_ones[k] - multiplier * z_ones
        z_y = basis_y[k] - multiplier * z_y
        weight = 1 / pivot
        sum_eta += weight * z_ones * z_ones
        sum_nu += weight * z_y * z_ones
        for i in range(n):
            value = z[i] = basis[k, i] - multiplier * z[i]
            inverse_diagonal[i] += weight * value * value
            eta[i] += weight * z_ones * value
            nu[i] += weight * z_y * value

    squares = 0.0
    for i in range(n):
        alpha = nu[i] - eta[i] * sum_nu / sum_eta
        residual = alpha / (inverse_diagonal[i] - eta[i] * eta[i] / sum_eta)
        squares += residual * residual
    return squares / n
