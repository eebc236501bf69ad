"""Answers a query from the shelves that a role may read."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from kingclaw.log.database import Database
from services.memory.embedding import Embedder
from services.memory.search.terms import query_terms

_BM25 = """
    WITH shelves AS (SELECT ARRAY(SELECT id FROM search_shelves WHERE name = ANY(%(shelves)s)) AS ids),
    totals AS (
        SELECT count(*)::float8 AS size, avg(length)::float8 AS mean FROM search_documents, shelves
        WHERE shelf = ANY(ids) AND day <= %(until)s),
    found AS (
        SELECT n, count, length, count(*) OVER (PARTITION BY term) AS holders FROM search_postings, shelves
        WHERE term = ANY(%(terms)s) AND shelf = ANY(ids) AND day <= %(until)s)
    SELECT n, sum(ln(1 + (size - holders + 0.5) / (holders + 0.5))
        * count / (count + 1.2 * (0.25 + 0.75 * length / mean)))
    FROM found, totals GROUP BY n ORDER BY 2 DESC, n DESC LIMIT %(limit)s"""


class Ranking(NamedTuple):
    hits: list[tuple[int, float]]
    notice: str | None


class Searcher:
    def __init__(self, database: Database, embedder: Embedder | None) -> None:
        self._database = database

    async def search(
        self, query: str, shelves: Sequence[str], limit: int, until: date | None = None
    ) -> Ranking:
        terms = query_terms(query[:1000])
        params = {"terms": terms, "shelves": list(shelves), "limit": limit, "until": until or date.max}
        rows = await self._database.query(_BM25, params)
        return Ranking([(n, score) for n, score in rows], "searched by keyword only: embeddings are off")

    async def embed_pending(self, most: int | None = None) -> int:
        return 0
