"""Delivers the outbox: in order within a channel, each post once, and no channel waiting for another."""

import asyncio
import hashlib
import time
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import discord
import structlog

from kingclaw.company.schema import Company
from kingclaw.errors import Unavailable
from kingclaw.log.store import EventLog
from kingclaw.loop import repeating, stop
from kingclaw.text import clip
from services.discord_bridge import cards
from services.discord_bridge.bot import Bot, reaching_discord
from services.discord_bridge.config import Config
from services.discord_bridge.outbox import Entry, Outbox
from services.discord_bridge.places import channel_ids
from services.discord_bridge.post import editable_parts, files_of

RETRY_SECONDS = 1.0
BLOCKED_SECONDS = 30.0
EDIT_SECONDS = 1.5  # between edits of one card
_UNKNOWN_MESSAGE = 10008

logger = structlog.get_logger()


class Sender:
    def __init__(self, bot: Bot, config: Config, company: Company, log: EventLog, outbox: Outbox) -> None:
        self._bot = bot
        self._config = config
        self._company = company
        self._log = log
        self._outbox = outbox
        self._lanes: dict[tuple[int, bool], asyncio.Task[None]] = {}
        self._rests: dict[tuple[int, bool], float] = {}
        self._failures: dict[tuple[int, bool], int] = defaultdict(int)
        self._known_channels: dict[str, int] = {}

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        try:
            async with repeating("discord outbox", self._dispatch, self._outbox.changed, every=0.5):
                yield
        finally:
            await stop(*self._lanes.values())

    def retry_now(self) -> None:
        """A channel or a permission has changed."""
        self._rests.clear()
        self._outbox.changed.set()

    async def _dispatch(self) -> None:
        ids = await channel_ids(self._log.database)
        if ids != self._known_channels:
            for key in await self._outbox.stranded([*ids.values()]):
                await self._outbox.repost(key)
            self._known_channels = ids
        # Edits have lanes of their own: Discord limits them apart, and a post must not wait for them.
        due = defaultdict(list)
        for key, place, edited_in in await self._outbox.due():
            channel_id = edited_in or (int(place) if place.isdecimal() else ids.get(place))
            if channel_id is None:
                await self._report("channel_gone", place, place, key)
            else:
                due[channel_id, edited_in is not None].append(key)
        self._lanes = {lane: task for lane, task in self._lanes.items() if not task.done()}
        for lane, keys in due.items():
            if lane not in self._lanes and time.monotonic() >= self._rests.get(lane, 0):
                self._lanes[lane] = asyncio.create_task(self._drain(lane, keys))

    async def _drain(self, lane: tuple[int, bool], keys: list[str]) -> None:
        channel_id, editing = lane
        rest = EDIT_SECONDS if editing else 0.0
        try:
            for key in keys:
                if (entry := await self._outbox.entry(key)) and not await self._deliver(entry, channel_id):
                    rest = BLOCKED_SECONDS
                    break
            self._failures.pop(lane, None)
        except Exception as error:
            logger.warning(
                "discord_post_failed", error=str(error), exc_info=not isinstance(error, Unavailable)
            )
            rest = min(RETRY_SECONDS * 2 ** min(self._failures[lane], 10), BLOCKED_SECONDS)
            self._failures[lane] += 1
        self._rests[lane] = time.monotonic() + rest
        self._outbox.changed.set()

    async def _deliver(self, entry: Entry, channel_id: int) -> bool:
        """False if the channel takes no posts for now. What waits for it is kept."""
        channel = self._bot.get_partial_messageable(channel_id)
        try:
            with reaching_discord():
                await (self._edit(entry, channel) if entry.message_id else self._send(entry, channel))
            return True
        except (discord.NotFound, discord.Forbidden) as error:
            if entry.message_id and isinstance(error, discord.NotFound):
                if error.code == _UNKNOWN_MESSAGE and entry.post.ping:
                    await self._outbox.repost(entry.key)
                    return True
            elif name := self._name_of(channel_id):
                problem = "channel_gone" if isinstance(error, discord.NotFound) else "channel_forbidden"
                await self._report(problem, name, channel_id, entry.key)
                return False
            else:
                await self._report("place_lost", str(channel_id), channel_id, entry.key)
        except discord.HTTPException as error:
            if error.status == 401:
                raise
            await self._report("post_refused", "", entry.key, entry.key, reason=clip(error.text, 300))
        await self._outbox.shown(entry.key, entry.revision, entry.message_id)  # given up
        return True

    async def _send(self, entry: Entry, channel: discord.PartialMessageable) -> None:
        post = entry.post
        if entry.channel_id == channel.id and (arrived := await self._find_lost(entry, channel)):
            # It may show an older revision, so it stays due as an edit unless there has been only one.
            await self._outbox.shown(entry.key, 1, arrived)
            return
        files = await files_of(post, self._log)
        await self._outbox.sending(entry.key, channel.id)
        reference = post.reply_to and discord.MessageReference(
            message_id=post.reply_to, channel_id=channel.id, fail_if_not_exists=False
        )
        parts = editable_parts(post, self._config.chairmen)
        parts.update(files=files, reference=reference)
        message = await channel.send(
            **{name: value for name, value in parts.items() if value},
            nonce=hashlib.sha256(f"{entry.key}:{entry.revision}".encode()).hexdigest()[:25],
            silent=post.silent,
            suppress_embeds=post.embed is None,  # no previews of links that a model wrote
        )
        await self._outbox.shown(entry.key, entry.revision, message.id)

    async def _find_lost(self, entry: Entry, channel: discord.PartialMessageable) -> int | None:
        """A post that may have arrived unrecorded. Its nonce lasts only minutes, so look in the channel.

        A channel takes one post at a time, so any message of ours after the last recorded one is this post.
        """
        after = discord.Object(await self._outbox.last_message(channel.id) or channel.id)
        wanted = editable_parts(entry.post, self._config.chairmen)["content"] or ""
        async for message in channel.history(after=after, limit=None):
            ours = message.author == self._bot.user and message.webhook_id is None
            if ours and (entry.revision > 1 or message.content.split() == wanted.split()):
                return message.id
        return None

    async def _edit(self, entry: Entry, channel: discord.PartialMessageable) -> None:
        assert entry.message_id is not None
        await channel.get_partial_message(entry.message_id).edit(
            **editable_parts(entry.post, self._config.chairmen)
        )
        await self._outbox.shown(entry.key, entry.revision, entry.message_id)

    def _name_of(self, channel_id: int) -> str | None:
        return next((name for name, number in self._known_channels.items() if number == channel_id), None)

    async def _report(self, problem: str, name: str, subject: object, key: str, reason: str = "") -> None:
        """Once a day for each problem: in the errors channel, or by DM if that is out of order too."""
        errors = self._company.channels.routes.errors
        report = f"trouble:{problem}:{subject}:{self._company.today}"
        if key.startswith("trouble:") and name != errors:
            return  # a report that cannot be delivered does not get a report of its own
        text = self._company.words(f"discord.{problem}", name=name, key=key, reason=reason)
        if await self._outbox.has(report):
            return
        logger.error("discord_trouble", problem=problem, channel=name, post=key, reason=reason)
        if name != errors:
            await self._outbox.add(report, errors, cards.notice(text, self._company))
            return
        with suppress(discord.HTTPException), reaching_discord():
            direct = await self._bot.create_dm(discord.Object(self._config.chairmen[0]))
            await self._outbox.add(report, str(direct.id), cards.notice(text, self._company))
