"""One model over a folder of price files."""

import hashlib
import heapq
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date
from operator import itemgetter
from os import PathLike
from pathlib import Path
from pickle import PicklingError
from typing import Any, Unpack

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control

from replicate.apply.adapter import Adapter
from replicate.apply.journal import Journal, Row, packed, unpacked
from replicate.apply.market import content_of, price_files
from replicate.apply.model_file import ModelFile
from replicate.apply.subject import Model, Subject, subject_of
from replicate.cache import Keys
from replicate.errors import ReplicateError
from replicate.evaluation.answers import bets_in, worth
from replicate.evaluation.metrics import hit_rate, relative_rmse
from replicate.evaluation.pool import Pool
from replicate.evaluation.skill import LEVEL, against_last_price, window_ratios
from replicate.evaluation.split import as_date
from replicate.evaluation.trading import check_cost
from replicate.figures.exhibit import as_csv
from replicate.outputs import Folder
from replicate.prices.intake import Series, take_in
from replicate.prices.options import checked
from replicate.prices.read import ReadOptions
from replicate.prices.table import date_format
from replicate.report.market import MarketReport
from replicate.report.page import html_file
from replicate.report.words import LOOKS_AHEAD, WHY_NO_VERDICT, note_lines
from replicate.runs import job_count, stream_runs

COLUMNS = {
    "file": "str",
    "protocol": "str",
    "test_start": "str",
    "test_end": "str",
    "origins": "Int64",
    "relative_rmse": "float",
    "hit_rate": "float",
    "p_value": "float",
    "q_value": "float",
    "skill": "str",
    "error": "str",
    "series": "str",
    "notes": "str",
    "median_ratio": "float",
    "windows_won": "Int64",
    "windows": "Int64",
    "informative": "boolean",
    "information_p_value": "float",
    "information_q_value": "float",
    "rank_correlation": "float",
    "gain": "float",
    "break_even_bp": "float",
    "gain_at_open": "float",
    "break_even_at_open_bp": "float",
    "turnover": "float",
}
AFTER_COST = dict.fromkeys(["gain_after_cost", "gain_at_open_after_cost"], "float")


@dataclass(frozen=True)
class _Job:
    """All that a file's row depends on, but for the file."""

    subject: Subject
    test_start: pd.Timestamp | None
    reading: ReadOptions

    def key(self) -> str | None:
        """A function from a Python session has none: nothing can tell whether it was changed."""
        job, pipeline = self, self.subject.pipeline
        if isinstance(pipeline, Adapter) and isinstance(file := pipeline.forecast, ModelFile):
            code: Any = file.sources
            job = replace(self, subject=replace(self.subject, pipeline=code))
        key = Keys().of(job)
        return key.name if key else None


def _row_key(job: str | None, name: str, content: bytes) -> str:
    return hashlib.sha256(ascii((job, name)).encode() + content).hexdigest()


def sweep(
    slug: Model,
    folder: str | PathLike[str],
    *,
    test_start: str | date | None = None,
    settings: Mapping[str, Any] | None = None,
    cost: float | None = None,
    out: str | PathLike[str] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[int, int], None] | None = None,
    **reading: Unpack[ReadOptions],
) -> pd.DataFrame:
    """Test one model on every price file in a folder, and on them all as one market.

    Parameters
    ----------
    slug : str, callable or regressor
        As for `run`. It takes each file alone.
    folder : path
        Its subfolders and links are read too, and hidden files are not.
    test_start, settings, cost
        As for `run`.
    out : path, optional
        A folder for ``SLUG-sweep.csv`` and ``SLUG-sweep.html``. With one, a stopped sweep goes on
        where it stopped.
    jobs : int, optional
        Local workers; by default one a core.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers do the work instead.
    progress : callable, optional
        Called with the number of files done and the number in all.
    **reading
        The options of `read_prices`.

    Returns
    -------
    DataFrame
        A row a series. ``q_value`` is ``p_value`` after Benjamini and Hochberg's adjustment, and
        decides ``skill``. A file that cannot be used has only an ``error``. Its
        ``attrs["market"]`` holds the three answers for the market as a whole.

    Examples
    --------
    >>> from replicate.prices.sample import sample_prices
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     sample_prices("NASDAQ").to_csv(Path(folder, "nasdaq.csv"))
    ...     table = sweep("lms", folder, jobs=1)
    >>> table[["file", "origins"]]
             file  origins
    0  nasdaq.csv       50
    """
    if jobs is not None and (jobs < 1 or scheduler):
        raise ReplicateError("jobs counts local workers: give 1 or more, and no scheduler with it")
    check_cost(cost)
    checked(reading)  # once, and not for every file
    job = _Job(subject_of(slug, settings), as_date(test_start), reading)
    files = price_files(Path(folder).expanduser())
    names = [f"{job.subject.slug}-sweep.{kind}" for kind in ("csv", "html")]
    results, key = None if out is None else Folder(out), job.key() if out is not None else None
    if results:
        results.check_free(names)

    journal = Journal(results if key else None, job.subject.slug)
    contents = ((file, content_of(path)) for file, path in files.items() if key)
    done = journal.places({_row_key(key, f, c) for f, c in contents if isinstance(c, bytes)})
    waiting = [file for file in files if file not in done]
    tell = progress or (lambda done, total: None)
    tell(len(done), len(files))

    # Generators, so that only the files on their way to a worker, or from one, are in memory.
    def fresh() -> Iterator[Row]:
        calls = ((job, key, file, content_of(files[file])) for file in waiting)
        workers = min(jobs or job_count(), len(waiting))
        entries = stream_runs(_row, calls, jobs=workers, scheduler=scheduler) if waiting else ()
        for count, entry in enumerate(entries, len(done) + 1):
            # A failure may be the machine's, so it is tried again.
            if not all("error" in one for one in entry["rows"]):
                journal.add(entry)
            tell(count, len(files))
            yield entry

    resumed = (journal.read(done[file]) for file in files if file in done)
    entries = heapq.merge(resumed, fresh(), key=itemgetter("file"))
    found = ({"file": entry["file"]} | one for entry in entries for one in entry["rows"])
    try:
        report = _report(job.subject, found, cost)
    except PicklingError as error:
        raise ReplicateError("this model cannot be sent to workers; give jobs=1") from error
    table = report.table
    if results and table["error"].isna().any():  # with nothing scored, an earlier table stays
        written = results.write(dict(zip(names, [as_csv(table), html_file(report)], strict=True)))
        table.attrs["file"], table.attrs["report"] = map(str, written)
        if job.subject.is_own:  # it may read files, or import code, that the key does not cover
            journal.close()
    return table


