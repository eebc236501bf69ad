"""Holding tasks. Leases run on the database's clock, and each claim raises the task's fence."""

import time
from collections.abc import Collection
from datetime import timedelta
from typing import NamedTuple

from kingclaw.platform.log.clock import DatabaseClock
from kingclaw.platform.log.database import Database


class Lease(NamedTuple):
    task: str
    flow: str
    fence: int


# A claim does not wait for the disk: its holder does nothing before an append, which flushes it too.
# Every statement skips rows that an append has locked, so the two can never deadlock.
_CLAIM = """
    UPDATE leases SET fence = fence + 1, until = clock_timestamp() + make_interval(secs => %(seconds)s)
    WHERE task = ANY(ARRAY(
        SELECT task FROM leases AS this
        WHERE role = ANY(%(roles)s) AND NOT waiting AND NOT paused AND until < clock_timestamp()
          AND held_until < clock_timestamp()
          AND (%(take_over)s AND clock_timestamp() < %(latest)s::timestamptz OR NOT isfinite(until))
          AND flow NOT IN (SELECT flow FROM damaged_flows)
          AND task <> ALL(%(busy)s) AND (%(flow)s::text IS NULL OR flow = %(flow)s)
          AND (conversation IS NULL OR asked_by IS NOT NULL OR NOT EXISTS (
              SELECT FROM leases WHERE conversation = this.conversation AND position < this.position
                AND flow NOT IN (SELECT flow FROM damaged_flows)))
        ORDER BY position LIMIT %(limit)s FOR UPDATE SKIP LOCKED))
    RETURNING task, flow, fence, set_config('synchronous_commit', 'off', true)"""

_EXTEND = """
    WITH held AS (
        SELECT task, fence FROM leases
        JOIN unnest(%s::text[], %s::int[]) AS mine (task, fence) USING (task, fence)
        WHERE flow NOT IN (SELECT flow FROM damaged_flows)
    ), extended AS (
        UPDATE leases SET until = clock_timestamp() + make_interval(secs => %s)
        WHERE task IN (SELECT task FROM leases JOIN held USING (task, fence) FOR UPDATE OF leases SKIP LOCKED)
    )
    SELECT task FROM held"""

_RECONSIDER = """
    UPDATE leases SET held_until = '-infinity' WHERE task IN (
        SELECT task FROM leases
        WHERE held_until > '-infinity' AND role = ANY(%(roles)s)
          AND (%(flow)s::text IS NULL OR flow = %(flow)s)
        FOR UPDATE SKIP LOCKED)"""

# A holder that lives renews its lease as ever, and the task of one that died is free within a lease.
_SHORTEN = """
    UPDATE leases SET until = clock_timestamp() + make_interval(secs => %(seconds)s) WHERE task IN (
        SELECT task FROM leases
        WHERE until > clock_timestamp() + 2 * make_interval(secs => %(seconds)s) AND role = ANY(%(roles)s)
        FOR UPDATE SKIP LOCKED)"""

_JUMP_SECONDS = 3.0


class Leases:
    def __init__(self, database: Database, seconds: float) -> None:
        self._database = database
        self._seconds = seconds
        self._clock = DatabaseClock(database, seconds / 2, _JUMP_SECONDS)

    async def claim(
        self, roles: Collection[str], limit: int, busy: Collection[str] = (), flow: str | None = None
    ) -> list[Lease]:
        """Take the oldest free tasks of these roles, but not the `busy` ones that the caller still runs.

        Leases also run out while Postgres is away, and their holders may have replies that were paid for.
        So they get half a lease to come back before any is taken over. So too when its clock leaps ahead.
        """
        params = {"roles": [*roles], "limit": limit, "busy": [*busy], "flow": flow, "seconds": self._seconds}
        just_back = time.monotonic() - self._database.last_outage <= self._seconds / 2
        params["take_over"] = self._clock.settled and not just_back
        latest = self._clock.now() + timedelta(
            seconds=_JUMP_SECONDS
        )  # later, it has jumped since it was read
        params["latest"] = latest.isoformat() if self._clock.was_read else "infinity"
        return [Lease(*row[:3]) for row in await self._database.query(_CLAIM, params, resend=False)]

    async def follow_clock(self, roles: Collection[str], flow: str | None = None) -> None:
        """Call it at the start and often, so that no task waits for a time that a wrong clock has set."""
        first = not self._clock.was_read
        if any(await self._clock.read()) or first:
            await self._database.query(_SHORTEN, {"roles": [*roles], "seconds": self._seconds})
            await self.reconsider(roles, flow)  # at the start, the files may have new budgets or models too

    async def reconsider(self, roles: Collection[str], flow: str | None = None) -> None:
        """Let the tasks that a budget or an outage holds ask again."""
        await self._database.query(_RECONSIDER, {"roles": [*roles], "flow": flow})

    async def renew(self, leases: Collection[Lease]) -> set[str]:
        """Extend the leases, and return the tasks that are still held."""
        return await self._extend(leases, self._seconds)

    async def release(self, leases: Collection[Lease]) -> None:
        await self._extend(leases, 0)

    async def _extend(self, leases: Collection[Lease], seconds: float) -> set[str]:
        params = [[lease.task for lease in leases], [lease.fence for lease in leases], seconds]
        return {task for (task,) in await self._database.query(_EXTEND, params)}
