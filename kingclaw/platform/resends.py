"""A service's side of a request that is sent again until it is answered."""

import asyncio
import time
from contextlib import AbstractAsyncContextManager

from cachetools import TTLCache

from kingclaw.platform.loop import repeating

HEADER = "Kingclaw-Request"  # the same on each try
FROZEN_SECONDS = 3.0
_BEAT_SECONDS = _BACKLOG_SECONDS = 1.0
_STUCK_SECONDS = 6.0  # a try that has taken so long may hang on a dead connection, so the next is taken too
_MOST_IN_HAND = 1000


class Resends:
    """Ignoring a try is always safe: a sender that still wants its answer sends another."""

    def __init__(self) -> None:
        self._in_hand: TTLCache[str, None] = TTLCache(_MOST_IN_HAND, _STUCK_SECONDS)
        self._last_beat = time.monotonic()
        self._stale_until = 0.0

    def watching(self) -> AbstractAsyncContextManager[None]:
        async def beat() -> None:
            self._beat()

        return repeating("notice a freeze", beat, every=_BEAT_SECONDS)

    def can_ignore(self, name: str) -> bool:
        """What piled up while this process was frozen has been answered by another replica.

        Done again now, an old 「記住」 could undo the 「忘記」 that came after it.
        """
        self._beat()
        return name in self._in_hand or time.monotonic() < self._stale_until

    def keep_until_done(self, name: str, answering: asyncio.Task[None]) -> None:
        """So that the tries add no work to a service that is only slow."""
        self._in_hand[name] = None
        answering.add_done_callback(lambda _: self._in_hand.pop(name, None))

    def _beat(self) -> None:
        now = time.monotonic()
        if now - self._last_beat > FROZEN_SECONDS:
            self._stale_until = now + _BACKLOG_SECONDS
        self._last_beat = now
