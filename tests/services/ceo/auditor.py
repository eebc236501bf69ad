"""The rules of a flow, checked from its events alone. It shares no code with the CEO service."""

from proto import flow_events as fe
from proto import task_events as te

GATED = {"strategy", "backtest", "outward_copy", "engineering_delivery"}
MAX_REVISES = 3


class Auditor:
    def __init__(self, plan):
        self.steps = {step.id: step for step in plan.steps}
        self.before = {}
        for step in plan.steps:
            self.before[step.id] = {n for other in step.after for n in [other, *self.before[other]]}
        self.given = {}  # task -> assignment
        self.outcomes = {}
        self.running, self.done = {}, {}  # step -> the task of its present attempt
        self.pending, self.approved = {}, {}  # approve step -> its request
        self.approvals = set()
        self.revises = 0
        self.escalated = self.ended = False

    def verdict(self, step):
        return self.outcomes[self.done[step]].output.get("verdict") if step in self.done else None

    def check_reviewed(self, name):
        """Gated work needs a pass from a review that was shown this very attempt."""
        if self.steps[name].deliverable in GATED:
            assert any(
                step.reviews == (name,)
                and self.verdict(step.id) == "pass"
                and self.done[name] in self.given[self.done[step.id]].inputs
                for step in self.steps.values()
            ), f"{name} has not passed review"

    def check_clear_for(self, name):
        for earlier in self.before[name]:
            step = self.steps[earlier]
            assert earlier in (self.approved if step.kind == "approve" else self.done), (
                f"{earlier} is not done"
            )
            assert step.kind != "review" or self.verdict(earlier) == "pass", f"{earlier} objects"
            if (self.steps[name].reviews, self.steps[name].after) != ((earlier,), (earlier,)):
                self.check_reviewed(earlier)

    def see(self, event):
        if isinstance(event, te.TaskCompleted | te.TaskFailed):
            self.outcomes[event.task] = event
            return
        assert not self.ended, "an event after the end"
        match event:
            case fe.StepStarted(assignment=given):
                assert not self.escalated, "work started while the chairman is needed"
                assert given.task not in self.given and given.step not in self.running | self.done
                self.check_clear_for(given.step)
                self.given[given.task], self.running[given.step] = given, given.task
            case fe.StepCompleted():
                assert isinstance(self.outcomes[event.task], te.TaskCompleted)
                assert self.running.pop(event.step) == event.task, "a stale result counted"
                self.done[event.step] = event.task
            case fe.StepWithdrawn():
                assert self.running.pop(event.step) == event.task
            case fe.StepFailed():
                assert self.running.pop(event.step, event.task) == event.task, "a stale failure counted"
                assert event.step not in self.done
            case fe.StepsReset():
                assert not set(event.steps) & {*self.running, *self.pending}, "reset but not withdrawn"
                if event.feedback:
                    ordered_by_chairman = event.feedback.author == "chairman" or self.escalated
                    assert ordered_by_chairman or self.revises < MAX_REVISES, "a fourth revise went on"
                    self.revises += not event.continues
                for step in event.steps:
                    self.done.pop(step, None)
                    self.approved.pop(step, None)
            case fe.ApprovalRequested():
                assert not self.escalated and event.approval not in self.approvals
                assert event.step not in self.pending | self.approved
                assert event.hash == event.packet.hash()
                self.check_clear_for(event.step)
                self.approvals.add(event.approval)
                self.pending[event.step] = event
            case fe.ApprovalDecided() | fe.ApprovalWithdrawn():
                requests = [asked for asked in self.pending.values() if asked.approval == event.approval]
                assert requests, "an approval was closed twice"
                asked = self.pending.pop(requests[0].step)
                if isinstance(event, fe.ApprovalDecided) and event.decision == "approved":
                    assert event.hash == asked.hash
                    self.approved[asked.step] = asked
            case fe.FlowEscalated():
                assert not self.escalated, "the chairman was called twice"
                assert event.cause != "revisions" or self.revises >= MAX_REVISES, "called too early"
                self.escalated = True
            case fe.FlowResumed():
                assert self.escalated
                self.escalated, self.revises = False, 0 if event.note else self.revises
            case fe.FlowEnded():
                assert not self.running and not self.pending, "work outlived its flow"
                self.ended, self.escalated = True, False
                if event.status == "completed":
                    if event.result or not all(s.sealed or s.approve for s in self.steps.values()):
                        self.check_reviewed(self.given[event.result.task].step)
                    assert event.reason or {*self.done, *self.approved} == {*self.steps}

    def check_at_rest(self):
        """What must hold after every commit."""
        assert self.ended or self.escalated or self.pending or self.running, "the flow is stuck"
        for step, task in (self.running | self.done).items():
            self.check_clear_for(step)
            present = {self.done[earlier] for earlier in self.before[step] if earlier in self.done}
            assert set(self.given[task].inputs) == present, f"{step} rests on stale work"
        for step, asked in (self.pending | self.approved).items():
            self.check_clear_for(step)
            for section, source in self.steps[step].approve.packet.items():
                assert asked.packet.sections[section] == self.outcomes[self.done[source]].output
