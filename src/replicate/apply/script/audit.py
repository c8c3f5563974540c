"""The audit, on a script or a notebook as it stands."""

import ast
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date
from os import PathLike
from typing import Unpack

from replicate.apply.audit_options import (
    REPORT,
    as_list,
    check_counts,
    columns_known_ahead,
    published,
)
from replicate.apply.script.failures import failure_in
from replicate.apply.script.pipeline import Question, ScriptPipeline
from replicate.apply.script.price_file import PriceFile
from replicate.apply.script.program import read_program
from replicate.apply.script.runner import Runner
from replicate.apply.script.score import Judged
from replicate.apply.script.verdict import culprit_of, cuts_for, verdict
from replicate.errors import ReplicateError
from replicate.evaluation.hindsight import hindsight
from replicate.evaluation.leaks import LeakCheck, Probe
from replicate.evaluation.split import as_date
from replicate.outputs import Folder
from replicate.prices.options import ReadOptions, checked
from replicate.prices.table import date_format
from replicate.prices.wording import listed
from replicate.report.script_findings import Line, ScriptFindings

CUTS, TIMEOUT = 6, 900.0
File = str | PathLike[str]


def audit_script(
    program: File,
    prices: File | Sequence[File],
    forecast: str | None = None,
    actual: str | None = None,
    *,
    python: File | None = None,
    horizon: int | None = None,
    known: Sequence[str] = (),
    known_ahead: Sequence[str] = (),
    test_start: str | date | None = None,
    cuts: int | None = None,
    worth: int | None = None,
    timeout: float | None = None,
    out: File | None = None,
    progress: Callable[[int], None] | None = None,
    **reading: Unpack[ReadOptions],
) -> ScriptFindings:
    """Find out whether a script or a notebook looks ahead, and on which line, with no edit to it.

    Parameters
    ----------
    program : path
        A ``.py`` or ``.ipynb`` file. It runs many times, each in a scratch copy of its folder.
    prices : path, or a list of them
        The text files of prices that it reads.
    forecast : str
        An expression for its forecasts, such as ``"y_pred"``. Without it, the error lists some.
    actual : str, optional
        An expression for what they forecast, row for row. By default, what it scores them against.
    python : path, optional
        The Python to run it in, which does not need this package.
    horizon : int, optional
        Rows from an origin to the day that is forecast, if the program does not show it.
    known : list of str, optional
        Ready-made columns, or other data files, that hold nothing of the future.
    known_ahead : list of str, optional
        Columns whose value for the next row is known at each origin, such as the open.
    test_start : str or date, optional
        Leave out the forecasts for earlier dates, such as those of the training rows.
    cuts : int, optional
        Origins after which to rewrite the future; by default 6.
    worth : int, optional
        If it leaks, how many forecasts to make again without their future, at one run each.
    timeout : float, optional
        Seconds that one run may take; by default 900.
    out : path, optional
        A folder for ``audit-report.html``.
    progress : callable, optional
        Called with the number of runs made, after each.
    **reading
        The options of `read_prices`, but for ``start`` and ``end``.

    Raises
    ------
    ReplicateError
        If the program fails on the real prices before its forecasts are made.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from replicate import sample_prices
    >>> code = '''import pandas as pd
    ... close = pd.read_csv("prices.csv")["close"]
    ... smooth = close.rolling(5, center=True).mean()
    ... guess = smooth.shift()'''
    >>> with TemporaryDirectory() as folder:
    ...     _ = Path(folder, "smooth.py").write_text(code)
    ...     sample_prices("NASDAQ")[-300:].to_csv(f"{folder}/prices.csv")
    ...     found = audit_script(f"{folder}/smooth.py", f"{folder}/prices.csv", "guess", "close")
    >>> found.leaks, found.line, found.kind
    (True, 3, 'centred')
    """
    check_counts(cuts=(cuts, 1), worth=(worth, 0), horizon=(horizon, 1))
    for option, expression in (("--forecast", forecast), ("--actual", actual)):
        _check_expression(option, expression)
    if (options := checked(reading)).start or options.end:
        raise ReplicateError("a program reads its whole file, so --start and --end do not apply")
    if out is not None:
        Folder(out).check_free([REPORT])
    source = read_program(program)
    paths = [prices] if isinstance(prices, str | PathLike) else prices
    files = [PriceFile(path, options) for path in paths]
    names = [name for file in files for name in file.tables]
    if not names or len(set(names)) < len(names):
        raise ReplicateError("name one price file or more, and no two series alike")
    present = [c for f in files for table in f.tables.values() for c in (*table, *f.text_columns)]
    ahead = columns_known_ahead(as_list(known_ahead), list(dict.fromkeys(present)))
    question = Question(forecast, actual, horizon, as_date(test_start), as_list(known), ahead)
    runner = Runner(source, files, python, timeout or TIMEOUT, progress)
    pipeline = ScriptPipeline(runner, question)
    _refuse_idle_options(pipeline)

    chosen = cuts_for(pipeline, cuts or CUTS)
    findings = _findings(pipeline, verdict(pipeline, chosen), len(chosen))
    try:
        judged = Judged(pipeline)
        findings = replace(findings, forecasts=judged.table())
    except ReplicateError as error:
        findings = replace(findings, why_no_score=str(error))
    else:
        if findings.leaks and worth:
            found = hindsight(Probe(judged, pipeline.task), findings.forecasts, worth)
            findings = replace(findings, hindsight=found, asked_worth=True)
    return published(replace(findings, runs=runner.runs), out)


