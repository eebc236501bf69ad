"""Attached files as tables. A column has a type only if every value in it fits."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from datetime import date, time
from pathlib import PurePath

from kingclaw.errors import BadInput
from kingclaw.lib.sql.frame import Column, Frame, Kind
from kingclaw.lib.tables import (
    SEARCHED_ROWS,
    Cell,
    Header,
    Row,
    Table,
    is_missing,
    is_time,
    is_total,
    naming,
    read_numbers,
    read_tables,
    read_times,
)
from kingclaw.platform.text import clip

MAX_CELLS = 5_000_000

_DATED = re.compile(r"date|day$|time|日期|時間|年月日", re.I)
_CODE = re.compile(r"0\d+|\d{16,}")  # a number would lose its zeros or its last digits

Reader = Callable[[Table, str, date | None], Frame | None]


def table_name(file: str) -> str:
    return _identifier(PurePath(file).stem) or "file"


def file_frames(
    data: bytes, file: str, name: str, as_of: date | None, readers: Sequence[Reader] = ()
) -> list[Frame]:
    """A workbook of several sheets gives `name_sheet` for each. What no reader takes is read plainly."""

    def frame(table: Table, name: str) -> Frame:
        frames = (read(table, name, as_of) for read in readers)
        return next(filter(None, frames), None) or plain_frame(table, name, as_of)

    with naming(file):
        tables = read_tables(data)
        names = _unique([f"{name}_{_identifier(t.sheet or '')}" if tables[1:] else name for t in tables])
        return [*map(frame, tables, names)]


def plain_frame(table: Table, name: str, as_of: date | None, dropped: Collection[int] | None = None) -> Frame:
    """`dropped` are the lines that are neither header nor data, if the caller knows them."""
    if dropped is None:
        header, rows = _split(table)
    else:
        header, *rows = [row for row in table.rows if row.line not in dropped]
    if len(header.cells) * len(rows) > MAX_CELLS:
        raise BadInput(f"it has more than {MAX_CELLS:,} cells; keep only the part you need")
    Header(header, {}).check_widths(rows)

    notes = _left_out(table, {row.line for row in (header, *rows)}, as_of)
    filled = [n for n, cell in enumerate(header.cells) if cell or any(row[n] for row in rows)]
    names = _unique([_identifier(header[n]) or f"column_{n + 1}" for n in filled])
    columns = []
    for index, column_name in zip(filled, names, strict=True):
        column, remarks = _column(column_name, index, rows, table.separator, as_of)
        columns.append(column)
        notes += remarks
    frame = Frame(name, columns, notes)
    return frame.until(as_of) if as_of else frame


def _left_out(table: Table, used: set[int], as_of: date | None) -> list[str]:
    unused_rows = [row for row in table.rows if row.line not in used]
    # A total would tell of what came after an as-of date.
    left = [f"{row.line}" if as_of else f"{row.line} ({row.text[:40]!r})" for row in unused_rows]
    if not left:
        return []
    return [f"titles, totals, repeats and notes are left out: line {clip(', '.join(left), 300)}"]


def _column(
    name: str, index: int, rows: list[Row], separator: str, as_of: date | None
) -> tuple[Column, list[str]]:
    """With a note if it looks like dates or numbers, but has to stay text."""
    cells = [Cell(row.line, name, row[index]) for row in rows if not is_missing(row[index])]
    dated = _is_dated(name, cells)
    try:
        kind, values = _times(cells) if dated else _numbers(cells, separator)
    except BadInput as error:
        if dated and as_of:
            raise
        why = "some values are no numbers" if as_of else error
        notes = [f"{name} is kept as text: {why}"] if dated or _mostly_numbers(cells) else []
        return Column(name, "VARCHAR", [row[index] or None for row in rows]), notes
    by_line = {cell.line: value for cell, value in zip(cells, values, strict=True)}
    return Column(name, kind, [by_line.get(row.line) for row in rows]), []


def _mostly_numbers(cells: list[Cell]) -> bool:
    """A month, such as 2026-07, is meant as text."""
    return (
        sum(bool(re.fullmatch(r"(?!\d{4}[-/]\d\d?$)[\d\W]+", cell.text)) for cell in cells) > len(cells) / 2
    )


def _split(table: Table) -> tuple[Row, list[Row]]:
    """The header, which is the first row as wide as most of the data, and the rows of data."""
    top = table.rows[:SEARCHED_ROWS]
    widths = Counter(map(_filled, top))
    # By cells, not rows: a short table may have more lines of titles than of data.
    usual = max(widths, key=lambda width: (width * widths[width], width))
    header = next(row for row in top if _filled(row) + (usual > 2 and not row[0]) >= usual)
    if any(is_time(cell) and not cell.isdigit() for cell in header.cells[:1]) or all(
        re.fullmatch(r"[\d\W]*", cell) for cell in header.cells
    ):
        raise BadInput(f"line {header.line} is data, not a header; add a first line that names every column")
    below = [row for row in table.rows if row.line > header.line]
    rows = [row for row in below if row.cells != header.cells and not _is_total(row, header)]
    while rows and usual > 2 and _filled(rows[-1]) == 1 and rows[-1][0]:
        rows.pop()
    if rule := next((row for row in rows if row[0].startswith("# ---")), None):
        raise BadInput(f"line {rule.line} starts a second table; keep one table per file")
    return header, rows


def _is_total(row: Row, header: Row) -> bool:
    """Google Analytics writes the label past the last column."""
    return any(map(is_total, [next(filter(None, row.cells)), *row.cells[len(header.cells) :]]))


def _filled(row: Row) -> int:
    return sum(map(bool, row.cells))


def _is_dated(name: str, cells: list[Cell]) -> bool:
    """Bare digits, such as 20240131, are a date only under a heading that says so."""
    first = [cell.text for cell in cells[:5]]
    named = _DATED.search(name)
    return any(is_time(text) and (named or not re.fullmatch(r"\d+\.?\d*", text)) for text in first)


def _times(cells: list[Cell]) -> tuple[Kind, list[object]]:
    times = read_times(cells)
    if all(moment.time() == time() for moment in times):
        return "DATE", [moment.date() for moment in times]
    return "TIMESTAMP", [moment.replace(tzinfo=None) for moment in times]


def _numbers(cells: list[Cell], separator: str) -> tuple[Kind, list[object]]:
    if any(_CODE.fullmatch(cell.text) for cell in cells):
        return "VARCHAR", [cell.text for cell in cells]
    if cells and all(cell.text.endswith("%") for cell in cells):
        bare = [Cell(cell.line, cell.column, cell.text[:-1].rstrip()) for cell in cells]
        return "DOUBLE", [float(f"{number / 100:.12g}") for number in read_numbers(bare, separator)]
    numbers = read_numbers(cells, separator)
    if all(number.is_integer() and abs(number) < 2**53 for number in numbers):
        return "BIGINT", [*map(int, numbers)]
    return "DOUBLE", [*numbers]


def _identifier(text: str) -> str:
    return re.sub(r"\W+", "_", text.casefold()).strip("_")[:60]


def _unique(names: list[str]) -> list[str]:
    found: list[str] = []
    for name in names:
        found.append(unused(name, found))
    return found


def unused(name: str, taken: list[str]) -> str:
    while name in taken:
        name += "_"
    return name
