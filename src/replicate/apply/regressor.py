"""Any scikit-learn regressor as a pipeline."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Number
from typing import Any, Protocol

import pandas as pd

from replicate.contract import Span, Task
from replicate.errors import ReplicateError
from replicate.models.returns import OnReturns, RecentReturns

Forecast = Callable[[pd.DataFrame, pd.Timestamp], pd.Series]
SERIES = "the series"


class Regressor(Protocol):
    def fit(self, X: Any, y: Any) -> Any: ...

    def predict(self, X: Any) -> Any: ...


@dataclass(frozen=True)
class _OnRecentReturns:
    regressor: Regressor
    lags: int

    def __call__(self, prices: pd.DataFrame, test_start: pd.Timestamp) -> pd.Series:
        task = one_step_task(prices, pd.Timestamp(test_start))
        forecasts = OnReturns([self.regressor], RecentReturns(self.lags))(task, 0).forecasts
        dates = prices.index[task.origins(SERIES) + 1]
        return pd.Series(forecasts["forecast"].to_numpy(), dates, name="forecast")


def as_forecast(model: Any, lags: int | None = None) -> Forecast:
    """A function as it is, and a regressor as a function."""
    if hasattr(model, "fit"):
        return from_regressor(model) if lags is None else from_regressor(model, lags)
    if not callable(model):
        raise ReplicateError(
            "a pipeline is a function forecast(prices, test_start) or a scikit-learn regressor, "
            f"not {type(model).__name__}"
        )
    if lags is not None:
        raise ReplicateError("lags is a setting for a regressor; a function chooses its own inputs")
    return model


def is_scikit_learns(value: object) -> bool:
    """An estimator with none of a reader's code in it has no way to look ahead.

    It is fitted on earlier rows alone, and scikit-learn's own predict each row apart.
    """

    def is_harmless(part: object) -> bool:
        if isinstance(part, list | tuple):
            return all(map(is_harmless, part))
        return isinstance(part, str | Number | None) or is_scikit_learns(part)

    if not (type(value).__module__.startswith("sklearn.") and hasattr(value, "get_params")):
        return False
    return all(map(is_harmless, value.get_params(deep=False).values()))


def one_step_task(prices: pd.DataFrame, test_start: pd.Timestamp) -> Task:
    """Learn from every row before ``test_start``, and forecast each close from there on."""
    dates = prices.index
    first = dates.searchsorted(test_start)
    if not 0 < first < len(dates):
        raise ReplicateError("the test must start after the first date, and by the last")
    return Task({SERIES: prices}, Span(dates[0], dates[first - 1]), Span(dates[first], dates[-1]))


def from_regressor(regressor: Regressor, lags: int = 5) -> Forecast:
    """Make a leak-free ``forecast(prices, test_start)`` of a scikit-learn regressor.

    A copy of the regressor learns the next return from the last few, all standardised, on the
    rows before ``test_start``. A ``random_state`` that is unset becomes 0.

    Parameters
    ----------
    regressor : estimator
        With ``fit``, ``predict`` and ``get_params``.
    lags : int
        How many returns it reads.

    Returns
    -------
    callable
        A function for `audit`, `run` or `sweep`, which make one of a regressor by themselves.

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> from replicate.prices.sample import sample_prices
    >>> forecast = from_regressor(Ridge())
    >>> len(forecast(sample_prices("NASDAQ"), pd.Timestamp("2018-01-01")))
    251
    """
    methods = ("fit", "predict", "get_params")
    is_estimator = all(hasattr(regressor, name) for name in methods)
    if isinstance(regressor, type) or not is_estimator or hasattr(regressor, "predict_proba"):
        raise ReplicateError(f"{regressor!r} is not a scikit-learn regressor, such as Ridge()")
    if not isinstance(lags, int) or lags < 1:
        raise ReplicateError(f"lags is a whole number from 1 up, not {lags!r}")
    return _OnRecentReturns(regressor, lags)
