"""Least-squares support vector regression."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin

from replicate.errors import ReplicateError
from replicate.kernels import cholesky, rbf
from replicate.kernels.bands import after_idle, make_bands
from replicate.kernels.compiled import Floats
from replicate.kernels.gaussian import fill_kernel_matrix
from replicate.kernels.leave_one_out import leave_one_out_errors
from replicate.models import checks

MOST_ROWS = 10_000


class LSSVR(RegressorMixin, BaseEstimator):
    r"""Kernel regression in which every training row is a support vector.

    .. math::

        \begin{bmatrix} 0 & 1^\top \\ 1 & K + I / \gamma \end{bmatrix}
        \begin{bmatrix} b \\ \alpha \end{bmatrix} = \begin{bmatrix} 0 \\ y \end{bmatrix},
        \qquad K_{ij} = \exp\left(-\frac{|x_i - x_j|^2}{2 \sigma^2}\right)

    Memory grows with the square of the rows and time with the cube, so more than 10,000 rows
    (400 MB) are refused.

    Parameters
    ----------
    gamma
        :math:`\gamma`: the larger, the closer the fit.
    sigma
        :math:`\sigma`, the kernel's width.

    Attributes
    ----------
    dual_coef_
        :math:`\alpha`.
    intercept_
        :math:`b`.
    support_vectors_
        The training rows.
    sigma_
        The width that it was fitted with.
    diverged_
        Whether the solution is not finite.

    Examples
    --------
    >>> model = LSSVR(gamma=1e6, sigma=1.0).fit([[0], [1], [2]], [0, 1, 4])
    >>> model.predict([[1], [2]]).round(3)
    array([1., 4.])
    """

    def __init__(self, gamma: float = 1.0, sigma: float = 1.0) -> None:
        self.gamma = gamma
        self.sigma = sigma

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Solve the linear system."""
        X, y = checks.training_data(self, X, y)
        gamma = checks.positive("gamma", self.gamma)
        sigma = checks.positive("sigma", self.sigma)
        _check_size(X)
        matrix = make_bands(len(X))
        scales = np.empty(matrix.size)
        fill_kernel_matrix(after_idle(matrix, X.T), sigma, 1 / gamma, matrix)
        cholesky.factor(matrix, scales)
        if np.isnan(scales[-1]):
            raise ReplicateError(
                f"At gamma={gamma:g} the system is singular. Lower gamma or sigma."
            )
        sides = after_idle(matrix, np.array([np.ones(len(y)), y]))
        cholesky.solve(matrix, scales, sides)
        eta, nu = sides[:, matrix.idle :]
        with np.errstate(all="ignore"):
            self.intercept_ = float(nu.sum() / eta.sum())
            self.dual_coef_ = nu - self.intercept_ * eta
        self.support_vectors_, self.sigma_ = X.copy(), sigma
        self.diverged_ = not np.isfinite(self.dual_coef_).all()
        return self

    def predict(self, X: ArrayLike) -> Floats:
        r""":math:`b + \sum_i \alpha_i K(x, x_i)` for each row."""
        X = checks.prediction_data(self, X, "dual_coef_")
        widths = np.full(len(self.dual_coef_), self.sigma_)
        table = rbf.make_table(self.dual_coef_, widths, self.support_vectors_, self.intercept_)
        return rbf.outputs(table, X)


def leave_one_out_grid(X: ArrayLike, y: ArrayLike, gammas: ArrayLike, sigmas: ArrayLike) -> Floats:
    """The exact leave-one-out mean squared error of ``LSSVR`` for each pair of settings.

    Parameters
    ----------
    X, y
        The training rows, two or more.
    gammas, sigmas
        The values to try. Each sigma costs one matrix reduction, and gammas next to nothing.

    Returns
    -------
    :
        A row for each gamma and a column for each sigma; infinite where the system is singular.

    Examples
    --------
    >>> leave_one_out_grid([[0], [1]], [0, 2], gammas=[1, 10], sigmas=[1]).round(6)
    array([[4.],
           [4.]])
    """
    X, y = checks.training_data(LSSVR(), X, y)
    gammas = [checks.positive("gamma", gamma) for gamma in checks.finite_vector("gammas", gammas)]
    sigmas = [checks.positive("sigma", sigma) for sigma in checks.finite_vector("sigmas", sigmas)]
    if len(X) < 2:
        raise ReplicateError("Leaving one row out needs at least two.")
    _check_size(X)
    return leave_one_out_errors(X, y, np.array(gammas), sigmas)


def _check_size(X: Floats) -> None:
    if len(X) > MOST_ROWS:
        raise ReplicateError(
            f"LS-SVR takes at most {MOST_ROWS:,} rows, as it solves a dense system with one "
            f"equation for each; got {len(X):,}. Train on a shorter span."
        )
