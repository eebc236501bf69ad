"""The documents that one search may see. Every statistic is taken over these alone.

Each text that is indexed gets the next slot, and what a slot holds never changes. So a process keeps a few
bytes for each, and asks Postgres only what has been added or removed since its last search.
"""

import asyncio
from collections.abc import Sequence
from datetime import date
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from psycopg.rows import TupleRow

from kingclaw.platform.log.database import Database
from kingclaw.platform.text import scrub

VISIBLE = "shelf = ANY(%(shelves)s::integer[]) AND day <= %(until)s"
# `rebuild` hands out the slots anew, and it never gives a shelf a number that was used before.
EDITION = "(SELECT coalesce(min(id), 0) FROM search_shelves)"

_SLOT = np.dtype([("slot", "i4"), ("n", "i8"), ("shelf", "i4"), ("day", "i4"), ("length", "i4")])
_NEWS = f"""
    SELECT {EDITION}, ARRAY(SELECT id FROM search_shelves WHERE name = ANY(%s::text[])),
        (SELECT coalesce(string_agg(int4send(slot), ''), '') FROM search_gone),
        coalesce(string_agg(
            int4send(slot) || int8send(n) || int4send(shelf) || int4send(day - '0001-01-01' + 1)
            || int4send(length), ''), '')
    FROM search_documents WHERE slot >= %s"""


class Scope(NamedTuple):
    database: Database
    shelves: list[int]
    until: date
    edition: int
    documents: NDArray[np.void]  # by slot
    visible: NDArray[np.bool_]
    size: int

    async def rows(self, statement: str, **params: Any) -> list[TupleRow]:
        """The statement may also use `VISIBLE` and `edition`."""
        params |= {"shelves": self.shelves, "until": self.until, "edition": self.edition}
        # Not prepared: a plan made while the tables were small would scan them.
        return await self.database.query(statement, params, prepare=False, binary=True)


class Catalogue:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._edition = 0
        self._documents = np.zeros(0, _SLOT)
        self._turn = asyncio.Lock()

    async def scope(self, shelves: Sequence[str], until: date | None) -> Scope:
        until = until or date.max
        async with self._turn:
            while True:
                known = len(self._documents)
                [(edition, numbers, gone, news)] = await self._database.query(
                    _NEWS, [scrub([*shelves]), known], prepare=False, binary=True
                )
                if edition == self._edition or not known:
                    break
                self._documents = np.zeros(0, _SLOT)
            self._edition = edition
            self._add(np.frombuffer(news, _SLOT.newbyteorder(">")))
        documents, removed = self._documents, np.frombuffer(gone, ">i4")
        readable = np.zeros(max(numbers, default=0) + 2, bool)
        readable[numbers] = True
        visible = readable.take(documents["shelf"], mode="clip") & (documents["day"] <= until.toordinal())
        visible[removed[removed < len(visible)]] = False
        return Scope(
            self._database, numbers, until, edition, documents, visible, int(np.count_nonzero(visible))
        )

    def _add(self, news: NDArray[np.void]) -> None:
        """A slot that was emptied before it was read is left on shelf 0, which there never is."""
        if len(news):
            room = np.zeros(news["slot"].max() + 1 - len(self._documents), _SLOT)
            self._documents = np.concatenate([self._documents, room])
            self._documents[news["slot"]] = news
