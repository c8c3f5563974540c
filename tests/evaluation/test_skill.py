import numpy as np
import pandas as pd
import pytest
from arch.bootstrap import CircularBlockBootstrap
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from replicate.evaluation import metrics
from replicate.evaluation.calibration import Shape, false_alarms, shape_of
from replicate.evaluation.controls import Oracle, oracle_power, placebo_scores, positive_control
from replicate.evaluation.skill import diebold_mariano, interval, skill, window_losses
from replicate.evaluation.verdicts import resampled_means
from replicate.evaluation.windows import Layout, rolling_windows
from replicate.models.baselines import last_price
from replicate.models.returns import returns
from replicate.prices.placebo import placebo_prices


def table_of(moves, forecast_moves, window=10**9):
    return pd.DataFrame(
        {
            "series": "a",
            "origin": pd.date_range("2020", periods=len(moves)),
            "step": 1,
            "window": np.arange(len(moves)) // window,
            "last": 100.0,
            "actual": 100 + moves,
            "forecast": 100 + forecast_moves,
        }
    )


MOVES, NOISE = np.random.default_rng(0).normal(size=(2, 300))


def test_diebold_mariano_matches_the_published_example():
    y = np.array([10, 20, 30, 40, 50.0])
    f, g = np.array([11, 21, 29, 42, 53]), np.array([13, 26, 24, 40, 59])
    statistic, p_value = diebold_mariano((y - f) ** 2, (y - g) ** 2)
    assert statistic == pytest.approx(-2.22299228)
    assert p_value == pytest.approx(0.090, abs=5e-4)


def test_with_one_step_it_is_the_paired_t_test():
    expected = stats.ttest_rel(MOVES**2, NOISE**2)
    assert diebold_mariano(MOVES**2, NOISE**2) == pytest.approx(tuple(expected))


@pytest.mark.parametrize(
    ("forecast", "verdict"),
    [(0.5 * MOVES, "better"), (NOISE, "worse"), (0 * MOVES, "no different")],
)
def test_the_three_verdicts(forecast, verdict):
    found = skill(table_of(MOVES, forecast))
    assert found.verdict == verdict
    assert found.low <= found.relative_rmse <= found.high


def test_scores_by_hand():
    table = table_of(np.array([1.0, -2, 0, 4]), np.array([2.0, 1, 1, 4]))
    assert metrics.rmse(table) == pytest.approx((11 / 4) ** 0.5)
    assert metrics.mae(table) == 5 / 4
    assert metrics.mape(table) == pytest.approx(25 * (1 / 101 + 3 / 98 + 1 / 100))
    assert metrics.relative_rmse(table) == pytest.approx((11 / 21) ** 0.5)
    assert metrics.hit_rate(table) == 2 / 3


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_forecast_that_diverges_is_worse_and_never_skipped(bad):
    table = table_of(MOVES, np.append(bad, MOVES[1:]))
    assert (skill(table).verdict, metrics.rmse(table)) == ("worse", np.inf)


def test_repeating_a_forecast_over_seeds_adds_no_evidence():
    table = table_of(MOVES, 0.1 * NOISE)
    assert skill(pd.concat([table] * 10, ignore_index=True))[1:] == pytest.approx(
        skill(table)[1:], nan_ok=True
    )


def test_one_long_spell_of_bias_is_not_many_pieces_of_evidence():
    bias = np.zeros(300)
    bias[100:130] = 3
    table = table_of(MOVES, bias)
    assert diebold_mariano((MOVES - bias) ** 2, MOVES**2)[1] < 1e-4
    assert skill(table).verdict == "no different"


def test_a_few_catastrophes_do_not_hide_that_a_model_is_always_worse():
    forecast = NOISE.copy()
    forecast[100:130] = 80
    assert skill(table_of(MOVES, forecast)).verdict == "worse"


def test_a_perfect_forecast_of_50_days_is_better_even_across_a_crash():
    moves = np.append(MOVES[:49], -40)
    assert skill(table_of(moves, moves))[:2] == ("better", pytest.approx(2 / 2**10))
    assert skill(table_of(moves, 0.9 * moves)).verdict == "better"
    assert skill(table_of(moves, np.append(0, moves[1:]))).verdict == "better"


def test_39_times_the_error_is_worse_even_if_one_window_makes_most_of_it():
    forecast = MOVES + 3 * NOISE
    forecast[:30] = 123
    found = skill(table_of(MOVES, forecast, window=30))
    assert (found.verdict, round(found.relative_rmse / 3), found.windows_won) == ("worse", 13, 0)
    assert 2.5 < found.median_ratio < 3.5


@pytest.mark.parametrize("share", [0.2, 0.35, 0.5])
def test_a_forecast_with_a_fraction_of_the_error_is_nearly_always_better(share):
    draws = np.random.default_rng(1).standard_t(4, (40, 2, 250))
    verdicts = [skill(table_of(moves, moves + share * noise)).verdict for moves, noise in draws]
    assert verdicts.count("better") >= 36


def test_a_ratio_that_prints_as_one_is_a_tie():
    found = skill(table_of(MOVES, 9e-5 * MOVES))
    assert (found.verdict, found.windows_won) == ("no different", 10)
    assert found.relative_rmse == pytest.approx(0.99991)


def test_there_is_no_verdict_where_a_perfect_forecast_could_not_win():
    seldom = np.where(np.arange(300) % 100, 0, MOVES)
    assert (
        skill(table_of(seldom, seldom)).verdict
        is skill(table_of(MOVES[:9], MOVES[:9])).verdict
        is None
    )


