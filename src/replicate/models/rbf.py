"""The radial basis function network."""

import warnings
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_array

from replicate.errors import ReplicateError
from replicate.kernels import rbf
from replicate.kernels.compiled import Floats
from replicate.kernels.gaussian import bumps
from replicate.models import checks
from replicate.models.least_squares import LeastSquares


class RBFNetwork(RegressorMixin, BaseEstimator):
    r"""One layer of Gaussian units, with every parameter tuned by gradient descent.

    .. math:: \hat y = b + \sum_j w_j \exp\left(-\frac{|x - c_j|^2}{2 s_j^2}\right)

    Each epoch is one step on half the mean squared error, in :math:`w`, :math:`b`, :math:`c` and
    :math:`s` together.

    Parameters
    ----------
    centres
        A matrix with a row for each centre, or how many to find by k-means (at most one a row).
    width
        Every :math:`s_j` at the start.
    weights
        :math:`w` at the start: ``"least-squares"`` (which fits :math:`b` too), ``"random"``
        (uniform within one over the square root of the number of centres) or a vector.
    bias
        :math:`b` at the start, unless it is fitted.
    rate, epochs
        The size of the steps and their number, which may be 0.
    backtrack
        Drop a step that raises the error, and halve the rate.
    random_state
        Seeds k-means and random weights.
    ridge
        Least squares adds this times the sum of the squares of :math:`w` and :math:`b`. Without
        it, wide units get huge weights that cancel.

    Attributes
    ----------
    weights_
        :math:`w`.
    bias_
        :math:`b`.
    centres_
        :math:`c`, a row each.
    widths_
        :math:`s`.
    loss_curve_
        The loss before training and after each epoch run.
    diverged_
        Whether the loss or a parameter stopped being finite. Every prediction is then NaN.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.linspace(0, 6, 50)[:, None]
    >>> network = RBFNetwork(centres=8, random_state=0).fit(X, np.sin(X[:, 0]))
    >>> network.predict([[np.pi / 2]]).round(1)
    array([1.])
    """

    def __init__(
        self,
        centres: int | ArrayLike = 20,
        width: float = 1.0,
        weights: str | ArrayLike = "least-squares",
        bias: float = 0.0,
        rate: float = 0.05,
        epochs: int = 100,
        backtrack: bool = True,
        random_state: Any = None,
        ridge: float = 0.0,
    ) -> None:
        self.centres = centres
        self.width = width
        self.weights = weights
        self.bias = bias
        self.rate = rate
        self.epochs = epochs
        self.backtrack = backtrack
        self.random_state = random_state
        self.ridge = ridge

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Place the units, set the first weights, and descend."""
        X, y = checks.training_data(self, X, y)
        rate = checks.positive("rate", self.rate)
        epochs = checks.whole_number("epochs", self.epochs, 0)
        centres = self._first_centres(X)
        widths = np.full(len(centres), checks.positive("width", self.width))
        weights, bias = self._first_weights(centres, widths, X, y)

        table = rbf.make_table(weights, widths, centres, bias)
        table, self.loss_curve_ = rbf.train(table, X, y, rate, epochs, self.backtrack)
        self.weights_, self.bias_ = table[:-1, rbf.WEIGHT], float(table[-1, rbf.WEIGHT])
        # Only a width's square matters, so descent may carry it below zero.
        self.centres_, self.widths_ = table[:-1, rbf.CENTRE :], np.abs(table[:-1, rbf.WIDTH])
        self.diverged_ = not (np.isfinite(self.loss_curve_[-1]) and np.isfinite(table).all())
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """The output for each row."""
        X = checks.prediction_data(self, X, "weights_")
        if self.diverged_:
            return np.full(len(X), np.nan)
        return rbf.outputs(
            rbf.make_table(self.weights_, self.widths_, self.centres_, self.bias_), X
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # No one width suits all data, and 1 is too narrow for scikit-learn's ten-column check.
        tags.regressor_tags.poor_score = True
        return tags

    def _first_centres(self, X: Floats) -> Floats:
        if np.ndim(self.centres) == 0:
            count = checks.whole_number("centres", self.centres, 1)
            return kmeans_centres(X, min(count, len(X)), self.random_state)
        centres = check_array(self.centres, dtype=np.float64, input_name="centres")
        if centres.shape[1] != X.shape[1]:
            raise ReplicateError(f"centres has {centres.shape[1]} columns, but X has {X.shape[1]}.")
        return centres

    def _first_weights(
        self, centres: Floats, widths: Floats, X: Floats, y: Floats
    ) -> tuple[Floats, float]:
        bias, n_units = checks.number("bias", self.bias), len(centres)
        if not isinstance(self.weights, str):
            return checks.finite_vector("weights", self.weights, n_units), bias
        if checks.one_of("weights", self.weights, ("least-squares", "random")) == "random":
            draws = np.random.default_rng(self.random_state).random(n_units)
            return (2 * draws - 1) / np.sqrt(n_units), bias
        design = np.vstack([bumps(centres, widths, X), np.ones(len(X))]).T
        solution = LeastSquares(design, y).solve(checks.number("ridge", self.ridge, 0))
        return solution[:-1], solution[-1]


def kmeans_centres(X: ArrayLike, k: int, random_state: Any = None) -> Floats:
    """The ``k`` centres that one run of scikit-learn's k-means finds, as rows.

    Examples
    --------
    >>> sorted(kmeans_centres([[0], [2], [10], [12]], 2, random_state=0).ravel().tolist())
    [1.0, 11.0]
    """
    from sklearn.cluster import KMeans  # slow to import, and most fits are given their centres

    # Given None, scikit-learn would draw from NumPy's global generator.
    if not isinstance(random_state, Integral):
        random_state = int(np.random.default_rng(random_state).integers(2**32))
    with warnings.catch_warnings():
        # Fewer distinct rows than centres: least squares copes with the repeats.
        warnings.simplefilter("ignore", ConvergenceWarning)
        return KMeans(k, n_init=1, random_state=random_state).fit(X).cluster_centers_
