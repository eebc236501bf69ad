"""Work as the rows of Today."""

from datetime import datetime, timedelta
from typing import NamedTuple

from kingclaw.channels.chat.actions import ChatReply
from kingclaw.channels.chat.budgets import held_reply
from kingclaw.channels.chat.proposals import proposals_of
from kingclaw.client.overview import Status
from kingclaw.company.company import Company
from kingclaw.platform.log.store import EventLog
from kingclaw.present import actions, conclusions, costs, documents
from kingclaw.present.figures import marks_of
from kingclaw.present.shorten import shorten
from kingclaw.views.company import ProfileState
from kingclaw.views.lately import unanswered_since
from proto.proposals import flow_of_proposal
from proto.views import Approval, Flow

_GIST_WIDTH = 120
_PROPOSAL_STAYS = timedelta(days=2)  # one that he has passed over is still in its conversation


class Entry(NamedTuple):
    id: str
    title: str
    href: str
    status: str = ""  # a key under `status.`
    label: str = ""
    at: datetime | None = None
    text: str = ""
    against: bool = False  # `text` is cause for care
    steps: tuple[int, int] | None = None  # done, of how many


def waiting(status: Status, profile: ProfileState, company: Company) -> list[Entry]:
    """What went wrong comes before what only needs a decision."""
    flows, words = {flow.id: flow for flow in status.flows}, company.words
    found = [_unsettled(approval, company) for approval in status.unsettled]
    found += [_stopped(flow, company) for flow in status.flows if flow.status in ("escalated", "damaged")]
    found += [_pending(approval, flows.get(approval.flow), company) for approval in status.approvals]
    if profile.pending:
        found.append(Entry("profile", words("console_today.profile"), "/company/profile"))
    return found


def _unsettled(approval: Approval, company: Company) -> Entry:
    words = company.words
    return Entry(
        approval.id,
        documents.titled(approval, words),
        f"/approvals/{approval.id}",
        "escalated",
        at=approval.decided_at,
        text=shorten(" ".join(actions.attempt(approval, words, technical=False)), _GIST_WIDTH),
        against=True,
    )


def _stopped(flow: Flow, company: Company) -> Entry:
    known = flow.escalation if not flow.damage else None
    cause = documents.escalation_and_detail(flow, known, company.words)[0] if known else ""
    return _of_flow(flow, company)._replace(text=shorten(cause, _GIST_WIDTH), against=True)


def _pending(approval: Approval, flow: Flow | None, company: Company) -> Entry:
    words = company.words
    entry = Entry(
        approval.id,
        documents.titled(approval, words),
        f"/approvals/{approval.id}",
        label=words(f"kind.{approval.kind}"),
        at=approval.requested_at,
    )
    packet = flow and flow.other_packets.get(approval.id, flow.packet)
    for first in conclusions.of_packet(packet, company).conclusions[:1] if packet else ():
        return entry._replace(text=first.text, against=first.against or first.doubtful)
    return entry


def running(flow: Flow, status: Status, company: Company) -> Entry:
    active = (company.title_of(step.role) for step in flow.steps if step.status in ("queued", "running"))
    return _of_flow(flow, company)._replace(
        status="paused" if status.paused else "",
        label=company.words("mark.comma").join(dict.fromkeys(active)),
        at=flow.created_at,
        steps=(sum(step.status in ("completed", "skipped") for step in flow.steps), len(flow.steps)),
    )


def ended(flow: Flow, company: Company) -> Entry:
    return _of_flow(flow, company)._replace(
        status="failed" if flow.failed else flow.status,
        label=costs.cost(flow.usage, company) if flow.usage.tokens and not flow.rehearsal else "",
        text=shorten(documents.why_ended(flow, company.words) or _gist(flow, company), _GIST_WIDTH),
    )


def _gist(flow: Flow, company: Company) -> str:
    """Not of work with figures that code could not check, which only its whole document marks."""
    if flow.packet or not flow.result or any(marks_of([flow.result.content], company.words)):
        return ""
    return flow.result.gist


def _of_flow(flow: Flow, company: Company) -> Entry:
    title = documents.titled(flow, company.words)
    return Entry(flow.id, title, f"/flows/{flow.id}", flow.status, at=flow.updated_at)


def held(status: Status, company: Company) -> list[ChatReply]:
    by_budget = {hold.budget: hold for hold in status.held}
    return [held_reply(hold, company)._replace(text=costs.held(hold, company)) for hold in by_budget.values()]


async def proposals(now: datetime, log: EventLog, company: Company) -> list[ChatReply]:
    unanswered = await unanswered_since(log, now - _PROPOSAL_STAYS)
    return [
        reply
        for flow in dict.fromkeys(map(flow_of_proposal, unanswered))
        for reply in await proposals_of(flow, log, company)
        if any(choice.action.target in unanswered for choice in reply.choices)
    ]
