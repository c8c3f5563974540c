"""A program's forecasts in terms that can be judged: prices, or else classes."""

import numpy as np
import pandas as pd

from replicate.apply.script.pipeline import Run, ScriptPipeline, as_result
from replicate.contract import Prices, Result, Task
from replicate.errors import ReplicateError
from replicate.evaluation.dating import in_prices, stacked
from replicate.prices.table import PRICES

FAR = 0.9
"""Forecasts that miss by this share of the price are of something else."""


class Judged:
    """Each run is converted by its own actual values, since a scale may move."""

    def __init__(self, script: ScriptPipeline) -> None:
        dating, actual = script.dating, script.real.actual
        if not dating or not dating.match or actual is None:
            raise ReplicateError("that needs the actual values, found in the prices")
        if not dating.horizon:
            raise ReplicateError("its labels came ready made")
        self.script, self.dating, self.match, self.actual = script, dating, dating.match, actual
        self.each, self.known_ahead = script.each, script.known_ahead
        self.wanted = script.wanted(dating) & (self.match.rows >= 0)

    def __call__(self, task: Task, seed: int) -> Result:
        run = self.script.in_the_same_rows(self.script.run_on(task.prices))
        return self._result(self._converted(run, task.prices))

    def _result(self, values: np.ndarray) -> Result:
        return as_result(values[:, None], self.dating.origins, self.wanted)

    @property
    def _calls_directions(self) -> bool:
        calls = self.script.real.forecast.classes
        return calls is not None and bool(np.isin(calls, (-1, 0, 1)).all())

    def _converted(self, run: Run, prices: Prices) -> np.ndarray:
        numbers, classes = run.forecast.numbers, self.actual.classes
        first = numbers[:, 0]
        if classes is not None:
            if numbers.shape[1] == len(classes) > self.actual.numbers.shape[1]:
                return classes[numbers.argmax(axis=1)]
            if len(classes) == 2 and classes[0] < 0 <= np.nanmin(first):  # the chance of a rise
                first = classes[0] + first * np.ptp(classes)
            nearest = classes[np.abs(first[:, None] - classes).argmin(axis=1)]
            return np.where(np.isnan(first), np.nan, nearest)
        if self._calls_directions:
            return np.where(np.isnan(first), np.nan, first > 0)
        bars = stacked(prices)
        found = run.actual and in_prices(first, run.actual.numbers[:, 0], self.match, bars)
        # Often the forecasts are turned back into prices, and the actual values are left scaled.
        true = bars[self.match.quantity.column].to_numpy()[self.match.rows]
        readings = [first] if found is None else [found, first]
        misses = [pd.Series(np.abs(values - true)).median() for values in readings]
        if min(misses) < FAR * np.nanmedian(true):
            return readings[np.argmin(misses)]
        raise ReplicateError(
            f"the forecasts are neither prices nor in {self.script.actual}'s units"
        )

    def table(self) -> pd.DataFrame:
        """The real run, scored: with ``last`` for prices, and ``commonest`` for classes."""
        bars, column = stacked(self.script.prices), self.match.quantity.column
        own = bars.iloc[self.match.rows]
        known = bars.groupby(["series", "date"])["close" if column in PRICES else column].last()
        at_origin = pd.MultiIndex.from_arrays([own["series"], self.dating.origins])
        last, actual = (
            known.groupby("series").ffill().reindex(at_origin).to_numpy(),
            own[column].to_numpy(),
        )
        columns = {"forecast": self._converted(self.script.real, self.script.prices)}
        if self.actual.classes is not None:
            columns["actual"] = self.actual.numbers[:, 0]
        elif self._calls_directions:
            columns["actual"] = np.where(np.isnan(actual - last), np.nan, actual > last)
        else:
            columns |= {"actual": actual, "last": last}
        keys = self._result(np.arange(len(own), dtype=float)).forecasts
        rows = keys.pop("forecast").to_numpy(int)
        table = keys.assign(date=own["date"].to_numpy()[rows], window=0)
        table = table.assign(**{name: values[rows] for name, values in columns.items()}).dropna()
        if table.empty:
            raise ReplicateError("no forecast has both an actual value and a price before it")
        table = table.sort_values("origin", kind="stable")
        return table if "last" in table else table.assign(commonest=table["actual"].mode()[0])
