"""A post as it waits in the outbox, and as discord.py wants it."""

import asyncio
import io
import zipfile
from collections.abc import Sequence
from typing import Any

import discord
from msgspec.structs import replace

from kingclaw.company.company import Company
from kingclaw.errors import BadInput
from kingclaw.platform.log.store import EventLog
from kingclaw.present.outputs import Picture, draw_picture
from kingclaw.views.attachments import read_attachment
from proto.attachments import Attachment
from proto.base import Record

MAX_ATTACHMENT_BYTES = 8 * 2**20
MOST_FILES = 10
_ALL_FILES_BYTES = 16 * 2**20  # a request may have 25 MiB, with its text file and charts


class Button(Record, frozen=True):
    label: str
    custom_id: str


class Post(Record, frozen=True):
    content: str = ""
    embed: dict[str, Any] | None = None
    buttons: tuple[Button, ...] = ()
    attachment: tuple[str, str] | None = None  # a file's name and text
    curve: str | None = None  # Released: what an outbox may hold in place of `picture`
    charts: tuple[str, ...] = ()  # the hashes of PNGs
    ping: bool = False  # the chairman, who alone can ever be pinged
    silent: bool = False
    reply_to: int | None = None
    # What a reply to this post is about.
    role: str | None = None
    flow: str | None = None
    approval: str | None = None
    picture: Picture | None = None
    files: tuple[Attachment, ...] = ()  # of the work that it shows

    @property
    def asks(self) -> bool:
        """It waits for his decision, so it comes back if it is deleted. A reminder does not."""
        return self.ping and bool(self.buttons)


_STYLES = {
    "approve": discord.ButtonStyle.success,
    "confirm": discord.ButtonStyle.success,
    "accept": discord.ButtonStyle.success,
    "raise_budget": discord.ButtonStyle.primary,
    "guide": discord.ButtonStyle.primary,
    "reject": discord.ButtonStyle.danger,
    "cancel": discord.ButtonStyle.danger,
}


def view_of(buttons: Sequence[Button]) -> discord.ui.View:
    view = discord.ui.View(timeout=None)
    for button in buttons:
        style = _STYLES.get(button.custom_id.partition(":")[0], discord.ButtonStyle.secondary)
        view.add_item(discord.ui.Button(label=button.label, custom_id=button.custom_id, style=style))
    # So that discord.py keeps nothing of it: a press is read from its id alone, days and restarts later.
    view.stop()
    return view


def editable_parts(post: Post, chairmen: Sequence[int]) -> dict[str, Any]:
    mentions = " ".join(f"<@{chairman}>" for chairman in chairmen) if post.ping else ""
    # Users are listed one by one, and only on posts whose text is escaped.
    users = [discord.Object(chairman) for chairman in chairmen] if post.ping else False
    return {
        "content": f"{mentions} {post.content}".strip() or None,
        "embed": discord.Embed.from_dict(post.embed) if post.embed else None,
        "view": view_of(post.buttons) if post.buttons else None,
        "allowed_mentions": discord.AllowedMentions(
            everyone=False, roles=False, replied_user=False, users=users
        ),
    }


async def attached_files(post: Post) -> list[discord.File]:
    if post.attachment is None:
        return []
    name, text = post.attachment
    # The byte-order mark makes a phone's browser read it as UTF-8.
    content = text.encode("utf-8-sig")
    if len(content) > MAX_ATTACHMENT_BYTES:
        name, content = f"{name}.zip", await asyncio.to_thread(_zipped, name, content)
    return [discord.File(io.BytesIO(content), name)]


async def chart_files(post: Post, log: EventLog, company: Company) -> list[discord.File]:
    """Plain attachments, shown above the card. No edit can lose them, and the card can go without them."""
    pictures = await log.blobs(post.charts) if post.charts else []
    if picture := post.picture or (post.curve and Picture("backtest", post.curve, "")):
        [stored] = await log.blobs([picture.hash])
        pictures.append(await asyncio.to_thread(draw_picture, picture.type, stored, company))
    return [discord.File(io.BytesIO(png), f"chart{n or ''}.png") for n, png in enumerate(pictures)]


def with_files(posts: list[Post], files: Sequence[Attachment]) -> list[Post]:
    """On the first post, as far as it has room, and the rest on posts of their own."""
    if not (posts and files):
        return posts
    first, *others = posts
    room = MOST_FILES - len(first.charts) - bool(first.picture) - bool(first.attachment)
    blank = Post(silent=True, role=first.role, flow=first.flow, approval=first.approval)
    rest = [replace(blank, files=(*files[n : n + MOST_FILES],)) for n in range(room, len(files), MOST_FILES)]
    return [replace(first, files=(*files[:room],)), *rest, *others]


async def work_files(post: Post, log: EventLog) -> tuple[list[discord.File], list[str]]:
    """With their very bytes; and the names of those that cannot be attached."""
    files, missing, room = [], [], _ALL_FILES_BYTES
    for file in post.files:
        try:
            name, content = file.name, await read_attachment(log, file)
        except BadInput:
            missing.append(file.name)
            continue
        if len(content) > MAX_ATTACHMENT_BYTES:
            name, content = f"{name}.zip", await asyncio.to_thread(_zipped, name, content)
        if len(content) > min(MAX_ATTACHMENT_BYTES, room):
            missing.append(file.name)
        else:
            room -= len(content)
            files.append(discord.File(io.BytesIO(content), name))
    return files, missing


def _zipped(name: str, content: bytes) -> bytes:
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as files:
        files.writestr(name, content)
    return archive.getvalue()
