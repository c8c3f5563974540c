"""What ``run`` finds, as tables, sentences and JSON."""

from dataclasses import dataclass
from pathlib import Path
from textwrap import fill
from typing import Any

import pandas as pd

from replicate.errors import ReplicateError
from replicate.evaluation.answers import Worth
from replicate.evaluation.leaks import LeakCheck
from replicate.evaluation.skill import Skill, SkillVerdict
from replicate.figures.exhibit import Plot, Table
from replicate.figures.forecasts import SKILL_KEY, error_table, skill_table
from replicate.figures.worth import WORTH_KEY, worth_table
from replicate.prices.intake import Note
from replicate.prices.table import date_format
from replicate.report import page, plots, words
from replicate.studies.method import spell
from replicate.text import printable

CSV_COLUMNS = ["series", "origin", "step", "date", "forecast", "actual", "last"]


@dataclass(frozen=True, repr=False)
class SeriesOutcome:
    """One series' share of a run."""

    protocol: str
    """Such as ``Leak-free`` or ``Looks ahead``: the model's name in the tables."""
    target: str
    tables: dict[str, pd.DataFrame]
    """The scored forecasts of the method and of each baseline, on the same dates."""
    errors: pd.DataFrame
    comparison: pd.DataFrame
    """A row of errors, and one of the three answers, for each of those."""
    worth: Worth
    cost: float | None
    refit_every: int
    check: LeakCheck | None
    notes: list[Note]
    """What was left out of the prices, adjusted, or in doubt."""
    ahead: pd.DataFrame
    """The forecasts for the steps after the data end. An impossible price is NaN."""
    why_none_ahead: str = ""

    @property
    def _measured(self) -> Skill:
        return Skill(*self.comparison.loc[self.protocol, list(Skill._fields)])

    @property
    def skill(self) -> SkillVerdict | None:
        """The verdict, or ``None`` if the method may look ahead or the test is too short."""
        verdict = self._measured.verdict
        return None if pd.isna(verdict) or not self._is_evidence else verdict

    @property
    def _is_evidence(self) -> bool:
        return self.protocol not in words.WHY_NO_VERDICT

    @property
    def informative(self) -> bool | None:
        """Whether higher forecasts go with higher returns; ``None`` if that cannot be told."""
        return self.worth.information.informative if self._is_evidence else None

    @property
    def break_even_bp(self) -> float | None:
        """The cost of a trade at which the gain is gone; ``None`` if it may look ahead."""
        return self.worth.payoff.break_even_bp if self._is_evidence else None

    @property
    def worth_in_words(self) -> list[str]:
        known = words.information_in_words(self.worth.information)
        return [known, words.payoff_in_words(self.worth, self.cost)] if self._is_evidence else []

    @property
    def verdict(self) -> str:
        """The verdict in plain words."""
        if not self._is_evidence:
            unsure = self.check and self.check.leaks is None
            why = f" The leak check says: {self.check.reason}." if self.check and unsure else ""
            return f"No verdict. {words.WHY_NO_VERDICT[self.protocol]}{why}"
        best = self.comparison["relative_rmse"].fillna(1).idxmin()
        outdone = self.skill == "better" and best != self.protocol
        rival = f" A baseline, {best}, has a smaller error still." if outdone else ""
        return words.verdict_in_words(self._measured._replace(verdict=self.skill)) + rival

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
    def refits(self) -> str:
        fits = self.tables[self.protocol]["window"].nunique()
        if fits == 1:
            return "It is fitted once."
        return f"It is fitted {fits:,} times, every {self.refit_every:,} bars."

    @property
    def why_unusable(self) -> str:
        """Why the forecast for after the data is not offered. It is empty if it is."""
        if self.ahead.empty:
            return self.why_none_ahead or "it made none"
        if self.ahead["forecast"].isna().any():
            return "it is an impossible price"
        # A short test may not prove it worse, and yet leave no room for it to be as good.
        if self.skill == "worse" or (self.skill and self._measured.low > 1):
            return "the last price has been the better guess"
        return "" if self.skill else "the model has no verdict"

    @property
    def outlook(self) -> str:
        if self.why_unusable:
            return f"No forecast is offered for after the data end: {self.why_unusable}."
        first, final = self.ahead.iloc[0], self.ahead.iloc[-1]
        spelling = date_format(pd.DatetimeIndex(self.ahead["origin"]))

        def level(row: pd.Series) -> str:
            return f"{row['forecast']:.6g} ({row['forecast'] / row['last'] - 1:+.2%})"

        later = f", and {level(final)} at step {final['step']}" if final["step"] > 1 else ""
        doubt = "" if self.skill == "better" else " Nothing shows that to beat the last price."
        return (
            f"After the close of {first['last']:.6g} on {first['origin']:{spelling}}, it forecasts "
            f"a next {self.target} of {level(first)}{later}.{doubt}"
        )

    def exhibits(self) -> list[Table]:
        errors = error_table(self.errors, "Errors on the same dates.")
        if self.skill is None:
            return [errors]
        caption = f"Skill against the last price. {SKILL_KEY}"
        worth = worth_table(self.comparison, f"Information and trading. {WORTH_KEY}")
        return [
            errors,
            skill_table(self.comparison, caption),
            *([worth] if len(worth.frame) else []),
        ]

    def plot(self) -> Plot:
        """The latest forecasts, beside what happened."""
        return plots.latest_forecasts(self.tables[self.protocol], self.protocol, self.target)

    def section(self, name: str, *notes: str) -> page.Section:
        drawn = [self.plot(), *(plots.error_ratios(self.comparison) if self.skill else [])]
        drawn += plots.gain_over_time(self.worth, self.cost) if self._is_evidence else []
        text = [*self.worth_in_words, f"{self.scope} {self.refits}", self.outlook]
        text += [*words.note_lines(self.notes), *notes]
        own = words.NAMES.get(self.protocol, f"“{self.protocol}” is the model under test.")
        text.append(f"{own} {words.RIVALS}")
        return page.Section(name, self.verdict, not self.skill, text, self.exhibits(), drawn)

    def _repr_html_(self) -> str:
        return page.html([self.section(self.protocol)])

    def __repr__(self) -> str:
        tables = map(words.table_in_text, self.exhibits())
        said = self.verdict, *self.worth_in_words, self.outlook
        text = [fill(printable(line), 88) for line in said]
        opening = [self.scope, self.refits, *words.note_lines(self.notes)]
        return "\n\n".join(
            ["\n".join(fill(printable(line), 88) for line in opening), *tables, *text]
        )

    def as_dict(self) -> dict[str, Any]:
        worth = self.worth.row(self.cost)
        return {
            "protocol": self.protocol,
            "skill": self.skill,
            "p_value": self._measured.p_value if self.skill else None,
            "verdict": self.verdict,
            **(worth if self._is_evidence else dict.fromkeys(worth)),
            "target": self.target,
            "test_start": self.tested[0],
            "test_end": self.tested[1],
            "origins": int(self._measured.origins),
            "median_ratio": self._measured.median_ratio,
            "windows_won": int(self._measured.windows_won),
            "windows": int(self._measured.windows),
            "refit_every": self.refit_every,
            "data_notes": self.notes,
            "errors": self.errors.to_dict("index"),
            "next": self.ahead[["step", "forecast"]],
            "next_usable": not self.why_unusable,
            "next_in_words": self.outlook,
        }


