"""Asking a price source for JSON: in turn, within limits, and with failures told apart."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar
from urllib.parse import urlencode

import msgspec

from kingclaw.lib.web.address import source_url
from kingclaw.lib.web.throttle import SourceError, Throttle
from kingclaw.sdk import Settings
from kingclaw.teams.quant.sources.prices.history import History, Wanted

T = TypeVar("T")

REQUEST_SECONDS = 20.0
MAX_REPLY_BYTES = 16 * 2**20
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
    throttle: Throttle
    settings: Settings

    async def cached(self, key: str, seconds: float, fetch: Callable[[], Awaitable[bytes]]) -> bytes:
        return await self.throttle.cached(f"prices {self._url('/')} {key}", seconds, fetch)

    async def get(self, path: str, shape: type[T], **query: str | int) -> T:
        await self.throttle.wait_turn(self.source.host, self.source.gap)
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
        from kingclaw.lib.web.fetch import fetch

        url = f"{self._url(path)}?{urlencode(query)}"
        try:
            reply = await fetch(
                url,
                self.settings,
                max_bytes=MAX_REPLY_BYTES,
                seconds=REQUEST_SECONDS,
                headers={"Accept": "application/json"},
                trusted=True,
            )
        except SourceError as error:
            raise SourceError(f"{self.source.name}: {error}") from None
        return reply.status, reply.body
