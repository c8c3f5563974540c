"""Splits, dividends, bad bars and gaps, from the file to the verdict."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

import replicate
from replicate.contract import Layout
from replicate.evaluation.scoring import as_seen, backtest
from replicate.evaluation.windows import walk_forward
from replicate.models.baselines import last_price
from replicate.prices.actions import events
from replicate.prices.faults import find_faults
from replicate.prices.intake import take_in

PRICES = ["open", "high", "low", "close"]


def run(prices, model="ga", **options):
    return replicate.run(model, prices, **options).series["prices"]


def ratio(one):
    return one.errors["relative_rmse"].iloc[0]


def notes(prices, kind):
    [series] = take_in([prices]).values()
    return [day for note in series.notes if note.kind == kind for day in note.dates]


def day(prices, row):
    return f"{prices.index[row]:%Y-%m-%d}"


def scaled(prices, rows, factor, columns=PRICES):
    prices = prices.copy()
    prices.loc[prices.index[rows], columns] *= factor
    return prices


@pytest.mark.parametrize("source", ["previous_close", "Adj Close", "Stock Splits"])
@pytest.mark.parametrize("model", ["ga", "lssvr", "esn"])
def test_a_split_that_the_file_explains_changes_only_the_units(model, source, walk, with_splits):
    clean = walk().drop(columns="amount")
    quoted = with_splits(clean, 250, 350)
    told = {
        "previous_close": quoted.pop("previous_close"),
        "Adj Close": clean["close"] / 4,
        "Stock Splits": np.isin(range(400), (250, 350)) * 2.0,
    }
    before, after = run(clean, model), run(quoted.assign(**{source: told[source]}), model)
    assert (after.skill, ratio(after)) == (before.skill, pytest.approx(ratio(before), rel=1e-3))
    own, theirs = after.tables["Leak-free"], before.tables["Leak-free"]
    assert list(own["actual"]) == list(quoted[after.target][320:])
    shares = np.where(np.arange(320, 400) < 350, 2, 4)
    for column in ("forecast", "last"):
        np.testing.assert_allclose(own[column] * shares, theirs[column], rtol=1e-4)
    assert after.ahead["forecast"].item() == pytest.approx(
        before.ahead["forecast"].item() / 4, 1e-4
    )
    assert [(n.kind, n.dates) for n in after.notes] == [
        ("adjusted", (day(clean, 250), day(clean, 350)))
    ]


def test_a_dividend_by_hand():
    dates = pd.bdate_range("2024", periods=5)
    prices = pd.DataFrame({"close": [10, 10, 10, 9.0, 9.9], "Dividends": [0, 0, 0, 1.0, 0]}, dates)
    bars = {"a": take_in([prices])["prices"].prices}
    table = backtest(
        last_price, walk_forward(bars, Layout(2, 3, history=0, min_train=2), dates[2])
    ).table
    assert list(table["forecast"]) == list(table["last"]) == pytest.approx([10, 9, 9])


@settings(max_examples=25)
@given(st.lists(st.integers(1, 199), max_size=4, unique=True), st.integers(150, 198))
def test_no_later_action_changes_a_price_that_a_pipeline_has_seen(walk, with_splits, rows, cut):
    def seen(splits):
        bars = with_splits(walk(200), *splits)
        [task] = walk_forward({"a": bars}, Layout(100, 50), bars.index[151])
        return as_seen(task).prices["a"][: cut + 1], bars.iloc[150]

    (table, quoted), (without, _) = seen(rows), seen([row for row in rows if row <= cut])
    pd.testing.assert_frame_equal(table, without, check_exact=True)
    assert list(table.iloc[150][[*PRICES, "volume"]]) == list(quoted[[*PRICES, "volume"]])
    assert (events(table) == 1).all()


def test_what_only_looks_like_a_corporate_action_is_not_applied(walk):
    prices = walk().round(2)
    rounded = prices.assign(**{"Adj Close": (prices["close"] / 37).round(2)})
    already_split = prices.assign(**{"Stock Splits": (np.arange(400) == 350) * 4.0})
    yesterdays = prices.assign(
        previous_close=prices["close"].groupby(np.arange(400) // 50).transform("first")
    )
    for table in (rounded, already_split, yesterdays):
        assert (events(take_in([table])["prices"].prices) == 1).all()


def test_weekly_bars_keep_their_splits(walk, with_splits):
    [weeks] = Layout(1, 1, period="week").bars({"a": with_splits(walk(20), 6, 8)}).values()
    assert list(events(weeks)) == pytest.approx([1, 4, 1, 1])


@pytest.mark.parametrize("columns", [PRICES, ["close"], ["open"]])
@pytest.mark.parametrize("previous_close", [False, True])
def test_absurd_ticks_are_named_and_left_out(walk, with_splits, columns, previous_close):
    clean, rows = with_splits(walk()) if previous_close else walk(), [330, 350, 351, 390]
    spoilt = scaled(clean, rows, 0.01, columns)
    assert notes(spoilt, "left out") == [day(clean, row) for row in rows]
    assert notes(spoilt, "adjusted") == notes(spoilt, "doubtful") == []
    start = {"test_start": clean.index[320]}
    assert ratio(run(spoilt, **start)) == pytest.approx(ratio(run(clean, **start)), rel=0.15)


def test_spikes_cannot_make_a_lagging_model_better(walk):
    def median(prices, start):
        return prices["close"].rolling(3).median().shift()

    spoilt = scaled(walk(), list(range(321, 399, 7)), 1.5)
    one = run(spoilt, median)
    assert ratio(run(walk(), median)) > 1 and one.comparison["windows_won"].iloc[0] >= 9
    assert one.skill is None and "hang on bars that may be wrong" in one.verdict
    assert replicate.audit(median, spoilt, placebos=0, cuts=1).skill is None
    spoilt.to_csv("spoilt.csv")
    assert replicate.sweep(median, "spoilt.csv")[["skill", "p_value"]].isna().all(axis=None)


def test_a_jump_stays_and_is_named_and_gives_no_new_verdict(walk):
    start = {"test_start": walk().index[170]}
    clean, jumped = run(walk(), **start), run(scaled(walk(), slice(350, None), 0.25), **start)
    assert [(note.kind, note.dates) for note in jumped.notes] == [("doubtful", (day(walk(), 350),))]
    assert len(jumped.tables["Leak-free"]) == 230 and jumped.skill in (clean.skill, None)
    assert jumped.comparison["without_doubts"].iloc[0] < ratio(jumped) / 2


def test_missing_months_are_named(walk):
    holed = walk().drop(walk().index[200:300])
    assert notes(holed, "doubtful") == [day(walk(), 300)]


def test_real_crashes_and_limit_moves_are_left_alone(walk):
    limits = walk()
    for row, factor in {100: 0.9, 101: 0.9, 102: 1.1, 200: 1.2, 300: 0.81}.items():
        limits = scaled(limits, slice(row, None), factor)
    for prices in (replicate.sample_prices("NASDAQ"), replicate.sample_prices("S&P 500"), limits):
        [series] = take_in([prices]).values()
        assert series.notes == [] and series.prices.equals(prices)


def test_every_command_says_what_it_did(command, walk, with_splits):
    prices = scaled(
        scaled(with_splits(walk(), 250), [330], 100),
        slice(360, None),
        0.5,
        [*PRICES, "previous_close"],
    )
    prices.iloc[360, -1] *= 2
    prices.iloc[100, 0] = 0
    prices.to_csv("p.csv")
    Path("model.py").write_text("def forecast(prices, start): return prices['close'].shift()")
    audit = ["audit", "model.py:forecast", "p.csv", "--cuts", "1", "--placebos", "0"]
    assert "had doubtful bars" in command("sweep", "ga", "p.csv").stdout
    texts = [
        command("run", "ga", "p.csv").stdout,
        json.dumps(
            json.loads(command("run", "ga", "p.csv", "--json").stdout)["series"]["p"]["data_notes"]
        ),
        Path("replicate-out/ga-report.html").read_text(encoding="utf-8"),
        Path("replicate-out/ga-sweep.csv").read_text(encoding="utf-8"),
        command(*audit).stdout,
        command(*audit, "--json").stdout,
    ]
    for text in texts:
        assert all(day(prices, row) in text for row in (100, 250, 330, 360)), text


def test_a_gap_in_a_column_costs_only_the_methods_that_read_it(walk):
    prices = scaled(walk(), [350], 0, ["open"])
    counts = [
        len(run(prices, slug, test_start=prices.index[320]).tables["Leak-free"])
        for slug in ("ga", "lms")
    ]
    assert counts == [79, 80]


def test_several_tickers_in_a_file_are_several_series(command, walk):
    long = pd.concat({"000599": walk(), "AAA": walk(seed=1)}, names=["ticker"]).reset_index()
    long.rename(columns={"close": "NAV"}).to_csv("all.csv.gz", index=False)
    options = ["--columns", "close=NAV", "--end", day(walk(), 379), "--start", day(walk(), 30)]
    found = json.loads(command("run", "ga", "all.csv.gz", "--json", *options).stdout)["series"]
    assert {name: one["origins"] for name, one in found.items()} == {"000599": 70, "AAA": 70}
    table = replicate.sweep("ga", "all.csv.gz", columns="close=NAV")
    assert (list(table["series"]), list(table["origins"])) == (["000599", "AAA"], [80, 80])
    with pytest.raises(replicate.ReplicateError, match="takes one series"):
        replicate.audit(Ridge(), long)


def test_a_files_other_columns_reach_a_pipeline_with_their_types(walk):
    days = walk().index
    prices = walk().assign(count=days.day, holiday=days.day == 1, name=days.day_name(), filed=days)
    prices.to_csv("p.csv")
    kinds = set()

    def forecast(prices, start):
        kinds.add("".join(prices[c].dtype.kind for c in ("count", "holiday", "name", "filed")))
        return prices["close"].shift()

    assert replicate.audit(forecast, "p.csv", cuts=2, placebos=2).exit_status == 0
    assert kinds == {"ibOM"}


def test_a_leak_through_a_column_of_words_is_found(walk):
    prices = walk().assign(move=np.where(walk()["close"].diff() > 0, "up", "down"))
    found = replicate.audit(
        lambda p, s: p["close"].shift() + (p["move"] == "up"), prices, placebos=0
    )
    assert (found.leaks, found.columns) == (True, ("move",))


def test_skill_from_a_ready_made_column_is_not_certified(walk):
    def forecast(prices, start):
        return prices["smooth"].shift()

    prices = walk().assign(smooth=walk()["close"].shift(-1))
    found = replicate.audit(forecast, prices, placebos=0, cuts=3)
    assert (found.leaks, found.columns, run(prices, forecast).skill) == (None, ("smooth",), None)
    forecast.known = ["smooth"]
    assert replicate.audit(forecast, prices, placebos=0, cuts=3).leaks is False


def test_names_survive_a_narrow_pipe_and_a_spreadsheet(walk):
    walk().rename(columns={"close": "收盘"}).to_csv("平安.csv", encoding="utf-8-sig")
    program = [sys.executable, "-c", "from replicate.cli import app; app()"]
    narrow = os.environ | {"PYTHONIOENCODING": "cp1252"}
    for words in ("data show 平安.csv", "run lms 平安.csv --encoding utf-8-sig"):
        assert subprocess.run([*program, *words.split()], env=narrow).returncode == 0
    written = Path("replicate-out/lms-forecasts.csv").read_bytes()
    assert written.startswith(b"\xef\xbb\xbf") and "平安".encode() in written


def test_a_move_across_a_suspension_is_real_if_the_previous_close_vouches_for_it(walk, with_splits):
    halted = scaled(walk(), slice(300, None), 1.15).drop(walk().index[270:300])
    [bare], [vouched] = map(find_faults, (halted, with_splits(halted, 100)))
    assert (bare.kind, bare.is_doubtful, vouched.is_doubtful) == ("gap", True, False)
