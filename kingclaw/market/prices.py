"""Reading a price file: the same bars as the clean file would give, or a message that names the fault."""

import re
import statistics
from datetime import datetime, time
from typing import Literal

import msgspec

from kingclaw.errors import BadInput
from kingclaw.market.bars import OHLC, Bar, Prices
from kingclaw.market.columns import Header, find_header, names_prices
from kingclaw.tables import (
    Cell,
    Row,
    Table,
    heading,
    is_missing,
    is_time,
    read_numbers,
    read_table,
    read_times,
)

__all__ = [
    "MAX_FILE_BYTES",
    "MAX_ROWS",
    "Bar",
    "NoPrices",
    "Prices",
    "Reading",
    "read_price_file",
    "read_prices",
    "read_rows",
]

MAX_FILE_BYTES = 32 * 2**20
MAX_ROWS = 200_000

_LABELS = {"ticker", "total", "totals", "sum", "average", "合計", "總計", "平均"}
_FIGURE = re.compile(r"\W*\d[\d\W]*$|\d+[-/.]\d+[-/.]\d")

_Record = dict[str, Cell]


class NoPrices(BadInput):
    """The table has a header, but no row with prices."""


class Dropped(msgspec.Struct, frozen=True):
    line: int
    reason: Literal["no_prices", "repeat", "not_data"]
    text: str


class Reading(msgspec.Struct, frozen=True):
    """`columns` has the heading, or else the number, of the column that each meaning was read from."""

    prices: Prices
    columns: dict[str, str]
    unused: list[str]
    dropped: list[Dropped]


def read_prices(data: bytes, name: str) -> Prices:
    """Read one ticker's bars. Raises BadInput, with `name` and the line, for anything doubtful."""
    return read_price_file(data, name).prices


def read_price_file(data: bytes, name: str) -> Reading:
    """As `read_prices`, with an account of every column and row."""
    try:
        if len(data) > MAX_FILE_BYTES:
            raise BadInput(f"it is larger than {MAX_FILE_BYTES // 2**20} MiB; keep only the part you need")
        return read_rows(read_table(data, MAX_ROWS))
    except BadInput as error:
        raise BadInput(f"{name}: {error}") from None


def read_rows(table: Table) -> Reading:
    header = find_header(table.rows)
    rows = [row for row in table.rows if row.line > header.row.line and _is_data(row, header)]
    _check_widths(rows, header)
    records = [_record(row, header) for row in rows]
    _check_one_ticker(records)

    # Rows without prices still help to tell days from months.
    dated = list(zip(read_times([record["date"] for record in records]), records, strict=True))
    empty = {record["date"].line: moment.date() for moment, record in dated if not _has_prices(record)}
    if not (priced := [(moment, record) for moment, record in dated if record["date"].line not in empty]):
        raise NoPrices(f"there are no prices below the header on line {header.row.line}")
    bars, factors, used = _bars(priced, table.separator)

    data = {row.line for row in rows}
    dropped = [
        Dropped(
            row.line,
            "no_prices" if row.line in empty else "repeat" if row.line in data else "not_data",
            ",".join(row.cells)[:100],
        )
        for row in table.rows
        if row.line not in used and row.line != header.row.line
    ]
    names = [cell or f"#{number}" for number, cell in enumerate(header.row.cells, 1)]
    return Reading(
        Prices(bars, len(empty), tuple(sorted(empty.values())), factors),
        {meaning: names[index] for meaning, index in header.columns.items()},
        [
            cell
            for index, cell in enumerate(header.row.cells)
            if cell and index not in header.columns.values()
        ],
        dropped,
    )


def _bars(
    priced: list[tuple[datetime, _Record]], separator: str
) -> tuple[list[Bar], dict[str, float], set[int]]:
    """The bars in order, their adjustment factors, and the lines that they came from."""
    fields = (*OHLC, "volume", "adjusted")
    cells = [record[field] for _, record in priced for field in fields if field in record]
    numbers = iter(read_numbers(cells, separator))
    daily = all(moment.time() == time() for moment, _ in priced)

    found: dict[datetime, tuple[Bar, int]] = {}
    factors = {}
    for moment, record in priced:
        bar = Bar((moment.date() if daily else moment).isoformat(), *(next(numbers) for _ in range(5)))
        if fault := bar.fault():
            raise record[fault[0]].error(f"{fault[1]}; correct or delete the row")
        if "adjusted" in record:
            factors[bar.time] = next(numbers) / bar.close
        key = moment.replace(tzinfo=None) if daily else moment
        earlier, line = found.setdefault(key, (bar, record["date"].line))
        if earlier != bar:
            raise record["date"].error(
                f"is also on line {line} with other values; keep one of them, and one ticker per file"
            )
    return [found[key][0] for key in sorted(found)], factors, {line for _, line in found.values()}


def _is_data(row: Row, header: Header) -> bool:
    """False for what surrounds the data: units, tickers, totals, notes and repeats of the header."""
    day = row.cells[header.columns["date"]] if header.columns["date"] < len(row.cells) else ""
    if any(heading(label) in _LABELS for label in (day, row.cells[0])) and not is_time(day):
        return False
    if any(_FIGURE.match(cell) for cell in row.cells) or is_time(day):
        return True
    if names_prices(row) and row.cells != header.row.cells:
        raise BadInput(f"line {row.line} starts a second table with other columns; keep one table per file")
    return False


def _check_widths(rows: list[Row], header: Header) -> None:
    usual = statistics.mode(len(row.cells) for row in rows) if rows else 0
    named = max(index for index, cell in enumerate(header.row.cells) if cell) + 1
    least = max(min(usual, named), max(header.columns.values()) + 1)
    for row in rows:
        if len(row.cells) < least:
            fix = "it looks cut off, so complete or delete it"
        elif any(row.cells[len(header.row.cells) :]):
            fix = "name every column, and put quotes around values that hold the separator"
        else:
            continue
        raise BadInput(
            f"line {row.line}: {','.join(row.cells)[:100]!r} has {len(row.cells)} cells "
            f"where the header has {len(header.row.cells)}; {fix}"
        )


def _record(row: Row, header: Header) -> _Record:
    texts = {meaning: row.cells[index] for meaning, index in header.columns.items()}
    if clock := texts.pop("clock", ""):
        texts["date"] += f" {clock}"
    if is_missing(texts.get("volume", "")):
        texts["volume"] = "0"
    if is_missing(texts.get("adjusted", "")):
        texts.pop("adjusted", None)
    return {meaning: Cell(row.line, meaning, text) for meaning, text in texts.items()}


def _check_one_ticker(records: list[_Record]) -> None:
    symbols = [record["symbol"] for record in records if "symbol" in record and record["symbol"].text]
    for cell in symbols:
        if cell.text != symbols[0].text:
            raise cell.error(f"follows {symbols[0].text[:60]!r}; keep one ticker per file")


def _has_prices(record: _Record) -> bool:
    """Vendors write a day without trading as nulls, dashes or zeros."""
    absent = [
        cell for field in OHLC if is_missing((cell := record[field]).text) or not cell.text.strip("0.,")
    ]
    if 0 < len(absent) < len(OHLC):
        raise absent[0].error("is not a price, though the row has others; fill it in or delete the row")
    return not absent
