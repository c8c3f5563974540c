import json
from pathlib import Path
from unittest.mock import create_autospec

import numpy as np
import pandas as pd
import pytest
import yfinance
from yfinance.exceptions import YFRateLimitError
from yfinance.scrapers.history import PriceHistory

import replicate
from replicate.cli.apply import parse_settings
from replicate.errors import ReplicateError
from replicate.figures.forecasts import ratio
from replicate.places import PACKAGE
from replicate.prices.placebo import placebo_prices

SMALL = {"wavelet": {"particles": 2, "generations": 1, "epochs": 30}}
SLUGS = ["lms", "wavelet", "esn", "lssvr", "ga"]


@pytest.mark.parametrize("slug", SLUGS)
def test_every_bar_of_the_last_fifth_is_forecast_from_the_past_alone(slug, nasdaq):
    real = replicate.run(slug, nasdaq, settings=SMALL.get(slug))
    forecasts = real.forecasts
    assert list(forecasts["date"].dropna()) == list(nasdaq.index[320:])
    ahead = forecasts[forecasts["date"].isna()]
    assert set(ahead["origin"]) == {nasdaq.index[-1]}
    assert np.isfinite(forecasts["forecast"]).all()
    assert set(forecasts["protocol"]) == {"Leak-free"}

    cut = nasdaq.index[339]
    changed = nasdaq.mul(np.where(nasdaq.index > cut, 3, 1), axis=0)
    other = replicate.run(slug, changed, settings=SMALL.get(slug)).forecasts["forecast"]
    early = forecasts["origin"] <= cut
    np.testing.assert_allclose(other[early], forecasts["forecast"][early], rtol=1e-9)
    assert (other[~early] != forecasts["forecast"][~early]).any()


def test_the_next_forecast_is_the_one_that_a_longer_file_would_test(nasdaq):
    [ahead] = replicate.run("ga", nasdaq[:-1]).series["prices"].ahead["forecast"]
    tested = replicate.run("ga", nasdaq, test_start=nasdaq.index[-1]).forecasts
    assert tested["forecast"][0] == pytest.approx(ahead)


def test_a_planted_signal_is_called_better(years):
    prices = placebo_prices({"planted": years}, 0, strength=0.8)
    settings = {"values": "returns", "readout": "ridge"}
    one = replicate.run("esn", prices, settings=settings).series["planted"]
    assert one.skill == "better"
    assert one.verdict.startswith("Better than the last price")


@pytest.mark.parametrize(
    ("slug", "setting", "label"),
    [
        ("ga", "protocol=as-published", "As published"),
        ("lssvr", "target=same day", "Looks ahead"),
        ("lssvr", "scaled_on=all days", "Looks ahead"),
    ],
)
def test_looking_ahead_is_labelled_everywhere_and_gets_no_verdict(slug, setting, label, nasdaq):
    outcome = replicate.run(slug, nasdaq, settings=parse_settings([setting]), out="out")
    found = outcome.as_dict()["series"]["prices"]
    assert (found["protocol"], found["skill"], found["p_value"]) == (label, None, None)
    assert set(pd.read_csv(f"out/{slug}-forecasts.csv")["protocol"]) == {label}
    for text in (repr(outcome), Path(f"out/{slug}-report.html").read_text(encoding="utf-8")):
        assert label in text and "No verdict" in text and "Windows won" not in text


def test_a_short_test_says_so(nasdaq):
    one = replicate.run("lms", nasdaq).series["prices"]
    assert one.skill is None
    assert "too short to tell" in one.verdict


def test_a_panel_learns_together_across_calendars(nasdaq, sp500):
    short = sp500[20:-15].drop(sp500.index[100:130])
    together = replicate.run("esn", {"a": nasdaq, "b": short}, test_start=nasdaq.index[320])
    assert [one.ahead["origin"].item() for one in together.series.values()] == [
        nasdaq.index[-1],
        short.index[-1],
    ]
    alone = replicate.run("esn", {"a": nasdaq}).forecasts
    assert not np.allclose(together.forecasts["forecast"][: len(alone)], alone["forecast"])


def test_other_methods_take_each_series_alone(nasdaq, sp500):
    bars = sp500[:200].set_axis(pd.date_range("2024-01-02 09:30", periods=200, freq="5min"))
    both = replicate.run("ga", {"a": nasdaq, "b": bars})
    assert both.series["b"].tested == ("2024-01-02 22:50:00", "2024-01-03 02:05:00")
    assert (
        both.as_dict()["series"]["a"] == replicate.run("ga", nasdaq).as_dict()["series"]["prices"]
    )
    with pytest.raises(ReplicateError, match="a has longer bars than b"):
        replicate.run(
            "esn",
            {
                "a": nasdaq,
                "b": sp500.set_axis(bars.index[0] + np.arange(400) * pd.Timedelta("5min")),
            },
        )


