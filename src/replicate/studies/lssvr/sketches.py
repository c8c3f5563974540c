"""Pictures of the algorithms on a curve with one input, from the arrays that the chapter makes."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from replicate.figures.exhibit import Plot
from replicate.figures.style import BLACK, BLUE, SKY, VERMILION, canvas, legend_above, styled


def _points(axes: Any, X: np.ndarray, y: np.ndarray) -> None:
    axes.plot(X, y, "o", color=BLACK, ms=3, label="Training rows")
    axes.set(xlabel="Input", ylabel="Target")


@styled
def bumps(
    X: np.ndarray, y: np.ndarray, line: np.ndarray, weighted: np.ndarray, output: np.ndarray
) -> Plot:
    figure, axes = canvas(height=2.9)
    _points(axes, X, y)
    axes.plot(line, weighted, "--", color=SKY, lw=1.1)[0].set_label("Bumps, times their weights")
    axes.plot(line, output, color=VERMILION, label="Their sum, plus the bias")
    legend_above(figure, axes)
    caption = "Each bump acts only near its centre. The bias shifts the whole curve up or down."
    return Plot.of(figure, caption, "Noisy points of a wave, some bumps, and their sum.")


@styled
def three_fits(
    X: np.ndarray,
    y: np.ndarray,
    line: np.ndarray,
    pairs: Mapping[str, tuple[float, float]],
    curves: Mapping[str, np.ndarray],
) -> Plot:
    """LS-SVR's curve for each named pair of gamma and sigma."""
    figure, panels = canvas(1, len(pairs), height=2.8, sharey=True)
    for axes, (name, (gamma, sigma)) in zip(panels, pairs.items(), strict=True):
        _points(axes, X, y)
        axes.plot(line, curves[name], color=VERMILION)
        axes.set_title(f"{name}\n$\\gamma$ = {gamma:,.0f}, $\\sigma$ = {sigma:.2g}")
        axes.set_ylim(y.min() - 1, y.max() + 1)
        axes.label_outer()
    caption = (
        "A small gamma and wide bumps miss the wave. A large gamma and narrow bumps chase the "
        "noise, and swing wildly between the points. Leave-one-out picks a fit between the two."
    )
    return Plot.of(figure, caption, "The same points with a flat, a smooth and a wild curve.")


@styled
def tuning(
    X: np.ndarray,
    y: np.ndarray,
    line: np.ndarray,
    curves: Mapping[str, np.ndarray],
    losses: np.ndarray,
) -> Plot:
    """The curve before and after the descent, and the loss on the way."""
    figure, (fits, progress) = canvas(1, 2, height=2.8, width_ratios=[3, 2])
    _points(fits, X, y)
    strokes = [(BLUE, "--"), (VERMILION, "-")]
    for (name, curve), (shade, dashes) in zip(curves.items(), strokes, strict=True):
        fits.plot(line, curve, dashes, color=shade, label=name)
    progress.plot(losses, color=VERMILION)
    progress.set(xlabel="Epoch", ylabel="Loss", ylim=(0, None))
    legend_above(figure, fits)
    caption = "The descent widens and shifts the bumps until they join up. The loss never rises."
    return Plot.of(figure, caption, "A spiky curve, a smoother one, and a falling loss.")
