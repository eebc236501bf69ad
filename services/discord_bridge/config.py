"""The bridge's settings."""

import re
from dataclasses import dataclass, field, replace
from urllib.parse import urlsplit

from kingclaw.errors import BadInput
from kingclaw.platform.console_address import public_url
from kingclaw.platform.settings import Settings

_HOW = "turn on Developer Mode in Discord's settings, then choose Copy ID"


@dataclass(frozen=True)
class Config:
    token: str = field(repr=False)
    chairmen: tuple[int, ...]
    guild: int | None = None
    api_url: str | None = None
    command: str = "kingclaw"  # how he runs us, for advice
    console_url: str | None = None


def read_config(settings: Settings) -> Config:
    config = bot_config(settings)
    chairmen, guilds = (
        read_ids(settings.get(name), name) for name in ("DISCORD_CHAIRMAN_IDS", "DISCORD_GUILD_ID")
    )
    if not chairmen:
        raise BadInput(
            f"set DISCORD_CHAIRMAN_IDS to your user id, or nobody could command the company; {_HOW}"
        )
    if len(guilds) > 1:
        raise BadInput("DISCORD_GUILD_ID takes one server's id")
    guild = guilds[0] if guilds else None
    return replace(config, chairmen=chairmen, guild=guild, console_url=public_url(settings))


def bot_config(settings: Settings) -> Config:
    """Enough to sign in. It has no chairman yet."""
    token = (settings.get("DISCORD_TOKEN") or "").removeprefix("Bot ")
    if not token:
        raise BadInput(f"set DISCORD_TOKEN to the bot's token, or run `{settings.command} setup`")
    if not re.fullmatch(r"[!-~]+", token):
        raise BadInput("DISCORD_TOKEN holds characters that no token has; copy it again")
    api_url = settings.get("DISCORD_API_URL")
    if api_url and urlsplit(api_url).scheme not in ("http", "https"):
        raise BadInput("DISCORD_API_URL must look like https://host/api/v10")
    return Config(token, (), None, api_url and api_url.rstrip("/"), settings.command)


def read_ids(text: str | None, name: str) -> tuple[int, ...]:
    typed = [part for part in re.split(r"[\s,，、;]+", text or "") if part]
    if not all(re.fullmatch(r"[0-9]{1,19}", part) and 0 < int(part) < 2**63 for part in typed):
        raise BadInput(f"{name} takes numeric ids, not names; {_HOW}")
    return tuple(dict.fromkeys(map(int, typed)))
