"""Finding the header of a price table, and what each of its columns means."""

import re

from kingclaw.errors import BadInput
from kingclaw.lib.tables import SEARCHED_ROWS, Header, Row, Table, candidates, heading, settle
from kingclaw.teams.quant.market.bars import OHLC

_VOCABULARY = {
    "date": "date tradedate dtyyyymmdd 日期 交易日期 交易日 年月日 | datetime 日期時間 | timestamp opentime "
    "| time 時間",
    "clock": "time 時間",
    "open": "open openprice openingprice openingindex 開盤價 開盤指數 開盤 開市 開 开盘价 开盘",
    "high": "high highprice highestprice highestindex 最高價 最高指數 最高 高 最高价 | max",
    "low": "low lowprice lowestprice lowestindex 最低價 最低指數 最低 低 最低价 | min",
    "close": "close closeprice closingprice closingindex closelast 收盤價 收盤指數 收盤 收市 收 收盘价 收盘 "
    "| last price",
    "adjusted": "adjclose adjustedclose closeadj closeadjusted 收盤價adj 還原收盤價 調整後收盤價 調整收盤價",
    "volume": "volume tradevolume tradingvolume 成交股數 | 成交量 "
    "| 成交張數 成交仟股 成交千股 量 | tickvol | vol",
    "symbol": "symbol ticker stockid 證券代號 股票代號 | code 代號 代碼",
}
# Forms with no header, by the shape of a row. Any other order of bare numbers would be a guess.
_N = r"\|\d[\d.,]*([eE][-+]?\d+)?"
_BARE = {
    # Binance: a bar's start and end in Unix time, around its prices.
    rf"(\d{{13}}|\d{{16}})(\.0)?({_N}){{5}}\|\d{{10}}9+(\.0)?({_N}){{5}}": "date open high low close volume",
    # MetaTrader 4 and 5, known by their dotted dates.
    rf"\d{{4}}\.\d\d\.\d\d\|\d\d?:\d\d(:00)?({_N}){{5}}": "date clock open high low close volume",
    rf"\d{{4}}\.\d\d\.\d\d( \d\d:\d\d(:\d\d)?)?({_N}){{6}}": "date open high low close volume",
}


def holds_prices(table: Table) -> bool:
    return any(names_prices(row) for row in table.rows[:SEARCHED_ROWS]) or bool(_bare(table))


def find_header(table: Table) -> Header:
    """The first row that names the four prices. Titles may stand above it."""
    top = table.rows[:SEARCHED_ROWS]
    row = max(top, key=lambda row: len(_meanings(row).keys() & OHLC))
    meanings = _meanings(row)
    if not meanings.keys() & OHLC:
        if bare := _bare(table):
            return bare
        raise BadInput(
            f"found no header that names prices (line {top[0].line} is {top[0].text!r}); "
            "add a first line that names every column, such as Date,Open,High,Low,Close,Volume"
        )
    # yfinance writes Price above the dates, and pandas leaves its index unnamed.
    headings = [heading(cell) for cell in row.cells]
    if "price" in headings and "close" in headings:
        meanings.setdefault("date", [headings.index("price")])
    elif (first := next(index for index, name in enumerate(headings) if name)) > 0:
        meanings.setdefault("date", [first - 1])
    if missing := [meaning.title() for meaning in ("date", *OHLC) if meaning not in meanings]:
        raise BadInput(
            f"line {row.line}: the header {row.text!r} has no {' or '.join(missing)} column; "
            "prices need Date, Open, High, Low and Close"
        )
    if meanings.get("clock") == meanings["date"]:
        del meanings["clock"]
    return settle(table, row, meanings, "keep one of them, and one ticker per file")


def names_prices(row: Row) -> bool:
    return _meanings(row).keys() >= set(OHLC)


def _bare(table: Table) -> Header | None:
    for row in table.rows[:SEARCHED_ROWS]:
        cells = "|".join(row.cells).rstrip("|")
        for shape, meanings in _BARE.items():
            if re.fullmatch(shape, cells):
                names = [f"#{number + 1}" for number in range(cells.count("|") + 1)]
                return Header(Row(0, names), {meaning: n for n, meaning in enumerate(meanings.split())})
        if sum(cell[:1].isalpha() for cell in row.cells) > len(OHLC):
            break  # a header that we do not understand, which may give another order
    return None


def _meanings(row: Row) -> dict[str, list[int]]:
    # `heading` drops brackets, which would turn "Close (adjusted)" into Close.
    headings = [heading(re.sub(r"(?i)[(\[（](adj|還原|調整)[^)\]）]*.", "adj", cell)) for cell in row.cells]
    return candidates(headings, _VOCABULARY)
