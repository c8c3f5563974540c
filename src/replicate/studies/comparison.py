"""All the methods and the baselines on the same series, dates and target."""

from dataclasses import replace
from functools import cached_property

import pandas as pd

from replicate.contract import Pipeline, Prices
from replicate.evaluation.counts import Counts
from replicate.evaluation.scoring import run_all
from replicate.evaluation.skill import LEVEL, compare
from replicate.evaluation.windows import Layout, walk_forward
from replicate.figures.exhibit import Plot, Table, key
from replicate.figures.forecasts import skill_dots, skill_table
from replicate.figures.style import LEAK_FREE, REPAIRED, canvas, colour, styled
from replicate.models.baselines import LAST_PRICE, baselines
from replicate.studies.dataset import LATER_YEARS_START, Dataset, Source, load_dataset
from replicate.studies.method import BaseMethod
from replicate.studies.paper import all_papers, find_paper

LENDERS = ("ga", "lssvr")
"""The papers whose series are used: an index and a single stock."""
REFIT_EVERY = 40
BASELINE_LAYOUT = Layout(train=1000, test=250)
REPAIR_SUFFIX = ", repaired"


def shared_data(source: Source) -> Dataset:
    """The later years where they can be had, since no paper's settings were chosen on those."""
    loaded = [load_dataset(find_paper(slug), source, panel=False) for slug in LENDERS]
    prices = {name: table for data in loaded for name, table in (data.later or data.prices).items()}
    return loaded[0]._replace(prices=prices, mirrored=any(data.mirrored for data in loaded))


class Comparison:
    def __init__(self, data: Dataset, counts: Counts, gives_verdicts: bool) -> None:
        self.data, self.counts, self.gives_verdicts = data, counts, gives_verdicts
        self.methods: dict[str, BaseMethod] = {
            paper.name: paper.study("method").Method().for_next_close()
            for paper in all_papers().values()
        }

    def test_start(self, series: str) -> pd.Timestamp:
        dates = self.data.prices[series].index
        return LATER_YEARS_START if self.data.later else dates[len(dates) * 7 // 10]

    def _walk(self, pipeline: Pipeline, prices: Prices, layout: Layout) -> pd.DataFrame:
        start = self.test_start(next(iter(prices)))
        windows = walk_forward(prices, layout, start, self.counts.windows)
        if isinstance(pipeline, BaseMethod):
            pipeline = pipeline.for_windows(windows)
        return run_all(pipeline, windows).table

    @cached_property
    def skills(self) -> dict[str, pd.DataFrame]:
        """By series, a row for each method, each repaired method and each baseline."""
        found = {}
        for series, table in self.data.prices.items():
            tables = {}
            for name, method in self.methods.items():
                prices = method.prepare({series: table})
                layout = replace(method.layout, test=REFIT_EVERY, stride=1)
                tables[name] = self._walk(method, prices, layout)
                tables[name + REPAIR_SUFFIX] = self._walk(method.repaired, prices, layout)
            for name, baseline in baselines().items():
                tables[name] = self._walk(baseline, {series: table}, BASELINE_LAYOUT)
            found[series] = compare(tables)
        return found

    @styled
    def picture(self) -> Plot:
        figure, panels = canvas(1, len(self.skills), height=4.6, sharey=True, squeeze=False)
        for axes, (series, skills) in zip(panels.flat, self.skills.items(), strict=True):
            roles = [
                LEAK_FREE if name in self.methods else REPAIRED if REPAIR_SUFFIX in name else name
                for name in skills.index
            ]
            skill_dots(axes, skills, [colour(role) for role in roles])
            axes.set_title(series)
        rivals = pd.concat(self.skills.values()).drop(LAST_PRICE)
        papers = rivals.loc[list(self.methods)]
        repaired = rivals[rivals.index.str.endswith(REPAIR_SUFFIX)]
        numbers: dict[str, float] = {
            "refit_every": REFIT_EVERY,
            "contests": len(rivals),
            "paper_contests": len(papers),
            "closest_method": papers["relative_rmse"].min(),
            "furthest_method": papers["relative_rmse"].max(),
            "closest_repair": repaired["relative_rmse"].min(),
            "furthest_repair": repaired["relative_rmse"].max(),
        }
        numbers["direction_tests_passed"] = (rivals["direction_p_value"] < LEVEL).sum()
        numbers["best_hit_rate"] = rivals["hit_rate"].max()
        if self.gives_verdicts:
            numbers["called_better"] = (rivals["verdict"] == "better").sum()
            numbers["methods_called_worse"] = (papers["verdict"] == "worse").sum()
        caption = "Every model's error on the next close, leak-free, with its 90% interval."
        alt = "A dot for each model, set against a line at the last price's error."
        return Plot.of(figure, caption, alt, numbers)

    def table(self, position: int) -> Table:
        """Of the series at that position, counted round if there are fewer."""
        series = list(self.skills)[position % len(self.skills)]
        skills, last = self.skills[series], self.data.prices[series].index[-1]
        caption = (
            f"{series}: {skills['origins'].iloc[0]:,} closes from "
            f"{self.test_start(series):%B %Y} to {last:%B %Y}."
        )
        return skill_table(skills, caption, key(series), self.gives_verdicts)
