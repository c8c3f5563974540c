"""The options that the audits of a function and of a script share."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from os import PathLike
from typing import TypeVar

from replicate.errors import ReplicateError
from replicate.outputs import Folder
from replicate.prices.names import meaning
from replicate.prices.wording import listed
from replicate.report.findings import Findings
from replicate.report.page import html_file
from replicate.report.script_findings import ScriptFindings

REPORT = "audit-report.html"
F = TypeVar("F", Findings, ScriptFindings)


def check_counts(**counts: tuple[int | None, int]) -> None:
    """Each is a value and the least that it may be."""
    for label, (count, least) in counts.items():
        if count is not None and (not isinstance(count, Integral) or count < least):
            raise ReplicateError(f"{label} is a whole number from {least} up, not {count!r}")


def as_list(names: Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def columns_known_ahead(names: Sequence[str], present: Sequence[str]) -> list[str]:
    """As the tables call them: a price column has one name, whatever the file's word for it."""
    found = [name if name in present else meaning(name) or name for name in names]
    if absent := [name for name in found if name not in present]:
        raise ReplicateError(f"there is no column {listed(absent)}, only {listed(present)}")
    if {"close", "adjusted_close"} & set(found):
        raise ReplicateError("with the close known ahead, there would be nothing left to check")
    return found


def published(findings: F, out: str | PathLike[str] | None) -> F:
    if out is None:
        return findings
    return replace(findings, files=tuple(Folder(out).write({REPORT: html_file(findings)})))
