"""What a leak was worth: the same forecasts, each made without the rows after its origin."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from replicate.contract import Result, Task
from replicate.evaluation.leaks import Probe, forecasts_in
from replicate.evaluation.metrics import percent_rmse
from replicate.evaluation.scoring import KEYS
from replicate.evaluation.windows import spread


class Hindsight(NamedTuple):
    """Three scores on the same forecasts."""

    measure: str
    """``percent_rmse`` or ``hit_rate``."""
    as_written: float
    without_future: float
    baseline: float
    """That of the last price, or of always calling the commonest class."""
    forecasts: int


def standing_still(task: Task, origin: pd.Timestamp, known_ahead: Sequence[str] = ()) -> Task:
    """Every later row repeats the origin's, since cutting them off would move a split."""
    prices = {}
    for name, table in task.prices.items():
        last = max(table.index.searchsorted(origin, "right") - 1, 0)
        rows = np.arange(len(table))
        prices[name] = still = table.iloc[np.minimum(rows, last)].set_axis(table.index)
        for column in table.columns.intersection(known_ahead):
            still[column] = table[column].to_numpy()[np.minimum(rows, last + 1)]
    return task.on(prices)


def hindsight(probe: Probe, table: pd.DataFrame, count: int) -> Hindsight | None:
    """On ``count`` origins of its scored table, one run each. ``None`` if no such run succeeds.

    The table is of prices or, if it has ``commonest`` in place of ``last``, of classes.
    """
    every = pd.DatetimeIndex(table["origin"].unique()).sort_values()
    # A script's units are read from the actual values before the origin, so it needs a few.
    origins = spread(every[min(5, max(len(every) - count, 0)) :], count)
    tasks = (standing_still(probe.task, each, probe.known_ahead) for each in origins)
    results = probe.attempts(tasks)
    made = [
        forecasts_in(result).loc[lambda f, at=origin: f.index.get_level_values("origin") == at]
        for origin, result in zip(origins, results, strict=True)
        if isinstance(result, Result)
    ]
    if not made:
        return None
    table = table.join(pd.concat(made).dropna().rename("blind"), on=KEYS, how="inner")
    if table.empty:
        return None
    if "commonest" in table:
        hits = (table[["forecast", "blind", "commonest"]].eq(table["actual"], axis=0)).mean()
        return Hindsight("hit_rate", *hits, len(table))  # type: ignore[call-arg]
    written, blind, last = (percent_rmse(table, name) for name in ("forecast", "blind", "last"))
    return Hindsight("percent_rmse", written, blind, last, len(table))
