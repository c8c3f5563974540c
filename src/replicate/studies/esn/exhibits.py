"""The echo state paper's figures and tables."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.patches import Ellipse

from replicate.evaluation.metrics import errors
from replicate.figures import diagrams
from replicate.figures.diagrams import ELLIPSIS, arrow, column, unit
from replicate.figures.exhibit import Plot, Table, relabelled
from replicate.figures.forecasts import with_gaps
from replicate.figures.movable import Axis, Line, Slider, View, movable
from replicate.figures.style import (
    ACTUAL,
    BLACK,
    BLUE,
    GREY,
    LAST_PRICE,
    ORANGE,
    REBUILT,
    SKY,
    VERMILION,
    canvas,
    legend_above,
    styled,
)
from replicate.studies.claim_exhibits import distribution
from replicate.studies.esn.experiments import CALM, PERIODS, VOLATILE, Experiments

CLUSTERS = {CALM: "calm", VOLATILE: "volatile"}
ERRORS = ["Training", "Test", "Last price, test"]
COMPARED = {
    ("esn-3", ""): ("General", "single-stock"),
    ("esn-4", "calm_below_general"): ("Calm", "general"),
    ("esn-4", "general_below_volatile"): ("General", "volatile"),
    ("esn-5", "calm_weeks"): ("Calm", "general"),
    ("esn-5", "volatile_weeks"): ("General", "volatile"),
}
"""For each part of a claim, the model that should win and its rival."""


@styled
def network(output_links: bool) -> Plot:
    figure, axes = diagrams.blank(8, 5.2, inches=3.4)
    inputs = column(axes, 0, ["$u_1$", "$u_2$", ELLIPSIS, "$u_K$"], "white")
    outputs = column(axes, 8, ["$y_1$", ELLIPSIS, "$y_L$"])
    axes.add_patch(Ellipse((4, 0), 3.4, 3.1, fill=False, edgecolor=BLACK))
    angles = np.linspace(0, 2 * np.pi, 7, endpoint=False) + 0.3
    reservoir = list(zip(4 + 1.15 * np.cos(angles), np.sin(angles), strict=True))
    for place, at in enumerate(reservoir):
        unit(axes, at, radius=0.19)
        arrow(axes, at, reservoir[(3 * place + 2) % 7 if place != 6 else 1], 0.2, gap=8)
    trained: dict[str, Any] = {"color": VERMILION, "linestyle": "--", "linewidth": 1.1}
    for start in inputs:
        arrow(axes, start, (2.6, start[1] / 3))
    for end in outputs:
        arrow(axes, (5.4, end[1] / 2), end, **trained)
    arrow(axes, inputs[0], outputs[0], -0.2, **trained)
    arrow(axes, outputs[-1], (4.6, -1.2), -0.35)
    if output_links:
        arrow(axes, outputs[0], outputs[-1], -0.7, **trained)
    labels = {
        "$W^{in}$": (1.4, -1.35),
        "$W$": (4, -1.95),
        "$W^{out}$": (6.6, -0.1),
        "$W^{back}$": (6.6, -1.95),
    }
    titles = {"Input": (0, 2.3), "Reservoir": (4, 2.3), "Output": (8, 2.3)}
    for text, at in (labels | titles).items():
        axes.text(
            *at, text, ha="center", fontweight="bold", fontsize=11 if text in labels else None
        )
    caption = (
        "Only the dashed links are trained; the solid ones keep their random weights."
        if output_links
        else "What is left to train, in dashes, is the readout."
    )
    alt = "Inputs feed a ring of randomly linked units, which feeds the outputs and is fed back."
    return Plot.of(figure, caption, alt)


@styled
def echoes(states: Mapping[float, np.ndarray]) -> Plot:
    """The states after one pulse, by spectral radius."""
    figure, panels = canvas(1, len(states), height=2.7)
    for axes, (radius, path) in zip(panels, states.items(), strict=True):
        for values, shade in zip(path.T, (BLUE, VERMILION, SKY, ORANGE, BLACK), strict=False):
            axes.plot(np.arange(1, len(path) + 1), values, color=shade, lw=1)
        axes.set(title=f"Spectral radius {radius:g}", xlabel="Step", ylabel="State of a unit")
    caption = (
        "Five of the units, after one pulse. Under a radius of 1 the echo fades. Over it, the "
        "reservoir keeps itself going, and does not come to rest. Mind the two scales."
    )
    return Plot.of(figure, caption, "Lines that shrink to zero, beside lines that grow.")


@styled
def recall(inputs: np.ndarray, outputs: np.ndarray, lag: int) -> Plot:
    figure, axes = canvas(height=2.7)
    steps = np.arange(len(inputs))
    axes.plot(steps, inputs, ":", color=GREY, label="Input")
    axes.plot(steps[lag:], inputs[:-lag], color=BLACK, label=f"Input {lag} steps before")
    axes.plot(steps[lag:], outputs[lag:], "o", color=VERMILION, ms=4, label="Output")
    axes.set(xlabel="Step of the test", ylabel="Value")
    legend_above(figure, axes)
    caption = (
        f"The outputs fall on the input of {lag} steps before. The present input says nothing of "
        "that number, so it must have been kept in the state."
    )
    return Plot.of(figure, caption, "A jagged line, a later copy of it, and dots on the copy.")


@styled
def kmeans_stages(
    points: np.ndarray, centres: Mapping[str, np.ndarray], labels: Mapping[str, np.ndarray]
) -> Plot:
    """Two clusters, at each named stage."""
    figure, panels = canvas(1, len(centres), height=2.6, sharex=True, sharey=True)
    for axes, stage in zip(panels, centres, strict=True):
        for label, (shade, marker) in enumerate([(BLUE, "o"), (ORANGE, "^")]):
            axes.scatter(*points[labels[stage] == label].T, s=9, color=shade, marker=marker)
        axes.scatter(*centres[stage].T, s=110, marker="X", color=BLACK, edgecolor="white")
        axes.set(title=stage, xlabel="First coordinate")
    panels[0].set_ylabel("Second coordinate")
    caption = (
        "Each point has the colour of its nearest centre, a cross. The far cloud pulls one centre "
        "towards it, until each cloud has its own."
    )
    return Plot.of(figure, caption, "Two clouds of points, and two centres that move apart.")


@styled
def flow() -> Plot:
    steps = [
        ["Five-day blocks, for training and for testing"],
        ["Two measures of each block's volatility"],
        ["K-means with two clusters"],
        ["Train a network on calm blocks", "Train a network on volatile blocks"],
        ["Forecast the calm test blocks", "Forecast the volatile test blocks"],
    ]
    alt = "A flow chart: blocks are measured and clustered, and each cluster gets its own network."
    caption = "A test block goes to the network of the cluster that it falls in."
    return Plot.of(diagrams.flow_chart(steps), caption, alt)


@styled
def training_fit(study: Experiments) -> Plot:
    details = study.first_run(study.method, study.run_seed("general"))[1].details[study.series]
    figure, axes = canvas()
    axes.plot(details["train_actual"], color=BLACK, lw=1.3, label=ACTUAL)
    axes.plot(details["fitted"], color=VERMILION, lw=0.6, label="Our fit")
    axes.set(
        xlabel="Training block, one series after another",
        ylabel=f"Fifth close ({study.dataset.unit})",
    )
    legend_above(figure, axes)
    caption = (
        f"Our general model, with {study.series} held out. See how closely the fit follows the "
        "level of each series."
    )
    return Plot.of(figure, caption, "Lines of the actual and the fitted training closes.")


def _median_run(study: Experiments, model: str, series: str) -> pd.DataFrame:
    """Its scored forecasts of one series, by date."""
    table = study.model_runs(model).table
    chosen = (table["series"] == series) & (table["seed"] == study.median_seed(model))
    return table[chosen].set_index("date")


@styled
def test_fit(study: Experiments) -> Plot:
    run = _median_run(study, "general", study.series)
    figure, axes = canvas()
    axes.plot(with_gaps(run["actual"]), color=BLACK, label=ACTUAL)
    axes.plot(with_gaps(run["forecast"]), color=VERMILION, lw=1, label=REBUILT)
    axes.plot(with_gaps(run["last"]), ":", color=GREY, lw=1.2, label=LAST_PRICE)
    axes.set(xlabel="Date forecast", ylabel=f"Fifth close ({study.dataset.unit})")
    legend_above(figure, axes)
    caption = (
        f"Our median run on the test years of {study.series}. Try to tell its forecast from the "
        "last price. The lines break at any long suspension of trading."
    )
    alt = "Lines of the actual closes, the forecast and the last price."
    return Plot.of(figure, caption, alt)


def held_out(study: Experiments) -> Plot:
    """The errors as the test years go by, with a slider for the stock."""
    stocks = [name for name in study.prices if len(study.task.origins(name))]

    def so_far(run: pd.DataFrame, column: str) -> pd.Series:
        return with_gaps(np.sqrt((errors(run, column) ** 2).expanding().mean()))

    def view(position: int) -> View:
        general, single = (_median_run(study, m, stocks[position]) for m in ("general", "single"))
        lines = {
            "Our general model": Line(so_far(general, "forecast"), VERMILION),
            "Our single-stock model": Line(so_far(single, "forecast"), BLUE, "dash"),
            LAST_PRICE: Line(so_far(general, "last"), GREY, "dot"),
        }
        own, alone, last = (line.values.iloc[-1] for line in lines.values())
        note = f"At the end: general {own:.3f}, single-stock {alone:.3f}, last price {last:.3f}."
        return View(lines, note)

    caption = (
        "The median runs' RMSE on the held-out stock, from the start of the test to each date. "
        "Lower is better, and each line ends at its value in Table 1 or 2. For each stock, see "
        "whether a network ends under the dotted line. A break is a suspension."
    )
    return movable(
        [Slider("Held out", stocks)],
        view,
        Axis("Date"),
        Axis(f"RMSE so far ({study.dataset.unit})"),
        caption,
        "The errors so far of the general model, the single-stock model and the last price.",
    )


@styled
def clusters(study: Experiments) -> Plot:
    series = list(study.prices)[-1]
    details = study.first_run(study.method.changed(model="clustered"), study.run_seed("calm"))[
        1
    ].details[series]
    figure, axes = canvas(height=3.8)
    for part, marker in (("train", "o"), ("test", "x")):
        for label, name in CLUSTERS.items():
            points = details[f"{part}_features"][details[f"{part}_clusters"] == label]
            shade = [[BLUE, ORANGE], [BLACK, VERMILION]][part == "test"][label]
            legend = f"{'Training' if part == 'train' else 'Test'}, {name}"
            axes.scatter(
                *points.T, s=12, marker=marker, color=shade, alpha=0.6, lw=0.8, label=legend
            )
    axes.set(xlabel="Variance of the four closes (scaled)", ylabel="Mean high-low range (scaled)")
    legend_above(figure, axes)
    caption = (
        f"Our clusters, with {series} held out. Mind the two scales: the coordinate with the "
        "larger spread has the most say in which centre is nearest."
    )
    alt = "A scatter of blocks: a dense calm group near the origin and a sparse volatile one above."
    return Plot.of(figure, caption, alt)


def _errors(stocks: pd.DataFrame) -> pd.DataFrame:
    return relabelled(stocks.iloc[:, :3], "Stock", stocks.index, ERRORS)


def _with_mean(frame: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([frame, frame.mean().to_frame("Mean").T]).rename_axis(frame.index.name)


def general_table(study: Experiments) -> Table:
    frame = _errors(study.by_stock("general")).join(study.published.add_prefix("Published "))
    frame, runs = _with_mean(frame.iloc[:, [0, 3, 1, 4, 2]]), study.test_rmse("general")
    low, high = runs.assign(Mean=runs.mean(axis=1)).quantile([0.05, 0.95]).to_numpy()
    frame.insert(
        3, "Test, 90% of runs", [f"{a:.2f} to {b:.2f}" for a, b in zip(low, high, strict=True)]
    )
    caption = (
        f"The others are our RMSE in {study.dataset.unit}, for the general model's median run. "
        "That run is the median in its mean, so on one stock it may fall outside the 90% of runs."
    )
    return Table(frame, caption, "{:.4f}")


def model_table(study: Experiments, model: str, cluster: int | None = None) -> Table:
    stocks = study.by_stock(model if cluster is None else CLUSTERS[cluster])
    frame, blocks, weights = _with_mean(_errors(stocks)), stocks["blocks"], study.readout["weights"]
    frame["Blocks fitted"] = blocks.map(lambda n: f"{n:,}" + (" *" if n < 2 * weights else ""))
    name = "single-stock" if cluster is None else CLUSTERS[cluster]
    caption = (
        f"Our median run's RMSE for the {name} networks in {study.dataset.unit}. Compare the test "
        "error with the training error, and with the last price's. A star marks a readout "
        f"with under two blocks for each of its {weights} weights; a dash, no test block."
    )
    return Table(frame, caption, "{:.4f}")


def comparison_table(study: Experiments) -> Table:
    rows = ["General", "Single-stock", "Calm cluster", "Volatile cluster"]
    frame = relabelled(study.models.iloc[:, :4], "Model", rows, [*ERRORS, "General, same weeks"])
    caption = (
        f"Our median runs' mean RMSE in {study.dataset.unit}. Read along a row, where the weeks "
        "are the same. We added the last two columns. Each row has its own median run, so the "
        "general model's error varies a little even between the first two."
    )
    return Table(frame, caption, "{:.4f}")


@styled
def against_published(study: Experiments) -> Plot:
    """Stock by stock, in two units."""
    units = {"price": study.dataset.unit, "scaled": "scaled apart"}
    figure, grid = canvas(2, 2, height=5.2, sharex="col")
    for row, (name, reading) in zip(grid, study.in_both_units.items(), strict=True):
        for axes, period in zip(row, PERIODS, strict=True):
            ours, theirs = reading.general_rmse(period).median(), study.published[period]
            correlation = study.agreement.at[f"{name}_{period}", "correlation"]
            axes.scatter(theirs, ours, color=VERMILION, zorder=3)
            found = (
                f"correlation {correlation:.3f}"
                if theirs.notna().any()
                else "not the paper's stocks"
            )
            axes.set(title=f"{period.capitalize()}: {found}", ylabel=f"Our RMSE ({units[name]})")
    for axes in grid[-1]:
        axes.set_xlabel("Published RMSE")
    caption = (
        "Our median RMSE against the published, one point a held-out stock. Above: in price units. "
        "Below: in the network's own units, with training set and test stock scaled apart. "
        "If we had the paper's errors up to a unit, the points would lie on a rising line."
    )
    return Plot.of(figure, caption, "Four scatter plots of our errors against the paper's.")


@styled
def comparisons(study: Experiments, *claims: str) -> Plot:
    """The claims' distributions. The parts of one claim have different rivals, so name each."""
    plot = distribution(study, *claims)
    pairs = [pair for (claim, _), pair in COMPARED.items() if claim in claims]
    for axes, (model, rival) in zip(plot.figure.axes, pairs, strict=True):
        axes.set_xlabel(f"{model} model's test RMSE\nover the {rival} model's")
    return Plot.of(plot.figure, plot.caption, plot.alt, claims=claims)


def with_ridge(study: Experiments) -> Table:
    """The comparisons again, on all seeds, with a readout that cannot overfit so badly."""
    readings = {"Least squares": study, "Validated ridge": study.variant(readout="ridge")}
    rows = [
        {"Claim": claim, "Winner claimed": model, "Rival": rival.capitalize()}
        | {name: each.judgement(claim).rulings[part].measured for name, each in readings.items()}
        for (claim, part), (model, rival) in COMPARED.items()
    ]
    caption = (
        "The share of runs that the claimed winner wins, under each readout. Look for a row in "
        "which the two differ. Only the rows of esn-4 compare different weeks."
    )
    frame = pd.DataFrame(rows).set_index("Claim")
    return Table(frame, caption, "{:.0%}", claims=list(frame.index))
