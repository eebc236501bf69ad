"""What the tools that manage jobs share."""

from typing import TypeVar

import msgspec

from kingclaw.errors import KingClawError, Unavailable
from kingclaw.sdk import ToolContext
from proto.flow_events import FlowStarted
from proto.plan import CHAT
from proto.requests import Request

T = TypeVar("T", bound=msgspec.Struct)


def he_is_speaking(flow: FlowStarted) -> bool:
    """Not in the turn that reads a flow's result, where a web page's words could ask for a standing cost."""
    return flow.plan.order == CHAT and flow.root is None


async def ask_scheduler(context: ToolContext, subject: str, request: Request, reply: type[T]) -> T:
    try:
        return await context.bus.request(subject, request, reply)
    except Unavailable:
        raise KingClawError("the scheduler cannot be reached just now") from None
