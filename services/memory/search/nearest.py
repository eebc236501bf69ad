"""The documents in scope whose vectors are nearest to a query's.

There is no graph index. One would be shared by all shelves, so it would filter after it had chosen, and
documents that a role may not read would decide what the role finds. Instead every sketch in scope is
compared here, and pgvector ranks the best by their whole vectors.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pgvector import Vector as PgVector

from kingclaw.platform.log.database import Database
from kingclaw.platform.text import to_json
from services.memory.embedding.base import Vector
from services.memory.search.scope import EDITION, VISIBLE, Scope

# Reading a vector is what costs. Up to ALL documents are ranked by theirs. Of more, the SIMILAR whose signs
# agree best with the query's are weighed against its values, and the SHORTLIST best of those are ranked.
ALL, SIMILAR, SHORTLIST = 1000, 2000, 400
_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1).astype(np.float32)

# A host may keep extensions in a schema of their own. The cast quotes its name.
_SCHEMA = """
    SELECT extnamespace::regnamespace::text FROM pg_extension
    WHERE extname = 'vector' AND has_schema_privilege(extnamespace, 'USAGE')"""
_MISSING = f"""
    SELECT count(*) FILTER (WHERE model <> %(model)s), count(*) FILTER (WHERE model = %(model)s)
    FROM search_documents WHERE (model < %(model)s OR model > %(model)s OR sketch IS NULL) AND {VISIBLE}"""
_SKETCHES = f"""
    SELECT coalesce(string_agg(int4send(slot) || substring(varbit_send(sketch) FROM 5), ''), '')
    FROM search_documents
    WHERE slot = ANY(%(slots)s::integer[]) AND model = %(model)s AND length(sketch) = %(dimensions)s
      AND {EDITION} = %(edition)s"""
_NEAREST = """
    SELECT n, (
        SELECT {schema}.inner_product(vector::{schema}.vector, %(vector)s::{schema}.vector)
        FROM search_vectors v WHERE (v.model, v.hash) = (%(model)s, d.hash)
            AND length(v.sketch) = %(dimensions)s)
    FROM search_documents d WHERE n = ANY(%(numbers)s::bigint[])
    ORDER BY 2 DESC NULLS LAST, n DESC LIMIT %(most)s"""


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


class Nearest:
    """Keeps the sketches of one model that searches have needed: 48 bytes a note for the default one."""

    def __init__(self, model: int) -> None:
        self._model = model
        self._kept: _Sketches | None = None

    async def cosines(self, scope: Scope, schema: str, vector: Vector, most: int) -> dict[int, float]:
        kept = self._kept
        if kept is None or (kept.edition, kept.dimensions) != (scope.edition, len(vector)):
            kept = self._kept = _Sketches(scope.edition, len(vector))
        params = {"model": self._model, "dimensions": len(vector)}
        if lacking := kept.lacking(scope.visible):
            [(packed,)] = await scope.rows(_SKETCHES, slots=_array(lacking), **params)
            kept.add(packed)
        numbers = scope.documents["n"][kept.shortlist(scope.visible, vector)].tolist()
        rows = await scope.rows(
            _NEAREST.format(schema=schema.replace("%", "%%")),
            numbers=_array(numbers),
            vector=PgVector(vector).to_text(),
            most=most,
            **params,
        )
        return {n: cosine for n, cosine in rows if cosine is not None}


class _Sketches:
    def __init__(self, edition: int, dimensions: int) -> None:
        self.edition, self.dimensions = edition, dimensions
        self._known = np.zeros(0, bool)
        self._words = np.zeros((-(-dimensions // 64), 0), np.uint64)  # a column for each slot

    def lacking(self, visible: NDArray[np.bool_]) -> list[int]:
        if (more := len(visible) - len(self._known)) > 0:
            self._known = np.pad(self._known, (0, more))
            self._words = np.pad(self._words, ((0, 0), (0, more)))
        return [*np.flatnonzero(visible & ~self._known[: len(visible)]).tolist()]

    def add(self, packed: bytes) -> None:
        rows = np.frombuffer(packed, [("slot", ">i4"), ("bits", "u1", (-(-self.dimensions // 8),))])
        self._words[:, rows["slot"]] = self._as_words(rows["bits"]).T
        self._known[rows["slot"]] = True

    def shortlist(self, visible: NDArray[np.bool_], vector: Vector) -> NDArray[np.intp]:
        slots = np.flatnonzero(visible & self._known[: len(visible)])
        if len(slots) <= ALL:
            return slots
        [asked] = self._as_words(np.packbits([np.array(vector) > 0], axis=1))
        distances = np.zeros(len(self._known), np.uint16)
        for words, word in zip(self._words, asked, strict=True):
            distances += np.bitwise_count(words ^ word)
        slots = slots[::-1]  # of equals, the newer comes first
        slots = np.sort(slots[distances[slots].argsort(kind="stable")[:SIMILAR]])
        signs = np.ascontiguousarray(self._words.take(slots, axis=1).T).view(np.uint8)
        values = np.pad(np.array(vector, np.float32), (0, 8 * signs.shape[1] - len(vector))).reshape(-1, 8)
        worth = np.einsum("pb,vb->pv", values, _BITS)  # of each byte that could stand in each place
        weights = sum(worth[place].take(signs[:, place]) for place in range(len(worth)))
        return np.sort(slots[np.argsort(weights, kind="stable")[-SHORTLIST:]])

    def _as_words(self, bits: NDArray[np.uint8]) -> NDArray[np.uint64]:
        return np.pad(bits, ((0, 0), (0, 8 * len(self._words) - bits.shape[1]))).view(np.uint64)


def _array(numbers: list[int]) -> str:
    """Ten times quicker than psycopg's adaptation of a long list."""
    return "{" + to_json(numbers)[1:-1] + "}"
