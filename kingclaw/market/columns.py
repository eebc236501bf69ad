"""Finding the header of a price table, and what each of its columns means."""

import re

import msgspec

from kingclaw.errors import BadInput
from kingclaw.market.bars import OHLC
from kingclaw.tables import Row, heading

# Where a file has several headings of one meaning, the earliest here wins: Close over Price.
_HEADINGS = {
    "date": "date datetime tradedate 日期 交易日期 交易日 年月日 日期時間 timestamp opentime time 時間",
    "clock": "time 時間",
    "open": "open openprice openingprice 開盤價 開盤 開市 開 开盘价 开盘",
    "high": "high highprice highestprice max 最高價 最高 高 最高价",
    "low": "low lowprice lowestprice min 最低價 最低 低 最低价",
    "close": "close closeprice closingprice closelast 收盤價 收盤 收市 收 收盘价 收盘 last price",
    "adjusted": "adjclose adjustedclose closeadj closeadjusted 收盤價adj 還原收盤價 調整後收盤價 調整收盤價",
    "volume": "volume tradevolume tradingvolume 成交股數 成交量 成交張數 成交仟股 成交千股 量 tickvol vol",
    "symbol": "symbol ticker code stockid 證券代號 股票代號 代號 代碼",
}
_SEARCHED_ROWS = 50


class Header(msgspec.Struct, frozen=True):
    row: Row
    columns: dict[str, int]


def find_header(rows: list[Row]) -> Header:
    """The first row that names the four prices. Titles may stand above it."""
    top = rows[:_SEARCHED_ROWS]
    row = max(top, key=lambda row: len(_meanings(row).keys() & OHLC))
    meanings = _meanings(row)
    if not meanings.keys() & OHLC:
        raise BadInput(
            f"found no header that names prices (line {top[0].line} is {_shown(top[0])}); "
            "add a first line that names every column, such as Date,Open,High,Low,Close,Volume"
        )
    # yfinance writes Price above the dates, and pandas leaves its index unnamed.
    headings = [heading(cell) for cell in row.cells]
    if "price" in headings and "close" in headings:
        meanings.setdefault("date", [headings.index("price")])
    elif not headings[0]:
        meanings.setdefault("date", [0])
    if missing := [meaning.title() for meaning in ("date", *OHLC) if meaning not in meanings]:
        raise BadInput(
            f"line {row.line}: the header {_shown(row)} has no {' or '.join(missing)} column; "
            "prices need Date, Open, High, Low and Close"
        )
    for found in meanings.values():
        if len(found) > 1:
            raise BadInput(
                f"line {row.line}: {len(found)} columns are headed {row.cells[found[0]]!r}, as when a file "
                "holds several tickers; keep one ticker per file"
            )
    columns = {meaning: found[0] for meaning, found in meanings.items()}
    if columns.get("clock") == columns["date"]:
        del columns["clock"]
    return Header(row, columns)


def names_prices(row: Row) -> bool:
    return _meanings(row).keys() >= set(OHLC)


def _meanings(row: Row) -> dict[str, list[int]]:
    # `heading` drops brackets, which would turn "Close (adjusted)" into Close.
    headings = [heading(re.sub(r"(?i)[(\[（](adj|還原|調整)[^)\]）]*.", "adj", cell)) for cell in row.cells]
    meanings = {}
    for meaning, names in _HEADINGS.items():
        if name := next((name for name in names.split() if name in headings), None):
            meanings[meaning] = [index for index, found in enumerate(headings) if found == name]
    return meanings


def _shown(row: Row) -> str:
    return repr(",".join(row.cells)[:100])
