"""The real yfinance, with every request turned to a stand-in on this machine."""

import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import pandas as pd
import pytest
import yfinance
from curl_cffi.requests import Session

from replicate.errors import ReplicateError
from replicate.prices import yahoo
from replicate.prices.intake import take_in
from replicate.prices.yahoo import yahoo_bars

NEW_YORK = "America/New_York"
DAYS = ["2024-01-02", "2024-01-03", "2024-01-04"]
OPENINGS = [f"{day} 09:30" for day in DAYS]
CLOSES = [10.1, 10.234, 1 / 3]


def seconds(time, zone=NEW_YORK):
    return int(pd.Timestamp(time, tz=zone).timestamp())


def chart(starts=OPENINGS, close=CLOSES, *, zone=NEW_YORK, closes_at="2024-01-04 16:00", **changes):
    """Yahoo's reply. ``changes`` may give ``last_trade``, ``low`` and ``events``."""
    end = seconds(closes_at, zone)
    session = {"timezone": "", "gmtoffset": 0, "start": end - 23_400, "end": end}
    meta = {
        "currency": "USD",
        "instrumentType": "EQUITY",
        "exchangeTimezoneName": zone,
        "regularMarketTime": seconds(changes.get("last_trade", starts[-1]), zone),
        "currentTradingPeriod": dict.fromkeys(["pre", "regular", "post"], session),
        "validRanges": ["1d", "5d"],
    }
    quote = dict.fromkeys(["open", "high", "close"], close)
    quote |= {"low": changes.get("low", close), "volume": [value and 100 for value in close]}
    adjusted = {"adjclose": [value and value / 2 for value in close]}
    result = {
        "meta": meta,
        "timestamp": [seconds(start, zone) for start in starts],
        "events": changes.get("events", {}),
        "indicators": {"quote": [quote], "adjclose": [adjusted]},
    }
    return 200, json.dumps({"chart": {"result": [result], "error": None}})


def refusal(status, description):
    error = {"code": "Error", "description": description}
    return status, json.dumps({"chart": {"result": None, "error": error}})


@pytest.fixture(autouse=True)
def server(monkeypatch):
    """Answers with ``reply``, or a request for dates with ``dated_reply`` if that is set."""
    state = SimpleNamespace(reply=chart(), dated_reply=None, asked=[])
    state.quote = 200, json.dumps({"quoteResponse": {"result": []}})
    state.now = "2024-01-05 12:00"

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            url = urlsplit(self.path)
            status, body = state.quote if "/quote" in url.path else (200, "crumb")
            if "/chart/" in url.path:
                status, body = state.reply
                if "period1" in url.query:
                    state.asked.append(dict(parse_qsl(url.query)))
                    status, body = state.dated_reply or state.reply
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    request = Session.request

    def to_the_stand_in(session, method, url, **options):
        local = f"http://127.0.0.1:{state.port}{urlsplit(url).path}"
        return request(session, method, local, **options)

    monkeypatch.setattr(Session, "request", to_the_stand_in)
    monkeypatch.setattr(yfinance.data, "new_session", Session)
    monkeypatch.setattr(yfinance.data.SingletonMeta, "_instances", {})
    monkeypatch.setattr(yfinance.base, "_tz_info_fetch_ctr", 0)
    forgetful = SimpleNamespace(lookup=lambda _: None, store=lambda *_: None)
    monkeypatch.setattr(yfinance.cache, "get_tz_cache", lambda: forgetful)
    monkeypatch.setattr(yfinance.cache, "get_cookie_cache", lambda: forgetful)
    monkeypatch.setattr(yahoo, "_now", lambda: pd.Timestamp(state.now, tz=NEW_YORK))
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=[0.01], daemon=True).start()
        state.port = http.server_port
        yield state
        http.shutdown()


