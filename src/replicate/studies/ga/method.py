"""Layer-by-layer backpropagation from a genetic start, on six indicators of the day before."""

from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field, PositiveFloat, PositiveInt

from replicate.contract import Layout, Pipeline, Result, SeriesForecast, Task, each_series
from replicate.errors import ReplicateError
from replicate.models.backprop import BackpropNetwork
from replicate.models.returns import (
    MIN_EXAMPLES,
    OnReturns,
    moving_average,
    relative_to_average,
    returns,
)
from replicate.models.scaling import Scale
from replicate.seeds import derive_seed
from replicate.studies.ga.network import GeneticStart
from replicate.studies.method import Assumed, BaseMethod, Protocol, Stated

SHORT_AVERAGE, LONG_AVERAGE = 10, 60
Sizes = tuple[PositiveInt, PositiveInt, PositiveInt]


class Method(BaseMethod):
    depth: Annotated[int, Field(ge=1, le=2), Assumed("Hidden layers", [1], [1, 3, 4, 5])] = 2
    start: Literal["genetic", "random"] = "genetic"
    trainer: Literal["improved", "classic"] = "improved"

    population: Annotated[int, Field(ge=2), Stated("Population")] = 20
    generations: Annotated[PositiveInt, Stated("Generations")] = 100
    rate: Annotated[PositiveFloat, Stated("Starting rate")] = 0.01
    momentum: Annotated[float, Field(ge=0, lt=1), Stated("Momentum")] = 0.4

    protocol: Annotated[
        Protocol,
        Assumed(
            "Scaled on",
            ["leak-free"],
            words={"as-published": "all days", "leak-free": "training days"},
            rolls=False,
        ),
    ] = "leak-free"
    output: Annotated[Literal["logistic", "linear"], Assumed("Output unit", ["linear"])] = (
        "logistic"
    )
    hidden: Annotated[
        Sizes,
        Assumed(
            "Hidden units",
            [(6, 13, 7)],
            words={
                (10, 10, 6): "10 if shallow; 10 and 6 if deep",
                (6, 13, 7): "6 if shallow; 13 and 7 if deep",
            },
        ),
    ] = (10, 10, 6)
    """The size of the one-layer network, and then the two sizes of the two-layer network."""
    fitness: Annotated[Literal["1/E+1", "1/(1+E)"], Assumed("Fitness", ["1/(1+E)"])] = "1/E+1"
    gene_bound: Annotated[PositiveFloat, Assumed("Genes within ±", [3.0])] = 1.0
    crossover: Annotated[float, Field(ge=0, le=1), Assumed("Chance of crossover")] = 0.8
    mutation: Annotated[float, Field(ge=0, le=1), Assumed("Chance of mutation")] = 0.1
    iterations: Annotated[
        PositiveInt, Assumed("Most iterations for the test days", [300, 3000], [3, 4, 7])
    ] = 1000
    stall: Annotated[
        float,
        Field(ge=0, le=1),
        Assumed(
            "Early stop", [0.0], [3, 4, 7], {0.0: "never", 0.01: "if 100 iterations gain under 1%"}
        ),
    ] = 0.01
    classic_momentum: Annotated[
        float, Field(ge=0, lt=1), Assumed("Classic BP's momentum", [0.0], [3], rolls=False)
    ] = 0.4
    inner_steps: Annotated[PositiveInt, Assumed("Inner steps a layer", [1, 20])] = 5
    inner_loop: Annotated[Literal["kept", "discarded"], Assumed("Inner steps are", ["kept"])] = (
        "discarded"
    )
    rate_rule: Annotated[
        Literal["literal", "any change"],
        Assumed(
            "Rate changes on", ["any change"], words={"literal": "error ratios past 1.2 or 0.8"}
        ),
    ] = "literal"

    @property
    def layout(self) -> Layout:
        columns = ("open", "high", "low", "close", "volume")
        return Layout(train=245, test=57, history=LONG_AVERAGE, columns=columns)

    @property
    def repaired(self) -> Pipeline:
        # Standardised returns have a far larger total error than [0, 1] prices, so a smaller rate.
        method = self.changed(output="linear", rate=self.rate / 10, inner_loop="kept")
        return OnReturns(
            [method.changed(iterations=n).learner() for n in (3, 30)], relative_indicators
        )

    def learner(self, seed: int | None = None) -> GeneticStart:
        training: dict[str, Any] = {"momentum": self.classic_momentum}
        if self.trainer == "improved":
            training = {
                "trainer": "layerwise",
                "momentum": self.momentum,
                "inner_steps": self.inner_steps,
                "keep_inner_steps": self.inner_loop == "kept",
            }
            training |= {"rise": 1.0, "fall": 1.0} if self.rate_rule == "any change" else {}
        network = BackpropNetwork(
            self.hidden[1:] if self.depth == 2 else self.hidden[:1],
            activation="logistic",
            output=self.output,
            loss="half_sse",
            rate=self.rate,
            epochs=self.iterations,
            stall=self.stall,
            **training,
        )
        search = {
            "population": self.population,
            "generations": self.generations,
            "bound": self.gene_bound,
            "crossover": self.crossover,
            "mutation": self.mutation,
            "fitness": self.fitness,
        }
        return GeneticStart(network, search if self.start == "genetic" else None, seed)

    def __call__(self, task: Task, seed: int) -> Result:
        return each_series(task, lambda series: self._forecast(task, series, seed))

    def _forecast(self, task: Task, series: str, seed: int) -> SeriesForecast:
        rows = task.whole.rows(task.prices[series])
        first = max(rows.start - LONG_AVERAGE, 0)
        table = task.prices[series].iloc[first : rows.stop]
        inputs, close = indicators(table), table["close"].to_numpy()
        # A day belongs to a period by the date that is forecast.
        days = np.arange(LONG_AVERAGE, task.train_rows(series).stop - first)
        if len(days) < MIN_EXAMPLES:
            raise ReplicateError(f"{series} has too few rows before the test period")
        seen = np.arange(LONG_AVERAGE, len(table)) if self.protocol == "as-published" else days
        x_scale, y_scale = Scale.to_range(inputs[seen - 1], 0, 1), Scale.to_range(close[seen], 0, 1)
        # Networks that the authors trained apart do not share a start.
        learner = self.learner(derive_seed(seed, self.depth, self.start, self.trainer)).fit(
            x_scale.apply(inputs[days - 1]), y_scale.apply(close[days])
        )

        origins, network = task.origins(series), learner.network_
        errors = np.nan_to_num(network.loss_curve_, nan=np.inf, posinf=np.inf)
        details = {
            "errors": np.pad(errors, (0, self.iterations + 1 - len(errors)), "edge"),
            "iterations": len(errors) - 1,
            "rate_changes": network.n_rate_changes_,
            "passes": network.n_passes_ + learner.n_evaluations_,
            "ceiling": y_scale.undo(np.ones(())),
        }
        with np.errstate(all="ignore"):
            forecast = y_scale.undo(learner.predict(x_scale.apply(inputs[origins - first])))
        return SeriesForecast(origins, forecast, details)


def _amplitude(table: pd.DataFrame) -> np.ndarray:
    return ((table["high"] - table["low"]) / table["close"].shift()).to_numpy()


def indicators(table: pd.DataFrame) -> np.ndarray:
    """Open, close, volume, amplitude and the two moving averages."""
    raw = [table[name].to_numpy() for name in ("open", "close", "volume")]
    averages = [moving_average(raw[1], days) for days in (SHORT_AVERAGE, LONG_AVERAGE)]
    return np.column_stack([*raw, _amplitude(table), *averages])


def relative_indicators(table: pd.DataFrame) -> np.ndarray:
    """Features: the same six, each freed of the price level."""
    close = table["close"].to_numpy()
    volume = relative_to_average(table["volume"].to_numpy(), SHORT_AVERAGE)
    averages = [relative_to_average(close, days) for days in (SHORT_AVERAGE, LONG_AVERAGE)]
    return np.column_stack(
        [returns(table, "open"), returns(table), volume, _amplitude(table), *averages]
    )
