from datetime import datetime, timedelta

from kingclaw.views import diff
from proto import memory as m
from proto import subjects
from proto.diff import StateDiff
from proto.flow_events import FlowStarted
from services.agents.context import ToolContext

_LAST = """
    SELECT view #>> '{result,content,diff,until}' FROM flow_views
    WHERE status = 'completed' AND view ->> 'order' = %s AND (view ->> 'rehearsal')::boolean = %s
    ORDER BY created_at DESC LIMIT 1"""


def offered(flow: FlowStarted) -> bool:
    """It covers every role's MEMORY.md, so only an order that calls it for the chairman has it."""
    return any(step.tool == "state_diff" for step in flow.plan.steps)


async def state_diff(context: ToolContext) -> StateDiff:
    """What has changed in the company since this order last reported, or else in the last day."""
    await context.bus.request(subjects.MEMORY_BACKLOG, m.Backlog(), m.Roles)  # so tonight's changes are in
    query = context.log.database.query
    [(now,)] = await query("SELECT clock_timestamp()")
    rows = await query(_LAST, [context.flow.plan.order, context.flow.rehearsal])
    since = datetime.fromisoformat(rows[0][0]) if rows and rows[0][0] else now - timedelta(1)
    return await diff.state_diff(context.log, since, now)
