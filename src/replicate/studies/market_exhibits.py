"""The tables and figures of the test on a market."""

import numpy as np
import pandas as pd

from replicate.figures.exhibit import Plot, Table, p_value
from replicate.figures.forecasts import skill_table
from replicate.figures.movable import Axis, Line, Slider, View, movable
from replicate.figures.style import (
    BLACK,
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PINK,
    PURPLE,
    SKY,
    VERMILION,
    canvas,
    label,
    styled,
)
from replicate.figures.worth import (
    TIMES,
    WORTH_KEY,
    answer_panels,
    gain_curves,
    worth_table,
)
from replicate.studies.market import Market
from replicate.studies.paper import our_papers
from replicate.studies.showing import COST

YARDSTICKS = {"reversal": BLACK, "boosting": VERMILION}
COSTS = (0, 1, 2, 3, 5, 7, 10, 15, 20)


def model_name(model: str) -> str:
    slug, papers = model.removesuffix("_repaired"), our_papers()
    if slug not in papers:
        return label(model)
    return papers[slug].name + ("" if slug == model else ", repaired")


class MarketExhibits(Market):
    gives_verdicts: bool

    def errors(self) -> Table:
        caption = (
            f"Skill against the last price, over {self.sample['dates']:,} dates and "
            f"{len(self.stocks)} series. A window is the stretch of dates from one fit to the next."
        )
        skills = self.market.rename(model_name)
        return skill_table(skills, caption, self.gives_verdicts)

    def worth(self) -> Table:
        caption = f"Information and trading, on the same dates. {WORTH_KEY}"
        return worth_table(self.market.rename(model_name), caption, self.gives_verdicts)

    @styled
    def three_answers(self) -> Plot:
        found, rows = self.market, np.arange(len(self.market))
        colours = [
            BLUE if n in our_papers() else PURPLE if n.endswith("_repaired") else GREY
            for n in found.index
        ]
        colours = [YARDSTICKS.get(n, usual) for n, usual in zip(found.index, colours, strict=True)]
        figure, (error, known, paid) = canvas(1, 3, height=4.8, sharey=True)
        answer_panels((error, known, paid), rows, found, colours, COST)
        error.set_yticks(rows, map(model_name, found.index))
        error.set(ylim=(len(rows) - 0.5, -0.5), title="Smaller error?")
        known.set(title="Informative?")
        paid.set(title="Would it pay?")
        caption = (
            "A filled dot is a yes. It has to be left of the dotted line in the first panel, right "
            "of it in the others, and pass its test with Holm's adjustment. Bars are 90% intervals."
        )
        return Plot.of(figure, caption, "Three panels, with a dot for each model in each.")

    def beyond(self) -> Table:
        known = self.market[self.market["informative"].eq(True)]
        columns = {
            "rank_correlation": "Rank correlation",
            "beyond_reversal": "Beyond reversal",
            "beyond_reversal_p_value": "p beyond reversal",
            "beyond_four": "Beyond all four",
            "beyond_four_p_value": "p beyond all four",
        }
        frame = known[list(columns)].rename(index=model_name, columns=columns).rename_axis("Model")
        caption = (
            "What is left of each informative model's correlation once reversal is allowed for, "
            "and once the last day's, week's and month's returns and the volatility all are."
        )
        formats = {name: p_value if name[0] == "p" else "{:.3f}".format for name in frame}
        return Table(frame, caption, formats)

    @styled
    def gains(self) -> Plot:
        lines = dict(zip(our_papers(), [BLUE, SKY, GREEN, PINK, ORANGE], strict=False)) | YARDSTICKS
        models = {model_name(name): self.showings[name].ledgers for name in lines}
        figure = gain_curves(models, colours={model_name(n): line for n, line in lines.items()})
        caption = "Before any costs, a rule is ahead of holding every stock wherever it is above 1."
        return Plot.of(figure, caption, "Each rule's wealth over holding's, by date.")

    def costs(self) -> Plot:
        best = self.market["rank_correlation"].nlargest(4).index
        colours = YARDSTICKS | dict(
            zip(best.difference([*YARDSTICKS]), [PURPLE, PINK, BLUE, GREEN], strict=False)
        )
        ledgers = {name: self.showings[name].ledgers for name in best}
        times = [time for time in TIMES if all(time in each for each in ledgers.values())]

        def view(cost: int, time: int) -> View:
            lines = {}
            for name, each in ledgers.items():
                found = each[times[time]]
                lead = pd.Series(np.exp(found.lead(COSTS[cost])), found.wealth.index)
                # About a point a week, counted back from the last day.
                lines[model_name(name)] = Line(lead.iloc[::-5].iloc[::-1], colours[name])
            ahead = sum(line.values.iloc[-1] > 1 for line in lines.values())
            holding = Line(pd.Series(1.0, lead.index[[0, -1]]), GREY, "dot")
            return View(lines | {"Holding": holding}, f"{ahead} of the {len(best)} end ahead.")

        sliders = [
            Slider("Cost of a trade", [f"{cost} bp" for cost in COSTS]),
            Slider(
                "Trading at", [{"close": "the close", "open": "the next open"}[t] for t in times]
            ),
        ]
        caption = (
            "The four models with the highest rank correlation. A line above 1 is ahead of holding "
            "every stock; see how small a cost pulls it down."
        )
        y = Axis("Wealth over holding's", (0.01, 10), log=True)
        return movable(
            sliders, view, Axis("Date"), y, caption, "Each rule's wealth over holding's, by date."
        )
