import logging
import os
import time
from datetime import date
from unittest.mock import create_autospec

import numpy as np
import pandas as pd
import pytest
import yfinance
from yfinance.exceptions import YFRateLimitError, YFTzMissingError
from yfinance.scrapers.history import PriceHistory

from replicate.errors import ReplicateError
from replicate.prices.yahoo import yahoo_prices

ZONE = "America/New_York"


def reply(starts, close=(10.1, 10.234, 1 / 3)):
    close = np.array(close)
    columns = dict.fromkeys(["Open", "High", "Low", "Close"], close)
    return pd.DataFrame(columns | {"Adj Close": close / 2, "Volume": 100}, index=starts)


DAYS = pd.date_range("2024-01-02", periods=3, tz=ZONE, name="Date")


@pytest.fixture(autouse=True)
def history(monkeypatch):
    """In place of `Ticker.history`, with its real signature, so that a wrong argument fails."""
    prices = create_autospec(PriceHistory, instance=True)
    prices.history.return_value = reply(DAYS)
    monkeypatch.setattr(yfinance, "Ticker", lambda ticker: prices)
    return prices.history


def test_a_reply_becomes_a_price_table_with_the_end_included(history):
    prices = yahoo_prices("aapl", "2024-01-02", "2024-01-04")
    assert list(prices) == ["open", "high", "low", "close", "volume"]
    assert list(prices.index) == list(DAYS.tz_localize(None))
    assert list(prices["close"]) == [10.1, 10.234, 1 / 3]
    asked = history.call_args.kwargs
    assert (asked["start"], asked["end"]) == ("2024-01-02", "2024-01-05")
    assert asked["auto_adjust"] is False


@pytest.mark.parametrize(("interval", "days"), [("1d", range(3651, 3654)), ("5m", range(50, 60))])
def test_the_default_span_suits_the_interval(history, interval, days):
    yahoo_prices("AAPL", interval=interval)
    assert (date.today() - date.fromisoformat(history.call_args.kwargs["start"])).days in days


@pytest.mark.parametrize(("interval", "bar"), [("1d", "24h"), ("5m", "5min")])
def test_the_open_bar_is_dropped(history, interval, bar):
    began = pd.Timestamp.now("Asia/Shanghai") - pd.Timedelta(bar) / 2
    history.return_value = reply(pd.date_range(end=began.floor("s"), periods=3, freq=bar))
    assert list(yahoo_prices("000599.SZ", interval=interval)["close"]) == [10.1, 10.234]


def test_a_reply_is_kept_for_the_day(history, tmp_path):
    pd.testing.assert_frame_equal(yahoo_prices("^GSPC"), yahoo_prices("^gspc"), check_exact=True)
    assert history.call_count == 1
    (cached,) = (tmp_path / "cache" / "yahoo").iterdir()
    os.utime(cached, (time.time() - 2 * 86_400,) * 2)
    yahoo_prices("^GSPC")
    assert history.call_count == 2


def test_different_requests_do_not_share_a_file(history):
    yahoo_prices("BRK-B")
    yahoo_prices("BRK.B")
    yahoo_prices("BRK.B", start="2020-01-01")
    yahoo_prices("BRK.B", interval="1wk")
    assert history.call_count == 4


@pytest.mark.parametrize(
    ("outcome", "cause"),
    [
        (pd.DataFrame(), "no 1d prices for AAPL"),
        (YFTzMissingError("AAPL"), "no 1d prices for AAPL"),
        (YFRateLimitError(), "limiting requests"),
        (ConnectionError("no\nroute"), "ConnectionError: no route"),
        (reply(DAYS, (1, -2.01, 3)), "row 2: the close is -2.01"),
        (reply(DAYS, (1, np.nan, np.nan)), "too few rows"),
    ],
)
def test_a_failure_is_one_line_and_is_not_cached(history, outcome, cause):
    history.side_effect = [outcome, reply(DAYS)]
    with pytest.raises(ReplicateError, match=cause):
        yahoo_prices("AAPL")
    assert len(yahoo_prices("AAPL")) == 3


def test_yfinance_raises_and_keeps_quiet_only_during_the_call(history, caplog):
    def fail(**_):
        logging.getLogger("yfinance").error("noise")
        if not yfinance.config.debug.hide_exceptions:
            raise YFRateLimitError
        return pd.DataFrame()

    history.side_effect = fail
    with pytest.raises(ReplicateError, match="limiting"):
        yahoo_prices("AAPL")
    assert not caplog.records
    assert yfinance.config.debug.hide_exceptions


@pytest.mark.parametrize(
    "arguments",
    [
        {"ticker": "../x"},
        {"ticker": 599},
        {"ticker": "A", "interval": "7m"},
        {"ticker": "A", "start": "01/02/2024"},
        {"ticker": "A", "start": "2024-02-01", "end": "2024-01-01"},
    ],
)
def test_a_bad_request_is_never_sent(history, arguments):
    with pytest.raises(ReplicateError):
        yahoo_prices(**arguments)
    history.assert_not_called()
