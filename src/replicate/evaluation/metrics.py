"""Scores of a table of scored forecasts. A forecast that is not a number is infinitely wrong."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd


def errors(table: pd.DataFrame, column: str = "forecast") -> pd.Series:
    """How far each forecast is from the actual value."""
    return (table[column] - table["actual"]).abs().fillna(np.inf)


def rmse(table: pd.DataFrame, column: str = "forecast") -> float:
    """The root mean squared error of a table from `scored`, in the prices' units."""
    return float(np.sqrt((errors(table, column) ** 2).mean()))


def mae(table: pd.DataFrame, column: str = "forecast") -> float:
    return float(errors(table, column).mean())


def mape(table: pd.DataFrame, column: str = "forecast") -> float:
    """In per cent."""
    return float(100 * (errors(table, column) / table["actual"]).mean())


def rmse_by(table: pd.DataFrame, keys: Sequence[str], column: str = "forecast") -> pd.Series:
    """The RMSE of each group of rows, such as each seed's."""
    groups = [table[key] for key in keys]
    return np.sqrt((errors(table, column) ** 2).groupby(groups).mean().fillna(np.inf))


def median_run(scores: Any) -> int:
    """The position of the run that exhibits show: the median, or the lower of the middle two."""
    return int(np.argsort(np.asarray(scores), kind="stable")[(len(scores) - 1) // 2])


def median_seed(table: pd.DataFrame) -> pd.DataFrame:
    """The forecasts of the seed with the median RMSE."""
    scores = rmse_by(table, ["seed"])
    return table[table["seed"] == scores.index[median_run(scores)]]


def loss_by_origin(table: pd.DataFrame, column: str = "forecast") -> pd.Series:
    """Squared error over the price at the origin, averaged over seeds, steps and series.

    None of those three is an independent observation; an origin is.
    """
    places, origins = table["origin"].factorize(sort=True)
    forecast, actual, last = (table[name].to_numpy(float) for name in (column, "actual", "last"))
    with np.errstate(over="ignore", invalid="ignore"):
        losses = np.bincount(places, ((forecast - actual) / last) ** 2) / np.bincount(places)
    return pd.Series(np.where(np.isnan(losses), np.inf, losses), origins.rename("origin"))


def percent_rmse(table: pd.DataFrame, column: str = "forecast") -> float:
    """The RMSE with each error in per cent of the price at its origin."""
    return float(100 * np.sqrt(loss_by_origin(table, column).mean()))


def relative_rmse(table: pd.DataFrame) -> float:
    """The one error ratio: `percent_rmse` over the last price's. Below 1 beats no forecast."""
    with np.errstate(divide="ignore", invalid="ignore"):  # a price may never move
        return float(np.divide(percent_rmse(table), percent_rmse(table, "last")))


def error_scores(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """A row for each model, and a column for each score."""
    scores = (rmse, mae, mape, percent_rmse, relative_rmse)
    return pd.DataFrame({s.__name__: {m: s(table) for m, table in tables.items()} for s in scores})


def hit_rate(table: pd.DataFrame) -> float:
    """The share of moves from the last price whose direction was forecast; NaN if none was."""
    called, moved = np.sign(table["forecast"] - table["last"]), table["actual"] - table["last"]
    if not called.any():
        return np.nan
    return float((called == np.sign(moved))[moved != 0].mean())
