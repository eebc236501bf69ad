"""Finding the header of a price table, and what each of its columns means."""

import re
import statistics

from kingclaw.errors import BadInput
from kingclaw.lib.tables import (
    SEARCHED_ROWS,
    Header,
    OtherKind,
    Row,
    Table,
    candidates,
    heading,
    is_time,
    settle,
)
from kingclaw.teams.quant.market.bars import OHLC

_VOCABULARY = {
    "date": "date tradedate tradingdate mdate dtyyyymmdd 日期 交易日期 交易日 年月日 資料日期 資料日 "
    "| datetime 日期時間 | timestamp opentime ts | time 時間 交易時間 開始時間 k線時間",
    "clock": "time 時間 交易時間 | minute",
    "open": "open openprice openingprice openingindex opend 開盤價 開盤指數 開盤 開市 開 开盘价 开盘",
    "high": "high highprice highestprice highestindex highd 最高價 最高指數 最高 高 最高价 | max",
    "low": "low lowprice lowestprice lowestindex lowd 最低價 最低指數 最低 低 最低价 | min",
    "close": "close closeprice closingprice closingindex closelast closed 收盤價 收盤指數 收盤 收市 收 "
    "收盘价 收盘 | last price lastprice 成交價 成交 最後成交價",
    "adjusted": "adjclose adjustedclose closeadj closeadjusted 收盤價adj 還原收盤價 調整後收盤價 調整收盤價",
    "volume": "volume tradevolume tradingvolume 成交股數 | 成交量 "
    "| 成交張數 成交仟股 成交千股 量 | tickvol | vol "
    "| totalvolume dealvolume capacity 總量 合計成交量 成交資料張數 張數 v volumen 出来高 거래량",
    "symbol": "symbol ticker stockid coid 證券代號 股票代號 | code 代號 代碼 證券代碼 股票代碼",
}
# Under a heading that is not listed, a volume is known by its words, unless they make it something else.
_VOLUME = re.compile(r"vol|qty|quantity|shares|lots|量|[張股口]數|成交資料")
_NOT_VOLUME = re.compile(
    r"volat|vola$|ma\d*$|avg|average|mean|change|chg|ratio|pct|buy|sell|bid|ask|up|down|outstanding|implied"
    r"|均|比|率|增|減|買|賣|[內外]盤|未[平沖]|融|資(?!料)|投信|自營|持股|發行|流通|能量|動量|筆數|億|額|值|價|代[號碼]"
    r"|amount|turnover|value|money|price|openint|^oi$|trades|transaction|count|cap$|id$|index|time|year|\d"
)
# What tells apart the rows of one day in a futures exchange's report.
_CONTRACTS = {
    "contract months": "到期月份 到期月份週別 交割月份 contractmonth contractdate deliverymonth",
    "sessions": "交易時段 tradingsession session",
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
    refusal = BadInput if _looks_like_prices(top) else OtherKind
    if not meanings.keys() & OHLC:
        if bare := _bare(table):
            return bare
        raise refusal(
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
        raise refusal(
            f"line {row.line}: the header {row.text!r} has no {' or '.join(missing)} column; "
            "prices need Date, Open, High, Low and Close"
        )
    if meanings.get("clock") == meanings["date"]:
        del meanings["clock"]
    if volumes := meanings.get("volume") or _other_volumes(table, row, meanings):
        meanings["volume"] = volumes
    return settle(table, row, meanings, "keep one of them, and one ticker per file")


def contract_columns(header: Header) -> dict[str, int]:
    found = candidates([*map(heading, header.row.cells)], _CONTRACTS)
    return {what: columns[0] for what, columns in found.items()}


def names_prices(row: Row) -> bool:
    return _meanings(row).keys() >= set(OHLC)


def _other_volumes(table: Table, header: Row, meanings: dict[str, list[int]]) -> list[int]:
    """Those that are worded like a volume. One that only holds such numbers is refused, not read as 0."""
    read = {index for columns in meanings.values() for index in columns}
    names = {index: heading(cell) for index, cell in enumerate(header.cells) if index not in read}
    names = {index: name for index, name in names.items() if name and not _NOT_VOLUME.search(name)}
    if worded := [index for index, name in names.items() if _VOLUME.search(name)]:
        return worded
    below = [row for row in table.rows if row.line > header.line]
    for index in names:
        if index > meanings["date"][0] and _could_be_volumes([row[index] for row in below]):
            raise BadInput(
                f"line {header.line}: no heading names the volume, but column {index + 1} "
                f"({header[index][:40]!r}) may hold it; rename it Volume, or delete it if it does not"
            )
    return []


def _could_be_volumes(cells: list[str]) -> bool:
    """Whole numbers that vary, and are too large for a flag or a score."""
    written = [cell for cell in cells if re.search(r"\d", cell)]
    if not all(re.fullmatch(r"[0-9][0-9,]{0,19}(\.0+)?", cell) for cell in written):
        return False
    numbers = [float(cell.replace(",", "")) for cell in written]
    return len({*numbers}) > 1 and statistics.median(numbers) > 100


def _looks_like_prices(top: list[Row]) -> bool:
    """It names some prices, or starts with a date and numbers. Price, Min and Max could be of anything."""
    plain = {meaning: _VOCABULARY[meaning].partition("|")[0] for meaning in (*OHLC, "adjusted")}
    for row in top:
        named = candidates([*map(heading, row.cells)], plain).keys()
        dated = "date" in _meanings(row)
        if len(named) > 1 or (dated and named & {"close", "adjusted"}):
            return True
    first = top[0].cells
    return is_time(first[0]) and sum(bool(re.fullmatch(r"[\d.,]+", cell)) for cell in first[1:]) >= len(OHLC)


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
