"""The genetic backpropagation paper's figures."""

import numpy as np
import pandas as pd

from replicate.evaluation.metrics import median_seed, rmse
from replicate.figures.audit import curves
from replicate.figures.exhibit import Plot, Table, relabelled
from replicate.figures.forecasts import forecast_lines, ratio_axis
from replicate.figures.movable import Axis, Line, Slider, View, movable
from replicate.figures.style import (
    ACTUAL,
    BLACK,
    GREY,
    LAST_PRICE,
    LEAK_FREE,
    REBUILT,
    SKY,
    VERMILION,
    canvas,
    legend_above,
    styled,
)
from replicate.studies.ga.experiments import CLASSIC, LATE, Experiments

DEPTHS = {2: "Two hidden layers", 1: "One hidden layer"}


@styled
def convergence(study: Experiments) -> Plot:
    figure, panels = canvas(1, 2, sharey=True)
    for axes, (depth, title) in zip(panels, DEPTHS.items(), strict=True):
        curves(axes, study.errors(depth=depth), "Genetic start")
        curves(axes, study.errors(depth=depth, start="random"), "Random start", SKY)
        axes.set(title=title, xlabel="Iteration")
    panels[0].set_ylabel("Total training error (scaled)")
    ratio_axis(panels[0].yaxis)
    legend_above(figure, panels[0])
    caption = (
        "Our median runs, with the central 90% of runs shaded. The gap at iteration 0 is what the "
        "search gains; see how long it lasts."
    )
    return Plot.of(figure, caption, "Error curves for both starts, at each depth.")


@styled
def depths(study: Experiments) -> Plot:
    figure, axes = canvas()
    for (depth, label), line in zip(DEPTHS.items(), (VERMILION, SKY), strict=True):
        curves(axes, study.errors(depth=depth), label, line)
    axes.axvline(
        study.paper.claims["ga-2"].published,
        color=BLACK,
        ls="--",
        lw=1,
        label="The paper's crossing",
    )
    axes.set(xlabel="Iteration", ylabel="Total training error (scaled)")
    ratio_axis(axes.yaxis)
    legend_above(figure, axes)
    caption = (
        "Our median runs, with the central 90% of runs shaded. To agree with the paper, the two "
        "curves would cross near the dashed line."
    )
    return Plot.of(figure, caption, "Two falling error curves with their bands.", claims=["ga-2"])


@styled
def forecasts(study: Experiments) -> Plot:
    improved, classic = (study.seeded(**settings).table for settings in ({}, CLASSIC))
    lines = {
        REBUILT: improved,
        "Classic BP, rebuilt": classic,
        LAST_PRICE: improved.query("seed == 0").assign(forecast=lambda table: table["last"]),
    }
    caption = (
        "Our median runs of improved BP (rebuilt as published) and classic BP, with the central "
        "90% of runs shaded. Compare their distance from the index with the last price's."
    )
    alt = "Lines of the index, the two networks' forecasts and the last price."
    return Plot.of(forecast_lines(lines, f"Close ({study.dataset.unit})"), caption, alt)


def by_iteration(study: Experiments) -> Plot:
    """The forecasts of the two median runs, had their training been stopped sooner."""
    stops = np.unique(np.linspace(0, study.method.iterations, 21).round().clip(1).astype(int))
    runs: dict[str, list[pd.DataFrame]] = {}
    for name, settings in {"Improved BP": {}, "Classic BP": CLASSIC}.items():
        seed = int(median_seed(study.seeded(**settings).table)["seed"].iloc[0])
        methods = (study.method.changed(**settings | {"iterations": int(n)}) for n in stops)
        runs[name] = [study.first_run(method, seed)[0].set_index("date") for method in methods]

    def view(stop: int) -> View:
        improved, classic = (tables[stop] for tables in runs.values())
        lines = {
            ACTUAL: Line(improved["actual"], BLACK),
            "Our improved BP": Line(improved["forecast"], VERMILION),
            "Our classic BP": Line(classic["forecast"], SKY),
        }
        note = (
            f"RMSE: improved {rmse(improved):.4g}, classic {rmse(classic):.4g}, "
            f"last price {rmse(improved, 'last'):.4g}."
        )
        return View(lines, note)

    drawn = pd.concat([table for tables in runs.values() for table in tables])
    prices = drawn[["actual", "forecast"]].to_numpy()
    # A linear output can start far away, and must not flatten every other view.
    prices = prices[(prices > drawn["actual"].min() / 2) & (prices < 1.5 * drawn["actual"].max())]
    close = Axis(f"Close ({study.dataset.unit})", (0.98 * prices.min(), 1.02 * prices.max()))
    slider = Slider("Iterations", [f"{n:,}" for n in stops], int(np.abs(stops - LATE).argmin()))
    caption = (
        "The two runs of Figure 3, with their training stopped sooner. A head start shows as a gap "
        "between the two forecasts, which closes if the other network catches up."
    )
    alt = "The index on the test days, and the forecasts of two partly trained networks."
    return movable([slider], view, Axis("Date forecast"), close, caption, alt)


@styled
def ceiling(study: Experiments) -> Plot:
    table, top = study.seeded(protocol="leak-free").table, study.ceiling["price"]
    figure = forecast_lines({LEAK_FREE: table}, f"Close ({study.dataset.unit})")
    figure.axes[0].axhline(top, color=GREY, ls="--")
    figure.axes[0].annotate(
        "Highest training close",
        (0.99, top),
        xycoords=("axes fraction", "data"),
        ha="right",
        va="bottom",
    )
    caption = (
        "Scaled on the training days alone, a logistic output cannot pass their highest close."
    )
    return Plot.of(figure, caption, "The index, and a forecast that stays under a dashed line.")


@styled
def lags(study: Experiments) -> Plot:
    """Which day's move does the forecast's move resemble?"""
    by_lag = study.correlation_by_lag
    figure, axes = canvas(height=2.6)
    axes.bar(by_lag.index, by_lag, color=VERMILION)
    axes.axhline(0, color=BLACK, lw=0.8)
    axes.set(xlabel="Days by which the index's move comes first", ylabel="Correlation")
    caption = (
        "The forecast's daily change against the index's, by lag (median over seeds). "
        "Foresight would show at 0."
    )
    return Plot.of(figure, caption, "Bars of correlation by lag.")


def costs(study: Experiments) -> Table:
    """Improved BP against classic BP at both depths, and at equal cost."""
    models = ["Improved BP", "Classic BP", "Classic BP, equal cost", "Improved BP, random start"]
    columns = ["Passes over the data", *DEPTHS.values()]
    caption = (
        f"Median test RMSE in {study.dataset.unit}, and the two-layer network's cost, search "
        "included. Compare the first row with the second, and then with the third."
    )
    return Table(relabelled(study.costs, "Model", models, columns), caption, "{:,.0f}")


def rate_rules(study: Experiments) -> Table:
    columns = ["Rate changes, median", "Rate changes, most", "Runs that end above their start"]
    rules = relabelled(
        study.rate_rules, "Rule", ["Literal", "Any change"], [*columns, "Median test RMSE"]
    )
    loops = study.method.iterations * (study.method.depth + 1)
    return Table(
        rules,
        f"How often the rate rule fires in a run. Its layers take up to {loops:,} turns.",
        "{:,.0f}",
    )
