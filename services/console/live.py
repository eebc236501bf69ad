"""Tells open pages how far the log has got, as server-sent events. A page that is behind reads itself again.

Only the position is sent, and a new connection gets it at once, so nothing can be missed.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from aiohttp import web

from kingclaw.platform.link import Link
from kingclaw.platform.loop import repeating, until_woken
from proto import subjects

REST_SECONDS = 0.25
# The page takes a longer silence for a dead connection, and a proxy would close it.
HEARTBEAT_SECONDS = 15.0


class Live:
    """One read of the position serves every page, and there is none while no page is open."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._position = 0
        self._pages: set[asyncio.Event] = set()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with (
            self._link.bus.wakes([subjects.ANY]) as woken,
            repeating("live pages", self._look, woken, rest=REST_SECONDS),
        ):
            yield

    async def _look(self) -> None:
        if self._pages and (position := await self._link.log.head()) != self._position:
            self._position = position
            for moved in self._pages:
                moved.set()

    async def stream(self, request: web.Request) -> web.StreamResponse:
        response = web.StreamResponse(
            headers={"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"}
        )
        self._pages.add(moved := asyncio.Event())
        try:
            await self._look()
            await response.prepare(request)
            with suppress(ConnectionError):
                while True:
                    moved.clear()
                    await response.write(f"data: {self._position}\n\n".encode())
                    await until_woken(moved, HEARTBEAT_SECONDS)
        finally:
            self._pages.discard(moved)
        return response
