"""Finds a company's Postgres and NATS, outside or embedded, and connects to them."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from kingclaw.bus import Bus, Endpoint
from kingclaw.local.stack import Stack, embedded
from kingclaw.log.database import Database, User
from kingclaw.log.migrate import migrate
from kingclaw.log.store import EventLog
from kingclaw.settings import Settings


class Link(NamedTuple):
    """One user's connections."""

    log: EventLog
    bus: Bus


@dataclass(frozen=True)
class Servers:
    settings: Settings
    stack: Stack | None
    private: dict[str, Endpoint] = field(default_factory=dict)

    def database_url(self, user: str) -> str:
        return self.settings.database_url or self._embedded().database_url(user)

    def nats_url(self, user: str) -> str:
        return self.settings.nats_url or self._embedded().nats_url("agents" if user == "agents" else "owner")

    def _embedded(self) -> Stack:
        assert self.stack is not None
        return self.stack

    async def revive(self) -> None:
        """Start an embedded server again if it has died."""
        if self.stack is not None:
            await asyncio.to_thread(self.stack.ensure)

    @asynccontextmanager
    async def connect(self, user: User) -> AsyncIterator[Link]:
        async with (
            Bus.open(self.nats_url(user), self.private) as bus,
            Database.open(self.database_url(user), user) as database,
        ):
            yield Link(EventLog(database, bus.wake), bus)


@asynccontextmanager
async def open_servers(settings: Settings) -> AsyncIterator[Servers]:
    """Join or start the embedded servers that the settings leave to us, and migrate the database."""
    async with AsyncExitStack() as exits:
        stack = None
        if not (settings.database_url and settings.nats_url):
            # Blocking on purpose: a cancellation must not come between starting a server and owning it.
            stack = exits.enter_context(
                embedded(settings.home, postgres=not settings.database_url, nats=not settings.nats_url)
            )
        servers = Servers(settings, stack)
        await migrate(servers.database_url("owner"))
        yield servers
