"""A reader's prices, ready to forecast, with an account of what was done to them."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias, Unpack

import numpy as np
import pandas as pd

from replicate.errors import ReplicateError
from replicate.prices.actions import events, with_actions
from replicate.prices.faults import Fault, find_faults, mended
from replicate.prices.read import Reading, ReadOptions, Source, read_series
from replicate.prices.table import date_format
from replicate.prices.yahoo import yahoo_bars

Sources: TypeAlias = Source | Sequence[Source] | Mapping[str, Source]
YAHOO = "yahoo:"
DATES_SHOWN = 6


class Note(NamedTuple):
    kind: str
    """``left out``, ``adjusted`` or ``doubtful``."""
    text: str
    dates: tuple[str, ...] = ()


class Series(NamedTuple):
    prices: pd.DataFrame
    """As quoted. Any corporate actions are in its ``previous_close``."""
    others: pd.DataFrame
    notes: list[Note]

    @property
    def with_others(self) -> pd.DataFrame:
        return Reading(self.prices, {}, [], self.others).joined()


def each_source(sources: Sources) -> list[tuple[str | None, Source]]:
    """Each source, with the name that the user gave it, if any."""
    if isinstance(sources, Mapping):
        return [(str(name), source) for name, source in sources.items()]
    return [(None, s) for s in (sources if isinstance(sources, list | tuple) else [sources])]


def take_in(
    sources: Sources,
    tickers: Sequence[str] = (),
    needs: Collection[str] | None = None,
    **options: Unpack[ReadOptions],
) -> dict[str, Series]:
    """Every series, by name, of some files, frames, ``yahoo:TICKER`` names and tickers."""
    given = each_source(sources) + each_source([f"{YAHOO}{ticker}" for ticker in tickers])
    if not given:
        raise ReplicateError("name at least one price file or ticker")
    found: dict[str, Series] = {}
    for position, (name, source) in enumerate(given, 1):
        if isinstance(source, str) and source.startswith(YAHOO):
            ticker = source.removeprefix(YAHOO)
            name, source = (
                name or ticker,
                yahoo_bars(ticker, options.get("start"), options.get("end")),
            )
        elif isinstance(source, pd.DataFrame | pd.Series) and len(given) > 1:
            name = name or f"prices {position}"
        for each, reading in read_series(source, name, needs, **options).items():
            if each in found:
                raise ReplicateError(f"two series are both called {each!r}; rename one")
            found[each] = _series(reading)
    return found


def _series(reading: Reading) -> Series:
    prices, distrusted = with_actions(reading.prices)
    notes = [Note("left out", str(note), note.dates) for note in [*reading.left_out, *distrusted]]
    absurd = [fault for fault in find_faults(prices) if fault.kind == "absurd"]
    notes += _fault_notes(prices, absurd)
    prices = mended(prices, absurd)
    notes += price_notes(prices)
    return Series(prices, reading.others.loc[prices.index], notes)


def price_notes(prices: pd.DataFrame) -> list[Note]:
    """On a table's corporate actions and its doubts."""
    found, notes = events(prices), []
    if len(rows := np.flatnonzero(found != 1)):
        top = rows[np.abs(np.log(found[rows])).argmax()]
        largest = f"{1 / found[top] - 1:+.1%} on {_spelt(prices, [top])[0]}"
        count = f"{len(rows):,} splits or dividends, the largest"
        text = f"for {count if len(rows) > 1 else 'a split or dividend of'} {largest}"
        notes.append(Note("adjusted", text, _spelt(prices, rows)))
    return notes + _fault_notes(prices, find_faults(prices))


_WORDS = {
    "absurd": ("left out", "prices off by a factor of three or more, which then come back"),
    "spike": ("doubtful", "a spike that reverses"),
    "jump": ("doubtful", "a jump that nothing in the file explains"),
    "gap": ("doubtful", "no bars for a month or more"),
}


def _fault_notes(prices: pd.DataFrame, faults: list[Fault]) -> list[Note]:
    def told(fault: Fault) -> str:
        before, first, last = _spelt(prices, [fault.rows[0] - 1, fault.rows[0], fault.rows[-1]])
        days = f"{before} to {first}" if fault.kind == "gap" else " to ".join({first: 0, last: 0})
        return f"{days} ({np.expm1(fault.move):+.0%})"

    notes = []
    for kind, (verb, what) in _WORDS.items():
        if own := [fault for fault in faults if fault.kind == kind]:
            more = f", and {len(own) - DATES_SHOWN:,} earlier" if len(own) > DATES_SHOWN else ""
            text = f"{what}: {', '.join(map(told, own[-DATES_SHOWN:]))}{more}"
            notes.append(Note(verb, text, _spelt(prices, [row for f in own for row in f.rows])))
    return notes


def _spelt(prices: pd.DataFrame, rows: Any) -> tuple[str, ...]:
    return tuple(prices.index[rows].strftime(date_format(prices.index)))
