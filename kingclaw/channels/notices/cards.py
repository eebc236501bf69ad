"""Notices that show the present state, and change with it: progress, packets, escalations, failed actions.

A card is due while its matter is open, or `even_if_over`.
"""

from collections.abc import AsyncIterator
from dataclasses import replace

import msgspec

from kingclaw.channels.chat.actions import Action, Choice, Verb
from kingclaw.channels.notices.company import conversation_of
from kingclaw.channels.notices.kinds import ActionCard, Card, EscalationCard, PacketCard, Progress, Tone
from kingclaw.channels.notices.work import objection
from kingclaw.company.company import Company
from kingclaw.lib.parts import Paragraph, Section
from kingclaw.platform.log.store import EventLog
from kingclaw.present import actions, brief, conclusions, documents, outages
from kingclaw.present.costs import cost, usage
from kingclaw.present.outputs import Picture, picture_of
from kingclaw.present.overview import MARKS
from kingclaw.present.shorten import shorten
from kingclaw.views.approval_jobs import would_replace
from kingclaw.views.budgets import hold_of, with_spend
from kingclaw.views.company import is_paused
from kingclaw.views.dossier import Dossier
from kingclaw.views.outages import wait_of
from proto import flow_events as fe
from proto.actions import TROUBLE
from proto.attachments import attachments_of
from proto.events import Event
from proto.views import Approval, Flow
from proto.work import Packet, Usage

_TONES: dict[str, Tone] = {
    "running": "info",
    "pending": "warning",
    "awaiting_approval": "warning",
    "completed": "good",
    "approved": "good",
    "escalated": "bad",
    "rejected": "bad",
}
_UNCLEARED: dict[str | None, tuple[str, Tone]] = {
    "due": ("⏳", "info"),
    "refused": ("⛔", "bad"),
    "cancelled": ("⏹️", "quiet"),
}


def approval_key(approval: str) -> str:
    return f"approval:{approval}"


async def progress(flow: Flow, log: EventLog, company: Company, *, even_if_over: bool = False) -> list[Card]:
    """The flow's card, if it has one."""
    if flow.is_turn or flow.order == "send":
        return []
    if flow.unattended and not (flow.unattended.trigger and flow.usage.calls):
        return []  # a job's result says enough, and a check that finds nothing is no news
    words, title = company.words, documents.titled(flow, company.words)
    [spent] = (each.usage for each in await with_spend(log, [flow]))
    status = await _status(flow, log)
    waits = await wait_of(log, flow.id) if status == "running" else None
    card = Progress(
        key=f"progress:{flow.id}",
        place=company.channels.routes.dashboard,
        origin=conversation_of(flow),
        due=flow.is_open or even_if_over,
        flow=flow,
        title=words("notice.discussion", topic=title) if flow.order == "discuss" else title,
        text=outages.work_waits(waits, words) if waits else documents.why_ended(flow, words),
        tone=_TONES.get(flow.status, "quiet"),
        state=outages.state(waits, words) if waits else words(f"status.{status}"),
        cost=_cost(spent, company),
    )
    return [card]


def _cost(spent: Usage, company: Company) -> str:
    """Tokens are the only measure of a model whose price is not known."""
    if not spent.tokens:
        return ""
    return cost(spent, company) if spent.micro_usd else usage(spent, company)


async def _status(flow: Flow, log: EventLog) -> str:
    if flow.status != "running":
        return flow.status
    if await is_paused(log):
        return "paused"
    return "held" if await hold_of(log, flow.id) else flow.status


async def requests(
    event: Event, dossier: Dossier, log: EventLog, company: Company, *, even_if_over: bool = False
) -> AsyncIterator[Card]:
    """The cards of the approvals, escalations and failed actions that the event opens or settles."""
    card: Card
    if isinstance(event.body, fe.ActionDue | fe.ActionEnded | fe.ActionDismissed | fe.FlowEnded):
        for past in dossier.events:
            if isinstance(past.body, fe.ActionEnded) and past.body.outcome in TROUBLE:
                card = action_card(past.body, dossier.view, company)
                yield replace(card, due=card.urgent or even_if_over)
    match event.body:
        case fe.ActionDue() | fe.ActionEnded() | fe.ActionDismissed() as acted:
            card = await packet_card(acted.approval, dossier, log, company)
        case fe.ApprovalRequested() | fe.ApprovalDecided() | fe.ApprovalWithdrawn() as about:
            card = await packet_card(about.approval, dossier, log, company)
        case fe.FlowEscalated() | fe.FlowResumed() | fe.FlowEnded() if raised := _raised(event, dossier):
            card = _escalation(raised, dossier, company)
        case fe.FlowRestored():
            # The old post may show a decision that the backup lacks, which he should see.
            for card in await pending_packets(dossier, log, company):
                yield replace(card, afresh=True)
            return
        case _:
            return
    opens = isinstance(event.body, fe.ApprovalRequested | fe.FlowEscalated)
    yield replace(card, due=card.urgent or (opens and even_if_over))


async def pending_packets(dossier: Dossier, log: EventLog, company: Company) -> list[PacketCard]:
    return [await packet_card(approval.id, dossier, log, company) for approval in dossier.view.pending]


