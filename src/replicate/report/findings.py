"""What ``audit`` finds, as sentences, JSON and an exit status."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from replicate.evaluation.answers import Worth
from replicate.evaluation.audit import Audit, Placebo
from replicate.evaluation.hindsight import Hindsight
from replicate.evaluation.leaks import LeakCheck
from replicate.evaluation.skill import Skill
from replicate.figures.exhibit import Plot
from replicate.figures.forecasts import ratio
from replicate.prices.intake import Note
from replicate.prices.table import date_format
from replicate.report import plots, words
from replicate.report.leak_report import CLEAN, UNDECIDED, LeakReport


@dataclass(frozen=True, repr=False)
class Findings(LeakReport):
    """What `audit` returns. It prints as the command's report, and a notebook shows it as HTML.

    Examples
    --------
    >>> from replicate import audit, sample_prices
    >>> found = audit(lambda prices, _: prices["close"].shift(), sample_prices("NASDAQ"), cuts=2)
    >>> found.leaks, found.skill, found.placebo.paths, len(found.forecasts)
    (False, 'no different', 100, 1006)
    """

    audit: Audit
    score: Skill
    """Against the last price, on the real prices."""
    worth: Worth
    cost: float | None
    notes: list[str]
    """Whatever else the pipeline's author should know."""
    data_notes: list[Note]
    """What was left out of the prices, adjusted, or in doubt."""
    files: tuple[Path, ...] = ()
    """What was written."""
    hindsight: Hindsight | None = None
    """What a leak was worth."""

    @property
    def check(self) -> LeakCheck:
        """The leak check in full."""
        assert self.audit.check
        return self.audit.check

    @property
    def cuts(self) -> int:
        """How many forecast origins were chosen for cutting."""
        return self.audit.cuts

    @property
    def origins(self) -> int:
        """How many there are."""
        [task] = self.audit.windows
        return len(task.origins(*task.prices))

    @property
    def placebo(self) -> Placebo | None:
        """With ``paths``, ``median_relative_rmse``, ``called_better`` and ``as_good_as_real``."""
        return self.audit.placebo

    @property
    def placebo_error(self) -> str | None:
        return self.audit.placebo_error

    @property
    def forecasts(self) -> pd.DataFrame:
        """Each forecast on the real prices, beside the actual close and the last price."""
        return self.audit.trial.table[["origin", "date", "forecast", "actual", "last"]]

    @property
    def test_start(self) -> str:
        [task] = self.audit.windows
        return self._spell((task.test or task.train).first)

    def _spell(self, moment: pd.Timestamp) -> str:
        [bars] = self.audit.windows[0].prices.values()
        return moment.strftime(date_format(bars.index))

    @property
    def informative(self) -> bool | None:
        """Whether higher forecasts go with higher returns. It is evidence only as `skill` is."""
        return self.worth.information.informative

    @property
    def break_even_bp(self) -> float:
        """The cost of a trade at which the gain is gone. It is evidence only as `skill` is."""
        return self.worth.payoff.break_even_bp

    @property
    def exit_status(self) -> int:
        status = super().exit_status
        return UNDECIDED if status == CLEAN and self.placebo_error else status

    def _change_in_words(self) -> str:
        change = self.check.largest_change
        moved = f"moved by {100 * change:.3g}%" if change < 1e6 else "appeared or vanished"
        return f"a forecast made by then {moved}"

    def _placebo_scores(self) -> dict[str, Any]:
        names = ("paths", "median_relative_rmse", "called_better", "as_good_as_real")
        return {name: getattr(self.placebo, name) for name in names}

    def _placebo_in_words(self) -> str:
        if self.placebo is None:
            return f"Failed: {self.placebo_error}." if self.placebo_error else "Not run."
        paths, median, better, as_good = self._placebo_scores().values()
        return (
            f"On {paths} paths that cannot be forecast, its median error is {ratio(median)} times "
            f"the last price's. It is called better on {better} of them, and does as well as on "
            f"the real prices on {as_good}."
        )

    def _score_in_words(self) -> str:
        return f"Tested from {self.test_start}. {words.verdict_in_words(self.score)}"

    def _worth_in_words(self) -> list[tuple[str, str]]:
        doubt = "" if self.leaks is False else " This is no evidence either."
        return [
            ("Signal", words.information_in_words(self.worth.information) + doubt),
            ("Trading", words.payoff_in_words(self.worth, self.cost) + doubt),
        ]

    def as_dict(self) -> dict[str, Any]:
        """What ``--json`` prints."""
        return words.json_ready(
            {
                **self._shared(),
                "placebo": self.placebo and self._placebo_scores(),
                "relative_rmse": self.score.relative_rmse,
                "p_value": self.score.p_value,
                **self.worth.row(self.cost),
                "test_start": self.test_start,
                "data_notes": self.data_notes,
                "error": self.placebo_error,
            }
        )

    def plot(self) -> Plot:
        """The latest forecasts, beside what happened."""
        return plots.latest_forecasts(self.forecasts, "Forecast", "close")

    def _parts(self) -> list[tuple[str, str]]:
        return [
            ("Leak", self._leak_in_words()),
            ("Placebo", self._placebo_in_words()),
            ("Skill", self._skill_in_words()),
            *self._hindsight_in_words(),
            *self._worth_in_words(),
            *(("Note", note) for note in self.notes),
            *(("Prices", line) for line in words.note_lines(self.data_notes)),
        ]

    def _plots(self) -> list[Plot]:
        drawn = [plots.on_noise(self.placebo)] if self.placebo else []
        return drawn + plots.gain_over_time(self.worth, self.cost)
