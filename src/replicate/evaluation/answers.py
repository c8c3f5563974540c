"""The three answers together: is its error smaller, does it know anything, would it have paid?"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from replicate.evaluation.bets import Outline, bets_of, numbered, outline_of
from replicate.evaluation.information import Information, daily_scores, information_in
from replicate.evaluation.scoring import on_shared_dates
from replicate.evaluation.skill import Skill, skill
from replicate.evaluation.trading import Ledger, Payoff, open_accounts, payoff
from replicate.evaluation.trial import Trial

Bets = tuple[pd.DataFrame, ...]
"""On the prices as they are and then, if any bar is in doubt, on the mended ones."""


class Worth(NamedTuple):
    information: Information
    ledgers: dict[str, Ledger]
    """By when the rule trades."""
    outline: Outline

    @property
    def payoff(self) -> Payoff:
        return payoff(self.ledgers, self.outline)

    def row(self, cost: float | None = None) -> dict[str, Any]:
        """With the gains after ``cost`` basis points a trade, if that is given."""
        found = self.information._asdict() | self.payoff._asdict()
        if cost is not None:
            gains = {name: each.gain(cost) for name, each in self.ledgers.items()}
            found["gain_after_cost"] = gains.get("close", np.nan)
            found["gain_at_open_after_cost"] = gains.get("open", np.nan)
        return found


class Answers(NamedTuple):
    skill: Skill
    worth: Worth

    def row(self, cost: float | None = None) -> dict[str, Any]:
        return self.skill._asdict() | self.worth.row(cost)


def bets_in(trial: Trial) -> Bets:
    return tuple(bets_of(table) for table in trial if table is not None and len(table))


class Tally:
    """The `Worth` of bets that come a stretch of dates at a time."""

    def __init__(self, outline: Outline) -> None:
        self.outline, self.accounts = outline, open_accounts(outline)
        self.scores: list[pd.Series] = []

    def add(self, bets: pd.DataFrame, bars: range) -> pd.DataFrame:
        """Take what `Accounts.follow` does, and return the bets that these bars settle."""
        for each in self.accounts.values():
            each.follow(bets, bars)
        settled = bets[bets["date"] <= self.outline.dates[bars[-1]]]
        self.scores.append(daily_scores(settled, self.outline.among_many))
        return settled

    @property
    def worth(self) -> Worth:
        ledgers = {time: each.ledger for time, each in self.accounts.items()}
        return Worth(information_in(pd.concat(self.scores)), ledgers, self.outline)


def worth(versions: Bets) -> Worth:
    def at_once(bets: pd.DataFrame) -> Worth:
        tally = Tally(outline_of([bets]))
        tally.add(bets, range(len(tally.outline.dates)))
        return tally.worth

    return beyond_doubt([at_once(numbered(bets)) for bets in versions])


def beyond_doubt(versions: Sequence[Worth]) -> Worth:
    """Neither answer may owe anything to a bar that may be wrong.

    So the versions must agree on information, and the larger p-value counts. At each time of
    trading, the smaller gain does.
    """
    first = versions[0]
    known = [each.information for each in versions]
    agreed = len({each.informative for each in known}) == 1
    information = first.information._replace(
        informative=first.information.informative if agreed else None,
        information_p_value=max(each.information_p_value for each in known) if agreed else np.nan,
    )
    ledgers = {
        time: min((each.ledgers.get(time, own) for each in versions), key=Ledger.gain)
        for time, own in first.ledgers.items()
    }
    return Worth(information, ledgers, first.outline)


def answers(trial: Trial) -> Answers:
    return Answers(skill(*trial), worth(bets_in(trial)))


def compare(trials: Mapping[str, Trial]) -> dict[str, Answers]:
    """By model, on the dates that all of them forecast."""
    shared = on_shared_dates({name: trial.table for name, trial in trials.items()})
    mended = {name: trial.mended for name, trial in trials.items() if trial.mended is not None}
    mended = on_shared_dates(mended) if len(mended) == len(trials) else mended
    return {name: answers(Trial(shared[name], mended.get(name))) for name in shared}


def rows(found: Mapping[str, Answers], cost: float | None = None) -> pd.DataFrame:
    return pd.DataFrame([each.row(cost) for each in found.values()], index=list(found))
