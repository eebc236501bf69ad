"""Short ways to put events in the log."""

from kingclaw.platform.log.store import NewEvent, text_hash
from proto import flow_events as fe
from proto import task_events as te
from proto.plan import Plan, Step
from proto.work import Assignment, Usage

PLAN = Plan("spawn", "Title", (Step("work", "spawn", "Work", "engineer"),), "work", 3)


def note(text="note"):
    return fe.FlowResumed("chairman", text)


def started(flow, rehearsal=False):
    return fe.FlowStarted(flow, PLAN, {}, {}, rehearsal)


def assigned(task, role="engineer"):
    return fe.StepStarted(Assignment(task, role, "spawn", "work", "Do it"))


def asked(task, by):
    question = Assignment(task, "copywriter", "send", "work", "Why?", asked_by=by)
    return te.QuestionAsked(te.ToolCall("1", "sessions_send", "{}"), question)


def completed(task):
    return te.TaskCompleted(task, "report", {"summary": "Done."}, Usage(calls=1))


def hashed(text):
    return {text_hash(text): text}


async def write(log, flow, *bodies, **options):
    stream = f"flow-{flow}"
    events = [NewEvent(body) for body in bodies]
    await log.append(stream, len(await log.stream(stream)), events, actor="ceo", flow=flow, **options)


async def work(log, lease, *bodies, **options):
    task, flow, fence = lease
    stream = f"task-{task}"
    events = [NewEvent(body) for body in bodies]
    version = len(await log.stream(stream))
    await log.append(stream, version, events, actor="engineer", flow=flow, fence=fence, **options)


async def everything(log):
    events, position = [], 0
    while (page := await log.page(position))[1] != position:
        events += page[0]
        position = page[1]
    return events
