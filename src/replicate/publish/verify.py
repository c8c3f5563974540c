"""``replicate verify``: does a build give the recorded numbers and verdicts?"""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from replicate.errors import ReplicateError
from replicate.places import PACKAGE
from replicate.publish.results import Results, chapter_names, recorded_path

RELATIVE_TOLERANCE = 1e-3
ABSOLUTE_TOLERANCE = 1e-5
"""LAPACK and the optimisers built on it differ in their last digits from one CPU to another."""


def built_results(out: Path, slugs: Sequence[str] = ()) -> dict[str, Results]:
    """The results of a canonical build, of the chapters named or else of all."""
    results = {}
    for slug in chapter_names(slugs):
        path = out / "results" / f"{slug}.json"
        if not path.exists():
            raise ReplicateError(f"{path} is missing; run `replicate build --data papers` first")
        results[slug] = Results.read(path)
        if reasons := "; ".join(results[slug].departures):
            raise ReplicateError(
                f"only a canonical build can be verified, and {slug} is not: {reasons}"
            )
    return results


def edited_since(out: Path, slug: str) -> list[Path]:
    """The code and the paper's files that are newer than the chapter's build."""
    built, record = (out / "results" / f"{slug}.json").stat().st_mtime, recorded_path(slug)
    files = [*record.parent.glob("*.*"), *PACKAGE.rglob("*.py")]
    return [file for file in files if file.suffix != ".json" and file.stat().st_mtime > built]


def _flat(results: Results) -> dict[str, Any]:
    flat: dict[str, Any] = {"skill": results.skill, "exhibits": sorted(results.exhibits)}
    for name, claim in results.claims.items():
        flat |= {f"{name} {p}": getattr(claim, p) for p in ("published", "measured", "verdict")}
        if results.format > 1:
            flat |= {f"{name} {part}": value for part, value in claim.parts.items()}
            more = ("with_no_skill", "verdict_with_no_skill", "readings", "same_verdict")
            flat |= {f"{name} {part}": getattr(claim, part) for part in more}
    flat |= {".".join(names): value for names, value in results.cells()}
    return flat | {f"setting {name}": value for name, value in results.settings.items()}


def _agree(built: Any, recorded: Any) -> bool:
    if isinstance(built, float) and isinstance(recorded, float):
        return math.isclose(built, recorded, rel_tol=RELATIVE_TOLERANCE, abs_tol=ABSOLUTE_TOLERANCE)
    return built == recorded


def differences(slug: str, results: Results) -> list[str]:
    """One line for each number or verdict that has moved."""
    if not recorded_path(slug).exists():
        return [f"{slug}: nothing is recorded; run `replicate verify --record`"]
    record = Results.read(recorded_path(slug))
    built, recorded = _flat(results), _flat(record)
    # The formats name most numbers differently, so across them only the shared names can be held.
    same = results.format == record.format
    names = [name for name in built | recorded if same or (name in built and name in recorded)]
    return [
        f"{slug}: {name} is {built.get(name, 'missing')}, recorded {recorded.get(name, 'missing')}"
        for name in names
        if not _agree(built.get(name, "missing"), recorded.get(name, "missing"))
    ]
