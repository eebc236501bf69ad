"""What a token alone can learn, so that he need not copy any id: the bot, its owner and its servers."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import discord

from kingclaw.errors import Unavailable
from services.discord_bridge.bot import Bot
from services.discord_bridge.config import Config
from services.discord_bridge.permissions import INVITED_WITH


@dataclass(frozen=True)
class Survey:
    bot: str
    invite: str
    reads_content: bool
    owner: int
    guilds: dict[int, str]
    members: dict[int, str]  # those asked about who are in the server that the config names


async def survey(config: Config, users: Sequence[int] = ()) -> Survey:
    """Raises BadInput if Discord refuses the token."""
    async with Bot() as bot:
        try:
            await bot.sign_in(config)
            with bot.reaching():
                guilds = {guild.id: guild async for guild in bot.fetch_guilds()}
                guild = guilds.get(config.guild or 0)
                members = await _members(guild, users) if guild else {}
        except discord.HTTPException as error:
            raise Unavailable(f"Discord refused a request: {error.text} (HTTP {error.status})") from None
        application = bot.application
        assert application is not None and bot.user is not None
        # An application of a team is owned by a stand-in user.
        owner = (application.team and application.team.owner_id) or application.owner.id
        names = {guild.id: guild.name for guild in guilds.values()}
        return Survey(bot.user.name, invite_link(bot), bot.reads_content, owner, names, members)


def invite_link(bot: Bot) -> str:
    assert bot.application_id is not None
    return discord.utils.oauth_url(bot.application_id, permissions=INVITED_WITH)


async def _members(guild: discord.Guild, users: Sequence[int]) -> dict[int, str]:
    found = {}
    for user in users:
        with suppress(discord.NotFound):
            if not (member := await guild.fetch_member(user)).bot:
                found[user] = member.name
    return found
