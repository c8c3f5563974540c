import importlib
import secrets
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from replicate import runs
from replicate.evaluation.scoring import run_all
from replicate.models.baselines import classic_bp
from replicate.studies.paper import all_papers


def fresh_bytes(size):
    return runs.map_runs(secrets.token_bytes, [(size,)])[0]


def test_a_run_is_remembered_by_its_arguments():
    assert fresh_bytes(16) == fresh_bytes(16)
    assert fresh_bytes(17)[:16] != fresh_bytes(16)


def test_the_cache_can_be_bypassed_or_turned_off(monkeypatch):
    first = fresh_bytes(18)
    assert runs.map_runs(secrets.token_bytes, [(18,)], cached=False) != [first]
    monkeypatch.setenv("REPLICATE_NO_CACHE", "1")
    assert fresh_bytes(18) != first


def test_an_edit_to_any_source_file_changes_the_fingerprint(monkeypatch, tmp_path):
    (tmp_path / "deep").mkdir()
    monkeypatch.setattr(runs, "PACKAGE", tmp_path)
    seen = set()
    for source in ("x = 1", "x = 2"):
        (tmp_path / "deep" / "callee.py").write_text(source)
        seen.add(runs.fingerprint.__wrapped__())
    assert len(seen) == 2


def test_another_fingerprint_shares_no_run(monkeypatch):
    first = fresh_bytes(19)
    monkeypatch.setattr(runs, "fingerprint", lambda: "edited")
    assert fresh_bytes(19) != first


def test_a_readers_own_code_is_never_served_from_the_cache(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    for answer in (1, 22):
        (tmp_path / "own_model.py").write_text(f"def model():\n    return {answer}\n")
        importlib.invalidate_caches()
        module = importlib.reload(importlib.import_module("own_model"))
        assert runs.map_runs(partial(module.model), [()]) == [answer]


def test_a_failed_run_leaves_nothing_to_be_found(tmp_path):
    with pytest.raises(ZeroDivisionError):
        runs.remembered(tmp_path, "key", lambda: 1 / 0)
    assert runs.remembered(tmp_path, "key", lambda: 5) == 5


def test_one_changed_price_is_a_different_run(walk, split):
    table = walk()
    before = run_all(classic_bp, [split(table)]).table
    table.iloc[100, table.columns.get_loc("close")] += 0.01
    assert not np.array_equal(run_all(classic_bp, [split(table)]).table.forecast, before.forecast)


@pytest.mark.parametrize("slug", all_papers())
def test_a_papers_runs_can_be_remembered(walk, split, tmp_path, slug):
    method = all_papers()[slug].study("method").Method()
    for value in (1, 2):
        key = method.changed(), method.repaired, split(walk())
        assert runs.remembered(tmp_path, key, lambda: value) == 1  # noqa: B023


def test_one_and_two_workers_agree_to_the_bit(monkeypatch, walk, split):
    monkeypatch.setenv("REPLICATE_NO_CACHE", "1")
    tables = []
    for jobs in "12":
        monkeypatch.setenv("REPLICATE_JOBS", jobs)
        tables.append(run_all(classic_bp, [split(walk())], range(4)).table)
    pd.testing.assert_frame_equal(*tables, check_exact=True)


@given(st.integers(0, 200), st.integers(1, 20))
def test_batches_keep_every_item_in_order(size, count):
    parts = runs.batches(range(size), count)
    assert [item for part in parts for item in part] == list(range(size))
    assert len(parts) <= count
