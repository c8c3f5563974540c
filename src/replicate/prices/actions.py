"""Splits and dividends. Whatever a source says of them, its ``previous_close`` ends up holding it.

That is the last close in today's shares, so a bar's true return is its close over it.
"""

import numpy as np
import pandas as pd

from replicate.prices.table import PRICES, LeftOut

ROUNDING = 1e-9
_SINGLE_PRECISION = 1e-6
"""Of Yahoo's adjusted closes, with room for the four numbers in a ratio of two ratios."""


def events(table: pd.DataFrame) -> np.ndarray:
    """The shares that each share becomes overnight, dividends reinvested. It is mostly 1."""
    if "previous_close" not in table:
        return np.ones(len(table))
    ratios = table["close"].to_numpy()[:-1] / table["previous_close"].to_numpy()[1:]
    return np.append(1.0, np.where(np.abs(ratios - 1) > ROUNDING, ratios, 1.0))


def share_factor(table: pd.DataFrame) -> np.ndarray:
    """What one share of the first row has become by each row. No row depends on a later one."""
    return np.cumprod(events(table))


def rescaled(table: pd.DataFrame, factor: np.ndarray) -> pd.DataFrame:
    return table.assign(**{c: table[c] * factor for c in (*PRICES, "previous_close") if c in table})


def adjusted(table: pd.DataFrame, factor: np.ndarray) -> pd.DataFrame:
    """Prices and volumes as if there had been no corporate action, with no trace left of one."""
    table = rescaled(table, factor)
    changes = {"adjusted_close": table["close"], "dividend": 0.0, "split": 0.0}
    changes["volume"] = table.get("volume", 0) / factor
    return table.assign(**{name: new for name, new in changes.items() if name in table})


def with_events(table: pd.DataFrame, found: np.ndarray) -> pd.DataFrame:
    close = table["close"].to_numpy()
    return table.assign(previous_close=np.append(close[0], close[:-1]) / found)


def with_actions(table: pd.DataFrame) -> tuple[pd.DataFrame, list[LeftOut]]:
    """The table with a true ``previous_close``, from the first kind of column that gives one."""
    notes = []
    for name, read in _SOURCES.items():
        if name not in table or (name == "split" and "dividend" in table):  # read together
            continue
        found = read(table)
        years = (table.index[-1] - table.index[0]).days / 365
        if (found != 1).sum() > max(len(table) / 5, 15 * years, 3):
            # Such as yesterday's close on every five-minute bar, or a futures settlement price.
            notes.append(LeftOut("disagrees too often to show corporate actions", column=name))
            table = table.drop(columns="previous_close", errors="ignore")
        elif (found != 1).any():
            return (table if name == "previous_close" else with_events(table, found)), notes
    return table, notes


def _from_adjusted_close(table: pd.DataFrame) -> np.ndarray:
    quoted, later = table["close"].to_numpy(), table["adjusted_close"].to_numpy()
    ratios = (later / quoted)[1:] / (later / quoted)[:-1]
    doubt = (_last_digit(later) / later + _last_digit(quoted) / quoted) / 2
    real = np.abs(ratios - 1) > 1.01 * (doubt[1:] + doubt[:-1]) + _SINGLE_PRECISION
    return np.append(1.0, np.where(real, ratios, 1.0))


def _last_digit(values: np.ndarray) -> float:
    """The unit that a column was rounded to."""
    fitting = (d for d in range(7) if np.allclose(values, values.round(d), rtol=1e-12, atol=0))
    return 10.0 ** -next(fitting, 9)


def _from_listed_actions(table: pd.DataFrame) -> np.ndarray:
    """Yahoo lists actions that its prices may already allow for, so one counts if they fall."""
    last, first = table["close"].shift(), table.get("open", table["close"])
    found = np.ones(len(table))
    for ratios in (table.get("split"), last / (last - table.get("dividend", 0))):
        if ratios is not None:
            gap, ratios = first / last * found, ratios.where(ratios.between(1e-9, 1e9), 1)
            found = (
                found * ratios.where(np.log(gap * ratios).abs() < np.log(gap).abs(), 1).to_numpy()
            )
    return found


_SOURCES = {
    "previous_close": events,
    "adjusted_close": _from_adjusted_close,
    "dividend": _from_listed_actions,
    "split": _from_listed_actions,
}