def test_a_reply_becomes_typed_bars_with_their_actions_and_the_end_included(server):
    events = {
        "dividends": {"a": {"date": seconds(OPENINGS[1]), "amount": 0.25}},
        "splits": {"b": {"date": seconds(OPENINGS[2]), "numerator": 4, "denominator": 1}},
    }
    server.reply = chart(events=events)
    bars = yahoo_bars("aapl", "2024-01-02", "2024-01-04")
    assert bars.to_dict("list") == dict.fromkeys(["open", "high", "low", "close"], CLOSES) | {
        "volume": [100] * 3,
        "adjusted_close": [close / 2 for close in CLOSES],
        "dividend": [0, 0.25, 0],
        "split": [0, 0, 4],
    }
    assert (bars.index.name, list(bars.index)) == ("date", list(pd.to_datetime(DAYS)))
    (asked,) = server.asked
    assert int(asked["period1"]) == seconds("2024-01-02")
    assert int(asked["period2"]) == seconds("2024-01-05")


def test_a_bar_without_prices_is_left_for_the_table_to_leave_out(server):
    server.reply = chart(close=[1, None, 3])
    assert list(yahoo_bars("AAPL")["close"].isna()) == [False, True, False]
    assert list(take_in((), ["AAPL"])["AAPL"].prices["close"]) == [1, 3]
    server.reply = chart(close=[1, None, None])
    with pytest.raises(ReplicateError, match=r"IBM.*too few rows"):
        take_in((), ["IBM"])


def test_the_default_span_is_ten_years_and_reaches_the_present(server):
    before = int(pd.Timestamp.now("UTC").timestamp())
    yahoo_bars("AAPL")
    assert (seconds(server.now) - int(server.asked[0]["period1"])) // 86_400 in range(3651, 3654)
    assert int(server.asked[0]["period2"]) >= before


@pytest.mark.parametrize(
    ("now", "last_trade", "closes_at", "kept"),
    [
        ("12:00", "12:00", "2024-01-04 16:00", 2),
        ("16:01", "16:00", "2024-01-04 16:00", 3),
        ("16:10", "15:55", "2024-01-04 16:00", 2),  # a delayed feed
        ("16:30", "15:55", "2024-01-04 16:00", 3),  # no trade at the close
        ("13:05", "13:00", "2024-01-04 13:00", 3),  # a half day
        ("21:00", "16:00", "2024-01-05 16:00", 3),  # Yahoo has moved on to the next session
        ("23:00", "23:00", "2024-01-04 23:59", 2),  # round the clock
        ("23:00", "23:00", "2024-01-05 00:00", 2),
    ],
)
def test_a_days_bar_is_kept_once_its_exchange_has_closed(server, now, last_trade, closes_at, kept):
    server.now = f"2024-01-04 {now}"
    server.reply = chart(closes_at=closes_at, last_trade=f"2024-01-04 {last_trade}")
    assert list(yahoo_bars("AAPL")["close"]) == CLOSES[:kept]


def test_the_exchanges_day_may_be_ahead_of_ours(server):
    server.now = "2024-01-03 23:50"
    auckland = {"zone": "Pacific/Auckland", "closes_at": "2024-01-04 16:45"}
    server.reply = chart([f"{day} 10:00" for day in DAYS], **auckland)
    assert yahoo_bars("AIR.NZ").index[-1] == pd.Timestamp("2024-01-04")


def test_a_reply_is_kept_until_the_close_its_settling_and_midnight(server):
    def bars_and_requests(now):
        server.now = now
        server.reply = chart(last_trade=min(now, "2024-01-04 16:00"))
        return len(yahoo_bars("^GSPC")), len(server.asked)

    assert bars_and_requests("2024-01-04 10:00") == (2, 1)
    assert bars_and_requests("2024-01-04 15:59") == (2, 1)
    assert bars_and_requests("2024-01-04 16:01") == (3, 2)
    assert bars_and_requests("2024-01-04 16:50") == (3, 2)
    assert bars_and_requests("2024-01-04 18:00") == (3, 3)
    assert bars_and_requests("2024-01-04 23:59") == (3, 3)
    assert bars_and_requests("2024-01-05 01:00") == (3, 4)


