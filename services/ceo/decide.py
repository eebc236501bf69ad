"""`decide`: the events that one input causes. Pure, so a duplicate or late input is only another input."""

from collections.abc import Mapping
from typing import TypeVar

from kingclaw.company.authors import work_in
from kingclaw.errors import BadInput, Conflict, no_such, unknown
from proto import flow_events as fe
from proto import requests
from proto import task_events as te
from proto.actions import TROUBLE
from proto.events import Body
from proto.ids import step_task_of
from proto.views import Approval
from services.ceo import actions
from services.ceo.draft import Draft
from services.ceo.progress import advance, send_back
from services.ceo.state import ApprovalState, FlowState, begin, evolve
from services.ceo.steering import Steering, attach, revise, steer

Input = te.TaskCompleted | te.TaskFailed | requests.Command | Steering | actions.Report
AnyApproval = TypeVar("AnyApproval", ApprovalState, Approval)


def start(started: fe.FlowStarted) -> list[Body]:
    draft = Draft(begin(started))
    advance(draft)
    return [started, *draft.events]


def decide(state: FlowState, message: Input) -> list[Body]:  # noqa: C901
    """Raises a KingClawError for a command that does not fit the state. An outcome never raises."""
    draft = Draft(state)
    match message:
        case te.TaskCompleted() | te.TaskFailed():
            draft.state = evolve(state, message)
            _record(draft, draft.state.outcomes[message.task])
        case requests.Decide():
            _decide_approval(draft, message)
        case actions.Attempt():
            actions.attempt(draft, message)
        case actions.Refusal():
            actions.refuse(draft, message)
        case actions.AttemptResult():
            actions.record_result(draft, message)
        case requests.Settle():
            actions.settle(draft, message)
        case requests.Resume():
            _resume(draft, message)
        case Steering():
            steer(draft, message)
        case requests.Cancel():
            _cancel(draft, message)
        case requests.Supersede():
            _supersede(draft, message)
        case requests.CancelTask():
            _cancel_task(draft, message)
    advance(draft)
    return draft.events


def _running_step(state: FlowState, task: str) -> str | None:
    return next((name for name, s in state.steps.items() if s.status == "running" and s.task == task), None)


def _record(draft: Draft, outcome: te.TaskCompleted | te.TaskFailed) -> None:
    step = _running_step(draft.state, outcome.task)
    if step is None:
        return  # a duplicate, an earlier attempt, or the answer to a question
    if isinstance(outcome, te.TaskFailed):
        draft.emit(fe.StepFailed(step, outcome.task, outcome.reason))
    else:
        draft.emit(fe.StepCompleted(step, outcome.task))


def pending_approval(approvals: Mapping[str, AnyApproval], request: requests.Decide) -> AnyApproval:
    """The one that the request is about, if it can still be decided."""
    approval = approvals.get(request.id)
    pending = [name for name, other in approvals.items() if other.status == "pending"]
    hint = f"; this flow waits on {pending[0]}" if pending else ""
    if approval is None:
        raise no_such("approval", request.id, hint)
    if approval.status != "pending":
        raise Conflict(f"approval {request.id} is already {approval.status}; nothing was changed{hint}")
    if request.hash not in (None, approval.hash):
        raise Conflict(f"that is not the hash of the packet in approval {request.id}; nothing was changed")
    return approval


def _decide_approval(draft: Draft, request: requests.Decide) -> None:
    approval = pending_approval(draft.state.approvals, request)

    def record(decision: fe.Decision, note: str) -> None:
        draft.emit(fe.ApprovalDecided(request.id, decision, approval.hash, request.by, note))

    match request:
        case requests.Approve():
            record("approved", request.note)
            actions.release(draft, request.id)
            attach(draft, request.files)
        # A role that asked is told, and its task goes on.
        case requests.Reject() if approval.asked_by:
            record("rejected", request.reason)
            attach(draft, request.files)
        case requests.Revise() if approval.asked_by:
            if _roles(request) - {asker := draft.state.plan.step(approval.step).role}:
                raise BadInput(f"this request can go back only to {asker}, who made it")
            record("revised", request.note)
            if request.files:  # a task is shown its files when it starts
                steer(draft, Steering(request.by, request.note, request.files, redo=(approval.step,)))
        case requests.Reject():
            record("rejected", request.reason)
            attach(draft, request.files, last=True)
            draft.end(fe.FlowEnded("rejected", request.reason, request.by))
        case requests.Revise():
            steps = _steps_to_revise(draft.state, approval.step, _roles(request))
            record("revised", request.note)
            revise(draft, steps, request.note)
            attach(draft, request.files)


def _roles(request: requests.Revise) -> set[str]:
    return {*filter(None, [request.role, *request.also])}


def _steps_to_revise(state: FlowState, approve_step: str, roles: set[str]) -> list[str]:
    approve = state.plan.step(approve_step).approve
    assert approve is not None
    if not approve.revise:
        raise Conflict("no role wrote this packet, so it can only be approved or rejected")
    if not roles:
        return [approve.revise]
    work = work_in(state.plan.upstream(approve_step))
    if strangers := roles - (authors := {step.role for step in work}):
        raise BadInput(unknown("author of this packet", min(strangers), authors))
    return [step.id for step in work if step.role in roles]


def _resume(draft: Draft, request: requests.Resume) -> None:
    state = draft.state
    if state.escalation is None:
        for name, approval in state.approvals.items():
            if approval.action in TROUBLE and not approval.dismissed:
                ways = "dismiss" if approval.checked else "retry or dismiss"
                raise Conflict(f"the action of {name} is {approval.action}; {ways} that approval")
        raise Conflict(f"flow {state.id} is {state.ended or 'not escalated'}, so there is nothing to resume")
    # Resuming never waves work through: what a review stopped is done again, and reviewed again.
    step = state.plan.step(state.escalation.step)
    if review := state.objection(step):
        send_back(draft, step, review)
    if failed := [name for name, other in draft.state.steps.items() if other.status == "failed"]:
        draft.emit(fe.StepsReset(tuple(failed)))
    draft.emit(fe.FlowResumed(request.by, request.note.strip()))
    attach(draft, request.files)


def _cancel(draft: Draft, request: requests.Cancel) -> None:
    if draft.state.ended is None:
        draft.end(fe.FlowEnded("cancelled", request.reason, request.by))
    elif draft.state.ended != "cancelled":
        raise Conflict(f"flow {draft.state.id} is already {draft.state.ended}")


def _supersede(draft: Draft, request: requests.Supersede) -> None:
    """If he has decided or resumed it meanwhile, that stands."""
    state = draft.state
    if request.outlived:
        if not (state.ended or state.escalation or state.approvals):
            draft.end(
                fe.FlowEnded("superseded", request.outlived, request.by, dropped=True, quiet=request.quiet)
            )
    elif state.escalation:
        draft.end(fe.FlowEnded("superseded", state.escalation.reason, request.by, failed=True))
    elif any(approval.status == "pending" for approval in state.approvals.values()):
        draft.end(fe.FlowEnded("superseded", f"→ {request.newer}" if request.newer else "", request.by))


def _cancel_task(draft: Draft, request: requests.CancelTask) -> None:
    task = step_task_of(request.id)
    step = _running_step(draft.state, task)
    if step is None or request.id in draft.state.outcomes:
        raise Conflict(f"task {request.id} has already ended")
    if draft.state.tasks_started == 1:
        draft.end(fe.FlowEnded("cancelled", by=request.by))  # there is no other work to keep
    else:
        draft.withdraw([step])
        draft.emit(fe.StepFailed(step, task, f"cancelled by {request.by}"))
