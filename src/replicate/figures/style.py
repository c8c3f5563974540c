"""One colour-blind-safe style (Okabe and Ito's palette). A model has one colour throughout."""

from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import matplotlib
from matplotlib.figure import Figure

P = ParamSpec("P")
T = TypeVar("T")

BLACK, GREY, PALE = "#1a1a1a", "#8c8c8c", "#e8e8e8"
VERMILION, BLUE, SKY = "#d55e00", "#0072b2", "#56b4e9"
GREEN, ORANGE, PINK, PURPLE = "#009e73", "#e69f00", "#cc79a7", "#5d3a9b"

AS_PUBLISHED, LEAK_FREE, REPAIRED, ACTUAL = "As published", "Leak-free", "Repaired", "Actual"
REBUILT = "Rebuilt as published"
"""Our run by the paper's protocol, which a reader must not take for the authors' own."""
LAST_PRICE, MEAN_GAP = "Last price", "Close + mean gap"
_LABELS = {
    "as_published": REBUILT,
    "leak_free": LEAK_FREE,
    "repaired": REPAIRED,
    "on_the_baselines_windows": "Leak-free, on the baselines' windows",
    "later_years": "Later years",
    "later_years_repaired": "Later years, repaired",
    "last_price": LAST_PRICE,
    "mean_gap": MEAN_GAP,
    "arima": "ARIMA",
    "svm": "SVM",
    "classic_bp": "Classic BP",
    "oracle": "Oracle",
    "reversal": "Reversal",
    "boosting": "Boosting",
    "variable_structure": "Variable structure",
    "traditional_bp": "Traditional BP",
    "linear_regression": "Linear regression",
}
_COLOURS = {
    ACTUAL: BLACK,
    AS_PUBLISHED: VERMILION,
    REBUILT: VERMILION,
    LEAK_FREE: BLUE,
    LAST_PRICE: GREY,
    MEAN_GAP: GREY,
    "Oracle": BLACK,
    REPAIRED: PURPLE,
    "ARIMA": GREEN,
    "SVM": PINK,
    "Classic BP": ORANGE,
}

WIDTH = 7.2
_SETTINGS: Any = {
    "font.size": 9.5,
    "axes.titlesize": 9.5,
    "axes.titlelocation": "left",
    "axes.titleweight": "bold",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": PALE,
    "lines.linewidth": 1.4,
    "legend.frameon": False,
    "date.converter": "concise",
    "savefig.dpi": 170,
    "savefig.facecolor": "white",
}


def label(model: str) -> str:
    """How a model is printed, given its name in the results."""
    return _LABELS.get(model, model)


def colour(model: str) -> str:
    """A model's colour. A paper's own rivals and variants are sky blue."""
    return _COLOURS.get(model, SKY)


def styled(draw: Callable[P, T]) -> Callable[P, T]:
    """Draw in the book's style, and leave the caller's Matplotlib settings alone."""

    @wraps(draw)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> T:
        with matplotlib.rc_context(_SETTINGS):
            return draw(*args, **kwargs)

    return wrapper


def canvas(
    rows: int = 1, columns: int = 1, height: float = 3.2, **shared: Any
) -> tuple[Figure, Any]:
    """A figure of the page's width, and its axes."""
    figure = Figure(figsize=(WIDTH, height), layout="constrained")
    return figure, figure.subplots(rows, columns, **shared)


def legend_above(figure: Figure, axes: Any, columns: int = 4) -> None:
    """Put the legend where it cannot hide any data."""
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=columns)