def test_a_reply_from_the_night_before_does_not_hide_the_days_bar(server):
    server.now = "2024-01-04 02:00"
    server.reply = chart(OPENINGS[:2], CLOSES[:2], closes_at="2024-01-03 16:00")
    assert len(yahoo_bars("AAPL")) == 2
    server.now, server.reply = "2024-01-04 17:00", chart()
    assert len(yahoo_bars("AAPL")) == 3


def test_a_kept_reply_is_the_same_to_the_bit(server):
    pd.testing.assert_frame_equal(yahoo_bars("^GSPC"), yahoo_bars("^gspc"), check_exact=True)
    assert len(server.asked) == 1


def test_different_requests_do_not_share_a_file(server):
    yahoo_bars("BRK-B")
    yahoo_bars("BRK.B")
    yahoo_bars("BRK.B", start="2020-01-01")
    yahoo_bars("BRK.B", end="2024-01-04")
    assert len(server.asked) == 4


def test_a_negative_price_gets_its_dates_and_a_way_round(server):
    days = ["2020-04-17", "2020-04-20", "2020-04-21", "2020-04-22"]
    server.reply = chart(days, [18.27, -37.63, 10.01, 13.78], low=[17.31, -40.32, -16.74, 10.26])
    with pytest.raises(ReplicateError, match="between 2020-04-20 and 2020-04-21") as error:
        yahoo_bars("CL=F")
    assert "--end 2020-04-19 or --start 2020-04-22" in str(error.value)
    assert "adjust" not in str(error.value)


@pytest.mark.parametrize(
    ("which", "reply", "cause"),
    [
        ("reply", refusal(404, "No data found, symbol may be delisted"), "may be delisted"),
        ("dated_reply", refusal(422, "Must be within the\nlast 60 days."), "the last 60 days"),
        (
            "dated_reply",
            (200, '{"chart": {"result": [], "error": null}}'),
            "no daily prices for AAPL",
        ),
        ("reply", (429, "Too Many Requests"), "limiting requests"),
        ("reply", (502, "<html><h1>Bad\nGateway</h1></html>"), 'it says "Bad Gateway"'),
        ("dated_reply", (500, "Will be right back"), "CURRENTLY DOWN"),
    ],
)
def test_a_failure_is_yahoos_reason_in_one_line_and_is_not_kept(server, which, reply, cause):
    setattr(server, which, reply)
    with pytest.raises(ReplicateError, match=rf"\A.*{cause}.*\Z"):
        yahoo_bars("AAPL", end="2024-01-04")
    setattr(server, which, chart())
    assert len(yahoo_bars("AAPL", end="2024-01-04")) == 3


def test_a_refusal_to_serve_us_is_passed_on(server):
    server.reply = server.quote = refusal(401, "Invalid Crumb")
    with pytest.raises(ReplicateError, match="Invalid Crumb"):
        yahoo_bars("AAPL")


def test_no_connection_is_one_line(server, monkeypatch):
    monkeypatch.setattr(yahoo, "TIMEOUT_SECONDS", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        server.port = closed.getsockname()[1]
        with pytest.raises(ReplicateError, match=r"\AAAPL cannot be had from Yahoo .*curl.*\Z"):
            yahoo_bars("AAPL")


def test_yfinance_raises_and_keeps_quiet_only_during_the_call(server, caplog):
    server.dated_reply = refusal(400, "No data")
    with pytest.raises(ReplicateError, match="No data"):
        yahoo_bars("AAPL")
    assert not caplog.records
    assert yfinance.Ticker("AAPL").history(start="2024-01-02").empty
    assert "No data" in caplog.text


@pytest.mark.parametrize(
    "arguments",
    [
        {"ticker": "../x"},
        {"ticker": 599},
        {"ticker": "A", "start": "01/02/2024"},
        {"ticker": "A", "start": "2024-02-01", "end": "2024-01-01"},
    ],
)
def test_a_bad_request_is_never_sent(server, arguments):
    with pytest.raises(ReplicateError):
        yahoo_bars(**arguments)
    assert server.asked == []
