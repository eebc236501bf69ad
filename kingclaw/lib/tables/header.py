"""What a table's columns mean, and the account that a reader gives of a file."""

import re
import statistics
import unicodedata
from collections.abc import Mapping
from typing import Literal

import msgspec

from kingclaw.errors import BadInput
from kingclaw.lib.tables.cells import Row, Table
from kingclaw.lib.tables.numbers import is_missing

SEARCHED_ROWS = 50  # for a header, below titles

Reason = Literal["no_prices", "repeat", "total", "not_data"]


class OtherKind(BadInput):
    """A reader's refusal of a table that does not even look like one of its own."""


class Dropped(msgspec.Struct, frozen=True):
    line: int
    reason: Reason
    text: str


class Account(msgspec.Struct, frozen=True):
    """`columns` has the heading, or else the number, of the column that each meaning was read from."""

    sheet: str | None
    columns: dict[str, str]
    unused: list[str]
    dropped: list[Dropped]
    absent: list[str] = []  # meanings that no column has, and that are read as 0


class Header(msgspec.Struct, frozen=True):
    """For a form that has no header, `row` is one of line 0."""

    row: Row
    columns: dict[str, int]

    def account(self, table: Table, used: set[int], reasons: Mapping[int, Reason]) -> Account:
        """Every line that was not `used` is dropped, as `not_data` unless `reasons` knows better."""
        names = [cell or f"#{number}" for number, cell in enumerate(self.row.cells, 1)]
        read = {*self.columns.values()}
        return Account(
            table.sheet,
            {meaning: names[index] for meaning, index in self.columns.items()},
            [cell for index, cell in enumerate(self.row.cells) if cell and index not in read],
            [
                Dropped(row.line, reasons.get(row.line, "not_data"), row.text)
                for row in table.rows
                if row.line not in used and row.line != self.row.line
            ],
        )

    def check_widths(self, rows: list[Row]) -> None:
        """A row of another width would put values under the wrong headings."""
        width = len(self.row.cells)
        usual = statistics.mode(len(row.cells) for row in rows) if rows else 0
        named = max(index for index, cell in enumerate(self.row.cells) if cell) + 1
        least = max(min(usual, named), max(self.columns.values(), default=0) + 1)
        for row in rows:
            if len(row.cells) < least:
                fix = "it looks cut off, so complete or delete it"
            elif any(row.cells[width:]):
                fix = "name every column, and put quotes around values that hold the separator"
            else:
                continue
            raise BadInput(
                f"line {row.line}: {row.text!r} has {len(row.cells)} cells "
                f"where the header has {width}; {fix}"
            )


def heading(text: str) -> str:
    """A heading without case, spacing, punctuation or bracketed unit: `Vol. (shares)` is `vol`."""
    return re.sub(r"\([^()]*\)|\[[^\[\]]*\]|[\W_]", "", unicodedata.normalize("NFKC", text).casefold())


def candidates(headings: list[str], vocabulary: Mapping[str, str]) -> dict[str, list[int]]:
    """The columns that could have each meaning.

    A vocabulary lists a meaning's synonyms. Those after a `|` count only if none before it is there.
    """
    found = {}
    for meaning, ranks in vocabulary.items():
        for rank in ranks.split("|"):
            names = rank.split()
            if columns := [index for index, name in enumerate(headings) if name in names]:
                found[meaning] = columns
                break
    return found


def settle(table: Table, row: Row, found: Mapping[str, list[int]], fix: str) -> Header:
    """One column for each meaning. Two are an error, unless one holds every value of the other."""
    below = [each for each in table.rows if each.line > row.line]
    columns = {}
    for meaning, indexes in found.items():
        fullest = indexes[0] if len(indexes) == 1 else _fullest(below, indexes)
        for other in sorted({*indexes} - {fullest}):
            if any(each[other] != each[fullest] and not is_missing(each[other]) for each in below):
                first, second = sorted((fullest, other))
                raise BadInput(
                    f"line {row.line}: columns {first + 1} ({row[first][:40]!r}) and {second + 1} "
                    f"({row[second][:40]!r}) could each be the {meaning}; {fix}"
                )
        columns[meaning] = fullest
    return Header(row, columns)


def _fullest(rows: list[Row], columns: list[int]) -> int:
    return min(columns, key=lambda column: sum(is_missing(row[column]) for row in rows))
