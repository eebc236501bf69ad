"""Asking in turn, and again when a source says that it is asked too often."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING

from kingclaw.lib.web.throttle import Throttle
from kingclaw.platform.backoff import Backoff

if TYPE_CHECKING:
    from kingclaw.lib.web.fetch import Response

RETRIES = 2
BACKOFF = Backoff(1.0, 10.0, jitter=0.2)
_REPLY_SECONDS = 5.0  # a retry with less time left would only turn a clear refusal into a time-out


async def ask_in_turn(
    throttle: Throttle, host: str, gap: float, deadline: float, request: Callable[[], Awaitable["Response"]]
) -> "Response":
    """A 429 is returned if it persists, or its wait would run into `deadline`, a time of the event loop."""
    failures = 0
    while True:
        await throttle.wait_turn(host, gap)
        reply = await request()
        failures += 1
        if reply.status != 429 or failures > RETRIES:
            return reply
        asked = seconds_asked(reply.retry_after or "")
        wait = BACKOFF.after(failures) if asked is None else asked
        if asyncio.get_running_loop().time() + wait + _REPLY_SECONDS > deadline:
            return reply
        await asyncio.sleep(wait)


def seconds_asked(retry_after: str) -> float | None:
    """A Retry-After header holds seconds or a date."""
    if retry_after.replace(".", "", 1).isdecimal():
        return float(retry_after)
    try:
        until = parsedate_to_datetime(retry_after)
    except (ValueError, OverflowError):
        return None
    return max((until.replace(tzinfo=until.tzinfo or UTC) - datetime.now(UTC)).total_seconds(), 0)
