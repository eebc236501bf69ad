"""Listens, with the gate before the application, and tells the rest of the company where."""

import logging
import secrets
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from uuid import uuid4

from aiohttp import web
from aiohttp.http import HttpProcessingError

from kingclaw.company.company import Company
from kingclaw.errors import BadInput, KingClawError
from kingclaw.platform import console_address
from kingclaw.platform.console_address import Address
from kingclaw.platform.link import Link
from kingclaw.platform.log.database import Database
from kingclaw.platform.loop import repeating
from kingclaw.platform.settings import Settings
from services.console.guards.door import Door
from services.console.guards.gate import Gate
from services.console.guards.headers import add_headers

LOOPBACK = "127.0.0.1"
# Below the range that outgoing connections draw from, and above that of the embedded servers.
_PORTS = range(32000, 32768)

# A malformed request is its sender's error, and the report of it would quote a link.
_logger = logging.getLogger(__name__)
_logger.addFilter(lambda line: not (line.exc_info and isinstance(line.exc_info[1], HttpProcessingError)))


@asynccontextmanager
async def serving(
    app: web.Application, link: Link, company: Company, settings: Settings
) -> AsyncIterator[str]:
    """Yields the address on this machine. Raises BadInput if the settings name one that cannot be had."""
    database, public_url = link.log.database, console_address.public_url(settings)
    with _bind(settings) as listener:
        host, port = listener.getsockname()[:2]
        address = _address(host, port, public_url)
        console_address.note_port(settings, port)
        gate = Gate(database, Door(company, settings.command), port, public_url)
        app.middlewares.insert(0, gate.check)
        app.on_response_prepare.append(add_headers)
        app.on_shutdown.append(gate.end_streams)
        # No access log, since a link is a path. No compressed request, which may hide its size.
        runner = web.AppRunner(
            app, access_log=None, logger=_logger, shutdown_timeout=2, auto_decompress=False
        )
        await runner.setup()
        try:
            await web.SockSite(runner, listener).start()
            async with _announced(database, address):
                yield address.local_url
        finally:
            await runner.cleanup()


def _address(host: str, port: int, public_url: str | None) -> Address:
    host = {"0.0.0.0": LOOPBACK, "::": "::1"}.get(host, host)
    if not (public_url or console_address.is_loopback(host)):
        raise BadInput(
            f"on {host} the console needs an HTTPS proxy, and its address in {console_address.URL}"
        )
    return Address(f"http://{f'[{host}]' if ':' in host else host}:{port}", public_url)


def _bind(settings: Settings) -> socket.socket:
    """Unless the settings fix a port, the last one is kept while it is free, so that bookmarks last."""
    if fixed := console_address.listen_address(settings):
        try:
            return socket.create_server(fixed, family=socket.AF_INET6 if ":" in fixed[0] else socket.AF_INET)
        except OSError as error:
            raise BadInput(
                f"the console cannot listen on {settings.get(console_address.LISTEN)}: {error.strerror}; "
                f"change {console_address.LISTEN}"
            ) from None
    for port in [*console_address.used_ports(settings), *(secrets.choice(_PORTS) for _ in range(20))]:
        with suppress(OSError):
            return socket.create_server((LOOPBACK, port))
    return socket.create_server((LOOPBACK, 0))


@asynccontextmanager
async def _announced(database: Database, address: Address) -> AsyncIterator[None]:
    ours = uuid4()

    async def renew() -> None:
        await database.query(
            """INSERT INTO console.addresses VALUES (%s, %s, %s)
            ON CONFLICT (id) DO UPDATE SET seen_at = now()""",
            [ours, *address],
        )

    await database.query("DELETE FROM console.addresses")  # those that still run will renew theirs
    await renew()
    try:
        async with repeating("announce the console", renew, every=console_address.RENEW_SECONDS):
            yield
    finally:
        with suppress(KingClawError):
            await database.query("DELETE FROM console.addresses WHERE id = %s", [ours], resend=False)
