"""What the environment and the home's secrets.env say: where things are, and what no event may hold."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from kingclaw.errors import BadInput
from kingclaw.platform import secrets_file
from kingclaw.platform.accounts import ACCOUNTS

VARIABLES = (
    "KINGCLAW_CACHE",
    "KINGCLAW_COMMAND",
    "KINGCLAW_CONSOLE_LISTEN",
    "KINGCLAW_CONSOLE_URL",
    "KINGCLAW_DATABASE_CONNECTIONS",
    "KINGCLAW_DATABASE_URL",
    "KINGCLAW_EMBEDDING_MODEL",
    "KINGCLAW_HOME",
    "KINGCLAW_LANGUAGE",
    "KINGCLAW_LISTEN",
    "KINGCLAW_LOG_LEVEL",
    "KINGCLAW_MODEL",
    "KINGCLAW_MODEL_API",
    "KINGCLAW_NATS_URL",
    "KINGCLAW_PEERS",
    "KINGCLAW_PRIVATE_HOSTS",
    "KINGCLAW_SEARCH",
    "KINGCLAW_SEARCH_KEY",
    "KINGCLAW_SOURCES_URL",
)
_OURS = ("KINGCLAW_", "OPENAI_", "ANTHROPIC_", "DISCORD_", "DATABASE_PASSWORD_")


def is_ours(name: str) -> bool:
    """A variable that sets up a company, and that no installer or service manager has a use for."""
    return name.startswith(_OURS)


def foreign_variables() -> dict[str, str]:
    """The environment for a system's own program, which needs his proxies and mirrors but not our keys."""
    return {name: value for name, value in os.environ.items() if not is_ours(name)}


def with_saved(environ: Mapping[str, str]) -> dict[str, str]:
    """`environ` over its home's file. The file never enters `os.environ`, so no child inherits it.

    A key stays with its address: the one source that names the server in use gives the key too.
    """
    saved, exported = secrets_file.read(Settings(environ).home), {**environ}
    for account in [each for each in ACCOUNTS if each.is_split(saved, environ)]:
        unused = saved if environ.get(account.url_variable, "").strip() else exported
        for name in account.variables:
            unused.pop(name, None)
    return saved | {name: value for name, value in exported.items() if value.strip() or name not in saved}


@dataclass(frozen=True)
class Settings:
    environ: Mapping[str, str] = field(default_factory=lambda: with_saved(os.environ), repr=False)

    def get(self, name: str) -> str | None:
        """A variable that is set but blank counts as not set."""
        return self.environ.get(name, "").strip() or None

    @property
    def home(self) -> Path:
        return Path(self.get("KINGCLAW_HOME") or "~/.kingclaw").expanduser().absolute()

    @property
    def command(self) -> str:
        """What this user types to run us."""
        return self.get("KINGCLAW_COMMAND") or "kingclaw"

    @property
    def database_url(self) -> str | None:
        return self.get("KINGCLAW_DATABASE_URL")

    @property
    def database_connections(self) -> int:
        """The most that one service holds."""
        typed = self.get("KINGCLAW_DATABASE_CONNECTIONS") or "3"
        if typed not in map(str, range(2, 101)):
            raise BadInput("KINGCLAW_DATABASE_CONNECTIONS must be a number from 2 to 100")
        return int(typed)

    @property
    def nats_url(self) -> str | None:
        return self.get("KINGCLAW_NATS_URL")


def overridden(settings: Settings) -> list[str]:
    """The exported variables that take the place of something saved."""
    saved = secrets_file.read(settings.home)
    moved = [each.url_variable for each in ACCOUNTS if each.is_split(saved, settings.environ)]
    differing = [name for name, value in saved.items() if settings.get(name) not in (None, value.strip())]
    return [*dict.fromkeys([*differing, *moved])]


def unused_keys(settings: Settings) -> list[str]:
    """The exported keys that are set aside, since another server's address is saved."""
    keys = (account.key_variable for account in ACCOUNTS)
    return [name for name in keys if os.environ.get(name, "").strip() not in ("", settings.get(name))]
