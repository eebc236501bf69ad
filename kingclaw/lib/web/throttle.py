"""Asking an outside source no more often than it allows, however many replicas there are."""

import asyncio
from collections.abc import Awaitable, Callable

from kingclaw.errors import KingClawError
from kingclaw.platform.log.database import Database
from kingclaw.platform.log.store import text_hash
from kingclaw.platform.secrets import Secrets

MAX_WAIT_SECONDS = 90.0

_TAKE_TURN = """
    INSERT INTO outside_turns AS turn VALUES (%(source)s, clock_timestamp() + make_interval(secs => %(gap)s))
    ON CONFLICT (source) DO UPDATE
    SET next_at = greatest(turn.next_at, clock_timestamp()) + make_interval(secs => %(gap)s)
    WHERE turn.next_at < clock_timestamp() + make_interval(secs => %(most)s)
    RETURNING extract(epoch FROM next_at - clock_timestamp())::float - %(gap)s"""
_STORE = """
    WITH stale AS (
        DELETE FROM outside_cache WHERE key IN (
            -- Waiting for a row that another writer is renewing could deadlock.
            SELECT key FROM outside_cache WHERE expires_at < now() AND key <> %(key)s FOR UPDATE SKIP LOCKED
        )
    )
    INSERT INTO outside_cache VALUES (%(key)s, %(content)b, now() + make_interval(secs => %(seconds)s))
    ON CONFLICT (key) DO UPDATE SET content = excluded.content, expires_at = excluded.expires_at"""


class SourceError(KingClawError):
    """An outside source failed, or gave nothing usable. The message names the source."""


class Throttle:
    def __init__(self, database: Database) -> None:
        self._query = database.query

    async def wait_turn(self, source: str, gap: float) -> None:
        """Return at least `gap` seconds after the last turn at this source."""
        rows = await self._query(_TAKE_TURN, {"source": source, "gap": gap, "most": MAX_WAIT_SECONDS})
        if not rows:
            raise SourceError(f"too many requests are waiting for {source}; try again later")
        await asyncio.sleep(max(rows[0][0], 0))

    async def cached(self, key: str, seconds: float, fetch: Callable[[], Awaitable[bytes]]) -> bytes:
        """`fetch` should check what it got, since a failure is not stored and anything else is."""
        key = text_hash(key)  # a URL may hold a secret, or be too long to index
        for (content,) in await self._query(
            "SELECT content FROM outside_cache WHERE key = %s AND expires_at > now()", [key]
        ):
            return bytes(content)
        content = await fetch()
        # Blanking would break a packed reply, so one that holds a secret is fetched again.
        if await asyncio.to_thread(Secrets().blank_file, content) == content:
            await self._query(_STORE, {"key": key, "content": content, "seconds": seconds})
        return content
