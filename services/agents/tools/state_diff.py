from contextlib import suppress
from datetime import datetime, timedelta

from kingclaw.errors import Unavailable
from kingclaw.sdk import ToolContext
from kingclaw.views import diff
from kingclaw.views.flows import list_flows
from proto import memory as m
from proto import subjects
from proto.diff import StateDiff

BY_ORDER_ONLY = True  # it covers every role's MEMORY.md
_LOOK_BACK = 10


async def state_diff(context: ToolContext) -> StateDiff:
    """What has changed in the company since this order last reported, or else in the last day."""
    with suppress(Unavailable):  # he gets a summary with memory down too
        await context.bus.request(subjects.MEMORY_BACKLOG, m.Backlog(), m.Roles)  # so tonight's are in
    [(now,)] = await context.log.database.query("SELECT clock_timestamp()")
    since = now - timedelta(1)
    for flow in await list_flows(context.log, ["completed"], _LOOK_BACK, order=context.flow.plan.order):
        diffed = flow.result and flow.result.content.get("diff")
        # One that a wrong clock dated ahead would fail every run until that day.
        if diffed and (until := datetime.fromisoformat(diffed["until"])) <= now:
            since = until
            break
    changed = await diff.state_diff(context.log, context.company, since, now)
    changed.flows = [item for item in changed.flows if item.flow != context.flow.flow]
    return changed
