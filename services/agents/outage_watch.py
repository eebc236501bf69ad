"""A worker's side of outages: it lets waiting tasks go, and tells the chairman of one that lasts."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress

from kingclaw.company.models import ModelEndpoint, model_for
from kingclaw.errors import BadInput
from kingclaw.platform.log import outages as stored
from kingclaw.platform.log.problems import REFRESH_AFTER, close_problem, open_problem, open_problems
from proto import subjects
from proto.outages import KINDS, MEMORY, NEED_HIM
from services.agents.outage_checks import OutageChecks
from services.agents.outages import key_mark
from services.agents.runner import TaskDependencies

_STEADY = 5  # times `outage_notice_seconds`. A provider that fails in two ways by turns is one piece of news


class OutageWatch:
    def __init__(self, deps: TaskDependencies, roles: Sequence[str], flow: str | None) -> None:
        self._deps = deps
        self._database = deps.log.database
        self._roles = roles
        self._flow = flow
        self._checks = OutageChecks(deps, roles[0])
        self._may_be_told = True  # of an outage, perhaps by a process that has died since

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        await self.review()
        async with self._checks.running():
            yield

    async def review(self) -> None:
        """He may have changed a key, or left a model that nothing would ever probe again."""
        own: dict[str, ModelEndpoint] = {}
        for role in {*self._roles} & {*self._deps.company.roles}:
            with suppress(BadInput):
                own |= self._models_of(role)
        if not self._flow:  # which may be a rehearsal, and then no real model is called
            self._deps.models.update(own)
        if not (known := {outage.subject for outage in await stored.read_outages(self._database)}):
            return
        await stored.hasten_probes(self._database)
        for subject in known & {*own}:
            await stored.force_probe_of_new_key(self._database, subject, key_mark(own[subject]))
        with suppress(BadInput):  # this process cannot tell which models are in use
            for subject in known.difference([MEMORY], *map(self._models_of, self._deps.company.roles)):
                await stored.end_outage(self._database, subject)

    def _models_of(self, role: str) -> dict[str, ModelEndpoint]:
        first = model_for(role, self._deps.company, self._deps.settings)
        return {model.account: model for model in (first, *first.fallbacks)}

    async def sweep(self) -> None:
        if roles := await stored.release_waiting(self._database, self._roles, self._flow):
            await self._deps.bus.wake(map(subjects.work, roles))
        outages = await stored.read_outages(self._database)
        await self._checks.begin(outages)
        if self._may_be_told or outages:
            await self._tell()

    async def _tell(self) -> None:
        # In this order, or a problem that another replica has just closed could be opened again.
        log, lasting = self._deps.log, self._deps.company.limits.outage_notice_seconds
        opened = [each for each in await open_problems(log) if each.problem.kind in KINDS]
        outages = await stored.read_outages(self._database)
        self._may_be_told = bool(opened or outages)
        told = []
        for each in opened:
            problem = each.problem
            there = [outage for outage in outages if outage.problem.subject == problem.subject]
            same = [outage.problem for outage in there if outage.problem.kind == problem.kind]
            if not same and all(outage.kind_seconds >= _STEADY * lasting for outage in there):
                await close_problem(log, problem.kind, problem.subject)
                continue
            told.append(problem)
            if same and problem not in same and abs(each.unchanged_for) >= REFRESH_AFTER:
                await open_problem(log, problem.kind, problem.subject, same[0].details)
        for outage in outages:
            problem = outage.problem
            kinds = {each.kind for each in told if each.subject == problem.subject}
            needs_him = problem.kind in NEED_HIM and problem.kind not in kinds
            if needs_him or (not kinds and outage.seconds >= lasting):
                await open_problem(log, problem.kind, problem.subject, problem.details)
                told.append(problem)
