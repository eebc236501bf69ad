"""What is said once when something happens in a flow."""

from collections.abc import Sequence
from dataclasses import replace

import msgspec

from kingclaw.channels.chat.replies import replies_to_end
from kingclaw.channels.notices import work
from kingclaw.channels.notices.company import conversation_of, decision, problem
from kingclaw.channels.notices.kinds import ActionOutcome, ChatAnswer, Notice, Started, Tone, Waiting
from kingclaw.company.company import Company
from kingclaw.company.schema import CEO
from kingclaw.platform.log.store import EventLog
from kingclaw.present import actions, documents, overview
from kingclaw.views.dossier import Dossier
from kingclaw.views.stops import reason_by
from proto import flow_events as fe
from proto.deliverables import NOTHING
from proto.events import Event
from proto.views import Flow
from proto.work import Feedback

# What a silent job keeps to itself.
_OF_WORK = (fe.StepCompleted, fe.StepsReset, fe.DiscussionConcluded)
_HIS_TO_KNOW: dict[str, Tone] = {"refused": "bad", "handed_over": "warning"}


async def flow_news(event: Event, dossier: Dossier, log: EventLog, company: Company) -> Sequence[Notice]:
    flow, words = dossier.view, company.words
    title = documents.titled(flow, words)
    if flow.unattended and flow.unattended.silent and isinstance(event.body, _OF_WORK):
        return []
    match event.body:
        case fe.FlowStarted() if not flow.is_turn:
            return [Started(key=f"started:{flow.id}", origin=conversation_of(flow), flow=flow, title=title)]
        case fe.StepCompleted(task=task):
            return work.finished(event, task, dossier, company)
        case fe.StepsReset(feedback=feedback) if feedback and feedback.author in company.roles:
            return [_sent_back(event, feedback, dossier, company)]
        case fe.DiscussionConcluded() as concluded:
            return work.minutes(event, concluded, dossier, company)
        case fe.ApprovalRequested():
            return [_waiting(event, flow, "awaiting_approval", company)]
        case fe.FlowEscalated() as raised:
            return [_escalated(event, raised, dossier, company), _waiting(event, flow, "escalated", company)]
        case fe.FlowEnded(dropped=True, quiet=quiet):
            return [] if quiet else [_dropped(flow, company)]
        case fe.FlowEnded():
            return [
                *await _cancelled(event, flow, log, company),
                *await _answers(event, dossier, log, company),
            ]
    return [*_decisions(event, flow, company), *work.approved_copy(event, dossier, company)]


def _decisions(event: Event, flow: Flow, company: Company) -> list[Notice]:
    words, approvals = company.words, {approval.id: approval for approval in flow.approvals}
    title = documents.titled(flow, words)
    match event.body:
        case fe.ApprovalDecided(approval=name, note=note):
            heading, _, action = overview.decided(approvals[name], company).partition("\n")
            if approvals[name].connector or approvals[name].checked:
                action = ""  # its outcome is a notice of its own
            return [decision(event, company, heading, f"{note}\n{action}", flow)]
        case fe.ActionEnded(approval=name, outcome=outcome, detail=detail):
            then = msgspec.structs.replace(approvals[name], action=outcome, detail=detail)
            heading = f"{words(f'action.heading_{outcome}')} · {title}"
            entry = decision(
                event, company, heading, "\n".join(actions.outcome(then, company, technical=False)), flow
            )
            entry = replace(entry, detail=actions.trouble_detail(then))
            if outcome in _HIS_TO_KNOW:  # he pressed a moment ago, and must not take it for carried out
                place = company.channels.routes.approvals
                entry = replace(entry, place=place, role=CEO, urgent=True, tone=_HIS_TO_KNOW[outcome])
            notice = ActionOutcome(**vars(entry), approval=approvals[name])
            return [replace(notice, origin=conversation_of(flow), keeps_place=True)]
        case fe.FlowResumed(note=note):
            return [decision(event, company, words("chat.resumed", title=title), note, flow)]
        case fe.FlowSteered(note=note):
            return [decision(event, company, words("steering.done", title=title), note, flow)]
    return []


