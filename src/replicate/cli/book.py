"""The commands that build and check the book."""

import os
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()

Slugs = Annotated[list[str] | None, typer.Argument(help="Chapters, such as esn. Default: all.")]
Out = Annotated[Path, typer.Option(help="The build's folder.")]


class Data(StrEnum):
    papers = "papers"
    sample = "sample"


@app.command()
def build(
    slugs: Slugs = None,
    data: Annotated[
        Data | None, typer.Option(help="Default: the papers' prices if they can be had.")
    ] = None,
    draft: Annotated[bool, typer.Option("--draft", help="Few seeds, and no verdicts.")] = False,
    out: Out = Path("_build"),
    jobs: Annotated[int | None, typer.Option(min=1, help="Workers. Default: one a core.")] = None,
    no_cache: Annotated[bool, typer.Option("--no-cache", help="Compute every run afresh.")] = False,
) -> None:
    """Execute the chapters and publish the book as static HTML."""
    from replicate.publish.build import build

    # The chapters' kernels inherit these, and run in another folder.
    if jobs:
        os.environ["REPLICATE_JOBS"] = str(jobs)
    if no_cache:
        os.environ["REPLICATE_NO_CACHE"] = "1"
    for name in ("REPLICATE_DATA", "REPLICATE_CACHE"):
        if os.environ.get(name):
            os.environ[name] = str(Path(os.environ[name]).expanduser().resolve())
    typer.echo(build(slugs or (), data and data.value, draft, out).resolve().as_uri())


@app.command()
def verify(
    slugs: Slugs = None,
    out: Out = Path("_build"),
    record: Annotated[bool, typer.Option("--record", help="Rewrite the recorded results.")] = False,
) -> None:
    """Compare a build's numbers and verdicts with the recorded ones. Exit 1 if any moved."""
    from replicate.publish.results import recorded_path
    from replicate.publish.verify import built_results, differences, edited_since

    results = built_results(out, slugs or ())
    if edited := [file for slug in results for file in edited_since(out, slug)]:
        typer.echo(f"The build is older than {edited[0]}; build again to check that change.")
    if record:
        for slug, found in results.items():
            found.write(recorded_path(slug))
        typer.echo(f"Recorded {', '.join(results)}.")
        return
    if moved := [line for slug, found in results.items() for line in differences(slug, found)]:
        typer.echo("\n".join(moved))
        raise typer.Exit(1)
    claims = sum(len(found.claims) for found in results.values())
    numbers = sum(1 for found in results.values() for _ in found.cells())
    typer.echo(f"{claims} verdicts and {numbers:,} numbers agree with the record.")


@app.command()
def new(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to start your own book.")],
    slug: Annotated[str, typer.Option(help="A short name for the paper.")] = "average",
) -> None:
    """Start a replication of your own, from a working example. No file is overwritten."""
    from replicate.publish.project import create

    for path in create(folder, slug):
        typer.echo(f"Wrote {path}")
    typer.echo("Run `replicate build` in that folder to publish it.")
