"""What every paper's method owes the contract, under every reading."""

import numpy as np
import pytest

from replicate.errors import ReplicateError
from replicate.evaluation.leaks import check_leaks
from replicate.evaluation.scoring import backtest
from replicate.evaluation.windows import next_step
from replicate.studies.method import Assumed
from replicate.studies.paper import all_papers

QUICK = {
    "wavelet": {"particles": 2, "generations": 1, "epochs": 30},
    "lssvr": {"epochs": 3},
    "ga": {"generations": 3, "iterations": 5},
    "esn": {"units": 20},
}
LOOKING_AHEAD = [("lssvr", "target", "same day"), ("lssvr", "scaled_on", "all days")]


def method_of(slug, **settings):
    return all_papers()[slug].study("method").Method(**QUICK.get(slug, {})).changed(**settings)


# What has to hold for a setting to be read at all.
CONTEXT = {
    ("lms", "hidden"): {"network": "multilayer"},
    ("esn", "cluster_on"): {"model": "clustered", "scaling": "each stock"},
    ("lssvr", "ordinary_weights"): {"network": "ordinary"},
    ("lssvr", "descent"): {"epochs": 100},
    ("wavelet", "goal_units"): {"goal": 0.05, "epochs": 200},
    ("wavelet", "fitness"): {"particles": 8},
    ("wavelet", "revisits"): {"particles": 6, "input_range": (5, 6), "hidden_range": (3, 4)},
    ("ga", "classic_momentum"): {"trainer": "classic"},
    ("ga", "stall"): {"iterations": 400, "rate": 1e-6},
    ("ga", "inner_steps"): {"inner_loop": "kept"},
    ("ga", "fitness"): {"generations": 20},
}


def reading_of(slug, name, *value):
    context = {"protocol": "as-published"} if name == "protocol" else CONTEXT.get((slug, name), {})
    return method_of(slug, **context | dict(zip([name], value, strict=False)))


FORKS = [
    (slug, name, value)
    for slug in all_papers()
    for name, mark in method_of(slug).marks()
    if isinstance(mark, Assumed)
    for value in mark.forks
]
RIVALS = [
    ("esn", "model", "single"),
    ("esn", "model", "clustered"),
    ("lms", "network", "multilayer"),
    ("lssvr", "network", "ordinary"),
    ("ga", "trainer", "classic"),
]


@pytest.fixture
def task_for(walk, split, with_splits):
    def task_for(method):
        layout = method.layout
        prices = {name: walk(330, seed) for seed, name in enumerate("abc" if layout.panel else "a")}
        for name, bars in prices.items():  # a holiday, and a test that leaves the training range
            bars.iloc[-20:] *= 1.5
            prices[name] = bars.drop(bars.index[50])
        if getattr(method, "prices", None):  # a split in training, and another late in the test
            prices = {name: with_splits(bars, 100, 326) for name, bars in prices.items()}
        shape = {"target": layout.target, "horizon": layout.horizon, "stride": layout.stride}
        return split(layout.bars(prices), 50, **shape)

    return task_for


@pytest.mark.parametrize(("slug", "name", "value"), FORKS + RIVALS)
def test_no_reading_looks_ahead_but_those_that_say_so(task_for, slug, name, value):
    method = reading_of(slug, name, value)
    if (name, value) == ("descent", "fixed"):  # at the paper's step it makes no forecast to check
        method = method.changed(step=1e-6)
    found = check_leaks(method, task_for(method), cuts=2)
    assert found.leaks is ((slug, name, value) in LOOKING_AHEAD)


@pytest.mark.parametrize(("slug", "name", "value"), FORKS)
def test_a_fork_changes_the_forecasts_unless_it_is_about_scoring(task_for, slug, name, value):
    primary, fork = reading_of(slug, name), reading_of(slug, name, value)
    before, after = (m(task_for(m), 0).forecasts["forecast"] for m in (primary, fork))
    assert primary != fork
    assert before.equals(after) is dict(fork.marks())[name].scoring


def test_a_late_split_in_one_stock_changes_no_earlier_forecast_of_another(task_for, with_splits):
    def changes(method):
        task, plain = task_for(method), task_for(method_of("ga")).prices["a"]
        unsplit = task.on(task.prices | {"a": with_splits(plain, 100)})
        before, after = (method(t, 0).forecasts.query("series == 'b'") for t in (task, unsplit))
        return not before.equals(after)

    assert not changes(method_of("esn", prices="adjusted"))
    assert changes(method_of("esn", prices="adjusted", protocol="as-published"))


@pytest.mark.parametrize("slug", all_papers())
def test_the_default_and_the_repair_are_leak_free(task_for, slug):
    method = method_of(slug)
    for pipeline in (method, method.repaired):
        assert check_leaks(pipeline, task_for(method), cuts=2).leaks is False


@pytest.mark.parametrize("slug", ["wavelet", "esn", "ga"])
def test_the_published_protocol_is_caught(task_for, slug):
    method = method_of(slug, protocol="as-published")
    assert check_leaks(method, task_for(method)).leaks


@pytest.mark.parametrize("slug", all_papers())
def test_every_origin_and_the_step_after_the_data_get_a_forecast(task_for, slug):
    method = method_of(slug)
    task = task_for(method)
    for asked in (task, next_step(task.prices, method.layout)):
        forecasts = method(asked, 0).forecasts.query("series == 'a' and step == 1")
        assert list(forecasts["origin"]) == list(task.prices["a"].index[asked.origins("a")])
        assert np.isfinite(forecasts["forecast"]).all()


@pytest.mark.parametrize("slug", all_papers())
def test_a_price_that_never_moves_is_forecast_not_to(task_for, slug):
    method = method_of(slug)
    task = task_for(method)
    flat = task.on({name: table * 0 + 50 for name, table in task.prices.items()})
    assert method(flat, 0).forecasts["forecast"].to_numpy() == pytest.approx(50, rel=0.02)


def test_a_misspelt_setting_gets_a_suggestion():
    with pytest.raises(ReplicateError, match="did you mean 'spectral_radius'"):
        method_of("esn", spectral_raduis=0.5)


@pytest.mark.parametrize(
    "settings", [{"wavelet": "db99"}, {"levels": 1}, {"input_range": (9, 5)}, {"goal": np.nan}]
)
def test_a_bad_value_is_one_line(settings):
    with pytest.raises(ReplicateError, match=r"^bad setting: [^\n]+$"):
        method_of("wavelet", **settings)


def test_a_missing_column_is_named(walk):
    with pytest.raises(ReplicateError, match="mine has no volume"):
        method_of("ga").layout.bars({"mine": walk().drop(columns="volume")})


def test_a_stock_suspended_across_a_fit_gets_nothing_from_the_others_later_rows(walk, split):
    other = walk(seed=1)
    task = split({"open": walk(), "suspended": other.drop(other.index[-60:-30])})
    assert check_leaks(method_of("esn"), task, cuts=[other.index[-61]]).leaks is False


def test_a_backtest_keeps_the_swarms_best_network_if_asked(walk, split):
    kept, task = method_of("wavelet", winner="kept"), split(walk())
    found = backtest(kept, [task]).table["forecast"]
    assert list(found) == list(kept(task, 0).forecasts["forecast"])
    assert list(found) != list(backtest(method_of("wavelet"), [task]).table["forecast"])