@given(st.integers(0, 299), st.floats(-90, 900))
def test_one_bad_bar_cannot_make_a_worse_forecast_better(row, move):
    moves, forecast = MOVES.copy(), NOISE.copy()
    moves[row] = forecast[row] = move
    assert skill(table_of(moves, forecast)).verdict != "better"


@given(st.integers(0, 10_000), st.floats(0, 0.6), st.integers(5, 60))
def test_what_stands_in_one_row_agrees(seed, signal, window):
    generator = np.random.default_rng(seed)
    found = skill(table_of(MOVES, signal * MOVES + 0.5 * generator.normal(size=300), window))
    assert 0.001 <= found.p_value <= 1
    sign_test = stats.binomtest(found.windows_won, found.windows).pvalue
    assert found.p_value >= sign_test * (1 - 1e-9)
    if found.verdict != "no different":
        sides = {ratio < 1 for ratio in (found.low, found.high, found.median_ratio)}
        assert sides == {found.verdict == "better"}


@pytest.mark.parametrize(("window", "units"), [(10**9, 10), (100, 10), (25, 12), (1, 15)])
def test_the_unit_is_the_fit_unless_there_are_few_or_they_are_tiny(window, units):
    losses = window_losses(table_of(MOVES, NOISE, window))
    assert len(losses) == units
    assert losses["last"].sum() == pytest.approx((MOVES**2).sum() / 100**2)


@pytest.mark.parametrize("shape", [Shape(10, 50, 0.5), Shape(40, 20, 0.2), Shape(40, 57, 0.9)])
def test_the_test_has_its_size_where_a_test_by_days_does_not(shape):
    rates = false_alarms(shape, 600)
    assert 0.01 < rates["by_window"] <= 0.075 and rates["by_forecast"] > 0.25


def test_the_share_between_windows_is_one_for_a_bias_alone():
    bias = np.repeat(NOISE[:10], 30)
    assert shape_of(table_of(0 * MOVES, bias, 30)) == pytest.approx((10, 30, 1))
    assert shape_of(table_of(MOVES, NOISE, 30)).between < 0.1


def test_the_oracles_power_grows_with_the_signal(walk):
    power = oracle_power(rolling_windows({"a": walk(900)}, Layout(100, 40)), 10)
    assert power[0.05] <= 0.3 and power[0.4] >= 0.8 and power[0.7] == 1


def test_the_interval_is_near_the_textbook_one_for_independent_draws():
    low, high = interval(resampled_means(MOVES))
    assert high - low == pytest.approx(2 * 1.645 * stats.sem(MOVES), rel=0.3)


def test_the_resamples_are_those_of_arch():
    expected = CircularBlockBootstrap(17, MOVES, seed=0).apply(np.mean, 2000)
    np.testing.assert_allclose(resampled_means(MOVES), expected.ravel(), atol=1e-14)


def test_on_noise_better_is_called_no_more_often_than_the_level_allows(walk, split):
    # So faint a bet costs almost nothing, which makes it the hardest case for the test.
    verdicts = placebo_scores(Oracle(0.02), [split(walk(), test=200)], 400)["verdict"]
    assert 0 < (verdicts == "better").sum() <= stats.binom.ppf(0.99, 400, 0.025)


def test_the_control_finds_a_signal_for_the_oracle_and_not_for_the_last_price(walk, split):
    found = positive_control({"last": last_price}, [split(walk(900), test=800, horizon=2)], 10)
    assert list(found["oracle"].iloc[[0, -1]]) == [0, 1]
    assert not found["last"].any()


class TestPlacebo:
    def test_it_removes_drift_and_memory_and_keeps_volatility(self, walk):
        real = walk(3000)
        trend = 1.002 ** np.arange(3000) * (1 + 0.2 * np.sin(np.arange(3000) / 9))
        real[["open", "high", "low", "close"]] *= trend[:, None]
        paths = [placebo_prices({"a": real}, seed)["a"] for seed in range(30)]
        for column in ("open", "close"):
            moves = np.concatenate([returns(path, column)[1:] for path in paths])
            assert abs(moves.mean()) < 3 * stats.sem(moves) < np.nanmean(returns(real, column))
        assert abs(np.corrcoef(moves[1:], moves[:-1])[0, 1]) < 0.015
        assert moves.std() == pytest.approx(np.nanstd(returns(real)), rel=0.03)

    def test_its_bars_are_valid_and_keep_their_dates(self, walk):
        path = placebo_prices({"a": walk()}, 1, strength=0.7)["a"]
        assert path.index.equals(walk().index)
        assert (path["high"] >= path[["open", "close"]].max(axis=1)).all()
        assert (path["low"] <= path[["open", "close"]].min(axis=1)).all()

    def test_stocks_draw_the_same_dates_even_when_one_is_suspended(self, walk):
        suspended = walk().drop(walk().index[100:110])
        paths = placebo_prices({"a": walk(), "b": suspended}, 2)
        assert paths["b"]["volume"].equals(paths["a"]["volume"].loc[suspended.index])

    def test_the_planted_signal_has_its_stated_size_and_lag(self, walk):
        moves = returns(placebo_prices({"a": walk(8000)}, 3, strength=0.4, lag=3)["a"])[1:]
        slopes = [np.polyfit(moves[:-lag], moves[lag:], 1)[0] for lag in (1, 3)]
        assert slopes == pytest.approx([0, 0.4], abs=0.04)
