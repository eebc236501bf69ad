"""What a flow does by itself: joins, verdicts, revisions, calling the chairman, and ending."""

from typing import Any

from proto import flow_events as fe
from proto.ids import approval_id, task_id
from proto.plan import Step
from proto.work import Assignment, Feedback
from services.ceo.asks import attend
from services.ceo.draft import Draft
from services.ceo.packet import assemble
from services.ceo.state import FlowState
from services.ceo.verdicts import rule_on


def advance(draft: Draft) -> None:
    """Do all that the state now calls for. While the chairman is needed, nothing new starts."""
    if draft.state.ended or draft.state.escalation:
        return
    attend(draft)
    if draft.state.escalation is not None:
        return
    plan = draft.state.plan
    for step in plan.steps:
        if review := draft.state.objection(step):
            _heed(draft, step, review)
        elif draft.state.steps[step.id].status == "failed":
            _give_up(draft, step)
        if draft.state.escalation or draft.state.ended:
            return

    _conclude_discussions(draft)
    if ending := _ending(draft.state):
        draft.end(ending)
        return
    for step in plan.steps:
        if draft.state.steps[step.id].status == "pending" and all(map(draft.state.cleared, step.after)):
            _start(draft, step)


def send_back(draft: Draft, step: Step, review: dict[str, Any]) -> None:
    """Return reviewed work to its author. If the review singles out nobody, the review itself is repeated."""
    named = _named(draft.state, step, review) or (list(step.reviews) if len(step.reviews) == 1 else [])
    if named:
        role = draft.state.plan.step(named[0]).role
        draft.redo(named, Feedback(step.role, role, tuple(review.get("findings", ()))))
    else:
        draft.redo([step.id])


def _heed(draft: Draft, step: Step, review: dict[str, Any]) -> None:
    state = draft.state
    names_author = bool(_named(state, step, review))
    ruling, reason = rule_on(
        review, valid=names_author, revisions=state.revisions, limit=state.plan.max_revisions
    )
    if ruling == "revise":
        send_back(draft, step, review)
    elif ruling != "pass":
        draft.emit(fe.FlowEscalated(step.id, ruling, reason))


def _give_up(draft: Draft, step: Step) -> None:
    failure = draft.state.steps[step.id].failure
    # In a conversation he is there to ask again, so there is nothing to keep open.
    if draft.state.conversation or draft.state.quiet:
        draft.end(fe.FlowEnded("cancelled", failure, failed=True))
    else:
        draft.emit(fe.FlowEscalated(step.id, "failed", failure))


def _named(state: FlowState, step: Step, review: dict[str, Any]) -> list[str]:
    return [name for name in step.judges if state.plan.step(name).role == review.get("role")]


def _conclude_discussions(draft: Draft) -> None:
    state = draft.state
    for talk in state.plan.discussions:
        if talk.id not in state.concluded and all(map(state.cleared, talk.turns)):
            tasks = {turn: state.steps[turn].task or "" for turn in talk.turns}
            draft.emit(
                fe.DiscussionConcluded(talk.id, talk.topic, (*tasks.values(),), tasks[talk.conclusion])
            )


def _ending(state: FlowState) -> fe.FlowEnded | None:
    for step in state.plan.steps:
        if (when := step.end_when) and state.cleared(step.id):
            output = state.output(when.step)
            if output and output.content.get(when.field) == when.equals:
                return fe.FlowEnded("completed", when.reason, result=output)
    if all(map(state.cleared, state.steps)):
        return fe.FlowEnded(
            "completed", result=state.output(state.plan.result) if state.plan.result else None
        )
    return None


def _start(draft: Draft, step: Step) -> None:
    state = draft.state
    if step.kind == "approve":
        packet = assemble(state, step)
        approval = approval_id(state.id, len(state.approvals) + 1)
        checked, can_revise = state.checks(packet), bool(step.approve and step.approve.revise)
        draft.emit(fe.ApprovalRequested(approval, step.id, packet, packet.hash(), None, checked, can_revise))
        return
    outputs = [state.output(earlier.id) for earlier in state.plan.upstream(step.id) if not earlier.sealed]
    assignment = Assignment(
        task=task_id(state.id, state.tasks_started + 1),
        role=step.role,
        kind="call" if step.filled and not state.steps[step.id].previous else step.kind,
        step=step.id,
        text=step.task,
        inputs=tuple(output.task for output in outputs if output),
        previous=state.steps[step.id].previous,
        feedback=state.steps[step.id].feedback,
        overtaken=state.steps[step.id].overtaken,
        guidance=state.guidance,
        conversation=state.conversation,
    )
    draft.emit(fe.StepStarted(assignment))
