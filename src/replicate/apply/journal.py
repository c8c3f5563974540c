"""A sweep's finished files, a line each, so that a stopped sweep can go on."""

import io
import json
import zlib
from base64 import b64decode, b64encode
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from replicate.outputs import Folder

Row = dict[str, Any]


def packed(bets: pd.DataFrame) -> str:
    """One series' bets as text, to the last bit."""
    stream = io.BytesIO()
    np.save(stream, bets.drop(columns="series").to_records(index=False), allow_pickle=False)
    return b64encode(zlib.compress(stream.getvalue(), 1)).decode()


def unpacked(text: str) -> pd.DataFrame:
    return pd.DataFrame(np.load(io.BytesIO(zlib.decompress(b64decode(text))))).assign(series=0)


class Journal:
    """It only grows, so a sweep with other options costs none of an earlier one's rows."""

    def __init__(self, folder: Folder | None, slug: str) -> None:
        self.folder, self.name = folder, f".{slug}-sweep.jsonl"

    def places(self, keys: Collection[str]) -> dict[str, int]:
        """Where the entries with these keys start, by file name."""
        found: dict[str, int] = {}
        place = 0
        for line in self._lines():
            with suppress(ValueError, KeyError, TypeError, AttributeError):  # half a line
                row = json.loads(line)
                if row.get("start_afresh"):
                    found.clear()
                elif row["key"] in keys:
                    found[row["file"]] = place
            place += len(line)
        return found

    def read(self, place: int) -> Row:
        return dict(json.loads(next(self._lines(place))))

    def _lines(self, start: int = 0) -> Iterator[bytes]:
        if self.folder and (path := self.folder.path / self.name).exists():
            with path.open("rb") as lines:
                lines.seek(start)
                yield from lines

    def add(self, row: Row) -> None:
        if self.folder:
            self.folder.append(self.name, json.dumps(row).encode())

    def close(self) -> None:
        """Let no later sweep reuse the rows so far."""
        self.add({"start_afresh": True})
