"""All that the log says about one flow at one moment: its plan, its tasks and what they handed in."""

from dataclasses import dataclass

from msgspec.structs import replace

from kingclaw.errors import no_such
from kingclaw.platform.log.reading import is_readable
from kingclaw.platform.log.store import EventLog
from kingclaw.views.damage import refusal
from kingclaw.views.fold import TYPES, copy_of, fold
from proto import flow_events as fe
from proto import task_events as te
from proto.events import Event
from proto.ids import step_task_of
from proto.views import Flow
from proto.work import Assignment, Output


@dataclass(frozen=True)
class Dossier:
    started: fe.FlowStarted  # its `files` include those that he has added since
    view: Flow
    assignments: dict[str, Assignment]  # by task, oldest first
    assigned_by: dict[str, Event]
    outcomes: dict[str, te.TaskCompleted | te.TaskFailed]
    events: list[Event]

    def output(self, task: str) -> Output | None:
        done = self.outcomes.get(task)
        return Output(task, done.type, done.output) if isinstance(done, te.TaskCompleted) else None

    def passed_by(self, task: str) -> Output | None:
        """The work that this task let through, if it is a review gate that gave a pass."""
        assignment, review = self.assignments[task], self.output(task)
        gate = self.started.plan.step(assignment.step)
        if (
            review is None
            or assignment.asked_by  # its asker chose its step and its inputs
            or review.content.get("verdict") != "pass"
            or [*gate.reviews] != [gate.id.removesuffix(".review")]
        ):
            return None
        return next(self.output(t) for t in assignment.inputs if self.assignments[t].step in gate.reviews)

    @property
    def as_of(self) -> str | None:
        """The date that the flow's work rests on, if its order says where to find one."""
        name, _, field = (self.started.plan.dated_by or "").partition(".")
        outputs = (self.output(step.task) for step in self.view.steps if step.id == name and step.task)
        return next((str(o.content[field]) for o in outputs if o and field in o.content), None)

    def work_of(self, kind: str) -> Output | None:
        """The flow's current output of this type."""
        outputs = (self.output(step.task) for step in reversed(self.view.steps) if step.task)
        return next((output for output in outputs if output and output.type == kind), None)

    def is_sealed(self, task: str) -> bool:
        return self.started.plan.step(self.assignments[task].step).sealed

    def is_gated(self, task: str) -> bool:
        return self.started.plan.is_gated(self.assignments[task].step)

    def questions_by(self, task: str) -> list[Assignment]:
        return [assignment for assignment in self.assignments.values() if assignment.asked_by == task]

    def chain_length(self, task: str) -> int:
        """How many questions have been asked, by anyone, on behalf of this task's step."""
        top = step_task_of(task)
        return sum(
            1
            for assignment in self.assignments.values()
            if assignment.asked_by and step_task_of(assignment.task) == top
        )


async def load_dossier(log: EventLog, flow: str) -> Dossier:
    """It may be shared with other readers, so nobody changes it.

    Raises Unreadable for a damaged flow. Once he has ended that, it gives the events that can be read.
    """
    if (dossier := await log.folded(flow, TYPES, _extend)) is None:
        raise no_such("flow", flow)
    if dossier.view.damage and not any(_writes_off(event) for event in dossier.events):
        raise refusal(dossier.view)
    return dossier


def _writes_off(event: Event) -> bool:
    return isinstance(event.body, fe.FlowEnded) and event.body.damaged


def _extend(old: Dossier | None, events: list[Event]) -> Dossier:
    view = fold(events, copy_of(old.view) if old else None)
    assert view is not None
    if view.damage:
        events = [*filter(is_readable, events)]
    started = old.started if old else next((event.body for event in events), None)
    if not isinstance(started, fe.FlowStarted):
        raise refusal(view)
    for event in events:
        if isinstance(added := event.body, fe.FilesAdded):
            started = replace(started, files=started.files | added.files)
    old = old or Dossier(started, view, {}, {}, {}, [])
    dossier = Dossier(
        started, view, {**old.assignments}, {**old.assigned_by}, {**old.outcomes}, old.events + events
    )
    for event in events:
        match event.body:
            case fe.StepStarted(assignment=assignment) | te.QuestionAsked(assignment=assignment):
                dossier.assignments[assignment.task] = assignment
                dossier.assigned_by[assignment.task] = event
            case te.TaskCompleted() | te.TaskFailed() as outcome:
                dossier.outcomes[outcome.task] = outcome
    return dossier
