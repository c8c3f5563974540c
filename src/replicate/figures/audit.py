"""Pictures of claims and of the audit."""

import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter

from replicate.evaluation.audit import Placebo
from replicate.evaluation.metrics import median_run
from replicate.evaluation.skill import LEVEL
from replicate.evaluation.verdicts import Ruling
from replicate.figures.forecasts import MEDIAN_MARK, ratio, ratio_axis, skill_dots
from replicate.figures.style import (
    BLACK,
    BLUE,
    GREEN,
    GREY,
    SKY,
    VERMILION,
    canvas,
    colour,
    legend_above,
)

FAR, OFF_SCALE = 1e6, 100


def _histogram(axes: Any, values: np.ndarray, marks: Any, fill: str) -> None:
    """A histogram that keeps its marks in view. Wide positive ranges get a log axis."""
    values = values[~np.isnan(values)].clip(-FAR, FAR)
    shown = np.concatenate(
        [
            values,
            [mark for mark in marks if np.isfinite(mark)],
        ]
    )
    low, high = shown.min(), shown.max()
    logarithmic = low > 0 and high > 8 * low
    distinct = np.unique(values.round(9))
    if 1 < len(distinct) <= 41 and len(values) > 100:  # a score with few steps
        step = np.diff(distinct).min()
        edges = np.arange(distinct[0] - step / 2, distinct[-1] + step, step)
    elif low == high:
        edges = np.array([low - 0.01, high + 0.01])
    else:
        edges = (np.geomspace if logarithmic else np.linspace)(low, high, 31)
    axes.hist(values, edges, color=fill, edgecolor="white", linewidth=0.3)
    axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    if logarithmic:
        ratio_axis(axes.xaxis)
    else:
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))


def distributions(rulings: Mapping[str, tuple[Ruling, tuple[float, float]]]) -> Figure:
    """A panel for each ruling: our runs, its marks, and the stretch that passes."""
    columns = 3 if len(rulings) in (3, 6) else min(2, len(rulings))
    rows = -(-len(rulings) // columns)
    figure, grid = canvas(rows, columns, height=2.5 * rows, squeeze=False)
    width = 84 // columns
    for axes, (title, (ruling, passing)) in zip(grid.flat, rulings.items(), strict=False):
        _histogram(axes, ruling.runs, ruling.marks, SKY)
        for mark in ruling.marks:
            axes.axvline(mark, color=BLACK, ls="--", lw=1.2)
        low, high = axes.get_xlim()
        if np.isinf(passing).any():  # leave room to see that side, even if no run is on it
            scale = axes.xaxis.get_transform()
            left, right, mark = scale.transform([low, high, ruling.marks[0]])
            room = (right - left) / 8
            low, high = scale.inverted().transform(
                [min(left, mark - room), max(right, mark + room)]
            )
        axes.axvspan(*np.clip(passing, low, high), color=GREEN, alpha=0.15, lw=0, zorder=0)
        axes.set_xlim(low, high)
        off_scale = int((np.abs(ruling.runs) > FAR).sum())
        label = ruling.axis + (
            f" ({off_scale:,} off the scale, drawn at its end)" if off_scale else ""
        )
        axes.set_title("\n".join(textwrap.fill(line, width) for line in title.splitlines()))
        axes.set(xlabel=textwrap.fill(label, width), ylabel="Our runs")
    for axes in grid.flat[len(rulings) :]:
        axes.axis("off")
    key = [
        Line2D([], [], color=BLACK, ls="--", lw=1.2, label="Published value, or threshold"),
        Patch(color=GREEN, alpha=0.15, lw=0, label="Passes"),
    ]
    figure.legend(handles=key, loc="outside upper center", ncols=2)
    return figure


def placebo_panels(scores: Mapping[str, Placebo]) -> Figure:
    """For each protocol, its scores on placebo paths and its score on the real prices."""
    figure, grid = canvas(1, len(scores), height=2.8, squeeze=False)
    for axes, (name, placebo) in zip(grid.flat, scores.items(), strict=True):
        _histogram(axes, placebo.relative_rmse, (placebo.real, 1), colour(name))
        axes.axvline(placebo.real, color=BLACK, label="On the real prices")
        axes.axvline(1, color=GREY, ls=":", label="The last price")
        axes.set(title=name, xlabel="RMSE over the last price's", ylabel="Placebo paths")
    legend_above(figure, grid.flat[0])
    return figure


def power_curves(found: pd.DataFrame) -> Figure:
    """The share of paths on which each pipeline is called better, by the signal's strength."""
    figure, axes = canvas(height=2.9)
    for (name, shares), marker in zip(found.items(), "os^D", strict=False):
        dashes = "--" if name == "Oracle" else "-"
        axes.plot(shares, dashes, marker=marker, color=colour(name), label=name, clip_on=False)
    axes.axhline(LEVEL, color=GREY, ls=":", label="The test's level")
    axes.set(
        xlabel="Planted signal (share of an earlier return that repeats)",
        ylabel="Paths called better",
        ylim=(0, 1),
    )
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    legend_above(figure, axes)
    return figure


def window_dots(ratios: pd.Series, pooled: float, median: float) -> Figure:
    figure, axes = canvas(height=2.9)
    axes.plot(
        ratios.clip(1 / FAR, FAR), "o", ms=4 if len(ratios) < 200 else 2, color=BLUE, alpha=0.8
    )
    axes.axhline(min(pooled, FAR), color=VERMILION, label=f"Pooled, {ratio(pooled)}")
    axes.axhline(min(median, FAR), color=BLACK, ls="--", label=f"Median window, {ratio(median)}")
    axes.axhline(1, color=GREY, ls=":", label="The last price")
    axes.set(xlabel="Start of the window", ylabel="RMSE over the last price's")
    ratio_axis(axes.yaxis)
    legend_above(figure, axes)
    return figure


def ratio_by_reading(skills: pd.DataFrame) -> Figure:
    figure, axes = canvas(height=1.2 + 0.33 * len(skills))
    shown = skills[["relative_rmse", "low", "high", "median_ratio"]].clip(upper=OFF_SCALE)
    suffixes = np.where(skills["relative_rmse"] > OFF_SCALE, " (off the scale)", "")
    shown.index = pd.Index([textwrap.fill(name, 42) for name in skills.index + suffixes])
    axes.plot([], [], "o-", color=BLUE, label="Pooled, with its 90% interval")
    axes.plot(shown["median_ratio"].to_numpy(), range(len(shown)), **MEDIAN_MARK)
    skill_dots(axes, shown, [BLUE] * len(shown))
    axes.tick_params(axis="y", labelsize=8.5)
    legend_above(figure, axes)
    return figure


def curves(axes: Any, runs: np.ndarray, label: str, line: str = VERMILION) -> None:
    """The curve of the run with the median final error, over the central 90% of all runs."""
    low, high = np.quantile(runs, [0.05, 0.95], axis=0)
    axes.fill_between(range(runs.shape[1]), low, high, color=line, alpha=0.15, lw=0)
    axes.plot(runs[median_run(runs[:, -1])], color=line, label=label)
