"""Looks up what a command leaves open, so that the rules of a flow need neither the log nor the company."""

from msgspec.structs import replace

from kingclaw.company.authors import authors_concerned, concerned, step_or_role
from kingclaw.company.company import Company
from kingclaw.errors import Conflict
from kingclaw.platform.log.store import EventLog
from kingclaw.views.dossier import load_dossier
from kingclaw.views.said import said_in
from proto import requests
from proto.plan import Plan
from proto.views import Flow
from services.ceo.decide import Input
from services.ceo.steering import Steering


async def resolved(request: requests.Command, flow: Flow, log: EventLog, company: Company) -> Input:
    if isinstance(request, requests.Decide | requests.Resume | requests.Steer) and request.files:
        await log.require_blobs(file.hash for file in request.files)
    _require_choice(request, flow, company)
    if flow.damage or not isinstance(request, requests.Revise | requests.Steer | requests.Relay):
        return request
    plan = (await load_dossier(log, flow.id)).started.plan
    if isinstance(request, requests.Revise):
        return _addressed(request, flow, plan, company)
    if isinstance(request, requests.Relay):
        message = Steering(request.by, *await said_in(log, request.turns, company), turns=request.turns)
    else:
        message = Steering(request.by, request.note, request.files)
    concern = concerned(message.note, plan.steps, "", company)
    redo = tuple(step_or_role(name, plan, company) for name in request.redo)
    return message._replace(redo=redo, concerns=concern.roles)


def _require_choice(request: requests.Command, flow: Flow, company: Company) -> None:
    """The rules refuse these too. He can type what no button offers, and is then told why in his language."""
    for approval in (each for each in flow.approvals if each.id == request.id):
        if isinstance(request, requests.Revise) and approval.status == "pending" and not approval.can_revise:
            raise Conflict(company.words("action.cannot_revise"))
        if isinstance(request, requests.Retry) and approval.checked:
            raise Conflict(company.words("action.cannot_retry"))


def _addressed(request: requests.Revise, flow: Flow, plan: Plan, company: Company) -> requests.Revise:
    """A program cannot be asked whom it means, so in doubt its note goes to each whom it may concern."""
    if request.role or request.also:
        return replace(request, also=tuple(map(company.find_role, request.also)))
    for approval in flow.pending:
        if approval.id == request.id and not approval.asked_by:
            return replace(request, also=authors_concerned(request.note, plan, approval.step, company).roles)
    return request
