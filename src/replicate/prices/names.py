"""What vendors call each column, in English, Chinese and Russian."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

# Where a file has two names for one column, the earlier in the list wins.
NAMES = {
    "date": "date, trade date, trading date, datetime, timestamp, ds, day, observation date, "
    "open time, gmt time, local time, 日期, 交易日期, 交易日, 日期时间, "
    "дата, дата торгов, дата и время, begin",
    "time": "time, trade time, 时间, 交易时间, время",
    "ticker": "ticker, symbol, unique id, ts code, code, stock code, secid, "
    "股票代码, 证券代码, 代码, тикер",
    # Stands for the ticker only where dates repeat, because a company can change its name.
    "name": "name, stock, company, asset, instrument, index, variable, 股票名称, 证券名称, 名称",
    "open": "open, open price, opening price, 开盘, 开盘价, 今开, откр, открытие, цена открытия",
    "high": "high, high price, highest price, 最高, 最高价, макс, максимум, максимальная цена",
    "low": "low, low price, lowest price, 最低, 最低价, мин, минимум, минимальная цена",
    "close": "close, close price, closing price, close/last, 收盘, 收盘价, закр, закрытие, "
    "цена закрытия, last, last price, px last, price, цена, посл",
    "adjusted_close": "adj close, adjusted close, close adjusted, adjusted",
    "previous_close": "previous close, prev close, pre close, 前收盘价, 前收盘, 昨收, 昨收价",
    "volume": "volume, vol, shares traded, total volume, total trade quantity, total traded "
    "quantity, traded quantity, trade volume, trading volume, no. of shares, px volume, "
    "成交量, 总手, 交易量, 成交数量, 成交股数, объём, объем",
    "amount": "amount, turnover value, value traded, 成交额, 成交金额, 金额, оборот",
    "dividend": "dividends",
    "split": "stock splits",
}
# (t+1) is no unit: it makes another column.
UNIT_OR_PUNCTUATION = re.compile(r"\((?!t ?[-+]).*?\)|\[(?!t ?[-+]).*?\]|^\d\. |[^\w%]|_")


def _key(name: str) -> str:
    return UNIT_OR_PUNCTUATION.sub("", unicodedata.normalize("NFKC", name[:100]).casefold())


_MEANINGS = {
    _key(name): (column, rank)
    for column, names in NAMES.items()
    for rank, name in enumerate(names.split(", "))
}


def meaning(label: str) -> str | None:
    return _MEANINGS.get(_key(label), [None])[0]


def match_names(header: Sequence[str], chosen: Mapping[str, str] = {}) -> dict[str, list[int]]:
    """For each column that the header names, the positions of its best name. The user's is best."""
    keys = [_key(label) for label in header]
    # Our own names count only together: alone, a split is more often "train" or "test".
    ours = {name: (name, 0) for name in ("dividend", "split")}
    meanings = _MEANINGS | ours if ours.keys() <= set(keys) else _MEANINGS
    named = {column: _positions(header, label) for column, label in chosen.items()}
    found: dict[str, dict[tuple[int, bool], list[int]]] = {}
    for at, key in enumerate(keys):
        if key in meanings and not any(at in taken for taken in named.values()):
            column, rank = meanings[key]
            qualified = bool(re.search(r"[(\[]", header[at]))  # High is meant before High (next)
            found.setdefault(column, {}).setdefault((rank, qualified), []).append(at)
    best = {column: by_rank[min(by_rank)] for column, by_rank in found.items()}
    return {column: positions for column, positions in (best | named).items() if positions}


def split_label(label: str) -> tuple[str, str]:
    """ACME.Close and Close_ACME as the ticker and the name; any other label with no ticker."""
    bare = re.sub("[()']", "", label[:100])
    cuts = [(bare[: gap.start()], bare[gap.end() :]) for gap in re.finditer(r"[._\s:,/-]+", bare)]
    splits = [(ticker, name) for cut in cuts for ticker, name in (cut, cut[::-1]) if meaning(name)]
    return max(splits, key=lambda split: len(split[1]), default=("", label))


def _positions(header: Sequence[str], label: str) -> list[int]:
    exact = [at for at, cell in enumerate(header) if cell == label]
    spelt = label.casefold()
    return exact or [
        at for at, c in enumerate(header) if spelt in (c.casefold(), f"column {at + 1}")
    ]
