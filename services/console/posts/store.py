"""The table of posts. Each has a key, so whatever is told twice is kept once."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import msgspec

from kingclaw.platform.log.store import EventLog
from kingclaw.platform.text import to_json
from proto.erasure import ERASED
from proto.events import Event
from services.console.posts.post import Post

_ADD = """
    INSERT INTO console_posts (key, position, at, in_chat, topic, post)
    VALUES (%s, %s, coalesce(%s, now()), %s, %s, %s)
    ON CONFLICT (key) DO NOTHING"""
_SELECT = "SELECT sequence, key, at, topic, post FROM console_posts WHERE "
_END = 2**63 - 1


class Kept(NamedTuple):
    number: int
    key: str
    at: datetime
    topic: str | None
    post: Post


class Listing(NamedTuple):
    posts: list[Kept]  # newest first
    older: int | None  # the `before` of the next page


class Posts:
    def __init__(self, log: EventLog) -> None:
        self._log, self._query = log, log.database.query

    async def add(
        self, key: str, post: Post, *, in_chat: bool = True, topic: str | None = None, of: Event | None = None
    ) -> None:
        position = of.position if of else await self._log.head()
        await self._query(_ADD, [key, position, of and of.at, in_chat, topic, to_json(post)])

    async def edit(self, key: str, post: Post) -> None:
        await self._query("UPDATE console_posts SET post = %s WHERE key = %s", [to_json(post), key])

    async def remove(self, key: str) -> None:
        await self._query("DELETE FROM console_posts WHERE key = %s", [key])

    async def with_key(self, key: str) -> Kept | None:
        return next(iter(await self._read("key = %s", key)), None)

    async def numbered(self, number: int) -> Kept | None:
        return next(iter(await self._read("sequence = %s", number)), None)

    async def conversation(self, before: int | None, most: int) -> Listing:
        return await self._page("in_chat", (), before, most)

    async def notices(self, topic: str | None, before: int | None, most: int) -> Listing:
        if topic is None:
            return await self._page("topic IS NOT NULL", (), before, most)
        return await self._page("topic = %s", (topic,), before, most)

    async def since(self, moment: datetime, topics: Sequence[str], most: int) -> list[Kept]:
        return await self._read(
            "at >= %s AND topic = ANY(%s) ORDER BY at DESC LIMIT %s", moment, [*topics], most
        )

    async def flows_titled(self, title: str) -> list[str]:
        posts = await self._read("strpos(post, %s) > 0 ORDER BY sequence DESC", to_json(title))
        return [kept.post.flow for kept in posts if kept.post.flow]

    async def _page(self, condition: str, params: Sequence[str], before: int | None, most: int) -> Listing:
        order = " AND sequence < %s ORDER BY sequence DESC LIMIT %s"
        posts = await self._read(condition + order, *params, before or _END, most + 1)
        return Listing(posts[:most], posts[most - 1].number if len(posts) > most else None)

    async def _read(self, condition: str, *params: object) -> list[Kept]:
        rows = await self._query(_SELECT + condition, params)
        return [Kept(number, key, at, topic, _decoded(post)) for number, key, at, topic, post in rows]


def _decoded(stored: str) -> Post:
    try:
        return msgspec.json.decode(stored, type=Post)
    except msgspec.ValidationError:  # `erase` has taken a word that a button or a file's name needed
        return Post(text=ERASED)
