"""A flow's state, and `evolve`: what each event does to it."""

from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from proto import flow_events as fe
from proto import task_events as te
from proto.actions import ActionRequest, ActionStatus, Outcome
from proto.events import Body
from proto.plan import CHAIRMAN, CHAT, FileRef, Plan, Step
from proto.views import ApprovalStatus
from proto.work import Assignment, Feedback, Output, Packet

RESTORED = "a backup was restored"


class StepState(msgspec.Struct, frozen=True):
    status: Literal["pending", "running", "done", "failed"] = "pending"
    task: str | None = None  # of the present attempt
    previous: str | None = None
    feedback: tuple[Feedback, ...] = ()
    overtaken: tuple[str, ...] = ()
    failure: str = ""
    approval: str | None = None  # that an `approve` step waits on


class ApprovalState(msgspec.Struct, frozen=True):
    step: str
    hash: str
    packet: Packet
    asked_by: str | None = None
    checked: bool = False
    status: ApprovalStatus = "pending"
    note: str = ""
    action: ActionStatus | None = None
    attempts: int = 0
    outcome: Outcome | None = None  # the last that was recorded
    detail: str = ""
    dismissed: bool = False

    @property
    def settled(self) -> bool:
        """Approved, and nothing more will be done about it."""
        return self.action in ("handed_over", "done") or self.dismissed


class Ask(msgspec.Struct, frozen=True):
    request: ActionRequest
    review: Assignment
    approval: str | None = None


class FlowState(msgspec.Struct, frozen=True):
    id: str
    plan: Plan
    params: dict[str, str]
    files: dict[str, FileRef]
    rehearsal: bool
    steps: dict[str, StepState]
    conversation: str | None = None  # if this flow is one of its turns
    quiet: bool = False
    trial: bool = False
    connectors: dict[str, str] = msgspec.field(default_factory=dict)
    asks: dict[str, Ask] = msgspec.field(default_factory=dict)  # by the task that waits
    # How tasks ended, late and stale ones too. One counts only once its step is `done` with it.
    outcomes: dict[str, te.TaskCompleted | te.TaskFailed] = msgspec.field(default_factory=dict)
    approvals: dict[str, ApprovalState] = msgspec.field(default_factory=dict)
    tasks_started: int = 0
    revisions: int = 0  # since the chairman last gave guidance
    history: tuple[Feedback, ...] = ()  # the revisions that the next packet lists
    blocks: tuple[str, ...] = ()
    guidance: tuple[str, ...] = ()
    relayed: frozenset[str] = frozenset()  # the turns whose words a role has passed on
    concluded: frozenset[str] = frozenset()
    escalation: fe.FlowEscalated | None = None
    ended: fe.EndStatus | None = None
    restored: bool = False  # it was open in a backup, and may have gone further since

    def output(self, step_id: str) -> Output | None:
        step = self.steps[step_id]
        outcome = self.outcomes.get(step.task or "")
        if step.status == "done" and isinstance(outcome, te.TaskCompleted):
            return Output(outcome.task, outcome.type, outcome.output)
        return None

    def runs(self, task: str) -> bool:
        return any(step.status == "running" and step.task == task for step in self.steps.values())

    def awaits(self, name: str) -> bool:
        """Whether the step or task that this approval is for still waits on it."""
        approval = self.approvals[name]
        if approval.asked_by:
            ask = self.asks.get(approval.asked_by)
            return ask is not None and ask.approval == name and self.runs(approval.asked_by)
        return self.ended is None and self.steps[approval.step].approval == name

    def checks(self, packet: Packet) -> bool:
        """A trial leads to no action, so no team is asked to commit anything to it."""
        return self.plan.checks(packet.kind) and not self.trial

    def objection(self, step: Step) -> dict[str, Any] | None:
        """The review that this step gave, if it is anything but a pass, or what code found in its work."""
        if (back := step.back_when) and (work := self.output(step.id)):
            findings, role = work.content.get(back.field), self.plan.step(back.step).role
            return {"verdict": "revise", "role": role, "findings": findings} if findings else None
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
        started.trial,
        started.connectors,
    )


