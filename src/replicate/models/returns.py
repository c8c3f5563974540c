"""Any regressor as a leak-free pipeline on returns, tuned on the past."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.base import clone

from replicate.contract import Result, SeriesForecast, Task, each_series
from replicate.errors import ReplicateError
from replicate.models.scaling import Scale

Features = Callable[[pd.DataFrame], np.ndarray]
"""One row of inputs for each row of a price table, from that row and earlier ones alone."""

HISTORY = 100
"""Rows before the training span that features may reach back into."""
MIN_EXAMPLES = 20


def returns(table: pd.DataFrame, column: str = "close") -> np.ndarray:
    """Each row's change in ``column`` over the previous close; NaN in the first row."""
    change = table[column].to_numpy()[1:] / table["close"].to_numpy()[:-1] - 1
    return np.concatenate([[np.nan], change])


def lagged(values: np.ndarray, lags: int) -> np.ndarray:
    """Row ``t`` holds the ``lags`` values that end at ``t``, oldest first; NaN where too early."""
    return sliding_window_view(np.concatenate([np.full(lags - 1, np.nan), values]), lags)


def moving_average(values: np.ndarray, bars: int) -> np.ndarray:
    """The mean of the ``bars`` values that end at each row; NaN where too early."""
    return lagged(values, bars).mean(axis=1)


def relative_to_average(values: np.ndarray, bars: int) -> np.ndarray:
    """How far each value lies from its moving average, as a share of it."""
    average = moving_average(values, bars)
    return (values - average) / np.where(average == 0, 1, average)


def compound(last: np.ndarray, step_returns: np.ndarray) -> np.ndarray:
    """Price paths from each origin's last close and the returns of the steps after it."""
    return last[:, None] * np.cumprod(1 + step_returns.reshape(len(last), -1), axis=1)


@dataclass(frozen=True)
class RecentReturns:
    """Features: the last few close-to-close returns."""

    lags: int = 5

    def __call__(self, table: pd.DataFrame) -> np.ndarray:
        return lagged(returns(table), self.lags)


def best_on_the_last_fifth(candidates: Sequence[Any], X: np.ndarray, y: np.ndarray) -> Any:
    """The candidate with the least error on the last fifth of the rows, fitted on the rest."""
    if len(candidates) == 1:
        return candidates[0]
    split = len(y) * 4 // 5
    guesses = [clone(model).fit(X[:split], y[:split]).predict(X[split:]) for model in candidates]
    with np.errstate(over="ignore", invalid="ignore"):  # a candidate may diverge
        errors = [np.mean((guess - y[split:]) ** 2) for guess in guesses]
    return candidates[int(np.nan_to_num(errors, nan=np.inf).argmin())]


@dataclass(frozen=True)
class OnReturns:
    """A pipeline that forecasts returns from standardised features and compounds them.

    Parameters
    ----------
    candidates
        Regressors; the one that does best on the last fifth of the training span is refitted.
    features
        Makes the inputs.
    iterate
        Reach later steps by feeding each forecast back as the newest return, rather than by
        fitting one output a step. The features must then be recent returns.
    """

    candidates: Sequence[Any]
    features: Features = RecentReturns()
    iterate: bool = False

    def __call__(self, task: Task, seed: int) -> Result:
        return each_series(task, lambda series: self._forecast(task, series, seed))

    def _forecast(self, task: Task, series: str, seed: int) -> SeriesForecast:
        origins, rows = task.origins(series), task.train_rows(series)
        start = max(0, rows.start - HISTORY)
        table = task.prices[series].iloc[start : max(origins[-1] + 1, rows.stop)]
        inputs = self.features(table)
        outputs = 1 if self.iterate else task.horizon
        known = np.arange(max(rows.start - 1, 0), rows.stop - outputs) - start
        known = known[np.isfinite(inputs[known]).all(axis=1)]
        if len(known) < MIN_EXAMPLES:
            raise ReplicateError(f"{series} has too few rows before the test period to learn from")
        ahead = returns(table, task.target)[known[:, None] + np.arange(1, outputs + 1)]
        x_scale, y_scale = Scale.standard(inputs[known]), Scale.standard(ahead.ravel())
        X, y = x_scale.apply(inputs[known]), y_scale.apply(ahead[:, 0] if outputs == 1 else ahead)
        seeded = [_seeded(model, seed) for model in self.candidates]
        model = best_on_the_last_fifth(seeded, X, y).fit(X, y)

        def predict(features: np.ndarray) -> np.ndarray:
            return y_scale.undo(model.predict(x_scale.apply(features))).reshape(len(origins), -1)

        now = inputs[origins - start]
        steps = [predict(now)]
        for _ in range(task.horizon - outputs):
            now = np.hstack([now[:, 1:], steps[-1]])
            steps.append(predict(now))
        last = table["close"].to_numpy()[origins - start]
        return SeriesForecast(origins, compound(last, np.hstack(steps)))


def _seeded(model: Any, seed: int) -> Any:
    unset = [
        name
        for name, value in model.get_params().items()
        if name.endswith("random_state") and value is None
    ]
    return clone(model).set_params(**dict.fromkeys(unset, seed))
