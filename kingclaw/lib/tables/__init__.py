"""Tables as people save them: bytes to rows of cells, headings to meanings, and cells to numbers and times.

Nothing here knows what a table is about. What could be read in two ways is refused, never guessed.
"""

from kingclaw.lib.tables.cells import MAX_FILE_BYTES, Cell, Row, Table
from kingclaw.lib.tables.files import naming, only, read_tables
from kingclaw.lib.tables.header import (
    SEARCHED_ROWS,
    Account,
    Header,
    OtherKind,
    Reason,
    candidates,
    heading,
    settle,
)
from kingclaw.lib.tables.numbers import is_missing, read_numbers
from kingclaw.lib.tables.times import is_time, read_times
from kingclaw.lib.tables.totals import is_total, mentions_total

__all__ = [
    "MAX_FILE_BYTES",
    "SEARCHED_ROWS",
    "Account",
    "Cell",
    "Header",
    "OtherKind",
    "Reason",
    "Row",
    "Table",
    "candidates",
    "heading",
    "is_missing",
    "is_time",
    "is_total",
    "mentions_total",
    "naming",
    "only",
    "read_numbers",
    "read_tables",
    "read_times",
    "settle",
]
