"""The three answers for many series as one market, in memory that does not grow with them."""

from collections.abc import Iterator
from itertools import pairwise
from tempfile import TemporaryFile
from typing import Self

import numpy as np
import pandas as pd

from replicate.evaluation.answers import Answers, Bets, Tally, Worth, beyond_doubt
from replicate.evaluation.bets import Outline, numbered, outline_of
from replicate.evaluation.metrics import hit_rate, loss_by_origin
from replicate.evaluation.skill import skill

ROWS_AT_ONCE = 50_000
AS_IT_IS, MENDED = 1, 2
RECORD = np.dtype(
    [("series", int), ("date", "M8[ns]"), ("since", "M8[ns]")]
    + [(name, float) for name in ("night", "day", "forecast", "actual", "signal", "outcome")]
    + [("locked", bool), ("ends", bool), ("versions", np.uint8)]
)


class Pool:
    """The bets on series that were each forecast alone. They wait in a file that has no name."""

    def __init__(self) -> None:
        self.series, self.has_doubts = 0, False

    def __enter__(self) -> Self:
        self.file = TemporaryFile()
        return self

    def __exit__(self, *_: object) -> None:
        self.file.close()

    def add(self, bets: Bets) -> None:
        marks = [AS_IT_IS | MENDED] if len(bets) == 1 else [AS_IT_IS, MENDED]
        for version, mark in zip(bets, marks, strict=True):
            rows = numbered(version, self.series).assign(versions=mark)
            self.file.write(np.rec.fromarrays([rows[name] for name in RECORD.names or ()], RECORD))
        self.series += 1
        self.has_doubts |= len(bets) > 1

    def answers(self, refit: int) -> Answers:
        """A date counts once, however many series share it.

        Their fits fall on different days, so the test of skill takes blocks of ``refit`` dates.
        """
        versions = [AS_IT_IS, MENDED] if self.has_doubts else [AS_IT_IS]
        worths, tables, hits = zip(*(self._judged(each, refit) for each in versions), strict=True)
        return Answers(skill(*tables)._replace(hit_rate=hits[0]), beyond_doubt(worths))

    def _judged(self, version: int, refit: int) -> tuple[Worth, pd.DataFrame, float]:
        """Its worth, a scored forecast a date with that date's mean losses, and its hit rate."""
        outline = outline_of(map(pd.DataFrame, self._records(version)))
        tally, losses, hits, moves = Tally(outline), [], [], []
        for bars in _stretches(outline):
            first, last = outline.dates.to_numpy()[[bars[0], bars[-1]]]
            parts = [r[(r["date"] >= first) & (r["since"] < last)] for r in self._records(version)]
            bets = tally.add(pd.DataFrame(np.concatenate(parts)), bars)
            table = (1 + bets[["forecast", "actual"]]).assign(last=1.0, origin=bets["date"])
            losses.append(pd.DataFrame({c: loss_by_origin(table, c) for c in ("forecast", "last")}))
            hits.append(hit_rate(table))
            moves.append(table["actual"].ne(1).sum())
        missed = np.sqrt(pd.concat(losses))
        table = pd.DataFrame(
            {"forecast": 1 + (missed["last"] - missed["forecast"]), "actual": 1 + missed["last"]}
        ).assign(last=1.0, step=1, window=np.arange(len(missed)) // refit)
        hit = np.nan if np.isnan(hits).all() else np.average(np.nan_to_num(hits), weights=moves)
        return tally.worth, table.reset_index(), float(hit)

    def _records(self, version: int) -> Iterator[np.ndarray]:
        self.file.seek(0)
        while part := self.file.read(ROWS_AT_ONCE * RECORD.itemsize):
            records = np.frombuffer(part, RECORD)
            yield records[records["versions"] & version > 0] if self.has_doubts else records


def _stretches(outline: Outline) -> list[range]:
    """Few series are each judged against their own past, and so are read at once."""
    filled = outline.counts.cumsum() // ROWS_AT_ONCE * outline.among_many
    # The first date is only the bar before a bet, and would be a stretch with none.
    starts = np.flatnonzero(np.diff(filled[1:])) + 2
    return [range(*ends) for ends in pairwise([0, *starts, len(filled)])]
