import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.signal import fftconvolve
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge

import replicate
from replicate.errors import ReplicateError
from replicate.places import content_root
from replicate.prices.placebo import placebo_prices


def audit(forecast, prices, **options):
    return replicate.audit(forecast, prices, **{"placebos": 0, "cuts": 12} | options)


def example(name):
    return runpy.run_path(content_root() / "book" / "examples" / f"{name}.py")["forecast"]


def last(prices, start=None):
    return prices["close"].shift()


def test_the_leaking_example_leaks_and_forecasts_noise(nasdaq):
    found = audit(example("leaking"), nasdaq, placebos=10)
    assert (found.leaks, found.columns, found.exit_status) == (True, ("close",), 1)
    assert found.placebo.median_relative_rmse < 0.9
    assert "no evidence of skill" in " ".join(repr(found).split())


def test_the_honest_example_is_clean_at_every_origin(nasdaq):
    found = audit(example("honest"), nasdaq, test_start=nasdaq.index[-20], cuts=None, placebos=10)
    assert (found.leaks, found.exit_status, found.cuts, found.origins) == (False, 0, 20, 20)
    assert found.placebo.median_relative_rmse > 0.97


def one_day_only(prices, start):
    return last(prices).mask(prices.index == "2018-10-10", prices["close"])


def drops_wild_days(prices, start):
    return last(prices)[prices["close"].pct_change().abs() < 0.04]


@pytest.mark.parametrize(
    ("forecast", "columns"),
    [
        (lambda p, s: p["open"], ("open",)),
        (lambda p, s: last(p) * (1 + 1e-3 * p["volume"].shift() / p["volume"].max()), ("volume",)),
        (lambda p, s: last(p) + 1e-3 * p["low"].min(), ("low",)),
        (lambda p, s: last(p) * (1 + 1e-3 * np.sign(p["close"].diff())), ("close",)),
        (lambda p, s: last(p).mask(p.index.day_of_week == 4, p["high"]), ("high",)),
        (one_day_only, ("close",)),
        (drops_wild_days, ("close",)),
    ],
)
def test_a_leak_is_found_and_traced_with_few_cuts(forecast, columns, nasdaq):
    found = audit(forecast, nasdaq, placebos=2)
    assert (found.leaks, found.columns, found.placebo_error) == (True, columns, None)


def test_a_frames_own_columns_are_audited_too(nasdaq):
    prices = nasdaq.rename(columns=str.title).assign(mood=np.arange(400.0), ticker="x")[::-1]
    assert audit(lambda p, s: last(p) + p["mood"], prices, placebos=2).columns == ("mood",)


def test_a_clean_result_says_what_it_covers(nasdaq):
    assert "at 12 of the 80 origins" in audit(last, nasdaq).as_dict()["reason"]


def test_a_leak_that_the_cuts_miss_is_doubted_on_the_placebos(nasdaq):
    def peeks_later_on(prices, start):
        return last(prices).mask(prices.index > start, prices["close"])

    found = audit(peeks_later_on, nasdaq, cuts=1, placebos=10)
    assert found.leaks is None and "noise far too well" in found.check.reason


def test_a_random_pipeline_is_undecided(nasdaq):
    generator = np.random.default_rng(0)
    found = audit(lambda p, s: last(p) + generator.normal(), nasdaq)
    assert (found.leaks, found.exit_status) == (None, 2)
    assert "random seed" in found.check.reason


def test_a_pipeline_that_ignores_its_prices_is_never_called_clean(nasdaq):
    found = audit(lambda p, s: nasdaq["close"], nasdaq)
    assert found.leaks is None and "whatever prices it is given" in found.check.reason


def test_a_changed_input_is_reported_and_harms_nothing(nasdaq):
    def careless(prices, start):
        answer = last(prices)
        prices["close"] *= 2
        return answer

    before = nasdaq.copy()
    found = audit(careless, nasdaq)
    assert found.leaks is False and "changes its input" in found.notes[0]
    assert found.score.relative_rmse == 1
    pd.testing.assert_frame_equal(nasdaq, before)


def test_returns_in_place_of_prices_are_pointed_out(nasdaq):
    assert "nowhere near" in audit(lambda p, s: last(p).pct_change(), nasdaq).notes[0]


def test_failing_on_rewritten_prices_is_undecided(nasdaq):
    def fussy(prices, start):
        assert prices["close"].max() < 50_000
        return last(prices)

    found = audit(fussy, nasdaq)
    assert found.leaks is None
    assert "out of range, the pipeline raised AssertionError" in found.check.reason


