"""Where the console is: what the settings ask for, and where it really listens."""

import re
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import urlsplit

from kingclaw.errors import BadInput
from kingclaw.platform.accounts import origin
from kingclaw.platform.settings import Settings

if TYPE_CHECKING:
    from kingclaw.platform.log.database import Database

LISTEN, URL = "KINGCLAW_CONSOLE_LISTEN", "KINGCLAW_CONSOLE_URL"
RENEW_SECONDS = 5.0
_PORTS_KEPT = 8


class Address(NamedTuple):
    local_url: str
    public_url: str | None

    @property
    def url(self) -> str:
        return self.public_url or self.local_url


def is_off(settings: Settings) -> bool:
    return (settings.get(LISTEN) or "").lower() == "off"


def listen_address(settings: Settings) -> tuple[str, int] | None:
    """The host and port, if the settings fix them."""
    if not (typed := settings.get(LISTEN)) or is_off(settings):
        return None
    host, _, port = typed.rpartition(":")
    if not (host and re.fullmatch("[0-9]{1,5}", port) and 0 < int(port) < 2**16):
        raise BadInput(f"{LISTEN} must look like 127.0.0.1:8420, or be off")
    return host.strip("[]"), int(port)


def public_url(settings: Settings) -> str | None:
    """The address that he has given it, written as a browser writes an origin."""
    if not (typed := settings.get(URL)):
        return None
    found = origin(typed)
    if not found or not re.fullmatch(r"[\w.:\[\]-]+/?", typed.partition("://")[2], re.ASCII):
        raise BadInput(f"{URL} must look like https://name.example.ts.net, with no path")
    scheme, host, port = found
    if scheme == "http" and not is_loopback(host):
        raise BadInput(f"{URL} must begin with https://, or a sign-in would cross the network unencrypted")
    usual = port == {"http": 80, "https": 443}[scheme]
    return f"{scheme}://{f'[{host}]' if ':' in host else host}{'' if usual else f':{port}'}"


def is_loopback(host: str | None) -> bool:
    with suppress(ValueError):
        return ip_address(host or "").is_loopback
    return host == "localhost"


def used_ports(settings: Settings) -> list[int]:
    """The ports that this home's console has listened on, the latest first."""
    with suppress(OSError, ValueError):
        return [port for port in map(int, _ports_file(settings).read_text().split()) if 0 < port < 2**16]
    return []


def note_port(settings: Settings, port: int) -> None:
    """Where the home cannot be written, as in a container, the settings name the port."""
    ports = [*dict.fromkeys([port, *used_ports(settings)])][:_PORTS_KEPT]
    file = _ports_file(settings)
    with suppress(OSError):
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft = file.with_suffix(f".{port}")
        draft.write_text(" ".join(map(str, ports)))
        draft.replace(file)


def is_console(settings: Settings, host: str, port: int, *, private: bool) -> bool:
    """Whether a connection may end at the console. Any `private` address may be one of this machine's."""
    given = origin(settings.get(URL) or "")
    if given and (host.rstrip(".").lower(), port) == given[1:]:
        return True
    ports = {*used_ports(settings), given[2] if given and is_loopback(given[1]) else 0}
    with suppress(BadInput):
        ports.add((listen_address(settings) or ("", 0))[1])
    return private and port in ports


def host_of(url: str) -> str | None:
    with suppress(ValueError):
        return urlsplit(url).hostname
    return None


async def running_console(database: "Database") -> Address | None:
    rows = await database.query(
        """SELECT local_url, public_url FROM console.addresses
        WHERE abs(extract(epoch FROM now() - seen_at)) < %s ORDER BY seen_at DESC LIMIT 1""",
        [3 * RENEW_SECONDS],
    )
    return Address(*rows[0]) if rows else None


def _ports_file(settings: Settings) -> Path:
    return settings.home / "data" / "console-ports"
