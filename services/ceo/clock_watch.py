"""Tells the chairman when the clock jumps, and mends what was dated by the wrong one."""

from datetime import datetime, timedelta

from kingclaw.company.company import Company
from kingclaw.platform.log.clock import DatabaseClock
from kingclaw.platform.log.clock_problems import dated_ahead, on_the_wall
from kingclaw.platform.log.problems import close_problem, open_problem, open_problems
from kingclaw.platform.log.store import EventLog
from proto.problems import CLOCK_JUMPED, CLOCKS_DIFFER

SETTLE_SECONDS = 600.0


class ClockWatch:
    def __init__(self, log: EventLog, company: Company) -> None:
        self._log = log
        self._zone = company.zone
        self._clock = DatabaseClock(log.database, SETTLE_SECONDS)

    async def check(self) -> None:
        first = not self._clock.was_read
        jump = await self._clock.read()
        now, kinds = self._clock.now(), {each.problem.kind for each in await open_problems(self._log)}
        ahead = await dated_ahead(self._log, now) if first else None
        if ahead or jump.database or (first and kinds & {CLOCK_JUMPED, CLOCKS_DIFFER}):
            await self._log.database.query("SELECT forget_outside_times()")
        if ahead or (first and CLOCK_JUMPED in kinds):
            self._clock.distrust()

        if self._clock.settled:
            await self._when_settled(kinds, now)
        elif ahead:
            await self._tell(ahead, now)
        elif jump.database and jump.own:  # if only one has jumped, he is told that they differ
            await self._tell(now - timedelta(seconds=jump.database), now)

    async def _tell(self, before: datetime, after: datetime) -> None:
        times = {"before": on_the_wall(before, self._zone), "after": on_the_wall(after, self._zone)}
        await open_problem(self._log, CLOCK_JUMPED, details=times)

    async def _when_settled(self, kinds: set[str], now: datetime) -> None:
        if CLOCK_JUMPED in kinds:
            await close_problem(self._log, CLOCK_JUMPED)
        if CLOCKS_DIFFER not in kinds:
            # Not every later day: to a clock that is behind, the days that did happen lie ahead too.
            await self._log.database.query("SELECT clear_tomorrow(%s)", [now.astimezone(self._zone).date()])
