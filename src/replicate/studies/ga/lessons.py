"""Pictures of the genetic chapter's algorithms, from the arrays that its plain code makes."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from replicate.figures.exhibit import Plot
from replicate.figures.forecasts import ratio_axis
from replicate.figures.style import (
    BLACK,
    BLUE,
    GREEN,
    GREY,
    SKY,
    VERMILION,
    canvas,
    legend_above,
    styled,
)


@styled
def valley(
    objective: Callable[[np.ndarray], tuple[float, np.ndarray]],
    paths: Mapping[float, Sequence[np.ndarray]],
) -> Plot:
    """``paths`` has two descents towards the origin, by their momentum."""
    along, across = np.linspace(-4.4, 0.8, 50), np.linspace(-1.2, 1.2, 50)
    heights = [[objective(np.array([x, y]))[0] for x in along] for y in across]
    figure, axes = canvas(height=2.8)
    axes.contour(along, across, np.sqrt(heights), 8, colors=GREY, linewidths=0.5)
    for (momentum, path), line in zip(paths.items(), (SKY, VERMILION), strict=True):
        axes.plot(*np.transpose(path), "o-", ms=3, color=line, label=rf"$\mu$ = {momentum:g}")
    axes.plot(0, 0, "*", ms=12, color=BLACK, label="Lowest error")
    axes.set(xlabel="First weight", ylabel="Second weight")
    axes.grid(False)
    legend_above(figure, axes)
    caption = (
        "Two descents at the same rate, over lines of equal error. Momentum damps the zigzag, and "
        "goes about as far along the valley."
    )
    return Plot.of(figure, caption, "A zigzag and a smoother path along an oval valley.")


@styled
def turns(errors: np.ndarray, classic_errors: Sequence[float], rates: np.ndarray) -> Plot:
    """``rates`` has a row for each iteration, and a column for each of three layers."""
    figure, (left, right) = canvas(1, 2, height=2.8)
    left.plot(errors, color=VERMILION, label="Layer by layer")
    left.plot(classic_errors, "--", color=SKY, label="Classic BP")
    left.set(xlabel="Iteration", ylabel="Total error")
    looks = {"First layer": (BLUE, "-"), "Second": (GREEN, "--"), "Output": (BLACK, ":")}
    for own, (name, (line, dashes)) in zip(rates.T, looks.items(), strict=True):
        right.plot(own, dashes, color=line, drawstyle="steps-post", label=name)
    right.set(xlabel="Iteration", ylabel=r"Rate $\eta_l$")
    figure.legend(loc="outside upper center", ncols=5)
    caption = (
        "The rates move only while the error is falling steeply, and then by little. After that, "
        "taking turns is much like moving all the layers at once."
    )
    alt = "Two error curves that nearly coincide, and three rates that soon stop changing."
    return Plot.of(figure, caption, alt)


@styled
def generations(errors: np.ndarray) -> Plot:
    """``errors`` has a row for each generation, and a column for each chromosome."""
    figure, axes = canvas(height=2.8)
    dots = axes.plot(errors, "o", ms=2, alpha=0.3, color=GREY)
    dots[0].set_label("A chromosome")
    axes.plot(errors.min(axis=1), color=VERMILION, label="The best")
    axes.set(xlabel="Generation", ylabel="Total error")
    ratio_axis(axes.yaxis)
    legend_above(figure, axes)
    caption = (
        "The worst chromosomes soon die out. The best improves far more slowly, and can never get "
        "worse."
    )
    return Plot.of(figure, caption, "A cloud of dots that sinks towards a line beneath it.")
