"""What a user hands over (prices, a date, settings), checked and in the package's own forms."""

import ast
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime
from os import PathLike, fspath
from typing import Any, TypeAlias

import pandas as pd

from replicate.errors import ReplicateError
from replicate.prices.table import COLUMNS, price_table
from replicate.studies.dataset import own_prices
from replicate.studies.method import BaseMethod
from replicate.studies.paper import find_paper

Source: TypeAlias = str | PathLike[str] | pd.DataFrame
Sources: TypeAlias = Source | Sequence[Source] | Mapping[str, Source]


def each_source(sources: Sources) -> list[tuple[str | None, Source]]:
    """Each source, with the name that the user gave it, if any."""
    if isinstance(sources, Mapping):
        return [(str(name), source) for name, source in sources.items()]
    if isinstance(sources, list | tuple):
        return [(None, source) for source in sources]
    return [(None, sources)]


def named_prices(sources: Sources, *more: Source, **reading: str | None) -> dict[str, pd.DataFrame]:
    """Price tables by name, from files, ``yahoo:TICKER`` names and DataFrames."""
    given, prices = each_source(sources) + each_source(more), {}
    if not given:
        raise ReplicateError("name at least one price file or ticker")
    for position, (name, source) in enumerate(given, 1):
        if isinstance(source, str | PathLike):
            [(found, table)] = own_prices([fspath(source)], **reading).items()
        else:
            found = "prices" if len(given) == 1 else f"prices {position}"
            table = _from_frame(name or found, source)
        if (name or found) in prices:
            raise ReplicateError(f"two series are both called {name or found!r}; rename one")
        prices[name or found] = table
    return prices


def _from_frame(name: str, frame: object) -> pd.DataFrame:
    """The price table, and any other numeric column, which a user's own model may read."""
    if not isinstance(frame, pd.DataFrame):
        raise ReplicateError(f"prices are a file or a DataFrame, not {type(frame).__name__}")
    if not isinstance(frame.index, pd.DatetimeIndex) or frame.index.hasnans:
        raise ReplicateError(f"{name}: the DataFrame's index must hold the dates, with no gaps")
    lower = {label: str(label).lower() for label in frame if str(label).lower() in COLUMNS}
    bars = frame.rename(columns=lower).select_dtypes(["number", "bool"]).tz_localize(None)
    if "close" not in bars or not bars.columns.is_unique:
        raise ReplicateError(f"{name}: the DataFrame needs one numeric column named close")
    bars = bars.astype(float)
    try:
        table, _ = price_table(bars)
    except ReplicateError as error:
        raise ReplicateError(f"{name}: {error}") from None
    others = bars.loc[~bars.index.duplicated(), ~bars.columns.isin(COLUMNS)]
    return pd.concat([table, others.reindex(table.index)], axis=1)


def as_date(value: str | date | None) -> pd.Timestamp | None:
    """Text must be year first: 01/02/2024 has two readings."""
    if value is None:
        return None
    try:
        return pd.Timestamp(datetime.fromisoformat(str(value))).tz_localize(None).as_unit("ns")
    except ValueError:
        raise ReplicateError(f"{value!r} is not a date; write it as YYYY-MM-DD") from None


def parse_settings(assignments: Iterable[str]) -> dict[str, Any]:
    """``KEY=VALUE`` pairs. A value is a Python literal if it can be, and otherwise text."""
    settings = {}
    for assignment in assignments:
        name, equals, text = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise ReplicateError(f"write a setting as KEY=VALUE, not {assignment!r}")
        try:
            settings[name] = ast.literal_eval(text)
        except (ValueError, SyntaxError, TypeError):
            settings[name] = text
    return settings


def chosen_method(slug: str, settings: Mapping[str, Any] | None) -> BaseMethod:
    """A paper's method, leak-free unless the settings say otherwise."""
    return find_paper(slug).study("method").Method().changed(**(settings or {}))
