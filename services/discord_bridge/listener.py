"""The chairman's messages: each is acted on once and in order, whether it came live or while we were away."""

import asyncio
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import PurePosixPath

import discord
import msgspec
import structlog

from kingclaw.chat.actions import Action, Heard, Reply
from kingclaw.chat.interpret import interpret
from kingclaw.chat.perform import perform
from kingclaw.client import Client
from kingclaw.company.schema import Company
from kingclaw.errors import Unavailable
from kingclaw.log.store import MAX_BLOB_BYTES
from kingclaw.loop import stop
from kingclaw.servers import Link
from kingclaw.text import scrub, to_json
from proto.plan import ATTACHED, FileRef
from services.discord_bridge.announcer import approval_key
from services.discord_bridge.bot import Bot, reaching_discord
from services.discord_bridge.config import Config
from services.discord_bridge.outbox import Outbox
from services.discord_bridge.places import channel_ids, origin_at
from services.discord_bridge.post import Post
from services.discord_bridge.voice import posts_of

RETRY_SECONDS = 1.0
_UNLISTED = 0  # the cursor of a channel that has none of its own
_DONE = """
    INSERT INTO discord_heard VALUES (%s, '', true)
    ON CONFLICT (message_id) DO UPDATE SET action = '', done = true"""
_ADVANCE = """
    INSERT INTO discord_cursors VALUES (%s, %s)
    ON CONFLICT (channel_id)
    DO UPDATE SET message_id = greatest(discord_cursors.message_id, excluded.message_id)"""

logger = structlog.get_logger()


class _Unreadable(Exception):
    """An attachment cannot be had. The message says so, in his language."""


