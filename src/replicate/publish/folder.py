"""Move a finished build into the output folder, touching only files that a build wrote."""

import json
import signal
from collections.abc import Iterable
from pathlib import Path

from replicate.atomic import write_whole
from replicate.errors import ReplicateError

MANIFEST = ".replicate-files.json"


def _written(out: Path) -> set[str]:
    manifest = out / MANIFEST
    return set(json.loads(manifest.read_bytes())) if manifest.exists() else set()


def _note(out: Path, names: set[str]) -> None:
    write_whole(out / MANIFEST, json.dumps(sorted(names), indent=0).encode())


def refuse_to_overwrite(out: Path, names: Iterable[str]) -> None:
    for name in sorted(set(names) - _written(out)):
        if (out / name).exists():
            raise ReplicateError(
                f"{out / name} is not from a build; move it, or choose another --out"
            )


def install(staged: Path, out: Path) -> None:
    """``staged`` must be on the same disk as ``out``: the files are renamed, in a moment."""
    new = {path.relative_to(staged).as_posix() for path in staged.rglob("*") if path.is_file()}
    refuse_to_overwrite(out, new)
    old = _written(out)
    handlers = {s: signal.signal(s, signal.SIG_IGN) for s in (signal.SIGINT, signal.SIGTERM)}
    try:
        _note(out, old | new)
        for name in new:
            (out / name).parent.mkdir(parents=True, exist_ok=True)
            (staged / name).replace(out / name)
        for name in old - new:
            (out / name).unlink(missing_ok=True)
        _note(out, new)
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
