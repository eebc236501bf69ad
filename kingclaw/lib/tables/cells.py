"""The shapes that every file is brought into."""

import msgspec

from kingclaw.errors import BadInput

MAX_FILE_BYTES = 32 * 2**20
MAX_ROWS = 200_000
MAX_COLUMNS = 1000


class Row(msgspec.Struct, frozen=True, array_like=True):
    line: int
    cells: list[str]

    def __getitem__(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    @property
    def text(self) -> str:
        """Enough to recognise it by."""
        return ",".join(self.cells).rstrip(",")[:100]


class Table(msgspec.Struct, frozen=True):
    """Every row that is not blank, titles and notes included."""

    rows: list[Row]
    separator: str = ","
    sheet: str | None = None


class Cell(msgspec.Struct, frozen=True):
    """A value that knows its place, so that a complaint can point at it."""

    line: int
    column: str
    text: str

    def error(self, problem: str) -> BadInput:
        return BadInput(f"line {self.line}: {self.column} {self.text[:60]!r} {problem}")


def add_row(rows: list[Row], line: int, cells: list[str]) -> None:
    """Within the limits, and unless it is blank."""
    if len(cells) > MAX_COLUMNS:
        raise BadInput(f"line {line} has more than {MAX_COLUMNS:,} columns")
    if any(cells):
        rows.append(Row(line, cells))
    if len(rows) > MAX_ROWS:
        raise BadInput(f"it has more than {MAX_ROWS:,} rows; keep only the part you need")
