"""An RBF network that starts from an LS-SVR solution and is tuned by gradient descent."""

from itertools import product
from typing import Annotated, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, PositiveFloat, PositiveInt
from sklearn.base import clone

from replicate.contract import (
    Budget,
    Details,
    Layout,
    Pipeline,
    Result,
    SeriesForecast,
    Task,
    each_series,
)
from replicate.errors import ReplicateError
from replicate.models.lssvr import LSSVR, leave_one_out_grid
from replicate.models.rbf import RBFNetwork, kmeans_centres
from replicate.models.returns import OnReturns, best_on_the_last_fifth, relative_to_average, returns
from replicate.models.scaling import Scale
from replicate.runs import map_runs
from replicate.seeds import derive_seed
from replicate.studies.method import Assumed, BaseMethod, Stated

INPUTS = ("open", "high", "low", "close", "volume", "amount")
GAMMAS = np.geomspace(1, 1e6, 10)
SIGMAS = np.geomspace(0.1, 32, 10)
RIDGES = np.geomspace(1e-14, 1e-2, 7)
TRAIN_DAYS, TEST_DAYS = 486, 50


class Method(BaseMethod):
    """The primary reading scales on the training days, so the two protocols are the same."""

    network: Literal["ls-svr", "ordinary"] = "ls-svr"
    column: Literal["open", "close"] = "open"
    """What to forecast. The paper forecasts the open."""
    kernel: tuple[PositiveFloat, PositiveFloat] | None = None
    """Gamma and sigma. If given, there is no search."""

    step: Annotated[PositiveFloat, Stated("Step of the descent")] = 0.05

    target: Annotated[
        Literal["next day", "same day", "50 days on", "50 at once"],
        Assumed("Open forecast", ["same day", "50 days on", "50 at once"], rolls=False),
    ] = "next day"
    scaled_on: Annotated[
        Literal["training days", "all days"], Assumed("Scaled on", ["all days"], rolls=False)
    ] = "training days"
    tuning: Annotated[
        Literal["leave-one-out", "validation"], Assumed("Gamma and sigma by", ["validation"])
    ] = "leave-one-out"
    centres: Annotated[
        Literal["all", "tenth"],
        Assumed(
            "Centres", ["tenth"], words={"all": "every training day", "tenth": "the largest tenth"}
        ),
    ] = "all"
    epochs: Annotated[int, Field(ge=0), Assumed("Epochs of descent")] = 100
    descent: Annotated[
        Literal["halving", "fixed"],
        Assumed(
            "Step size", ["fixed"], [2, 3], {"halving": "halved when the error rises"}, departs=True
        ),
    ] = "halving"
    ordinary_size: Annotated[PositiveInt, Field(le=50), Assumed("Ordinary network's centres")] = 20
    ordinary_weights: Annotated[
        Literal["ridge", "least-squares", "random"],
        Assumed(
            "Ordinary network's weights",
            ["least-squares", "random"],
            [1],
            {"ridge": "least squares with a ridge", "least-squares": "plain least squares"},
            rolls=False,
        ),
    ] = "ridge"

    @property
    def layout(self) -> Layout:
        horizon = TEST_DAYS if self.target.startswith("50") else 1
        return Layout(
            TRAIN_DAYS,
            TEST_DAYS,
            self.column,
            horizon,
            history=0,
            min_train=100 + horizon,
            columns=INPUTS[:-1],
        )

    @property
    def repaired(self) -> Pipeline:
        machines = [LSSVR(gamma, sigma) for gamma, sigma in product((0.03, 0.3, 3.0), (3.0, 10.0))]
        return OnReturns(machines, bar_shape)

    @property
    def budget(self) -> Budget:
        return Budget() if self.network == "ordinary" else Budget().unseeded()

    def after_search(self, task: Task) -> Self:
        if self.network == "ordinary":
            return self
        [details, *_] = map_runs(self.changed(epochs=0), [(task, 0)])[0].details.values()
        return self.changed(kernel=details["kernel"])

    def __call__(self, task: Task, seed: int) -> Result:
        return each_series(task, lambda series: self._forecast(task, series, seed))

    def _forecast(self, task: Task, series: str, seed: int) -> SeriesForecast:
        table, origins = task.prices[series], task.origins(series)
        train = np.array(task.train_rows(series))
        lead = 0 if self.target == "same day" else task.horizon
        if len(train) < lead + 2 * self.ordinary_size + 20:
            raise ReplicateError(f"{series} has too few rows before the test period")
        if not lead and task.test is None:
            raise ReplicateError(
                "target='same day' reads the day that it forecasts, which is still to come"
            )
        bars = np.column_stack([_column(table, name) for name in INPUTS])
        wanted = table[task.target].to_numpy()
        seen = task.whole.rows(table) if self.scaled_on == "all days" else train
        x_scale, y_scale = Scale.to_range(bars[seen], 0, 1), Scale.to_range(wanted[seen], 0, 1)
        inputs, targets = x_scale.apply(bars), y_scale.apply(wanted)
        if self.target == "50 at once":  # each output learns from the origin's bar
            leads, asked = range(1, lead + 1), origins
        else:
            leads, asked = (
                range(lead, lead + 1),
                (origins[:, None] + np.arange(task.horizon)).ravel() + 1 - lead,
            )
        rows = train[: len(train) - lead]
        X, outputs = inputs[rows], [targets[rows + ahead] for ahead in leads]

        # All the outputs share one kernel, which is chosen on the middle one.
        details: Details = {}
        if self.network == "ordinary":
            starts = [self._ordinary_start(X, outputs[len(leads) // 2], seed)] * len(leads)
        else:
            gamma, sigma = self.kernel or self._best_kernel(X, outputs[len(leads) // 2])
            machines = [self._machine(X, y, gamma, sigma) for y in outputs]
            starts = [
                RBFNetwork(m.support_vectors_, sigma, m.dual_coef_, m.intercept_) for m in machines
            ]
            untuned = np.column_stack([machine.predict(inputs[asked]) for machine in machines])
            details = {"kernel": (gamma, sigma), "start": y_scale.undo(untuned).ravel()}
        descent = {"rate": self.step, "epochs": self.epochs, "backtrack": self.descent == "halving"}
        networks = [
            clone(s).set_params(**descent).fit(X, y) for s, y in zip(starts, outputs, strict=True)
        ]
        details["errors"] = networks[0].loss_curve_
        with np.errstate(all="ignore"):  # a fixed step diverges
            forecasts = y_scale.undo(np.column_stack([n.predict(inputs[asked]) for n in networks]))
        # Where a descent that blew up happens to stop is chaotic, and means nothing.
        blew_up = not details["errors"][-1] <= details["errors"][0]
        return SeriesForecast(origins, forecasts * (np.nan if blew_up else 1), details)

    def _best_kernel(self, X: np.ndarray, y: np.ndarray) -> tuple[float, float]:
        if self.tuning == "validation":
            best = best_on_the_last_fifth([LSSVR(*pair) for pair in product(GAMMAS, SIGMAS)], X, y)
            return float(best.gamma), float(best.sigma)
        errors = leave_one_out_grid(X, y, GAMMAS, SIGMAS)
        row, column = np.unravel_index(np.nanargmin(errors), errors.shape)
        return float(GAMMAS[row]), float(SIGMAS[column])

    def _machine(self, X: np.ndarray, y: np.ndarray, gamma: float, sigma: float) -> LSSVR:
        machine = LSSVR(gamma, sigma).fit(X, y)
        if self.centres == "all":
            return machine
        largest = np.sort(np.argsort(-np.abs(machine.dual_coef_))[: len(y) // 10])
        return machine.fit(X[largest], y[largest])

    def _ordinary_start(self, X: np.ndarray, y: np.ndarray, seed: int) -> RBFNetwork:
        centres = kmeans_centres(X, self.ordinary_size, derive_seed(seed, "centres"))
        ridges = [0.0] if self.ordinary_weights == "least-squares" else RIDGES
        tried = [RBFNetwork(centres, w, epochs=0, ridge=r) for w, r in product(SIGMAS, ridges)]
        best = best_on_the_last_fifth(tried, X, y)
        if self.ordinary_weights == "random":
            best.set_params(weights="random", random_state=derive_seed(seed, "weights"))
        return best


def _column(table: pd.DataFrame, name: str) -> np.ndarray:
    """Where a vendor gives no traded amount, it is taken as close times volume."""
    if name == "amount" and name not in table:
        return table["close"].to_numpy() * table["volume"].to_numpy()
    return table[name].to_numpy()


def bar_shape(table: pd.DataFrame) -> np.ndarray:
    """Features: the paper's six inputs, each freed of the price level."""
    close = table["close"].to_numpy()
    prices = [table[name].to_numpy() / close - 1 for name in ("open", "high", "low")]
    activity = [relative_to_average(_column(table, name), 10) for name in ("volume", "amount")]
    return np.column_stack([*prices, returns(table), *activity])
