"""Finds a company's Postgres and NATS, outside or embedded, and connects to them."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import AbstractContextManager, asynccontextmanager, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from kingclaw.local.stack import Stack, embedded
from kingclaw.platform.bus import Bus, Endpoint
from kingclaw.platform.link import Link
from kingclaw.platform.log.database import Database, User
from kingclaw.platform.log.migrate import migrate
from kingclaw.platform.log.store import EventLog, Observe
from kingclaw.platform.secrets import Secrets, configured
from kingclaw.platform.settings import Settings


@dataclass(frozen=True)
class Servers:
    settings: Settings
    stack: Stack | None
    observe: Observe | None = None
    private: dict[str, Endpoint] = field(default_factory=dict)

    def database_url(self, user: str) -> str:
        return self.settings.database_url or self._embedded().database_url(user)

    def nats_url(self, user: str) -> str:
        """Whoever only reads the database is the chairman at his command line."""
        return self.settings.nats_url or self._embedded().nats_url("chairman" if user == "reader" else user)

    def _embedded(self) -> Stack:
        assert self.stack is not None
        return self.stack

    async def revive(self) -> None:
        """Start an embedded server again if it has died."""
        if self.stack is not None:
            await asyncio.to_thread(self.stack.ensure)

    @asynccontextmanager
    async def connect(self, user: User) -> AsyncIterator[Link]:
        secrets = Secrets(configured(self.settings.environ, [self.nats_url(user), self.database_url(user)]))
        async with (
            Bus.open(self.nats_url(user), self.private, secrets) as bus,
            Database.open(self.database_url(user), user, self.settings.database_connections) as database,
        ):
            yield Link(EventLog(database, bus.wake, self.observe, secrets), bus)


@asynccontextmanager
async def open_servers(settings: Settings, observe: Observe | None = None) -> AsyncIterator[Servers]:
    """Join or start the embedded servers that the settings leave to us, and migrate the database."""
    # Blocking on purpose: a cancellation must not come between starting a server and owning it.
    with _stack(settings.home, postgres=not settings.database_url, nats=not settings.nats_url) as stack:
        servers = Servers(settings, stack, observe)
        await migrate(servers.database_url("owner"))
        yield servers


@contextmanager
def bare_database(settings: Settings, user: str) -> Iterator[str]:
    """The database's URL, for work that needs no NATS and must not migrate it first."""
    with _stack(settings.home, postgres=not settings.database_url, nats=False) as stack:
        yield Servers(settings, stack).database_url(user)


def has_log(settings: Settings) -> bool:
    """Whether anything can have been stored yet. It starts no server."""
    return bool(settings.database_url) or Stack(settings.home.expanduser() / "data").postgres.store.exists()


def _stack(home: Path, *, postgres: bool, nats: bool) -> AbstractContextManager[Stack | None]:
    return embedded(home, postgres=postgres, nats=nats) if postgres or nats else nullcontext()
