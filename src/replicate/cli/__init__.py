"""The ``replicate`` command. Each command imports what it needs, so that ``--help`` is instant."""

import logging
import signal
import sys
from io import TextIOWrapper
from typing import Any

import typer
from typer.core import TyperGroup

from replicate.cli import apply, book, data, exercises
from replicate.errors import ReplicateError
from replicate.processes import collect_garbage_rarely
from replicate.text import printable


class _OneLineErrors(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it too cleans up
        collect_garbage_rarely()
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, TextIOWrapper):  # a pipe may have no letter for a user's name
                stream.reconfigure(errors="backslashreplace")
        logging.getLogger("replicate").handlers = [logging.StreamHandler()]
        try:
            return super().invoke(ctx)
        except (ReplicateError, OSError, MemoryError) as error:
            message = "\n".join(map(printable, str(error).split("\n")))
            typer.echo(f"error: {message}", err=True)
            raise typer.Exit(2) from error


app = typer.Typer(
    cls=_OneLineErrors,
    help="Replicate five neural stock-forecasting papers, and audit your own forecasts.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.add_typer(book.app)
app.add_typer(exercises.app)
app.add_typer(apply.app)
app.add_typer(data.app, name="data")
