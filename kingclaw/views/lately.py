"""What has ended, and what has been proposed, since a moment. Neither reads anything older."""

import asyncio
from datetime import datetime

import msgspec

from kingclaw.platform.log.store import EventLog
from kingclaw.views.flows import FLOW_VIEWS, kind_of, read_flow
from kingclaw.views.proposals import last_answer
from proto.proposals import proposal_stream
from proto.views import Flow

# A view is taken from the projection only if that has seen the end.
_ENDED = """
    SELECT flow, CASE WHEN NOT damaged AND position <= (
        SELECT position FROM consumers WHERE name = %s AND version = %s) THEN view::text END
    FROM events LEFT JOIN flow_views ON flow_views.id = flow
    WHERE type = 'flow.ended' AND at >= %s AND coalesce(kind, 'work') = 'work'
    ORDER BY at DESC LIMIT %s"""
_PROPOSED = """
    SELECT data ->> 'proposal' FROM events WHERE type = 'task.proposed' AND at >= %s
    ORDER BY at DESC LIMIT %s"""
_MOST_PROPOSALS = 50


async def ended_since(log: EventLog, since: datetime, limit: int) -> list[Flow]:
    """The latest first, without turns of a conversation and runs that had nothing to say."""
    rows = await log.database.query(_ENDED, [FLOW_VIEWS.name, FLOW_VIEWS.version, since, limit])
    flows = [
        msgspec.json.decode(view, type=Flow) if view else await read_flow(log, flow, even_if_damaged=True)
        for flow, view in rows
    ]
    return [flow for flow in flows if flow and kind_of(flow) == "work"]


async def unanswered_since(log: EventLog, since: datetime) -> list[str]:
    """The ids of proposals, the latest first."""
    made = [name for (name,) in await log.database.query(_PROPOSED, [since, _MOST_PROPOSALS]) if name]
    streams = await asyncio.gather(*(log.stream(proposal_stream(name)) for name in made))
    return [name for name, events in zip(made, streams, strict=True) if last_answer(events) is None]
