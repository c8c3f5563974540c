"""Any scikit-learn regressor as a pipeline."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from replicate.contract import Span, Task
from replicate.errors import ReplicateError
from replicate.evaluation.scoring import scored
from replicate.models.returns import OnReturns, RecentReturns

Forecast = Callable[[pd.DataFrame, pd.Timestamp], pd.Series]
SERIES = "the series"


def one_step_task(prices: pd.DataFrame, test_start: pd.Timestamp) -> Task:
    """Learn from every row before ``test_start``, and forecast each close from there on."""
    dates = prices.index
    first = dates.searchsorted(test_start)
    if not 0 < first < len(dates):
        raise ReplicateError("the test must start after the first date, and by the last")
    return Task({SERIES: prices}, Span(dates[0], dates[first - 1]), Span(dates[first], dates[-1]))


def from_regressor(regressor: Any, lags: int = 5) -> Forecast:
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
        A function for `audit`.

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> from replicate.prices.sample import sample_prices
    >>> forecast = from_regressor(Ridge())
    >>> len(forecast(sample_prices("NASDAQ"), pd.Timestamp("2018-01-01")))
    251
    """
    methods = ("fit", "predict", "get_params")
    if isinstance(regressor, type) or not all(hasattr(regressor, name) for name in methods):
        raise ReplicateError(f"{regressor!r} is not a scikit-learn regressor, such as Ridge()")
    if not isinstance(lags, int) or lags < 1:
        raise ReplicateError(f"lags is a whole number from 1 up, not {lags!r}")
    pipeline = OnReturns([regressor], RecentReturns(lags))

    def forecast(prices: pd.DataFrame, test_start: pd.Timestamp) -> pd.Series:
        task = one_step_task(prices, pd.Timestamp(test_start))
        return scored(pipeline(task, 0).forecasts, task.prices).set_index("date")["forecast"]

    return forecast
