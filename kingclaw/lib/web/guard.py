"""Which addresses a stranger's URL may lead to. Nothing here connects."""

import asyncio
import socket
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from yarl import URL

from kingclaw.lib.web.throttle import SourceError
from kingclaw.platform.console_address import is_console
from kingclaw.platform.settings import Settings
from kingclaw.platform.text import clip

MAX_URL_CHARACTERS = 8000
LOOKUP_SECONDS = 5.0
_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# What some Python versions call global, and Azure's host service, which has a public address.
_SPECIAL = [ip_network(n) for n in ("192.0.0.0/24", "168.63.129.16/32", "2002::/16", "3fff::/20")]


class Refused(SourceError):
    """The address is not one that may be fetched. Nothing was sent to it."""


def parse_url(text: str, base: URL | None = None) -> URL:
    try:
        url = base.join(URL(text.strip())) if base else URL(text.strip())
        valid = url.scheme in ("http", "https") and url.host and url.port and len(text) <= MAX_URL_CHARACTERS
    except ValueError:
        valid = False
    if not valid:
        raise Refused(f"{clip(text, 100)!r} is not a web address; write it like https://example.com/page")
    return url


def is_public(address: str) -> bool:
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        if ip.ipv4_mapped or ip in _NAT64:
            return is_public(str(IPv4Address(ip.packed[-4:])))
        if ip not in _UNICAST:
            return False
    return ip.is_global and not ip.is_multicast and not any(ip in network for network in _SPECIAL)


async def vet(url: URL, settings: Settings) -> list[str]:
    """The addresses to connect to. All are public, unless KINGCLAW_PRIVATE_HOSTS names the host."""
    if url.user is not None or url.password is not None:
        raise Refused(f"the address at {url.host} holds a user name or password")
    _refuse_console(url, settings, private=False)
    addresses = await _addresses_of(url)
    private = not all(map(is_public, addresses))
    _refuse_console(url, settings, private=private)
    if private and not _is_allowed(url, settings):
        raise Refused(
            f"{url.host} is not a public address; the operator can allow it in KINGCLAW_PRIVATE_HOSTS"
        )
    return addresses


async def vet_trusted(url: URL, settings: Settings) -> None:
    """An operator's address may be any but the console's. Only one that may be is looked up."""
    _refuse_console(url, settings, private=False)
    if is_console(settings, url.raw_host or "", url.port or 0, private=True):
        _refuse_console(url, settings, private=not all(map(is_public, await _addresses_of(url))))


async def _addresses_of(url: URL) -> list[str]:
    try:
        async with asyncio.timeout(LOOKUP_SECONDS):
            return await _look_up(url.raw_host or "")
    except (OSError, ValueError):
        raise SourceError(f"{url.host} cannot be found: the name is wrong, or the network is down") from None


def _refuse_console(url: URL, settings: Settings, *, private: bool) -> None:
    """No setting allows it, since it shows the chairman what no model may see."""
    if is_console(settings, url.raw_host or "", url.port or 0, private=private):
        raise Refused(f"{url.host}:{url.port} is the chairman's console, which no role or job may open")


async def _look_up(host: str) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(address[0]) for *_, address in found))


def _is_allowed(url: URL, settings: Settings) -> bool:
    allowed = (settings.get("KINGCLAW_PRIVATE_HOSTS") or "").lower().replace(",", " ").split()
    return url.host_subcomponent in allowed or f"{url.host_subcomponent}:{url.port}" in allowed
