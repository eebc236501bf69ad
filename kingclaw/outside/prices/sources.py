"""Asking a price source for JSON: in turn, within limits, and with failures told apart."""

import functools
import ssl
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar

import msgspec

from kingclaw.outside.address import source_url
from kingclaw.outside.manners import Manners, SourceError
from kingclaw.outside.prices.history import History, Wanted
from kingclaw.settings import Settings

T = TypeVar("T")

REQUEST_SECONDS = 20.0
MAX_REPLY_BYTES = 16 * 2**20
_HEADERS = {"User-Agent": "Mozilla/5.0 (compatible; KingClawArmy)", "Accept": "application/json"}
_REFUSALS = {
    403: "refused the request",
    404: "does not know the symbol",
    418: "has banned this address for a while",
    429: "is limiting requests, so try again later",
    451: "does not serve this region",
}


@dataclass(frozen=True)
class Source:
    name: str
    host: str
    gap: float  # seconds between requests
    read: Callable[["Wire", Wanted], Awaitable[History]]


@dataclass(frozen=True)
class Wire:
    source: Source
    manners: Manners
    settings: Settings

    async def cached(self, key: str, seconds: float, fetch: Callable[[], Awaitable[bytes]]) -> bytes:
        return await self.manners.cached(f"prices {self._url('/')} {key}", seconds, fetch)

    async def get(self, path: str, shape: type[T], **query: str | int) -> T:
        await self.manners.wait_turn(self.source.host, self.source.gap)
        status, body = await self._request(path, query)
        said = " ".join(body[:200].decode(errors="replace").split())
        if status != 200:
            raise SourceError(f"{self.source.name} {_REFUSALS.get(status, 'failed')} (HTTP {status}: {said})")
        try:
            return msgspec.json.decode(body, type=shape, strict=False)
        except ValueError as error:
            raise self.unreadable(f"{error}: {said}" if said else "it is empty") from None

    def unreadable(self, why: object) -> SourceError:
        return SourceError(f"{self.source.name} gave a reply that is not prices ({why})")

    def _url(self, path: str) -> str:
        return source_url(f"https://{self.source.host}{path}", self.settings)

    async def _request(self, path: str, query: dict[str, str | int]) -> tuple[int, bytes]:
        import aiohttp

        url, name = self._url(path), self.source.name
        secure = url.startswith("https:")
        try:
            async with (
                aiohttp.ClientSession(
                    headers=_HEADERS, timeout=aiohttp.ClientTimeout(REQUEST_SECONDS), trust_env=secure
                ) as session,
                session.get(
                    url, params=query, ssl=_tls() if secure else True, allow_redirects=False
                ) as reply,
            ):
                body = bytearray()
                async for chunk in reply.content.iter_any():
                    body += chunk
                    if len(body) > MAX_REPLY_BYTES:
                        raise self.unreadable(f"it is larger than {MAX_REPLY_BYTES >> 20} MiB")
                return reply.status, bytes(body)
        except TimeoutError:
            raise SourceError(f"{name} did not answer in {REQUEST_SECONDS:g} s") from None
        except (aiohttp.InvalidURL, aiohttp.NonHttpUrlClientError):
            raise SourceError("KINGCLAW_SOURCES_URL must look like https://host/path") from None
        except aiohttp.ClientError as error:
            raise SourceError(f"{name} cannot be reached ({error})") from None


@functools.cache
def _tls() -> ssl.SSLContext:
    """Verify as Python 3.12 does: the stricter check of 3.13 rejects the root of TWSE's certificate."""
    context = ssl.create_default_context()
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context
