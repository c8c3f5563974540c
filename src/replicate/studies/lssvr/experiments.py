"""The measurements behind the LS-SVR paper's claims."""

import numpy as np
import pandas as pd

from replicate.evaluation.metrics import rmse, rmse_by
from replicate.evaluation.scoring import Runs
from replicate.evaluation.verdicts import Evidence, Part
from replicate.models.baselines import LAST_PRICE, MEAN_GAP, mean_gap
from replicate.studies.experiments import BaseExperiments
from replicate.studies.lssvr.method import Method


def _error_by_window(table: pd.DataFrame, column: str = "forecast") -> np.ndarray:
    """In per cent of the price, so that a window of high prices counts no more than another."""
    relative = table[[column, "actual"]].div(table["last"], axis=0).assign(window=table["window"])
    return 100 * rmse_by(relative, ["window"], column).to_numpy()


class Experiments(BaseExperiments[Method]):
    details = ("start", "kernel", "errors")

    @property
    def rolled(self) -> Runs:
        """The method over the rolling windows; ``start`` is its forecast before the descent."""
        runs = self.runs(self.method, self.windows)
        start = np.concatenate([entry["start"] for entry in runs.details])
        # Where a descent that blew up happens to stop is chaotic, and means nothing.
        blew_up = np.array(
            [not entry["errors"][-1] <= entry["errors"][0] for entry in runs.details]
        )
        forecast = runs.table["forecast"].mask(blew_up[runs.table["window"]])
        return runs._replace(table=runs.table.assign(start=start, forecast=forecast))

    @property
    def ordinary(self) -> pd.DataFrame:
        return self.runs(self.method.changed(network="ordinary"), seeds=self.counts.seeds).table

    def ratio_by_window(self) -> np.ndarray:
        """The method's RMSE over the last price's."""
        return _error_by_window(self.rolled.table) / _error_by_window(self.rolled.table, "last")

    def claim_1(self) -> Evidence:
        """The ordinary network has a seed, so a run is a seed on the paper's own days."""
        rival, table = rmse_by(self.ordinary, ["seed"]).to_numpy(), self.runs(self.method).table
        own, last = (
            Part("", np.full(len(rival), rmse(table, c)), rival) for c in ("forecast", "last")
        )
        return Evidence([own], LAST_PRICE, [last])

    def claim_2(self) -> Evidence:
        table = self.rolled.table
        start = _error_by_window(table, "start")
        own, last = (Part("", _error_by_window(table, c), start) for c in ("forecast", "last"))
        return Evidence([own], LAST_PRICE, [last])

    def claim_3(self) -> Evidence:
        table = self.rolled.table
        last = _error_by_window(table, "last")
        gap = Part("", _error_by_window(self.runs(mean_gap, self.windows).table), last)
        return Evidence([Part("", _error_by_window(table), last)], MEAN_GAP, [gap])
