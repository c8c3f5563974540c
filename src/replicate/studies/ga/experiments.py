"""The measurements behind the genetic backpropagation paper's claims."""

from typing import Any

import numpy as np

from replicate.evaluation.metrics import rmse_by
from replicate.evaluation.scoring import Runs
from replicate.evaluation.verdicts import Evidence, Part
from replicate.models.baselines import LAST_PRICE
from replicate.studies.experiments import BaseExperiments
from replicate.studies.ga.method import Method

EARLY = 30
CLASSIC: dict[str, Any] = {"trainer": "classic", "start": "random"}


def last_crossing(deep: np.ndarray, shallow: np.ndarray) -> float:
    """The iteration from which ``deep`` stays below ``shallow``; NaN if it does not end below."""
    not_below = np.flatnonzero(~(deep < shallow))
    if len(not_below) == 0:
        return 0.0
    return np.nan if not_below[-1] == len(deep) - 1 else float(not_below[-1] + 1)


class Experiments(BaseExperiments[Method]):
    details = ("errors", "rate_changes", "passes", "ceiling")

    def seeded(self, **settings: Any) -> Runs:
        return self.runs(self.method.changed(**settings), seeds=self.counts.seeds)

    def errors(self, **settings: Any) -> np.ndarray:
        """The total training error, with a row a seed and a column an iteration."""
        return self.seeded(**settings).detail("errors")

    def test_rmse(self, column: str = "forecast", **settings: Any) -> np.ndarray:
        return rmse_by(self.seeded(**settings).table, ["seed"], column).to_numpy()

    @property
    def early(self) -> int:
        return min(EARLY, self.method.iterations)

    @property
    def equal_cost(self) -> dict[str, Any]:
        """Classic BP, given as many passes over the data as the improved method and its search."""
        return CLASSIC | {"iterations": int(np.median(self.seeded().detail("passes")))}

    def beats(self, **rival: Any) -> Evidence:
        own, last = (
            Part("", self.test_rmse(c), self.test_rmse(**rival)) for c in ("forecast", "last")
        )
        return Evidence([own], LAST_PRICE, [last])

    def claim_1(self) -> Evidence:
        genetic, random = self.errors(), self.errors(start="random")
        moments = (self.early, self.method.iterations)
        return Evidence([Part(f"iteration {n}", genetic[:, n], random[:, n]) for n in moments])

    def claim_2(self) -> Evidence:
        crossings = map(last_crossing, self.errors(depth=2), self.errors(depth=1))
        return Evidence([Part("", np.array(list(crossings)))])

    def claim_3(self) -> Evidence:
        return self.beats(**CLASSIC)

    def claim_4(self) -> Evidence:
        table = self.seeded().table
        moves = np.sign(table.groupby("seed")[["forecast", "last", "actual"]].diff())
        moves = moves[moves["actual"].notna()]

        def agreement(column: str) -> Part:
            same = (moves[column] == moves["actual"]).groupby(table["seed"]).mean()
            return Part("", 100 * same.to_numpy())

        return Evidence([agreement("forecast")], LAST_PRICE, [agreement("last")])

    def claim_5(self) -> Evidence:
        return self.beats(start="random")

    def claim_6(self) -> Evidence:
        shallow, deep = (self.errors(depth=depth)[:, self.early] for depth in (1, 2))
        return Evidence([Part("", shallow, deep)])

    def claim_7(self) -> Evidence:
        shallow = self.test_rmse(depth=1)
        own, last = (Part("", self.test_rmse(c, depth=2), shallow) for c in ("forecast", "last"))
        return Evidence([own], LAST_PRICE, [last])
