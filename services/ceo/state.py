"""A flow's state, and `evolve`: what each event does to it."""

from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from proto import flow_events as fe
from proto import task_events as te
from proto.events import Body
from proto.plan import CHAT, FileRef, Plan, Step
from proto.views import ApprovalStatus
from proto.work import Feedback, Output


class StepState(msgspec.Struct, frozen=True):
    status: Literal["pending", "running", "done", "failed"] = "pending"
    task: str | None = None  # of the present attempt
    previous: str | None = None
    feedback: tuple[Feedback, ...] = ()
    overtaken: tuple[str, ...] = ()
    failure: str = ""


class ApprovalState(msgspec.Struct, frozen=True):
    step: str
    hash: str
    status: ApprovalStatus = "pending"


class FlowState(msgspec.Struct, frozen=True):
    id: str
    plan: Plan
    params: dict[str, str]
    files: dict[str, FileRef]
    rehearsal: bool
    steps: dict[str, StepState]
    conversation: str | None = None  # if this flow is one of its turns
    quiet: bool = False
    # How tasks ended, late and stale ones too. One counts only once its step is `done` with it.
    outcomes: dict[str, te.TaskCompleted | te.TaskFailed] = msgspec.field(default_factory=dict)
    approvals: dict[str, ApprovalState] = msgspec.field(default_factory=dict)
    tasks_started: int = 0
    revisions: int = 0  # since the chairman last gave guidance
    history: tuple[Feedback, ...] = ()
    blocks: tuple[str, ...] = ()
    guidance: tuple[str, ...] = ()
    concluded: frozenset[str] = frozenset()
    escalation: fe.FlowEscalated | None = None
    ended: fe.EndStatus | None = None

    def output(self, step_id: str) -> Output | None:
        step = self.steps[step_id]
        outcome = self.outcomes.get(step.task or "")
        if step.status == "done" and isinstance(outcome, te.TaskCompleted):
            return Output(outcome.task, outcome.type, outcome.output)
        return None

    def objection(self, step: Step) -> dict[str, Any] | None:
        """The review that this step gave, if it is anything but a pass."""
        output = self.output(step.id) if step.kind == "review" else None
        return output.content if output and output.content.get("verdict") != "pass" else None

    def cleared(self, step_id: str) -> bool:
        return self.steps[step_id].status == "done" and self.objection(self.plan.step(step_id)) is None


def begin(started: fe.FlowStarted) -> FlowState:
    steps = {step.id: StepState() for step in started.plan.steps}
    conversation = started.origin.conversation if started.origin and started.plan.order == CHAT else None
    quiet = bool(started.unattended and started.unattended.quiet)
    return FlowState(
        started.flow,
        started.plan,
        started.params,
        started.files,
        started.rehearsal,
        steps,
        conversation,
        quiet,
    )


def evolve(state: FlowState, event: Body | None) -> FlowState:
    match event:
        case te.TaskCompleted() | te.TaskFailed():
            return replace(state, outcomes={event.task: event} | state.outcomes)
        case fe.StepStarted(assignment=given):
            state = _step(state, given.step, status="running", task=given.task)
            return replace(state, tasks_started=state.tasks_started + 1)
        case fe.StepCompleted():
            return _step(state, event.step, status="done")
        case fe.StepFailed():
            return _step(state, event.step, status="failed", failure=event.reason)
        case fe.StepWithdrawn():
            return _step(state, event.step, status="pending")
        case fe.StepsReset():
            return _reset(state, event)
        case fe.DiscussionConcluded():
            return replace(state, concluded=state.concluded | {event.discussion})
        case fe.ApprovalRequested():
            state = _step(state, event.step, status="running")
            return replace(
                state, approvals=state.approvals | {event.approval: ApprovalState(event.step, event.hash)}
            )
        case fe.ApprovalDecided():
            return _close(state, event.approval, event.decision)
        case fe.ApprovalWithdrawn():
            return _close(state, event.approval, event.status)
        case fe.FlowEscalated(cause="blocked"):
            return replace(state, escalation=event, blocks=(*state.blocks, event.reason))
        case fe.FlowEscalated():
            return replace(state, escalation=event)
        case fe.FlowResumed(note=note) if note:
            return replace(state, escalation=None, revisions=0, guidance=(*state.guidance, note))
        case fe.FlowResumed():
            return replace(state, escalation=None)
        case fe.FlowEnded():
            return replace(state, ended=event.status, escalation=None)
    return state


def _step(state: FlowState, step_id: str, **changes: object) -> FlowState:
    return replace(state, steps=state.steps | {step_id: replace(state.steps[step_id], **changes)})


def _close(state: FlowState, approval_id: str, status: ApprovalStatus) -> FlowState:
    approval = replace(state.approvals[approval_id], status=status)
    state = _step(state, approval.step, status="done" if status == "approved" else "pending")
    return replace(state, approvals=state.approvals | {approval_id: approval})


def _reset(state: FlowState, event: fe.StepsReset) -> FlowState:
    news = (event.feedback,) if event.feedback else ()
    work = {name: state.output(name) for name in event.steps if state.plan.step(name).kind == "spawn"}
    for step_id in event.steps:
        step = state.steps[step_id]
        if event.feedback:
            sent_back = state.plan.step(step_id).role == event.feedback.role and step_id in work
            others = (output.task for name, output in work.items() if output and name != step_id)
            state = _step(state, step_id, overtaken=tuple(others) if sent_back else ())
        previous = step.task if step.status == "done" else step.previous
        # A step with no earlier work has nothing to revise: it will simply see the new upstream work.
        feedback = step.feedback + news if previous else ()
        state = _step(state, step_id, status="pending", task=None, previous=previous, feedback=feedback)
    reopened = {talk.id for talk in state.plan.discussions if set(talk.turns) & set(event.steps)}
    return replace(
        state,
        revisions=state.revisions + len(news),
        history=state.history + news,
        concluded=state.concluded - reopened,
    )
