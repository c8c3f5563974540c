"""The prices that a study runs on. A study never asks where they came from."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple, cast

import pandas as pd

from replicate.contract import Prices
from replicate.errors import ReplicateError
from replicate.prices.read import read_prices
from replicate.prices.sample import sample_prices
from replicate.prices.sources import DataUnavailable, load_later_years, load_series
from replicate.prices.yahoo import yahoo_prices
from replicate.studies.paper import Paper

Source = str | Sequence[str]
YAHOO = "yahoo:"
LATER_YEARS_START = pd.Timestamp("2019-01-01")


class Dataset(NamedTuple):
    edition: Literal["papers", "sample", "own"]
    prices: Prices
    further: Prices
    """Series on which the paper repeats its experiment."""
    later: Prices
    """The main series, continued past the end of every paper's data. It may be empty."""
    unit: str
    mirrored: bool = False


def load_dataset(paper: Paper, source: Source, panel: bool) -> Dataset:
    """``source`` is ``papers``, ``sample``, ``auto`` (the first of those that can be had), or
    files and ``yahoo:TICKER`` names."""
    if source == "auto":
        try:
            return load_dataset(paper, "papers", panel)
        except DataUnavailable:
            return load_dataset(paper, "sample", panel)
    if source == "papers":
        return _papers(paper)
    if source == "sample":
        main, further = (
            {name: sample_prices(name) for name in names}
            for names in (paper.data.sample, paper.data.sample_further)
        )
        return Dataset("sample", main, further, {}, "index points")
    own = own_prices(source if isinstance(source, list | tuple) else [cast(str, source)])
    first, *others = own
    if panel:
        return Dataset("own", own, {}, {}, "price units")
    further = {name: own[name] for name in others or [first]}
    return Dataset("own", {first: own[first]}, further, {}, "price units")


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


def own_prices(sources: Sequence[str], **reading: str | None) -> dict[str, pd.DataFrame]:
    """Price tables from files and ``yahoo:TICKER`` names, by file stem or ticker.

    ``reading`` holds the options of ``read_prices``.
    """
    if not sources:
        raise ReplicateError("name at least one price file or ticker")
    prices = {}
    for source in sources:
        if not isinstance(source, str):
            raise ReplicateError(f"{source!r} is not a file name or yahoo:TICKER; put it in quotes")
        from_yahoo = source.startswith(YAHOO)
        name = source.removeprefix(YAHOO) if from_yahoo else Path(source).stem
        if name in prices:
            raise ReplicateError(f"two series are both called {name!r}; rename one of the files")
        prices[name] = yahoo_prices(name) if from_yahoo else read_prices(source, **reading)
    return prices
