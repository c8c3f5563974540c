"""The commands for a reader's own prices and models: run, audit and sweep."""

import ast
import json
import sys
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

import replicate
from replicate.cli.data import (
    ColumnsOption,
    DateOrderOption,
    DecimalOption,
    EncodingOption,
    EndOption,
    StartOption,
)
from replicate.errors import ReplicateError

app = typer.Typer()

OUT = Path("replicate-out")

Slug = Annotated[
    str, typer.Argument(help="A paper's method, such as esn, or your own as MODEL.py:FUNCTION.")
]
TestStart = Annotated[
    str | None,
    typer.Option(metavar="YYYY-MM-DD", help="The first date tested. Default: the last fifth."),
]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a setting. May be repeated."),
]
Cost = Annotated[
    float | None,
    typer.Option(
        metavar="BP", help="Also give the gain after this cost of a trade, in basis points."
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Out = Annotated[Path, typer.Option(metavar="DIR", help="The folder for the results.")]


def parse_settings(assignments: Iterable[str]) -> dict[str, Any]:
    """``KEY=VALUE`` pairs. A value is a Python literal if it can be, and otherwise text."""
    settings = {}
    for assignment in assignments:
        name, equals, text = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise ReplicateError(f"write a setting as KEY=VALUE, not {assignment!r}")
        try:
            settings[name] = ast.literal_eval(text)
        except (ValueError, SyntaxError, TypeError):
            settings[name] = text
    return settings


class _Answer(NamedTuple):
    text: str
    json: Any = None
    status: int = 0


def _is_program(model: str) -> bool:
    return model.lower().endswith((".py", ".ipynb")) or ":" not in model


def _answer(work: Callable[..., _Answer], model: str, *arguments: Any, **options: Any) -> _Answer:
    """A reader's own code runs in a process of its own."""
    from replicate.cli.apart import apart

    bound = partial(work, model, *arguments, **options)
    return apart(bound) if ":" in model or work is _audit_script else bound()


def _finish(answer: _Answer, as_json: bool = False) -> None:
    typer.echo(json.dumps(answer.json, indent=2) if as_json else answer.text)
    raise typer.Exit(answer.status)


def _run(*arguments: Any, **options: Any) -> _Answer:
    outcome = replicate.run(*arguments, **options)
    return _Answer(repr(outcome), outcome.as_dict())


def _audit(*arguments: Any, **options: Any) -> _Answer:
    found = replicate.audit(*arguments, **options)
    return _Answer(repr(found), found.as_dict(), found.exit_status)


def _audit_script(*arguments: Any, **options: Any) -> _Answer:
    progress = _Progress()
    try:
        found = replicate.audit_script(*arguments, progress=progress.runs, **options)
    finally:
        progress.clear()
    return _Answer(repr(found), found.as_dict(), found.exit_status)


def _refuse(options: dict[str, Any], reason: str) -> None:
    for name in (name for name, value in options.items() if value is not None):
        raise ReplicateError(f"--{name} {reason}")


def _sweep(*arguments: Any, **options: Any) -> _Answer:
    from replicate.report.market import summary

    table = replicate.sweep(*arguments, progress=_Progress(), **options)
    if "file" not in table.attrs:
        raise ReplicateError(f"no file could be scored, so nothing was written\n{summary(table)}")
    files = [table.attrs["file"], table.attrs["report"]]
    written = "".join(f"\nWrote {file}" for file in files)
    return _Answer(summary(table) + written, {"market": table.attrs["market"], "files": files})


@app.command()
def run(
    slug: Slug,
    files: Annotated[list[str] | None, typer.Argument(help="Price files.")] = None,
    ticker: Annotated[
        list[str] | None, typer.Option(metavar="T", help="A Yahoo ticker. May be repeated.")
    ] = None,
    test_start: TestStart = None,
    settings: Settings = None,
    cost: Cost = None,
    as_json: Json = False,
    out: Out = OUT,
    date_order: DateOrderOption = None,
    decimal: DecimalOption = None,
    encoding: EncodingOption = None,
    columns: ColumnsOption = None,
    start: StartOption = None,
    end: EndOption = None,
) -> None:
    """Try a paper's method, or your own model, on your prices, beside the baselines."""
    answer = _answer(
        _run,
        slug,
        files or [],
        tickers=ticker or [],
        test_start=test_start,
        settings=parse_settings(settings or []),
        cost=cost,
        out=out,
        date_order=date_order,
        decimal=decimal,
        encoding=encoding,
        columns=columns,
        start=start,
        end=end,
    )
    _finish(answer, as_json)


@app.command()
def audit(
    pipeline: Annotated[
        str,
        typer.Argument(metavar="CODE", help="SCRIPT.py, NOTEBOOK.ipynb or MODEL.py:FUNCTION."),
    ],
    files: Annotated[list[str], typer.Argument(help="The price files. A function takes one.")],
    forecast: Annotated[
        str | None, typer.Option(metavar="EXPRESSION", help="A script's forecasts, such as y_pred.")
    ] = None,
    actual: Annotated[
        str | None, typer.Option(metavar="EXPRESSION", help="What they forecast, such as y_test.")
    ] = None,
    python: Annotated[
        str | None, typer.Option(metavar="EXE", help="The Python to run a script in.")
    ] = None,
    horizon: Annotated[
        int | None, typer.Option(min=1, help="How many rows ahead a script forecasts.")
    ] = None,
    timeout: Annotated[
        int | None, typer.Option(min=1, help="Seconds for one run of a script. Default: 900.")
    ] = None,
    known: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A ready-made column or file that holds no future."),
    ] = None,
    known_ahead: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="An input known a row early, such as the open."),
    ] = None,
    test_start: Annotated[
        str | None, typer.Option(metavar="YYYY-MM-DD", help="The first date tested.")
    ] = None,
    placebos: Annotated[
        int | None, typer.Option(min=0, help="Paths of noise for a function. Default: 100.")
    ] = None,
    cuts: Annotated[
        int | None, typer.Option(min=1, help="Origins to check. Default: 40, or 6 for a script.")
    ] = None,
    worth: Annotated[
        int | None,
        typer.Option(
            min=0, help="Leaking forecasts to make again honestly. Default: 40, or 0 for a script."
        ),
    ] = None,
    cost: Cost = None,
    as_json: Json = False,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A folder for a report with plots.")
    ] = None,
    date_order: DateOrderOption = None,
    decimal: DecimalOption = None,
    encoding: EncodingOption = None,
    columns: ColumnsOption = None,
    start: StartOption = None,
    end: EndOption = None,
) -> None:
    """Find out whether your code looks ahead. Exit 0 if clean, 1 if it leaks, else 2."""
    options: dict[str, Any] = {"test_start": test_start, "cuts": cuts, "worth": worth, "out": out}
    options |= {"known": known or [], "known_ahead": known_ahead or []}
    options |= {"date_order": date_order, "decimal": decimal, "encoding": encoding}
    options |= {"columns": columns, "start": start, "end": end}
    of_a_function = {"placebos": placebos, "cost": cost}
    of_a_script: dict[str, Any] = {"forecast": forecast, "actual": actual, "python": python}
    of_a_script |= {"horizon": horizon, "timeout": timeout}
    try:
        if _is_program(pipeline):
            _refuse(of_a_function, "is for MODEL.py:FUNCTION, and not for a script")
            answer = _answer(_audit_script, pipeline, files, **options, **of_a_script)
        else:
            _refuse(of_a_script, "is for a script or a notebook, and not for MODEL.py:FUNCTION")
            if len(files) > 1:
                raise ReplicateError("the audit of a function takes one price file")
            answer = _answer(_audit, pipeline, *files, **options, **of_a_function)
    except (Exception, KeyboardInterrupt) as error:  # uncaught, it would exit 1, which means a leak
        said = str(error) if isinstance(error, ReplicateError) else f"the audit stopped: {error!r}"
        if as_json:
            typer.echo(json.dumps({"leaks": None, "skill": None, "error": said}, indent=2))
        raise ReplicateError(said) from None
    _finish(answer, as_json)