def _report(subject: Subject, found: Iterable[Row], cost: float | None) -> MarketReport:
    columns, rows = COLUMNS | (AFTER_COST if cost is not None else {}), []
    with Pool() as pool:
        for row in found:
            if bets := tuple(map(unpacked, row.pop("bets", ()))):
                if cost is not None:  # here, so that another cost reuses every finished file
                    row |= worth(bets).row(cost)
                if row["protocol"] not in WHY_NO_VERDICT:
                    pool.add(bets)
            rows.append([row.get(name) for name in columns])
        table = with_verdicts(pd.DataFrame(rows, columns=list(columns)).astype(columns))
        trusted = pool.series > 1 and not table["protocol"].eq(LOOKS_AHEAD).any()
        market = pool.answers(subject.layout.test) if trusted else None
    report = MarketReport(subject.name, table, market, cost)
    table.attrs["market"] = report.as_dict()
    return report


def _row(job: _Job, key: str | None, name: str, content: bytes | str) -> Row:
    """A file's entry in the journal, with a row for each of its series."""
    if isinstance(content, str):
        return {"file": name, "rows": [{"error": content}]}
    entry = {"file": name, "key": _row_key(key, name, content)}
    try:
        found = take_in([content], needs=job.subject.needs, **job.reading)
    except Exception as error:
        return entry | {"rows": [_failure(error)]}
    rows = []
    for ticker, series in found.items():
        try:
            row = _scores(job, series)
        except Exception as error:
            row = _failure(error)
        rows.append(row | {"series": ticker if len(found) > 1 else None})
    return entry | {"rows": rows}


def _failure(error: Exception) -> Row:
    """One strange file must not stop thousands."""
    kind = "" if isinstance(error, ReplicateError) else f"{type(error).__name__}: "
    return {"error": " ".join(f"{kind}{error}".split())}


def _scores(job: _Job, series: Series) -> Row:
    found = job.subject.walk({"the file": job.subject.bars(series)}, job.test_start)
    table, spelling = found.trial.table, date_format(series.prices.index)
    ratios, bets = window_ratios(table), bets_in(found.trial)
    return worth(bets).row() | {
        "bets": [packed(version) for version in bets],
        "protocol": job.subject.protocol_of(found),
        "test_start": table["date"].min().strftime(spelling),
        "test_end": table["date"].max().strftime(spelling),
        "origins": table["origin"].nunique(),
        "relative_rmse": relative_rmse(table),
        "hit_rate": hit_rate(table),
        "p_value": against_last_price(*found.trial)[1],
        "median_ratio": float(ratios.median()),
        "windows_won": int((ratios < 1).sum()),
        "windows": len(ratios),
        "notes": " ".join(note_lines(series.notes)) or None,
    }


def with_verdicts(table: pd.DataFrame) -> pd.DataFrame:
    """Fill in the q-values and the verdicts, for the files whose tests can be trusted.

    Wins and losses are adjusted apart. Taken together, a method's many sure losses would loosen
    the threshold until its chance wins passed too.
    """
    table = table.copy()
    if (table["protocol"] == LOOKS_AHEAD).any():  # the model is the same for every file
        table.loc[table["protocol"].notna(), "protocol"] = LOOKS_AHEAD
    suspect = table["protocol"].isin(WHY_NO_VERDICT)
    table.loc[suspect, "informative":] = np.nan
    if (tested := table["information_p_value"].notna()).any():
        q = false_discovery_control(table.loc[tested, "information_p_value"])
        table.loc[tested, "information_q_value"], table.loc[tested, "informative"] = q, q < LEVEL
    tested = ~suspect & table["p_value"].notna()
    table["p_value"] = table["p_value"].where(tested)
    if tested.any():
        p, wins = table.loc[tested, "p_value"], table.loc[tested, "relative_rmse"] < 1
        as_win, as_loss = (false_discovery_control(p.where(side, 1)) for side in (wins, ~wins))
        table.loc[tested, "q_value"] = q = np.where(wins, as_win, as_loss)
        table.loc[tested, "skill"] = np.select(
            [q >= LEVEL, wins], ["no different", "better"], "worse"
        )
    return table