def _check_expression(option: str, expression: str | None) -> None:
    try:
        ast.parse("0" if expression is None else expression, mode="eval")
    except (SyntaxError, ValueError):
        raise ReplicateError(f"{option} takes a Python expression, not {expression!r}") from None


def _refuse_idle_options(pipeline: ScriptPipeline) -> None:
    """Whatever would let a check pass without testing anything."""
    answer, dating, question = pipeline.real.answer, pipeline.dating, pipeline.question
    unread = [f.path.name for f in pipeline.runner.files if str(f.path) not in answer["read"]]
    if len(unread) == len(pipeline.runner.files) and answer["read"] and not answer["downloaded"]:
        raise ReplicateError(
            f"the program reads {listed(sorted(answer['read']))}, and not {listed(unread)}"
        )
    if not dating and (question.test_start or question.horizon):
        raise ReplicateError("--test-start and --horizon need forecasts that can be dated")
    if dating and dating.match and dating.match.quantity.column in question.known_ahead:
        raise ReplicateError(
            f"the {dating.match.quantity.column} is what it forecasts, so it is not known ahead"
        )


def _reads_only_the_open_early(pipeline: ScriptPipeline, check: LeakCheck) -> bool:
    columns = {column for table in pipeline.prices.values() for column in table}
    probe = Probe(pipeline, pipeline.task)
    dated = pipeline.dating and "open" in columns
    return bool(dated) and not probe.leaks_through(columns - {"open"}, check.cut)


def _findings(pipeline: ScriptPipeline, check: LeakCheck, cuts: int) -> ScriptFindings:
    program, dating, answer = pipeline.runner.program, pipeline.dating, pipeline.real.answer
    line = None
    if check.leaks and (culprit := culprit_of(pipeline, check)):
        cell, number, kind = culprit
        place, text = program.place(cell, number), program.text(cell, number)
        line = Line(cell + 1 if program.is_notebook else None, number, place, text, kind)
        if kind == "same day" and _reads_only_the_open_early(pipeline, check):
            check = check._replace(columns=("open",))
    notes = []
    if answer["failure"]:
        notes.append(f"After its forecasts were made, {failure_in(answer, program)}.")
    if places := [program.place(*each) for each in answer["passed_over"]]:
        which = "; ".join(places[:5]) + "; ..." * (len(places) > 5)
        notes.append(f"Lines that only show something failed, and were passed over: {which}.")
    if program.skips_shell_lines:
        notes.append("Shell lines and cells in other languages were not run.")
    return ScriptFindings(
        check=check,
        where=line,
        cuts=cuts,
        origins=int(pipeline.checked.sum()),
        actual=pipeline.actual,
        target=dating.match.quantity if dating and dating.match else None,
        horizon=dating and dating.horizon,
        date_format=date_format(pipeline.calendar),
        notes=notes,
    )
