"""The papers' series, by name."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from replicate.errors import ReplicateError
from replicate.prices.download import DataUnavailable, fetch_all, locate
from replicate.prices.network import log
from replicate.prices.pins import Pin, Role, market_pins, pins
from replicate.prices.read import read_prices

__all__ = [
    "DataUnavailable", "Loaded", "Pin", "fetch_all", "load_later_years", "load_series", "pins",
]  # fmt: skip

LATER_YEARS_START = pd.Timestamp("2019-01-01")
LATER_YEARS_END = pd.Timestamp("2025-06-30")


class Loaded(NamedTuple):
    """A price table, the files that it came from, and whether a mirror stood in for one."""

    prices: pd.DataFrame
    pins: list[Pin]
    mirrored: bool


def load_series(name: str) -> Loaded:
    """A pinned series, from its first-choice file or, if that cannot be had, from its mirror.

    Parameters
    ----------
    name : str
        As in ``data/sources.toml``, such as ``"600641.SH"`` or ``"CSI 300"``.

    Raises
    ------
    DataUnavailable
        If neither file is on this machine and neither can be downloaded.
    ReplicateError
        If a file does not match its checksum, or no series has that name.
    """
    by_role = _pins_of(name)
    try:
        return _load(by_role["first choice"])
    except DataUnavailable as first_failure:
        if "mirror" not in by_role:
            raise
        try:
            mirrored = _load(by_role["mirror"])
        except DataUnavailable:
            raise first_failure from None
        _say_once(f"Using the mirror in {by_role['mirror'].repo}: {first_failure}")
        return mirrored


def load_later_years(name: str) -> Loaded | None:
    """A pinned series continued to 30 June 2025, or None if no file reaches that far.

    Where a second file holds the later years, it takes over in 2019, with its volume and amount
    converted to the units of the first. Raises as `load_series` does.
    """
    by_role = _pins_of(name)
    if "later years" not in by_role and by_role["first choice"].last < LATER_YEARS_END.date():
        return None
    prices, used, mirrored = load_series(name)
    if "later years" in by_role:
        later = _load(by_role["later years"])
        before = prices[prices.index < LATER_YEARS_START]
        prices = pd.concat([before, later.prices.loc[LATER_YEARS_START:]], join="inner")
        used = used + later.pins
    return Loaded(prices.loc[:LATER_YEARS_END], used, mirrored)


def market_files() -> dict[str, Path]:
    """The hundred stocks' files, by series. It raises as `load_series` does."""
    return {pin.series: locate(pin) for pin in market_pins()}


def read_pin(pin: Pin) -> pd.DataFrame:
    """One pinned file, with volume and amount in the units of its series' first-choice file."""
    prices = read_prices(locate(pin))
    for column, factor in (("volume", pin.volume_factor), ("amount", pin.amount_factor)):
        if factor != 1:
            prices[column] *= factor
    return prices


def _load(pin: Pin) -> Loaded:
    return Loaded(read_pin(pin), [pin], pin.role == "mirror")


@cache
def _say_once(message: str) -> None:
    log.warning(message)


def _pins_of(name: str) -> dict[Role, Pin]:
    by_role = {pin.role: pin for pin in pins() if pin.series == name}
    if not by_role:
        known = ", ".join(dict.fromkeys(pin.series for pin in pins()))
        raise ReplicateError(f"no pinned series is named {name!r}; there are {known}")
    return by_role
