"""Asking a price source for JSON: in turn, within limits, and with failures told apart."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import urlencode
from weakref import WeakValueDictionary

import msgspec
import structlog

from kingclaw.lib.web.address import source_url
from kingclaw.lib.web.retry import ask_in_turn
from kingclaw.lib.web.throttle import SourceError, Throttle
from kingclaw.sdk import Settings
from kingclaw.teams.quant.sources.prices.history import History, Wanted

if TYPE_CHECKING:
    from kingclaw.lib.web.fetch import Response

T = TypeVar("T")

logger = structlog.get_logger()

REQUEST_SECONDS = 20.0
MAX_REPLY_BYTES = 16 * 2**20
_REFUSALS = {
    403: "refused the request",
    404: "does not know the symbol",
    418: "has banned this address for a while",
    429: "is limiting requests, so try again later",
    451: "does not serve this region",
}
_STOP = (307, 403, 418, 429)  # TWSE bans with a bare 307


class Unavailable(SourceError):
    """The host cannot be reached or has asked us to stop, so other requests would fare no better."""


class _NotKept(Exception):
    """Carries a usable reply past the cache."""


@dataclass
class _Line:
    """The tasks of this process that want one reply."""

    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    failure: SourceError | None = None


_lines: WeakValueDictionary[str, _Line] = WeakValueDictionary()


@dataclass(frozen=True)
class Source:
    name: str
    host: str
    gap: float  # seconds between requests
    read: Callable[["Wire", Wanted], Awaitable[History]]


@dataclass(frozen=True)
class Wire:
    """One fetch's way to a source. No retry and nothing optional runs past `deadline`, the loop's time."""

    source: Source
    throttle: Throttle
    settings: Settings
    deadline: float
    down: dict[str, Unavailable] = field(default_factory=dict)  # by host

    async def optional(self, what: str, work: Awaitable[T]) -> T | None:
        """None if it fails or time runs out. The caller says what that costs."""
        try:
            async with asyncio.timeout_at(self.deadline):
                return await work
        except (TimeoutError, SourceError) as error:
            logger.info("source_skipped", source=self.source.name, what=what, why=str(error) or "no time")
            return None

    async def cached(
        self,
        key: str,
        seconds: float,
        kind: Any,
        fetch: Callable[[], Awaitable[T]],
        keep: Callable[[T], bool] = lambda _: True,
    ) -> T:
        """What `fetch` gives, a `kind`. If it passes `keep`, all replicas share it for `seconds`."""

        async def ask() -> bytes:
            packed = msgspec.msgpack.encode(fetched := await fetch())
            if not keep(fetched):
                raise _NotKept(packed)
            return packed

        try:
            packed = await self.throttle.cached(f"traded prices {self._url('/')} {key}", seconds, ask)
        except _NotKept as passed:
            (packed,) = passed.args
        found: T = msgspec.msgpack.decode(packed, type=kind)
        return found

    async def in_line(self, key: str, work: Callable[[], Awaitable[T]]) -> T:
        """One task at a time, so that ten symbols fill a cold cache once, or share one failure."""
        line = _lines.setdefault(self._url(f"/{key}"), _Line())
        earlier = line.failure
        async with line.lock:
            if line.failure and line.failure is not earlier:
                raise self._noted(line.failure)
            try:
                return await work()
            except SourceError as error:
                line.failure = error
                raise

    async def get(self, path: str, shape: type[T], **query: str | int) -> T:
        source = self.source
        if source.host in self.down:
            raise self.down[source.host]
        request = partial(self._request, path, query)
        reply = await ask_in_turn(self.throttle, source.host, source.gap, self.deadline, request)
        said = " ".join(reply.body[:200].decode(errors="replace").split())
        if reply.status != 200:
            why = f"{source.name} {_REFUSALS.get(reply.status, 'failed')} (HTTP {reply.status}: {said})"
            raise self._noted(Unavailable(why) if reply.status in _STOP else SourceError(why))
        try:
            return msgspec.json.decode(reply.body.removeprefix(b"\xef\xbb\xbf"), type=shape, strict=False)
        except (ValueError, RecursionError) as error:
            raise self.unreadable(f"{error}: {said}" if said else "it is empty") from None

    def unreadable(self, why: object) -> SourceError:
        return SourceError(f"{self.source.name} gave a reply that is not prices ({why})")

    def _noted(self, error: SourceError) -> SourceError:
        if isinstance(error, Unavailable):
            self.down[self.source.host] = error
        return error

    def _url(self, path: str) -> str:
        return source_url(f"https://{self.source.host}{path}", self.settings)

    async def _request(self, path: str, query: dict[str, str | int]) -> "Response":
        from kingclaw.lib.web.fetch import fetch

        url = f"{self._url(path)}?{urlencode(query)}"
        try:
            return await fetch(
                url,
                self.settings,
                max_bytes=MAX_REPLY_BYTES,
                seconds=REQUEST_SECONDS,
                headers={"Accept": "application/json"},
                trusted=True,
            )
        except SourceError as error:
            raise self._noted(Unavailable(f"{self.source.name}: {error}")) from None
