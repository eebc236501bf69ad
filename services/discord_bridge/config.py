"""The bridge's settings."""

import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from kingclaw.errors import BadInput
from kingclaw.platform.settings import Settings

_HOW = "turn on Developer Mode in Discord's settings, then choose Copy ID"


@dataclass(frozen=True)
class Config:
    token: str = field(repr=False)
    chairmen: tuple[int, ...]
    guild: int | None = None
    api_url: str | None = None
    command: str = "kingclaw"  # how he runs us, for advice


def read_config(settings: Settings) -> Config:
    token = (settings.get("DISCORD_TOKEN") or "").removeprefix("Bot ")
    if not token:
        raise BadInput(
            "set DISCORD_TOKEN to the bot's token, from https://discord.com/developers/applications"
        )
    if not re.fullmatch(r"[!-~]+", token):
        raise BadInput("DISCORD_TOKEN holds characters that no token has; copy it again")
    if not (chairmen := _ids(settings, "DISCORD_CHAIRMAN_IDS")):
        raise BadInput(
            f"set DISCORD_CHAIRMAN_IDS to your user id, or nobody could command the company; {_HOW}"
        )
    guilds = _ids(settings, "DISCORD_GUILD_ID")
    if len(guilds) > 1:
        raise BadInput("DISCORD_GUILD_ID takes one server's id")
    api_url = settings.get("DISCORD_API_URL")
    if api_url and urlsplit(api_url).scheme not in ("http", "https"):
        raise BadInput("DISCORD_API_URL must look like https://host/api/v10")
    guild = guilds[0] if guilds else None
    return Config(token, chairmen, guild, api_url and api_url.rstrip("/"), settings.command)


def _ids(settings: Settings, name: str) -> tuple[int, ...]:
    typed = [part for part in re.split(r"[\s,，、;]+", settings.get(name) or "") if part]
    if not all(re.fullmatch(r"[0-9]{1,19}", part) and 0 < int(part) < 2**63 for part in typed):
        raise BadInput(f"{name} takes numeric ids, not names; {_HOW}")
    return tuple(dict.fromkeys(map(int, typed)))
