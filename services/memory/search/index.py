"""Writes the search tables, inside the caller's transaction. It calls no model."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from kingclaw.log.database import Connection
from kingclaw.text import scrub
from services.memory.search.digest import name_key, text_key
from services.memory.search.terms import document_terms

TABLES = ["search_postings", "search_texts", "search_documents", "search_shelves"]

_SMALLINT = 2**15 - 1
_GROUP_CHARACTERS = 200_000

_ADD_SHELVES = """
    INSERT INTO search_shelves (name)
    SELECT unnest(%s::text[]) EXCEPT SELECT name FROM search_shelves ORDER BY 1 ON CONFLICT DO NOTHING"""
_COUNT = """
    UPDATE search_shelves s SET documents = documents + %(sign)s * d.count, length = length + %(sign)s * d.sum
    FROM (
        SELECT shelf, count(*), sum(length) FROM search_documents WHERE n = ANY(%(numbers)s::bigint[])
        GROUP BY shelf
    ) d WHERE s.id = d.shelf"""
# In the order of the index, so that each of its pages is visited once.
_ADD_POSTINGS = """
    INSERT INTO search_postings (n, shelf, day, length, count, term)
    SELECT n, d.shelf, d.day, d.length, t.count, t.term
    FROM unnest(%s::bigint[]) AS given (n),
        LATERAL (SELECT shelf, day, length FROM search_documents WHERE n = given.n OFFSET 0) d,
        LATERAL (SELECT unnest(terms) AS term, unnest(counts) AS count FROM search_texts WHERE n = given.n) t
    ORDER BY t.term, d.shelf, n"""
# By the terms that were stored, since another release may split the text differently.
_REMOVE = """
    WITH documents AS (DELETE FROM search_documents WHERE n = ANY(%(numbers)s::bigint[]) RETURNING n, shelf),
        texts AS (DELETE FROM search_texts WHERE n = ANY(%(numbers)s::bigint[]) RETURNING n, terms)
    DELETE FROM search_postings WHERE ctid = ANY(ARRAY(
        SELECT (SELECT ctid FROM search_postings p WHERE (p.term, p.shelf, p.n) = (t.term, d.shelf, d.n))
        FROM documents d JOIN texts USING (n), unnest(terms) AS t (term)))"""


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
    await connection.execute(_ADD_SHELVES, [[document.shelf for document in latest.values()]])
    # In groups, so that long texts neither fill memory nor leave the transaction idle until it times out.
    group: list[Document] = []
    size = 0
    for document in latest.values():
        if size > _GROUP_CHARACTERS:
            await _add(connection, group)
            group, size = [], 0
        group.append(document)
        size += len(document.text)
    await _add(connection, group)


async def remove(connection: Connection, numbers: Sequence[int]) -> None:
    if numbers:
        # Never prepared: a plan made while the tables were small would scan them for each term.
        await connection.execute(_COUNT, {"numbers": list(numbers), "sign": -1}, prepare=False)
        await connection.execute(_REMOVE, {"numbers": list(numbers)}, prepare=False)


async def _add(connection: Connection, documents: list[Document]) -> None:
    counted: list[Counter[str]] = await asyncio.to_thread(lambda: [document_terms(d.text) for d in documents])
    cursor = await connection.execute("SELECT name, id FROM search_shelves")
    shelves: dict[str, int] = dict(await cursor.fetchall())
    async with cursor.copy("COPY search_documents (n, shelf, day, file, hash, length) FROM STDIN") as copy:
        for (n, shelf, file, day, text), terms in zip(documents, counted, strict=True):
            length = min(terms.total(), _SMALLINT)
            await copy.write_row([n, shelves[shelf], day, name_key(file), text_key(text), length])
    async with cursor.copy("COPY search_texts (n, text, terms, counts) FROM STDIN (FORMAT binary)") as copy:
        copy.set_types(["bigint", "text", "text[]", "smallint[]"])
        for document, terms in zip(documents, counted, strict=True):
            counts = [min(count, _SMALLINT) for count in terms.values()]
            await copy.write_row([document.n, scrub(document.text), list(terms), counts])
    numbers = [document.n for document in documents]
    await connection.execute(_ADD_POSTINGS, [numbers], prepare=False)
    await connection.execute(_COUNT, {"numbers": numbers, "sign": 1}, prepare=False)
