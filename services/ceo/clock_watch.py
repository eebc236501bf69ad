"""Tells the chairman when the clock jumps, and mends what was dated by the wrong one."""

from datetime import datetime, timedelta

from kingclaw.company.company import Company
from kingclaw.platform.log.clock import DatabaseClock, steady
from kingclaw.platform.log.clock_problems import dated_ahead, on_the_wall
from kingclaw.platform.log.problems import close_problem, open_problem, open_problems
from kingclaw.platform.log.store import EventLog
from proto.problems import CLOCK_JUMPED, CLOCKS_DIFFER

SETTLE_SECONDS = 600.0
_LONGEST_DAY = timedelta(hours=25)
_LONGEST_MONTH = timedelta(days=31, hours=1)


class ClockWatch:
    def __init__(self, log: EventLog, company: Company) -> None:
        self._log = log
        self._zone = company.zone
        self._clock = DatabaseClock(log.database, SETTLE_SECONDS)
        self._in_time_since = steady()  # with no jump, and no two clocks that differ

    async def check(self) -> None:
        first = not self._clock.was_read
        jump = await self._clock.read()
        now, kinds = self._clock.now(), {each.problem.kind for each in await open_problems(self._log)}
        ahead = await dated_ahead(self._log, now) if first else None
        if ahead or jump.database or (first and kinds & {CLOCK_JUMPED, CLOCKS_DIFFER}):
            await self._log.database.query("SELECT forget_outside_times()")
        if ahead or (first and CLOCK_JUMPED in kinds):
            self._clock.distrust()
        if any(jump) or CLOCKS_DIFFER in kinds:
            self._in_time_since = steady()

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
        # Whichever clock is right, what was spent over a day ago is not today's, so no cap starts afresh.
        if (in_time := timedelta(seconds=steady() - self._in_time_since)) > _LONGEST_DAY:
            today = now.astimezone(self._zone).date()
            await self._log.database.query("SELECT clear_tomorrow(%s, %s)", [today, in_time > _LONGEST_MONTH])
