"""Linear least squares that is fast when it can be and accurate when it cannot."""

import numpy as np
from scipy.linalg import blas, lapack

from replicate.kernels.compiled import Floats

# Each refinement gains about -log10(condition x 1e-16) digits, so past this they stop paying.
_WORST_CONDITION = 1e14
_MOST_REFINEMENTS = 8


class LeastSquares:
    """Minimises ``|design w - targets|^2 + ridge |w|^2``; of several minima, the shortest."""

    def __init__(self, design: Floats, targets: Floats) -> None:
        self.design, self.targets = design, targets
        self.gram = blas.dsyrk(1.0, design.T)  # the upper triangle of design' design

    def solve(self, ridge: float = 0.0) -> Floats:
        """The weights ``w``."""
        weights = self._by_normal_equations(ridge)
        return self._by_singular_values(ridge) if weights is None else weights

    def _by_normal_equations(self, ridge: float) -> Floats | None:
        """None if the problem is too ill-conditioned for them."""
        gram = self.gram.copy(order="C")
        gram.flat[:: len(gram) + 1] += ridge
        size = gram.trace()  # at least its largest eigenvalue
        factor, failed = lapack.dpotrf(gram.T, lower=True, overwrite_a=True)
        if failed or not np.isfinite(size):
            return None
        inverse_condition, _ = lapack.dpocon(factor, size, uplo="L")
        if not inverse_condition * _WORST_CONDITION > 1:
            return None
        # The Gram matrix squares the condition number. Solving again for what is left of the
        # targets wins the lost digits back.
        weights, residuals = np.zeros(len(gram)), self.targets
        for _ in range(_MOST_REFINEMENTS):
            change, _ = lapack.dpotrs(factor, residuals @ self.design - ridge * weights, lower=True)
            weights += change
            if np.abs(change).max() <= 1e-8 * np.abs(weights).max():
                return weights
            residuals = self.targets - self.design @ weights
        return None

    def _by_singular_values(self, ridge: float) -> Floats:
        design, targets = self.design, self.targets
        if ridge:
            n_weights = design.shape[1]
            design = np.vstack([design, np.sqrt(ridge) * np.eye(n_weights)])
            targets = np.append(targets, np.zeros(n_weights))
        return np.asarray(np.linalg.lstsq(design, targets)[0])
