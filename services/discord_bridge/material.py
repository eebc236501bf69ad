"""What comes with a message, as files: attachments, a voice note, and whatever he forwards or quotes."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import PurePosixPath

import discord
from msgspec.structs import replace

from kingclaw.channels.chat.files import CARD_FILE, MOST_FILES, SEALED, without_sealed
from kingclaw.client import Client
from kingclaw.company.company import Company
from kingclaw.errors import NotFound, Unavailable, Unreadable
from kingclaw.platform.link import Link
from kingclaw.platform.log.store import MAX_BLOB_BYTES
from kingclaw.platform.secrets import REMOVED
from kingclaw.platform.text import scrub, to_json
from kingclaw.views.dossier import load_dossier
from proto.plan import SPOKEN, FileRef
from services.discord_bridge.bot import Bot
from services.discord_bridge.outbox import Outbox
from services.discord_bridge.post import Post

DOWNLOAD_WAITS = (0.0, 1.0, 4.0)  # before each try. They are few, since a 停止 may be waiting behind it.
_WITH_TITLE = (
    "SELECT post::json ->> 'flow' FROM discord_posts WHERE strpos(post, %s) > 0 ORDER BY sequence DESC"
)

Shown = discord.Message | discord.MessageSnapshot
Contents = tuple[str, list[discord.Attachment]]


class CannotFetch(Exception):
    """An attachment cannot be had. The message says so, in his language."""


def replied_to(message: discord.Message) -> int | None:
    """A forward has a reference too, but what he says with it is no reply."""
    reference = message.reference
    return reference.message_id if reference and message.type is discord.MessageType.reply else None


class Material:
    def __init__(
        self,
        bot: Bot,
        company: Company,
        link: Link,
        outbox: Outbox,
        warn_of_secret: Callable[[discord.Message], Awaitable[None]],
    ) -> None:
        self._bot = bot
        self._company = company
        self._words = company.words
        self._link = link
        self._outbox = outbox
        self._warn_of_secret = warn_of_secret

    async def files(self, message: discord.Message, *, with_quoted: bool) -> list[FileRef]:
        """Raises CannotFetch."""
        texts, others = [], list[discord.Attachment]()
        if message.message_snapshots:
            text, others = await self._forwarded(message)
            texts.append((self._words("hearing.forwarded_file"), text))
        elif with_quoted and replied_to(message):
            text, others = await self._quoted(message)
            texts.append((self._words("hearing.quoted_file"), text))
        if (count := len(texts) + len(others) + len(message.attachments)) > MOST_FILES:
            raise CannotFetch(self._words("hearing.too_many_files", count=count, limit=MOST_FILES))
        files = [await self._keep(name, scrub(text).encode(), message) for name, text in texts]
        files += [await self._fetch(each, message) for each in others]
        own = [await self._fetch(each, message) for each in message.attachments]
        return files + [replace(file, source=SPOKEN) if message.flags.voice else file for file in own]

    async def text_of(self, post: Post) -> str:
        """A model reads this. It is shown the flow's work besides, so a card's title is enough."""
        embed = post.embed or {}
        if embed and await self._may_show_sealed(post):
            return f"{embed.get('title', '')}\n{SEALED}"
        return "\n".join(filter(None, [post.content, embed.get("title"), embed.get("description")]))

    async def _forwarded(self, message: discord.Message) -> Contents:
        snapshot, source = message.message_snapshots[0], message.reference and message.reference.message_id
        heading = self._words("hearing.forwarded", at=self._company.moment(snapshot.created_at))
        _, post = await self._outbox.find(source) if source else (None, None)
        if post is None:
            text, attachments = self._contents(snapshot)
        else:  # its files may hold more than it shows. The model can ask for the flow's work.
            text, attachments = (
                await self.text_of(post) + (f"\n\n(flow {post.flow})" if post.flow else ""),
                [],
            )
        return f"{heading}\n\n{text}", attachments

    async def _quoted(self, message: discord.Message) -> Contents:
        if (quoted := await self._referenced(message)) is None:
            return self._words("hearing.quote_lost"), []
        if quoted.message_snapshots:
            return await self._forwarded(quoted)
        is_his = quoted.author == message.author
        author = self._words("hearing.himself") if is_his else quoted.author.display_name
        heading = self._words("hearing.quoted", author=author, at=self._company.moment(quoted.created_at))
        text, attachments = self._contents(quoted, ours=quoted.author == self._bot.user)
        return f"{heading}\n\n{text}", attachments

    async def _referenced(self, message: discord.Message) -> discord.Message | None:
        assert message.reference and message.reference.message_id
        if resolved := message.reference.resolved:
            return resolved if isinstance(resolved, discord.Message) else None
        with suppress(discord.HTTPException), self._bot.reaching():  # Discord did not look it up
            return await message.channel.fetch_message(message.reference.message_id)
        return None

    def _contents(self, shown: Shown, *, ours: bool = False) -> Contents:
        """Of a message that is not in the outbox. It may still be a card of ours, forwarded twice or lost."""
        titles = set(map(self._company.title_of, self._company.roles))
        signed = any(embed.author.name in titles for embed in shown.embeds)
        has_packet = any(CARD_FILE.fullmatch(each.filename) for each in shown.attachments)
        if signed or has_packet or (ours and (shown.embeds or shown.attachments)):
            return "\n".join([*(embed.title or "" for embed in shown.embeds), SEALED]), []
        lines = [shown.content, *(line for embed in shown.embeds for line in _lines_of(embed))]
        return "\n".join(filter(None, lines)), shown.attachments

    async def _may_show_sealed(self, post: Post) -> bool:
        """A packet may, and so may a post in the name of the role whose step is sealed."""
        if post.flow is None:
            return False
        try:
            plan = (await load_dossier(self._link.log, post.flow)).started.plan
        except (NotFound, Unreadable):
            return True
        return any(step.sealed and (post.approval or step.role == post.role) for step in plan.steps)

    async def _fetch(self, attachment: discord.Attachment, message: discord.Message) -> FileRef:
        name = self._link.log.secrets.blank(attachment.filename)
        if attachment.size > MAX_BLOB_BYTES:
            raise CannotFetch(self._words("discord.too_large", name=name, limit=MAX_BLOB_BYTES >> 20))
        # Discord drops Chinese from a file's name, and keeps the name as typed in its title.
        typed = f"{attachment.title}{PurePosixPath(name).suffix}" if attachment.title else name
        content = await self._download(attachment, name)
        content = await without_sealed(name, content, self._link.log, self._flows_headed)
        return await self._keep(typed, content, message)

    async def _flows_headed(self, heading: str) -> list[str]:
        rows = await self._link.log.database.query(_WITH_TITLE, [to_json(heading).removesuffix('"')])
        return [flow for (flow,) in rows if flow]

    async def _keep(self, name: str, content: bytes, message: discord.Message) -> FileRef:
        file = await Client(self._link).upload(name, content)
        if file.hash != sha256(content).hexdigest() or REMOVED in file.name:
            await self._warn_of_secret(message)
        return file

    async def _download(self, attachment: discord.Attachment, name: str) -> bytes:
        for seconds in DOWNLOAD_WAITS:
            await asyncio.sleep(seconds)
            with suppress(discord.HTTPException, Unavailable), self._bot.reaching():
                async with asyncio.timeout(60):
                    return await attachment.read()
        raise CannotFetch(self._words("discord.lost_file", name=name))


def _lines_of(embed: discord.Embed) -> Iterator[str | None]:
    yield from (embed.author.name, embed.title, embed.url, embed.description)
    yield from (f"{field.name}: {field.value}" for field in embed.fields)
    yield from (embed.image.url, embed.footer.text)
