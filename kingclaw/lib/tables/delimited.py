"""Delimited text to rows."""

import csv
import io
import re
from collections import Counter
from itertools import islice

from kingclaw.errors import BadInput
from kingclaw.lib.files import decode
from kingclaw.lib.tables.cells import Row, Table, add_row

# The comma is last so that it loses ties: it also occurs inside numbers.
_SEPARATORS = "\t;|,"


def read_delimited(data: bytes) -> Table:
    if (text := decode(data)) is None:
        raise BadInput("this is not UTF-8, UTF-16 or Big5 text; save it as CSV UTF-8")
    if re.match(r"\s*<(!doctype|html|\?xml|table|meta)", text, re.I):
        raise BadInput("this is a web page, not a table; download it as CSV or xlsx")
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
