"""The LS-SVR paper's figures and tables."""

import numpy as np
import pandas as pd

from replicate.contract import Task
from replicate.figures import diagrams
from replicate.figures.diagrams import ELLIPSIS, Layer
from replicate.figures.exhibit import Plot, Table, relabelled
from replicate.figures.forecasts import forecast_lines
from replicate.figures.movable import Axis, Line, Slider, View, movable
from replicate.figures.style import (
    ACTUAL,
    BLACK,
    GREY,
    LAST_PRICE,
    REBUILT,
    SKY,
    VERMILION,
    canvas,
    styled,
)
from replicate.models.lssvr import LSSVR, leave_one_out_grid
from replicate.models.scaling import Scale
from replicate.studies.lssvr.experiments import Experiments
from replicate.studies.lssvr.method import GAMMAS, SIGMAS

RIVALS = {
    "tuned": "Our tuned network",
    "start": "Its LS-SVR start",
    "ordinary": "Our ordinary RBF",
    "last_close": "Yesterday's close",
    "last_open": "Yesterday's open",
}


@styled
def network() -> Plot:
    layers = [
        Layer("One day's six inputs", ["$x^{(1)}$", "$x^{(2)}$", ELLIPSIS, "$x^{(6)}$"]),
        Layer(
            "Gaussian units",
            [r"$\phi_1$", r"$\phi_2$", r"$\phi_3$", ELLIPSIS, r"$\phi_l$"],
            r"$c_j, \sigma_j$",
        ),
        Layer("The open", ["$f$"], "$w_j, b$"),
    ]
    caption = "Each unit answers to inputs near its centre, and the output weighs them."
    return Plot.of(
        diagrams.layered_network(layers), caption, "Inputs, a layer of Gaussian units, one output."
    )


def gamma_and_sigma(
    study: Experiments, task: Task, X: np.ndarray, y: np.ndarray, latest: np.ndarray, opens: Scale
) -> Plot:
    """LS-SVR's forecasts from the inputs ``latest``, for every pair on the grid."""
    bars, origins = task.prices[study.series], task.origins(study.series)
    actual = bars["open"].iloc[origins + 1]
    last = bars["close"].iloc[origins].set_axis(actual.index)
    left_out = np.sqrt(leave_one_out_grid(X, y, GAMMAS, SIGMAS)) * opens.unit
    chosen = np.unravel_index(left_out.argmin(), left_out.shape)

    def view(row: int, column: int) -> View:
        machine = LSSVR(GAMMAS[row], SIGMAS[column]).fit(X, y)
        own = pd.Series(opens.undo(machine.predict(latest)), actual.index)
        lines = {
            ACTUAL: Line(100 * (actual / last - 1), BLACK, "points"),
            "Our LS-SVR": Line(100 * (own / last - 1), VERMILION),
            LAST_PRICE: Line(0 * last, GREY, "dot"),
        }
        test, rival = (np.sqrt(((guess - actual) ** 2).mean()) for guess in (own, last))
        note = (
            f"RMSE in {study.dataset.unit}: leave-one-out {left_out[row, column]:#.4g}, "
            f"test {test:#.4g} (last price {rival:#.4g})."
        )
        return View(lines, note)

    sliders = [
        Slider("Gamma", [f"{gamma:,.0f}" for gamma in GAMMAS], int(chosen[0])),
        Slider("Sigma", [f"{sigma:.2g}" for sigma in SIGMAS], int(chosen[1])),
    ]
    caption = (
        "LS-SVR on the test days, before any descent, at first with the pair that leave-one-out "
        "picks. Each open is drawn as a move from yesterday's close, so a good forecast follows "
        "the dots. A small gamma pulls the forecast towards a constant price. A small sigma does "
        "that on any day that is unlike all the training days. Mind the scale as they change."
    )
    alt = "Dots for the actual overnight moves, and a line for those that LS-SVR forecasts."
    axes = Axis("Date forecast"), Axis("Move from yesterday's close (%)")
    return movable(sliders, view, *axes, caption, alt)


@styled
def forecast(study: Experiments) -> Plot:
    table = study.rivals["tuned"]
    gamma, sigma, edge = (study.kernel[name] for name in ("gamma", "sigma", "on_edge"))
    lines = {REBUILT: table, LAST_PRICE: table.assign(forecast=table["last"])}
    caption = (
        f"Our forecast of {study.series}'s open, with gamma {gamma:,.0f} and sigma {sigma:.2f} "
        f"({'on the edge of' if edge else 'inside'} the grid searched). "
        "Compare it with the dotted line, which is yesterday's close."
    )
    alt = "Lines of the actual open, the forecast and yesterday's close."
    return Plot.of(forecast_lines(lines, f"Open ({study.dataset.unit})"), caption, alt)


def error_statistics(study: Experiments) -> Table:
    sizes = ["Largest (%)", "Smallest (%)", "Mean (%)"]
    days = [f"Days within {n}%" for n in (1, 2, 5)]
    frame = relabelled(study.statistics, "Forecast", RIVALS.values(), [*sizes, *days, "RMSE"])
    caption = (
        "Ours are the error on the test days in per cent of the actual value, and the RMSE in "
        f"{study.dataset.unit}. Compare the first row with the second, and with the last two."
    )
    formats = dict.fromkeys(sizes, "{:.2f}") | {"RMSE": "{:.4f}"}
    return Table(frame, caption, formats, claims=["lssvr-2", "lssvr-3"])


@styled
def descent(study: Experiments) -> Plot:
    figure, panels = canvas(1, 2, height=2.7)
    titles = {
        "halving": "Step halved when the loss rises",
        "fixed": f"Step fixed at {study.method.step:g}",
    }
    for axes, (rule, title) in zip(panels, titles.items(), strict=True):
        curve = study.descent_curve(rule)
        shown = curve[np.isfinite(curve) & (curve < 1e100)]
        axes.plot(shown / shown[0], color=VERMILION)
        axes.set(title=title, xlabel="Epoch", ylabel="Loss over the start's")
    panels[1].set_yscale("log")
    caption = "Our descent from the LS-SVR start. Under 1 is a better fit. Mind the two scales."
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
