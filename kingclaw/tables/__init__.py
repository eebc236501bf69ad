"""Tables as people save them: bytes to rows of cells, and cells to numbers and times.

Nothing here knows what a table is about. What could be read in two ways is refused, never guessed.
"""

from kingclaw.tables.numbers import is_missing, read_numbers
from kingclaw.tables.rows import Cell, Row, Table, heading, read_table
from kingclaw.tables.times import is_time, read_times

__all__ = [
    "Cell",
    "Row",
    "Table",
    "heading",
    "is_missing",
    "is_time",
    "read_numbers",
    "read_table",
    "read_times",
]
