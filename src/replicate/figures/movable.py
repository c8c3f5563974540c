"""A figure with sliders. Every view is computed here, and the page's script only draws it."""

import json
from collections.abc import Callable, Mapping, Sequence
from itertools import product
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from replicate.figures.exhibit import Plot
from replicate.figures.style import canvas, legend_above, styled

_STROKES = {"solid": "-", "dash": "--", "dot": ":", "points": "o", "joined points": "o-"}


class Line(NamedTuple):
    values: pd.Series
    """By numbers or by dates. A missing value leaves a gap."""
    colour: str
    stroke: Literal["solid", "dash", "dot", "points", "joined points"] = "solid"


class View(NamedTuple):
    lines: Mapping[str, Line]
    """By their labels."""
    note: str
    """What this view comes to, in a line."""


class Slider(NamedTuple):
    label: str
    stops: Sequence[str]
    """What each position is called."""
    start: int = 0


class Axis(NamedTuple):
    label: str
    limits: tuple[float, float] | None = None
    """Fix them where the views are to be compared by eye."""
    log: bool = False


@styled
def movable(
    sliders: Sequence[Slider], view: Callable[..., View], x: Axis, y: Axis, caption: str, alt: str
) -> Plot:
    """``view`` takes each slider's position. The still picture is the view at their starts."""
    still = view(*(slider.start for slider in sliders))
    figure, axes = canvas(height=3.5)
    for name, line in still.lines.items():
        axes.plot(line.values, _STROKES[line.stroke], color=line.colour, ms=3, label=name)
    for side, axis in {"x": x, "y": y}.items():
        axes.set(**{f"{side}label": axis.label, f"{side}lim": axis.limits})
        axes.set(**{f"{side}scale": "log"} if axis.log else {})
    stops = "; ".join(f"{slider.label}: {slider.stops[slider.start]}" for slider in sliders)
    axes.set_title(f"{stops}\n{still.note}", fontweight="normal")
    legend_above(figure, axes, 3)

    # Most views share their x values, and many a whole line, so each array is stored once.
    arrays: dict[tuple[Any, ...], int] = {}

    def stored(values: pd.Series | pd.Index) -> int:
        return arrays.setdefault(_plain(values), len(arrays))

    views = [
        [
            each.note,
            [
                [name, line.colour, line.stroke, stored(line.values.index), stored(line.values)]
                for name, line in each.lines.items()
            ],
        ]
        for each in (view(*at) for at in product(*(range(len(s.stops)) for s in sliders)))
    ]
    whole = {
        "sliders": [slider._replace(stops=list(slider.stops))._asdict() for slider in sliders],
        "x": x._asdict(),
        "y": y._asdict(),
        "views": views,
        "arrays": list(arrays),
    }
    text = json.dumps(whole, separators=(",", ":"), default=lambda number: number.item())
    return Plot.of(figure, caption, alt, views=text)


def _plain(values: pd.Series | pd.Index) -> tuple[Any, ...]:
    if values.dtype.kind == "M":
        return tuple(values.astype(str))
    return tuple(float(f"{v:.6g}") if np.isfinite(v) else None for v in values.to_numpy(float))