class Listener:
    def __init__(self, bot: Bot, config: Config, company: Company, link: Link, outbox: Outbox) -> None:
        self._bot = bot
        self._config = config
        self._company = company
        self._link = link
        self._query = link.log.database.query
        self._outbox = outbox
        self._jobs: asyncio.Queue[Callable[[], Awaitable[None]]] = asyncio.Queue()
        self._behind = True

    async def begin(self) -> None:
        """What was said before the bridge first ran is not for it to act on."""
        now = discord.utils.time_snowflake(discord.utils.utcnow())
        await self._query(
            "INSERT INTO discord_cursors VALUES (%s, %s) ON CONFLICT DO NOTHING", [_UNLISTED, now]
        )

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        task = asyncio.create_task(self._work())
        try:
            yield
        finally:
            await stop(task)

    def on_connect(self) -> None:
        """A new gateway session replays nothing, so read the history before any live message."""
        self._behind = True
        self._jobs.put_nowait(self._catch_up)

    def on_message(self, message: discord.Message) -> None:
        if message.author.id in self._config.chairmen:
            self._jobs.put_nowait(partial(self._hear, message))

    async def _work(self) -> None:
        while True:
            job = await self._jobs.get()
            while True:
                try:
                    with reaching_discord():
                        await self._catch_up()
                        await job()
                    break
                except Exception as error:  # later messages wait, since they may build on this one
                    expected = isinstance(error, Unavailable)
                    logger.warning("discord_input_waits", error=str(error), exc_info=not expected)
                    await asyncio.sleep(RETRY_SECONDS if expected else 10)

    async def _catch_up(self) -> None:
        if not self._behind:
            return
        await self._bot.wait_until_ready()
        self._behind = False
        try:
            cursors: dict[int, int] = dict(
                await self._query("SELECT channel_id, message_id FROM discord_cursors")
            )
            missed: list[discord.Message] = []
            for channel in await self._channels():
                after = discord.Object(cursors.get(channel.id, cursors[_UNLISTED]))
                with suppress(discord.Forbidden, discord.NotFound):
                    missed += [message async for message in channel.history(after=after, limit=None)]
            for message in sorted(missed, key=lambda message: message.id):
                if message.author.id in self._config.chairmen:
                    await self._hear(message)
            for channel_id, last in {message.channel.id: message.id for message in missed}.items():
                await self._query(_ADVANCE, [channel_id, last])
        except BaseException:
            self._behind = True
            raise

    async def _channels(self) -> list[discord.TextChannel | discord.Thread | discord.DMChannel]:
        found: list[discord.TextChannel | discord.Thread | discord.DMChannel] = []
        for guild in self._bot.guilds:
            if self._config.guild in (None, guild.id):
                readable = [
                    c for c in guild.text_channels if c.permissions_for(guild.me).read_message_history
                ]
                found += [*readable, *guild.threads]
        for chairman in self._config.chairmen:
            with suppress(discord.Forbidden, discord.NotFound):
                found.append(await self._bot.create_dm(discord.Object(chairman)))
        return found

    async def _hear(self, message: discord.Message) -> None:
        if await self._query("SELECT 1 FROM discord_heard WHERE message_id = %s AND done", [message.id]):
            return
        try:
            with reaching_discord():
                reply = await self._answer(message)
        except _Unreadable as problem:
            reply = Reply(str(problem))
        except Unavailable:
            raise
        except Exception:
            logger.exception("discord_message_failed", message=message.id)
            reply = Reply(self._company.words("discord.broken"))
        if reply:
            posts = await posts_of(reply, self._company, self._link.log, reply_to=message.id)
            await self._outbox.add(f"reply:{message.id}", str(message.channel.id), *posts)
        await self._query(_DONE, [message.id])

    async def _answer(self, message: discord.Message) -> Reply | None:
        replied_to = message.reference and message.reference.message_id
        post = await self._outbox.post_of(replied_to) if replied_to else None
        ids, routes = await channel_ids(self._link.log.database), self._company.channels.routes
        place = (
            message.channel.parent_id if isinstance(message.channel, discord.Thread) else message.channel.id
        )
        text, mentioned = self._without_mentions(message)
        here = message.guild is None or place in (ids.get(routes.dashboard), ids.get(routes.approvals))
        ours = message.guild is None or self._config.guild in (None, message.guild.id)
        if (
            not (ours and (here or mentioned or post))
            or message.is_system()
            or not (text or message.attachments or mentioned)
        ):
            return None

        pending = {
            approval_key(approval.id): approval.id for approval in await Client(self._link).approvals()
        }
        seen = frozenset(pending[key] for key in await self._outbox.shown_before([*pending], message.id))
        heard = Heard(
            origin=origin_at(message.channel.id, message.id),
            key=f"discord:{message.id}",
            by=f"discord:{message.author.id}",
            files={
                f"{ATTACHED}{n}": await self._fetch(each) for n, each in enumerate(message.attachments, 1)
            },
            flow=post.flow if post else None,
            author=post.role if post else None,
            approval=post.approval if post else None,
            quote=_quoted(post) if post else "",
            in_approvals=place == ids.get(routes.approvals),
            seen=seen,
        )
        saved = await self._query("SELECT action FROM discord_heard WHERE message_id = %s", [message.id])
        if saved:
            action, heard = msgspec.json.decode(saved[0][0], type=tuple[Action, Heard])
        elif isinstance(meant := await interpret(text, heard, self._link, self._company), Reply):
            return meant
        else:
            action = meant
            await self._query(
                "INSERT INTO discord_heard VALUES (%s, %s) ON CONFLICT DO NOTHING",
                [message.id, to_json((action, heard))],
            )
        reply = await perform(action, heard, self._link, self._company)
        if action.verb == "say" and reply is None:
            with suppress(discord.HTTPException, Unavailable), reaching_discord():
                async with asyncio.timeout(1):
                    await message.channel.typing()
        return reply

    def _without_mentions(self, message: discord.Message) -> tuple[str, bool]:
        """Autocomplete often picks the bot's role, which has the same name, in place of the bot."""
        assert self._bot.user is not None
        role = message.guild.self_role if message.guild else None
        pattern = f"<@!?{self._bot.user.id}>" + (f"|<@&{role.id}>" if role else "")
        text, count = re.subn(pattern, "", scrub(message.content))
        return text.strip(), count > 0

    async def _fetch(self, attachment: discord.Attachment) -> FileRef:
        words, name = self._company.words, attachment.filename
        if attachment.size > MAX_BLOB_BYTES:
            raise _Unreadable(words("discord.too_large", name=name, limit=MAX_BLOB_BYTES >> 20))
        try:
            content = await attachment.read()
        except (discord.NotFound, discord.Forbidden):
            raise _Unreadable(words("discord.lost_file", name=name)) from None
        # Discord drops Chinese from a file's name, and keeps the name as typed in its title.
        typed = f"{attachment.title}{PurePosixPath(name).suffix}" if attachment.title else name
        return await Client(self._link).upload(typed, content)


def _quoted(post: Post) -> str:
    embed = post.embed or {}
    return "\n".join(filter(None, [post.content, embed.get("title"), embed.get("description")]))