def test_failing_on_placebo_prices_keeps_the_leak_result(nasdaq):
    def fussy(prices, start):
        if prices["close"].iloc[5] != nasdaq["close"].iloc[5]:
            raise ValueError("not my prices")
        return last(prices)

    found = audit(fussy, nasdaq, placebos=2)
    assert (found.leaks, found.exit_status) == (False, 2)
    assert "on placebo prices, the pipeline raised ValueError: not my" in found.placebo_error


@pytest.mark.parametrize(
    ("forecast", "message"),
    [
        (lambda p, s: 1 / 0, r"ZeroDivisionError: division by zero \(test_audit.py, line \d+\)"),
        (lambda p, s: p["Close"], "columns are open, high, low, close"),
        (lambda p: p, "raised TypeError"),
        (lambda p, s: sys.exit(1), r"called sys.exit\(1\)"),
        (lambda p, s: None, "returned None"),
        (lambda p, s: last(p).to_numpy(), "type ndarray"),
        (lambda p, s: last(p).reset_index(drop=True), "index is not all dates"),
        (lambda p, s: last(p).tz_localize("UTC"), "time zone"),
        (lambda p, s: pd.concat([last(p), last(p)[-1:]]), "more than one forecast for 2018-12-31"),
        (lambda p, s: last(p).shift(1, "D"), "not a date of the prices"),
        (lambda p, s: p["close"][-81:-1], "dated one bar early"),
        (lambda p, s: last(p) > 0, "values of type bool"),
        (lambda p, s: last(p) * np.nan, "for 80 of the 80 test dates"),
        (lambda p, s: last(p)[:0], "for 80 of the 80 test dates"),
        (lambda p, s: last(p)[:-2], "for 2 of the 80 test dates, first for 2018-12-28"),
        (Ridge, "not a scikit-learn regressor"),
        (5, "a function forecast"),
    ],
)
def test_a_broken_pipeline_gets_a_clear_message(forecast, message, nasdaq):
    with pytest.raises(ReplicateError, match=message):
        audit(forecast, nasdaq)


def test_an_edited_function_is_run_afresh(nasdaq):
    lag = 1

    def forecast(prices, start):
        return prices["close"].shift(lag)

    assert audit(forecast, nasdaq).score.relative_rmse == 1
    lag = 0
    assert audit(forecast, nasdaq).score.relative_rmse == 0


def test_a_regressor_is_a_clean_pipeline_that_finds_a_real_signal(years):
    planted = placebo_prices({"x": years}, 0, strength=0.8)["x"]
    found = audit(replicate.from_regressor(Ridge()), planted)
    assert (found.leaks, found.skill) == (False, "better")


def test_an_unseeded_regressor_is_seeded_and_left_unfitted(nasdaq):
    forest = RandomForestRegressor(3)
    assert audit(replicate.from_regressor(forest), nasdaq, cuts=2).leaks is False
    assert not hasattr(forest, "estimators_")


def test_a_regressor_needs_no_wrapping(nasdaq):
    bare, wrapped = audit(Ridge(), nasdaq), audit(replicate.from_regressor(Ridge()), nasdaq)
    assert bare.as_dict() == wrapped.as_dict()


def test_a_test_too_short_has_no_verdict(nasdaq):
    found = audit(lambda p, s: 1.5 * last(p), nasdaq, test_start=nasdaq.index[-6]).as_dict()
    assert (found["skill"], found["p_value"], found["origins"]) == (None, None, 6)
    assert "too short to tell" in found["skill_in_words"]


def smoothed(precision, kind):
    def forecast(prices, start):
        weights = np.array([0.6, 0.3, 0.1], precision)
        smooth = fftconvolve(prices["close"].astype(precision), weights)[: len(prices)]
        return pd.Series(smooth, prices.index).shift().astype(kind)

    return forecast


def test_a_pipeline_brings_its_own_rounding(nasdaq):
    assert audit(smoothed("f4", "f4"), nasdaq).leaks is False
    disguised = smoothed("f4", "f8")
    assert audit(disguised, nasdaq).leaks is False
    assert audit(lambda p, s: p["open"].astype("f4"), nasdaq).leaks

    def faint(prices, start):
        return last(prices) + 1e-7 * prices["close"]

    assert audit(faint, nasdaq).leaks
    faint.rounding = 1e-4
    assert audit(faint, nasdaq).leaks is False


def test_findings_keep_their_forecasts_and_display_themselves(nasdaq):
    found = audit(last, nasdaq, placebos=3)
    assert list(found.forecasts["forecast"]) == list(nasdaq["close"][319:-1])
    assert found.plot().png.startswith(b"\x89PNG")
    assert "None found" in found._repr_html_() and "<img" in found._repr_html_()


