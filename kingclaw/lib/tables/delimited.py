"""Delimited text to rows."""

import csv
import io
from collections import Counter
from itertools import islice

from kingclaw.errors import BadInput
from kingclaw.lib.tables.cells import Row, Table, add_row

# The comma is last so that it loses ties: it also occurs inside numbers.
_SEPARATORS = "\t;|,"


def read_delimited(text: str) -> Table:
    separator = max(_SEPARATORS, key=lambda candidate: _regularity(text, candidate))

    # Strict, or one unclosed quote would swallow the rest of the file.
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True
    )
    rows: list[Row] = []
    line = 1
    try:
        for raw in reader:
            add_row(rows, line, [_unwrapped(cell.strip()) for cell in raw])
            line = reader.line_num + 1
    except csv.Error as error:
        raise BadInput(f"line {line} is not valid CSV ({error}); check its quotes") from None
    return Table(rows, separator)


def _unwrapped(cell: str) -> str:
    """TWSE writes ="0050", so that Excel keeps the zeros."""
    return cell[2:-1] if cell.startswith('="') and cell.endswith('"') else cell


def _regularity(text: str, separator: str) -> int:
    """How many of the first lines `separator` splits into the same number of cells."""
    lines = islice(filter(None, text[:50_000].splitlines()), 200)
    widths = Counter(
        len(next(csv.reader([line], delimiter=separator, skipinitialspace=True))) for line in lines
    )
    return max((count for width, count in widths.items() if width > 1), default=0)
