"""Write a file so that readers see all of it or none."""

from pathlib import Path
from uuid import uuid4


def write_whole(target: Path, content: bytes) -> None:
    """Write beside the target and rename, making the folders on the way."""
    target.parent.mkdir(parents=True, exist_ok=True)
    # Not mkstemp, whose files only their owner can read: a class shares its data folder.
    partial = target.with_name(f".{uuid4().hex}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
