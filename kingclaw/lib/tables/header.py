"""What a table's columns mean, and the account that a reader gives of a file."""

import re
import statistics
import unicodedata
from collections.abc import Mapping
from typing import Literal

import msgspec

from kingclaw.errors import BadInput
from kingclaw.lib.tables.cells import Row, Table

SEARCHED_ROWS = 50  # for a header, below titles

Reason = Literal["no_prices", "repeat", "total", "not_data"]

_TOTAL = re.compile(
    r"(grand ?total|sub ?total|totals?|sum|average|總計|合計|小計|總和|平均)\s*([:：].*)?", re.I
)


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


def is_total(label: str) -> bool:
    """`Total` or `Total: Account`, but not a name that only begins so."""
    return bool(_TOTAL.fullmatch(label))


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
    """One column for each meaning. Two are an error, unless they hold the same values."""
    below = [each for each in table.rows if each.line > row.line]
    for meaning, (first, *others) in found.items():
        for other in others:
            if any(each[first] != each[other] for each in below):
                raise BadInput(
                    f"line {row.line}: columns {first + 1} ({row[first][:40]!r}) and {other + 1} "
                    f"({row[other][:40]!r}) could each be the {meaning}; {fix}"
                )
    return Header(row, {meaning: columns[0] for meaning, columns in found.items()})
