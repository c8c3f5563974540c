"""Prices from Yahoo Finance, through yfinance."""

import json
import logging
import re
from collections.abc import Mapping
from datetime import date
from typing import Any, NamedTuple

import pandas as pd

from replicate import cache
from replicate.errors import ReplicateError
from replicate.prices.options import checked
from replicate.prices.table import PRICES

TIMEOUT_SECONDS = 10
FEED_DELAY = pd.Timedelta(minutes=30)  # Yahoo shows many exchanges late; yfinance allows this much.
DAY = pd.DateOffset(days=1)
TEN_YEARS = pd.DateOffset(years=10)
COLUMNS = {
    **{name.title(): name for name in [*PRICES, "volume"]},
    "Adj Close": "adjusted_close",
    "Dividends": "dividend",
    "Stock Splits": "split",
}


class _Clock(NamedTuple):
    """Times on the exchange's clock, where adding a day never lands in a gap of summer time."""

    known_until: pd.Timestamp
    """No trade before this is still to come from Yahoo."""
    close: pd.Timestamp
    """The end of the session of that day."""


def yahoo_bars(
    ticker: str,
    start: str | date | None = None,
    end: str | date | None = None,
) -> pd.DataFrame:
    """A ticker's finished daily bars, kept on disk until its exchange's next close or midnight.

    Parameters
    ----------
    ticker : str
        As Yahoo spells it, such as ``"AAPL"``, ``"^GSPC"`` or ``"000599.SZ"``.
    start, end : str or date, optional
        The first and last days, both included; as text, YYYY-MM-DD. The default is the ten years
        up to now.

    Returns
    -------
    DataFrame
        Indexed by each bar's date on the exchange's clock, with no time zone. A bar for which
        Yahoo has no prices holds NaN for them.

        ``open``, ``high``, ``low``, ``close``, ``volume``
            Already adjusted for every split up to today, those after ``end`` too, and for no
            dividend: before a 4-for-1 split, a quarter of the quoted price and four times the
            volume.
        ``adjusted_close``
            The close, also adjusted for dividends and a fund's capital gains up to today.
        ``dividend``
            Cash for each share, on its ex-date, and otherwise 0. It is adjusted for splits as the
            close is, and leaves out capital gains.
        ``split``
            New shares for each old one, on the first day that they trade, and otherwise 0. The
            prices do not jump there, so it must not be applied to them again.

    Raises
    ------
    ReplicateError
        If Yahoo has no such prices, limits the rate of requests or cannot be reached, or if a
        price is negative.
    """
    if not isinstance(ticker, str) or not re.fullmatch(r"[\w^][\w.^=&-]{0,39}", ticker.strip()):
        raise ReplicateError(f"{ticker!r} is not a Yahoo ticker; give text such as '000599.SZ'")
    ticker, span = ticker.strip().upper(), checked({"start": start, "end": end})
    # With no end, none is sent: at the exchange it may already be tomorrow.
    last = span.end and span.end.date()
    first = (span.start or (last or _now().date()) - TEN_YEARS).date()

    key = cache.Keys().of((ticker, span.start, span.end), [__name__])
    if (kept := cache.load(cache.runs_folder(), key)) and _now() < kept[0]:
        return kept[1]
    asked = _now()
    reply, metadata = _history(ticker, first, last)
    zone = reply.index.tz
    clock = _clock(asked.tz_convert(zone), metadata)
    bars = reply[list(COLUMNS)].rename(columns=COLUMNS).tz_localize(None).rename_axis("date")
    bars = _finished(bars, clock)
    _refuse_negative(ticker, bars)
    expires = _next_change(clock).tz_localize(zone, ambiguous=True, nonexistent="shift_forward")
    cache.store(cache.runs_folder(), key, (expires, bars))
    return bars


def _now() -> pd.Timestamp:
    return pd.Timestamp.now("UTC")


