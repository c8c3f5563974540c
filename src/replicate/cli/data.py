"""``replicate data``: fetch the papers' price files, and show how a file is read."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from replicate.prices.read import Reading

app = typer.Typer(
    help="Fetch the papers' prices, or check a file of your own.", no_args_is_help=True
)

# Named, so that every command that reads a file can offer the same options.
DateOrderOption = Annotated[
    str | None,
    typer.Option(metavar="dmy|mdy|ymd", help="How to read 01/02/2024, if the file leaves it open."),
]
DecimalOption = Annotated[
    str | None,
    typer.Option(metavar=".|,", help="The decimal mark in 1.234, if the file leaves it open."),
]
EncodingOption = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The text's encoding, if it is not recognised."),
]


@app.command()
def fetch(
    to: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A folder to fill in place of the cache, for a class."),
    ] = None,
) -> None:
    """Download every pinned price file, and check its checksum."""
    from replicate.prices.download import fetch_all

    folder = fetch_all(to, on_file=lambda pin: typer.echo(f"{pin.series} ({pin.role})"))
    typer.echo(f"Every file is in {folder}")
    if to is not None:
        typer.echo(f"To use them, set REPLICATE_DATA to {folder.resolve()}")


@app.command()
def show(
    file: Annotated[Path, typer.Argument(help="A text file or spreadsheet of prices.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    date_order: DateOrderOption = None,
    decimal: DecimalOption = None,
    encoding: EncodingOption = None,
) -> None:
    """Say how a file is read: its dates, its columns, and what is left out."""
    from replicate.prices.read import inspect_prices

    summary = _summary(
        inspect_prices(file, date_order=date_order, decimal=decimal, encoding=encoding)
    )
    typer.echo(json.dumps(summary, indent=2) if as_json else "\n".join(_lines(summary)))


def _summary(reading: "Reading") -> dict[str, Any]:
    from replicate.prices.table import date_format

    close = reading.prices["close"]
    spelling = date_format(close.index)
    return {
        "rows": len(close),
        "first": close.index[0].strftime(spelling),
        "last": close.index[-1].strftime(spelling),
        "first_close": float(close.iloc[0]),
        "last_close": float(close.iloc[-1]),
        "columns": reading.columns,
        "left_out": [note._asdict() for note in reading.left_out],
    }


def _lines(summary: dict[str, Any]) -> list[str]:
    from replicate.prices.cells import listed, quoted

    lines = [
        f"Rows      {summary['rows']:,}",
        f"First     {summary['first']}  close {summary['first_close']}",
        f"Last      {summary['last']}  close {summary['last_close']}",
        "Columns",
        *(f"  {name:<15} from {quoted(label)}" for name, label in summary["columns"].items()),
        "Left out" if summary["left_out"] else "Nothing is left out",
    ]
    columns: dict[str, list[str]] = {}
    for note in summary["left_out"]:
        if rows := note["rows"]:
            count = "row" if len(rows) == 1 else f"{len(rows):,} rows,"
            numbers = ", ".join(map(str, rows[:5])) + (", ..." if len(rows) > 5 else "")
            lines.append(f"  {count} {numbers}: {note['reason']}")
        else:
            columns.setdefault(note["reason"], []).append(note["column"])
    for reason, labels in columns.items():
        lines.append(f"  column{'s' if len(labels) > 1 else ''} {listed(labels)}: {reason}")
    return lines
