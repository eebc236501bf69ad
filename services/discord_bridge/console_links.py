"""The bridge's links to the console: from a card to its page, and by DM to sign in."""

import re
from urllib.parse import quote

import discord
from msgspec.structs import replace

from kingclaw.channels.chat.actions import ChatReply
from kingclaw.channels.chat.commands import as_command
from kingclaw.channels.sign_in import new_link
from kingclaw.company.company import Company
from kingclaw.platform.console_address import running_console
from kingclaw.platform.link import Link
from kingclaw.platform.sign_ins import LINK_MINUTES, TOKEN_MARK, link_to
from services.discord_bridge.bot import Bot
from services.discord_bridge.config import Config
from services.discord_bridge.post import Post

_ASKS = re.compile(
    r"(請|请)?(開啟|打開|打开|登入)?(控制[台臺]|主控[台臺])(連結|链接)?|(open (the )?)?console( link)?", re.I
)


def linked(post: Post, config: Config) -> Post:
    """Its title leads to its page. Done as it is shown, since the address may change while it waits."""
    if not (config.console_url and post.embed and (post.approval or post.flow)):
        return post
    page = f"approvals/{quote(post.approval)}" if post.approval else f"flows/{quote(post.flow or '')}"
    return replace(post, embed=post.embed | {"url": f"{config.console_url}/{page}"})


def asks_for_link(text: str) -> bool:
    return bool(_ASKS.fullmatch(as_command(text)))


def holds_link(message: discord.Message) -> bool:
    return link_to("", TOKEN_MARK) in message.content


async def send_link(
    asking: discord.Message, bot: Bot, config: Config, company: Company, link: Link
) -> ChatReply | None:
    """Straight to his DMs: the outbox would store the token, and falls back on a shared channel.

    Returns what to say where he asked.
    """
    words = company.words
    if not (address := await running_console(link.log.database)):
        return ChatReply(words("sign_in.not_running", command=config.command))
    url = await new_link(link.bus, address.url, f"discord:{asking.author.id}")
    lines = [f"<{url}>", words("sign_in.once", minutes=LINK_MINUTES)]
    if not address.public_url:
        lines.append(words("sign_in.only_here"))
    try:
        with bot.reaching():
            await (await bot.create_dm(asking.author)).send("\n".join(lines), suppress_embeds=True)
    except discord.HTTPException:
        return ChatReply(words("sign_in.no_dm", command=config.command))
    return ChatReply(words("sign_in.sent")) if asking.guild else None
