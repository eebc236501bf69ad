"""One round of asking outside sources: its as-of date, and which sources failed it."""

import asyncio
import html
import re
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import date, datetime, time, tzinfo
from email.utils import parsedate_to_datetime
from functools import partial
from hashlib import sha256
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec

from kingclaw.lib.web.address import source_url
from kingclaw.lib.web.guard import parse_url
from kingclaw.lib.web.retry import ask_in_turn
from kingclaw.lib.web.throttle import SourceError, Throttle
from kingclaw.platform.settings import Settings
from kingclaw.platform.text import clip, printable, scrub

if TYPE_CHECKING:
    from kingclaw.lib.web.fetch import Response

T = TypeVar("T")

MAX_REPLY_BYTES = 4 * 2**20
DEADLINE_SECONDS = 90.0  # a tool call has 120
FRESH_SECONDS = 600


class Missing(msgspec.Struct, frozen=True):
    source: str
    why: str


class Inquiry:
    def __init__(self, throttle: Throttle, settings: Settings, now: datetime, as_of: date | None) -> None:
        """The as-of day ends at midnight in the zone of `now`."""
        self.throttle = throttle
        self.settings = settings
        self.until = min(now, datetime.combine(as_of, time.max, now.tzinfo)) if as_of else now
        self.is_past = self.until < now
        self.today = self.until.date()
        self.missing: list[Missing] = []
        self.deadline = asyncio.get_running_loop().time() + DEADLINE_SECONDS
        self._lines: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._down: dict[str, SourceError] = {}

    def knows(self, moment: datetime | None) -> bool:
        """In a run for a past date, what has no date may be from after it."""
        return not self.is_past or (moment is not None and moment <= self.until)

    def local(self, moment: datetime | None) -> str | None:
        return f"{moment.astimezone(self.until.tzinfo):%Y-%m-%d %H:%M}" if moment else None

    def lacks(self, source: str, why: str) -> None:
        self.missing.append(Missing(source, clip(printable(why), 400)))

    async def attempt(self, source: str, what: str, work: Awaitable[T]) -> T | None:
        """A failure is noted in `missing`, so that the other sources still count."""
        try:
            async with asyncio.timeout_at(self.deadline):
                return await work
        except TimeoutError:
            self.lacks(source, f"no {what}: it did not finish in {DEADLINE_SECONDS:g} s")
        except SourceError as error:
            self.lacks(source, f"no {what}: {error}")
        return None

    async def get(
        self,
        url: str,
        read: Callable[["Response"], T],
        kind: Any,
        *,
        gap: float = 1.0,
        keep: float = FRESH_SECONDS,
        trusted: bool = True,
        **request: Any,
    ) -> T:
        """What `read` makes of the reply, a `kind`, which all replicas then share for `keep` seconds."""
        from kingclaw.lib.web.fetch import fetch

        host = parse_url(url).host or ""
        url = source_url(url, self.settings) if trusted else url
        send = partial(fetch, url, self.settings, max_bytes=MAX_REPLY_BYTES, trusted=trusted, **request)

        async def ask() -> bytes:
            # A host that is down, or asks us to stop, is not made to say so for every request.
            if host in self._down:
                raise self._down[host]
            try:
                reply = await ask_in_turn(self.throttle, host, gap, self.deadline, send)
                if reply.status in (307, 429) or reply.status >= 500:  # TWSE bans with a bare 307
                    reply.ok(host)
            except SourceError as error:
                self._down[host] = error
                raise
            return msgspec.msgpack.encode(await asyncio.to_thread(read, reply))

        key = f"research {trusted} {url} {request.get('json')}"
        async with self._lines[host]:
            packed = await self.throttle.cached(sha256(scrub(key).encode()).hexdigest(), keep, ask)
        found: T = msgspec.msgpack.decode(packed, type=kind)
        return found


def plain(markup: str, limit: int) -> str:
    """A title or summary as one line of text."""
    return clip(printable(html.unescape(re.sub(r"<[a-zA-Z/!][^<>]*>", "", markup[:20_000]))), limit)


def link(text: str) -> str | None:
    """Only an address that `web_fetch` could take, and that is worth its tokens."""
    return text if re.fullmatch(r"https?://[^\s<>]{1,500}", text) and text.isprintable() else None


def read_time(text: str | None, zone: tzinfo) -> datetime | None:
    """An ISO 8601 or e-mail time. One with no offset is in `zone`."""
    text = (text or "").strip()
    for parse, spelt in ((datetime.fromisoformat, text.replace("/", "-")), (parsedate_to_datetime, text)):
        with suppress(ValueError, OverflowError):
            moment = parse(spelt)
            if 1971 <= moment.year <= 2999:  # sites write the year 1, or 1970, for no date
                return moment if moment.tzinfo else moment.replace(tzinfo=zone)
    return None
