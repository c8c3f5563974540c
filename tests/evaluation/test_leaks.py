import numpy as np
import pytest

from replicate.contract import SeriesForecast, each_series
from replicate.errors import ReplicateError
from replicate.evaluation.leaks import check_leaks, rewrite_future
from replicate.models.baselines import baselines


def pipeline_of(formula):
    """``formula(table)`` gives, in each row, the forecast made in that row for the next."""

    def pipeline(task, seed):
        def forecast(series):
            values = np.asarray(formula(task.prices[series]))
            return SeriesForecast(task.origins(series), values[task.origins(series)])

        return each_series(task, forecast)

    return pipeline


def squashed(close, low, high):
    return low + (high - low) * np.tanh((close - low) / (high - low))


LEAKS = {
    "the actual": (lambda t: t.close.shift(-1), ("close",)),
    "a centred average": (lambda t: t.close.rolling(3, center=True).mean(), ("close",)),
    "a scaler's maximum": (lambda t: squashed(t.close, 0, t.close.max()), ("close",)),
    "a scaler's minimum": (lambda t: squashed(t.close, t.low.min(), 500), ("low",)),
    "tomorrow's volume": (lambda t: t.close + 1e-9 * t.volume.shift(-1), ("volume",)),
    "tomorrow's direction": (lambda t: t.close + np.sign(t.close.diff().shift(-1)), ("close",)),
    "tomorrow's shape": (lambda t: t.close * (t.high / t.low).shift(-1), ("high", "low")),
}


@pytest.mark.parametrize("name", LEAKS)
def test_a_planted_leak_is_caught_with_its_column(walk, split, name):
    formula, columns = LEAKS[name]
    found = check_leaks(pipeline_of(formula), split(walk()))
    assert (found.leaks, found.columns) == (True, columns)


HONEST = {
    "a trailing average": pipeline_of(lambda t: t.close.rolling(5).mean()),
    "an expanding scaler": pipeline_of(lambda t: squashed(t.close, 0, t.close.cummax())),
} | baselines("open")


@pytest.mark.parametrize("name", HONEST)
def test_an_honest_pipeline_passes(walk, split, name):
    found = check_leaks(HONEST[name], split(walk()), cuts=2)
    assert found.leaks is False
    assert found.compared > 40


def test_a_leak_through_another_series_is_caught(walk, split):
    def pipeline(task, seed):
        return pipeline_of(lambda t: task.prices["b"].close.shift(-1))(task, seed)

    assert check_leaks(pipeline, split({"a": walk(), "b": walk(seed=1)})).leaks


def test_a_random_pipeline_is_not_accused(walk, split):
    noisy = pipeline_of(lambda t: t.close + np.random.default_rng().random())
    assert check_leaks(noisy, split(walk())).leaks is None


def test_comparing_nothing_is_an_error(walk, split):
    with pytest.raises(ReplicateError, match="nothing to compare"):
        check_leaks(pipeline_of(lambda t: t.close * np.nan), split(walk()))


@pytest.mark.parametrize("upward", [True, False])
def test_a_rewrite_leaves_the_past_and_leaves_the_range(walk, split, upward):
    table, cut = walk(), walk().index[300]
    rewritten = rewrite_future(split(table), cut, upward).prices["walk"]
    assert table.equals(walk())
    assert rewritten.loc[:cut].equals(table.loc[:cut])
    later = rewritten.iloc[301:]
    assert (
        (later.min() > 5 * table.max()).all() if upward else (later.max() < table.min() / 5).all()
    )
    assert (later["high"] > later["close"]).all()


def test_a_check_that_compares_nothing_clears_nothing(walk, split):
    bars, cheat = walk(), pipeline_of(LEAKS["the actual"][0])
    assert check_leaks(cheat, split(bars), cuts=[bars.index[5]]).leaks is None
