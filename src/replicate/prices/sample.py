"""Real daily index bars, 1999 to 2018, that come with the ``arch`` package."""

from importlib.metadata import distribution

import pandas as pd

from replicate.errors import ReplicateError
from replicate.prices.table import price_table

SAMPLES = {"NASDAQ": "nasdaq", "S&P 500": "sp500"}


def sample_prices(name: str) -> pd.DataFrame:
    """The price table of ``"NASDAQ"`` or ``"S&P 500"``, with close times volume as the amount."""
    if name not in SAMPLES:
        raise ReplicateError(f"no sample is named {name!r}; there are {' and '.join(SAMPLES)}")
    # The file itself, because importing arch takes seconds.
    path = distribution("arch").locate_file(f"arch/data/{SAMPLES[name]}/{SAMPLES[name]}.csv.gz")
    bars = pd.read_csv(str(path), index_col="Date", parse_dates=True, date_format="%m/%d/%Y")
    bars = bars.rename(columns=str.lower)
    return price_table(bars.assign(amount=bars["close"] * bars["volume"]))[0]
