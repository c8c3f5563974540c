"""Forecasts against what happened."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from replicate.evaluation.metrics import median_seed
from replicate.figures.exhibit import Table, p_value
from replicate.figures.style import ACTUAL, BLACK, GREY, canvas, colour, label, legend_above

FEW_POINTS = 60
SUSPENSION = pd.Timedelta(days=14)
"""No holiday is this long. Among weekly or monthly bars, a gap is also three times the usual."""
MEDIAN_MARK: dict[str, Any] = {
    "marker": "|",
    "ms": 11,
    "mew": 2,
    "ls": "",
    "color": BLACK,
    "zorder": 4,
}
MEDIAN_MARK["label"] = "Median window"
SKILL_KEY = (
    "The ratios are of RMSE to the last price's: pooled, and in the median window. The smaller p "
    "is, the less chance explains the difference. Hits are the moves from the last price whose "
    "direction was called, among bars that moved."
)


def with_gaps(values: pd.Series) -> pd.Series:
    """A missing value in each suspension, so that no line is drawn across it."""
    dates = values.index
    intervals = dates.to_series().diff()
    resumed = dates[(intervals > SUSPENSION) & (intervals > 3 * intervals.median())]
    return values.reindex(dates.union(resumed - pd.Timedelta(days=1)))


def forecast_lines(tables: Mapping[str, pd.DataFrame], unit: str) -> Figure:
    """The actual values, and a line for each model's scored forecasts of one series.

    Of several seeds it draws the median run, inside the central 90% of them all.
    """

    def by_date(table: pd.DataFrame, column: str) -> pd.Series:
        return with_gaps(table.set_index("date")[column])

    figure, axes = canvas()
    first = next(iter(tables.values())).drop_duplicates("date")
    marker = "o" if len(first) <= FEW_POINTS else ""
    axes.plot(by_date(first, "actual"), color=BLACK, marker=marker, ms=3, label=ACTUAL)
    for name, table in tables.items():
        if table["date"].duplicated().any():
            band = table.groupby("date")["forecast"].quantile([0.05, 0.95]).unstack()
            axes.fill_between(band.index, *band.to_numpy().T, color=colour(name), alpha=0.15, lw=0)
            table = median_seed(table)
        dashes = ":" if colour(name) == GREY else "-"
        axes.plot(by_date(table, "forecast"), dashes, color=colour(name), lw=1.2, label=name)
    axes.set(xlabel="Date forecast", ylabel=unit)
    legend_above(figure, axes, 5)
    return figure


def error_table(scores: pd.DataFrame, caption: str) -> Table:
    """Rows of ``error_scores`` as a table."""
    digits = "{:.2f}" if scores["rmse"].min() > 5 else "{:#.4g}"
    columns: dict[str, tuple[str, Any]] = {
        "rmse": ("RMSE", digits),
        "mae": ("MAE", digits),
        "mape": ("MAPE (%)", "{:.2f}"),
        "percent_rmse": ("RMSE (% of price)", "{:#.4g}"),
        "relative_rmse": ("Relative RMSE", ratio),
    }
    frame = scores.rename(index=label, columns=lambda name: columns[name][0]).rename_axis("Model")
    caption += " Relative RMSE is the RMSE in per cent of the price, over the last price's."
    return Table(frame, caption, dict(columns.values()))


def skill_table(skills: pd.DataFrame, caption: str, verdicts: bool = True) -> Table:
    """Rows of ``Skill`` as a table."""
    skills = skills.rename(label)
    compared = (skills["relative_rmse"] != 1) | (
        skills["windows_won"] > 0
    )  # not the last price, or a copy of it
    intervals = [f"{ratio(row.low)} to {ratio(row.high)}" for row in skills.itertuples()]
    won = [f"{row.windows_won:,} of {row.windows:,}" for row in skills.itertuples()]
    frame = pd.DataFrame(
        {
            "Skill": skills["verdict"].fillna("no verdict"),
            "Relative RMSE": skills["relative_rmse"],
            "90% interval": intervals,
            "Median window": skills["median_ratio"],
            "Windows won": won,
            "p": skills["p_value"],
            "Hits": skills["hit_rate"],
        }
    ).rename_axis("Model")
    frame = frame.where(compared, axis=0).assign(**{"Relative RMSE": skills["relative_rmse"]})
    if not verdicts:
        frame = frame.drop(columns="Skill")
    formats: dict[str, Any] = dict.fromkeys(["Relative RMSE", "Median window"], ratio)
    formats |= {"p": p_value, "Hits": "{:.1%}"}
    return Table(frame, caption, formats)


def ratio(value: float) -> str:
    return f"{value:.3f}" if value < 10 else f"{value:.3g}"


def skill_dots(axes: Any, skills: pd.DataFrame, colours: list[str]) -> None:
    """Each model's relative RMSE with its interval, against the last price's 1."""
    rows = np.arange(len(skills))
    axes.axvline(1, color=GREY, ls=":")
    axes.hlines(rows, skills["low"], skills["high"], colors=colours, lw=2)
    axes.scatter(skills["relative_rmse"], rows, c=colours, zorder=3)
    axes.set_yticks(rows, skills.index)
    axes.set(ylim=(len(rows) - 0.5, -0.5), xlabel="RMSE over the last price's")
    ratio_axis(axes.xaxis)


def ratio_axis(axis: Any) -> None:
    """Make an axis logarithmic, labelled in plain numbers, if its values range widely."""
    low, high = axis.get_data_interval()
    if not 0 < 4 * low < high:
        return
    axis.axes.set(**{f"{axis.axis_name}scale": "log"})
    low, high = axis.get_view_interval()
    for steps in ([1], [1, 3], [1, 2, 5], [1, 1.5, 2, 3, 5, 7]):
        ticks = np.outer(10.0 ** np.arange(-8, 9), steps).ravel()
        ticks = ticks[(ticks >= low) & (ticks <= high)]
        if len(ticks) >= 4:
            break
    every = max(1, -(-len(ticks) // 8))
    ticks = ticks[ticks.searchsorted(1) % every :: every]  # 1 is the mark that matters
    axis.set_ticks(ticks, [f"{tick:g}" for tick in ticks])
    axis.set_ticks([], minor=True)
