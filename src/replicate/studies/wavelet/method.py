"""One network a wavelet band, with a swarm to choose the shape of the fastest bands' networks."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
import pandas as pd
import pywt
from pydantic import AfterValidator, Field, PositiveInt, model_validator

from replicate.contract import Budget, Layout, Pipeline, Result, SeriesForecast, Task, each_series
from replicate.errors import ReplicateError
from replicate.models.backprop import BackpropNetwork
from replicate.models.mallat import mallat_past_only
from replicate.models.returns import OnReturns, returns
from replicate.models.scaling import Scale
from replicate.models.swarm import particle_swarm
from replicate.runs import map_runs, on_threads
from replicate.seeds import derive_seed
from replicate.studies.method import Assumed, BaseMethod, Protocol, Stated
from replicate.studies.wavelet.bands import Band, decompose

HIGH_BANDS = ("d1", "d2", "d3")
Structure = tuple[PositiveInt, PositiveInt]
"""A network's inputs and hidden units."""


def _known_wavelet(name: str) -> str:
    if name not in pywt.wavelist(kind="discrete"):
        raise ValueError("not a discrete wavelet of PyWavelets, such as haar, db4 or sym8")
    return name


class Trained(NamedTuple):
    network: BackpropNetwork
    inputs: Scale
    target: Scale

    def predict(self, history: np.ndarray) -> np.ndarray:
        latest = history[:, -self.network.n_features_in_ :]
        return self.target.undo(self.network.predict(self.inputs.apply(latest)))

    @property
    def errors(self) -> np.ndarray:
        """The training MSE by epoch, in the band's own units."""
        return self.network.loss_curve_ * (self.target.unit * self.target.unit)


class Search(NamedTuple):
    history: np.ndarray
    """The best fitness so far, by generation."""
    path: np.ndarray
    """The best structure so far, by generation."""
    starts: list[int]
    """The seed of that network's starting weights."""
    surface: np.ndarray | None
    """If surveyed, the fitness of every structure, by inputs and hidden units."""

    def winner(self, generation: int) -> Structure:
        inputs, hidden = self.path[generation]
        return int(inputs), int(hidden)


