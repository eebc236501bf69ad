"""A table as SQL sees it."""

from datetime import date, datetime
from typing import Any, Literal

import msgspec

Kind = Literal["VARCHAR", "BIGINT", "DOUBLE", "BOOLEAN", "DATE", "TIMESTAMP"]


class Column(msgspec.Struct, frozen=True):
    """Times have no zone: they are as they were written, or on the company's clock."""

    name: str
    kind: Kind
    values: list[Any]


class Frame(msgspec.Struct, frozen=True):
    name: str
    columns: list[Column]
    notes: list[str] = []

    @classmethod
    def of(cls, name: str, kinds: dict[str, Kind], rows: list[Any], notes: list[str]) -> "Frame":
        columns = [Column(key, kind, [row[n] for row in rows]) for n, (key, kind) in enumerate(kinds.items())]
        return cls(name, columns, notes)

    def until(self, day: date) -> "Frame":
        """Without the rows that hold any later date."""
        late = {
            index
            for column in self.columns
            if column.kind in ("DATE", "TIMESTAMP")
            for index, value in enumerate(column.values)
            if value and (value.date() if isinstance(value, datetime) else value) > day
        }
        columns = [
            Column(
                column.name, column.kind, [v for index, v in enumerate(column.values) if index not in late]
            )
            for column in self.columns
        ]
        return Frame(self.name, columns, [*self.notes, f"rows that hold a date after {day} are left out"])
