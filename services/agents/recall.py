"""A task's dealings with the memory service."""

from typing import Annotated, TypeVar

from kingclaw.errors import BadInput, KingClawError, Unavailable
from kingclaw.platform.bus import Bus
from kingclaw.sdk import ToolContext
from proto import memory as m
from proto import subjects
from proto.base import doc
from proto.deliverables import CONSOLIDATES
from proto.flow_events import FlowStarted
from proto.requests import Request
from proto.work import Assignment
from services.agents.quoting import quote, section

T = TypeVar("T")
Owner = Annotated[str | None, doc("The role whose memory it is; null for your own.")]
Fact = Annotated[m.EntryText, doc("One fact or lesson that stands alone, with its date and source.")]
MOST_CHARACTERS = 2000


def has_memory(flow: FlowStarted) -> bool:
    """A rehearsal reaches no real memory, and a flow that tidies memory does so only by what it submits."""
    return not flow.rehearsal and not any(step.deliverable in CONSOLIDATES for step in flow.plan.steps)


async def recall(bus: Bus, flow: FlowStarted, assignment: Assignment) -> list[str]:
    if flow.rehearsal:
        return []
    if flow.plan.step(assignment.step).deliverable in CONSOLIDATES and not assignment.asked_by:
        page = await bus.request(subjects.MEMORY_CONSOLIDATE, m.Consolidate(task=assignment.task), m.Page)
        return ["# The memory to work on", quote("memory", 'of="colleague"', page.text)]
    request = m.Recall(agent=assignment.role, flow=flow.flow, until=flow.as_of)
    try:
        page = await bus.request(subjects.MEMORY_RECALL, request, m.Page, resend=True)
    except Unavailable:
        return [
            "# Your memory\n\nIt cannot be reached just now. Work without it, and say so if that matters."
        ]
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
    if len(change.text or "") > MOST_CHARACTERS:
        raise BadInput(f"an entry may have {MOST_CHARACTERS} characters; keep what will matter later")
    request = m.Write(task=context.assignment.task, agent=owner or context.assignment.role, change=change)
    return await ask_memory(context, subjects.MEMORY_WRITE, request, m.Changed)
