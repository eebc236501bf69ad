"""BM25, computed by Postgres over the documents in scope."""

import math
from collections.abc import Collection
from typing import NamedTuple

from services.memory.search.scope import VISIBLE, Scope
from services.memory.search.terms import QueryTerms

K1, B = 0.9, 0.4  # the usual values for short passages
# A common character is in half of all documents, so counting its holders would cost more than the search.
CHARACTER_SAMPLE = 2000

_SATURATED = f"count / (count + {K1 * (1 - B)}::float8 + {K1 * B}::float8 / %(mean_length)s * length)"
# One pass over each term's postings gives both how rare it is and who holds it.
_BEST = f"""
    WITH lists AS MATERIALIZED (
        SELECT wanted, ln((%(size)s + 1) / (least(holders, %(size)s) + 0.5::float8)) AS weight, numbers, parts
        FROM unnest(%(terms)s::text[]) AS wanted, LATERAL (
            SELECT count(*) AS holders, array_agg(n) AS numbers, array_agg({_SATURATED}) AS parts
            FROM search_postings WHERE term = wanted AND {VISIBLE}
        ) AS list WHERE holders > 0)
    SELECT ARRAY(SELECT wanted FROM lists), ARRAY(SELECT weight FROM lists), ARRAY(
        SELECT n FROM (SELECT unnest(numbers) AS n, unnest(parts) AS part, weight FROM lists) AS postings
        GROUP BY n ORDER BY sum(weight * part) DESC, n DESC LIMIT %(most)s)"""
_CHARACTER_HOLDERS = f"""
    WITH sample AS (
        SELECT min(n) AS first FROM (
            SELECT n FROM search_documents WHERE {VISIBLE} AND %(size)s > {CHARACTER_SAMPLE}
            ORDER BY n DESC LIMIT {CHARACTER_SAMPLE}
        ) AS newest)
    SELECT wanted, (
        SELECT count(*) FROM search_postings
        WHERE term = wanted AND {VISIBLE} AND n >= coalesce((SELECT first FROM sample), {-(2**63) + 1}))
    FROM unnest(%(terms)s::text[]) AS wanted"""
_SCORES = f"""
    SELECT n, score FROM search_documents d, LATERAL (
        SELECT sum(weight * {_SATURATED} ORDER BY term) AS score, bool_or(main) AS matches
        FROM (
            SELECT term, count, array_position(%(terms)s::text[], term) AS place
            FROM (SELECT unnest(terms) AS term, unnest(counts) AS count FROM search_texts WHERE n = d.n) AS t
            WHERE term = ANY(%(terms)s::text[])
        ) AS held, LATERAL (SELECT (%(weights)s::float8[])[place] AS weight, place <= %(main)s AS main) AS w
    ) AS scored
    WHERE n = ANY(%(numbers)s::bigint[]) AND {VISIBLE} AND matches"""


class Keywords(NamedTuple):
    """A query's terms, weighed by their rarity in one scope."""

    scope: Scope
    main: dict[str, float]
    characters: dict[str, float]
    best: list[int]  # by the main terms alone

    @classmethod
    async def look_up(cls, scope: Scope, terms: QueryTerms, most: int) -> "Keywords":
        [(found, weights, best)] = await scope.rows(_BEST, terms=terms.main, most=most)
        characters = {}
        if best and terms.characters:
            sample = min(scope.size, CHARACTER_SAMPLE)
            for character, holders in await scope.rows(_CHARACTER_HOLDERS, terms=terms.characters):
                characters[character] = math.log((sample + 1) / (min(holders, sample) + 0.5))
        return cls(scope, dict(zip(found, weights, strict=True)), characters, best)

    async def scores(self, numbers: Collection[int]) -> dict[int, float]:
        """By all the terms, for those of these documents that match."""
        if not (numbers and self.main):
            return {}
        terms = self.main | self.characters
        rows = await self.scope.rows(
            _SCORES, numbers=[*numbers], terms=[*terms], weights=[*terms.values()], main=len(self.main)
        )
        return dict(rows)
