"""A direction is judged as a direction: against always calling the commonest one."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from replicate.evaluation.skill import FEWEST_ORIGINS, SkillVerdict, compare_losses, window_losses


class Calls(NamedTuple):
    verdict: SkillVerdict | None
    p_value: float
    hit_rate: float
    baseline: float
    """The share of the commonest class."""
    calls: int


def calls(table: pd.DataFrame) -> Calls:
    """The one test of skill, with a wrong call as the loss."""
    wrong = table[["forecast", "commonest"]].ne(table["actual"], axis=0).astype(float)
    verdict, p_value = None, np.nan
    if table["origin"].nunique() >= FEWEST_ORIGINS:
        # As an error of 0 or 1 on a price of 1, which is what the blocks are summed from.
        own, usual = (
            window_losses(table.assign(forecast=1 + wrong[name], actual=1.0, last=1.0))["forecast"]
            for name in wrong
        )
        verdict, p_value = compare_losses(own.to_numpy(), usual.to_numpy())
    hits = 1 - wrong.mean()
    return Calls(verdict, p_value, float(hits["forecast"]), float(hits["commonest"]), len(table))
