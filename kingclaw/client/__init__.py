"""`kingclaw.Client`: run a company from a program."""

import os
import warnings
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from kingclaw.client.chat import Chat
from kingclaw.client.jobs import Jobs
from kingclaw.client.memory import Memory
from kingclaw.client.overview import Overview
from kingclaw.local.servers import open_servers
from kingclaw.operations.starting import Files, Params
from kingclaw.platform.settings import Settings, with_saved

__all__ = ["Client", "Files", "Params"]

_SECRET_REMOVED = "a key, token or password was blanked before it was sent or stored"


class Client(Chat, Jobs, Memory, Overview):
    """Reads come from Postgres and are never stale. Changes are requests to the services.

    Every method raises a `kingclaw.errors.KingClawError` that names the cause. A change that raised
    Unavailable may have been made: repeat it with the same `key`, and it is made once.
    Keys and tokens in texts and files are blanked, with a `UserWarning`.
    """

    @classmethod
    @asynccontextmanager
    async def connect(
        cls,
        home: str | os.PathLike[str] | None = None,
        *,
        database_url: str | None = None,
        nats_url: str | None = None,
    ) -> AsyncIterator["Client"]:
        """Connect to the company of these arguments, or else of the environment. It starts no service."""
        given = {"KINGCLAW_HOME": home, "KINGCLAW_DATABASE_URL": database_url, "KINGCLAW_NATS_URL": nats_url}
        settings = Settings(
            with_saved({**os.environ, **{name: os.fspath(value) for name, value in given.items() if value}})
        )
        async with open_servers(settings) as servers, servers.connect("reader") as link:
            link.log.secrets.on_found = partial(warnings.warn, _SECRET_REMOVED)
            yield cls(link, settings=settings)