def evolve(state: FlowState, event: Body | None) -> FlowState:  # noqa: C901
    match event:
        case te.TaskCompleted() | te.TaskFailed():
            return replace(state, outcomes={event.task: event} | state.outcomes)
        case fe.StepStarted(assignment=assignment):
            state = _step(state, assignment.step, status="running", task=assignment.task)
            return replace(state, tasks_started=state.tasks_started + 1)
        case fe.StepCompleted():
            return _step(state, event.step, status="done")
        case fe.StepFailed():
            return _step(state, event.step, status="failed", failure=event.reason)
        case fe.StepWithdrawn() if event.step:
            return _step(state, event.step, status="pending")
        case fe.StepsReset():
            return _reset(state, event)
        case fe.DiscussionConcluded():
            return replace(state, concluded=state.concluded | {event.discussion})
        case te.QuestionAsked(assignment=review, action=request) if request and review.asked_by:
            return replace(state, asks=state.asks | {review.asked_by: Ask(request, review)})
        case fe.ApprovalRequested():
            return _open(state, event)
        case fe.ApprovalDecided():
            return _decided(state, event)
        case fe.ApprovalWithdrawn():
            return _approval(state, event.approval, status=event.status)
        case fe.ApprovalHandedOver():
            return _approval(state, event.approval, action="handed_over")
        case fe.ActionDue():
            return _approval(state, event.approval, action="due")
        case fe.ActionAttempted():
            return _approval(state, event.approval, action="attempting", attempts=event.attempt, detail="")
        case fe.ActionEnded():
            return _approval(
                state, event.approval, action=event.outcome, outcome=event.outcome, detail=event.detail
            )
        case fe.ActionDismissed():
            return _approval(state, event.approval, dismissed=True)
        case fe.FlowRestored():  # what was due in the backup may have been sent since
            for name in [name for name, approval in state.approvals.items() if approval.action == "due"]:
                state = _approval(state, name, action="attempting", detail=RESTORED)
            return replace(state, restored=True)
        case fe.ActionAnswered():
            return _answered(state, event)
        case fe.FlowEscalated(cause="blocked"):
            return replace(state, escalation=event, blocks=(*state.blocks, event.reason))
        case fe.FlowEscalated():
            return replace(state, escalation=event)
        case fe.FlowResumed(note=note) if note:
            return replace(state, escalation=None, revisions=0, guidance=(*state.guidance, note))
        case fe.FlowResumed():
            return replace(state, escalation=None)
        case fe.FlowSteered(note=note, turns=turns):
            return replace(state, guidance=(*state.guidance, note), relayed=state.relayed.union(turns))
        case fe.FilesAdded():
            return replace(state, files=state.files | event.files)
        case fe.FlowEnded():
            return replace(state, ended=event.status, escalation=None)
    return state


def _step(state: FlowState, step_id: str, **changes: object) -> FlowState:
    return replace(state, steps=state.steps | {step_id: replace(state.steps[step_id], **changes)})


def _open(state: FlowState, event: fe.ApprovalRequested) -> FlowState:
    if task := event.asked_by:
        state = replace(state, asks=state.asks | {task: replace(state.asks[task], approval=event.approval)})
    else:
        state = _step(state, event.step, status="running", approval=event.approval)
    approval = ApprovalState(event.step, event.hash, event.packet, task, event.checked)
    return replace(state, approvals=state.approvals | {event.approval: approval})


def _approval(state: FlowState, name: str, **changes: object) -> FlowState:
    approval = replace(state.approvals[name], **changes)
    if state.steps[approval.step].approval == name and (approval.settled or approval.status != "approved"):
        state = _step(state, approval.step, status="done" if approval.settled else "pending", approval=None)
    return replace(state, approvals=state.approvals | {name: approval})


def _decided(state: FlowState, event: fe.ApprovalDecided) -> FlowState:
    if event.decision == "revised" and not state.approvals[event.approval].asked_by:
        # What reviewers had asked for was settled in the packet that he has now read.
        state = replace(state, history=tuple(each for each in state.history if each.author == CHAIRMAN))
    return _approval(state, event.approval, status=event.decision, note=event.note)


def _answered(state: FlowState, event: fe.ActionAnswered) -> FlowState:
    if event.reply == "sent_back":
        role = state.plan.step(state.asks[event.task].review.step).role
        feedback = Feedback(event.author or "", role, (event.note,))
        state = replace(state, revisions=state.revisions + 1, history=(*state.history, feedback))
    return replace(state, asks={task: ask for task, ask in state.asks.items() if task != event.task})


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
        state = _step(
            state, step_id, status="pending", task=None, approval=None, previous=previous, feedback=feedback
        )
    reopened = {talk.id for talk in state.plan.discussions if set(talk.turns) & set(event.steps)}
    history = state.history
    if event.feedback and event.feedback.author == CHAIRMAN:  # remarks on the work that he has replaced
        replaced = {step.role for step in map(state.plan.step, event.steps) if step.kind != "review"}
        history = tuple(
            each
            for each in history
            if each.role not in replaced or (event.continues and each.notes == event.feedback.notes)
        )
    return replace(
        state,
        revisions=state.revisions + (0 if event.continues else len(news)),
        history=history + news,
        concluded=state.concluded - reopened,
    )