def test_a_price_that_never_moves_gives_valid_json(nasdaq):
    outcome = replicate.run("ga", nasdaq * 0 + 5, out="out")
    assert json.loads(json.dumps(outcome.as_dict(), allow_nan=False))["series"]["prices"]
    assert "even a perfect forecast could not win" in outcome.series["prices"].verdict


@pytest.mark.filterwarnings("error:Glyph")
def test_names_stay_text(nasdaq):
    name = "=平安<script>$x^$[red]\x1b"
    outcome = replicate.run("ga", {name: nasdaq}, out="out")
    assert "=平安<script>$x^$[red]?" in repr(outcome)
    assert set(pd.read_csv("out/ga-forecasts.csv")["series"]) == {f"'{name}"}
    page = Path("out/ga-report.html").read_text(encoding="utf-8")
    our_script = (PACKAGE / "report" / "narrow.js").read_text(encoding="utf-8")
    page = page.replace(f"<script>{our_script}</script>", "")
    assert "<script" not in page and "平安&lt;script&gt;" in page
    assert page.count('src="data:image/png') == page.count("src=") == 3


def test_only_its_own_unedited_files_are_overwritten(command, price_file):
    assert command("run", "lms", price_file, "--out", ".").exit_code == 0
    assert command("run", "lms", price_file, "--out", ".").exit_code == 0
    assert "one of the inputs" in command("run", "lms", "lms-forecasts.csv", "--out", ".").stderr
    Path("lms-report.html").write_text("my notes")
    Path("ga-forecasts.csv").write_text("my notes")
    for slug, file in (("lms", "lms-report.html"), ("ga", "ga-forecasts.csv")):
        result = command("run", slug, price_file, "--out", ".")
        assert result.exit_code == 2 and file in result.stderr
        assert Path(file).read_text() == "my notes"


def test_json_agrees_with_the_csv(command, price_file):
    found = json.loads(command("run", "ga", price_file, "--set", "hidden=6,13,7", "--json").stdout)
    table, series = pd.read_csv(found["files"][0]), found["series"]["nasdaq"]
    assert found["settings"] == {"hidden": [6, 13, 7]}
    for model, column in (("Leak-free", "forecast"), ("Last price", "last")):
        rmse = ((table[column] - table["actual"]) ** 2).mean() ** 0.5
        assert series["errors"][model]["rmse"] == pytest.approx(rmse)
    assert series["next"] == [{"step": 1, "forecast": pytest.approx(table["forecast"].iloc[-1])}]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("lstm nasdaq.csv", "choose from lms"),
        ("ga", "at least one price file or ticker"),
        ("ga absent.csv", "cannot be opened"),
        ("ga nasdaq.csv nasdaq.csv", "both called 'nasdaq'"),
        ("ga nasdaq.csv --set generatons=3", "did you mean 'generations'"),
        ("ga nasdaq.csv --set generations", "KEY=VALUE"),
        ("ga nasdaq.csv --set generations=many", "bad setting"),
        ("lms nasdaq.csv --set training_values=50", "train on 50 bars"),
        ("ga nasdaq.csv --test-start 01/02/2018", "YYYY-MM-DD"),
        ("ga nasdaq.csv --test-start 2017-07-01", "start the test between 2018-01-"),
        ("ga nasdaq.csv --test-start 2030-01-01", "too few rows from 2030-01-01"),
        ("ga nasdaq.csv --out nasdaq.csv", "cannot be a folder"),
        ("lssvr nasdaq.csv --set kernel=1e18,100", "singular"),
        ("ga closes.csv", "closes has no open"),
        ("lms closes.csv", "closes has too few rows: 50"),
    ],
)
def test_a_mistake_gets_one_line(arguments, message, command, price_file, nasdaq):
    nasdaq[["close"]][:50].to_csv("closes.csv")
    result = command("run", *arguments.split())
    assert result.exit_code == 2
    assert message in result.stderr and result.stderr.count("\n") == 1
    assert not Path("replicate-out").exists()


def test_tickers_come_from_yahoo(command, monkeypatch, nasdaq, tmp_path):
    source = create_autospec(PriceHistory, instance=True)
    bars = nasdaq.rename(columns=str.title).tz_localize("Asia/Shanghai")
    actions = {"Adj Close": bars["Close"], "Dividends": 0.0, "Stock Splits": 0.0}
    source.history.return_value = bars.assign(**actions)
    source.get_history_metadata.return_value = {}
    monkeypatch.setattr(yfinance, "Ticker", lambda ticker: source)
    monkeypatch.setenv("REPLICATE_CACHE", str(tmp_path))
    result = command("run", "lms", "--ticker", "000599.SZ", "--json")
    assert json.loads(result.stdout)["series"]["000599.SZ"]["test_end"] == "2018-12-31"
    source.history.side_effect = YFRateLimitError()
    assert "limiting requests" in command("run", "lms", "--ticker", "AAPL").stderr


