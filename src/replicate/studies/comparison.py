"""The closing chapter's prices, picture and tables."""

import pandas as pd

from replicate.contract import Budget
from replicate.figures.exhibit import Plot, Table
from replicate.figures.forecasts import skill_dots, skill_table
from replicate.figures.style import LEAK_FREE, REPAIRED, canvas, colour, label, styled
from replicate.prices.intake import take_in
from replicate.prices.sources import DataUnavailable, market_files
from replicate.studies.contest import Contest
from replicate.studies.dataset import Dataset, Source, load_dataset
from replicate.studies.market_exhibits import MarketExhibits, model_name
from replicate.studies.paper import find_paper

LENDERS = ("ga", "lssvr")
"""The papers whose series are used: an index and a single stock."""
MARKET_START, MARKET_END = pd.Timestamp("2016-01-01"), "2021-12-31"
DRAFT_STOCKS = 10


def shared_data(source: Source) -> Dataset:
    """The contest's prices and, as ``further``, the hundred stocks.

    The contest takes the later years, since no paper's settings were chosen on those.
    """
    papers = [find_paper(slug) for slug in LENDERS]
    loaded = [load_dataset(paper, source, paper.method().layout) for paper in papers]
    prices = {name: table for data in loaded for name, table in (data.later or data.prices).items()}
    mirrored = any(data.mirrored for data in loaded)
    shared = loaded[0]._replace(prices=prices, further={}, mirrored=mirrored)
    if shared.edition != "papers":
        return shared
    try:
        stocks = take_in(market_files(), end=MARKET_END)
    except DataUnavailable:
        return shared._replace(lacks_market=True)
    return shared._replace(further={name: series.prices for name, series in stocks.items()})


class Comparison(Contest, MarketExhibits):
    def __init__(self, data: Dataset, counts: Budget, gives_verdicts: bool) -> None:
        """Without the hundred stocks, the contest's own series stand in for the market."""
        Contest.__init__(self, data, counts, gives_verdicts)
        stocks = dict(list(data.further.items())[: DRAFT_STOCKS if counts.is_draft else None])
        start = MARKET_START if stocks else min(map(self.test_start, data.prices))
        MarketExhibits.__init__(self, stocks or data.prices, start, counts)

    @styled
    def picture(self) -> Plot:
        figure, panels = canvas(1, len(self.skills), height=4.6, sharey=True, squeeze=False)
        for axes, (series, skills) in zip(panels.flat, self.skills.items(), strict=True):
            roles = [
                LEAK_FREE if name in self.methods else REPAIRED if "_repaired" in name else name
                for name in skills.index
            ]
            skill_dots(axes, skills.rename(model_name), [colour(label(role)) for role in roles])
            axes.set_title(series)
        caption = "Every model's error on the next close, leak-free, with its 90% interval."
        alt = "A dot for each model, set against a line at the last price's error."
        return Plot.of(figure, caption, alt)

    def table(self, position: int) -> Table:
        """Of the series at that position, counted round if there are fewer."""
        series = list(self.skills)[position % len(self.skills)]
        skills, last = self.skills[series], self.data.prices[series].index[-1]
        caption = (
            f"{series}: {skills['origins'].iloc[0]:,} closes from "
            f"{self.test_start(series):%B %Y} to {last:%B %Y}."
        )
        return skill_table(skills.rename(model_name), caption, self.gives_verdicts)
