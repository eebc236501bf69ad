"""The documents in scope whose vectors are nearest to a query's, by pgvector.

There is no graph index. One would be shared by all shelves, so it would filter after it had chosen, and
documents that a role may not read would decide what the role finds. Instead every sketch in scope is
compared, and the best are ranked by their whole vectors.
"""

from typing import NamedTuple

from pgvector import Vector as PgVector

from kingclaw.log.database import Database
from services.memory.embedding.base import Vector
from services.memory.search.scope import VISIBLE, Scope

SHORTLIST = 1000

# A host may keep extensions in a schema of their own. The cast quotes its name.
_SCHEMA = """
    SELECT extnamespace::regnamespace::text FROM pg_extension
    WHERE extname = 'vector' AND has_schema_privilege(extnamespace, 'USAGE')"""
_MISSING = f"""
    SELECT count(*) FILTER (WHERE model <> %(model)s), count(*) FILTER (WHERE model = %(model)s)
    FROM search_documents WHERE (model < %(model)s OR model > %(model)s OR sketch IS NULL) AND {VISIBLE}"""
_COMPARABLE = f"model = %(model)s AND {VISIBLE}"
_DISTANCE = "CASE WHEN length(sketch) = %(dimensions)s THEN bit_count(sketch # %(sketch)s::varbit) END"
# Sorting costs more than comparing. So a sample gives a distance that about three shortlists are within.
_BOUND = f"""
    SELECT {_DISTANCE} FROM search_documents TABLESAMPLE SYSTEM (2) WHERE {_COMPARABLE}
    ORDER BY 1 OFFSET %(shortlist)s * 3 / 50 LIMIT 1"""
_NEAREST = f"""
    SELECT count(*) OVER (), n, (
        SELECT {{schema}}.inner_product(vector::{{schema}}.vector, %(vector)s::{{schema}}.vector)
        FROM search_vectors v WHERE (v.model, v.hash) = (%(model)s, shortlist.hash)
            AND length(v.sketch) = %(dimensions)s)
    FROM (
        SELECT n, hash FROM search_documents
        WHERE {_COMPARABLE} AND {_DISTANCE} <= %(bound)s
        ORDER BY {_DISTANCE}, n DESC LIMIT %(shortlist)s
    ) AS shortlist
    ORDER BY 3 DESC NULLS LAST, n DESC LIMIT %(most)s"""


class Missing(NamedTuple):
    pending: int
    refused: int


def sketch(vector: Vector) -> str:
    return "".join("1" if value > 0 else "0" for value in vector)


async def pgvector_schema(database: Database) -> str | None:
    rows = await database.query(_SCHEMA)
    return str(rows[0][0]) if rows else None


async def missing(scope: Scope, model: int) -> Missing:
    """How many documents in scope have no vector."""
    [counts] = await scope.rows(_MISSING, model=model)
    return Missing(*counts)


async def nearest(scope: Scope, schema: str, model: int, vector: Vector, most: int) -> dict[int, float]:
    """Cosines, by document."""
    params = {"model": model, "sketch": sketch(vector), "dimensions": len(vector), "shortlist": SHORTLIST}
    statement, text = _NEAREST.format(schema=schema.replace("%", "%%")), PgVector(vector).to_text()
    guesses = await scope.rows(_BOUND, **params) if scope.size > 20 * SHORTLIST else []
    # A guess that leaves the shortlist unfilled is dropped, so the sample never changes the result.
    for (bound,) in [*guesses, (len(vector),)]:
        rows = await scope.rows(statement, **params, vector=text, bound=bound, most=most)
        if rows and rows[0][0] == SHORTLIST:
            break
    return {n: cosine for _, n, cosine in rows if cosine is not None}
