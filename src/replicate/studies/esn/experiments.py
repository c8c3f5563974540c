"""The measurements behind the echo state paper's claims."""

from functools import cached_property

import numpy as np
import pandas as pd

from replicate.evaluation.metrics import median_run, rmse_by
from replicate.evaluation.scoring import Runs, backtest
from replicate.evaluation.verdicts import LAST_PRICE, Evidence, Part
from replicate.studies.esn.blocks import DAYS, INDICATORS
from replicate.studies.esn.method import Method
from replicate.studies.experiments import BaseExperiments
from replicate.studies.tables import Facts, frame, table

CALM, VOLATILE = 0, 1
PERIODS = ["training", "test"]
MODELS = {
    "general": ("general", None),
    "single": ("single", None),
    "calm": ("clustered", CALM),
    "volatile": ("clustered", VOLATILE),
}


class Experiments(BaseExperiments[Method]):
    details = (
        "train_rmse",
        "train_last_rmse",
        "train_blocks",
        "price_unit",
        "train_price_unit",
        "test_clusters",
    )

    @cached_property
    def _loaded(self) -> dict[str, Runs]:
        return {}

    def model_runs(self, model: str) -> Runs:
        if model not in self._loaded:
            method = self.method.changed(model=model)
            if model != "clustered":  # the same runs serve every way of clustering
                method = method.changed(cluster_on=self.primary.method.cluster_on)
            self._loaded[model] = self._as_read(self._on_its_own_seeds(method))
        return self._loaded[model]

    def _first_seed(self, model: str) -> int:
        """The author built the three models apart, so they share no reservoir."""
        return self.counts.seeds * ["general", "single", "clustered"].index(model)

    def _on_its_own_seeds(self, method: Method) -> Runs:
        """Its runs, numbered from 0."""
        count, first = self.counts.seeds, self._first_seed(method.model)
        runs = backtest(method.essential(), [self.task], range(first, first + count), self.details)
        details = [entry | {"seed": entry["seed"] - first} for entry in runs.details]
        return Runs(runs.table.assign(seed=runs.table["seed"] - first), details)

    def run_seed(self, name: str) -> int:
        """The seed of the median run of one of ``MODELS``."""
        return self._first_seed(MODELS[name][0]) + self.median_seed(name)

    def _as_read(self, runs: Runs) -> Runs:
        """Had the paper read adjusted prices, its errors would be in those."""
        if self.method.prices == "unadjusted":
            return runs
        scored = runs.table
        factors = pd.concat(
            {
                name: pd.Series(self.method.adjustment(self.task, name), bars.index)
                for name, bars in self.prices.items()
            }
        )
        for column, day in {"forecast": "origin", "last": "origin", "actual": "date"}.items():
            scored[column] *= factors[pd.MultiIndex.from_frame(scored[["series", day]])].to_numpy()
        return runs

    def detail(self, model: str, name: str, cluster: int = CALM) -> pd.Series:
        """By seed and stock. An unclustered model has the calm cluster alone."""
        runs = self.model_runs(model)
        index = pd.MultiIndex.from_arrays([runs.detail("seed"), runs.detail("series")])
        values = runs.detail(name)
        return pd.Series(values[:, cluster] if values.ndim == 2 else values, index)

    def _in_units(self, model: str, rmse: pd.Series, unit: str = "price_unit") -> pd.DataFrame:
        if self.method.error_units == "scaled":
            rmse = rmse / self.detail(model, unit).rename_axis(rmse.index.names)
        return rmse.unstack().reindex(range(self.counts.seeds), columns=list(self.prices))

    def train_rmse(self, model: str, cluster: int = CALM, name: str = "train_rmse") -> pd.DataFrame:
        """A row a seed and a column a stock."""
        return self._in_units(model, self.detail(model, name, cluster), "train_price_unit")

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
            Part("", f.mean(axis=1).to_numpy(), (f.median() / self.published[period]).to_numpy())
            for f in (self.general_rmse(period), last)
        )
        correlation = self.correlation(period)
        note = (
            "" if np.isnan(correlation) else f"the correlation over the stocks is {correlation:.2f}"
        )
        return Evidence([own], LAST_PRICE, [stand_in], note)

    def mean_test_error(self) -> Evidence:
        return self._against_published("test", self.test_rmse("general", column="last"))

    def mean_training_error(self) -> Evidence:
        last = self.train_rmse("general", name="train_last_rmse")
        return self._against_published("training", last)

    def general_beats_single(self) -> Evidence:
        own, last = (
            Part("", self._mean("general", column=column), self._mean("single"))
            for column in ("forecast", "last")
        )
        return Evidence([own], LAST_PRICE, [last])

    def errors_rank_by_volatility(self) -> Evidence:
        def ranks(column: str) -> list[Part]:
            general = self._mean("general", column=column)
            return [
                Part("calm_below_general", self._mean("clustered", CALM, column), general),
                Part("general_below_volatile", general, self._mean("clustered", VOLATILE, column)),
            ]

        return Evidence(ranks("forecast"), LAST_PRICE, ranks("last"))

    def each_model_suits_its_weeks(self) -> Evidence:
        def same_weeks(column: str) -> list[Part]:
            return [
                Part(
                    "calm_weeks", self._mean("clustered", CALM, column), self._mean("general", CALM)
                ),
                Part(
                    "volatile_weeks",
                    self._mean("general", VOLATILE, column),
                    self._mean("clustered", VOLATILE),
                ),
            ]

        return Evidence(same_weeks("forecast"), LAST_PRICE, same_weeks("last"))

    def median_seed(self, name: str) -> int:
        return median_run(self._mean(*MODELS[name]))

    def by_stock(self, name: str) -> pd.DataFrame:
        """The median run's RMSE for one of ``MODELS``."""
        model, weeks = MODELS[name]
        columns = {
            "training": self.train_rmse(model, weeks or CALM),
            "test": self.test_rmse(model, weeks),
            "last_price": self.test_rmse(model, weeks, "last"),
            "general_on_same_weeks": self.test_rmse("general", weeks),
            "blocks": self.detail(model, "train_blocks", weeks or CALM).unstack()[
                list(self.prices)
            ],
        }
        return pd.DataFrame(
            {title: by_seed.loc[self.median_seed(name)] for title, by_seed in columns.items()}
        )

    @table
    def models(self) -> pd.DataFrame:
        """The median run's mean errors over the stocks, and its usual number of training blocks."""

        def row(stocks: pd.DataFrame) -> Facts:
            beaten = (stocks["test"] < stocks["last_price"]).sum()
            return dict(stocks.mean(), blocks=stocks["blocks"].median(), beats_last_price=beaten)

        return frame({name: row(self.by_stock(name)) for name in MODELS})

    @property
    def in_both_units(self) -> "dict[str, Experiments]":
        return {"price": self, "scaled": self.variant(error_units="scaled", scaling="apart")}

    @table
    def agreement(self) -> pd.DataFrame:
        """Of our median errors with the published ones, stock by stock."""
        rows = {}
        tanh = self.variant(error_units="scaled", scaling="apart", output="tanh")
        for units, reading in (self.in_both_units | {"tanh": tanh}).items():
            for period in PERIODS:
                ours, theirs = reading.general_rmse(period).median(), self.published[period]
                the_rest = theirs.where(theirs < theirs.max())
                rows[f"{units}_{period}"] = {
                    "correlation": reading.correlation(period),
                    "correlation_of_the_rest": the_rest.corr(ours, min_periods=3),
                    "factor": theirs.mean() / ours.mean(),
                }
        return frame(rows)

    @table
    def readout(self) -> Facts:
        plain, ridge = (s._mean("single") for s in (self, self.variant(readout="ridge")))
        return {
            "weights": self.method.units + (DAYS - 1) * len(INDICATORS),
            "single_test": np.median(plain),
            "single_test_with_ridge": np.median(ridge),
        }