def test_the_error_ratio_is_one_number_wherever_it_appears(nasdaq):
    rising = nasdaq.mul(1.01 ** np.arange(400), axis=0)  # so that unweighted errors would differ
    for slug in ("ga", "lms"):
        outcome = replicate.run(slug, rising)
        one, table = outcome.series["prices"], outcome.forecasts.dropna(subset="actual")
        errors = table[["forecast", "last"]].sub(table["actual"], axis=0)
        own, last = (errors.div(table["last"], axis=0) ** 2).mean() ** 0.5
        assert one.as_dict()["errors"]["Leak-free"]["relative_rmse"] == pytest.approx(own / last)
        assert one.errors.at["Leak-free", "percent_rmse"] == pytest.approx(100 * own)
        shown = {exhibit.text()["Relative RMSE"][0] for exhibit in one.exhibits()[:2]}
        assert shown == {ratio(own / last)}
        assert slug == "lms" or f"is {ratio(own / last)} times" in one.verdict


def test_a_long_test_is_refitted_at_the_papers_interval_and_says_so(walk):
    prices = walk(1300)
    outcome = replicate.run("lms", prices, test_start=prices.index[300])
    assert outcome.series["prices"].tables["Leak-free"]["window"].nunique() == 50
    assert "fitted 50 times, every 20 bars" in repr(outcome)


def test_esn_copes_with_unlike_price_levels(nasdaq, sp500):
    prices = {"dear": nasdaq, "cheap": sp500 / 1000}
    for one in replicate.run("esn", prices).series.values():
        assert one.ahead["forecast"].item() == pytest.approx(one.ahead["last"].item(), rel=0.5)
    pooled = replicate.run("esn", prices, settings={"scaling": "pooled"}).series["cheap"]
    assert pooled.errors.at["Leak-free", "relative_rmse"] > 100


def test_the_forecast_of_a_worse_method_is_not_offered(nasdaq):
    outcome = replicate.run("ga", nasdaq)
    one = outcome.series["prices"]
    assert (one.skill, one.as_dict()["next_usable"]) == ("worse", False)
    assert f"{one.ahead['forecast'].item():.6g}" not in repr(outcome) + outcome._repr_html_()
    assert list(outcome.forecasts["not_for_use"].dropna().index) == [80]


def test_nor_is_that_of_a_model_with_large_errors_in_too_few_windows_to_be_worse(nasdaq):
    def forecast(prices, start):
        wild = (prices.index >= nasdaq.index[-40]) & (prices.index < nasdaq.index[-8])
        return prices["close"].shift() * np.where(wild, 1.1, 1.0)

    one = replicate.run(forecast, nasdaq).series["prices"]
    assert one.errors.at["Leak-free", "relative_rmse"] > 2
    assert (one.skill, one.as_dict()["next_usable"]) == ("no different", False)


def test_an_impossible_price_is_never_given(nasdaq):
    def forecast(prices, start):
        return prices["close"].shift().mask(prices.index > "2018-12-31", -139)

    one = replicate.run(forecast, nasdaq).series["prices"]
    assert (one.skill, one.ahead["forecast"].isna().all()) == ("no different", True)
    assert "impossible price" in one.outlook


@pytest.mark.parametrize("slug", SLUGS)
def test_a_repair_can_be_run(slug, nasdaq):
    outcome = replicate.run(slug, nasdaq, settings={"protocol": "repaired"})
    one = outcome.series["prices"]
    assert one.protocol == "Repaired" and "repaired" in outcome.title
    assert 0.9 < one.errors.at["Repaired", "relative_rmse"] < 1.2


@pytest.mark.parametrize(("jobs", "status"), [("", 0), ("auto", 0), ("many", 2), ("1.5", 2)])
def test_the_number_of_jobs_never_gives_a_traceback(jobs, status, command, price_file, monkeypatch):
    monkeypatch.setenv("REPLICATE_JOBS", jobs)
    result = command("run", "lms", price_file)
    assert (result.exit_code, "REPLICATE_JOBS" in result.stderr) == (status, bool(status))


def test_spare_cores_change_no_forecast(nasdaq, monkeypatch):
    def forecasts(jobs):
        monkeypatch.setenv("REPLICATE_JOBS", jobs)
        small = {"particles": 6, "generations": 2, "epochs": 20, "protocol": "as-published"}
        return replicate.run("wavelet", nasdaq, settings=small).forecasts

    pd.testing.assert_frame_equal(forecasts("1"), forecasts("3"), check_exact=True)
