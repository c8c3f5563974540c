"""One model on a reader's prices, beside the baselines."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from replicate.apply.subject import Model, Subject, subject_of
from replicate.errors import ReplicateError
from replicate.evaluation.answers import compare, rows
from replicate.evaluation.audit import Audit
from replicate.evaluation.metrics import error_scores
from replicate.evaluation.scoring import backtest, on_shared_dates
from replicate.evaluation.split import as_date
from replicate.evaluation.trading import check_cost
from replicate.evaluation.trial import trial
from replicate.evaluation.windows import next_step, walk_forward
from replicate.figures.exhibit import as_csv
from replicate.figures.style import label
from replicate.models.baselines import baseline_layout, baselines
from replicate.outputs import Folder
from replicate.prices.intake import Series, Sources, each_source, take_in
from replicate.prices.read import ReadOptions
from replicate.report.outcome import Outcome, SeriesOutcome
from replicate.report.page import html_file
from replicate.runs import job_count, sparing, stream_runs

SERIES_WORTH_WORKERS = 3
"""Starting the workers costs about as much as one series does."""


def run(
    slug: Model,
    prices: Sources = (),
    *,
    tickers: str | Sequence[str] = (),
    test_start: str | date | None = None,
    settings: Mapping[str, Any] | None = None,
    cost: float | None = None,
    out: str | PathLike[str] | None = None,
    **reading: Unpack[ReadOptions],
) -> Outcome:
    """Walk a paper's method or your own model forward through your prices, beside the baselines.

    Parameters
    ----------
    slug : str, callable or regressor
        ``"lms"``, ``"wavelet"``, ``"esn"``, ``"lssvr"`` or ``"ga"``; or a model of your own, as
        for `audit`. ``esn`` learns from all the series together; the others take each alone.
    prices : path or DataFrame, or a list or dict of them
        In any form that `read_prices` takes, or with several series in one. A dict's keys name
        the series.
    tickers : str or list of str, optional
        Yahoo tickers, for ten years of daily bars each.
    test_start : str or date, optional
        The first date to forecast. By default the last fifth of the rows is tested.
    settings : dict, optional
        Changes to the method's settings, such as ``{"protocol": "repaired"}``. Any model has
        ``refit``, and your own ``train`` and ``lags`` too. Whatever looks ahead gets no verdict.
    cost : float, optional
        Basis points of each trade's value. The gain after that cost is given too.
    out : path, optional
        A folder for ``SLUG-forecasts.csv`` and ``SLUG-report.html``.
    **reading
        The options of `read_prices`.

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> from replicate import sample_prices
    >>> outcome = run(Ridge(), {"NASDAQ": sample_prices("NASDAQ")}, test_start="2018-10-01")
    >>> outcome.series["NASDAQ"].scope
    '63 forecasts of the close, one bar ahead, from 2018-10-01 to 2018-12-31.'
    """
    check_cost(cost)
    subject, start, jobs = subject_of(slug, settings), as_date(test_start), job_count()
    files = [Path(s) for _, s in each_source(prices) if isinstance(s, str | PathLike)]
    names = f"{subject.slug}-forecasts.csv", f"{subject.slug}-report.html"
    if out is not None:
        Folder(out).check_free(names, files)
    tickers = [tickers] if isinstance(tickers, str) else tickers
    tables = take_in(prices, tickers, subject.needs, **reading)

    groups = [tables] if subject.layout.panel else [{name: bars} for name, bars in tables.items()]
    # A reader's own code may not survive pickling.
    here = subject.is_own or len(groups) < SERIES_WORTH_WORKERS
    calls = [(subject, group, start, cost) for group in groups]
    with sparing(jobs):
        found = stream_runs(_outcomes, calls, jobs=1 if here else jobs)
        series = {name: one for group in found for name, one in group.items()}
    outcome = Outcome(subject.slug, subject.name, subject.settings, series)
    if out is None:
        return outcome
    contents = dict(zip(names, [as_csv(outcome.forecasts), html_file(outcome)], strict=True))
    return replace(outcome, files=tuple(Folder(out).write(contents)))


def _outcomes(
    subject: Subject, series: dict[str, Series], test_start: pd.Timestamp | None, cost: float | None
) -> dict[str, SeriesOutcome]:
    prices = {name: subject.bars(one) for name, one in series.items()}
    found = subject.walk(prices, test_start)
    protocol, first = subject.protocol_of(found), found.windows[0]
    assert first.test
    windows = walk_forward(prices, baseline_layout(subject.layout), first.test.first)
    rivals = {label(n): trial(p, windows) for n, p in baselines(first.target).items()}
    try:
        ahead, why_none = _ahead(subject, found), ""
    except ReplicateError as error:
        ahead, why_none = found.trial.table.iloc[:0], str(error)

    def outcome(name: str) -> SeriesOutcome:
        trials = {model: t.of(name) for model, t in ({protocol: found.trial} | rivals).items()}
        own = on_shared_dates({model: each.table for model, each in trials.items()})
        compared = compare(trials)
        return SeriesOutcome(
            protocol,
            first.target,
            own,
            error_scores(own),
            rows(compared),
            compared[protocol].worth,
            cost,
            subject.layout.test,
            found.check,
            series[name].notes,
            ahead[ahead["series"] == name],
            why_none,
        )

    return {name: outcome(name) for name in prices}


def _ahead(subject: Subject, found: Audit) -> pd.DataFrame:
    """The forecasts for the steps after each series ends. An impossible price is left blank."""
    prices, parts = found.windows[0].prices, []
    for end in sorted({bars.index[-1] for bars in prices.values()}):
        task = next_step({name: bars.loc[:end] for name, bars in prices.items()}, subject.layout)
        table = backtest(found.pipeline, [task]).table
        parts.append(table[table["series"].map(lambda name: prices[name].index[-1]) == end])
    ahead = pd.concat(parts)
    possible = ahead["forecast"].between(0, float("inf"), inclusive="neither")
    return ahead.assign(forecast=ahead["forecast"].where(possible))
