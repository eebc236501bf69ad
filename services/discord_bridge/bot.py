"""The discord.py client, and logging in."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

import aiohttp
import discord
import yarl
from discord import app_commands
from discord.gateway import DiscordWebSocket

from kingclaw.errors import BadInput, Unavailable
from services.discord_bridge.config import Config

INTENT_ADVICE = "turn on Message Content Intent on the application's Bot page in the Developer Portal"

G = TypeVar("G", bound=discord.abc.Snowflake)


class Bot(discord.Client):
    def __init__(self) -> None:
        discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False
        super().__init__(
            intents=discord.Intents(guilds=True, messages=True, message_content=True),
            allowed_mentions=discord.AllowedMentions.none(),  # edits and followups inherit this too
            max_ratelimit_timeout=30,
            max_messages=None,
            guild_ready_timeout=0.5,
        )
        self.tree = app_commands.CommandTree(self)

    async def sign_in(self, config: Config) -> None:
        if config.api_url:
            discord.http.Route.BASE = config.api_url
        with reaching_discord():
            await self.login(config.token)
            if config.api_url:
                _, gateway, _ = await self.http.get_bot_gateway()
                DiscordWebSocket.DEFAULT_GATEWAY = yarl.URL(gateway)

    @property
    def reads_content(self) -> bool:
        flags = self.application_flags
        return flags.gateway_message_content or flags.gateway_message_content_limited


@contextmanager
def reaching_discord() -> Iterator[None]:
    """Turns what may pass into Unavailable, and what will not into BadInput. Other refusals go through."""
    try:
        yield
    except discord.LoginFailure:
        raise BadInput("Discord refused DISCORD_TOKEN; reset it on the Bot page and copy it again") from None
    except discord.PrivilegedIntentsRequired:
        raise BadInput(INTENT_ADVICE) from None
    except discord.HTTPException as error:
        if error.status == 429 or error.status >= 500:
            raise Unavailable(f"Discord answered {error.status}") from None
        raise
    except (discord.RateLimited, discord.GatewayNotFound, aiohttp.ClientError, OSError) as error:
        raise Unavailable(f"cannot reach Discord: {error or type(error).__name__}") from None


def choose_guild(guilds: Sequence[G], config: Config) -> G:
    found = [guild for guild in guilds if config.guild in (None, guild.id)]
    if len(found) > 1:
        choices = ", ".join(f"{guild.id} ({guild})" for guild in found)
        raise BadInput(f"the bot is in several servers; set DISCORD_GUILD_ID to one of: {choices}")
    if not found:
        where = "the server DISCORD_GUILD_ID names" if config.guild else "any server"
        raise BadInput(f"the bot is not in {where} yet; open the invite link that `discord setup` prints")
    return found[0]
