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

    def claim_1(self) -> Evidence:
        last = Part("", self._mean("general", column="last"))
        return Evidence([Part("", self._mean("general"))], LAST_PRICE, [last])

    def claim_2(self) -> Evidence:
        own, last = (
            Part("", self.train_rmse("general", name=name).mean(axis=1).to_numpy())
            for name in ("train_rmse", "train_last_rmse")
        )
        return Evidence([own], LAST_PRICE, [last])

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
