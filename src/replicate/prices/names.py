"""What vendors call each column, in English, Chinese and Russian."""

import re
import unicodedata

# Where a file has two names for one column, the earlier in the list wins.
NAMES = {
    "date": "date, trade date, trading date, datetime, timestamp, day, observation date, "
    "open time, gmt time, local time, 日期, 交易日期, 交易日, 日期时间, "
    "дата, дата торгов, дата и время, begin",
    "time": "time, trade time, 时间, 交易时间, время",
    "ticker": "ticker, symbol, ts code, code, stock code, secid, 股票代码, 证券代码, 代码, тикер",
    "open": "open, open price, opening price, 开盘, 开盘价, 今开, откр, открытие, цена открытия",
    "high": "high, high price, highest price, 最高, 最高价, макс, максимум, максимальная цена",
    "low": "low, low price, lowest price, 最低, 最低价, мин, минимум, минимальная цена",
    "close": "close, close price, closing price, close/last, 收盘, 收盘价, закр, закрытие, "
    "цена закрытия, last, last price, px last, price, цена, посл",
    "adjusted_close": "adj close, adjusted close, close adjusted",
    "previous_close": "previous close, prev close, pre close, 前收盘价, 前收盘, 昨收, 昨收价",
    "volume": "volume, vol, shares traded, total volume, 成交量, 总手, объём, объем",
    "amount": "amount, turnover value, value traded, 成交额, 成交金额, 金额, оборот",
}
UNIT_OR_PUNCTUATION = re.compile(r"\(.*?\)|\[.*?\]|^\d\. |[^\w%]|_")


def _key(name: str) -> str:
    return UNIT_OR_PUNCTUATION.sub("", unicodedata.normalize("NFKC", name[:100]).casefold())


_MEANINGS = {
    _key(name): (column, rank)
    for column, names in NAMES.items()
    for rank, name in enumerate(names.split(", "))
}


def match_names(header: tuple[str, ...]) -> dict[str, list[int]]:
    """For each column that the header names, the positions that bear its best name."""
    found: dict[str, dict[int, list[int]]] = {}
    for position, name in enumerate(header):
        if meaning := _MEANINGS.get(_key(name)):
            column, rank = meaning
            found.setdefault(column, {}).setdefault(rank, []).append(position)
    return {column: by_rank[min(by_rank)] for column, by_rank in found.items()}
