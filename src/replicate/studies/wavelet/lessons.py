"""Pictures of the wavelet chapter's algorithms, from the arrays that its plain code makes."""

import numpy as np
from matplotlib.ticker import MaxNLocator

from replicate.figures.exhibit import Plot
from replicate.figures.style import BLACK, BLUE, GREY, VERMILION, canvas, legend_above, styled


@styled
def one_split(x: np.ndarray, A: np.ndarray, D: np.ndarray, a: np.ndarray, d: np.ndarray) -> Plot:
    figure, (left, right) = canvas(1, 2, height=3.0, width_ratios=[2, 3], sharey=True)
    left.plot(A, "o", ms=3, color=BLUE)
    left.plot(D, "o", ms=3, color=VERMILION)
    left.set(title="Halved: A and D", xlabel="Coefficient $n$", ylabel="Value")
    right.plot(x, "o", ms=3, color=BLACK, label="The series")
    right.plot(a, color=BLUE, label="Smooth")
    right.plot(d, color=VERMILION, label="Detail")
    right.set(title="Rebuilt: a and d", xlabel="Day $t$")
    legend_above(figure, right)
    caption = (
        "One split. Rebuilt, the smooth part runs through the series, and the detail is just what "
        "it misses on each day."
    )
    alt = "Two short rows of coefficients, and a smooth and a jagged line of the series' length."
    return Plot.of(figure, caption, alt)


@styled
def adapting(errors: np.ndarray, rates: np.ndarray) -> Plot:
    dropped = np.flatnonzero(np.diff(rates) < 0) + 1
    figure, (top, bottom) = canvas(2, height=3.6, sharex=True)
    top.plot(errors, color=BLUE)
    top.set(ylabel="Training MSE", yscale="log")
    bottom.plot(rates, color=BLUE)
    bottom.plot(dropped, rates[dropped], "x", color=VERMILION, label="A step is dropped")
    bottom.set(xlabel="Epoch", ylabel=r"Rate $\eta$")
    legend_above(figure, bottom)
    caption = (
        "The rate climbs until a step overshoots, and is then cut. It ends up near the largest "
        "rate that the network can bear."
    )
    return Plot.of(figure, caption, "A falling error, over a rate that climbs and then saws.")


@styled
def flight(tried: np.ndarray, best: np.ndarray) -> Plot:
    """``tried`` is shaped (generations, particles, 2)."""
    last = len(tried) - 1
    figure, panels = canvas(1, 3, height=2.6, sharex=True, sharey=True)
    for axes, generation in zip(panels, (0, last // 3, last), strict=True):
        axes.plot(*best, "*", ms=16, color=GREY, label="The best point found")
        axes.plot(*tried[generation].T, "o", ms=5, alpha=0.5, color=VERMILION, label="Particles")
        axes.set(title=f"Generation {generation}", xlabel="Inputs")
    panels[0].set_ylabel("Hidden units")
    panels[0].yaxis.set_major_locator(MaxNLocator(integer=True))
    legend_above(figure, panels[0])
    caption = "The particles start anywhere, and gather round the best point. Darker dots overlap."
    return Plot.of(figure, caption, "Three scatters of dots, ever closer to a star.")
