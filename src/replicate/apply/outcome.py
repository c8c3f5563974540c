"""What ``run`` finds, as tables, sentences and JSON."""

from dataclasses import dataclass
from pathlib import Path
from textwrap import fill
from typing import Any

import pandas as pd

from replicate.apply import words
from replicate.evaluation import metrics
from replicate.evaluation.skill import Skill
from replicate.figures.exhibit import Table
from replicate.figures.forecasts import error_table, skill_table
from replicate.prices.table import date_format
from replicate.studies.method import spell

CSV_COLUMNS = ["series", "origin", "step", "date", "forecast", "actual", "last"]


@dataclass(frozen=True, repr=False)
class SeriesOutcome:
    """One series' share of a run."""

    protocol: str
    """``Leak-free``, ``As published`` or ``Looks ahead``: the method's name in the tables."""
    target: str
    tables: dict[str, pd.DataFrame]
    """The scored forecasts of the method and of each baseline, on the same dates."""
    comparison: pd.DataFrame
    """A row of skill for each of those."""
    ahead: pd.DataFrame
    """The forecasts for the steps after the data end."""
    why_none_ahead: str = ""

    @property
    def _measured(self) -> Skill:
        return Skill(*self.comparison.loc[self.protocol, list(Skill._fields)])

    @property
    def skill(self) -> str | None:
        """The verdict, or ``None`` if the method may look ahead or the test is too short."""
        too_short = self._measured.origins < words.FEWEST_ORIGINS
        return (
            None if too_short or self.protocol in words.WHY_NO_VERDICT else self._measured.verdict
        )

    @property
    def verdict(self) -> str:
        """The verdict in plain words."""
        if self.protocol in words.WHY_NO_VERDICT:
            return f"No verdict. {words.WHY_NO_VERDICT[self.protocol]}"
        best = self.comparison["relative_rmse"].fillna(1).idxmin()
        outdone = self.skill == "better" and best != self.protocol
        rival = f" A baseline, {best}, has a smaller error still." if outdone else ""
        return words.verdict_in_words(self._measured) + rival

    @property
    def tested(self) -> tuple[str, str]:
        """The first and last dates forecast."""
        dates = pd.DatetimeIndex(self.tables[self.protocol]["date"])
        return dates.min().strftime(date_format(dates)), dates.max().strftime(date_format(dates))

    @property
    def scope(self) -> str:
        table, (first, last) = self.tables[self.protocol], self.tested
        steps = table["step"].max()
        reach = "one bar ahead" if steps == 1 else f"1 to {steps} bars ahead"
        return f"{len(table):,} forecasts of the {self.target}, {reach}, from {first} to {last}."

    @property
    def outlook(self) -> str:
        if self.ahead.empty:
            return f"No forecast after the data end: {self.why_none_ahead}."
        first, final = self.ahead.iloc[0], self.ahead.iloc[-1]
        spelling = date_format(pd.DatetimeIndex(self.ahead["origin"]))

        def level(row: pd.Series) -> str:
            return f"{row['forecast']:.6g} ({row['forecast'] / row['last'] - 1:+.2%})"

        later = f", and {level(final)} at step {final['step']}" if final["step"] > 1 else ""
        return (
            f"After the close of {first['last']:.6g} on {first['origin']:{spelling}}, it forecasts "
            f"a next {self.target} of {level(first)}{later}."
        )

    def exhibits(self) -> list[Table]:
        errors = error_table(self.tables, "Errors on the same dates, in the prices' units.", "")
        if self.skill is None:
            return [errors]
        caption = (
            "Skill against the last price, with each error divided by the price at its origin. "
            "DM: Diebold-Mariano. PT: Pesaran-Timmermann, for direction. MCS: the models that "
            "cannot be told from the best."
        )
        # The table of skill has the ratio to the last price, as the test weighs it.
        errors = Table(errors.frame.iloc[:, :-1], errors.caption, errors.formats)
        return [errors, skill_table(self.comparison, caption, "")]

    def as_dict(self) -> dict[str, Any]:
        scores: dict[str, Any] = {"rmse": metrics.rmse, "mae": metrics.mae, "mape": metrics.mape}
        scores |= {"relative_rmse": metrics.relative_rmse}
        return {
            "protocol": self.protocol,
            "skill": self.skill,
            "p_value": self._measured.p_value if self.skill else None,
            "verdict": self.verdict,
            "target": self.target,
            "test_start": self.tested[0],
            "test_end": self.tested[1],
            "origins": int(self._measured.origins),
            "errors": {
                model: {name: score(table) for name, score in scores.items()}
                for model, table in self.tables.items()
            },
            "next": self.ahead[["step", "forecast"]],
        }


@dataclass(frozen=True, repr=False)
class Outcome:
    """What `run` returns. Printed, it is the command's report.

    Attributes
    ----------
    series : dict
        By name, each with its ``skill``, ``verdict``, ``comparison`` and ``ahead``.
    files : tuple of Path
        What was written.
    """

    slug: str
    name: str
    settings: dict[str, Any]
    """Those that differ from the defaults."""
    series: dict[str, SeriesOutcome]
    files: tuple[Path, ...] = ()

    @property
    def title(self) -> str:
        protocols = dict.fromkeys(one.protocol.lower() for one in self.series.values())
        changes = [f"{k}={spell(v)}" for k, v in self.settings.items() if k != "protocol"]
        return ", ".join([self.name, *protocols]) + (f" ({'; '.join(changes)})" if changes else "")

    @property
    def caution(self) -> str:
        verdicts = [one.skill for one in self.series.values()]
        if len(verdicts) < 2 or "better" not in verdicts:
            return ""
        return (
            f"Among {len(verdicts)} series one may look better by chance. "
            "The sweep command allows for that."
        )

    @property
    def forecasts(self) -> pd.DataFrame:
        """Every forecast of the method. Those after the data end have no date or actual value."""
        parts = [
            table[CSV_COLUMNS].assign(protocol=one.protocol)
            for one in self.series.values()
            for table in (one.tables[one.protocol], one.ahead)
        ]
        return pd.concat(parts, ignore_index=True)

    def as_dict(self) -> dict[str, Any]:
        """What ``--json`` prints."""
        series = {name: one.as_dict() for name, one in self.series.items()}
        found = {"method": self.slug, "settings": self.settings, "series": series}
        return words.json_ready(found | {"files": [str(path) for path in self.files]})

    def __repr__(self) -> str:
        blocks = [self.title]
        for name, one in self.series.items():
            blocks += [f"{words.printable(name)}: {one.scope}"]
            blocks += [words.table_in_text(table) for table in one.exhibits()]
            blocks += [fill(one.verdict, 88), fill(one.outlook, 88)]
        written = "\n".join(f"Wrote {words.printable(str(path))}" for path in self.files)
        return "\n\n".join(filter(None, [*blocks, self.caution, written]))
