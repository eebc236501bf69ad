"""Folds a flow's events into its view."""

from collections.abc import Iterable

from msgspec.structs import replace

from kingclaw.errors import Unreadable
from kingclaw.views import approvals
from proto import flow_events as fe
from proto import task_events as te
from proto.events import Event, types
from proto.plan import CHAT
from proto.views import Escalation, Flow, Step, Task, TaskStatus
from proto.work import Assignment

TYPES = types(
    fe.FlowStarted,
    fe.StepStarted,
    fe.StepCompleted,
    fe.StepFailed,
    fe.StepWithdrawn,
    fe.StepsReset,
    fe.ApprovalRequested,
    fe.ApprovalDecided,
    fe.ApprovalWithdrawn,
    fe.ApprovalHandedOver,
    fe.ActionDue,
    fe.ActionAttempted,
    fe.ActionEnded,
    fe.ActionDismissed,
    fe.ActionAnswered,
    fe.FlowEscalated,
    fe.FlowResumed,
    fe.FlowRestored,
    fe.FlowEnded,
    te.TaskStarted,
    te.FileFetched,
    te.QuestionAsked,
    te.TaskCompleted,
    te.TaskFailed,
)


def fold(events: Iterable[Event], flow: Flow | None = None) -> Flow | None:
    """`flow` is changed in place. Without it, the view begins at `flow.started`."""
    steps = {step.id: step for step in flow.steps} if flow else {}
    tasks = {task.id: task for task in flow.tasks} if flow else {}
    for event in events:
        if event.type not in TYPES:
            continue
        try:
            if isinstance(event.body, fe.FlowStarted):
                flow = _start(event, event.body)
                steps = {step.id: step for step in flow.steps}
            elif flow is not None:
                _apply(flow, event, steps, tasks)
        except Exception as error:
            raise Unreadable(f"cannot read event {event.position} of flow {event.flow}: {error!r}") from error
    return flow


def copy_of(flow: Flow) -> Flow:
    """With its own copy of each part that `fold` changes in place."""
    return replace(
        flow,
        steps=[*map(replace, flow.steps)],
        tasks=[*map(replace, flow.tasks)],
        approvals=[*map(replace, flow.approvals)],
        other_packets={**flow.other_packets},
    )


def _start(event: Event, started: fe.FlowStarted) -> Flow:
    plan = started.plan
    return Flow(
        id=started.flow,
        order=plan.order,
        title=plan.title,
        status="running",
        rehearsal=event.rehearsal,
        params=started.params,
        files=started.files,
        created_at=event.at,
        updated_at=event.at,
        steps=[Step(step.id, step.title, step.kind, step.role) for step in plan.steps],
        origin=started.origin,
        root=started.root,
        trial=started.trial,
        mode=started.mode,
        unattended=started.unattended,
        said=plan.steps[0].task if plan.order == CHAT and not started.root else "",
    )


def _apply(flow: Flow, event: Event, steps: dict[str, Step], tasks: dict[str, Task]) -> None:
    flow.updated_at = event.at

    def assign(assignment: Assignment) -> None:
        flow.tasks.append(
            Task(
                assignment.task,
                flow.id,
                assignment.step,
                assignment.role,
                assignment.kind,
                event.at,
                asked_by=assignment.asked_by,
            )
        )
        tasks[assignment.task] = flow.tasks[-1]

    def end(task: Task, status: TaskStatus) -> None:
        task.status, task.ended_at = status, event.at

    match event.body:
        case fe.StepStarted(assignment=assignment):
            assign(assignment)
            step = steps[assignment.step]
            step.status, step.attempt, step.task = "queued", step.attempt + 1, assignment.task
        case te.TaskStarted(task=task_id):
            task = tasks[task_id]
            task.status = "running"
            if task.asked_by is None:
                steps[task.step].status = "running"
        case te.FileFetched(key=key, file=file):
            flow.files = {key: file} | flow.files
        case te.QuestionAsked(assignment=assignment):
            assign(assignment)
            tasks[assignment.asked_by or ""].status = "waiting"
        case te.TaskCompleted() | te.TaskFailed() as outcome:
            task = tasks[outcome.task]
            if isinstance(outcome, te.TaskFailed):
                task.error, task.error_code = outcome.reason, outcome.code
            end(task, "completed" if task.error_code is None else "failed")
            task.usage = outcome.usage
            flow.usage += outcome.usage
            if task.asked_by is not None and task.kind == "send":
                tasks[task.asked_by].status = "running"
        case fe.StepCompleted(step=step_id):
            steps[step_id].status = "completed"
        case fe.StepFailed(step=step_id):
            steps[step_id].status = "failed"
        case fe.StepWithdrawn(step=step_id, task=top):
            steps[step_id].status = "cancelled"
            for task in flow.tasks:
                if f"{task.id}-".startswith(f"{top}-") and task.ended_at is None:
                    end(task, "cancelled")
        case fe.StepsReset(steps=step_ids):
            for step_id in step_ids:
                if steps[step_id].kind == "approve" and steps[step_id].attempt and not flow.pending:
                    flow.packet = None
                steps[step_id].status, steps[step_id].task = "pending", None
        case fe.ApprovalRequested() as asked:
            approvals.requested(flow, event, asked)
        case change if isinstance(change, approvals.Change):
            approvals.changed(flow, event, change)
        case fe.ActionAnswered(task=task_id):
            tasks[task_id].status = "running"
        case fe.FlowEscalated(step=step_id, cause=cause, reason=reason):
            flow.escalation = Escalation(step_id, cause, reason)
        case fe.FlowResumed():
            flow.escalation = None
        case fe.FlowRestored(backup_at=at):
            flow.restored_from = at
            for approval in flow.pending:
                approval.restored_from = at
        case fe.FlowEnded() as ended:
            flow.status, flow.reason, flow.result, flow.escalation = (
                ended.status,
                ended.reason,
                ended.result,
                None,
            )
            flow.failed = ended.failed
            for step in flow.steps:
                if step.status == "pending":
                    step.status = "skipped"

    if flow.is_open:  # the outcome of an action can come after the end
        needs_him = flow.escalation or any(approval.in_trouble for approval in flow.approvals)
        flow.status = "escalated" if needs_him else "awaiting_approval" if flow.pending else "running"
