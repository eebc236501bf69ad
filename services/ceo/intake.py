"""Starts flows: checks each request against the company and the log, and works out what it inherits."""

from collections.abc import Sequence
from uuid import uuid4

from msgspec.structs import replace

from kingclaw.company.company import Company
from kingclaw.company.connections import routes
from kingclaw.company.parameters import clean_params
from kingclaw.company.schema import CEO, SECRETARY
from kingclaw.errors import BadInput, Conflict, no_such
from kingclaw.platform.bus import Endpoint
from kingclaw.platform.link import Link
from kingclaw.platform.log.request_ids import request_id
from kingclaw.views.flows import list_flows, read_flow
from proto import flow_events as fe
from proto import requests, subjects
from proto.deliverables import CONSOLIDATES
from proto.ids import flow_id, report_key, task_id
from proto.memory import Backlog, Roles
from proto.plan import ATTACHED, EARLIER, FileRef, Origin, Plan
from proto.views import Flow
from services.ceo import planner
from services.ceo.shell import Flows
from services.ceo.watching import with_look

# How far back a conversation's files stay within reach.
_RECENT_FLOWS, _RECENT_FILES = 60, 10


class Intake:
    def __init__(self, link: Link, flows: Flows, company: Company, rehearsal: bool) -> None:
        self._log, self._bus = link
        self._flows = flows
        self._company = company
        self._rehearsal = rehearsal

    def endpoints(self) -> list[Endpoint]:
        return [
            Endpoint(subjects.CEO_RUN, requests.Run, self.run),
            Endpoint(subjects.CEO_SPAWN, requests.Spawn, self._spawn),
            Endpoint(subjects.CEO_SEND, requests.Send, self._send),
            Endpoint(subjects.CEO_DISCUSS, requests.Discuss, self._discuss),
            Endpoint(subjects.CEO_CHAT, requests.Chat, self._chat),
        ]

    async def report_back(self, flow: Flow) -> None:
        """Work that the CEO handed out comes back to him as a turn of the same conversation."""
        if flow.reports_back:
            request = requests.StartRequest(key=report_key(flow.id), origin=flow.origin, inputs=[flow.id])
            plan = planner.plan_report(self._company, flow.title)
            await self._start(request, plan, await self._earlier_files(flow.origin), root=flow.root)

    async def run(self, request: requests.Run, trigger: Flow | None = None) -> requests.Accepted:
        order = self._company.find_order(request.order)
        subjects_of: dict[str, list[str]] = {}
        for step in self._company.orders[order].steps:
            if step.for_each and self._rehearsal:
                subjects_of[step.id] = [SECRETARY]  # who is shown no real memory, and changes none
            elif step.for_each:
                backlog = Backlog(into=CONSOLIDATES[step.deliverable or ""])
                subjects_of[step.id] = (
                    await self._bus.request(subjects.MEMORY_BACKLOG, backlog, Roles)
                ).roles
        work = trigger.result.content if trigger and trigger.result else None
        plan = planner.plan_order(
            self._company,
            order,
            clean_params(request.params, self._company),
            request.files,
            subjects_of,
            work,
        )
        return await self._start(request, plan, trigger=trigger)

    async def _spawn(self, request: requests.Spawn) -> requests.Accepted:
        role = self._company.find_role(request.role)
        plan = planner.plan_spawn(self._company, role, request.task, direct=request.direct)
        return await self._start(request, with_look(plan, request.unattended, self._company))

    async def _discuss(self, request: requests.Discuss) -> requests.Accepted:
        plan = planner.plan_discussion(self._company, request.members, request.topic)
        return await self._start(request, plan)

    async def _send(self, request: requests.Send) -> requests.Accepted:
        plan = planner.plan_send(self._company, self._company.find_role(request.role), request.message)
        return await self._start(request, plan, about=request.flow)

    async def _chat(self, request: requests.Chat) -> requests.Accepted:
        plan = planner.plan_chat(self._company, self._company.find_role(request.role or CEO), request.message)
        replaced = await self._flow(request.replaces) if request.replaces else None
        if replaced and not (replaced.is_turn and _same_conversation(replaced, request.origin)):
            raise BadInput(f"flow {replaced.id} is not a turn of this conversation")
        earlier = await self._earlier_files(request.origin)
        earlier = {key: file for key, file in earlier.items() if file not in request.files.values()}
        accepted = await self._start(request, plan, earlier, about=request.flow)
        # Only now, so that a refusal loses nothing. The new turn waits its turn behind the old one.
        if replaced and replaced.is_open:
            reason = self._company.words("hearing.replaced")
            drop = requests.Supersede(id=replaced.id, outlived=reason, quiet=True)
            await self._flows.on_command(replaced.id, drop)
        return accepted

    async def _start(
        self,
        request: requests.StartRequest,
        plan: Plan,
        files: dict[str, FileRef] | None = None,
        *,
        about: str | None = None,
        root: str | None = None,
        trigger: Flow | None = None,
    ) -> requests.Accepted:
        flow = flow_id(request.key or uuid4().hex)
        await self._log.require_blobs(file.hash for file in request.files.values())
        subject = await self._flow(about) if about else None
        parent = await self._delegator(request.parent, flow) if request.parent else None
        sources = [
            *filter(None, [subject, parent, trigger]),
            *[await self._flow(name) for name in request.inputs],
        ]
        if request.unattended and request.unattended.title:
            plan = replace(plan, title=request.unattended.title)
        started = fe.FlowStarted(
            flow=flow,
            plan=plan,
            params=(subject.params if subject else {}) | clean_params(request.params, self._company),
            files=(files or {}) | (subject.files if subject else {}) | request.files,
            # The mode is inherited, so that nothing live ever builds on a rehearsal or a trial.
            rehearsal=self._rehearsal or any(source.rehearsal for source in sources),
            about=about,
            inputs=tuple(request.inputs),
            origin=parent.origin if parent else request.origin,
            root=(parent.root or parent.id) if parent else root,
            quote=request.quote if isinstance(request, requests.Chat) else "",
            unattended=request.unattended,
            connectors=routes(self._company.config.connectors, self._company.config.mcp),
            draws_on_trial=any(source.trial for source in sources),
            replaces=request.replaces if isinstance(request, requests.Chat) else None,
            roles_as_of=self._company.staff.position,
        )
        await self._flows.start(started, request_id(request))
        return requests.Accepted(flow, task_id(flow, 1))

    async def _delegator(self, name: str, new_flow: str) -> Flow:
        """The turn that hands out work. One message of the chairman's can lead to only so much of it."""
        parent, limit = await self._flow(name), self._company.limits.flows_per_message
        if parent.status in ("cancelled", "superseded"):
            raise Conflict(f"flow {name} was {parent.status}")
        if parent.origin is None:
            raise Conflict("only a conversation with the chairman can hand out work")
        recent = await self._recent(parent.origin, limit=500)
        root = parent.root or parent.id
        if sum(f.root == root and not f.is_turn and f.id != new_flow for f in recent) >= limit:
            raise Conflict(f"his message has already led to {limit} flows; report to him, and let him decide")
        return parent

    async def _earlier_files(self, origin: Origin | None) -> dict[str, FileRef]:
        recent = await self._recent(origin, _RECENT_FLOWS) if origin else []
        found = [file for flow in recent for key, file in flow.files.items() if key.startswith(ATTACHED)]
        readable = await self._log.readable_blobs(file.hash for file in found)
        found = [file for file in found if file.hash in readable]
        return {f"{EARLIER}{n}": file for n, file in enumerate([*dict.fromkeys(found)][:_RECENT_FILES], 1)}

    async def _recent(self, origin: Origin, limit: int) -> Sequence[Flow]:
        return await list_flows(self._log, None, limit, conversation=origin.conversation)

    async def _flow(self, name: str) -> Flow:
        if (flow := await read_flow(self._log, name)) is None:
            raise no_such("flow", name)
        return flow


def _same_conversation(flow: Flow, origin: Origin) -> bool:
    return flow.origin is not None and flow.origin.conversation == origin.conversation
