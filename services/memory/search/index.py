"""Writes the search tables, inside the caller's transaction. It calls no model."""

import asyncio
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from kingclaw.platform.log.database import Connection, rows_of
from kingclaw.platform.text import scrub
from services.memory.search.digest import name_key, text_key
from services.memory.search.postings import invert, pack
from services.memory.search.terms import document_terms

TABLES = [f"search_{name}" for name in ("postings", "recent", "gone", "texts", "documents", "shelves")]

# A search reads all the recent documents' terms, and one row of each block for each of its own. Moving the
# recent ones into their block writes all of that block's rows again.
RECENT_SLOTS, _RECENT_BYTES = 1024, 2 * 2**20
BLOCK_SLOTS = 16_384
_GROUP_CHARACTERS = 200_000

_SHELVES = """
    WITH added AS (
        INSERT INTO search_shelves (name)
        SELECT unnest(%s::text[]) EXCEPT SELECT name FROM search_shelves ORDER BY 1 RETURNING name, id)
    SELECT name, id FROM search_shelves UNION ALL TABLE added"""
_ADD = """
    WITH given AS (
        SELECT place + greatest(
            (SELECT max(slot) FROM search_documents), (SELECT max(slot) FROM search_gone), -1) AS slot, *
        FROM unnest(%b::bigint[], %b::integer[], %b::date[], %b::bigint[], %b::uuid[], %b::integer[],
                    %b::text[], %b::bytea[])
            WITH ORDINALITY AS given (n, shelf, day, file, hash, length, text, terms, place)),
        documents AS (INSERT INTO search_documents SELECT n, slot, shelf, day, length, file, hash FROM given),
        texts AS (INSERT INTO search_texts SELECT n, text FROM given)
    INSERT INTO search_recent SELECT slot, shelf, terms FROM given"""
# The postings of a slot that is gone stay until a rebuild.
_REMOVE = """
    WITH documents AS (DELETE FROM search_documents WHERE n = ANY(%(numbers)s::bigint[]) RETURNING slot),
        texts AS (DELETE FROM search_texts WHERE n = ANY(%(numbers)s::bigint[]))
    INSERT INTO search_gone TABLE documents"""
_FULL = "SELECT min(slot) FROM search_recent HAVING count(*) >= %s OR sum(length(terms)) >= %s"
_TAKE = "DELETE FROM search_recent WHERE slot < %s RETURNING slot, terms"
_EXTEND = """
    INSERT INTO search_postings AS old SELECT %s, * FROM unnest(%b::smallint[], %b::bytea[])
    ON CONFLICT (bucket, first) DO UPDATE SET postings = old.postings || excluded.postings"""


class Document(NamedTuple):
    n: int  # within a file, later notes have greater n
    shelf: str  # the unit of access
    file: str  # neighbours are adjacent documents of one file and shelf
    day: date
    text: str


async def put(connection: Connection, documents: Sequence[Document]) -> None:
    """Insert, or replace by `n`. Of two with the same `n`, the later counts."""
    latest = {document.n: document for document in documents}
    if not latest:
        return
    await remove(connection, list(latest))
    names = [*{document.shelf for document in latest.values()}]
    shelves: dict[str, int] = dict(await rows_of(connection, _SHELVES, [names]))
    # In groups, so that long texts neither fill memory nor leave the transaction idle until it times out.
    group: list[Document] = []
    size = 0
    for document in latest.values():
        if size > _GROUP_CHARACTERS:
            await _add(connection, group, shelves)
            group, size = [], 0
        group.append(document)
        size += len(document.text)
    await _add(connection, group, shelves)


async def remove(connection: Connection, numbers: Sequence[int]) -> None:
    # Never prepared: a plan made while the tables were small would scan them.
    await connection.execute(_REMOVE, {"numbers": list(numbers)}, prepare=False)


async def _add(connection: Connection, documents: list[Document], shelves: dict[str, int]) -> None:
    rows = await asyncio.to_thread(lambda: [_row(each, shelves[each.shelf]) for each in documents])
    await connection.execute(_ADD, [*map(list, zip(*rows, strict=True))])
    while full := await rows_of(connection, _FULL, [RECENT_SLOTS, _RECENT_BYTES]):
        first = full[0][0] // BLOCK_SLOTS * BLOCK_SLOTS
        taken: dict[int, bytes] = dict(await rows_of(connection, _TAKE, [first + BLOCK_SLOTS], binary=True))
        if buckets := await asyncio.to_thread(invert, taken, first):
            await connection.execute(_EXTEND, [first, [*buckets], [*buckets.values()]])


def _row(document: Document, shelf: int) -> tuple[object, ...]:
    n, _, file, day, text = document
    terms = document_terms(text)
    return n, shelf, day, name_key(file), text_key(text), terms.total(), scrub(text), pack(terms)
