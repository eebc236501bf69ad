"""Bytes to rows of cells."""

import csv
import io
import re
import unicodedata
from collections import Counter
from itertools import islice

import msgspec

from kingclaw.errors import BadInput
from kingclaw.files import decode

# The comma is last so that it loses ties: it also occurs inside numbers.
_SEPARATORS = "\t;|,"
_MAX_COLUMNS = 1000
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


class Row(msgspec.Struct, frozen=True):
    line: int
    cells: list[str]


class Table(msgspec.Struct, frozen=True):
    """Every row that is not blank, titles and notes included."""

    rows: list[Row]
    separator: str


class Cell(msgspec.Struct, frozen=True):
    """A value that knows its place, so that a complaint can point at it."""

    line: int
    column: str
    text: str

    def error(self, problem: str) -> BadInput:
        return BadInput(f"line {self.line}: {self.column} {self.text[:60]!r} {problem}")


def read_table(data: bytes, max_rows: int) -> Table:
    """Split delimited text into rows. Messages name the line; the caller adds the file's name."""
    if data.startswith(_WORKBOOKS):
        raise BadInput("this is a workbook or an archive, not text; save the sheet as CSV")
    if (text := decode(data)) is None:
        raise BadInput("this is not UTF-8, UTF-16 or Big5 text; save it as CSV UTF-8")
    separator = max(_SEPARATORS, key=lambda candidate: _regularity(text, candidate))

    # Strict, or one unclosed quote would swallow the rest of the file.
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True
    )
    rows: list[Row] = []
    line = 1
    try:
        for raw in reader:
            if len(raw) > _MAX_COLUMNS:
                raise BadInput(f"line {line} has more than {_MAX_COLUMNS:,} columns")
            if any(cells := [cell.strip() for cell in raw]):
                rows.append(Row(line, cells))
            if len(rows) > max_rows:
                raise BadInput(f"it has more than {max_rows:,} rows; keep only the part you need")
            line = reader.line_num + 1
    except csv.Error as error:
        raise BadInput(f"line {line} is not valid CSV ({error}); check its quotes") from None
    if not rows:
        raise BadInput("the file is empty")
    return Table(rows, separator)


def heading(text: str) -> str:
    """A heading without case, spacing, punctuation or bracketed unit: `Vol. (shares)` is `vol`."""
    return re.sub(r"\([^()]*\)|\[[^\[\]]*\]|[\W_]", "", unicodedata.normalize("NFKC", text).casefold())


def _regularity(text: str, separator: str) -> int:
    """How many of the first lines `separator` splits into the same number of cells."""
    lines = islice(filter(None, text[:50_000].splitlines()), 200)
    widths = Counter(
        len(next(csv.reader([line], delimiter=separator, skipinitialspace=True))) for line in lines
    )
    return max((count for width, count in widths.items() if width > 1), default=0)
