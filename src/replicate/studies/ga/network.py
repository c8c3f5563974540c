"""A network whose starting weights come from a genetic search."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin, clone

from replicate.models.backprop import BackpropNetwork
from replicate.models.genetic import genetic_search
from replicate.seeds import derive_seed


class GeneticStart(RegressorMixin, BaseEstimator):
    """Train ``network`` from the best chromosome of a search with the settings ``search``.

    With no search, it starts from one random chromosome, uniform in [-1, 1].
    """

    def __init__(
        self, network: BackpropNetwork, search: dict | None = None, random_state: int | None = None
    ) -> None:
        self.network = network
        self.search = search
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        error, seed = self.network.loss_function(X, y), derive_seed(self.random_state or 0, "start")
        if self.search is None:
            start = 2 * np.random.default_rng(seed).random(error.n_weights) - 1
            self.n_evaluations_ = 0
        else:
            found = genetic_search(
                error, error.n_weights, vectorized=True, random_state=seed, **self.search
            )
            start, self.n_evaluations_ = found.best, found.n_evaluations
        self.network_ = clone(self.network).set_params(start=start).fit(X, y)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.network_.predict(X)
