"""A reader's function or regressor in ``run`` and ``sweep``."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import replicate
from replicate.errors import ReplicateError

REPLICATE = [sys.executable, "-c", "from replicate.cli import app; app()"]


def last(prices, test_start):
    return prices["close"].shift()


@pytest.fixture
def market(years):
    Path("market").mkdir()
    for seed, strength in enumerate([0, 0, 0.9]):
        replicate.placebo_prices({"x": years}, seed, strength)["x"].to_csv(f"market/{seed}.csv")


def test_a_regressor_is_refitted_as_a_plain_loop_would(nasdaq):
    outcome = replicate.run(Ridge(50), nasdaq, settings={"refit": 30, "lags": 2, "train": 200})
    close, expected = nasdaq["close"], []
    for start in (320, 350, 380):
        moves = close[start - 200 : start + 30].pct_change()
        X = pd.concat([moves.shift(2), moves.shift(1)], axis=1).dropna()
        past = X.index < close.index[start]
        X, y = (X - X[past].mean()) / X[past].std(ddof=0), moves[X.index][past]
        line = Ridge(50).fit(X[past].to_numpy(), y)
        expected += list(close.shift()[X.index[~past]] * (1 + line.predict(X[~past].to_numpy())))
    np.testing.assert_allclose(outcome.forecasts["forecast"][:80], expected, rtol=1e-12)
    assert list(outcome.series["prices"].errors.index[1:]) == [
        "Last price",
        "ARIMA",
        "SVM",
        "Classic BP",
    ]


def test_a_function_sees_no_row_past_its_block_and_forecasts_the_next_bar(nasdaq):
    seen = set()

    def forecast(prices, test_start):
        seen.add((test_start, prices.index[-1]))
        return last(prices, test_start)

    one = replicate.run(forecast, nasdaq).series["prices"]
    dates, after = nasdaq.index, pd.Timestamp("2019-01-01")
    assert seen == {(dates[320], dates[379]), (dates[380], dates[-1]), (after, after)}
    assert one.ahead["forecast"].item() == nasdaq["close"].iloc[-1]


@pytest.mark.parametrize(
    ("forecast", "protocol"),
    [
        (lambda p, s: p["open"], "Looks ahead"),
        (lambda p, s: last(p, s).mask(p.index == "2018-12-26", p["close"]), "Looks ahead"),
        (lambda p, s: last(p, s) + np.random.default_rng().random(), "May look ahead"),
    ],
)
def test_a_model_that_is_not_shown_to_be_honest_gets_no_verdict(forecast, protocol, nasdaq, market):
    one = replicate.run(forecast, nasdaq).series["prices"]
    assert (one.protocol, one.skill, one.as_dict()["next_usable"]) == (protocol, None, False)
    table = replicate.sweep(forecast, "market")
    assert set(table["protocol"]) == {protocol} and table["skill"].isna().all()


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        (LogisticRegression(), {}, "not a scikit-learn regressor"),
        (last, {"lags": 3}, "chooses its own inputs"),
        (last, {"refits": 3}, "did you mean 'refit'"),
        (lambda p, s: last(p, s)[:-1], {}, "missing, NaN or infinite for 2 of the 80"),
        ("model.py", {}, "MODEL.py:FUNCTION"),
    ],
)
def test_a_mistake_is_named(model, settings, message, nasdaq):
    with pytest.raises(ReplicateError, match=message):
        replicate.run(model, nasdaq, settings=settings)


def test_a_sweep_finds_the_one_planted_signal_and_agrees_with_run(market):
    table = replicate.sweep(Ridge(), "market", out="out")
    assert list(table["skill"] == "better") == [False, False, True]
    alone = replicate.run(Ridge(), "market/2.csv").series["2"].comparison.loc["Leak-free"]
    assert list(table.loc[2, ["relative_rmse", "p_value"]]) == list(
        alone[["relative_rmse", "p_value"]]
    )
    assert Path("out/ridge-sweep.csv").exists()


MODEL = """
from pathlib import Path
print("chatter")
def forecast(prices, test_start):
    return prices["close"].shift() * float(Path("factor.txt").read_text())
