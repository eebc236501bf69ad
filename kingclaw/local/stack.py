"""The embedded stack: a real Postgres and a real NATS, with their data in the home."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from kingclaw.errors import BadInput
from kingclaw.local.nats import Nats
from kingclaw.local.postgres import Postgres
from kingclaw.local.server import BALLAST


class Stack:
    def __init__(self, data: Path) -> None:
        self.data = data
        self.ballast = data / BALLAST
        self.postgres = Postgres(data / "postgres")
        self.nats = Nats(data / "nats")

    def database_url(self, user: str) -> str:
        return self.postgres.url(user)

    def nats_url(self, user: str) -> str:
        return self.nats.url(user)

    def ensure(self) -> None:
        """Restart a server that has died, on its old port if that is free. Cheap when none has."""
        self.postgres.ensure()
        self.nats.ensure()


@contextmanager
def embedded(home: Path, *, postgres: bool = True, nats: bool = True) -> Iterator[Stack]:
    """Use the servers of `home`, starting those that are not running. Their last user stops them.

    Raises BadInput if the home cannot hold them, and Unavailable if one cannot be installed or started.
    """
    stack = Stack(_data_folder(home))
    with ExitStack() as servers:
        if postgres:
            servers.enter_context(stack.postgres.use())
        if nats:
            servers.enter_context(stack.nats.use())
        yield stack


def _data_folder(home: Path) -> Path:
    home = home.expanduser().absolute()
    data = home / "data"
    try:
        data.mkdir(mode=0o700, parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError) as error:
        raise BadInput(f"cannot use {home} as the home: a file is in the way of the folder {data}") from error
    except OSError as error:
        raise BadInput(f"cannot use {home} as the home: {error.strerror}") from error
    # Root could go on, but would leave files behind that lock the owner out.
    if data.stat().st_uid != os.geteuid():
        raise BadInput(f"cannot use {home} as the home: {data} belongs to another user")
    if not os.access(data, os.W_OK | os.X_OK):
        raise BadInput(f"cannot use {home} as the home: {data} is not writable")
    return data
