"""The LS-SVR paper's figures and tables."""

import numpy as np

from replicate.figures import diagrams
from replicate.figures.diagrams import ELLIPSIS, Layer
from replicate.figures.exhibit import Plot, Table, relabelled
from replicate.figures.forecasts import forecast_lines
from replicate.figures.style import (
    BLACK,
    GREY,
    LAST_PRICE,
    REBUILT,
    SKY,
    VERMILION,
    canvas,
    styled,
)
from replicate.studies.lssvr.experiments import Experiments

RIVALS = {
    "tuned": "Tuned network",
    "start": "LS-SVR start",
    "ordinary": "Ordinary RBF",
    "last_close": "Yesterday's close",
    "last_open": "Yesterday's open",
}


@styled
def network() -> Plot:
    layers = [
        Layer("One day's bar", ["$x_1$", "$x_2$", ELLIPSIS, "$x_6$"]),
        Layer(
            "Gaussian units",
            [r"$\phi_1$", r"$\phi_2$", r"$\phi_3$", ELLIPSIS, r"$\phi_l$"],
            r"$c_i, \sigma_i$",
        ),
        Layer("The open", ["$y$"], "$w_i, b$"),
    ]
    caption = (
        "The RBF network. Each unit answers to inputs near its centre, and the output weighs them."
    )
    return Plot.of(
        diagrams.layered_network(layers), caption, "Inputs, a layer of Gaussian units, one output."
    )


@styled
def forecast(study: Experiments) -> Plot:
    table = study.rivals["tuned"]
    gamma, sigma, edge = (study.kernel[name] for name in ("gamma", "sigma", "on_edge"))
    lines = {REBUILT: table, LAST_PRICE: table.assign(forecast=table["last"])}
    caption = (
        f"The forecast of {study.series}'s open, with gamma {gamma:,.0f} and sigma {sigma:.2f} "
        f"({'on the edge of' if edge else 'inside'} the grid searched). "
        "The dotted line is yesterday's close."
    )
    alt = "Lines of the actual open, the forecast and yesterday's close."
    return Plot.of(forecast_lines(lines, f"Open ({study.dataset.unit})"), caption, alt)


def error_statistics(study: Experiments) -> Table:
    sizes, days = ["Largest", "Smallest", "Mean"], [f"Days within {n}%" for n in (1, 2, 5)]
    frame = relabelled(study.statistics, "Forecast", RIVALS.values(), [*sizes, *days, "RMSE"])
    caption = f"The relative error on the test days, and the RMSE in {study.dataset.unit}."
    return Table(frame, caption, dict.fromkeys(sizes, "{:.2f}%") | {"RMSE": "{:.4f}"})


@styled
def descent(study: Experiments) -> Plot:
    figure, panels = canvas(1, 2, height=2.7)
    titles = {
        "halving": "Step halved when the error rises",
        "fixed": f"Step fixed at {study.method.step:g}",
    }
    for axes, (rule, title) in zip(panels, titles.items(), strict=True):
        curve = study.descent_curve(rule)
        shown = curve[np.isfinite(curve) & (curve < 1e100)]
        axes.plot(shown / shown[0], color=VERMILION)
        axes.set(title=title, xlabel="Epoch", ylabel="Training error over the start's")
    panels[1].set_yscale("log")
    caption = "Gradient descent from the LS-SVR start. Mind the two scales."
    return Plot.of(figure, caption, "Training error by epoch under each of the two rules.")


@styled
def changes(study: Experiments) -> Plot:
    """The same forecast, measured from yesterday's open and from yesterday's close."""
    figure, panels = canvas(1, 2, height=3.3, sharex=True, sharey=True)
    for axes, name, dots in zip(panels, study.correlation_from, (SKY, VERMILION), strict=True):
        moves, correlation = study.changes_from(name), study.correlation_from[name]
        axes.axline((0, 0), slope=1, color=GREY, ls=":")
        axes.scatter(
            moves["forecast"], moves["actual"], s=16, color=dots, edgecolor=BLACK, lw=0.3, zorder=3
        )
        axes.set(
            title=f"From {RIVALS[name].lower()}: correlation {correlation:.2f}",
            xlabel="Forecast change (%)",
        )
    panels[0].set_ylabel("Actual change (%)")
    caption = (
        "One forecast, two yardsticks. Measured from yesterday's open, it gets credit for "
        "yesterday's move from open to close, which had already happened."
    )
    alt = "Two scatter plots of the actual change against the forecast change."
    return Plot.of(figure, caption, alt)
