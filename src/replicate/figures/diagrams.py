"""Network diagrams and flow charts."""

from collections.abc import Sequence
from itertools import pairwise, product
from typing import Any, NamedTuple

import numpy as np
import schemdraw
from matplotlib.figure import Figure
from matplotlib.patches import Circle, FancyArrowPatch
from schemdraw import flow

from replicate.figures.style import BLACK, GREY, canvas

Point = tuple[float, float]
FILL = "#a9d6ee"
RADIUS = 0.3
ELLIPSIS = "⋮"


class Layer(NamedTuple):
    title: str
    units: Sequence[str]
    """A label for each unit drawn; ``ELLIPSIS`` stands for those left out."""
    weights: str = ""
    """The name of the weights that lead into it."""


def blank(width: float, height: float, inches: float = 3.0) -> tuple[Figure, Any]:
    """Axes with equal scales and no frame, centred on y = 0."""
    figure, axes = canvas(height=inches)
    axes.set(xlim=(-1, width + 1), ylim=(-height / 2, height / 2), aspect="equal")
    axes.axis("off")
    return figure, axes


def unit(axes: Any, at: Point, label: str = "", fill: str = FILL, radius: float = RADIUS) -> None:
    axes.add_patch(Circle(at, radius, facecolor=fill, edgecolor=BLACK, linewidth=0.8, zorder=3))
    axes.text(*at, label, ha="center", va="center", zorder=4)


def arrow(
    axes: Any, start: Point, end: Point, bend: float = 0, gap: float = 13, **look: Any
) -> None:
    look.setdefault("color", GREY)
    look.setdefault("linewidth", 0.8)
    axes.add_patch(
        FancyArrowPatch(
            start,
            end,
            arrowstyle="-|>",
            mutation_scale=9,
            shrinkA=gap,
            shrinkB=gap,
            connectionstyle=f"arc3,rad={bend}",
            **look,
        )
    )


def column(axes: Any, x: float, labels: Sequence[str], fill: str = FILL) -> list[Point]:
    """Draw a column of units, and return where they are."""
    places = []
    for label, y in zip(
        labels, 0.85 * ((len(labels) - 1) / 2 - np.arange(len(labels))), strict=True
    ):
        if label == ELLIPSIS:
            axes.text(x, y, label, ha="center", va="center", fontsize=14)
        else:
            unit(axes, (x, y), label, fill)
            places.append((x, y))
    return places


def layered_network(layers: Sequence[Layer]) -> Figure:
    """Fully connected layers, left to right."""
    spacing = 6 / (len(layers) - 1) if len(layers) > 2 else 4.5
    top = 0.85 * max(len(layer.units) for layer in layers) / 2 + 0.15
    figure, axes = blank(spacing * (len(layers) - 1), 2 * top + 0.7)
    places = []
    for depth, layer in enumerate(layers):
        places.append(column(axes, depth * spacing, layer.units, FILL if depth else "white"))
        axes.text(depth * spacing, top, layer.title, ha="center", fontweight="bold")
        axes.text((depth - 0.5) * spacing, -top, layer.weights, ha="center", fontsize=11)
    for before, after in pairwise(places):
        for start, end in product(before, after):
            arrow(axes, start, end)
    return figure


def flow_chart(rows: Sequence[Sequence[str]]) -> Figure:
    """Steps from top to bottom. A row of several steps runs them side by side."""
    figure, axes = canvas(height=0.72 * len(rows))
    drawing = schemdraw.Drawing(canvas=axes, show=False, fontsize=9, lw=0.9)
    boxes = [
        [
            drawing.add(
                flow.RoundBox(w=7.6 if len(row) > 1 else 10, h=1.15, cornerradius=0.2)
                .at((8.2 * (place - (len(row) - 1) / 2), -1.8 * depth))
                .anchor("center")
                .theta(0)
                .label(step)
                .fill(FILL if 0 < depth < len(rows) - 1 else "white")
            )
            for place, step in enumerate(row)
        ]
        for depth, row in enumerate(rows)
    ]
    for above, below in pairwise(boxes):
        same_width = len(above) == len(below)
        for start, end in zip(above, below, strict=True) if same_width else product(above, below):
            x = max(start.S.x, end.N.x, key=abs)
            drawing.add(flow.Arrow().at((x, start.S.y)).to((x, end.N.y)))
    drawing.draw(show=False)
    axes.set(xlim=(-8.3, 8.3), ylim=(-1.8 * len(rows) + 1.1, 0.7), aspect="equal")
    axes.axis("off")
    return figure
