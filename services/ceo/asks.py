"""An action that a role asks for in mid-task: review, then the chairman, then the answer that wakes it."""

from kingclaw.company.schema import REVIEWER
from proto import flow_events as fe
from proto import task_events as te
from proto.ids import approval_id
from services.ceo.draft import Draft
from services.ceo.packet import assemble_request
from services.ceo.state import Ask
from services.ceo.verdicts import rule_on


def attend(draft: Draft) -> None:
    for task, ask in draft.state.asks.items():
        if draft.state.escalation or not draft.state.runs(task):
            continue
        if ask.approval:
            _answer(draft, task, ask.approval)
        elif outcome := draft.state.outcomes.get(ask.review.task):
            _heed(draft, task, ask, outcome)


def _heed(draft: Draft, task: str, ask: Ask, outcome: te.TaskCompleted | te.TaskFailed) -> None:
    state, step = draft.state, ask.review.step
    if isinstance(outcome, te.TaskFailed):
        draft.emit(fe.ActionAnswered(task, "not_reviewed", outcome.reason))
        return
    is_review = (ask.review.role, outcome.type) == (REVIEWER, "review")
    ruling, reason = rule_on(
        outcome.output, valid=is_review, revisions=state.revisions, limit=state.plan.max_revisions
    )
    if ruling == "pass":
        packet = assemble_request(state, ask, outcome)
        approval = approval_id(state.id, len(state.approvals) + 1)
        draft.emit(fe.ApprovalRequested(approval, step, packet, packet.hash(), task, state.checks(packet)))
    elif ruling == "revise":
        draft.emit(fe.ActionAnswered(task, "sent_back", reason, REVIEWER))
    else:
        draft.withdraw([step])
        draft.emit(fe.StepFailed(step, task, reason))
        draft.emit(fe.FlowEscalated(step, ruling, reason))


def _answer(draft: Draft, task: str, name: str) -> None:
    approval = draft.state.approvals[name]
    if approval.status == "revised":
        draft.emit(fe.ActionAnswered(task, "sent_back", approval.note, "chairman"))
    elif approval.status == "rejected":
        draft.emit(fe.ActionAnswered(task, "rejected", approval.note, "chairman"))
    elif approval.action == "refused":
        draft.emit(fe.ActionAnswered(task, "refused"))  # the cause is for him, and may hold what is sealed
    elif approval.settled and approval.action not in (None, "due", "attempting"):
        draft.emit(fe.ActionAnswered(task, approval.action, approval.note, "chairman", approval.detail))
