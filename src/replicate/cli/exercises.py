"""``replicate exercises``: the chapters' exercises as notebooks to work in."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def exercises(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to put the notebooks.")],
    solutions: Annotated[
        bool, typer.Option("--solutions", help="Write the teacher's set, with the solutions.")
    ] = False,
) -> None:
    """Write a notebook of exercises for each paper. No existing file is overwritten."""
    from replicate.publish.exercises import write_notebooks

    for path, written in write_notebooks(folder, solutions):
        typer.echo(f"Wrote {path}" if written else f"Skipped {path}: it is already there")
