"""A stand-in for yfinance, which answers from the price files."""

from __future__ import annotations

import re
import sys
import types
from importlib import machinery, metadata
from typing import Any

NEW_COLUMNS = (0, 2, 51)
"""From this release on, `download` has a level of tickers, and no adjusted close unless asked."""


class Yahoo:
    def __init__(self, series: dict[str, dict[str, list[Any]]]) -> None:
        self.series = {name.upper(): columns for name, columns in series.items()}
        self.asked: list[str] = []

    def install(self) -> None:
        module = sys.modules["yfinance"] = types.ModuleType("yfinance")
        module.__spec__ = machinery.ModuleSpec("yfinance", None)
        vars(module).update(download=self.download, Ticker=self.ticker, pdr_override=lambda: None)

    def _bars(self, ticker: str, start: Any, end: Any, adjusted: bool) -> Any:
        import pandas as pd

        self.asked.append(name := ticker.upper())
        if len(self.series) == 1 == len(set(self.asked)):
            [name] = self.series
        elif lacking := next((each for each in self.asked if each not in self.series), None):
            raise LookupError(f"no prices were given for {lacking}; add a file named {lacking}.csv")
        bars = pd.DataFrame(self.series[name])
        bars = bars.set_index(pd.to_datetime(bars.pop("Date"))).dropna(subset=["Close"])
        if start is not None:
            bars = bars[bars.index >= pd.Timestamp(start).tz_localize(None)]
        if end is not None:
            bars = bars[bars.index < pd.Timestamp(end).tz_localize(None)]
        if bars.empty:
            raise LookupError(f"the price file has no rows from {start} to {end}")
        bars = bars.assign(**{"Adj Close": bars.get("Adj Close", bars["Close"])})
        order = ["Open", "High", "Low", "Close", *([] if adjusted else ["Adj Close"]), "Volume"]
        return bars[[column for column in order if column in bars]]

    def download(self, tickers: Any, start: Any = None, end: Any = None, **options: Any) -> Any:
        import pandas as pd

        names = tickers.replace(",", " ").split() if isinstance(tickers, str) else list(tickers)
        new = _installed_release() >= NEW_COLUMNS
        each = {n: self._bars(n, start, end, options.get("auto_adjust", new)) for n in names}
        if len(names) == 1 and not options.get("multi_level_index", new):
            return each[names[0]]
        table = pd.concat(each, axis=1, names=["Ticker", "Price"])
        by_ticker = options.get("group_by") == "ticker"
        return table if by_ticker else table.swaplevel(axis=1).sort_index(axis=1)

    def ticker(self, ticker: str, session: Any = None) -> Any:
        def history(
            period: Any = None,
            interval: Any = None,
            start: Any = None,
            end: Any = None,
            **options: Any,
        ) -> Any:
            bars = self._bars(ticker, start, end, options.get("auto_adjust", True))
            return bars.assign(**{"Dividends": 0.0, "Stock Splits": 0.0})

        return types.SimpleNamespace(history=history, ticker=ticker, info={})


def _installed_release() -> tuple[int, ...]:
    try:
        return tuple(map(int, re.findall(r"\d+", metadata.version("yfinance"))))
    except metadata.PackageNotFoundError:
        return ()
