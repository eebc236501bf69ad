"""Reading a price file: the same bars as the clean file would give, or a message that names the fault."""

import re
import statistics
from datetime import datetime, time

from kingclaw.errors import BadInput
from kingclaw.market.bars import Bar, Prices
from kingclaw.market.columns import OHLC, Header, find_header, names_prices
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

__all__ = ["MAX_FILE_BYTES", "MAX_ROWS", "Bar", "Prices", "read_prices"]

MAX_FILE_BYTES = 32 * 2**20
MAX_ROWS = 200_000

_LABELS = {"ticker", "total", "totals", "sum", "average", "合計", "總計", "平均"}
_FIGURE = re.compile(r"\W*\d[\d\W]*$|\d+[-/.]\d+[-/.]\d")
_LEAST_PRICE, _MOST_PRICE = 1e-12, 1e15
# Yahoo has rows whose open or close is a little outside the day's range. A misplaced digit is far outside.
_BODY_SLACK, _RANGE_SLACK = 1.2, 1.01

_Record = dict[str, Cell]


def read_prices(data: bytes, name: str) -> Prices:
    """Read one ticker's bars. Raises BadInput, with `name` and the line, for anything doubtful."""
    try:
        if len(data) > MAX_FILE_BYTES:
            raise BadInput(f"it is larger than {MAX_FILE_BYTES // 2**20} MiB; keep only the part you need")
        return _read(read_table(data, MAX_ROWS))
    except BadInput as error:
        raise BadInput(f"{name}: {error}") from None


def _read(table: Table) -> Prices:
    header = find_header(table.rows)
    rows = [row for row in table.rows if row.line > header.row.line and _is_data(row, header)]
    _check_widths(rows, header)
    records = [_record(row, header) for row in rows]
    _check_one_ticker(records)

    # Rows without prices still help to tell days from months.
    times = read_times([record["date"] for record in records])
    priced = [(moment, record) for moment, record in zip(times, records, strict=True) if _has_prices(record)]
    if not priced:
        raise BadInput(f"there are no prices below the header on line {header.row.line}")
    cells = [record[field] for _, record in priced for field in (*OHLC, "volume")]
    numbers = iter(read_numbers(cells, table.separator))
    daily = all(moment.time() == time() for moment, _ in priced)

    bars: dict[datetime, tuple[Bar, int]] = {}
    for moment, record in priced:
        bar = Bar((moment.date() if daily else moment).isoformat(), *(next(numbers) for _ in range(5)))
        _check_bar(bar, record)
        key = moment.replace(tzinfo=None) if daily else moment
        earlier, line = bars.setdefault(key, (bar, record["date"].line))
        if earlier != bar:
            raise record["date"].error(
                f"is also on line {line} with other values; keep one of them, and one ticker per file"
            )
    return Prices([bars[key][0] for key in sorted(bars)], dropped=len(records) - len(priced))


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


def _check_bar(bar: Bar, record: _Record) -> None:
    fix = "correct or delete the row"
    for field in OHLC:
        if not _LEAST_PRICE <= getattr(bar, field) <= _MOST_PRICE:
            raise record[field].error(f"is not a possible price (negative, tiny or huge); {fix}")
    if not 0 <= bar.volume <= 1e30:
        raise record["volume"].error(f"is not a possible volume; {fix}")
    if bar.high * _RANGE_SLACK < bar.low:
        raise record["high"].error(f"is below the low of {bar.low:g}; {fix}")
    for field in ("open", "close"):
        if not bar.low / _BODY_SLACK <= getattr(bar, field) <= bar.high * _BODY_SLACK:
            raise record[field].error(f"is far outside the bar's range of {bar.low:g} to {bar.high:g}; {fix}")
