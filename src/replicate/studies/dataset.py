"""The prices that a study runs on. A study never asks where they came from."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from replicate.contract import Layout, Prices
from replicate.errors import ReplicateError
from replicate.prices.intake import Note, take_in
from replicate.prices.sample import sample_prices
from replicate.prices.sources import DataUnavailable, load_later_years, load_series
from replicate.studies.paper import Paper

Source = str | Sequence[str]


class Dataset(NamedTuple):
    edition: Literal["papers", "sample", "own"]
    prices: Prices
    further: Prices
    """Series on which the paper repeats its experiment."""
    later: Prices
    """The main series, continued past the end of every paper's data. It may be empty."""
    unit: str
    mirrored: bool = False
    notes: Mapping[str, list[Note]] = {}
    """What was left out of a reader's own prices, adjusted, or in doubt."""
    lacks_market: bool = False
    """The closing chapter has its other files, but not the hundred stocks."""


def load_dataset(paper: Paper, source: Source, layout: Layout) -> Dataset:
    """``source`` is ``papers``, ``sample``, ``auto`` (the first of those that can be had), or
    files and ``yahoo:TICKER`` names."""
    if source == "auto":
        try:
            return load_dataset(paper, "papers", layout)
        except DataUnavailable:
            return load_dataset(paper, "sample", layout)
    if source == "papers":
        return _files(paper, layout) if paper.data.files else _papers(paper)
    if source == "sample":
        main, further = (
            {name: sample_prices(name) for name in names}
            for names in (paper.data.sample, paper.data.sample_further)
        )
        return Dataset("sample", main, further, {}, "index points")
    names = source if isinstance(source, list | tuple) else [source]
    for name in (name for name in names if not isinstance(name, str)):
        raise ReplicateError(f"{name!r} is not a file name or yahoo:TICKER; put it in quotes")
    series = take_in(names, needs=layout.columns)
    own, notes = {n: s.prices for n, s in series.items()}, {n: s.notes for n, s in series.items()}
    first, *others = own
    further = {} if layout.panel else {name: own[name] for name in others or [first]}
    main = own if layout.panel else {first: own[first]}
    return Dataset("own", main, further, {}, "price units", notes=notes)


def _files(paper: Paper, layout: Layout) -> Dataset:
    paths = {name: paper.folder / path for path, name in paper.data.files.items()}
    series = take_in(paths, needs=layout.columns)
    prices, notes = (
        {n: getattr(s, part) for n, s in series.items()} for part in ("prices", "notes")
    )
    return Dataset("papers", prices, {}, {}, paper.data.unit, notes=notes)


def _papers(paper: Paper) -> Dataset:
    loaded = {pin: load_series(pin) for pin in paper.data.series | paper.data.further}
    later = {name: load_later_years(pin) for pin, name in paper.data.series.items()}

    def named(names: Mapping[str, str]) -> Prices:
        end = str(paper.data.test[1]) if paper.data.test else None
        return {name: loaded[pin].prices.loc[:end] for pin, name in names.items()}

    continued = {name: series for name, series in later.items() if series}
    return Dataset(
        "papers",
        named(paper.data.series),
        named(paper.data.further),
        {name: series.prices for name, series in continued.items()},
        paper.data.unit,
        any(series.mirrored for series in [*loaded.values(), *continued.values()]),
    )
