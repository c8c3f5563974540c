"""Information and trading, on planted answers."""

import tracemalloc
from fractions import Fraction
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom, spearmanr

from replicate.contract import Layout, SeriesForecast, each_series
from replicate.evaluation import pool
from replicate.evaluation.answers import answers, worth
from replicate.evaluation.bets import bets_of
from replicate.evaluation.information import information
from replicate.evaluation.skill import skill
from replicate.evaluation.trial import trial
from replicate.evaluation.windows import walk_forward
from replicate.models.baselines import last_price


def bets(signal, outcome, night=np.nan, locked=False):
    """From arrays with a row a date and a column a series. An outcome of NaN is a suspension."""
    signal, outcome = (np.reshape(a, (len(a), -1)) for a in (signal, outcome))
    dates = pd.bdate_range("2020-01-01", periods=len(signal) + 1)
    table = pd.DataFrame(
        {
            "series": np.repeat(range(signal.shape[1]), len(signal)),
            "date": np.tile(dates[1:], signal.shape[1]),
            "signal": signal.T.ravel(),
            "outcome": outcome.T.ravel(),
            "night": np.transpose(night).ravel() if np.ndim(night) else night,
            "locked": np.transpose(locked).ravel() if np.ndim(locked) else locked,
        }
    ).dropna(subset="outcome")
    since = table.groupby("series")["date"].shift().fillna(dates[0])
    day = (1 + table["outcome"]) / (1 + table["night"].fillna(0)) - 1
    return table.assign(since=since, day=day).reset_index(drop=True)


def ledger(bets, at_open=False):
    return worth((bets,)).ledgers["open" if at_open else "close"]


def payoff(bets):
    return worth((bets,)).payoff


def no_more_often_than_chance(found):
    return sum(found) <= binom.isf(0.001, len(found), 0.05)


