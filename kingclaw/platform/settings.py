"""What the environment says: where things are, and the secrets that no file or event may hold."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from kingclaw.errors import BadInput

VARIABLES = (
    "KINGCLAW_CACHE",
    "KINGCLAW_COMMAND",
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
    "KINGCLAW_PRIVATE_HOSTS",
    "KINGCLAW_SEARCH",
    "KINGCLAW_SEARCH_KEY",
    "KINGCLAW_SOURCES_URL",
)


@dataclass(frozen=True)
class Settings:
    environ: Mapping[str, str] = field(default_factory=lambda: os.environ, repr=False)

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
