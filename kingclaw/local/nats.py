"""The embedded NATS: its logins and settings."""

import json
from pathlib import Path
from typing import Any, BinaryIO

from kingclaw.local.binaries import nats_server
from kingclaw.local.files import write_private
from kingclaw.local.server import HOST, Server
from kingclaw.platform.access import PERMISSIONS


class Nats(Server):
    title = "NATS"
    users = ("owner", *PERMISSIONS)
    ready_line = b"Listening for client connections"
    gives_up_line = b"no space left on device"

    def url(self, user: str) -> str:
        return f"nats://{user}:{self.address(user)}"

    def prepare(self, passwords: dict[str, str], lock: BinaryIO) -> None:
        nats_server()
        logins = [
            {"user": user, "password": password, "permissions": PERMISSIONS.get(user, {})}
            for user, password in passwords.items()
        ]
        # The path is relative, so that no character of the home's name needs quoting.
        config = {
            "host": HOST,
            # Its own limit is a share of what is free at its start, and may be less than the stream reserves.
            "jetstream": {"store_dir": self.store.name, "max_file_store": 2**40},
            "authorization": {"users": logins},
        }
        write_private(self.folder / "nats.conf", json.dumps(config, indent=2).encode())

    def command(self, port: int) -> list[str | Path]:
        return [nats_server(), "--config", "nats.conf", "--port", str(port)]

    def process_options(self) -> dict[str, Any]:
        return {"cwd": self.folder, "env": {}}
