"""The rules of a price table, whatever its source."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from replicate.errors import ReplicateError

COLUMNS = ("open", "high", "low", "close", "previous_close", "volume", "amount")
QUANTITIES = ("volume", "amount")
MIN_ROWS = 2


class LeftOut(NamedTuple):
    """Rows of the source, by number, or a column of it, that the table does not hold, and why."""

    reason: str
    rows: tuple[int, ...] = ()
    column: str | None = None


def rows_left_out(reason: str, rows: ArrayLike) -> list[LeftOut]:
    """A note on the rows, or no note if there are none."""
    numbers = tuple(np.sort(rows).tolist())
    return [LeftOut(reason, numbers)] if numbers else []


def date_format(dates: pd.DatetimeIndex) -> str:
    """How to print a series' dates: with the time of day only if one of them has any."""
    return "%Y-%m-%d" if (dates == dates.normalize()).all() else "%Y-%m-%d %H:%M:%S"


def price_table(
    bars: pd.DataFrame, rows: NDArray[np.int64] | None = None
) -> tuple[pd.DataFrame, list[LeftOut]]:
    """Check bars and put them in order. Nothing is filled in or corrected.

    Parameters
    ----------
    bars : DataFrame
        Indexed by time, in any order, with ``close`` and any others of `COLUMNS`.
    rows : ndarray, optional
        Each bar's row number in its source, for messages. The default counts from 1.

    Returns
    -------
    prices : DataFrame
        With a sorted, unique index named ``date`` and no missing value.
    left_out : list of LeftOut
    """
    dates = pd.DatetimeIndex(bars.index).tz_localize(None).as_unit("ns")
    rows = np.arange(1, len(bars) + 1) if rows is None else rows
    values = {name: bars[name].to_numpy(np.float64) for name in COLUMNS if name in bars}
    blank = np.isnan(values["close"])
    suspended = ~blank & _suspended(values)
    traded = ~blank & ~suspended
    _refuse_impossible(values, traded, rows)

    kept = np.flatnonzero(traded)
    kept = kept[np.argsort(dates.to_numpy()[kept], kind="stable")]
    repeated = _repeated(dates[kept], values["close"][kept])
    left_out = [
        *rows_left_out("no close", rows[blank]),
        *rows_left_out("no trading (prices of zero)", rows[suspended]),
        *rows_left_out("repeats a date and its close", rows[kept[repeated]]),
    ]
    kept = kept[~repeated]
    if len(kept) < MIN_ROWS:
        raise ReplicateError(f"has too few rows of prices ({len(kept)}; the least is {MIN_ROWS})")

    columns = {}
    for name, column in values.items():
        if reason := _why_unusable(name, column[kept], rows[kept]):
            left_out.append(LeftOut(reason, column=name))
        else:
            columns[name] = column[kept]
    return pd.DataFrame(columns, index=pd.DatetimeIndex(dates[kept], name="date")), left_out


def _suspended(values: dict[str, NDArray[np.float64]]) -> NDArray[np.bool_]:
    """Vendors mark a day without trade by zeros; some carry the last close across it."""
    close = values["close"]
    quiet = np.ones(len(close), bool)
    for name in values.keys() & {"open", "high", "low", "volume"}:
        quiet &= np.nan_to_num(values[name]) == 0
    if {"open", "volume"} <= values.keys() and not quiet.all():
        return quiet & ((close == 0) | ((values["open"] == 0) & (values["volume"] == 0)))
    return quiet & (close == 0)


def _refuse_impossible(
    values: dict[str, NDArray[np.float64]], traded: NDArray[np.bool_], rows: NDArray[np.int64]
) -> None:
    for name in sorted(values, key=lambda name: name != "close"):
        column = values[name]
        bad = traded & (np.isinf(column) | (column <= 0 if name == "close" else column < 0))
        if bad.any():
            first = int(bad.argmax())
            adjusted = column[first] < 0 and name not in QUANTITIES
            raise ReplicateError(
                f"row {rows[first]}: the {name} is {column[first]:g}, which is impossible"
                + (
                    "; if the prices are forward-adjusted, export them unadjusted"
                    if adjusted
                    else ""
                )
            )


def _repeated(dates: pd.DatetimeIndex, close: NDArray[np.float64]) -> NDArray[np.bool_]:
    repeated = dates.duplicated()
    conflicts = dates[repeated & (close != np.roll(close, 1))].unique()
    if len(conflicts):
        listed = ", ".join(conflicts[:10].strftime(date_format(dates)))
        more = f" and {len(conflicts) - 10:,} more dates" if len(conflicts) > 10 else ""
        raise ReplicateError(
            f"gives different closes for {listed}{more}; keep one series, and one row for each date"
        )
    return repeated


def _why_unusable(name: str, column: NDArray[np.float64], rows: NDArray[np.int64]) -> str | None:
    """A column with gaps goes, not its rows: dropping rows would bend the series of closes."""
    if not np.nan_to_num(column).any():
        return "empty or zero throughout"
    gaps = np.isnan(column) if name in QUANTITIES else ~(column > 0)
    if gaps.any():
        return f"no value in {gaps.sum():,} of {len(column):,} rows, such as row {rows[gaps].min()}"
    return None
