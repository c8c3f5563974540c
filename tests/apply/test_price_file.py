"""A rewritten file must read as the numbers that were put in, and be the same in all else."""

import gzip
import os
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from replicate.apply.script.price_file import PriceFile
from replicate.contract import Span, Task
from replicate.errors import ReplicateError
from replicate.evaluation.leaks import rewrite_future
from replicate.prices.options import checked


def check_round_trip(path, upward):
    file = PriceFile(path, checked({}))
    dates = next(iter(file.tables.values())).index
    task = Task(file.tables, Span(dates[0], dates[-1]), None)
    wanted = rewrite_future(task, dates[len(dates) // 2], upward).prices
    assert file.written(file.tables) == path.read_bytes()
    Path("new").mkdir(exist_ok=True)
    (new := Path("new", path.name)).write_bytes(file.written(wanted))
    again = PriceFile(new, checked({}))
    for name, table in file.tables.items():
        found, expected = again.tables[name][table.columns], wanted[name].where(table.notna())
        pd.testing.assert_frame_equal(found, expected, rtol=5e-3)
        assert list(again.rows[name]) == list(file.rows[name])
    return file, new


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    marks=st.sampled_from([",.", ";,", "\t.", "|."]),
    ending=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    spelling=st.sampled_from(["{:.2f}", '"{:,.2f}"', '"${:,.2f}"']),
    order=st.sampled_from([1, -1]),
    upward=st.booleans(),
)
def test_any_layout_survives(nasdaq, marks, ending, encoding, spelling, order, upward):
    separator, decimal = marks
    local = str.maketrans(".,", ",." if decimal == "," else ".,")
    rows = [["Date", "Note", "Close", "Volume"]]
    for day, bar in nasdaq[-20:][::order].iterrows():
        numbers = spelling.format(bar["close"]), f"{bar['volume'] / 1e6:.1f}M"
        rows.append(
            [f"{day:%Y-%m-%d}", f'"café{separator} 1"', *(n.translate(local) for n in numbers)]
        )
    text = ending.join(["Prices", *map(separator.join, rows), ""])
    Path("p.csv").write_bytes(text.encode(encoding))

    file, new = check_round_trip(Path("p.csv"), upward)
    old, lines = text.split(ending), new.read_bytes().decode(encoding).split(ending)
    assert file.newest_first == (order < 0)
    assert sum(a != b for a, b in zip(old, lines, strict=True)) == 9
    shorter = file.written({"p": file.tables["p"][:15]}).decode(encoding).split(ending)
    assert shorter == (old[:17] + old[22:] if order > 0 else old[:2] + old[7:])


@pytest.mark.skipif(not os.environ.get("REPLICATE_FORMATS"), reason="needs REPLICATE_FORMATS")
def test_the_vendors_exports_survive():
    checked_files = 0
    for path in sorted(Path(os.environ["REPLICATE_FORMATS"]).rglob("*.*")):
        try:
            rows = sum(map(len, PriceFile(path, checked({})).tables.values()))
        except ReplicateError:  # a workbook, or one that needs an option
            continue
        if rows <= 3000:
            check_round_trip(path, upward=bool(checked_files % 2))
            checked_files += 1
    assert checked_files >= 10


def test_a_packed_file_is_refused(price_file):
    Path("p.gz").write_bytes(gzip.compress(price_file.read_bytes()))
    with pytest.raises(ReplicateError, match=r"p\.gz: is not plain text"):
        PriceFile("p.gz", checked({}))
