"""A sweep's finished rows, a line each, so that a stopped sweep can go on."""

import json
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from replicate.atomic import write_whole

Row = dict[str, Any]


class Journal:
    """With no path, it remembers nothing."""

    def __init__(self, path: Path | None) -> None:
        self.path = path

    def resume(self, keys: Collection[str]) -> dict[str, Row]:
        """The rows with these keys, by file name. The journal forgets all others."""
        if self.path is None:
            return {}
        rows = {}
        for line in self.path.read_bytes().splitlines() if self.path.exists() else []:
            with suppress(ValueError, KeyError, TypeError):  # a kill may leave half a line
                row = json.loads(line)
                if row["key"] in keys:
                    rows[row["file"]] = row
        write_whole(self.path, b"".join(map(_line, rows.values())))
        return rows

    def add(self, row: Row) -> None:
        if self.path is not None:
            with self.path.open("ab") as file:
                file.write(_line(row))


def _line(row: Row) -> bytes:
    return json.dumps(row).encode() + b"\n"
