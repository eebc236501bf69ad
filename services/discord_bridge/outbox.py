"""Posts that are due, and the messages that they became. A key is posted once, and edited thereafter."""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from kingclaw.log.database import Database
from kingclaw.text import scrub, to_json
from services.discord_bridge.post import Post


class Entry(NamedTuple):
    key: str
    place: str
    post: Post
    revision: int
    channel_id: int | None
    message_id: int | None


class Outbox:
    def __init__(self, database: Database) -> None:
        self._query = database.query
        self.changed = asyncio.Event()

    async def add(self, key: str, place: str, *posts: Post) -> None:
        """Several posts are the parts of one. Adding a key again changes nothing."""
        for number, post in enumerate(posts):
            await self._query(
                "INSERT INTO discord_posts (key, place, post) VALUES (%s, %s, %s) ON CONFLICT DO NOTHING",
                [f"{key}#{number}" if number else key, place, _encode(post)],
            )
        self.changed.set()

    async def edit(self, key: str, post: Post) -> None:
        """Nothing happens for a key that was never added."""
        await self._query(
            "UPDATE discord_posts SET post = %(post)s, revision = revision + 1 "
            "WHERE key = %(key)s AND post <> %(post)s",
            {"key": key, "post": _encode(post)},
        )
        self.changed.set()

    async def has(self, key: str) -> bool:
        return bool(await self._query("SELECT 1 FROM discord_posts WHERE key = %s", [key]))

    async def due(self) -> list[tuple[str, str, int | None]]:
        """The key, place and, for an edit, channel of each, oldest first."""
        rows = await self._query(
            "SELECT key, place, CASE WHEN message_id IS NOT NULL THEN channel_id END "
            "FROM discord_posts WHERE shown < revision ORDER BY sequence"
        )
        return [(key, place, channel_id) for key, place, channel_id in rows]

    async def entry(self, key: str) -> Entry | None:
        """None if it is no longer due."""
        for place, post, *rest in await self._query(
            "SELECT place, post, revision, channel_id, message_id FROM discord_posts "
            "WHERE key = %s AND shown < revision",
            [key],
        ):
            return Entry(key, place, msgspec.json.decode(post, type=Post), *rest)
        return None

    async def sending(self, key: str, channel_id: int) -> None:
        await self._query("UPDATE discord_posts SET channel_id = %s WHERE key = %s", [channel_id, key])

    async def shown(self, key: str, revision: int, message_id: int | None) -> None:
        await self._query(
            "UPDATE discord_posts SET shown = %s, message_id = %s WHERE key = %s", [revision, message_id, key]
        )

    async def repost(self, key: str) -> None:
        await self._query(
            "UPDATE discord_posts SET channel_id = NULL, message_id = NULL, revision = revision + 1 "
            "WHERE key = %s",
            [key],
        )
        self.changed.set()

    async def stranded(self, channel_ids: Sequence[int]) -> list[str]:
        """Cards that still ask for a decision, in a channel that is no longer the one for their place."""
        rows = await self._query(
            """SELECT key FROM discord_posts JOIN discord_channels ON name = place
               WHERE channel_id <> id AND id = ANY(%s) AND post::json ->> 'ping' = 'true'""",
            [[*channel_ids]],
        )
        return [key for (key,) in rows]

    async def last_message(self, channel_id: int) -> int:
        [(last,)] = await self._query(
            "SELECT coalesce(max(message_id), 0) FROM discord_posts WHERE channel_id = %s", [channel_id]
        )
        return int(last)

    async def post_of(self, message_id: int) -> Post | None:
        rows = await self._query("SELECT post FROM discord_posts WHERE message_id = %s", [message_id])
        return msgspec.json.decode(rows[0][0], type=Post) if rows else None

    async def shown_before(self, keys: Sequence[str], message_id: int) -> set[str]:
        """Those of the keys that he could have seen when he wrote that message."""
        rows = await self._query(
            "SELECT key FROM discord_posts WHERE key = ANY(%s) AND message_id < %s", [[*keys], message_id]
        )
        return {key for (key,) in rows}


def _encode(post: Post) -> str:
    return to_json(scrub(msgspec.to_builtins(post)))
