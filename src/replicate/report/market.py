"""A sweep's table in a few lines, and its answers for the market as a whole."""

from dataclasses import dataclass
from textwrap import fill
from typing import Any

import pandas as pd

from replicate.evaluation.answers import Answers
from replicate.evaluation.skill import LEVEL
from replicate.figures.forecasts import ratio
from replicate.report import page, plots, words
from replicate.report.words import WHY_NO_VERDICT
from replicate.text import printable

ERRORS_SHOWN = 10
WHOLE = "The market as a whole, with each date counted once"


@dataclass(frozen=True)
class MarketReport:
    title: str
    table: pd.DataFrame
    market: Answers | None
    """``None`` unless two series or more have tests that can be trusted."""
    cost: float | None

    def as_dict(self) -> dict[str, Any] | None:
        if self.market is None:
            return None
        (skill, worth), row = self.market, self.market.row(self.cost)
        said = [
            words.verdict_in_words(skill),
            words.information_in_words(worth.information),
            words.payoff_in_words(worth, self.cost),
        ]
        count = {"series": worth.outline.series}
        return words.json_ready(count | {"skill": row.pop("verdict")} | row | {"in_words": said})

    def _repr_html_(self) -> str:
        first, *others = _by_series(self.table)
        sections = [page.Section("Series by series", first, False, others)]
        if self.market:
            verdict, *others = self.table.attrs["market"]["in_words"]
            drawn = plots.gain_over_time(self.market.worth, self.cost)
            sections.insert(0, page.Section(WHOLE, verdict, False, others, (), drawn))
        return page.html(sections)


def summary(table: pd.DataFrame) -> str:
    parts = ["\n".join(_by_series(table))]
    if market := table.attrs.get("market"):
        parts += [f"{WHOLE}:", *(fill(line, 88) for line in market["in_words"])]
    return "\n\n".join(parts)


def _by_series(table: pd.DataFrame) -> list[str]:
    failed, done = table[table["error"].notna()], table[table["error"].isna()]
    unit = "series" if table["series"].notna().any() else "files"
    lines = [f"Scored {len(done):,} of {len(table):,} {unit}."]
    for protocol, rows in done.groupby("protocol"):
        files = f" ({len(rows):,} of them)" if len(rows) < len(done) else ""
        median = ratio(rows["relative_rmse"].median())
        lines.append(f"{protocol}{files}: the median error is {median} times the last price's.")
        lines += [WHY_NO_VERDICT[protocol]] if protocol in WHY_NO_VERDICT else _verdicts(rows)
    noted = {"had something left out": "Left out:", "needed adjusting": "Adjusted for"}
    counts = {
        what: done["notes"].str.contains(mark, regex=False).sum()
        for what, mark in (noted | {"had doubtful bars": "Doubtful, and kept:"}).items()
    }
    if said := ", ".join(f"{count:,} {what}" for what, count in counts.items() if count):
        lines.append(f"Of their prices, {said}. The table's notes give the dates.")
    lines += [f"Left out {row.file}: {row.error}" for row in failed[:ERRORS_SHOWN].itertuples()]
    if len(failed) > ERRORS_SHOWN:
        lines.append(f"{len(failed) - ERRORS_SHOWN:,} more are left out.")
    return list(map(printable, lines))


def _verdicts(done: pd.DataFrame) -> list[str]:
    counts = {name: (done["skill"] == name).sum() for name in ("better", "no different", "worse")}
    counts["with no verdict"] = done["skill"].isna().sum()
    informative = done["informative"].sum()
    alone = ((done["p_value"] < LEVEL) & (done["relative_rmse"] < 1)).sum()
    listed = ", ".join(f"{count:,} {name}" for name, count in counts.items())
    return [
        f"With false discoveries held to {LEVEL:.0%}: {listed}; {informative:,} informative.",
        f"Tested one at a time, {alone:,} would have been called better.",
    ]
