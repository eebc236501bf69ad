"""The company as a whole: how it stands, who works there, what it costs, and his profile."""

from collections.abc import Mapping, Sequence

import msgspec

from kingclaw.client.company_files import WithCompany
from kingclaw.company.company import Company
from kingclaw.company.skills.record import of_role, read_skills
from kingclaw.company.skills.skill import Skill
from kingclaw.platform.log.problems import OpenProblem, open_problems
from kingclaw.views.budgets import holds, read_budgets, read_costs, with_spend
from kingclaw.views.company import ProfileState, is_paused, is_paused_by_him, read_profile
from kingclaw.views.flows import list_flows
from kingclaw.views.job_health import JobFault, job_faults
from kingclaw.views.outages import untold_waits
from proto import requests, subjects
from proto.budgets import Budget, Costs, TaskHeld
from proto.plan import CHAIRMAN
from proto.problems import Problem
from proto.views import OPEN, Approval, Flow


class Status(msgspec.Struct, frozen=True):
    up: bool
    paused: bool
    paused_by_him: bool  # and not for a full disk
    flows: list[Flow]  # the open ones, turns of conversations too
    approvals: list[Approval]
    unsettled: list[Approval]
    held: list[TaskHeld]  # one for each task that waits for a budget
    problems: list[OpenProblem]
    waits: list[Problem]  # outages that hold work up, and are too young to be problems
    job_faults: list[JobFault]


class Employee(msgspec.Struct, frozen=True):
    name: str
    title: str
    team: str
    hired: bool
    model: str
    tools: Sequence[str]
    persona: str


def employee(name: str, company: Company) -> Employee:
    role, staff = company.roles[name], company.staff
    model = staff.model_names.get(name, role.model)
    title, persona = company.title_of(name), company.personas[name]
    return Employee(name, title, role.team, name in staff.hired, model, role.tools, persona)


class Overview(WithCompany):
    async def status(self) -> Status:
        log = self._log
        flows = await list_flows(log, OPEN, None)
        return Status(
            up=await self._bus.is_up(subjects.CEO_SERVICE),
            paused=await is_paused(log),
            paused_by_him=await is_paused_by_him(log),
            flows=await with_spend(log, flows),
            approvals=[approval for flow in flows for approval in flow.pending],
            unsettled=await self.unsettled(),
            held=[hold.held for hold in await holds(log)],
            problems=await open_problems(log),
            waits=await untold_waits(log),
            job_faults=await job_faults(log, await self._company()),
        )

    async def roles(self) -> list[Employee]:
        company = await self._company()
        return [employee(name, company) for name in company.roles]

    async def skills(self, role: str) -> list[Skill]:
        """Its own, and those that every role has."""
        name = (await self._company()).find_role(role)
        return [*of_role(await read_skills(self._log), name).values()]

    async def costs(self, month: str | None = None) -> Costs:
        """Of this month, or of one such as 2026-01: by day, role, model and flow."""
        return await read_costs(self._log, await self._company(), month)

    async def budgets(self) -> list[Budget]:
        return await read_budgets(self._log, await self._company())

    async def profile(self) -> ProfileState:
        """What is `saved`, and any proposal that is `pending`."""
        return await read_profile(self._log, await self._company())

    async def propose_profile(
        self, changes: Mapping[str, str | list[str]], *, key: str | None = None
    ) -> ProfileState:
        """Nothing changes until `confirm_profile` is given the id in `pending.proposal`."""
        request = requests.ProposeProfile(changes=dict(changes), key=key)
        await self._bus.request(subjects.CEO_PROPOSE_PROFILE, request, requests.Done)
        return await self.profile()

    async def confirm_profile(
        self, proposal: str, *, discard: bool = False, by: str = CHAIRMAN, key: str | None = None
    ) -> ProfileState:
        request = requests.ConfirmProfile(id=proposal, discard=discard, by=by, key=key)
        await self._bus.request(subjects.CONFIRM_PROFILE, request, requests.Done)
        return await self.profile()
