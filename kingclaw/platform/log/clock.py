"""Postgres's clock, which all replicas share, checked against one that nobody can set."""

import sys
import time
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from kingclaw.platform.log.database import Database

TOLERANCE = 60.0  # seconds
_QUICK_SECONDS = 1.0
# It must count the time that the machine sleeps, or each waking would look like a jump.
_STEADY = time.CLOCK_BOOTTIME if sys.platform == "linux" else time.CLOCK_MONOTONIC


class Jump(NamedTuple):
    """In seconds, since the reading before. A clock that has kept time has 0."""

    database: float
    own: float


def steady() -> float:
    return time.clock_gettime(_STEADY)


class DatabaseClock:
    """After a jump it is not `settled` until it has jumped back, or kept time for `settle_seconds`."""

    def __init__(self, database: Database, settle_seconds: float = 0, tolerance: float = TOLERANCE) -> None:
        self._database = database
        self._settle_seconds = settle_seconds
        self._tolerance = tolerance
        self._offsets: Jump | None = None  # of the two clocks from the steady one
        self._trusted: float | None = None
        self._steady_since = steady()

    async def read(self) -> Jump:
        for _ in range(3):
            asked, own_before = steady(), time.time()
            [(now,)] = await self._database.query("SELECT clock_timestamp()")
            answered, own = steady(), time.time()
            # A slow answer tells the time of a while ago. Across a jump, one clock would look like two.
            if answered - asked < _QUICK_SECONDS and abs(own - own_before) < _QUICK_SECONDS:
                break
        offsets = Jump(now.timestamp() - answered, own - answered)
        before, self._offsets = self._offsets, offsets
        moved = (new - old for new, old in zip(offsets, before or offsets, strict=True))
        jump = Jump(*(seconds if abs(seconds) > self._tolerance else 0.0 for seconds in moved))
        if jump.database:
            self._steady_since = answered
        if before is None or answered - self._steady_since >= self._settle_seconds:
            self._trusted = offsets.database
        return jump

    def now(self) -> datetime:
        """As of the last reading, and the time since. Before the first, by this process's own clock."""
        return datetime.fromtimestamp(
            self._offsets.database + steady() if self._offsets else time.time(), UTC
        )

    @property
    def was_read(self) -> bool:
        return self._offsets is not None

    @property
    def settled(self) -> bool:
        if self._offsets is None:
            return True
        return self._trusted is not None and abs(self._offsets.database - self._trusted) <= self._tolerance

    @property
    def own_lead(self) -> timedelta:
        """How far this process's clock is ahead of it."""
        return timedelta(seconds=self._offsets.own - self._offsets.database if self._offsets else 0)

    def distrust(self) -> None:
        """It jumped before the first reading, so there is nothing for it to jump back to."""
        self._trusted, self._steady_since = None, steady()
