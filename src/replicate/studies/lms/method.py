"""A perceptron that forecasts the next growth ratios in one pass over a sliding window."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field, PositiveInt

from replicate.contract import Budget, Layout, Pipeline, Result, SeriesForecast, Task, each_series
from replicate.errors import ReplicateError
from replicate.models.backprop import BackpropNetwork
from replicate.models.lms import LMSFilter
from replicate.models.returns import OnReturns, RecentReturns, compound
from replicate.models.scaling import Scale
from replicate.seeds import derive_seed
from replicate.studies.method import Assumed, BaseMethod, Stated

NO_SCALE = Scale(np.zeros(()), np.ones(()))


class Method(BaseMethod):
    """Nothing in the paper looks at the test period, so the two protocols are the same."""

    network: Literal["single", "multilayer"] = "single"

    training_values: Annotated[PositiveInt, Stated("Training values")] = 1000
    horizon: Annotated[PositiveInt, Field(le=250), Stated("Values forecast")] = 20

    inputs: Annotated[
        PositiveInt, Field(le=250), Assumed("Inputs", [10, 50, 100], [1, 3, 4, 5])
    ] = 20
    single_input: Annotated[
        Literal["raw", "normalised"],
        Assumed("Single layer's ratios", ["normalised"], [1, 3, 4], {"normalised": "centred"}),
    ] = "raw"
    rate: Annotated[
        Literal["search", "trace"],
        Assumed(
            "Learning rate",
            ["trace"],
            [1, 3, 4],
            {"search": "lowered from 1 until the forecast fits", "trace": "0.1 / trace(R)"},
        ),
    ] = "search"
    divisor: Annotated[float, Field(gt=1), Assumed("Rate divided by", [10.0], [1, 3, 4])] = 2.0
    tries: Annotated[PositiveInt, Assumed("Most tries; then the closest is kept")] = 60
    hidden: Annotated[
        tuple[PositiveInt, ...],
        Field(min_length=1),
        Assumed("Multilayer's hidden units", [(10, 10)], [4], rolls=False),
    ] = (10,)
    direction: Annotated[
        Literal["price", "ratio"],
        Assumed(
            "Direction",
            ["ratio"],
            [1, 2, 3, 4],
            {"price": "of the price", "ratio": "of the ratio, from the last actual one"},
            scoring=True,
        ),
    ] = "price"
    unchanged: Annotated[
        Literal["miss", "left out"],
        Assumed("An unchanged price", ["left out"], [1, 2, 3, 4], scoring=True),
    ] = "miss"

    @property
    def layout(self) -> Layout:
        shortest = self.inputs + self.horizon + 60
        return Layout(self.training_values, self.horizon, horizon=self.horizon, min_train=shortest)

    @property
    def repaired(self) -> Pipeline:
        filters = [LMSFilter(rate) for rate in (1e-5, 1e-4, 1e-3, 1e-2)]
        return OnReturns(filters, RecentReturns(self.inputs))

    @property
    def budget(self) -> Budget:
        budget = Budget(windows=2000, control_origins=120)  # a window has just one origin
        return budget if self.network == "multilayer" else budget.unseeded()

    def __call__(self, task: Task, seed: int) -> Result:
        return each_series(task, lambda series: self._forecast(task, series, seed))

    def training_ratios(self, task: Task, series: str) -> np.ndarray:
        rows = task.train_rows(series)
        close = task.prices[series]["close"].to_numpy()[max(rows.start - 1, 0) : rows.stop]
        if len(close) <= self.inputs + task.horizon:
            raise ReplicateError(f"{series} has too few rows before the test period")
        return close[1:] / close[:-1]

    def examples(self, values: np.ndarray, horizon: int) -> tuple[np.ndarray, np.ndarray]:
        """Each window of inputs, and the values that follow it."""
        windows = sliding_window_view(values, self.inputs + horizon)
        return windows[:, : self.inputs], windows[:, self.inputs :]

    def _forecast(self, task: Task, series: str, seed: int) -> SeriesForecast:
        ratios = self.training_ratios(task, series)
        raw = self.network == "single" and self.single_input == "raw"
        scale = NO_SCALE if raw else Scale.standard(ratios)
        values = scale.apply(ratios)
        X, y = self.examples(values, task.horizon)
        tried = []
        for rate in self._rates(X):
            model = self._network(rate, seed).fit(X, y)
            latest = values[None, -self.inputs :]
            misfit = np.inf if model.diverged_ else _misfit(model.predict(latest), values)
            tried.append((misfit, rate, model))
            if misfit <= 1:
                break
        misfit, rate, model = min(tried, key=lambda one: one[0])

        origins, close = task.origins(series), task.prices[series]["close"].to_numpy()
        recent = origins[:, None] + np.arange(1 - self.inputs, 1)
        inputs = close[recent] / close[recent - 1]
        with np.errstate(all="ignore"):  # a fixed rate may diverge
            forecast = scale.undo(model.predict(scale.apply(inputs)))
            prices = compound(close[origins], forecast - 1)
        details = {"rate": rate, "fits": misfit <= 1, "inputs": inputs[0], "ratios": forecast[0]}
        return SeriesForecast(origins, prices, details)

    def _rates(self, X: np.ndarray) -> Iterator[float]:
        if self.rate == "trace":
            yield 0.1 / max((X**2).sum(axis=1).mean(), 1e-300)
        else:
            yield from (self.divisor**-step for step in range(self.tries))

    def _network(self, rate: float, seed: int) -> Any:
        if self.network == "single":
            return LMSFilter(rate)
        start = derive_seed(seed, "weights")
        return BackpropNetwork(
            self.hidden, trainer="online", rate=rate, epochs=1, random_state=start
        )


def _misfit(forecast: np.ndarray, training: np.ndarray) -> float:
    """The paper's test of a rate. At 1 or less, the forecast resembles the training series."""
    spread = training.std() + 1e-12  # a price that never moves still has rounding error
    with np.errstate(all="ignore"):
        worst = np.maximum(abs(forecast.mean() - training.mean()), forecast.std() / 2) / spread
    return float(np.nan_to_num(worst, nan=np.inf))
