"""The commands for a reader's own prices and models: run, audit and sweep."""

import json
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer

from replicate.cli.data import DateOrderOption, DecimalOption, EncodingOption
from replicate.errors import ReplicateError

app = typer.Typer()

OUT = Path("replicate-out")

Slug = Annotated[str, typer.Argument(help="The method, by its chapter's name, such as esn.")]
TestStart = Annotated[
    str | None,
    typer.Option(metavar="YYYY-MM-DD", help="The first date tested. Default: the last fifth."),
]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a setting. May be repeated."),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Out = Annotated[Path, typer.Option(metavar="DIR", help="The folder for the results.")]


def _say(text: str) -> None:
    """Print, even where the terminal's encoding lacks a character of a user's name."""
    encoding = sys.stdout.encoding or "utf-8"
    typer.echo(text.encode(encoding, "replace").decode(encoding))


@app.command()
def run(
    slug: Slug,
    files: Annotated[list[str] | None, typer.Argument(help="Price files.")] = None,
    ticker: Annotated[
        list[str] | None, typer.Option(metavar="T", help="A Yahoo ticker. May be repeated.")
    ] = None,
    test_start: TestStart = None,
    settings: Settings = None,
    as_json: Json = False,
    out: Out = OUT,
    date_order: DateOrderOption = None,
    decimal: DecimalOption = None,
    encoding: EncodingOption = None,
) -> None:
    """Try one paper's method on your prices, beside the baselines."""
    from replicate.apply.inputs import parse_settings
    from replicate.apply.run import run

    outcome = run(
        slug,
        files or [],
        tickers=ticker or [],
        test_start=test_start,
        settings=parse_settings(settings or []),
        out=out,
        date_order=date_order,
        decimal=decimal,
        encoding=encoding,
    )
    _say(json.dumps(outcome.as_dict(), indent=2) if as_json else repr(outcome))


@app.command()
def audit(
    pipeline: Annotated[
        str, typer.Argument(metavar="MODEL.py:FUNCTION", help="Your forecast(prices, test_start).")
    ],
    file: Annotated[str, typer.Argument(help="A price file.")],
    test_start: TestStart = None,
    placebos: Annotated[
        int | None, typer.Option(min=0, help="Paths of noise. Default: 100, fewer if it is slow.")
    ] = None,
    cuts: Annotated[
        int | None, typer.Option(min=1, help="Origins to check. Default: about ten seconds' worth.")
    ] = None,
    as_json: Json = False,
    date_order: DateOrderOption = None,
    decimal: DecimalOption = None,
    encoding: EncodingOption = None,
) -> None:
    """Find out whether your pipeline looks ahead. Exit 0 if clean, 1 if it leaks, else 2."""
    options = {"test_start": test_start, "placebos": placebos, "cuts": cuts}
    options |= {"date_order": date_order, "decimal": decimal, "encoding": encoding}
    try:
        answer = _audit_apart(pipeline, file, options)
    except (Exception, KeyboardInterrupt) as error:  # uncaught, it would exit 1, which means a leak
        answer = {"error": f"the audit stopped: {error!r}"}
    if "error" in answer:
        if as_json:
            _say(json.dumps({"leaks": None, "skill": None} | answer, indent=2))
        raise ReplicateError(answer["error"])
    _say(json.dumps(answer["json"], indent=2) if as_json else answer["text"])
    raise typer.Exit(answer["status"])


def _audit_apart(pipeline: str, file: str, options: dict[str, Any]) -> dict[str, Any]:
    with TemporaryDirectory() as scratch:
        answer = Path(scratch, "answer.json")
        command = [sys.executable, "-P", "-m", "replicate.apply.audit_process"]
        command += [str(answer), pipeline, file, json.dumps(options)]
        status = subprocess.run(command, stdout=sys.__stderr__).returncode
        if answer.exists():
            return json.loads(answer.read_text())
    return {"error": f"the pipeline's process ended, with status {status}, before the audit did"}


@app.command()
def sweep(
    slug: Slug,
    folder: Annotated[Path, typer.Argument(help="A folder of price files.")],
    jobs: Annotated[int | None, typer.Option(min=1, help="Workers. Default: one a core.")] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Use the workers of a Dask cluster.")
    ] = None,
    test_start: TestStart = None,
    settings: Settings = None,
    out: Out = OUT,
    date_order: DateOrderOption = None,
    decimal: DecimalOption = None,
    encoding: EncodingOption = None,
) -> None:
    """Test one method on every file in a folder. Run it again to resume."""
    from replicate.apply.inputs import parse_settings
    from replicate.apply.sweep import summary, sweep, table_name

    table = sweep(
        slug,
        folder,
        test_start=test_start,
        settings=parse_settings(settings or []),
        out=out,
        jobs=jobs,
        scheduler=scheduler,
        progress=_Progress(),
        date_order=date_order,
        decimal=decimal,
        encoding=encoding,
    )
    _say(f"{summary(table)}\nWrote {out / table_name(slug)}")
    if table["error"].notna().all():
        raise ReplicateError("no file could be scored")


class _Progress:
    """One line that is rewritten on a terminal; in a log, a line every few seconds."""

    def __init__(self) -> None:
        self.live, self.due = sys.stderr.isatty(), 0.0

    def __call__(self, done: int, total: int) -> None:
        if done == total or time.monotonic() >= self.due:
            self.due = time.monotonic() + (0.1 if self.live else 5)
            end = "\r" if self.live and done < total else "\n"
            print(f"{done:,} of {total:,} files done", end=end, file=sys.stderr, flush=True)