"""


def test_a_finished_sweep_of_a_model_file_is_never_reused(market):
    Path("model.py").write_text(MODEL)
    for factor, skill in (("1", "no different"), ("2", "worse")):
        Path("factor.txt").write_text(factor)
        assert set(replicate.sweep("model.py:forecast", "market", out="out")["skill"]) == {skill}


@pytest.mark.filterwarnings("ignore:.*tasks")
@pytest.mark.parametrize(("edit", "resumed_at"), [("", 2), ("x = 1", 0)])
def test_a_stopped_one_resumes_if_the_code_is_unchanged(market, edit, resumed_at):
    def stop(done, total):
        if done == 2:
            raise KeyboardInterrupt

    Path("model.py").write_text(MODEL)
    Path("factor.txt").write_text("1")
    with pytest.raises(KeyboardInterrupt):
        replicate.sweep("model.py:forecast", "market", out="out", progress=stop)
    Path("model.py").write_text(MODEL + edit)
    counts = []
    replicate.sweep(
        "model.py:forecast", "market", out="out", progress=lambda n, _: counts.append(n)
    )
    assert counts[0] == resumed_at


def test_the_commands_take_a_model_file(market):
    Path("model.py").write_text(MODEL + "from sklearn.linear_model import Ridge\nridge = Ridge()")
    words = ["run", "model.py:ridge", "market/2.csv", "--json", "--set", "lags=1"]
    found = json.loads(subprocess.check_output([*REPLICATE, *words]))
    assert (found["series"]["2"]["skill"], found["settings"]) == ("better", {"lags": 1})
    assert Path("replicate-out/model-ridge-report.html").exists()
    said = subprocess.check_output([*REPLICATE, "sweep", "model.py:ridge", "market", "--jobs", "2"])
    assert b"1 better" in said and b"chatter" not in said


STUCK = """
import os, subprocess, sys, time
def forecast(prices, test_start):
    subprocess.Popen([sys.executable, "-c", "import time; time.sleep(300)"])
    open(f"started-{os.getpid()}", "w").close()
    time.sleep(300)
"""


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
@pytest.mark.parametrize(
    ("words", "stop"),
    [
        ("audit model.py:forecast market/0.csv", "SIGKILL"),
        ("run model.py:forecast market/0.csv", "SIGTERM"),
        ("sweep model.py:forecast market --jobs 2", "SIGKILL"),
    ],
)
def test_no_process_outlives_its_command(market, words, stop):
    Path("model.py").write_text(STUCK)
    command = subprocess.Popen([*REPLICATE, *words.split()])
    while not list(Path().glob("started-*")):
        assert command.poll() is None
        time.sleep(0.1)
    family = psutil.Process(command.pid).children(recursive=True)
    command.send_signal(getattr(signal, stop))
    command.wait()
    _, alive = psutil.wait_procs(family, timeout=5)
    assert len(family) >= 2
    assert [each for each in alive if each.status() != psutil.STATUS_ZOMBIE] == []


def test_a_readers_own_step_inside_a_scikit_learn_pipeline_is_still_checked(walk):
    def protocol(step):
        found = replicate.run(make_pipeline(step, Ridge()), walk(400)).series["prices"]
        return found.protocol, found.check is not None

    assert protocol(FunctionTransformer(lambda X: X - X.mean(axis=0))) == ("Looks ahead", True)
    assert protocol(StandardScaler()) == ("Leak-free", False)
    assert (
        replicate.audit(make_pipeline(StandardScaler(), Ridge()), walk(400), placebos=0).leaks
        is False
    )


def test_what_is_known_ahead_is_checked_as_in_an_audit(nasdaq):
    def at_the_open(prices, test_start):
        return prices["open"]

    at_the_open.known_ahead = "Open"
    assert replicate.run(at_the_open, {"a": nasdaq}).series["a"].protocol == "Leak-free"
    at_the_open.known_ahead = ["close"]
    with pytest.raises(ReplicateError, match="nothing left to check"):
        replicate.run(at_the_open, nasdaq)


def test_an_editors_lock_beside_the_model_does_no_harm(nasdaq):
    Path("m.py").write_text("def last(prices, start):\n    return prices.close.shift()")
    Path(".#m.py").symlink_to("nowhere")
    assert len(replicate.run("m.py:last", nasdaq).forecasts)
