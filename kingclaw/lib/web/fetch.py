"""One HTTP fetch, within limits of size and time, that a stranger's URL cannot turn on the local network."""

import asyncio
import socket
import ssl
from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial

import aiohttp
from aiohttp.abc import AbstractResolver, ResolveResult
from cachetools import LRUCache
from yarl import URL

from kingclaw.lib.web import tls
from kingclaw.lib.web.guard import Refused, parse_url, vet, vet_trusted
from kingclaw.lib.web.throttle import SourceError
from kingclaw.platform.settings import Settings
from kingclaw.platform.text import clip

MAX_BYTES = 8 * 2**20
SECONDS = 20.0
CONNECT_SECONDS = 5.0
MAX_REDIRECTS = 5
_HEADERS = {"User-Agent": "Mozilla/5.0 (compatible; KingClawArmy)"}
_REDIRECTS = (301, 302, 303, 307, 308)
_REFUSALS = {
    401: "wants a login or a valid key",
    403: "refused the request",
    404: "has no such page",
    429: "is limiting requests, so try again later",
    451: "does not serve this region",
}
_MAX_CERTIFICATE_BYTES = 2**16

# By origin, for servers whose intermediate certificate had to be fetched.
_completed: LRUCache[URL, ssl.SSLContext] = LRUCache(8)
# An issuer's own server gets no such help, or two that name each other would never end.
_is_fetching_issuer = ContextVar("is_fetching_issuer", default=False)


@dataclass(frozen=True)
class Response:
    url: str  # after redirects
    status: int
    media_type: str
    charset: str | None
    body: bytes
    retry_after: str | None = None

    def ok(self, source: str) -> "Response":
        """SourceError unless the status is 200."""
        if self.status != 200:
            raise SourceError(f"{source} {_REFUSALS.get(self.status, 'failed')} (HTTP {self.status})")
        return self


async def fetch(
    url: str,
    settings: Settings,
    *,
    max_bytes: int = MAX_BYTES,
    seconds: float = SECONDS,
    headers: Mapping[str, str] | None = None,
    json: object = None,
    trusted: bool = False,
) -> Response:
    """GET `url`, or POST `json` to it. Any status is a Reply; any other failure is a SourceError.

    `max_bytes` counts after decompression, and `seconds` covers all the redirects. `trusted` is for an
    address from the code or the operator, which may be private and may go through the system's proxy.
    That trust, `headers` and `json` all stop at a redirect to another site.
    """
    target = parse_url(url)
    try:
        async with asyncio.timeout(seconds):
            for _ in range(MAX_REDIRECTS + 1):
                reply = await _ask(target, settings, max_bytes, headers or {}, json, trusted)
                if isinstance(reply, Response):
                    return reply
                if reply.origin() != target.origin():
                    trusted, headers, json = False, None, None
                target = reply
    except aiohttp.ConnectionTimeoutError:
        raise SourceError(f"{target.host} cannot be reached in {CONNECT_SECONDS:g} s") from None
    except TimeoutError:
        raise SourceError(f"{target.host} did not answer in {seconds:g} s") from None
    except aiohttp.InvalidURL:
        raise Refused(f"{clip(str(target), 100)!r} is not a web address") from None
    except (aiohttp.ClientPayloadError, aiohttp.ClientResponseError):
        raise SourceError(f"{target.host} gave a broken reply") from None
    except (aiohttp.ClientError, OSError) as error:
        raise SourceError(f"{target.host} cannot be reached ({clip(str(error), 200)})") from None
    raise SourceError(f"{target.host} redirects more than {MAX_REDIRECTS} times")


async def _ask(
    url: URL, settings: Settings, max_bytes: int, headers: Mapping[str, str], json: object, trusted: bool
) -> Response | URL:
    send = partial(_send, url, settings, max_bytes, headers, json, trusted)
    if url.scheme != "https":
        return await send(None)
    try:
        return await send(_completed.get(url.origin()) or tls.default_context())
    except aiohttp.ClientConnectorCertificateError as error:
        issuer = tls.issuer_url(error.certificate_error)
        if not issuer or _is_fetching_issuer.get():
            raise
    _completed[url.origin()] = context = await _with_issuer(url, issuer, settings)
    return await send(context)


async def _with_issuer(url: URL, issuer: str, settings: Settings) -> ssl.SSLContext:
    failure = f"{url.host} cannot be verified: it leaves out its issuer's certificate"
    token = _is_fetching_issuer.set(True)
    try:
        reply = (await fetch(issuer, settings, max_bytes=_MAX_CERTIFICATE_BYTES)).ok("its issuer")
    except SourceError as error:
        raise SourceError(f"{failure}, and {error}") from None
    finally:
        _is_fetching_issuer.reset(token)
    if not (context := await asyncio.to_thread(tls.context_with, reply.body)):
        raise SourceError(f"{failure}, and no trusted root has signed the one that it names")
    return context


async def _send(
    url: URL,
    settings: Settings,
    max_bytes: int,
    headers: Mapping[str, str],
    json: object,
    trusted: bool,
    context: ssl.SSLContext | None,
) -> Response | URL:
    if trusted:
        await vet_trusted(url, settings)
    # A proxy, or a second look-up, could lead somewhere other than the addresses that were checked.
    resolver = aiohttp.ThreadedResolver() if trusted else _Pinned(await vet(url, settings))
    async with (
        aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(resolver=resolver, ssl=context or True),
            headers=_HEADERS,
            timeout=aiohttp.ClientTimeout(connect=CONNECT_SECONDS),
            trust_env=trusted and context is not None,
            max_field_size=2**16,  # news sites send long security policies
        ) as session,
        session.request(
            "GET" if json is None else "POST", url, headers=headers, json=json, allow_redirects=False
        ) as reply,
    ):
        if reply.status in _REDIRECTS and (location := reply.headers.get("Location")):
            return parse_url(location, base=url)
        body = bytearray()
        async for chunk in reply.content.iter_chunked(2**16):
            body += chunk
            if len(body) > max_bytes:
                raise SourceError(f"{url.host} gave a reply larger than {max_bytes / 2**20:g} MiB")
        retry_after = reply.headers.get("Retry-After")
        return Response(str(url), reply.status, reply.content_type, reply.charset, bytes(body), retry_after)


class _Pinned(AbstractResolver):
    def __init__(self, addresses: list[str]) -> None:
        self._addresses = addresses

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        return [
            ResolveResult(
                hostname=host,
                host=address,
                port=port,
                family=socket.AF_INET6 if ":" in address else socket.AF_INET,
                proto=0,
                flags=socket.AI_NUMERICHOST,
            )
            for address in self._addresses
        ]

    async def close(self) -> None:
        pass
