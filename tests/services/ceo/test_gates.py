"""No order of duplicated, delayed or stale inputs gets past a gate."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kingclaw.errors import KingClawError
from proto import flow_events as fe
from proto.requests import Approve, Cancel, CancelTask, Reject, Resume, Revise
from services.ceo.planner import plan_spawn
from tests.services.ceo.auditor import Auditor
from tests.services.ceo.story import Story, company, completed, failed, launch, quant

pytestmark = pytest.mark.slow

PLANS = {
    "quant": quant,
    "two approvals": launch,
    "spawned strategy": lambda: plan_spawn(company(), "quant_strategist", "Go"),
    "spawned copy": lambda: plan_spawn(company(), "copywriter", "Go"),
}
# Weighted so that most runs get deep into a flow. The first of each is what a failure shrinks towards.
MOVES = 6 * ["finish"] + 3 * ["object", "resume", "redeliver"] + 2 * ["skip ahead", "finish unseen", "revise"]
MOVES += ["approve", "fail", "cancel task", "keep objecting", "rare"]
RARE = ["block", "misname", "no trade", "block", "reject", "cancel"]


class Run:
    """Tasks end in the log at one moment, and the CEO hears of it at any later ones."""

    def __init__(self, plan):
        self.story, self.auditor, self.audited = Story(plan), Auditor(plan), 0
        self.audit()

    def audit(self):
        for event in self.story.log[self.audited :]:
            self.auditor.see(event)
        self.audited = len(self.story.log)
        self.auditor.check_at_rest()
        check_view(self.story.view, self.story.state)

    def give(self, given):
        self.story.when(given)
        self.audit()

    def command(self, command):
        with suppress(KingClawError):
            self.give(command)

    def open_tasks(self):
        return [task for task in self.auditor.running.values() if task not in self.auditor.outcomes]

    def end(self, outcome, heard=True):
        self.story.commit(outcome)
        if heard:
            self.give(outcome)
        self.audit()

    def step_of(self, task):
        return self.auditor.steps[self.auditor.given[task].step]

    def play(self, move, number):
        def pick(choices):
            """Counts from the newest, which is the likeliest to matter."""
            return choices[-1 - number % len(choices)]

        auditor, tasks = self.auditor, self.open_tasks()
        while move == "object" and tasks and not any(self.step_of(task).reviews for task in tasks):
            self.end(completed(pick(tasks)))
            tasks = self.open_tasks()
        reviews = [task for task in tasks if self.step_of(task).reviews]
        approval = f"f-a{max(len(auditor.approvals) - number % 3 // 2, 1)}"
        match RARE[number % len(RARE)] if move == "rare" else move:
            case "finish" | "finish unseen" if tasks:
                self.end(completed(pick(tasks), verdict="pass"), heard=move == "finish")
            case "skip ahead":
                for _ in range(number):
                    if tasks := self.open_tasks():
                        self.end(completed(pick(tasks), verdict="pass"))
            case "object" | "block" | "misname" as kind if reviews:
                authors = [auditor.steps[name].role for name in self.step_of(pick(reviews)).reviews]
                role = "ceo" if kind == "misname" else pick(authors)
                verdict = "block" if kind == "block" else "revise"
                self.end(completed(pick(reviews), verdict=verdict, role=role), heard=number % 5 < 4)
            case "keep objecting":
                for _ in range(4):
                    self.play("object", number)
            case "no trade" if tasks:
                self.end(completed(pick(tasks), direction="no_trade", verdict="pass"))
            case "fail" if tasks:
                self.end(failed(pick(tasks)), heard=number % 5 < 4)
            case "redeliver" if auditor.outcomes:
                self.give(pick([*auditor.outcomes.values()]))
            case "approve":
                self.command(Approve(id=approval))
            case "revise":
                role = pick([None, *(step.role for step in auditor.steps.values())]) if number % 2 else None
                self.command(Revise(id=approval, note="Again", role=role))
            case "reject":
                self.command(Reject(id=approval))
            case "resume":
                self.command(Resume(id="f", note=pick(["Go on", "", ""])))
            case "cancel":
                self.command(Cancel(id="f"))
            case "cancel task":
                self.command(CancelTask(id=pick([*auditor.given][-3:])))

    def settle(self):
        """Deliver every outcome once more, then let all go well."""
        for outcome in [*self.auditor.outcomes.values()]:
            self.give(outcome)
        while not self.auditor.ended:
            if self.auditor.escalated:
                self.give(Resume(id="f"))
            elif self.auditor.pending:
                self.give(Approve(id=next(iter(self.auditor.pending.values())).approval))
            else:
                self.end(completed(self.open_tasks()[0], verdict="pass"))


def check_view(view, state):
    pending = any(approval.status == "pending" for approval in state.approvals.values())
    status = "escalated" if state.escalation else "awaiting_approval" if pending else "running"
    assert view.status == (state.ended or status)
    assert {a.id: (a.status, a.hash) for a in view.approvals} == {
        name: (a.status, a.hash) for name, a in state.approvals.items()
    }
    shown_as = {
        "pending": {"skipped", "cancelled", "rejected"} if state.ended else {"pending"},
        "running": {"queued", "running", "awaiting_approval"},
        "done": {"completed"},
        "failed": {"failed"},
    }
    for step in view.steps:
        assert step.status in shown_as[state.steps[step.id].status]
        assert step.task == state.steps[step.id].task
    running = {step.task for step in state.steps.values() if step.status == "running" and step.task}
    assert {task.id for task in view.tasks if task.ended_at is None} == running - state.outcomes.keys()
    assert view.usage.calls == len(state.outcomes)
    assert not pending or view.packet, "an approval waits with no packet to show"


@pytest.mark.parametrize("plan", PLANS)
@settings(max_examples=80)
@given(moves=st.lists(st.tuples(st.sampled_from(MOVES), st.integers(0, 29)), min_size=40, max_size=80))
def test_no_order_of_inputs_gets_past_a_gate_or_leaves_a_flow_stuck(plan, moves):
    run = Run(PLANS[plan]())
    for move, number in moves:
        run.play(move, number)
    run.settle()
    assert len(run.story.all(fe.FlowEnded)) == 1
