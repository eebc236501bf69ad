"""Follows the log, and keeps its notices as posts. They are worded when they happen, as in Discord."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from aiohttp import web

from kingclaw.channels.notices import kinds
from kingclaw.channels.notices.events import all_told
from kingclaw.channels.notices.problems import parked_streams
from kingclaw.client import Client
from kingclaw.company.company import Company
from kingclaw.platform.link import Link
from kingclaw.platform.log.consumer import RETRY_PARKED_SECONDS, Consumer
from kingclaw.platform.loop import repeating
from proto.events import Event
from services.console.posts.placing import is_in_chat, topic_of
from services.console.posts.post import post_of_notice
from services.console.posts.store import Posts

NAME = "console"
HISTORY = 1000  # events that are looked back over the first time, so that it does not begin empty
WAIT_SECONDS = 1.0  # for which a page waits for the latest posts
_BEGIN = "INSERT INTO consumers VALUES (%s, %s) ON CONFLICT DO NOTHING"


class Recorder:
    def __init__(self, link: Link, company: Company) -> None:
        self.posts = Posts(link.log)
        self.acting = asyncio.Lock()  # the second half of a double tap sees what the first did
        self._link, self._log, self._company = link, link.log, company
        self._client = Client(link, company)
        self._told = all_told(company)
        self._consumer = Consumer(NAME, link.log, self._record, types=self._told)
        self._reached = 0
        self._wanted = asyncio.Event()
        self._moved = asyncio.Condition()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        await self._log.database.query(_BEGIN, [NAME, max(await self._log.head() - HISTORY, 0)])
        async with (
            self._consumer.running(self._link.bus),
            repeating("console posts", self._catch_up_on_demand, every=0),
            repeating("console parked", self._record_parked, every=RETRY_PARKED_SECONDS),
        ):
            yield

    async def caught_up(self) -> int:
        """How far in the log the posts go, after a short wait for them to reach its head."""
        if (head := await self._log.head()) > self._reached:
            self._wanted.set()
            with suppress(TimeoutError):
                async with asyncio.timeout(WAIT_SECONDS), self._moved:
                    await self._moved.wait_for(lambda: self._reached >= head)
        return self._reached

    async def _catch_up_on_demand(self) -> None:
        """Not in a page's own task, which is cancelled when he leaves the page."""
        await self._wanted.wait()
        self._wanted.clear()
        head = await self._log.head()
        await self._consumer.catch_up()
        async with self._moved:
            self._reached = head
            self._moved.notify_all()

    async def _record(self, event: Event) -> None:
        for notice in await self._client.notices_of(event):
            await self._keep(notice, event)

    async def _record_parked(self) -> None:
        for notice in await parked_streams(self._log, self._company):
            await self._keep(notice)

    async def _keep(self, notice: kinds.Notice, event: Event | None = None) -> None:
        in_chat, topic = is_in_chat(notice), topic_of(notice, self._company)
        if not (in_chat or topic):
            return
        post = post_of_notice(notice)
        if isinstance(notice, kinds.Card):
            await self.posts.edit(notice.key, post)
        if notice.due:
            await self.posts.add(notice.key, post, in_chat=in_chat, topic=topic, of=event)


RECORDER = web.AppKey("recorder", Recorder)
