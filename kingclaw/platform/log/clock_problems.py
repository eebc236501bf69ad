"""Noticing a wrong clock, and telling the chairman. Nothing here knows the true time."""

from datetime import datetime, timedelta, tzinfo

from kingclaw.platform.log.clock import TOLERANCE, DatabaseClock
from kingclaw.platform.log.problems import REFRESH_AFTER, close_problem, open_problem, open_problems
from kingclaw.platform.log.store import EventLog
from proto.problems import CLOCK_JUMPED, CLOCKS_DIFFER, problem_stream

_LATEST_UNTOLD = """
    SELECT max(at) FROM events WHERE position > greatest(
        (SELECT max(position) FROM events) - 1000,
        (SELECT position FROM events WHERE stream = %s ORDER BY version DESC LIMIT 1),
        (SELECT position FROM events WHERE stream = %s ORDER BY version DESC LIMIT 1))"""


def on_the_wall(moment: datetime, zone: tzinfo) -> str:
    return f"{moment.astimezone(zone):%Y-%m-%d %H:%M}"


async def dated_ahead(log: EventLog, now: datetime) -> datetime | None:
    """The time of a recent event that lies in the future, unless he has been told of the clock since."""
    streams = [problem_stream(kind, "") for kind in (CLOCK_JUMPED, CLOCKS_DIFFER)]
    [(latest,)] = await log.database.query(_LATEST_UNTOLD, streams)
    return latest if latest and (latest - now).total_seconds() > TOLERANCE else None


class ClockComparison:
    """Each process that serves compares its own clock with Postgres's."""

    def __init__(self, log: EventLog, zone: tzinfo) -> None:
        self._log = log
        self._zone = zone
        self._clock = DatabaseClock(log.database)
        self._differed = False

    async def check(self) -> None:
        await self._clock.read()
        now, lead = self._clock.now(), self._clock.own_lead
        if abs(lead) > timedelta(seconds=TOLERANCE):
            self._differed = True
            times = {"own": on_the_wall(now + lead, self._zone), "database": on_the_wall(now, self._zone)}
            await open_problem(self._log, CLOCKS_DIFFER, details=times)
        elif self._differed or await self._is_abandoned():
            await close_problem(self._log, CLOCKS_DIFFER)
            self._differed = False

    async def _is_abandoned(self) -> bool:
        """A process whose clock is wrong keeps renewing the details. This one may be on another machine."""
        return any(
            each.problem.kind == CLOCKS_DIFFER and abs(each.unchanged_for) > 2 * REFRESH_AFTER
            for each in await open_problems(self._log)
        )
