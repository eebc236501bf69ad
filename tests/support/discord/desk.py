"""The bridge, run inside the test's own process, and ways to wait for it."""

import asyncio
from contextlib import AsyncExitStack

from kingclaw.cli import wiring
from services.discord_bridge.config import read_config
from services.discord_bridge.setup import set_up

_IDLE = """
    SELECT NOT EXISTS (SELECT FROM discord_posts WHERE shown < revision)
       AND (SELECT position FROM consumers WHERE name = 'discord') >= %s"""


class Desk:
    def __init__(self, office, link, discord):
        self.office, self.link, self.discord = office, link, discord
        self._running = {}
        self.task = None  # of the bridge that was started last

    async def set_up(self):
        config = read_config(self.office.settings)
        return await set_up(config, self.office.company, self.link.log.database, lambda _: None)

    async def start(self, name="bridge", *, wait=True):
        stack = self._running[name] = AsyncExitStack()
        _, self.task = await stack.enter_async_context(
            wiring.discord(self.office.servers, self.office.company)
        )
        if wait:
            await self.discord.until(lambda: self.discord.connected)

    async def stop(self, *names):
        for name in names or [*self._running]:
            await self._running.pop(name).aclose()

    async def restart(self):
        await self.stop()
        await self.discord.until(lambda: not self.discord.connected)
        await self.start()

    async def holds(self, query, *params):
        """Wait until a query gives true. The bridge's own tables announce nothing, so this polls."""
        try:
            async with asyncio.timeout(30):
                while await self.link.log.database.query(query, params) != [(True,)]:
                    await asyncio.sleep(0.02)
        except TimeoutError:
            raise AssertionError(f"Never true: {query}\n{self.discord.transcript()}") from None

    async def post(self, where=None, containing=""):
        """Wait for a post, and for the bridge to know it as its own, as it would before a person reacts."""
        post = await self.discord.post(where, containing)
        await self.holds("SELECT true FROM discord_posts WHERE message_id = %s", post.id)
        return post

    async def heard(self, message):
        await self.holds(
            "SELECT message_id >= %s FROM discord_cursors WHERE channel_id = %s",
            message.id,
            message.channel.id,
        )

    async def settle(self):
        """Wait until all that is in the log has been posted."""
        await self.holds(_IDLE, await self.office.log.head())

    async def packet(self, **params):
        """The card of a new flow that waits for approval, after one call to a model."""
        flow = await self.office.client.run("release", params={"product": "Tea"} | params)
        return await self.post("approvals", f"{flow.id}-a1")
