"""One flow played against the pure rules, with no servers."""

from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import UUID

import msgspec

from kingclaw.company.loader import load_company
from kingclaw.platform.settings import Settings
from kingclaw.views.fold import fold
from proto import flow_events as fe
from proto import task_events as te
from proto.events import Event
from proto.work import Usage
from services.agents import tools
from services.ceo.decide import decide, start
from services.ceo.planner import plan_order
from services.ceo.state import begin, evolve

# Two approvals, on branches that run side by side and then meet in a review.
LAUNCH = """
title = "Launch"
steps = [
  { id = "copy", spawn = "copywriter", task = "Write" },
  { id = "site", spawn = "engineer", task = "Build" },
  { id = "talk", after = ["copy"], discuss = "Tone", members = ["creative"] },
  { id = "post", after = ["copy"], approve = "outward_message", revise = "copy", packet = { a = "copy" } },
  { id = "check", after = ["post"], reviews = ["copy", "site"], spawn = "reviewer", task = "Check" },
  { id = "ship", after = ["check"], approve = "deployment", revise = "site", packet = { a = "site" } },
]
"""
BESIDE = """
title = "Work that runs beside a review"
steps = [
  { id = "analysis", spawn = "data_analyst", task = "Analyse" },
  { id = "summary", after = ["analysis"], send = "secretary", task = "Sum up" },
  { id = "review", reviews = ["analysis"], spawn = "reviewer", task = "Check" },
  { id = "k", after = ["summary", "review"], approve = "payment", revise = "analysis", packet.a = "summary" },
]
"""
NOW = datetime(2024, 1, 1, tzinfo=UTC)


@cache
def company():
    with TemporaryDirectory() as home:
        Path(home, "orders").mkdir()
        Path(home, "orders/launch.toml").write_text(LAUNCH)
        Path(home, "orders/beside.toml").write_text(BESIDE)
        return load_company(Settings({"KINGCLAW_HOME": home}), tools)


def quant():
    return plan_order(company(), "quant", {"symbol": "2330.TW"}, ["data"])


def launch():
    return plan_order(company(), "launch", {}, [])


def completed(task, **output):
    return te.TaskCompleted(task, "any", {"summary": f"by {task}", **output}, Usage(calls=1))


def failed(task):
    return te.TaskFailed(task, "model", "no reply", Usage(calls=1))


class Story:
    def __init__(self, plan, **more):
        started = fe.FlowStarted("f", plan, {}, {}, rehearsal=False, **more)
        self.state, self.view, self.log = begin(started), None, []
        self.commit(*start(started))

    def commit(self, *bodies):
        for body in bodies:
            data = msgspec.Raw(msgspec.json.encode(body))
            event = Event(0, UUID(int=0), "", 0, body.TYPE, 1, "f", None, "", False, NOW, data)
            self.log.append(event.body)
            self.state, self.view = evolve(self.state, event.body), fold([event], self.view)
        return [*bodies]

    def when(self, given):
        """The events that an input causes."""
        return self.commit(*decide(self.state, given))

    def hand_in(self, outcome):
        self.commit(outcome)
        return self.when(outcome)

    @property
    def running(self):
        return {name: s.task for name, s in self.state.steps.items() if s.status == "running" and s.task}

    def finish(self, step, **output):
        return self.hand_in(completed(self.running[step], **output))

    def judge(self, step, verdict, role=None):
        return self.finish(step, verdict=verdict, role=role, findings=["fix it"])

    def until(self, *held):
        """Let every task but those of the `held` steps succeed. Returns the steps that this ran."""
        ran = []
        while free := [step for step in self.running if step not in held]:
            self.finish(free[0], verdict="pass")
            ran.append(free[0])
        return ran

    def all(self, kind):
        return [body for body in self.log if isinstance(body, kind)]

    def assignment(self, step):
        return [e.assignment for e in self.all(fe.StepStarted) if e.assignment.step == step][-1]
