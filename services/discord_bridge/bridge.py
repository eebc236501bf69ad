"""Joins the bridge's parts to one discord.py client."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import discord

from kingclaw.company.schema import Company
from kingclaw.loop import repeating
from kingclaw.servers import Link
from services.discord_bridge.announcer import Announcer
from services.discord_bridge.bot import Bot, reaching_discord
from services.discord_bridge.config import Config
from services.discord_bridge.interactions import Interactions
from services.discord_bridge.listener import Listener
from services.discord_bridge.outbox import Outbox
from services.discord_bridge.sender import Sender


class Bridge(Bot):
    def __init__(self, config: Config, company: Company, link: Link) -> None:
        super().__init__()
        self._link = link
        outbox = Outbox(link.log.database)
        self._announcer = Announcer(link.log, company, outbox)
        self._sender = Sender(self, config, company, link.log, outbox)
        self._listener = Listener(self, config, company, link, outbox)
        self._interactions = Interactions(config, company, link)
        self._interactions.add_commands(self)

    @asynccontextmanager
    async def working(self) -> AsyncIterator[None]:
        """For a client that has logged in."""
        await self._listener.begin()
        await self._announcer.begin()
        with reaching_discord():
            await self.tree.sync()
        async with (
            self._sender.running(),
            self._announcer.consumer().running(self._link.bus),
            repeating("report parked streams", self._announcer.report_parked, every=10),
            self._listener.running(),
        ):
            yield

    async def on_connect(self) -> None:
        self._listener.on_connect()

    async def on_message(self, message: discord.Message) -> None:
        self._listener.on_message(message)

    async def on_interaction(self, interaction: discord.Interaction) -> None:
        await self._interactions.on_interaction(interaction)

    async def on_guild_channel_update(self, *_: object) -> None:
        self._sender.retry_now()

    on_guild_channel_create = on_guild_role_update = on_resumed = on_ready = on_guild_channel_update