@dataclass(frozen=True, repr=False)
class Outcome:
    """What `run` returns. It prints as the command's report, and a notebook shows it as HTML.

    Attributes
    ----------
    series : dict
        By name, each with its ``skill``, ``informative``, ``break_even_bp``, ``verdict``,
        ``errors``, ``comparison`` and ``ahead``.
    files : tuple of Path
        What was written.

    Examples
    --------
    >>> from replicate import run, sample_prices
    >>> outcome = run("ga", sample_prices("NASDAQ"), test_start="2018-10-01")
    >>> outcome.series["prices"].skill, len(outcome.forecasts)
    ('worse', 64)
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
            table[CSV_COLUMNS].assign(protocol=one.protocol, not_for_use=why or None)
            for one in self.series.values()
            for table, why in ((one.tables[one.protocol], ""), (one.ahead, one.why_unusable))
        ]
        return pd.concat(parts, ignore_index=True)

    def as_dict(self) -> dict[str, Any]:
        """What ``--json`` prints."""
        series = {name: one.as_dict() for name, one in self.series.items()}
        found = {"method": self.slug, "settings": self.settings, "series": series}
        return words.json_ready(found | {"files": [str(path) for path in self.files]})

    def plot(self, series: str | None = None) -> Plot:
        """The latest forecasts of one series, by default the first."""
        if series is not None and series not in self.series:
            raise ReplicateError(f"there is no series {series!r}; choose from {list(self.series)}")
        return self.series[series or next(iter(self.series))].plot()

    def _repr_html_(self) -> str:
        return page.html([one.section(name, self.caution) for name, one in self.series.items()])

    def __repr__(self) -> str:
        blocks = [printable(self.title)]
        blocks += [f"{printable(name)}: {one!r}" for name, one in self.series.items()]
        written = "\n".join(f"Wrote {printable(str(path))}" for path in self.files)
        return "\n\n".join(filter(None, [*blocks, self.caution, written]))
