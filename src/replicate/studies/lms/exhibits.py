"""The perceptron paper's figures and tables."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator, PercentFormatter

from replicate.contract import Task
from replicate.figures import diagrams
from replicate.figures.diagrams import ELLIPSIS, Layer
from replicate.figures.exhibit import Plot, Table
from replicate.figures.forecasts import ratio_axis
from replicate.figures.movable import Axis, Line, Slider, View, movable
from replicate.figures.style import (
    ACTUAL,
    BLACK,
    BLUE,
    GREEN,
    GREY,
    SKY,
    VERMILION,
    canvas,
    colour,
    legend_above,
    styled,
)
from replicate.models.baselines import BASIS_POINTS, arima
from replicate.studies.lms.experiments import INPUTS, RATE_FRACTIONS, Experiments, forecast_ratios

NETWORK, GROWTH = "Our network", "Growth (basis points)"
_INPUTS = Layer("Last m ratios", ["$x_1$", "$x_2$", "$x_3$", ELLIPSIS, "$x_m$"])
_OUTPUTS = ["$y_1$", "$y_2$", ELLIPSIS, "$y_n$"]


@styled
def single_layer() -> Plot:
    figure = diagrams.layered_network([_INPUTS, Layer("Next n ratios", _OUTPUTS, "$w_{jk}$")])
    caption = "Each arrow is a weight, and each shaded circle a neuron."
    return Plot.of(figure, caption, "A column of inputs, each joined to every output.")


@styled
def multilayer() -> Plot:
    hidden = Layer("Hidden (tanh)", ["", "", ELLIPSIS, ""], "$W_1$")
    figure = diagrams.layered_network([_INPUTS, hidden, Layer("Next n ratios", _OUTPUTS, "$W_2$")])
    caption = "The outputs now see the inputs only through the hidden units."
    return Plot.of(figure, caption, "Inputs joined to a hidden layer, and that to the outputs.")


@styled
def learning(errors_by_rate: Mapping[float, np.ndarray]) -> Plot:
    """Each array has a row for each example, and the rates rise."""
    figure, axes = canvas(height=2.8)
    for (rate, errors), line in zip(errors_by_rate.items(), (SKY, BLUE, VERMILION), strict=True):
        axes.plot(np.linalg.norm(errors, axis=1), color=line, label=rf"$\eta$ = {rate:g}")
    axes.set(xlabel="Examples seen", ylabel="Size of the error, $|e|$", yscale="log")
    legend_above(figure, axes)
    caption = (
        "The error during one pass. A small rate learns slowly and a larger one fast, but at too "
        "large a rate the error grows without limit."
    )
    return Plot.of(figure, caption, "Two lines that fall at different speeds, and one that rises.")


@styled
def rate_search(rates: np.ndarray, misfits: Sequence[float], chosen: float) -> Plot:
    top = 1e4
    shown = np.clip(misfits, 1 / top, top)
    wild = shown == top
    figure, axes = canvas(height=2.8)
    axes.plot(rates[~wild], shown[~wild], "o-", ms=4, color=BLUE, label="Misfit")
    axes.plot(rates[wild], shown[wild], "^", color=VERMILION, label="Off the scale")
    axes.axvline(chosen, color=BLACK, ls="--", lw=1, label="The search stops")
    axes.set(xlabel=r"Learning rate $\eta$, in the order tried", ylabel="Misfit", yscale="log")
    axes.axhspan(min(shown.min(), 1) / 2, 1, color=GREEN, alpha=0.15, lw=0, label="Passes")
    axes.set_xscale("log", base=2)
    axes.invert_xaxis()
    legend_above(figure, axes)
    caption = (
        "The search runs from left to right, and stops at the first dot in the green. We draw "
        "further rates too: one that is too small never learns that ratios are near one."
    )
    return Plot.of(figure, caption, "The misfit at each rate, with a shaded band that passes.")


@styled
def bending(X: np.ndarray, D: np.ndarray, fits: Mapping[int, np.ndarray]) -> Plot:
    """``fits`` has the outputs for the one column of ``X``, by the number of passes."""
    order = X[:, 0].argsort()
    figure, axes = canvas(height=2.8)
    axes.plot(X, D, "o", ms=3, color=BLACK, label="Targets")
    for (passes, outputs), line in zip(fits.items(), (GREY, SKY, VERMILION), strict=True):
        axes.plot(X[order], outputs[order], color=line, label=f"After {passes} passes")
    axes.set(xlabel="Input $x$", ylabel="Output $y$")
    legend_above(figure, axes)
    caption = "From a random start, the network's output bends until it runs through the targets."
    return Plot.of(figure, caption, "Dots on a parabola, and three curves ever closer to them.")


def _ratios(study: Experiments, task: Task) -> tuple[pd.DataFrame, dict[str, float]]:
    tables = {
        NETWORK: study.runs(study.method, [task]).table,
        "ARIMA": study.runs(arima, [task]).table,
    }
    first = tables[NETWORK]
    ratios = {ACTUAL: (first["actual"] / first["previous"]).to_numpy()}
    ratios |= {name: forecast_ratios(table) for name, table in tables.items()}
    frame = pd.DataFrame(ratios, index=pd.Index(first["step"], name="Step"))
    return frame, {name: study.scores(table)[0] for name, table in tables.items()}


def values_table(study: Experiments) -> Table:
    frame, scores = _ratios(study, study.task)
    caption = (
        f"Growth ratios in our typical window. Our network gets {scores[NETWORK]:.0f}% of the "
        f"directions and ARIMA {scores['ARIMA']:.0f}%."
    )
    return Table(frame, caption, "{:.6f}")


@styled
def values_chart(study: Experiments, best: bool = False) -> Plot:
    scores = study.scores(study.network_runs().table)
    task = study.windows[scores.argmax()] if best else study.task
    frame, score = _ratios(study, task)
    figure, axes = canvas()
    axes.axhline(0, color=GREY, lw=0.8)
    for name, ratios in frame.items():
        line = VERMILION if name == NETWORK else colour(name)
        label = f"{name} ({score[name]:.0f}% right)" if name in score else name
        axes.plot((ratios - 1) * BASIS_POINTS, marker="o", ms=3, color=line, label=label)
    axes.set(xlabel=f"Bars after {task.train.last}", ylabel=GROWTH)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    legend_above(figure, axes)
    alt = "The actual and the network's ratios zigzag around zero, and ARIMA's are nearly flat."
    if not best:
        caption = (
            "In our typical window, a forecast has the right direction wherever it is on the same "
            "side of zero as the black line."
        )
    else:
        caption = f"The best of our {len(scores):,} windows: what choosing a window can do."
    return Plot.of(figure, caption, alt)


@styled
def against_a_coin(study: Experiments) -> Plot:
    shares, width = study.score_shares, 80 / study.method.horizon
    figure, axes = canvas(height=2.9)
    axes.bar(shares.index, shares["network"], width, color=VERMILION, label=NETWORK)
    axes.plot(shares["coin"], "o-", color=BLACK, ms=3, lw=1, label="A fair coin")
    axes.axvline(study.published_score, color=BLACK, ls="--", label="The paper's score")
    axes.set(xlabel="Directions right (%)", ylabel="Windows")
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    legend_above(figure, axes)
    caption = (
        "Our network's scores, and those that a coin would get in the same windows. Skill would "
        "shift the bars to the right of the curve."
    )
    return Plot.of(figure, caption, "Bars of the network's scores under a coin's bell curve.")


def any_window(study: Experiments) -> Plot:
    table = study.network_runs().table
    scores, steps = study.scores(table), pd.RangeIndex(1, study.method.horizon + 1)
    order = np.argsort(scores, kind="stable")
    actual, forecast = (
        (BASIS_POINTS * (ratios - 1)).round(2).reshape(len(scores), -1)
        for ratios in ((table["actual"] / table["previous"]).to_numpy(), forecast_ratios(table))
    )

    def view(rank: int) -> View:
        window = order[rank]
        lines = {
            ACTUAL: Line(pd.Series(actual[window], steps), BLACK, "joined points"),
            NETWORK: Line(pd.Series(forecast[window], steps), VERMILION, "joined points"),
            "No change": Line(pd.Series(0.0, steps), GREY, "dot"),
        }
        note = (
            f"From {study.windows[window].train.last:%Y-%m-%d %H:%M}: {scores[window]:.0f}% right. "
            f"{np.mean(scores >= scores[window]):.1%} of windows score as well or better."
        )
        return View(lines, note)

    stops = [f"{rank:,} of {len(order):,}" for rank in range(1, len(order) + 1)]
    matching = np.flatnonzero(scores[order] == study.published_score)
    start = int(np.median(matching)) if len(matching) else len(order) - 1
    caption = (
        "Our windows in order of score, starting from one that matches the "
        "paper's score, or else at the best. The method is the same in all of them."
    )
    alt = "The actual and the forecast ratios of one window, as two zigzag lines around zero."
    slider = Slider("Window, from worst to best", stops, start)
    return movable([slider], view, Axis("Bars ahead"), Axis(GROWTH), caption, alt)


@styled
def replay(study: Experiments) -> Plot:
    """Does the forecast just repeat what the network last saw?"""
    inputs, forecasts = (BASIS_POINTS * growth.to_numpy() for growth in study.echoes)
    shared, shown = inputs.shape[1], study.shown
    figure, (left, right) = canvas(1, 2, height=2.9, width_ratios=[3, 2])
    steps = np.arange(1, shared + 1)
    left.plot(steps, inputs[shown], "o-", ms=3, color=BLACK, label=f"The last {shared} inputs")
    left.plot(steps, forecasts[shown], "o-", ms=3, color=VERMILION, label="The forecast")
    left.set(title="Typical window", xlabel="Position", ylabel=GROWTH)
    left.xaxis.set_major_locator(MaxNLocator(integer=True))
    right.hist(study.echo_correlations, np.linspace(-1, 1, 41), color=SKY)
    right.set(title="Every window", xlabel="Correlation of the two", ylabel="Windows")
    legend_above(figure, left)
    caption = (
        "The forecast laid over the inputs that came just before it. If it merely repeats them, "
        "their correlation is 1."
    )
    return Plot.of(figure, caption, "Two zigzag lines, and a histogram of their correlation.")


@styled
def stability(study: Experiments) -> Plot:
    growth = study.error_growth(RATE_FRACTIONS, study.baseline_windows)
    limit = study.paper.claims["lms-5"].limit
    figure, axes = canvas(height=3.0)
    for kind, (name, line) in enumerate(zip(INPUTS, (VERMILION, BLUE), strict=True)):
        stable = (growth[:, kind, :-1] < limit).mean(axis=0)
        trace = study.stability.at[name, "trace_bound"]
        axes.plot(
            RATE_FRACTIONS, stable, "o-", ms=3, color=line, label=f"{name.capitalize()} ratios"
        )
        axes.axvline(trace, color=line, ls=":", label=f"2 / trace(R), {name}")
    axes.set(
        xlabel=r"Learning rate, as a share of the bound $2 / \lambda_{max}$",
        ylabel="Windows that stay bounded",
    )
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    ratio_axis(axes.xaxis)
    legend_above(figure, axes)
    caption = (
        f"The share of {len(growth)} windows whose training error stays under {limit:g} times the "
        "largest input. Where the textbook bound is enough, a curve stays at 100% up to 1."
    )
    return Plot.of(figure, caption, "Two curves that fall from all windows to none.")
