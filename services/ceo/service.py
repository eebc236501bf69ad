"""Wires the CEO service: its requests, and the consumer that hands it the outcomes of tasks."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from uuid import uuid4

from msgspec.structs import replace

from kingclaw.bus import Endpoint
from kingclaw.company.schema import Company
from kingclaw.errors import no_such
from kingclaw.log.consumer import Consumer
from kingclaw.params import normalise
from kingclaw.servers import Link
from kingclaw.views.flows import read_flow
from proto import flow_events as fe
from proto import requests, subjects
from proto.ids import flow_id, flow_of, task_id
from proto.plan import Plan
from services.ceo import planner
from services.ceo.shell import OUTCOMES, Flows, request_id

_COMMANDS: dict[str, type[requests.Command]] = {
    subjects.CEO_CANCEL: requests.Cancel,
    subjects.CEO_CANCEL_TASK: requests.CancelTask,
    subjects.APPROVE: requests.Approve,
    subjects.REVISE: requests.Revise,
    subjects.REJECT: requests.Reject,
    subjects.RESUME: requests.Resume,
}


@asynccontextmanager
async def ceo_service(
    link: Link, company: Company, *, rehearsal: bool, private: bool = False
) -> AsyncIterator[None]:
    """A `private` service answers only requests made through `link` itself."""
    flows = Flows(link.log)
    endpoints = _Desk(link, flows, company, rehearsal).endpoints()
    outcomes = Consumer("ceo", link.log, flows.on_outcome, types=OUTCOMES, lane=lambda event: event.flow)
    serving = (
        link.bus.serve_privately(endpoints)
        if private
        else link.bus.serve(subjects.CEO_SERVICE, "Flows, review gates and approvals", endpoints)
    )
    async with outcomes.running(link.bus), serving:
        yield


class _Desk:
    """Checks each request against the company and the log before the rules see it."""

    def __init__(self, link: Link, flows: Flows, company: Company, rehearsal: bool) -> None:
        self._log = link.log
        self._flows = flows
        self._company = company
        self._rehearsal = rehearsal

    def endpoints(self) -> list[Endpoint]:
        return [
            Endpoint(subjects.CEO_RUN, requests.Run, self._run),
            Endpoint(subjects.CEO_SPAWN, requests.Spawn, self._spawn),
            Endpoint(subjects.CEO_SEND, requests.Send, self._send),
            Endpoint(subjects.CEO_DISCUSS, requests.Discuss, self._discuss),
            *(Endpoint(subject, kind, self._command) for subject, kind in _COMMANDS.items()),
        ]

    async def _run(self, request: requests.Run) -> requests.Accepted:
        order = self._company.find_order(request.order)
        return await self._start(
            request, planner.plan_order(self._company, order, normalise(request.params), request.files)
        )

    async def _spawn(self, request: requests.Spawn) -> requests.Accepted:
        role = self._company.find_role(request.role)
        return await self._start(request, planner.plan_spawn(self._company, role, request.task))

    async def _discuss(self, request: requests.Discuss) -> requests.Accepted:
        return await self._start(
            request, planner.plan_discussion(self._company, request.members, request.topic)
        )

    async def _send(self, request: requests.Send) -> requests.Accepted:
        plan = planner.plan_send(self._company, self._company.find_role(request.role), request.message)
        if request.flow is None:
            return await self._start(request, plan)
        for event in await self._log.flow(request.flow, [fe.FlowStarted.TYPE]):
            if isinstance(event.body, fe.FlowStarted):
                return await self._start(request, plan, about=event.body)
        raise no_such("flow", request.flow)

    async def _start(
        self, request: requests.StartRequest, plan: Plan, about: fe.FlowStarted | None = None
    ) -> requests.Accepted:
        await self._log.require_blobs(file.hash for file in request.files.values())
        started = fe.FlowStarted(
            flow=flow_id(request.key or uuid4().hex),
            plan=plan,
            params=(about.params if about else {}) | normalise(request.params),
            files=(about.files if about else {}) | request.files,
            # Talk about a rehearsal is a rehearsal too, so that nothing real ever builds on one.
            rehearsal=self._rehearsal or bool(about and about.rehearsal),
            about=about.flow if about else None,
        )
        await self._flows.start(started, request_id(request))
        return requests.Accepted(started.flow, task_id(started.flow, 1))

    async def _command(self, request: requests.Command) -> requests.Accepted:
        flow = flow_of(request.id)
        view = await read_flow(self._log, flow)
        if isinstance(request, requests.Decide):
            what, known = "approval", view is not None
        elif isinstance(request, requests.CancelTask):
            what, known = "task", view is not None and any(task.id == request.id for task in view.tasks)
        else:
            what, known = "flow", view is not None and flow == request.id
        if not known:
            raise no_such(what, request.id)
        if isinstance(request, requests.Revise) and request.role:
            request = replace(request, role=self._company.find_role(request.role))
        await self._flows.on_command(flow, request)
        return requests.Accepted(flow)
