from typing import Any

from kingclaw.errors import BadInput
from kingclaw.sdk import ToolContext, closing, in_conversation
from proto import subjects
from proto.flow_events import FlowStarted
from proto.quiet_hours import Hours, SetQuietHours
from services.agents.proposals import propose


def offered(flow: FlowStarted) -> bool:
    return in_conversation(flow) and flow.root is None


async def propose_quiet_hours(context: ToolContext, hours: Hours) -> dict[str, Any]:
    """When he asks not to be disturbed at some hours of every day. His reminders still come."""
    if hours and hours[:5] == hours[6:]:
        raise BadInput("quiet hours must end at another time than they begin")
    return closing(await propose(context, subjects.SET_QUIET_HOURS, SetQuietHours(hours=hours)))
