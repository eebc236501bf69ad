"""The documents that one search may see. Every statistic is taken over these alone."""

from collections.abc import Sequence
from datetime import date
from typing import Any, NamedTuple

from psycopg.rows import TupleRow

from kingclaw.log.database import Database
from kingclaw.text import scrub

VISIBLE = "shelf = ANY(%(shelves)s::integer[]) AND day <= %(until)s"

_TOTALS = """
    SELECT id, documents - coalesce(later.count, 0), length - coalesce(later.sum, 0)
    FROM search_shelves LEFT JOIN (
        SELECT shelf, count(*), sum(length) FROM search_documents WHERE day > %s GROUP BY shelf
    ) AS later ON shelf = id
    WHERE name = ANY(%s::text[]) ORDER BY id"""


class Scope(NamedTuple):
    database: Database
    shelves: list[int]
    until: date
    size: int
    mean_length: float

    @classmethod
    async def of(cls, database: Database, shelves: Sequence[str], until: date | None) -> "Scope":
        until = until or date.max
        rows = await database.query(_TOTALS, [until, scrub(list(shelves))])
        size, length = sum(row[1] for row in rows), sum(row[2] for row in rows)
        return cls(database, [row[0] for row in rows], until, size, max(length, 1) / max(size, 1))

    async def rows(self, statement: str, **params: Any) -> list[TupleRow]:
        """The statement may also use `VISIBLE`, `size` and `mean_length`."""
        # Not prepared: the best plan depends on how much the role may read.
        return await self.database.query(statement, self._asdict() | params, prepare=False)
