"""The measurements behind the wavelet paper's claims."""

from functools import cached_property

import numpy as np
import pandas as pd

from replicate.contract import Pipeline, Task
from replicate.evaluation import metrics
from replicate.evaluation.scoring import scored
from replicate.evaluation.verdicts import Evidence, Part
from replicate.models.baselines import LAST_PRICE
from replicate.runs import map_runs
from replicate.studies.experiments import BaseExperiments
from replicate.studies.wavelet.method import HIGH_BANDS, Method, Search
from replicate.studies.wavelet.rivals import LevelSVM, LinearBands

LONG_SEARCH = 3
"""How many times the paper's generations a search runs on, to see whether it had settled."""
VARIABLE, TRADITIONAL, SVM = "Variable structure", "Traditional BP", "SVM"

Searches = list[dict[str, Search]]
"""For each seed, the search on each high band."""
Forecasts = dict[str, list[pd.DataFrame]]
"""By model, each run's scored forecasts."""


def _forecast(pipeline: Pipeline, task: Task, seed: int) -> pd.DataFrame:
    """The scored forecasts of the task's one series, with a column for each band's share."""
    result = pipeline(task, seed)
    [details] = result.details.values()
    return scored(result.forecasts, task.prices).assign(**details.get("band_forecasts", {}))


class Experiments(BaseExperiments[Method]):
    @property
    def _shares_the_primary_search(self) -> bool:
        """Levels and the SVM do not touch the search, and more epochs would make it too slow."""
        primary = self.primary.method
        unchanged = {name: getattr(primary, name) for name in ("levels", "svm_input", "epochs")}
        return self.primary is not self and self.method.changed(**unchanged) == primary

    def _search(self, method: Method, task: Task, seeds: int, survey: bool = False) -> Searches:
        [series] = task.prices
        calls = [
            (method, task, series, b, seed, survey) for seed in range(seeds) for b in HIGH_BANDS
        ]
        found = iter(map_runs(Method.search, calls))
        return [{band: next(found) for band in HIGH_BANDS} for _ in range(seeds)]

    @cached_property
    def searches(self) -> Searches:
        """On the main series. A reading whose settling is judged runs past the paper's search."""
        if self._shares_the_primary_search:
            return self.primary.searches
        method, is_primary = self.method, self.primary is self
        if not is_primary and method.revisits == self.primary.method.revisits:
            return self._search(method, self.task, self.counts.fork_swarm_seeds)
        method = method.changed(generations=LONG_SEARCH * method.generations)
        return self._search(method, self.task, self.counts.swarm_seeds, survey=is_primary)

    @cached_property
    def further_tasks(self) -> dict[str, Task]:
        prices = self.method.prepare(self.data.further)
        return {name: self.task_on({name: table}) for name, table in prices.items()}

    @cached_property
    def further_searches(self) -> dict[str, Searches]:
        if self._shares_the_primary_search:
            return self.primary.further_searches
        seeds = self.counts.further_seeds
        return {name: self._search(self.method, t, seeds) for name, t in self.further_tasks.items()}

    def with_winners(self, searches: dict[str, Search]) -> Method:
        winners = [searches[band].winner(self.method.generations) for band in HIGH_BANDS]
        return self.method.changed(structures=winners)

    def searched(self, protocol: str) -> Method:
        if protocol == self.method.protocol:
            return self.with_winners(self.searches[0])
        return super().searched(protocol)

    @property
    def traditional(self) -> Method:
        structure = self.method.traditional
        return self.method.changed(
            structures=[structure] * len(HIGH_BANDS), low_structure=structure
        )

    def _both_models(self, task: Task, searches: Searches, runs: int) -> Forecasts:
        """The searches take turns, and the low bands, which are cheap, start afresh in each run."""
        found = [self.with_winners(s).changed(search_seed=seed) for seed, s in enumerate(searches)]
        variable = [(found[seed % len(found)], task, seed) for seed in range(runs)]
        traditional = [(self.traditional, task, seed) for seed in range(runs)]
        tables = map_runs(_forecast, variable + traditional)
        return {VARIABLE: tables[:runs], TRADITIONAL: tables[runs:]}

    @cached_property
    def forecasts(self) -> Forecasts:
        """Of the main series."""
        return self._both_models(self.task, self.searches, self.counts.seeds)

    @property
    def linear_forecasts(self) -> pd.DataFrame:
        return _forecast(LinearBands(self.method), self.task, 0)

    @cached_property
    def further_forecasts(self) -> dict[str, Forecasts]:
        """By series."""
        calls = [(LevelSVM(self.method), task, 0) for task in self.further_tasks.values()]
        return {
            name: self._both_models(task, self.further_searches[name], self.counts.further_seeds)
            | {SVM: [svm] * self.counts.further_seeds}
            for (name, task), svm in zip(
                self.further_tasks.items(), map_runs(_forecast, calls), strict=True
            )
        }

    def claim_1(self) -> Evidence:
        def reductions(column: str) -> Part:
            scores = (metrics.mae, metrics.mape, metrics.rmse)
            pairs = zip(self.forecasts[VARIABLE], self.forecasts[TRADITIONAL], strict=True)
            kept = [[score(own, column) / score(rival) for score in scores] for own, rival in pairs]
            return Part("", 100 * (1 - np.mean(kept, axis=1)))

        return Evidence([reductions("forecast")], LAST_PRICE, [reductions("last")])

    def rank(self, search: Search, structure: tuple[int, int]) -> float:
        """The per cent of structures that train to a lower error than this one."""
        assert search.surface is not None
        row, column = np.subtract(
            structure, (self.method.input_range[0], self.method.hidden_range[0])
        )
        if not (0 <= row < search.surface.shape[0] and 0 <= column < search.surface.shape[1]):
            return 100.0
        return 100 * float(np.mean(search.surface < search.surface[row, column]))

    def claim_2(self) -> Evidence:
        parts = []
        for band, published in self.paper.published["structures"].items():
            searches = [found[band] for found in self.searches]
            winners_afresh = [
                self.rank(other, search.winner(self.method.generations))
                for search in searches
                for other in searches
                if other is not search
            ]
            ranks = [self.rank(search, published) for search in searches]
            parts.append(Part(band, np.array(ranks), np.array(winners_afresh)))
        return Evidence(parts)

    def claim_3(self) -> Evidence:
        def further_gain(band: str) -> np.ndarray:
            history = np.array([found[band].history for found in self.searches])
            return 100 * (1 - history[:, -1] / history[:, self.method.generations])

        note = ""
        if self.primary is self and self.method.revisits == "remembered" and not self.counts.forks:
            fresh = self.variant(revisits="retrained").judgement("wavelet-3").weakest
            note = f"with fresh weights at every visit, one band {fresh.text}"
        return Evidence([Part(band, further_gain(band)) for band in HIGH_BANDS], note=note)

    def claim_4(self) -> Evidence:
        def errors(model: str, column: str = "forecast") -> np.ndarray:
            tables = [
                table for models in self.further_forecasts.values() for table in models[model]
            ]
            return np.array([metrics.rmse(table, column) for table in tables])

        own, last = (
            [
                Part(f"against {rival}", errors(VARIABLE, column), errors(rival))
                for rival in (TRADITIONAL, SVM)
            ]
            for column in ("forecast", "last")
        )
        return Evidence(own, LAST_PRICE, last)
