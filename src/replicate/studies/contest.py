"""All the methods and the baselines on the same series, dates and target."""

from dataclasses import replace
from functools import cached_property

import pandas as pd

from replicate.contract import Budget, Layout, Pipeline
from replicate.evaluation.answers import compare, rows
from replicate.evaluation.trial import Trial, trial
from replicate.evaluation.windows import walk_forward
from replicate.models.baselines import baseline_layout, baselines
from replicate.prices.sources import LATER_YEARS_START
from replicate.studies.dataset import Dataset
from replicate.studies.paper import our_papers
from replicate.studies.tables import Facts, table

REFIT_EVERY = 40


class Contest:
    def __init__(self, data: Dataset, counts: Budget, gives_verdicts: bool) -> None:
        self.data, self.counts, self.gives_verdicts = data, counts, gives_verdicts
        self.methods = {
            slug: paper.method(**paper.settings.next_close) for slug, paper in our_papers().items()
        }

    def test_start(self, series: str) -> pd.Timestamp:
        dates = self.data.prices[series].index
        return LATER_YEARS_START if self.data.later else dates[len(dates) * 7 // 10]

    def _walk(self, pipeline: Pipeline, series: str, layout: Layout) -> Trial:
        most = self.counts.windows if self.counts.is_draft else None
        prices = {series: self.data.prices[series]}
        return trial(pipeline, walk_forward(prices, layout, self.test_start(series), most))

    @cached_property
    def skills(self) -> dict[str, pd.DataFrame]:
        """By series, a row for each method, each repaired method and each baseline."""
        found = {}
        for series in self.data.prices:
            tables = {}
            for slug, method in self.methods.items():
                layout = replace(method.layout, test=REFIT_EVERY, stride=1)
                tables[slug] = self._walk(method, series, layout)
                tables[f"{slug}_repaired"] = self._walk(method.repaired, series, layout)
            for name, baseline in baselines().items():
                tables[name] = self._walk(baseline, series, baseline_layout(Layout(0, 0)))
            found[series] = rows(compare(tables))
        return found

    @table
    def index(self) -> pd.DataFrame:
        return next(iter(self.skills.values()))

    @table
    def stock(self) -> pd.DataFrame:
        return list(self.skills.values())[-1]

    @table
    def contest(self) -> Facts:
        rivals = pd.concat(self.skills.values()).drop("last_price")
        papers = rivals.loc[list(self.methods)]
        repaired = rivals[rivals.index.str.endswith("_repaired")]
        return {
            "refit_every": REFIT_EVERY,
            "count": len(rivals),
            "of_papers": len(papers),
            "closest_method": papers["relative_rmse"].min(),
            "furthest_method": papers["relative_rmse"].max(),
            "closest_repair": repaired["relative_rmse"].min(),
            "furthest_repair": repaired["relative_rmse"].max(),
            "best_hit_rate": rivals["hit_rate"].max(),
            "verdicts_better": (rivals["verdict"] == "better").sum(),
            "methods_verdicts_worse": (papers["verdict"] == "worse").sum(),
        }