def _history(ticker: str, first: date, last: date | None) -> tuple[pd.DataFrame, Mapping[str, Any]]:
    import yfinance  # Slow to import.
    from yfinance.data import YfData
    from yfinance.exceptions import YFRateLimitError, YFTickerMissingError, YFTzMissingError

    nothing = f"Yahoo has no daily prices for {ticker} from {first} to {last or 'today'}"
    suffix = "the ticker's suffix (600641.SS for Shanghai, 000599.SZ for Shenzhen)"
    advice = f"check the dates, and {suffix}"
    # By default yfinance logs a failure and returns an empty table.
    log, debug = logging.getLogger("yfinance"), yfinance.config.debug
    before = log.disabled, debug.hide_exceptions
    log.disabled, debug.hide_exceptions = True, False
    try:
        source = yfinance.Ticker(ticker)
        try:
            bars = source.history(
                start=first.isoformat(),
                end=last and (last + DAY).date().isoformat(),  # Yahoo's end is exclusive.
                auto_adjust=False,
                actions=True,
                keepna=True,
                timeout=TIMEOUT_SECONDS,
            )
        except YFTzMissingError:
            # Dates need the ticker's time zone, and that look-up swallows Yahoo's reason.
            source.history(period="5d", timeout=TIMEOUT_SECONDS)
            raise
        if not bars.empty:
            return bars, source.get_history_metadata()
    except YFRateLimitError:
        raise ReplicateError("Yahoo is limiting requests; try again in a few minutes") from None
    except YFTickerMissingError as error:
        if reason := getattr(error, "yahoo_reason", None):
            nothing += f' (it says "{_one_line(reason)}")'
        raise ReplicateError(f"{nothing}; {advice}") from None
    except json.JSONDecodeError as error:
        page = _one_line(error.doc)
        raise ReplicateError(f'{ticker} cannot be had from Yahoo (it says "{page}")') from None
    except Exception as error:  # Its HTTP client and its parsers share no narrower class.
        page = getattr(getattr(error, "response", None), "text", "")
        reason = _one_line(f"{type(error).__name__}: {error} {page}")
        raise ReplicateError(f"{ticker} cannot be had from Yahoo ({reason})") from error
    finally:
        log.disabled, debug.hide_exceptions = before
        YfData.cache_get.cache_clear()  # It would repeat an error page for as long as we run.
    raise ReplicateError(f"{nothing}; {advice}")


def _one_line(text: str) -> str:
    return " ".join(re.sub("<[^>]*>", " ", text).split())[:200]


def _clock(asked: pd.Timestamp, metadata: Mapping[str, Any]) -> _Clock:
    delayed = asked - FEED_DELAY
    last_trade = metadata.get("regularMarketTime") or delayed
    known_until = min(asked, max(delayed, last_trade)).tz_localize(None)
    today = known_until.normalize()
    session = metadata.get("currentTradingPeriod", {}).get("regular")
    if not session:
        return _Clock(known_until, today + DAY)
    # Overnight, Yahoo may give the last session or the next, so only its time of day is taken.
    close = session["end"].tz_localize(None)
    return _Clock(known_until, today + (close - close.normalize() or DAY))


def _finished(bars: pd.DataFrame, clock: _Clock) -> pd.DataFrame:
    """Yahoo sends the bar that is still open with the rest."""
    finished = bars.index + DAY <= clock.known_until
    if clock.close <= clock.known_until:
        finished |= bars.index < clock.close
    return bars[finished]


def _next_change(clock: _Clock) -> pd.Timestamp:
    """When a reply gets stale. A closing auction can still move a bar just after the close."""
    changes = clock.close, clock.close + 2 * FEED_DELAY, clock.known_until.normalize() + DAY
    return min(change for change in changes if change > clock.known_until)


def _refuse_negative(ticker: str, bars: pd.DataFrame) -> None:
    lowest = bars[list(PRICES)].min(axis="columns")
    if not (negative := lowest[lowest < 0]).empty:
        first, last = negative.index[[0, -1]].date
        days = f"on {first}" if first == last else f"between {first} and {last}"
        raise ReplicateError(
            f"{ticker} has negative prices {days} (down to {negative.min():g}). That can really "
            "happen, as it did to crude oil in April 2020, but returns need positive prices; "
            f"leave them out with --end {first - DAY:%Y-%m-%d} or --start {last + DAY:%Y-%m-%d}"
        )
