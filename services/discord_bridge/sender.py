"""Delivers the outbox: in order within a channel, each post once, and no channel waiting for another."""

import asyncio
import hashlib
import time
from collections import Counter, defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import NamedTuple

import discord
import structlog
from msgspec.structs import replace

from kingclaw.company.company import Company
from kingclaw.errors import Unavailable
from kingclaw.platform.backoff import Backoff
from kingclaw.platform.log.store import EventLog
from kingclaw.platform.loop import repeating, stop
from services.discord_bridge.bot import Bot
from services.discord_bridge.config import Config
from services.discord_bridge.console_links import holds_link, linked
from services.discord_bridge.late_reminders import as_of_now
from services.discord_bridge.markup import fit, literal
from services.discord_bridge.outbox import Attempt, Entry, Outbox
from services.discord_bridge.places import channel_ids
from services.discord_bridge.post import attached_files, chart_files, editable_parts, work_files
from services.discord_bridge.problems import ProblemReporter
from services.discord_bridge.quiet import QuietHours

SWEEP_SECONDS = 0.5
RETRY_SECONDS = 1.0
BLOCKED_SECONDS = 30.0
EDIT_SECONDS = 1.5  # between edits of one card
MOST_FAULTS = 3  # of our own making, before a post is given up
_UNKNOWN_MESSAGE = 10008

logger = structlog.get_logger()


class _Lane(NamedTuple):
    """Edits have lanes of their own: Discord limits them apart, and a post must not wait for them."""

    channel_id: int
    editing: bool


class _Blocked(Exception):
    """One of the company's channels takes nothing for now. What waits for it is kept."""