GUESSES = {
    "noise": lambda past, draws: draws.normal(size=len(past)),
    "a fixed price": lambda past, draws: -past.cumsum(),
    "the drift so far": lambda past, draws: past.cumsum() / np.arange(1, len(past) + 1),
    "a bias for each fit": lambda past, draws: draws.normal(size=5).repeat(len(past) // 5),
}


@pytest.mark.parametrize("drift", [0, 0.005])
@pytest.mark.parametrize("guess", GUESSES)
def test_neither_noise_nor_drift_is_information(guess, drift):
    draws, found = np.random.default_rng(0), []
    for _ in range(150):
        moves = drift + 0.01 * draws.standard_t(4, 401)
        signal = drift + 0.01 * GUESSES[guess](moves[:-1], draws)
        found.append(information(bets(signal, moves[1:])).informative)
    assert no_more_often_than_chance(found)


def test_a_faint_signal_is_found_however_large_the_error():
    draws, found = np.random.default_rng(0), []
    for _ in range(60):
        signal = draws.normal(size=800)
        moves = 0.01 * (0.1 * signal + draws.normal(size=800))
        found.append(information(bets(0.3 + 0.1 * signal, moves)))
    assert np.mean([each.informative for each in found]) > 0.65
    assert np.mean([each.rank_correlation for each in found]) == pytest.approx(0.09, abs=0.015)
    assert np.mean([each.smallest_correlation for each in found]) == pytest.approx(0.1, abs=0.015)


def test_a_short_test_cannot_tell_and_a_backward_forecast_is_not_informative():
    moves = np.random.default_rng(0).normal(size=40) / 100
    assert information(bets(moves, moves)).informative is True
    assert information(bets(-moves, moves)).informative is False
    assert information(bets(moves[1:], moves[1:])).informative is None


def test_across_stocks_it_is_the_mean_of_spearmans_correlations():
    signal, noise = np.random.default_rng(0).normal(size=(2, 60, 30))
    moves = (0.2 * signal + noise).round(1) / 100  # with ties
    daily = [spearmanr(f, y).statistic for f, y in zip(signal, moves, strict=True)]
    found = information(bets(signal, moves))
    assert found.rank_correlation == pytest.approx(np.mean(daily)) and found.informative


@pytest.mark.parametrize("stocks", [5, 40])
def test_stocks_that_move_together_count_once(stocks):
    draws, found = np.random.default_rng(0), []
    for _ in range(80):
        shared, own = draws.normal(size=(2, 100, 1)), draws.normal(size=(2, 100, stocks))
        sides = np.where(np.arange(stocks) % 4, 1, -1)
        found.append(information(bets(*(shared * sides + 0.1 * own) / 100)).informative)
    assert no_more_often_than_chance(found)


def test_what_a_yardstick_explains_is_not_beyond_it():
    known, extra, blur, noise = np.random.default_rng(0).normal(size=(4, 200, 40))
    moves, yardstick = (known + extra + 5 * noise) / 100, pd.DataFrame({"x": known.T.ravel()})
    copy, wiser = bets(known + blur, moves), bets(known + extra, moves)
    assert information(copy).informative and not information(copy, yardstick).informative
    assert information(wiser, yardstick).informative


def test_a_worked_example_to_the_cent():
    # Closes 100, 110, 99, 104.94, 94.446 and opens 102, 110, 103.95, 99.693. In, out, in, out.
    example = bets([1, -1, 1, -1], [0.1, -0.1, 0.06, -0.1], night=[0.02, 0, 0.05, -0.05])

    def cents(found, cost):
        return (10_000 * found.after(cost).iloc[-1]).round(2).to_dict()

    close, at_open = ledger(example), ledger(example, at_open=True)
    assert cents(close, 0) == {"rule": 11_660.00, "holding": 9_444.60}
    # 10,000 - 25 = 9,975; x 1.1 = 10,972.50; - 27.43; - 27.36; x 1.06 = 11,572.77; - 28.93.
    assert cents(close, 25) == {"rule": 11_543.84, "holding": 9_420.99}
    # Bought at 102 and sold at 110; bought at 103.95 and sold at 99.693.
    assert cents(at_open, 0) == {"rule": 10_342.67, "holding": 9_259.41}
    # The rule makes three trades more than holding does.
    assert close.break_even == pytest.approx(1e4 * (1 - (9_444.60 / 11_660) ** (1 / 3)))
    assert payoff(example).turnover == pytest.approx(1)


def by_counting_shares(signal, night, day, locked):
    """The rule at the open, as a clerk would keep it: in shares, cash and exact fractions."""
    stocks = range(signal.shape[1])
    price, shares = [Fraction(1) for _ in stocks], [Fraction(0) for _ in stocks]
    cash, traded = Fraction(1), []
    for t in range(len(signal)):
        listed = [s for s in stocks if not np.isnan(day[t, s])]
        for s in listed:
            price[s] *= 1 + Fraction(night[t, s])
        free = [s for s in listed if not locked[t, s]]
        best = sorted(listed, key=lambda s: -signal[t, s])[: -(-len(listed) // 5)]
        chosen = [s for s in best if s in free]
        wealth = cash + sum(n * p for n, p in zip(shares, price, strict=True))
        cash += sum(shares[s] * price[s] for s in free)
        wanted = {s: cash / len(chosen) / price[s] if s in chosen else 0 for s in free}
        traded.append(float(sum(abs(wanted[s] - shares[s]) * price[s] for s in free) / wealth))
        for s in free:
            shares[s] = wanted[s]
        cash = 0 if chosen else cash
        for s in listed:
            price[s] *= 1 + Fraction(day[t, s])
            if np.isnan(day[t + 1 :, s]).all():
                cash, shares[s] = cash + shares[s] * price[s], 0
    return float(cash), traded


@settings(max_examples=15)
@given(st.integers(0, 10_000))
def test_a_market_with_suspensions_locks_and_delistings_agrees_with_a_clerk(seed):
    draws = np.random.default_rng(seed)
    signal, night, day = draws.normal(size=(3, 8, 16)) / 30
    day[2:5, :2] = day[4:, 2:4] = day[:3, 4] = np.nan
    locked = draws.random(signal.shape) < 0.25
    found = ledger(bets(signal, (1 + night) * (1 + day) - 1, night, locked), at_open=True)
    wealth, traded = by_counting_shares(signal, night, day, locked)
    assert found.wealth["rule"].iloc[-1] == pytest.approx(wealth)
    assert list(found.traded["rule"])[1:] == pytest.approx(traded)
    assert found.gain(found.break_even) == pytest.approx(min(found.gain(), 0), abs=1e-9)


def test_a_stock_bought_before_a_suspension_is_held_through_it():
    signal, moves = np.zeros((3, 12)) - np.arange(12), np.zeros((3, 12))
    moves[1, 0], moves[2, 0], signal[2, 0] = np.nan, -0.6, 0
    assert ledger(bets(signal, moves)).wealth.iloc[-1].to_dict() == pytest.approx(
        {"rule": 1 - 0.6 / 3, "holding": 1 - 0.6 / 12}
    )


def foreseeing(task, seed):
    def forecast(series):
        origins, close = task.origins(series), task.prices[series]["close"].to_numpy()
        return SeriesForecast(origins, close[origins[:, None] + np.arange(1, task.horizon + 1)])

    return each_series(task, forecast)


def walked(pipeline, bars, horizon=1):
    layout = Layout(100, 60, horizon=horizon)
    return trial(pipeline, walk_forward({"a": bars}, layout, bars.index[160]))


@pytest.mark.parametrize("horizon", [1, 20])
def test_foresight_earns_every_rise_whatever_the_splits(walk, with_splits, horizon):
    bars = walk()
    found = answers(walked(foreseeing, with_splits(bars, 200, 333), horizon)).worth
    moves = (bars["close"] / bars["close"].shift()).iloc[160:]
    assert found.information.informative
    assert found.payoff.gain == pytest.approx(moves.clip(lower=1).prod() / moves.prod() - 1)
    assert 0 < found.payoff.gain_at_open < found.payoff.gain


def test_the_last_price_knows_nothing_and_never_trades(walk, with_splits):
    found = answers(walked(last_price, with_splits(walk(), 200))).worth
    assert found.information.informative is False
    assert np.isnan(found.payoff.break_even_bp) and not found.ledgers


def test_only_a_jump_to_one_price_is_a_lock(walk):
    bars, prices = walk(), ["open", "high", "low", "close"]
    for row, move in {200: 1.1, 300: 1.01}.items():
        bars.loc[bars.index[row], prices] = bars["close"].iloc[row - 1] * move
    found = bets_of(walked(foreseeing, bars).table)
    assert list(found.loc[found["locked"], "date"]) == [bars.index[200]]
    fund = bars.assign(**dict.fromkeys(prices, bars["close"]))
    assert not bets_of(walked(foreseeing, fund).table)["locked"].any()


def test_a_gain_owes_nothing_to_a_bar_in_doubt():
    signal, moves = np.random.default_rng(0).normal(size=(2, 100)) / 100
    dodged = np.where(signal == signal.min(), -0.75, moves)
    assert worth((bets(signal, dodged), bets(signal, moves))).payoff == payoff(bets(signal, moves))
    assert worth((bets(signal, signal), bets(signal, -signal))).information.informative is None


def test_a_gain_at_the_open_owes_nothing_to_an_open_in_doubt():
    signal, moves, night = np.random.default_rng(0).normal(size=(3, 100)) / 100
    bought = np.flatnonzero((signal[1:] > 0) & (signal[:-1] < 0))[0] + 1
    cheap = bets(signal, moves, np.where(np.arange(100) == bought, -0.4, night))
    true = bets(signal, moves, night)
    assert payoff(cheap).gain_at_open > payoff(true).gain_at_open + 0.4
    assert worth((cheap, true)).payoff == pytest.approx(payoff(true))


def test_information_has_the_larger_p_value_of_its_versions():
    moves, noise = np.random.default_rng(0).normal(size=(2, 300)) / 100
    sure, faint = bets(moves, moves), bets(moves + 4 * noise, moves)
    found = worth((sure, faint)).information
    assert found.informative
    assert found.information_p_value == information(faint).information_p_value > 1e-6


def as_one_market(*versions):
    with pool.Pool() as market:
        for own in zip(*(each.groupby("series") for each in versions), strict=True):
            market.add(tuple(b.assign(forecast=b["signal"], actual=b["outcome"]) for _, b in own))
        return market.answers(refit=5)


@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.sampled_from([3, 14]), st.sampled_from([11, 100, 10_000]))
def test_a_market_read_in_stretches_is_the_market_read_at_once(seed, count, rows):
    draws = np.random.default_rng(seed)
    signal, night, day = draws.normal(size=(3, 60, count)) / 30
    day[5:30, 0] = day[40:, 1] = day[:9, 2] = day[draws.random(day.shape) < 0.1] = np.nan
    whole = bets(signal + day / 2, day, night, draws.random(day.shape) < 0.1)
    with patch.object(pool, "ROWS_AT_ONCE", rows):
        found = as_one_market(whole)
    table = pd.DataFrame({"forecast": 1 + whole["signal"], "actual": 1 + whole["outcome"]})
    window = whole["date"].factorize(sort=True)[0] // 5
    expected = skill(table.assign(last=1.0, step=1, origin=whole["date"], window=window))
    assert found.skill.verdict == expected.verdict
    assert found.skill[1:] == pytest.approx(expected[1:], rel=1e-9, nan_ok=True)
    assert found.worth.row(10) == pytest.approx(worth((whole,)).row(10), rel=1e-9)


def test_a_market_has_the_worth_of_its_mended_bets_if_that_is_less():
    moves = np.random.default_rng(0).normal(size=(60, 12)) / 100
    plain, mended = bets(moves, moves), bets(moves, -moves)
    found = as_one_market(plain, mended).worth
    assert found.information.informative is None
    assert found.payoff.gain == pytest.approx(payoff(mended).gain)


def test_a_markets_memory_does_not_grow_with_its_series():
    def peak(count):
        own = bets(*np.random.default_rng(0).normal(size=(2, 500)) / 100)
        with pool.Pool() as market, patch.object(pool, "ROWS_AT_ONCE", 8000):
            for _ in range(count):
                market.add((own.assign(forecast=own["signal"], actual=own["outcome"]),))
            tracemalloc.start()
            market.answers(refit=20)
            found = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
        return found

    peak(2)  # loads the kernel
    assert peak(160) < 1.5 * peak(32)