class Method(BaseMethod):
    structures: tuple[Structure, Structure, Structure] | None = None
    """For d1, d2 and d3. If given, there is no search."""
    starts: tuple[int, int, int] | None = None
    """The seeds of those three networks' starting weights. By default they are fresh."""

    period: Annotated[Literal["day", "week", "month"], Stated("Temporal type")] = "day"
    low_structure: Annotated[Structure, Stated("Low bands' inputs and hidden units")] = (5, 7)
    input_range: Annotated[Structure, Stated("Inputs searched")] = (5, 25)
    particles: Annotated[PositiveInt, Stated("Particles")] = 30
    generations: Annotated[PositiveInt, Stated("Generations")] = 10
    goal: Annotated[float, Field(ge=0), Stated("Goal for the MSE")] = 0.01

    protocol: Annotated[
        Protocol,
        Assumed(
            "Decomposed",
            ["leak-free"],
            [1],
            {"as-published": "the whole series at once", "leak-free": "the past alone"},
            rolls=False,
        ),
    ] = "leak-free"
    train_on: Annotated[
        Literal["bands", "edges"],
        Assumed("Trained on", ["edges"], [1], {"edges": "right edges of the past alone"}),
    ] = "bands"
    wavelet: Annotated[
        str, AfterValidator(_known_wavelet), Assumed("Wavelet", ["haar", "db2", "sym8"], [1])
    ] = "db4"
    levels: Annotated[int, Field(ge=3, le=10), Assumed("Levels", [3, 4, 5], [1, 4])] = 6
    goal_units: Annotated[
        Literal["own", "scaled"],
        Assumed("Goal's units", ["scaled"], [1], {"own": "the band's own"}),
    ] = "own"
    momentum: Annotated[float, Field(ge=0, lt=1), Assumed("Momentum", [0.9], [1])] = 0.0
    epochs: Annotated[PositiveInt, Assumed("Most epochs", [10_000], [1], rolls=False)] = 1000
    hidden_range: Annotated[Structure, Assumed("Hidden units searched")] = (3, 15)
    fitness: Annotated[
        Literal["training", "held-out"],
        Assumed("Error that the swarm lowers", ["held-out"], [1]),
    ] = "training"
    stopping: Annotated[
        Literal["goal", "validation"],
        Assumed(
            "Trained on and until",
            ["validation"],
            [1],
            {"goal": "all days; the goal", "validation": "MATLAB's default split; six failures"},
        ),
    ] = "goal"
    inertia: Annotated[float, Assumed("Swarm's inertia")] = 0.7298
    pull: Annotated[float, Assumed("Swarm's two pulls")] = 1.49618
    revisits: Annotated[
        Literal["remembered", "retrained"],
        Assumed("A revisited structure is", ["remembered"], [1, 3]),
    ] = "retrained"
    """The paper's step 5 retrains. The fork is there to show what that does to the search."""
    winner: Annotated[
        Literal["retrained", "kept"],
        Assumed("The swarm's best network is", ["kept"], [1, 4], rolls=False),
    ] = "retrained"
    low_bands: Annotated[
        Literal["networks", "least squares"], Assumed("Low bands by", ["least squares"], [1, 4])
    ] = "networks"
    low_starts: Annotated[
        Literal["independent", "shared"],
        Assumed("The two models' low bands start", ["shared"], [1, 4], scoring=True),
    ] = "independent"
    traditional: Annotated[Structure, Assumed("Traditional BP's inputs and hidden units")] = (5, 7)
    svm_input: Annotated[
        Literal["closes", "bands"], Assumed("The paper's SVM reads", ["bands"], [4], scoring=True)
    ] = "closes"

    @model_validator(mode="after")
    def _ranges_ascend(self) -> Self:
        if any(low > high for low, high in (self.input_range, self.hidden_range)):
            raise ValueError("a range runs from its smaller number to its larger")
        return self

    @property
    def width(self) -> int:
        """The most inputs that any network reads."""
        structures = [self.low_structure, self.traditional, *(self.structures or ())]
        return max(self.input_range[1], *(inputs for inputs, _ in structures))

    @property
    def layout(self) -> Layout:
        return Layout(train=947, test=20, history=0, min_train=self.width + 75, period=self.period)

    @property
    def budget(self) -> Budget:
        return Budget(searches_once=True)

    @property
    def repaired(self) -> Pipeline:
        networks = [
            BackpropNetwork((hidden,), trainer="adaptive", epochs=epochs)
            for hidden, epochs in product((3, 7), (20, 100))
        ]
        return OnReturns(networks, ReturnBands(self.wavelet, self.levels))

    @property
    def for_search(self) -> Self:
        """The method with the settings that no search reads at their defaults, so forks share it.

        The three fastest bands are the same however many levels lie below them.
        """
        idle = ("levels", "winner", "low_bands", "low_starts", "svm_input")
        return self.changed(**{name: type(self).model_fields[name].default for name in idle})

    def after_search(self, task: Task) -> Self:
        if self.structures:
            return self
        series = next(iter(task.prices))
        searches = map_runs(
            Method.search, [(self.for_search, task, series, band, 0) for band in HIGH_BANDS]
        )
        return self.with_winners(searches, -1)

    def with_winners(self, searches: Sequence[Search], generation: int) -> Self:
        """The paper's search returns a structure, and so by default its network is trained anew."""
        starts = (
            [search.starts[generation] for search in searches] if self.winner == "kept" else None
        )
        return self.changed(structures=[s.winner(generation) for s in searches], starts=starts)

    def __call__(self, task: Task, seed: int) -> Result:
        return each_series(task, lambda series: self._forecast(task, series, seed))

    def bands(self, task: Task, series: str) -> dict[str, Band]:
        table, train = task.prices[series], task.train_rows(series)
        if len(train) < self.width + 10:
            raise ReplicateError(f"{series} has too few rows before the test period")
        close = table["close"].to_numpy()[task.whole.rows(table)]
        how = "whole" if self.protocol == "as-published" else "past"
        how = "edge" if self.train_on == "edges" else how
        origins = task.origins(series) - train.start
        return decompose(close, len(train), origins, how, self.wavelet, self.levels, self.width)

    def _forecast(self, task: Task, series: str, seed: int) -> SeriesForecast:
        method = self
        if not self.structures:
            method = self.with_winners([self.search(task, series, b, seed) for b in HIGH_BANDS], -1)
        structures = dict(zip(HIGH_BANDS, method.structures or (), strict=True))
        starts = dict(zip(HIGH_BANDS, method.starts or (), strict=False))

        def of_band(name: str, band: Band) -> tuple[np.ndarray, np.ndarray | None]:
            inputs, hidden = structures.get(name, self.low_structure)
            if self.low_bands == "least squares" and name not in HIGH_BANDS:
                return band.by_least_squares(inputs), None
            start = starts.get(name, derive_seed(seed, name, inputs, hidden, "final"))
            trained = self.train(*band.examples(inputs), hidden, start)
            return trained.predict(band.latest), trained.errors

        bands = self.bands(task, series)
        found = dict(zip(bands, on_threads(of_band, bands.items()), strict=True))
        forecasts = {name: forecast for name, (forecast, _) in found.items()}
        errors = {name: curve for name, (_, curve) in found.items() if curve is not None}
        details = {"structures": structures, "errors": errors, "band_forecasts": forecasts}
        return SeriesForecast(
            task.origins(series), np.sum(list(forecasts.values()), axis=0), details
        )

    def train(self, X: np.ndarray, y: np.ndarray, hidden: int, seed: int) -> Trained:
        """As MATLAB does: on values mapped to [-1, 1], with an adaptive learning rate."""
        inputs, target = Scale.to_range(X, -1, 1), Scale.to_range(y, -1, 1)
        goal = (
            self.goal / float(target.unit * target.unit) if self.goal_units == "own" else self.goal
        )
        network = BackpropNetwork(
            (hidden,),
            trainer="adaptive",
            momentum=self.momentum,
            epochs=self.epochs,
            goal=goal,
            start="nguyen-widrow",
            random_state=seed,
        )
        X, y = inputs.apply(X), target.apply(y)
        if self.stopping == "goal":
            return Trained(network.fit(X, y), inputs, target)
        # 70% to train on, 15% to stop by, and 15% that MATLAB sets aside for a test of its own.
        order = np.argsort(np.random.default_rng(derive_seed(seed, "split")).random(len(y)))
        taught, watched, _ = np.split(order, [len(y) * 70 // 100, len(y) * 85 // 100])
        return Trained(network.fit(X[taught], y[taught], (X[watched], y[watched])), inputs, target)

    def search(self, task: Task, series: str, name: str, seed: int, survey: bool = False) -> Search:
        """Run the swarm on one band. ``survey`` trains every other structure as well."""
        band, visits = self.bands(task, series)[name], Counter[Structure]()
        start_of: dict[float, int] = {}

        @cache
        def error(inputs: int, hidden: int, visit: int) -> float:
            start = derive_seed(seed, name, inputs, hidden, visit)
            return self._error(*band.examples(inputs), hidden, start)

        def fitness(points: np.ndarray) -> list[float]:
            calls = []
            for inputs, hidden in points.tolist():
                calls.append((inputs, hidden, visits[inputs, hidden]))
                visits[inputs, hidden] += 1
            errors = on_threads(error, calls)
            for call, found in zip(calls, errors, strict=True):
                start_of.setdefault(found, derive_seed(seed, name, *call))
            return errors

        lower, upper = zip(self.input_range, self.hidden_range, strict=True)
        swarm = particle_swarm(
            fitness,
            lower,
            upper,
            integer=True,
            vectorized=True,
            particles=self.particles,
            generations=self.generations,
            inertia=self.inertia,
            cognitive=self.pull,
            social=self.pull,
            remember=self.revisits == "remembered",
            random_state=derive_seed(seed, name, "swarm"),
        )
        inputs, hidden = (range(low, high + 1) for low, high in zip(lower, upper, strict=True))
        surface = np.array([[error(p, h, 0) for h in hidden] for p in inputs]) if survey else None
        return Search(
            swarm.history, swarm.best_path, [start_of.get(e, 0) for e in swarm.history], surface
        )

    def _error(self, X: np.ndarray, y: np.ndarray, hidden: int, seed: int) -> float:
        if self.fitness == "training":
            return float(self.train(X, y, hidden, seed).errors[-1])
        split = len(y) * 4 // 5
        misses = self.train(X[:split], y[:split], hidden, seed).predict(X[split:]) - y[split:]
        return float(np.mean(misses * misses))


@dataclass(frozen=True)
class ReturnBands:
    """Features: the newest value of each band of the returns so far."""

    wavelet: str
    levels: int

    def __call__(self, table: pd.DataFrame) -> np.ndarray:
        moves, shortest = returns(table)[1:], 20
        ends = np.arange(shortest, len(moves) + 1)
        edges = mallat_past_only(moves, self.wavelet, self.levels, ends, 1)[:, :, 0]
        return np.vstack([np.full((shortest, self.levels + 1), np.nan), edges])
