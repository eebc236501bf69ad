"""A worker's side of outages: it lets waiting tasks go, and tells the chairman of one that lasts."""

from collections.abc import Sequence
from contextlib import suppress

from kingclaw.company.models import model_for
from kingclaw.errors import BadInput
from kingclaw.platform.log import outages as stored
from kingclaw.platform.log.problems import close_problem, open_problem, open_problems
from proto import subjects
from proto.outages import KINDS, MEMORY, NEED_HIM
from services.agents.runner import TaskDependencies


class OutageWatch:
    def __init__(self, deps: TaskDependencies, roles: Sequence[str], flow: str | None) -> None:
        self._deps = deps
        self._database = deps.log.database
        self._roles = roles
        self._flow = flow
        self._may_be_told = True  # of an outage, perhaps by a process that has died since

    async def start(self) -> None:
        """He may have changed a key, or left a model that nothing would ever probe again."""
        if not (known := await stored.read_outages(self._database)):
            return
        await stored.hasten_probes(self._database)
        company, settings = self._deps.company, self._deps.settings
        with suppress(BadInput):  # this process cannot tell which models are in use
            firsts = [model_for(role, company, settings) for role in company.roles]
            used = {MEMORY, *(model.account for first in firsts for model in (first, *first.fallbacks))}
            for subject in {outage.subject for outage in known} - used:
                await stored.end_outage(self._database, subject)

    async def sweep(self) -> None:
        if roles := await stored.release_waiting(self._database, self._roles, self._flow):
            await self._deps.bus.wake(map(subjects.work, roles))
        if self._may_be_told or await stored.read_outages(self._database):
            await self._tell()

    async def _tell(self) -> None:
        # In this order, or a problem that another replica has just closed could be opened again.
        log, lasting = self._deps.log, self._deps.company.limits.outage_notice_seconds
        told = [each.problem for each in await open_problems(log) if each.problem.kind in KINDS]
        outages = await stored.read_outages(self._database)
        self._may_be_told = bool(told or outages)
        for problem in told:
            if all(outage.problem.subject != problem.subject for outage in outages):
                await close_problem(log, problem.kind, problem.subject)
        for outage in outages:
            problem = outage.problem
            kinds = {each.kind for each in told if each.subject == problem.subject}
            # A provider that is down and limiting by turns is one piece of news.
            needs_him = problem.kind in NEED_HIM and problem.kind not in kinds
            if needs_him or (not kinds and outage.seconds >= lasting):
                await open_problem(log, problem.kind, problem.subject, problem.details)
                told.append(problem)
