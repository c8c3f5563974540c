"""Prices from Yahoo Finance, through yfinance."""

import hashlib
import logging
import re
from datetime import date
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from replicate.atomic import write_whole
from replicate.errors import ReplicateError
from replicate.places import cache_root
from replicate.prices.read import read_prices
from replicate.prices.table import price_table

TIMEOUT_SECONDS = 10
TEN_YEARS = pd.DateOffset(years=10)


class _Interval(NamedTuple):
    bar: pd.DateOffset
    default_span: pd.DateOffset


# The spans of bars within a day are just inside what Yahoo keeps.
INTERVALS = {
    "1m": _Interval(pd.DateOffset(minutes=1), pd.DateOffset(days=6)),
    **{
        f"{minutes}m": _Interval(pd.DateOffset(minutes=minutes), pd.DateOffset(days=58))
        for minutes in (2, 5, 15, 30)
    },
    "1h": _Interval(pd.DateOffset(hours=1), pd.DateOffset(days=728)),
    "1d": _Interval(pd.DateOffset(days=1), TEN_YEARS),
    "1wk": _Interval(pd.DateOffset(weeks=1), TEN_YEARS),
    "1mo": _Interval(pd.DateOffset(months=1), TEN_YEARS),
}


def yahoo_prices(
    ticker: str,
    start: str | date | None = None,
    end: str | date | None = None,
    interval: str = "1d",
) -> pd.DataFrame:
    """A ticker's finished bars as a price table, kept on disk for the rest of the day.

    Parameters
    ----------
    ticker : str
        As Yahoo spells it, such as ``"AAPL"``, ``"^GSPC"`` or ``"000599.SZ"``.
    start, end : str or date, optional
        The first and last days, both included; as text, YYYY-MM-DD. The default is the ten years
        up to today or, for bars within a day, as far back as Yahoo keeps them.
    interval : {"1m", "2m", "5m", "15m", "30m", "1h", "1d", "1wk", "1mo"}
        The length of a bar.

    Returns
    -------
    DataFrame
        On the exchange's clock. Prices are adjusted for splits and not for dividends.

    Raises
    ------
    ReplicateError
        If Yahoo has no such prices, limits the rate of requests or cannot be reached.
    """
    if not isinstance(ticker, str) or not re.fullmatch(r"[\w^][\w.^=&-]{0,39}", ticker.strip()):
        raise ReplicateError(f"{ticker!r} is not a Yahoo ticker; give text such as '000599.SZ'")
    if interval not in INTERVALS:
        raise ReplicateError(f"{interval!r} is not an interval; use one of {', '.join(INTERVALS)}")
    ticker = ticker.strip().upper()
    last = date.today() if end is None else _day(end)
    first = (last - INTERVALS[interval].default_span).date() if start is None else _day(start)
    if first > last:
        raise ReplicateError(f"the start, {first}, is after the end, {last}")

    cached = _cache_file(ticker, start, end, interval)
    if not cached.is_file() or date.fromtimestamp(cached.stat().st_mtime) != date.today():
        bars = _finished(_history(ticker, first, last, interval), interval)
        try:
            prices, _ = price_table(bars.rename(columns=str.lower))
        except ReplicateError as error:
            raise ReplicateError(f"Yahoo's reply for {ticker}: {error}") from None
        write_whole(cached, prices.to_csv().encode())
    return read_prices(cached, decimal=".")


def _day(value: str | date) -> date:
    try:
        return date.fromisoformat(str(value)[:10])
    except ValueError:
        raise ReplicateError(f"{value!r} is not a date; write it as YYYY-MM-DD") from None


def _cache_file(ticker: str, *request: object) -> Path:
    key = hashlib.sha256(repr((ticker, *request)).encode()).hexdigest()[:16]
    return cache_root() / "yahoo" / f"{re.sub('[^A-Z0-9]', '_', ticker)}-{key}.csv"


def _history(ticker: str, first: date, last: date, interval: str) -> pd.DataFrame:
    import yfinance  # Slow to import.
    from yfinance.exceptions import YFRateLimitError, YFTickerMissingError

    nothing = (
        f"Yahoo has no {interval} prices for {ticker} from {first} to {last}; check the dates, "
        "and the ticker's suffix (600641.SS for Shanghai, 000599.SZ for Shenzhen)"
    )
    # By default yfinance logs a failure and returns an empty table.
    log, debug = logging.getLogger("yfinance"), yfinance.config.debug
    before = log.disabled, debug.hide_exceptions
    log.disabled, debug.hide_exceptions = True, False
    try:
        bars = yfinance.Ticker(ticker).history(
            start=first.isoformat(),
            end=(last + pd.DateOffset(days=1)).date().isoformat(),  # Yahoo's end is exclusive.
            interval=interval,
            auto_adjust=False,
            back_adjust=False,
            actions=False,
            prepost=False,
            repair=False,
            timeout=TIMEOUT_SECONDS,
        )
    except YFRateLimitError:
        raise ReplicateError("Yahoo is limiting requests; try again in a few minutes") from None
    except YFTickerMissingError:
        raise ReplicateError(nothing) from None
    except Exception as error:  # Its HTTP client and its parsers share no narrower class.
        reason = " ".join(f"{type(error).__name__}: {error}".split())[:200]
        raise ReplicateError(f"{ticker} cannot be had from Yahoo ({reason})") from error
    finally:
        log.disabled, debug.hide_exceptions = before
    if bars.empty or "Close" not in bars:
        raise ReplicateError(nothing)
    return bars


def _finished(bars: pd.DataFrame, interval: str) -> pd.DataFrame:
    """Yahoo stamps a bar with its start, and sends the one that is still open with the rest."""
    starts = pd.DatetimeIndex(bars.index)
    # On the exchange's clock, where adding a day never lands in a gap left by summer time.
    now = pd.Timestamp.now(starts.tz).tz_localize(None)
    return bars[starts.tz_localize(None) + INTERVALS[interval].bar <= now]