class Sender:
    def __init__(
        self,
        bot: Bot,
        config: Config,
        company: Company,
        log: EventLog,
        outbox: Outbox,
        problems: ProblemReporter,
    ) -> None:
        self._bot = bot
        self._config = config
        self._company = company
        self._log = log
        self._outbox = outbox
        self._problems = problems
        self._quiet = QuietHours(log, company, outbox)
        self._lanes: dict[_Lane, asyncio.Task[None]] = {}
        self._rests: dict[_Lane, float] = {}
        self._failures: Counter[_Lane] = Counter()
        self._faults: Counter[str] = Counter()
        self._channels: dict[str, int] = {}

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        try:
            async with repeating("discord outbox", self._dispatch, self._outbox.changed, every=SWEEP_SECONDS):
                yield
        finally:
            await stop(*self._lanes.values())

    def retry_now(self) -> None:
        """A channel, a permission or the connection has changed."""
        self._rests.clear()
        self._outbox.changed.set()

    async def _dispatch(self) -> None:
        ids = await channel_ids(self._log.database)
        if ids != self._channels:
            for key in await self._outbox.stranded():
                await self._outbox.repost(key)
            self._channels = ids
            self._rests.clear()
        # Before the outbox is read, so that no lane starts on a list that another has since worked on.
        self._lanes = {lane: task for lane, task in self._lanes.items() if not task.done()}
        due = defaultdict(list)
        for key, place, edited_in, *_ in await self._quiet.sendable():
            if channel_id := edited_in or (int(place) if place.isdecimal() else ids.get(place)):
                due[_Lane(channel_id, edited_in is not None)].append(key)
        for lane, keys in due.items():
            if lane not in self._lanes and time.monotonic() >= self._rests.get(lane, 0):
                self._lanes[lane] = asyncio.create_task(self._drain(lane, keys))

    async def _drain(self, lane: _Lane, keys: list[str]) -> None:
        rest = EDIT_SECONDS if lane.editing else 0.0
        try:
            for key in keys:
                await self._deliver(key, lane)
            del self._failures[lane]
        except _Blocked:
            rest = BLOCKED_SECONDS
        except Exception as error:
            expected = isinstance(error, Unavailable)
            logger.warning("discord_post_failed", error=str(error), exc_info=not expected)
            self._failures[lane] += 1
            rest = Backoff(RETRY_SECONDS, BLOCKED_SECONDS).after(self._failures[lane])
        self._rests[lane] = time.monotonic() + rest
        self._outbox.changed.set()

    async def _deliver(self, key: str, lane: _Lane) -> None:
        channel = self._bot.get_partial_messageable(lane.channel_id)
        try:
            entry = await self._outbox.entry(key)
            if entry is None or lane.editing != (entry.message_id is not None):
                return
            try:
                with self._bot.reaching():
                    await (self._edit if lane.editing else self._send)(entry, channel)
            except (discord.NotFound, discord.Forbidden) as refusal:
                await self._shut_out(entry, channel.id, refusal)
        except (Unavailable, _Blocked):
            raise
        except Exception as error:
            self._faults[key] += 1
            if not isinstance(error, discord.HTTPException) and self._faults[key] < MOST_FAULTS:
                raise
            await self._problems.of_post("post_refused", key, str(error) or type(error).__name__)
            await self._outbox.give_up(key)
        del self._faults[key]

    async def _shut_out(self, entry: Entry, channel_id: int, refusal: discord.HTTPException) -> None:
        gone = isinstance(refusal, discord.NotFound)
        name = next((name for name, number in self._channels.items() if number == channel_id), None)
        if refusal.code == _UNKNOWN_MESSAGE:
            # He deleted it. In answer to a send, it is the deleted message of this nonce.
            await (self._outbox.repost if entry.post.asks else self._outbox.give_up)(entry.key)
        elif gone and entry.message_id:
            await self._outbox.repost(entry.key)
        elif name:
            if gone:  # so no try of it is in doubt any more
                await self._outbox.repost(entry.key)
            problem = "channel_gone" if gone else "channel_forbidden"
            await self._problems.of_channel(problem, name, channel_id, refusal.text)
            raise _Blocked
        elif entry.place.isdecimal():
            # A thread, DM or channel of his own may never come back, and he is still owed the answer.
            await self._outbox.repost(entry.key, self._company.channels.routes.dashboard)
        else:  # its place has since been given another channel
            await self._outbox.repost(entry.key)

    async def _send(self, entry: Entry, channel: discord.PartialMessageable) -> None:
        attempt = entry.attempt if entry.channel_id == channel.id else None
        if attempt and (arrived := await self._find_lost(attempt, channel)):
            await self._outbox.sent(entry.key, attempt.revision, arrived)
            return
        if (post := await as_of_now(entry, self._log, self._company)) is None:
            await self._outbox.give_up(entry.key)
            return
        files, missing = await work_files(post, self._log)
        if missing:
            words = self._company.words
            line = words(
                "attachments.not_attached", names=fit(literal(words("mark.list").join(missing)), 200)
            )
            post = replace(post, content=f"{fit(post.content, 1600)}\n{line}")
        parts = editable_parts(linked(post, self._config), self._config.chairmen)
        parts["files"] = [*files, *await self._chart(entry), *await attached_files(post)]
        parts["reference"] = post.reply_to and discord.MessageReference(
            message_id=post.reply_to, channel_id=channel.id, fail_if_not_exists=False
        )
        if attempt is None:
            attempt = Attempt(entry.revision, await self._latest(channel))
            await self._outbox.sending(entry.key, channel.id, attempt)
        # The same for every retry, however the post has changed, and new when it is posted again.
        nonce = f"{entry.key}:{channel.id}:{attempt.revision}:{attempt.after}"
        message = await channel.send(
            **{name: value for name, value in parts.items() if value},
            nonce=hashlib.sha256(nonce.encode()).hexdigest()[:25],
            silent=post.silent,
            suppress_embeds=post.embed is None,  # no previews of links that a model wrote
        )
        # The nonce may have brought back the first try, so any later revision stays due as an edit.
        await self._outbox.sent(entry.key, attempt.revision, message.id)

    async def _chart(self, entry: Entry) -> list[discord.File]:
        try:
            return await chart_files(entry.post, self._log, self._company)
        except Unavailable:
            raise
        except Exception as error:
            await self._problems.of_post("chart_failed", entry.key, repr(error))
            return []

    async def _latest(self, channel: discord.PartialMessageable) -> int:
        """An id that no earlier post of the bot's is beyond, even one from a company that was here before."""
        if recorded := await self._outbox.last_message(channel.id):
            return recorded
        return max([message.id async for message in channel.history(limit=1)], default=channel.id)

    async def _find_lost(self, attempt: Attempt, channel: discord.PartialMessageable) -> int | None:
        """A post that may have arrived unrecorded. Its nonce lasts only minutes, so look in the channel.

        A channel takes nothing else until this post is settled, so any later post of ours is this one.
        Answers to interactions come through a webhook, and a link to the console passes the outbox by.
        """
        async for message in channel.history(after=discord.Object(attempt.after), limit=None):
            ours = message.author == self._bot.user and message.webhook_id is None
            if ours and not (message.is_system() or holds_link(message)):
                return message.id
        return None

    async def _edit(self, entry: Entry, channel: discord.PartialMessageable) -> None:
        """The files stay, since an edit that does not list attachments leaves them alone."""
        assert entry.message_id is not None
        parts = editable_parts(linked(entry.shown, self._config), self._config.chairmen)
        try:
            await channel.get_partial_message(entry.message_id).edit(**parts)
            await self._outbox.edited(entry)
        except BaseException:
            with suppress(Unavailable):
                await self._outbox.edit_in_doubt(entry)
            raise
