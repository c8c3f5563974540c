"""The measurements behind the echo state paper's claims."""

import numpy as np
import pandas as pd

from replicate.evaluation.metrics import rmse_by
from replicate.evaluation.scoring import Runs
from replicate.evaluation.verdicts import Evidence, Part
from replicate.models.baselines import LAST_PRICE
from replicate.studies.esn.method import Method
from replicate.studies.experiments import BaseExperiments

CALM, VOLATILE = 0, 1
PERIODS = ["training", "test"]


class Experiments(BaseExperiments[Method]):
    details = ("train_rmse", "train_last_rmse", "train_blocks", "price_unit", "test_clusters")

    def model_runs(self, model: str) -> Runs:
        method = self.method.changed(model=model)
        if model != "clustered":  # the same runs serve every way of clustering
            method = method.changed(cluster_on=self.primary.method.cluster_on)
        return self.runs(method, seeds=self.counts.seeds)

    def detail(self, model: str, name: str, cluster: int = CALM) -> pd.Series:
        """By seed and stock. An unclustered model has the calm cluster alone."""
        runs = self.model_runs(model)
        index = pd.MultiIndex.from_arrays([runs.detail("seed"), runs.detail("series")])
        values = runs.detail(name)
        return pd.Series(values[:, cluster] if values.ndim == 2 else values, index)

    def _in_units(self, model: str, rmse: pd.Series) -> pd.DataFrame:
        if self.method.error_units == "scaled":
            rmse = rmse / self.detail(model, "price_unit").rename_axis(rmse.index.names)
        return rmse.unstack().reindex(range(self.counts.seeds), columns=list(self.prices))

    def train_rmse(self, model: str, cluster: int = CALM, name: str = "train_rmse") -> pd.DataFrame:
        """A row a seed and a column a stock."""
        return self._in_units(model, self.detail(model, name, cluster))

    def test_rmse(
        self, model: str, weeks: int | None = None, column: str = "forecast"
    ) -> pd.DataFrame:
        """A row a seed and a column a stock, on all weeks or on one cluster's."""
        table = self.model_runs(model).table
        if weeks is not None:
            clusters = [entry["test_clusters"] for entry in self.model_runs("clustered").details]
            table = table[np.concatenate(clusters) == weeks]
        return self._in_units(model, rmse_by(table, ["seed", "series"], column))

    def _mean(self, model: str, weeks: int | None = None, column: str = "forecast") -> np.ndarray:
        return self.test_rmse(model, weeks, column).mean(axis=1).to_numpy()

    @property
    def published(self) -> pd.DataFrame:
        """The paper's RMSE for each of our series, or NaN if it is not one of the paper's."""
        table = pd.DataFrame(self.paper.published["rmse"], index=PERIODS).T
        return table.reindex(list(self.prices))

    def general_rmse(self, period: str) -> pd.DataFrame:
        return self.train_rmse("general") if period == "training" else self.test_rmse("general")

    def correlation(self, period: str) -> float:
        """Of our errors with the published ones, stock by stock: means can match by chance."""
        return self.published[period].corr(self.general_rmse(period).median(), min_periods=3)

    def _against_published(self, period: str, last: pd.DataFrame) -> Evidence:
        own, stand_in = (
            Part("", f.mean(axis=1).to_numpy()) for f in (self.general_rmse(period), last)
        )
        correlation = self.correlation(period)
        note = "" if np.isnan(correlation) else f"correlation over the stocks {correlation:.2f}"
        return Evidence([own], LAST_PRICE, [stand_in], note)

    def claim_1(self) -> Evidence:
        return self._against_published("test", self.test_rmse("general", column="last"))

    def claim_2(self) -> Evidence:
        last = self.train_rmse("general", name="train_last_rmse")
        return self._against_published("training", last)

    def claim_3(self) -> Evidence:
        own, last = (
            Part("", self._mean("general", column=column), self._mean("single"))
            for column in ("forecast", "last")
        )
        return Evidence([own], LAST_PRICE, [last])

    def claim_4(self) -> Evidence:
        def ranks(column: str) -> list[Part]:
            general = self._mean("general", column=column)
            return [
                Part("calm below general", self._mean("clustered", CALM, column), general),
                Part("general below volatile", general, self._mean("clustered", VOLATILE, column)),
            ]

        return Evidence(ranks("forecast"), LAST_PRICE, ranks("last"))

    def claim_5(self) -> Evidence:
        def same_weeks(column: str) -> list[Part]:
            return [
                Part(
                    "calm weeks", self._mean("clustered", CALM, column), self._mean("general", CALM)
                ),
                Part(
                    "volatile weeks",
                    self._mean("general", VOLATILE, column),
                    self._mean("clustered", VOLATILE),
                ),
            ]

        return Evidence(same_weeks("forecast"), LAST_PRICE, same_weeks("last"))