def _sent_back(event: Event, feedback: Feedback, dossier: Dossier, company: Company) -> Notice:
    flow = dossier.view
    return Notice(
        key=f"revision:{event.id}",
        place=company.channel_of(feedback.role),
        role=feedback.author,
        flow=flow,
        title=company.words("notice.sent_back", title=documents.titled(flow, company.words)),
        text=work.objection(documents.revision(feedback, company), event, dossier, company),
        tone="warning",
    )


def _waiting(event: Event, flow: Flow, status: str, company: Company) -> Waiting:
    return Waiting(
        key=f"pointer:{event.id}",
        origin=flow.origin,
        due=flow.status == status,
        flow=flow,
        title=documents.titled(flow, company.words),
        text=company.words(f"status.{status}"),
        asked_in=company.channels.routes.approvals,
    )


def _escalated(event: Event, raised: fe.FlowEscalated, dossier: Dossier, company: Company) -> Notice:
    flow, words, failed = dossier.view, company.words, raised.cause == "failed"
    role = dossier.started.plan.step(raised.step).role if failed else CEO
    text, detail = documents.escalation_and_detail(flow, raised, words)
    if failed and flow.unattended:
        text += f"\n{words('cron.fails_quietly')}"
    title = documents.titled(flow, words)
    return replace(
        problem(f"error:{event.id}", text, company, role=role, flow=flow, title=title), detail=detail
    )


def _dropped(flow: Flow, company: Company) -> Notice:
    """One briefing may have set off a flow for each of many subjects, and those share a notice."""
    key = f"dropped:{(flow.unattended and flow.unattended.trigger) or flow.id}"
    text = company.words("jobs.dropped", title=documents.titled(flow, company.words), reason=flow.reason)
    return problem(key, text, company, flow=flow, tone="warning")


async def _cancelled(event: Event, flow: Flow, log: EventLog, company: Company) -> list[Notice]:
    ended, words = event.body, company.words
    assert isinstance(ended, fe.FlowEnded)
    if ended.status != "cancelled":
        return []
    if not flow.is_turn:
        if ended.failed:
            return []  # he was called for it, or for the first of a row of such failures
        stopped = words("chat.cancelled", title=documents.titled(flow, words))
        role, reason = await reason_by(log, company, event), ended.reason
        if role and reason:  # or the record would have them as his words
            reason = company.title_of(role) + words("mark.colon") + reason
        return [decision(event, company, stopped, reason, flow)]
    if ended.by is not None:
        return []
    cause = documents.failure(flow.tasks[0], ended.reason, words)
    # One broken key fails every message, and once a day is enough to say so.
    key = f"error:turn:{flow.tasks[0].error_code}:{company.today}"
    return [replace(problem(key, cause, company, role=flow.steps[0].role, flow=flow), detail=ended.reason)]


async def _answers(event: Event, dossier: Dossier, log: EventLog, company: Company) -> list[ChatAnswer]:
    flow = dossier.view
    if flow.origin is None or _says_nothing(flow):
        return []
    # The inputs of a job's run are its last result.
    about = dossier.started.about or (None if flow.unattended else next(iter(dossier.started.inputs), None))
    # Under the key of its report, which has gone to this conversation, an outbox does not post it again.
    once = work.key_of(flow.result.task) if flow.result and work.only_in_chat(flow) else None
    return [
        ChatAnswer(
            key=once if once and reply.document else f"answer:{flow.id}:{number}",
            origin=conversation_of(flow) if number else flow.origin,
            role=reply.role,
            flow=flow,
            urgent=bool(reply.document) and work.is_watched(flow),
            reply=reply,
            about=about,
        )
        for number, reply in enumerate(await replies_to_end(event, dossier, log, company))
    ]


def _says_nothing(flow: Flow) -> bool:
    is_silent = flow.unattended is not None and flow.unattended.silent
    return is_silent or (flow.result is not None and flow.result.type == NOTHING)