@app.command()
def sweep(
    slug: Slug,
    folder: Annotated[Path, typer.Argument(help="A folder of price files, or one file of many.")],
    jobs: Annotated[int | None, typer.Option(min=1, help="Workers. Default: one a core.")] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Use the workers of a Dask cluster.")
    ] = None,
    test_start: TestStart = None,
    settings: Settings = None,
    cost: Cost = None,
    as_json: Json = False,
    out: Out = OUT,
    date_order: DateOrderOption = None,
    decimal: DecimalOption = None,
    encoding: EncodingOption = None,
    columns: ColumnsOption = None,
    start: StartOption = None,
    end: EndOption = None,
) -> None:
    """Test one model on every file in a folder. Run it again to resume."""
    answer = _answer(
        _sweep,
        slug,
        folder,
        test_start=test_start,
        settings=parse_settings(settings or []),
        cost=cost,
        out=out,
        jobs=jobs,
        scheduler=scheduler,
        date_order=date_order,
        decimal=decimal,
        encoding=encoding,
        columns=columns,
        start=start,
        end=end,
    )
    _finish(answer, as_json)


class _Progress:
    """One line that is rewritten on a terminal; in a log, a line every few seconds."""

    def __init__(self) -> None:
        self.live, self.due = sys.stderr.isatty(), 0.0

    def __call__(self, done: int, total: int) -> None:
        self._say(f"{done:,} of {total:,} files done", last=done == total)

    def runs(self, done: int) -> None:
        self.due = self.due or time.monotonic() + 5 * (not self.live)  # a refusal stays one line
        self._say(f"Run {done} done", last=False)

    def clear(self) -> None:
        if self.live:
            print("\r" + " " * 79, end="\r", file=sys.stderr, flush=True)

    def _say(self, text: str, last: bool) -> None:
        if last or time.monotonic() >= self.due:
            self.due = time.monotonic() + (0.1 if self.live else 5)
            print(text, end="\r" if self.live and not last else "\n", file=sys.stderr, flush=True)