async def packet_card(name: str, dossier: Dossier, log: EventLog, company: Company) -> PacketCard:
    words, approval = company.words, next(each for each in dossier.view.approvals if each.id == name)
    asked = {e.body.approval: e.body for e in dossier.events if isinstance(e.body, fe.ApprovalRequested)}
    packet, asked_on = asked[name].packet, approval.requested_at.astimezone(company.zone).date()
    pending, kind = approval.status == "pending", words(f"kind.{approval.kind}")
    whole = documents.packet_document(packet, company, asked_on, whole=True)
    replaced = await would_replace(dossier.view, approval, log, company)
    if pending:
        lines = actions.consequence(packet, company, replaced, checked=approval.checked)
        decision = Section(words("brief.if_approved"), [*map(Paragraph, lines)])
    else:
        decision = _decided(approval, company)
    asks, advice = words("packet.asks", kind=kind), conclusions.advice_against(packet, words)
    revise = Choice(words("button.revise"), Action("revise", name), takes_note=True)
    choices = (
        Choice(words("button.approve"), Action("approve", name)),
        *([revise] if approval.can_revise else []),
        Choice(words("button.reject"), Action("reject", name)),
    )
    mark, state, tone = _standing(approval, company)
    return PacketCard(
        key=approval_key(name),
        place=company.channels.routes.approvals,
        flow=dossier.view,
        title=whole.title,
        text=words("mark.aside", text=asks, aside=advice) if advice else asks,
        tone=tone,
        urgent=pending,
        choices=choices if pending else (),
        state=state,
        mark="" if pending else mark,
        approval=approval,
        kind=kind,
        brief=brief.draft(packet, company, asked_on, decision, documents.restored(approval, company)),
        whole=whole._replace(sections=[decision, *whole.sections]),
        picture=_last_picture(packet, company),
        files=tuple(attachments_of(*packet.sections.values())),
    )


def _standing(approval: Approval, company: Company) -> tuple[str, str, Tone]:
    """Its mark, state and tone. What has yet to pass its check, or has not, must not look cleared."""
    if approval.checked and approval.action in _UNCLEARED:
        mark, tone = _UNCLEARED[approval.action]
        return mark, company.words(f"action.state_{approval.action}"), tone
    status = approval.status
    return MARKS.get(status, ""), company.words(f"status.{status}"), _TONES.get(status, "quiet")


def _decided(approval: Approval, company: Company) -> Section:
    lines = [
        company.moment(approval.decided_at) if approval.decided_at else "",
        *(
            shorten(line, 200)
            for line in [approval.note, *actions.outcome(approval, company, technical=False)]
        ),
    ]
    mark, state, _ = _standing(approval, company)
    return Section(f"{mark} {state}", [Paragraph(line) for line in lines if line])


def _raised(event: Event, dossier: Dossier) -> Event | None:
    """The flow's latest escalation as of this event."""
    so_far = (each for each in reversed(dossier.events) if each.position <= event.position)
    return next((each for each in so_far if each.type == fe.FlowEscalated.TYPE), None)


def _escalation(raised: Event, dossier: Dossier, company: Company) -> EscalationCard:
    assert isinstance(raised.body, fe.FlowEscalated)
    flow, words = dossier.view, company.words
    cause, detail = documents.escalation_and_detail(flow, raised.body, words)
    card = EscalationCard(
        key=f"escalation:{raised.id}",
        place=company.channels.routes.approvals,
        flow=flow,
        title=words("notice.needs_you", title=documents.titled(flow, words)),
        text=cause if raised.body.cause == "failed" else objection(cause, raised, dossier, company),
        detail=detail,
        tone="quiet",
        state=words("status.escalated"),
    )
    for later in (event.body for event in dossier.events if event.position > raised.position):
        if isinstance(later, fe.FlowResumed):
            return replace(card, mark="▶️", state=words("notice.resumed"), note=later.note)
        if isinstance(later, fe.FlowEnded):
            return replace(card, mark=MARKS[later.status], state=words(f"status.{later.status}"))
    choices = (
        Choice(words("button.guide"), Action("resume", flow.id), takes_note=True),
        Choice(words("button.abandon"), Action("cancel", flow.id)),
    )
    return replace(card, tone="bad", urgent=True, choices=choices)


def action_card(ended: fe.ActionEnded, flow: Flow, company: Company) -> ActionCard:
    """Its choices name the attempt, so that a second press can never start a further one."""
    words, approval = company.words, next(each for each in flow.approvals if each.id == ended.approval)
    latest = approval.attempts == ended.attempt and approval.action != "due"
    waits = latest and approval.in_trouble
    then = msgspec.structs.replace(
        approval, action=ended.outcome, detail=ended.detail, attempts=ended.attempt, dismissed=False
    )
    verbs: list[Verb] = ["retry", "dismiss"] if flow.is_open else ["dismiss"]
    labels = {verb: words(f"button.{verb}") for verb in verbs}
    if approval.checked:
        labels = {"dismiss": words("action.acknowledge")}
    choices = [Choice(label, Action(v, f"{approval.id}#{ended.attempt}")) for v, label in labels.items()]
    return ActionCard(
        key=f"action:{approval.id}:{ended.attempt}",
        place=company.channels.routes.approvals,
        flow=flow,
        title=documents.titled(approval, words),
        text="\n".join(actions.attempt(approval if latest else then, words, technical=False)),
        detail=ended.detail,
        tone="bad" if waits else "quiet",
        urgent=waits,
        choices=tuple(choices) if waits else (),
        state=words(f"action.heading_{approval.action if latest else 'retried'}"),
        approval=approval,
        kind=words(f"kind.{approval.kind}"),
    )


def _last_picture(packet: Packet, company: Company) -> Picture | None:
    pictures = (
        picture_of(packet.types[name], packet.sections[name], company) for name in reversed(packet.sections)
    )
    return next(filter(None, pictures), None)
