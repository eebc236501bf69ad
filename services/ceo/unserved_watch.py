"""Tells the chairman when a hired role has work that no process takes."""

from kingclaw.company.company import Company
from kingclaw.platform.log.problems import close_problem, open_problem, open_problems
from kingclaw.platform.log.store import EventLog

LOOK_SECONDS = 30.0
_KIND = "role_unserved"
_FREE = """
    SELECT role, task, fence FROM leases AS this
    WHERE role = ANY(%s) AND NOT waiting AND NOT paused AND until < now() AND held_until < now()
      AND flow NOT IN (SELECT flow FROM damaged_flows)
      AND NOT EXISTS (
          SELECT FROM leases WHERE conversation = this.conversation AND position < this.position)"""


class UnservedWatch:
    def __init__(self, log: EventLog, company: Company) -> None:
        self._log = log
        self._company = company
        self._free: set[tuple[str, str, int]] = set()

    async def check(self) -> None:
        """A task counts if it was free at the last look too, and nobody has claimed it in between."""
        company = self._company
        if not company.staff.hired:
            return
        free = {
            (role, task, n) for role, task, n in await self._log.database.query(_FREE, [company.staff.hired])
        }
        for role in {role for role, _, _ in free & self._free}:
            await open_problem(self._log, _KIND, role, {"title": company.title_of(role)})
        self._free, waiting = free, {role for role, _, _ in free}
        for each in await open_problems(self._log):
            if each.problem.kind == _KIND and each.problem.subject not in waiting:
                await close_problem(self._log, _KIND, each.problem.subject)
