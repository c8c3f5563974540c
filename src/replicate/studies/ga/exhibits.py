"""The genetic backpropagation paper's figures."""

from typing import Any

import numpy as np
import pandas as pd

from replicate.evaluation.verdicts import judge
from replicate.figures.audit import curves
from replicate.figures.exhibit import Plot, Table, key
from replicate.figures.forecasts import forecast_lines, ratio_axis
from replicate.figures.style import (
    AS_PUBLISHED,
    BLACK,
    GREY,
    LEAK_FREE,
    SKY,
    VERMILION,
    canvas,
    legend_above,
    styled,
)
from replicate.models.baselines import LAST_PRICE
from replicate.studies.ga.experiments import CLASSIC, Experiments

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
        "Convergence with and without the genetic start: seed 0, over the central 90% of seeds."
    )
    return Plot.of(figure, caption, "Error curves for both starts, at each depth.")


@styled
def depths(study: Experiments) -> Plot:
    figure, axes = canvas()
    for (depth, label), line in zip(DEPTHS.items(), (VERMILION, SKY), strict=True):
        curves(axes, study.errors(depth=depth), label, line)
    axes.axvline(
        study.paper.claims["ga-2"].published, color=BLACK, ls="--", lw=1, label="Published crossing"
    )
    axes.set(xlabel="Iteration", ylabel="Total training error (scaled)")
    ratio_axis(axes.yaxis)
    legend_above(figure, axes)
    crossings = study.evidence("ga-2").parts[0].values
    numbers = {"never_cross": int(np.isnan(crossings).sum()), "early": study.early}
    caption = "Convergence of the two depths: seed 0, over the central 90% of seeds."
    return Plot.of(figure, caption, "Two falling error curves with their bands.", numbers)


@styled
def forecasts(study: Experiments) -> Plot:
    improved, classic = (
        study.seeded(**settings).table.query("seed == 0") for settings in ({}, CLASSIC)
    )
    lines = {
        AS_PUBLISHED: improved,
        "The paper's classic BP": classic,
        LAST_PRICE: improved.assign(forecast=improved["last"]),
    }
    caption = "Improved BP (as published), classic BP and the index on the test days."
    alt = "Lines of the index, the two networks' forecasts and the last price."
    return Plot.of(forecast_lines(lines, f"Close ({study.data.unit})"), caption, alt)


@styled
def ceiling(study: Experiments) -> Plot:
    runs = study.runs(study.method.changed(protocol="leak-free"))
    table, top = runs.table, float(runs.detail("ceiling")[0])
    figure = forecast_lines({LEAK_FREE: table}, f"Close ({study.data.unit})")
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
    numbers = {"days_above_ceiling": int((table["actual"] > top).sum())}
    return Plot.of(
        figure, caption, "The index, and a forecast that stays under a dashed line.", numbers
    )


@styled
def lags(study: Experiments) -> Plot:
    """Which day's move does the forecast's move resemble?"""
    table = study.seeded().table
    moves = table.pivot(index="date", columns="seed", values="forecast").diff()
    actual = table.query("seed == 0").set_index("date")["actual"].diff()
    by_lag = pd.Series({lag: moves.corrwith(actual.shift(lag)).median() for lag in range(-2, 6)})
    figure, axes = canvas(height=2.6)
    axes.bar(by_lag.index, by_lag, color=VERMILION)
    axes.axhline(0, color=BLACK, lw=0.8)
    axes.set(xlabel="Days by which the index's move comes first", ylabel="Correlation")
    numbers = {
        "correlation_same_day": by_lag[0],
        "correlation_day_before": by_lag[1],
        "closest_lag": by_lag.idxmax(),
    }
    caption = (
        "The forecast's daily change against the index's, by lag (median over seeds). "
        "Foresight would show at 0."
    )
    return Plot.of(figure, caption, "Bars of correlation by lag.", numbers)


def costs(study: Experiments) -> Table:
    """Improved BP against classic BP at both depths, and at equal cost."""
    models = {
        "Improved BP": {},
        "Classic BP": CLASSIC,
        "Classic BP, equal cost": study.equal_cost,
        "Improved BP, random start": {"start": "random"},
    }
    rows = {}
    numbers: dict[str, Any] = {}
    for name, settings in models.items():
        rows[name] = {"Passes over the data": np.median(study.seeded(**settings).detail("passes"))}
        rows[name] |= {
            title: np.median(study.test_rmse(depth=d, **settings)) for d, title in DEPTHS.items()
        }
        columns = ("passes", "rmse", "shallow_rmse")
        numbers |= {
            f"{key(name)}_{c}": v for c, v in zip(columns, rows[name].values(), strict=True)
        }
    at_equal_cost = judge(study.paper.claims["ga-3"], study.beats(**study.equal_cost).parts)
    numbers["equal_cost_wins"] = at_equal_cost.weakest.measured
    if study.gives_verdicts:
        numbers["equal_cost_verdict"] = at_equal_cost.verdict
    caption = (
        f"Median test RMSE in {study.data.unit}, and the two-layer network's cost, search included."
    )
    return Table(pd.DataFrame(rows).T.rename_axis("Model"), caption, "{:,.0f}", numbers)


def rate_rules(study: Experiments) -> Table:
    rows = {}
    numbers: dict[str, float] = {}
    for rule in ("literal", "any change"):
        runs = study.seeded(rate_rule=rule)
        errors = runs.detail("errors")
        rows[rule.capitalize()] = row = {
            "Rate changes, median": np.median(runs.detail("rate_changes")),
            "Rate changes, most": runs.detail("rate_changes").max(),
            "Runs that end above their start": (~(errors[:, -1] <= errors[:, 0])).sum(),
            "Median test RMSE": np.median(study.test_rmse(rate_rule=rule)),
        }
        names = ("changes", "most_changes", "diverged", "rmse")
        numbers |= {
            f"{key(rule)}_{name}": value for name, value in zip(names, row.values(), strict=True)
        }
    numbers["inner_loops"] = loops = study.method.iterations * (study.method.depth + 1)
    caption = f"How often the rate rule fires in a run's {loops} inner loops."
    return Table(pd.DataFrame(rows).T.rename_axis("Rule"), caption, "{:,.0f}", numbers)
