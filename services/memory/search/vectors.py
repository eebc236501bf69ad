"""Keeps each document's vector up to date, behind the writes."""

import asyncio
import random
from collections.abc import Awaitable, Callable, Sequence
from uuid import UUID

import msgspec

from kingclaw.platform.log.database import Connection, Database, rows_of
from kingclaw.platform.phrase import Phrase
from services.memory.embedding.base import MAX_CHARACTERS, Vector
from services.memory.search.nearest import sketch

BATCH, _WINDOW = 32, 500

# Two ranges, since an index cannot answer `<>`; each in order, so that the index is used even when
# the statistics date from a time when everything was pending.
_PENDING = f"""
    SELECT n, hash, (SELECT true FROM search_vectors v WHERE (v.model, v.hash) = (%(model)s, d.hash))
    FROM (
        (SELECT n, hash FROM search_documents WHERE model < %(model)s ORDER BY model DESC LIMIT {_WINDOW})
        UNION ALL
        (SELECT n, hash FROM search_documents WHERE model > %(model)s ORDER BY model LIMIT {_WINDOW})
    ) AS d"""
_TEXTS = f"""
    SELECT hash, left(text, {MAX_CHARACTERS}) FROM search_documents JOIN search_texts USING (n)
    WHERE n = ANY(%s::bigint[])"""
_STORE = """
    INSERT INTO search_vectors (model, hash, sketch, vector)
    SELECT %s, hash, sketch::varbit, vector::real[]
    FROM unnest(%b::uuid[], %b::text[], %b::text[]) AS given (hash, sketch, vector)
    ORDER BY hash ON CONFLICT DO NOTHING"""
# By hash, so a text that changed meanwhile stays pending. It never waits for the projection's locks.
_ATTACH = """
    WITH ready AS (
        SELECT n, v.sketch FROM search_documents d, LATERAL (
            SELECT sketch FROM search_vectors WHERE (model, hash) = (%(model)s, d.hash) OFFSET 0) AS v
        WHERE n = ANY(%(numbers)s::bigint[]) FOR UPDATE OF d SKIP LOCKED)
    UPDATE search_documents d SET model = %(model)s, sketch = ready.sketch
    FROM ready WHERE d.n = ready.n AND d.n = ANY(%(numbers)s::bigint[]) RETURNING d.n"""
_SIZE = (
    "SELECT length(sketch) FROM search_vectors WHERE model = %s AND sketch IS NOT NULL ORDER BY hash LIMIT 1"
)
_FORGET = """
    WITH forgotten AS (DELETE FROM search_vectors WHERE model = %(model)s)
    UPDATE search_documents SET model = 0, sketch = NULL WHERE model = %(model)s"""
_KEEP_ONLY = """
    DELETE FROM search_vectors v
    WHERE NOT EXISTS (SELECT FROM unnest(%b::uuid[]) AS kept WHERE kept = v.hash)"""

Embed = Callable[[Sequence[str]], Awaitable[list[Vector | None]]]


async def forget_vectors(connection: Connection, phrase: Phrase) -> None:
    """Those of the texts that hold the phrase, and of earlier texts, which may have held it."""
    texts = await rows_of(connection, "SELECT hash, text FROM search_documents JOIN search_texts USING (n)")
    kept = [digest for digest, text in texts if not phrase.find(text)]
    await connection.execute(_KEEP_ONLY, [kept])


class Vectors:
    def __init__(self, database: Database, model: int, embed: Embed) -> None:
        self._database, self._model, self._embed = database, model, embed
        self._turn = asyncio.Lock()

    async def fill(self, most: int | None) -> int:
        """Returns how many documents were embedded. Those whose text has a vector already are not counted."""
        done = 0
        while most is None or done < most:
            async with self._turn:
                pending = await self._database.query(_PENDING, {"model": self._model})
                if await self._attach([n for n, _, stored in pending if stored]):
                    continue
                if not (new := [n for n, _, stored in pending if not stored]):
                    break
                # At random, so that replicas share a backlog and seldom embed the same text.
                batch = random.sample(new, min(len(new), BATCH, BATCH if most is None else most - done))
                await self._embed_documents(batch)
                done += len(batch)
        return done

    async def expect(self, dimensions: int) -> bool:
        """A vector of a new size means another model under the old name: start again, and return True."""
        stored = await self._database.query(_SIZE, [self._model])
        if changed := bool(stored and stored[0][0] != dimensions):
            await self._database.query(_FORGET, {"model": self._model})
        return changed

    async def _embed_documents(self, numbers: list[int]) -> None:
        texts: dict[UUID, str] = dict(await self._database.query(_TEXTS, [numbers]))
        vectors = await self._embed(list(texts.values()))
        if sizes := [len(vector) for vector in vectors if vector]:
            await self.expect(sizes[0])
        sketches = [vector and sketch(vector) for vector in vectors]
        arrays = [vector and "{" + msgspec.json.encode(vector)[1:-1].decode() + "}" for vector in vectors]
        await self._database.query(_STORE, [self._model, list(texts), sketches, arrays])
        await self._attach(numbers)

    async def _attach(self, numbers: list[int]) -> bool:
        params = {"model": self._model, "numbers": numbers}
        return bool(numbers and await self._database.query(_ATTACH, params))
