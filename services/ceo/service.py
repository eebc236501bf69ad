"""Wires the CEO service: its requests, and the consumer that hands it the outcomes of tasks."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from functools import partial

from msgspec.structs import replace

from kingclaw.company.company import Company
from kingclaw.errors import no_such
from kingclaw.platform.bus import Endpoint
from kingclaw.platform.link import Link
from kingclaw.platform.log.consumer import Consumer
from kingclaw.platform.log.problems import remind_of_problems
from kingclaw.platform.loop import repeating
from kingclaw.platform.settings import Settings
from kingclaw.views.dossier import load_dossier
from kingclaw.views.flows import read_flow
from kingclaw.views.fold import EVERY_TYPE
from kingclaw.views.staff import following_roles, with_current_roles
from proto import requests, subjects
from proto.events import Event
from proto.flow_events import ApprovalRequested, FlowEnded
from proto.ids import flow_of
from proto.views import Flow
from services.ceo.action_checks import why_refused
from services.ceo.answers import answers_endpoint
from services.ceo.budgets import budget_endpoints
from services.ceo.commands import resolved
from services.ceo.company import company_endpoints
from services.ceo.connectors import Connectors
from services.ceo.executor import Executor
from services.ceo.intake import Intake
from services.ceo.mcp_gateway import McpGateway
from services.ceo.reactions import reacting
from services.ceo.shell import OUTCOMES, Flows
from services.ceo.sign_ins import sign_in_endpoints
from services.ceo.team_context import TeamContexts
from services.ceo.team_requests import team_endpoints
from services.ceo.triggers import Triggers
from services.ceo.unserved_watch import LOOK_SECONDS, UnservedWatch

REMIND_SECONDS = 60.0
_MILESTONES = [FlowEnded.TYPE, ApprovalRequested.TYPE]
_COMMANDS: dict[str, type[requests.Command]] = {
    subjects.CEO_CANCEL: requests.Cancel,
    subjects.CEO_CANCEL_TASK: requests.CancelTask,
    subjects.CEO_SUPERSEDE: requests.Supersede,
    subjects.APPROVE: requests.Approve,
    subjects.REVISE: requests.Revise,
    subjects.REJECT: requests.Reject,
    subjects.RETRY: requests.Retry,
    subjects.DISMISS: requests.Dismiss,
    subjects.RESUME: requests.Resume,
    subjects.STEER: requests.Steer,
    subjects.CEO_RELAY: requests.Relay,
}


def _require_subject(request: requests.Command, flow: Flow | None) -> Flow:
    if isinstance(request, requests.Decide | requests.Settle):
        what, known = "approval", flow is not None
    elif isinstance(request, requests.CancelTask):
        what, known = "task", flow is not None and any(task.id == request.id for task in flow.tasks)
    else:
        what, known = "flow", flow is not None and flow.id == request.id
    if flow is None or not known:
        raise no_such(what, request.id)
    return flow


@asynccontextmanager
async def ceo_service(
    link: Link, company: Company, settings: Settings, *, rehearsal: bool, private: bool = False
) -> AsyncIterator[None]:
    """A `private` service answers only requests made in this process."""
    flows = Flows(link.log, company)
    intake = Intake(link, flows, company, rehearsal)
    contexts = TeamContexts(link.log, company, settings, flows, intake)
    triggers = Triggers(link.log, flows, intake, company)
    connectors = Connectors(company.config, settings, contexts)
    executor = Executor(link.log, flows, connectors, partial(why_refused, contexts))
    gateway = McpGateway(link.log, company.config, settings)

    async def on_event(event: Event) -> None:
        await flows.check(event)
        if event.type in OUTCOMES:
            await flows.on_outcome(event)
        elif event.type in _MILESTONES:
            await on_milestone(event)

    async def on_milestone(event: Event) -> None:
        assert event.flow is not None
        dossier = await load_dossier(link.log, event.flow)
        if event.type == FlowEnded.TYPE:
            await intake.report_back(dossier.view)
            await triggers.set_off(dossier.view)
        await triggers.supersede_older(dossier)

    async def on_command(request: requests.Command) -> requests.Accepted:
        flow = flow_of(request.id)
        view = _require_subject(request, await read_flow(link.log, flow, even_if_damaged=True))
        if isinstance(request, requests.Revise) and request.role:
            request = replace(request, role=company.find_role(request.role))
        await flows.on_command(flow, request, await resolved(request, view, link.log, company))
        return requests.Accepted(flow)

    endpoints = [
        *intake.endpoints(),
        *(Endpoint(subject, kind, on_command) for subject, kind in _COMMANDS.items()),
        *company_endpoints(link.log, company),
        *budget_endpoints(link.log, company),
        answers_endpoint(link.log),
        *sign_in_endpoints(link.log.database),
        *team_endpoints(contexts),
    ]
    endpoints = [*with_current_roles(endpoints, link.log, company), *gateway.endpoints()]
    consumer = Consumer(
        "ceo",
        link.log,
        on_event,
        types=EVERY_TYPE,
        wake_on=[*OUTCOMES, *_MILESTONES],
        lane=lambda event: event.flow,
    )
    serving = (
        link.bus.serve_privately(endpoints)
        if private
        else link.bus.serve(subjects.CEO_SERVICE, "Flows, review gates and approvals", endpoints)
    )
    acting = executor.running(link.bus, None if private else company.limits.drain_seconds)
    reminding = repeating("remind of problems", lambda: remind_of_problems(link.log), every=REMIND_SECONDS)
    reactions = reacting(contexts, link.bus, private=private)
    unserved = UnservedWatch(link.log, company)
    watching = (
        nullcontext() if private else repeating("watch hired roles", unserved.check, every=LOOK_SECONDS)
    )
    async with (
        following_roles(link, company),
        watching,
        consumer.running(link.bus),
        acting,
        gateway.running(),
        reminding,
        reactions,
        serving,
    ):
        yield
