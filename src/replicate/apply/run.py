"""One paper's method on a user's prices."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from replicate.apply.inputs import Sources, as_date, chosen_method, each_source, named_prices
from replicate.apply.outcome import Outcome, SeriesOutcome
from replicate.apply.outputs import check_free, write_outputs
from replicate.apply.report import html_report
from replicate.apply.trial import Trial
from replicate.errors import ReplicateError
from replicate.evaluation.scoring import on_shared_dates
from replicate.evaluation.skill import compare
from replicate.figures.exhibit import as_csv
from replicate.models.baselines import baselines
from replicate.runs import stream_runs
from replicate.studies.dataset import YAHOO
from replicate.studies.paper import find_paper

SERIES_WORTH_WORKERS = 3
"""Starting the workers costs about as much as one series does."""


def run(
    slug: str,
    prices: Sources = (),
    *,
    tickers: str | Sequence[str] = (),
    test_start: str | date | None = None,
    settings: Mapping[str, Any] | None = None,
    out: str | PathLike[str] | None = None,
    date_order: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> Outcome:
    """Walk one paper's method forward through your prices, beside the baselines.

    Parameters
    ----------
    slug : {"lms", "wavelet", "esn", "lssvr", "ga"}
        The method. ``esn`` learns from all the series together; the others take each alone.
    prices : path or DataFrame, or a list or dict of them
        A DataFrame is indexed by date and has a ``close``. A dict's keys name the series.
    tickers : str or list of str, optional
        Yahoo tickers, for ten years of daily bars each.
    test_start : str or date, optional
        The first date to forecast. By default the last fifth of the rows is tested.
    settings : dict, optional
        Changes to the method's settings. Any that look ahead get no verdict.
    out : path, optional
        A folder for ``SLUG-forecasts.csv`` and ``SLUG-report.html``.
    date_order, decimal, encoding : str, optional
        As for `read_prices`.

    Returns
    -------
    Outcome
        Print it for the report, or read its ``series``, ``forecasts`` and ``as_dict()``.

    Examples
    --------
    >>> from replicate.prices.sample import sample_prices
    >>> outcome = run("ga", {"NASDAQ": sample_prices("NASDAQ")}, test_start="2018-10-01")
    >>> outcome.series["NASDAQ"].scope
    '63 forecasts of the close, one bar ahead, from 2018-10-01 to 2018-12-31.'
    """
    method, start = chosen_method(slug, settings), as_date(test_start)
    reading = {"date_order": date_order, "decimal": decimal, "encoding": encoding}
    files = [Path(s) for _, s in each_source(prices) if isinstance(s, str | PathLike)]
    names = f"{slug}-forecasts.csv", f"{slug}-report.html"
    if out is not None:
        check_free(Path(out), names, files)
    quoted = [f"{YAHOO}{t}" for t in ([tickers] if isinstance(tickers, str) else tickers)]
    tables = named_prices(prices, *quoted, **reading)

    groups = [tables] if method.panel else [{name: table} for name, table in tables.items()]
    trials = [(Trial.of(method, group, start),) for group in groups]
    jobs = 1 if len(trials) < SERIES_WORTH_WORKERS else None
    found = stream_runs(_outcomes, trials, cached=False, jobs=jobs)
    defaults = type(method)()
    outcome = Outcome(
        slug,
        find_paper(slug).name,
        {name: value for name, value in method if value != getattr(defaults, name)},
        {name: one for group in found for name, one in group.items()},
    )
    if out is None:
        return outcome
    texts = dict(zip(names, [as_csv(outcome.forecasts), html_report(outcome)], strict=True))
    return replace(outcome, files=tuple(write_outputs(Path(out), texts)))


def _outcomes(trial: Trial) -> dict[str, SeriesOutcome]:
    protocol, target = trial.protocol(), trial.layout.target
    rivals = {name: trial.baseline(pipeline) for name, pipeline in baselines(target).items()}
    tables = on_shared_dates({protocol: trial.forecasts()} | rivals)
    ends = sorted({table.index[-1] for table in trial.prices.values()})
    try:
        ahead, why_none = pd.concat([trial.after(end) for end in ends]), ""
    except ReplicateError as error:
        ahead, why_none = tables[protocol].iloc[:0], str(error)

    def outcome(name: str) -> SeriesOutcome:
        own = {model: table[table["series"] == name] for model, table in tables.items()}
        own_ahead = ahead[ahead["series"] == name]
        return SeriesOutcome(protocol, target, own, compare(own), own_ahead, why_none)

    return {name: outcome(name) for name in trial.prices}
