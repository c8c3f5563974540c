"""Whether forecasts know anything, and whether they would have paid."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.dates import YEARLY
from matplotlib.figure import Figure

from replicate.evaluation.trading import Ledger
from replicate.figures.exhibit import Table, p_value
from replicate.figures.forecasts import ratio_axis
from replicate.figures.style import GREY, canvas, colour, label, legend_above

TIMES = {"close": "Trading at the close that it reads", "open": "Trading at the next open"}
WORTH_KEY = (
    "A gain is the trading rule's over simply holding, before costs. The break-even is the cost of "
    "a trade, in basis points, at which it is gone. “Traded a bar” is the share of the wealth "
    "that is bought or sold at each bar."
)


def per_cent(share: float) -> str:
    return f"{share:+.1%}" if share < 10 else f"{share:+,.0%}"


def a_year(gain: Any, years: Any) -> Any:
    """The steady yearly rate that comes to the same."""
    return (1 + gain) ** (1 / years) - 1


def worth_table(rows: pd.DataFrame, caption: str, verdicts: bool = True) -> Table:
    """Rows of ``Worth`` as a table, without the models that never bet."""
    rows = rows.dropna(subset="gain").rename(label)
    yearly = bool((rows["years"] >= 1).all())
    years, gain = (rows["years"], "Gain a year") if yearly else (1, "Gain")
    columns: dict[str, tuple[pd.Series, Any]] = {
        "Informative": (rows["informative"].map({True: "yes", False: "no"}), "{}"),
        "Rank correlation": (rows["rank_correlation"], "{:.3f}"),
        "p": (rows["information_p_value"], p_value),
        gain: (a_year(rows["gain"], years), per_cent),
        "Break-even (bp)": (rows["break_even_bp"], "{:,.1f}"),
        f"{gain}, at the open": (a_year(rows["gain_at_open"], years), per_cent),
        "Break-even at the open (bp)": (rows["break_even_at_open_bp"], "{:,.1f}"),
        "Traded a bar": (rows["turnover"], "{:.0%}"),
    }
    frame = pd.DataFrame({name: values for name, (values, _) in columns.items()})
    frame = frame if verdicts else frame.drop(columns="Informative")
    formats = {name: spelling for name, (_, spelling) in columns.items()}
    return Table(frame.dropna(axis=1, how="all").rename_axis("Model"), caption, formats)


def gain_curves(
    models: Mapping[str, Mapping[str, Ledger]],
    cost: float | None = None,
    colours: Mapping[str, str] | None = None,
) -> Figure:
    """Each rule's wealth over holding's, in a panel for each time of trading."""
    times = [time for time in TIMES if any(time in ledgers for ledgers in models.values())]
    figure, grid = canvas(1, len(times), height=3.3, sharey=True, squeeze=False)
    for axes, time in zip(grid.flat, times, strict=True):
        axes.axhline(1, color=GREY, ls=":", label="Holding")
        for name, ledgers in models.items():
            if (found := ledgers.get(time)) is None:
                continue
            line, dates = (colours or {}).get(name, colour(name)), found.wealth.index
            axes.plot(dates, np.exp(found.lead()), color=line, lw=1.1, label=name)
            if cost:
                after = f"After {cost:g} bp a trade"
                axes.plot(dates, np.exp(found.lead(cost)), color=line, lw=1.1, ls="--", label=after)
        axes.set(title=TIMES[time])
        axes.xaxis.get_major_locator().maxticks[YEARLY] = 6  # or the years run together
    first = grid.flat[0]
    first.set(ylabel="Wealth over holding's")
    first.update_datalim(grid.flat[-1].dataLim.get_points())
    ratio_axis(first.yaxis)
    legend_above(figure, first)
    return figure


def answer_panels(
    panels: Sequence[Any],
    places: Any,
    rows: pd.DataFrame,
    colours: Any,
    cost: float,
    marker: str = "o",
) -> None:
    """The three answers for rows of ``Answers``. A mark is filled where the answer is yes."""
    error, known, paid = panels
    middle, margin = rows["rank_correlation"], rows["correlation_margin"]
    error.hlines(places, rows["low"], rows["high"], colors=colours, lw=2)
    known.hlines(places, middle - margin, middle + margin, colors=colours, lw=2)
    for axes, line, column, passes, name in (
        (error, 1, "relative_rmse", rows["verdict"].eq("better"), "RMSE over the\nlast price's"),
        (
            known,
            0,
            "rank_correlation",
            rows["informative"].eq(True),
            "Rank correlation\nwith the return",
        ),
        (
            paid,
            cost,
            "break_even_at_open_bp",
            rows["verdict_paid"],
            "Break-even cost at\nthe next open (bp)",
        ),
    ):
        fills = np.where(passes, colours, "white")
        axes.axvline(line, color=GREY, ls=":")
        axes.scatter(rows[column], places, 30, fills, marker, edgecolors=colours, zorder=3)
        axes.set(xlabel=name)
    ratio_axis(error.xaxis)
