"""Acts on a message of the chairman's, once however often it is seen."""

import asyncio
import re
from contextlib import suppress
from hashlib import sha256
from pathlib import PurePosixPath

import discord
import msgspec
import structlog

from kingclaw.channels.chat.actions import Action, ChatReply, Heard
from kingclaw.channels.chat.commands import addressee, read_command
from kingclaw.channels.chat.interpret import interpret
from kingclaw.channels.chat.perform import perform
from kingclaw.channels.notices.cards import approval_key
from kingclaw.client import Client
from kingclaw.company.company import Company
from kingclaw.errors import NotFound, Unavailable, Unreadable
from kingclaw.platform.link import Link
from kingclaw.platform.log.store import MAX_BLOB_BYTES
from kingclaw.platform.secrets import REMOVED
from kingclaw.platform.text import scrub, to_json
from kingclaw.views.dossier import load_dossier
from proto.plan import ATTACHED, FileRef
from services.discord_bridge.bot import Bot
from services.discord_bridge.config import Config
from services.discord_bridge.outbox import Outbox
from services.discord_bridge.places import channel_ids, origin_at
from services.discord_bridge.post import Post
from services.discord_bridge.voice import posts_of

DOWNLOAD_WAITS = (0.0, 1.0, 4.0)  # before each try. They are few, since a 停止 may be waiting behind it.
_SEALED = "[The rest of this card is left out. It may show a sealed result, which only he may see.]"
_DONE = """
    INSERT INTO discord_heard VALUES (%s, '', true)
    ON CONFLICT (message_id) DO UPDATE SET action = '', done = true"""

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

    async def hear(self, message: discord.Message) -> None:
        """Raises Unavailable, and is then to be called again."""
        if await self._query("SELECT 1 FROM discord_heard WHERE message_id = %s AND done", [message.id]):
            return
        try:
            reply = await self._answer(message)
        except _Unreadable as problem:
            reply = ChatReply(str(problem))
        except Unavailable:
            raise
        except Exception:
            logger.exception("discord_message_failed", message=message.id)
            reply = ChatReply(self._company.words("discord.broken"))
        if reply and reply.private and not await self._in_private(message):
            posts = await posts_of(reply, self._company, self._link.log)
            place = await self._bot.direct_to(message.author.id) or self._company.channels.routes.dashboard
            await self._outbox.add(f"private:{message.id}", place, *posts)
            reply = ChatReply(self._company.words("discord.sent_privately"))
        if reply:
            posts = await posts_of(reply, self._company, self._link.log, reply_to=message.id)
            await self._outbox.add(f"reply:{message.id}", str(message.channel.id), *posts)
        await self._query(_DONE, [message.id])

    async def _in_private(self, message: discord.Message) -> bool:
        ours = (await channel_ids(self._link.log.database)).values()
        return message.guild is None or _channel_of(message) in ours

    async def _answer(self, message: discord.Message) -> ChatReply | None:
        if saved := await self._query("SELECT action FROM discord_heard WHERE message_id = %s", [message.id]):
            action, heard = msgspec.json.decode(saved[0][0], type=tuple[Action, Heard])
        elif read := await self._read(message):
            text, heard = read
            meant = await interpret(text, heard, self._link, self._company)
            if isinstance(meant, ChatReply):
                return meant
            action = meant
            await self._query(
                "INSERT INTO discord_heard VALUES (%s, %s) ON CONFLICT DO NOTHING",
                [message.id, to_json((action, heard))],
            )
        else:
            return None
        reply = await perform(action, heard, self._link, self._company)
        if action.verb == "say" and reply is None:
            with suppress(discord.HTTPException, Unavailable), self._bot.reaching():
                async with asyncio.timeout(1):
                    await message.channel.typing()
        return reply

    async def _read(self, message: discord.Message) -> tuple[str, Heard] | None:
        """His words and their circumstances, or None if they are not meant for us."""
        replied_to = message.reference and message.reference.message_id
        _, post = await self._outbox.find(replied_to) if replied_to else (None, None)
        ids, routes = await channel_ids(self._link.log.database), self._company.channels.routes
        typed, mentioned = self._without_mentions(message)
        text = self._link.log.secrets.blank(typed)
        empty = not (text or message.attachments or mentioned)
        if empty or message.is_system() or self._in_another_server(message):
            return None
        addressed = mentioned or post is not None
        if not (addressed or self._is_heard_here(message, text, ids)):
            return None

        if text != typed:
            await self._warn_of_secret(message)
        pending = {
            approval_key(approval.id): approval.id for approval in await Client(self._link).approvals()
        }
        seen = frozenset(pending[key] for key in await self._outbox.shown_before([*pending], message.id))
        return text, Heard(
            origin=origin_at(message.channel.id, message.id),
            key=f"discord:{message.id}",
            by=f"discord:{message.author.id}",
            files={
                f"{ATTACHED}{n}": await self._fetch(each, message)
                for n, each in enumerate(message.attachments, 1)
            },
            flow=post.flow if post else None,
            author=post.role if post else None,
            approval=post.approval if post else None,
            quote=await self._quoted(post) if post else "",
            in_approvals=_channel_of(message) == ids.get(routes.approvals),
            seen=seen,
        )

    async def _warn_of_secret(self, message: discord.Message) -> None:
        warning = ChatReply(self._company.words("secrets.removed_in_discord"))
        posts = await posts_of(warning, self._company, self._link.log, reply_to=message.id)
        await self._outbox.add(f"secret:{message.id}", str(message.channel.id), *posts)

    async def _quoted(self, post: Post) -> str:
        """A model reads this. It is shown the flow's work besides, so a card's title is enough."""
        embed = post.embed or {}
        if embed and await self._may_show_sealed(post):
            return f"{embed.get('title', '')}\n{_SEALED}"
        return "\n".join(filter(None, [post.content, embed.get("title"), embed.get("description")]))

    async def _may_show_sealed(self, post: Post) -> bool:
        """A packet may, and so may a post in the name of the role whose step is sealed."""
        if post.flow is None:
            return False
        try:
            plan = (await load_dossier(self._link.log, post.flow)).started.plan
        except (NotFound, Unreadable):
            return True
        return any(step.sealed and (post.approval or step.role == post.role) for step in plan.steps)

    def _in_another_server(self, message: discord.Message) -> bool:
        return message.guild is not None and self._config.guild not in (None, message.guild.id)

    def _is_heard_here(self, message: discord.Message, text: str, ids: dict[str, int]) -> bool:
        routes, place = self._company.channels.routes, _channel_of(message)
        if message.guild is None or place in (ids.get(routes.dashboard), ids.get(routes.approvals)):
            return True
        return place in ids.values() and self._calls_for_us(text)

    def _calls_for_us(self, text: str) -> bool:
        """In a channel of reports he is heard when he names a role, or stops or restarts the work."""
        if addressee(text, self._company)[0]:
            return True
        command = read_command(text)
        return command is not None and command.distinct and command.verb in ("pause", "cancel", "resume")

    def _without_mentions(self, message: discord.Message) -> tuple[str, bool]:
        """Autocomplete often picks the bot's role, which has the same name, in place of the bot."""
        assert self._bot.user is not None
        role = message.guild.self_role if message.guild else None
        pattern = f"<@!?{self._bot.user.id}>" + (f"|<@&{role.id}>" if role else "")
        text, count = re.subn(pattern, "", scrub(message.content))
        return text.strip(), count > 0

    async def _fetch(self, attachment: discord.Attachment, message: discord.Message) -> FileRef:
        words, name = self._company.words, self._link.log.secrets.blank(attachment.filename)
        if attachment.size > MAX_BLOB_BYTES:
            raise _Unreadable(words("discord.too_large", name=name, limit=MAX_BLOB_BYTES >> 20))
        # Discord drops Chinese from a file's name, and keeps the name as typed in its title.
        typed = f"{attachment.title}{PurePosixPath(name).suffix}" if attachment.title else name
        content = await self._download(attachment, name)
        file = await Client(self._link).upload(typed, content)
        if file.hash != sha256(content).hexdigest() or REMOVED in file.name:
            await self._warn_of_secret(message)
        return file

    async def _download(self, attachment: discord.Attachment, name: str) -> bytes:
        for seconds in DOWNLOAD_WAITS:
            await asyncio.sleep(seconds)
            with suppress(discord.HTTPException, Unavailable), self._bot.reaching():
                async with asyncio.timeout(60):
                    return await attachment.read()
        raise _Unreadable(self._company.words("discord.lost_file", name=name))


def _channel_of(message: discord.Message) -> int:
    channel = message.channel
    return channel.parent_id if isinstance(channel, discord.Thread) else channel.id
