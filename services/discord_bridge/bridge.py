"""Joins the bridge's parts to one discord.py client."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import discord

from kingclaw.company.company import Company
from kingclaw.errors import Unavailable
from kingclaw.platform.link import Link
from kingclaw.platform.log.database import Query
from kingclaw.platform.loop import repeating
from services.discord_bridge.announcer import Announcer
from services.discord_bridge.bot import Bot
from services.discord_bridge.config import Config
from services.discord_bridge.inbox import Inbox
from services.discord_bridge.interactions import Interactions
from services.discord_bridge.listener import Listener
from services.discord_bridge.logins import count_login, too_many_logins
from services.discord_bridge.outbox import Outbox
from services.discord_bridge.privacy import Privacy
from services.discord_bridge.problems import ProblemReporter
from services.discord_bridge.sender import Sender


class Bridge(Bot):
    def __init__(
        self, config: Config, company: Company, link: Link, online: asyncio.Event, held: Query
    ) -> None:
        super().__init__()
        self._online = online
        self._link = link
        self._outbox = outbox = Outbox(link.log.database, held)
        self._problems = ProblemReporter(self, config, company, link.log.database, outbox)
        self._announcer = Announcer(
            link.log, company, outbox, Privacy(self, config, company, link.log.database)
        )
        self._sender = Sender(self, config, company, link.log, outbox, self._problems)
        listener = Listener(self, config, company, link, outbox)
        self._inbox = Inbox(self, config, link.log.database, listener)
        self._interactions = Interactions(config, company, link, outbox)
        self._interactions.add_commands(self)

    @asynccontextmanager
    async def working(self) -> AsyncIterator[None]:
        """For a client that has logged in."""
        await self._inbox.begin()
        await self._announcer.begin()
        with self.reaching():
            await self.tree.sync()
        async with (
            self._sender.running(),
            self._announcer.running(self._link.bus),
            repeating("report parked streams", self._announcer.check_parked, every=10),
            self._inbox.running(),
        ):
            yield

    async def before_identify_hook(self, shard_id: int | None, *, initial: bool = False) -> None:
        # The long wait cannot be made here, with the socket open, so it is left to the next session.
        if not initial and await too_many_logins(self._link.log.database):
            raise Unavailable("too many logins to Discord today")
        await count_login(self._link.log.database)
        await super().before_identify_hook(shard_id, initial=initial)

    async def on_connect(self) -> None:
        self._inbox.on_connect()

    async def on_disconnect(self) -> None:
        self._online.clear()

    async def on_ready(self) -> None:
        self._online.set()
        self._inbox.on_ready()
        await self._guild_changed()

    async def on_guild_available(self, _: discord.Guild) -> None:
        self._inbox.on_gap()

    async def on_resumed(self) -> None:
        self._online.set()
        self._sender.retry_now()

    async def on_message(self, message: discord.Message) -> None:
        self._inbox.on_message(message)

    async def on_raw_message_edit(self, update: discord.RawMessageUpdateEvent) -> None:
        self._inbox.on_edit(update.message)

    async def on_raw_typing(self, typing: discord.RawTypingEvent) -> None:
        self._inbox.on_typing(typing.user_id, typing.channel_id)

    async def on_interaction(self, interaction: discord.Interaction) -> None:
        await self._interactions.on_interaction(interaction)

    async def on_raw_message_delete(self, deleted: discord.RawMessageDeleteEvent) -> None:
        """A card that waits for a decision comes back, since he has no other way to see it."""
        key, post = await self._outbox.find(deleted.message_id)
        if key and post and post.asks:
            await self._outbox.repost(key)

    async def _guild_changed(self, *_: object) -> None:
        self._sender.retry_now()
        await self._problems.check_channels()

    on_guild_channel_update = on_guild_channel_delete = on_guild_role_update = _guild_changed
