"""The echo state paper's figures and tables."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.patches import Ellipse

from replicate.figures import diagrams
from replicate.figures.diagrams import ELLIPSIS, arrow, column, unit
from replicate.figures.exhibit import Plot, Table, relabelled
from replicate.figures.forecasts import forecast_lines
from replicate.figures.style import (
    ACTUAL,
    BLACK,
    BLUE,
    ORANGE,
    REBUILT,
    VERMILION,
    canvas,
    legend_above,
    styled,
)
from replicate.studies.claim_exhibits import told
from replicate.studies.esn.experiments import CALM, PERIODS, VOLATILE, Experiments

CLUSTERS = {CALM: "calm", VOLATILE: "volatile"}
ERRORS = ["Training", "Test", "Last price, test"]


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
        "The basic echo state network. Only the dashed links are trained."
        if output_links
        else "The network that the paper uses: the same, with no links from output to output."
    )
    alt = "Inputs feed a ring of randomly linked units, which feeds the outputs and is fed back."
    return Plot.of(figure, caption, alt)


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
    caption = "KMeans-ESN. A test block goes to the network of the cluster that it falls in."
    return Plot.of(diagrams.flow_chart(steps), caption, alt)


@styled
def training_fit(study: Experiments) -> Plot:
    details = study.first_run(study.method, study.run_seed("general"))[1].details[study.series]
    figure, axes = canvas()
    axes.plot(details["train_actual"], color=BLACK, lw=1.3, label=ACTUAL)
    axes.plot(details["fitted"], color=VERMILION, lw=0.6, label="Fitted")
    axes.set(
        xlabel="Training block, one series after another",
        ylabel=f"Fifth close ({study.dataset.unit})",
    )
    legend_above(figure, axes)
    caption = f"Training the general model with {study.series} held out."
    return Plot.of(figure, caption, "Lines of the actual and the fitted training closes.")


@styled
def test_fit(study: Experiments) -> Plot:
    table = study.model_runs("general").table
    table = table[table["series"] == study.series]
    lines = {
        REBUILT: table,
        "Last price": table.query("seed == 0").assign(forecast=lambda t: t["last"]),
    }
    caption = (
        f"The general model on {study.series}, which it was not trained on, and the last price."
    )
    alt = "Lines of the actual closes, the forecast and the last price."
    return Plot.of(forecast_lines(lines, f"Fifth close ({study.dataset.unit})"), caption, alt)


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
    caption = f"The two clusters, with {series} held out."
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
        f"The median run's RMSE for the general model in {study.dataset.unit}, beside the paper's, "
        "whose unit is not given."
    )
    return Table(frame, caption, "{:.4f}")


def model_table(study: Experiments, model: str, cluster: int | None = None) -> Table:
    stocks = study.by_stock(model if cluster is None else CLUSTERS[cluster])
    frame, blocks, weights = _with_mean(_errors(stocks)), stocks["blocks"], study.readout["weights"]
    frame["Blocks fitted"] = blocks.map(lambda n: f"{n:,}" + (" *" if n < 2 * weights else ""))
    name = "single-stock" if cluster is None else CLUSTERS[cluster]
    caption = (
        f"The median run's RMSE for the {name} networks in {study.dataset.unit}. A star "
        "marks a readout "
        f"with under two blocks for each of its {weights} weights; a dash, no test block."
    )
    return Table(frame, caption, "{:.4f}")


def comparison_table(study: Experiments) -> Table:
    rows = ["General", "Single-stock", "Calm cluster", "Volatile cluster"]
    frame = relabelled(study.models.iloc[:, :4], "Model", rows, [*ERRORS, "General, same weeks"])
    caption = (
        f"The median run's mean RMSE in {study.dataset.unit}. The last two columns are not "
        "in the paper."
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
                f"correlation {correlation:.2f}"
                if theirs.notna().any()
                else "not the paper's stocks"
            )
            axes.set(title=f"{period.capitalize()}: {found}", ylabel=f"Our RMSE ({units[name]})")
    for axes in grid[-1]:
        axes.set_xlabel("Published RMSE")
    caption = (
        "Our median RMSE against the published, one point a held-out stock. Above: in price units. "
        "Below: in the network's own units, with training set and test stock scaled apart."
    )
    return Plot.of(figure, caption, "Four scatter plots of our errors against the paper's.")


def with_ridge(study: Experiments) -> Table:
    """The comparisons again, on all seeds, with a readout that cannot overfit so badly."""
    readings = {"Least squares": study, "Validated ridge": study.variant(readout="ridge")}
    rows = {
        claim: {title: told(study, reading.judgement(claim)) for title, reading in readings.items()}
        for claim in ("esn-3", "esn-4", "esn-5")
    }
    frame = pd.DataFrame(rows).T.rename_axis("Claim")
    return Table(frame, "The three comparisons under both readouts, on all seeds.")
