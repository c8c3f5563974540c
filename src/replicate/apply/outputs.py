"""Write results into a folder that may hold other people's files."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path

from replicate.atomic import write_whole
from replicate.errors import ReplicateError

CHECKSUMS = ".replicate-outputs.json"


def _checksums(out: Path) -> dict[str, str]:
    try:
        return dict(json.loads((out / CHECKSUMS).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def is_ours(path: Path) -> bool:
    """Whether we wrote the file, and nobody has changed it since."""
    checksum = _checksums(path.parent).get(path.name)
    if checksum is None or not path.is_file():
        return False
    return hashlib.sha256(path.read_bytes()).hexdigest() == checksum


def check_free(out: Path, names: Iterable[str], inputs: Iterable[Path] = ()) -> None:
    """Refuse names that are taken. Call it before the work too, so that none is wasted."""
    if any(folder.is_file() for folder in (out, *out.parents)):
        raise ReplicateError(f"{out} cannot be a folder; choose another --out")
    read = {path.expanduser().resolve() for path in inputs}
    for path in (out / name for name in names):
        if path.resolve() in read:
            raise ReplicateError(f"{path} is one of the inputs; choose another --out")
        if (path.exists() or path.is_symlink()) and not is_ours(path):
            raise ReplicateError(
                f"{path} is not replicate's, or has been edited; move it, or choose another --out"
            )


def write_outputs(out: Path, texts: Mapping[str, str]) -> list[Path]:
    check_free(out, texts)
    for name, text in texts.items():
        content = text.encode(errors="replace")  # a file's name need not be valid Unicode
        checksums = _checksums(out) | {name: hashlib.sha256(content).hexdigest()}
        write_whole(out / name, content)
        write_whole(out / CHECKSUMS, json.dumps(checksums, indent=0).encode())
    return [out / name for name in texts]