HARD = runpy.run_path(Path(__file__).with_name("hard_pipelines.py"))


def own_split(share):
    def forecast(prices, start):
        split = int(share * len(prices))
        return last(prices) * (1 + prices["close"][:split].pct_change().mean())

    return forecast


def returns_its_training_days(prices, start):
    drift = prices["close"][prices.index < start].pct_change().mean()
    return (last(prices) * (1 + drift))[-250:]


def holds_out_the_last_rows(prices, start):
    return (last(prices) * (1 + prices["close"][:-100].pct_change().mean()))[-100:]


@pytest.mark.parametrize(
    "forecast",
    [
        HARD["single_precision"],
        HARD["unseeded_tree"],
        own_split(0.5),
        own_split(0.75),
        returns_its_training_days,
        holds_out_the_last_rows,
    ],
)
def test_an_honest_pipeline_is_not_accused(forecast, nasdaq):
    state = np.random.get_state()[1].copy()  # noqa: NPY002
    assert audit(forecast, nasdaq, cuts=4).leaks is False
    assert (np.random.get_state()[1] == state).all()  # noqa: NPY002


@pytest.mark.parametrize("seed", range(5))
def test_a_pipeline_that_is_random_now_and_then_is_not_accused(seed, nasdaq):
    generator = np.random.default_rng(seed)
    assert audit(lambda p, s: last(p) + (generator.random() < 0.3), nasdaq).leaks is None


def test_a_fit_that_fails_on_a_leap_in_the_prices_is_still_checked(nasdaq):
    def fussy(forecast):
        def checked(prices, start):
            assert prices["close"].pct_change().abs().max() < 0.8
            return forecast(prices)

        return checked

    assert audit(fussy(last), nasdaq, cuts=2).leaks is False
    assert audit(fussy(lambda p: last(p) + p["close"].min() / 1e3), nasdaq, cuts=2).leaks


def test_a_leak_through_the_number_of_rows(nasdaq):
    found = audit(HARD["counts_the_rows"], nasdaq, cuts=2)
    assert found.leaks and "through the number of rows" in found.as_dict()["reason"]


def test_a_leak_at_a_split_before_the_test(nasdaq):
    found = audit(HARD["labels_cross_its_own_split"], nasdaq, cuts=2)
    assert (found.leaks, found.check.cut) == (True, nasdaq.index[2 * 400 // 3 - 1])


def test_a_ready_made_column_gets_no_verdict(years):
    prices = HARD["with_centred_column"](years)
    found = audit(HARD["reads_a_column"], prices, cuts=2)
    assert (found.leaks, found.columns, found.skill) == (None, ("smooth",), None)
    assert found.score.verdict == "better" and "Better" not in repr(found)
    useless = audit(lambda p, s: last(p) + p["smooth"].shift(9), prices, cuts=2)
    assert (useless.leaks, useless.columns) == (None, ("smooth",))


def test_a_perfect_forecast_is_worth_the_last_price_without_its_future(nasdaq):
    found = audit(HARD["perfect"], nasdaq, test_start=nasdaq.index[-50], worth=50)
    assert (found.leaks, found.skill) == (True, "better")
    error = 100 * np.sqrt((nasdaq["close"].pct_change()[-50:] ** 2).mean())
    assert found.hindsight[1:] == pytest.approx((0, error, error, 50))


def test_inputs_known_ahead_are_no_leak(nasdaq):
    prices = nasdaq.assign(weekday=nasdaq.index.day_of_week)

    def forecast(prices, start):
        return prices["open"] + prices["weekday"]

    assert audit(forecast, prices, known_ahead=["open"]).columns == ("weekday",)
    forecast.known_ahead = ["open", "weekday"]
    assert audit(forecast, prices).leaks is False


def test_the_previous_close_is_known_ahead(nasdaq):
    prices = nasdaq.assign(previous_close=nasdaq["close"].shift().bfill())
    assert audit(lambda p, s: p["previous_close"], prices, cuts=2).leaks is False


def test_sorting_the_prices_does_not_hide_that_the_function_never_does(nasdaq):
    assert "does not sort" in audit(last, nasdaq[::-1], cuts=1).notes[0]
    assert audit(lambda p, s: last(p.sort_index()), nasdaq[::-1], cuts=1).notes == []


def test_forecasts_that_stop_early_are_refused_after_a_few_runs(nasdaq):
    calls = []
    with pytest.raises(ReplicateError, match="missing"):
        audit(lambda p, s: calls.append(s) or last(p)[:-5], nasdaq, cuts=40)
    assert len(calls) <= 12
