"""Creates the company's channels, and checks that the bot can use them. It needs no gateway connection."""

from collections.abc import Callable, Iterator

import discord
import msgspec

from kingclaw.company.company import Company
from kingclaw.errors import BadInput
from kingclaw.platform.log.database import Database
from services.discord_bridge.bot import INTENT_ADVICE, Bot, choose_guild
from services.discord_bridge.config import Config
from services.discord_bridge.permissions import IN_CHANNELS, INVITED_WITH, lacking
from services.discord_bridge.places import channel_ids, remember_channel
from services.discord_bridge.survey import invite_link


class Outcome(msgspec.Struct):
    invite: str = ""
    guild: str | None = None
    channels: dict[str, str] = {}  # name -> id
    created: list[str] = []
    public: list[str] = []  # channels that were there before, and that every member can read
    problems: list[str] = []


async def set_up(
    config: Config, company: Company, database: Database, tell: Callable[[str], None]
) -> Outcome:
    outcome = Outcome()
    async with Bot() as bot:
        await bot.sign_in(config)
        outcome.invite = invite_link(bot)
        tell(f"Invite link: {outcome.invite}")
        if not bot.reads_content:
            outcome.problems.append(INTENT_ADVICE)
        try:
            with bot.reaching():
                await furnish(bot, config, company, database, outcome)
        except BadInput as error:
            outcome.problems.append(str(error))
        except discord.HTTPException as error:
            outcome.problems.append(f"Discord refused a request: {error.text} (HTTP {error.status})")
    return outcome


async def furnish(bot: Bot, config: Config, company: Company, database: Database, outcome: Outcome) -> None:
    """A channel is known by its saved id, so he may rename or move it, and otherwise by its name."""
    assert bot.user is not None
    guild = await bot.fetch_guild(choose_guild([each async for each in bot.fetch_guilds()], config).id)
    me, existing = await guild.fetch_member(bot.user.id), await guild.fetch_channels()
    outcome.guild = guild.name
    texts = {channel.id: channel for channel in existing if isinstance(channel, discord.TextChannel)}
    categories = {
        channel.name: channel for channel in existing if isinstance(channel, discord.CategoryChannel)
    }
    saved = await channel_ids(database)

    # Packets and memory are for the chairman, so other members of the server see none of it.
    private: dict[discord.Role | discord.Member | discord.Object, discord.PermissionOverwrite] = {
        guild.default_role: discord.PermissionOverwrite(view_channel=False),
        me: discord.PermissionOverwrite.from_pair(IN_CHANNELS, discord.Permissions.none()),
    }
    chairmen = [await _member(guild, chairman) for chairman in config.chairmen]
    for chairman in chairmen:
        private[chairman] = discord.PermissionOverwrite(view_channel=True)

    for category in company.channels.categories.values():
        title = company.text(category.title)
        for name, topic in category.channels.items():
            channel = texts.get(saved.get(name, 0)) or discord.utils.get(texts.values(), name=name)
            if channel is None:
                if needed := lacking(me.guild_permissions, INVITED_WITH):
                    raise BadInput(f"the bot lacks {needed} in {guild.name}; open the invite link again")
                if title not in categories:
                    categories[title] = await guild.create_category(title, overwrites=private)
                channel = await guild.create_text_channel(
                    name, category=categories[title], topic=company.text(topic), overwrites=private
                )
                outcome.created.append(name)
            await remember_channel(database, name, channel.id)
            outcome.channels[name] = str(channel.id)
            outcome.problems += _lacks(channel, me, chairmen)
            if channel.permissions_for(guild.default_role).view_channel:
                outcome.public.append(name)


def _lacks(channel: discord.TextChannel, me: discord.Member, chairmen: list[discord.Member]) -> Iterator[str]:
    if needed := lacking(channel.permissions_for(me)):
        yield f"the bot lacks {needed} in #{channel.name}"
    for chairman in chairmen:
        if not channel.permissions_for(chairman).view_channel:
            yield f"{chairman} lacks View Channel in #{channel.name}"


async def _member(guild: discord.Guild, user_id: int) -> discord.Member:
    try:
        return await guild.fetch_member(user_id)
    except discord.NotFound:
        raise BadInput(f"DISCORD_CHAIRMAN_IDS has {user_id}, who is not a member of {guild.name}") from None
