"""A task's dealings with the memory service."""

from typing import Annotated, TypeVar

from kingclaw.errors import BadInput, Conflict, KingClawError, Unavailable
from kingclaw.platform.bus import Bus
from kingclaw.sdk import ToolContext, in_conversation
from proto import memory as m
from proto import subjects
from proto.base import doc
from proto.deliverables import CONSOLIDATES
from proto.flow_events import FlowStarted
from proto.outages import MEMORY, MEMORY_DOWN
from proto.problems import Problem
from proto.requests import Request
from proto.work import Assignment
from services.agents.outages import MustWait, OutageGate
from services.agents.proposals import has_seen_material
from services.agents.quoting import quote, section

T = TypeVar("T")
Owner = Annotated[str | None, doc("The role whose memory it is; null for your own.")]
Fact = Annotated[m.EntryText, doc("One fact or lesson that stands alone, with its date and source.")]
MOST_CHARACTERS = 2000


def has_memory(flow: FlowStarted) -> bool:
    """A rehearsal reaches no real memory, and a flow that tidies memory does so only by what it submits."""
    return not flow.rehearsal and not any(step.deliverable in CONSOLIDATES for step in flow.plan.steps)


def may_propose_rules(flow: FlowStarted) -> bool:
    """Only in answer to his own words."""
    return in_conversation(flow) and flow.root is None and has_memory(flow)


async def recall(context: ToolContext, flow: FlowStarted, gate: OutageGate) -> list[str]:
    """Raises MustWait while memory is away, since the chairman's rules are in it."""
    if flow.rehearsal:
        return []
    assignment = context.assignment
    admission = await gate.admit([MEMORY])
    try:
        parts = await _recalled(context.bus, flow, assignment)
    except Unavailable as error:
        streams = map(m.memory_stream, context.company.roles)
        if not (_consolidates(flow, assignment) or any(await context.log.versions(streams))):
            return []  # nothing has been remembered yet, so nothing is missed
        problem = Problem(MEMORY_DOWN, details={"reason": str(error)})
        await gate.failed(admission, problem)
        raise MustWait([MEMORY], problem) from None
    await gate.answered(admission)
    return parts


def _consolidates(flow: FlowStarted, assignment: Assignment) -> bool:
    return flow.plan.step(assignment.step).deliverable in CONSOLIDATES and not assignment.asked_by


def _reviewed(flow: FlowStarted, assignment: Assignment) -> list[str]:
    """The roles whose work the task judges. A role's request is reviewed within that role's own step."""
    step = flow.plan.step(assignment.step)
    if assignment.asked_by and assignment.kind == "review":
        return [step.role]
    return [*dict.fromkeys(flow.plan.step(name).role for name in step.reviews)]


async def _recalled(bus: Bus, flow: FlowStarted, assignment: Assignment) -> list[str]:
    if _consolidates(flow, assignment):
        page = await bus.request(subjects.MEMORY_CONSOLIDATE, m.Consolidate(task=assignment.task), m.Page)
        return ["# The memory to work on", quote("memory", 'of="colleague"', page.text)]
    reviews = (*_reviewed(flow, assignment),)
    request = m.Recall(agent=assignment.role, flow=flow.flow, until=flow.as_of, reviews=reviews)
    page = await bus.request(subjects.MEMORY_RECALL, request, m.Page, resend=True)
    return section(
        "# Your memory", [quote("memory", f'of="{assignment.role}"', page.text)] if page.text else []
    )


async def ask_memory(context: ToolContext, subject: str, request: Request, reply: type[T]) -> T:
    """With the service down, the model is told, and the task goes on."""
    try:
        return await context.bus.request(subject, request, reply, resend=True)
    except Unavailable:
        raise KingClawError("memory cannot be reached just now; go on without it") from None


async def change_memory(context: ToolContext, owner: str | None, change: m.Change) -> m.Changed:
    role = context.assignment.role
    if len(change.text or "") > MOST_CHARACTERS:
        raise BadInput(f"an entry may have {MOST_CHARACTERS} characters; keep what will matter later")
    is_anothers = context.company.find_role(owner or role) != role
    if is_anothers and change.kind == "memory" and await has_seen_material(context.log, context.flow):
        raise BadInput("after reading others' words you may change only your own memory; tell the chairman")
    request = m.Write(task=context.assignment.task, agent=owner or role, change=change)
    try:
        return await ask_memory(context, subjects.MEMORY_WRITE, request, m.Changed)
    except Conflict as error:
        if not may_propose_rules(context.flow):
            raise
        raise Conflict(f"{error}. If this is the chairman's word, call `propose_rule`") from None
