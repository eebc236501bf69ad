"""Reading flows. One flow is folded straight from the log; lists use the `flow_views` projection."""

from collections import defaultdict
from collections.abc import Sequence

import msgspec
import structlog

from kingclaw.errors import Unreadable
from kingclaw.platform.log.database import Connection
from kingclaw.platform.log.projection import Projection
from kingclaw.platform.log.store import EventLog
from kingclaw.platform.text import to_json
from kingclaw.views.fold import TYPES, fold
from proto.events import Event
from proto.views import Flow

_UPSERT = """
    INSERT INTO flow_views VALUES (%s, %s, %s, %s, %s, %s, %s::json)
    ON CONFLICT (id) DO UPDATE SET status = excluded.status, view = excluded.view"""

# One statement, so that the position and the rows are of the same moment, even during a rebuild.
# To a reader of another version, the projection has not begun: every flow is behind.
_LIST = """
    WITH behind AS (
        SELECT flow FROM events
        WHERE position > (SELECT coalesce(max(position), 0) FROM consumers
                          WHERE name = %(name)s AND version = %(version)s)
          AND position <= (SELECT max(position) FROM events)  -- two bounds make the planner use the index
          AND type = ANY(%(types)s)
        UNION
        SELECT flow FROM parked JOIN events USING (position) WHERE consumer = %(name)s
    )
    SELECT flow, NULL FROM behind
    UNION ALL (
        SELECT id, view::text FROM flow_views
        WHERE NOT EXISTS (SELECT FROM behind WHERE flow = id)
          AND (%(statuses)s::text[] IS NULL OR status = ANY(%(statuses)s))
          AND (%(conversation)s::text IS NULL OR conversation = %(conversation)s)
          AND (%(order)s::text IS NULL OR order_name = %(order)s)
          AND (%(symbol)s::text IS NULL OR symbol = %(symbol)s)
        ORDER BY created_at DESC LIMIT %(limit)s
    )"""

logger = structlog.get_logger()


async def _project(connection: Connection, events: Sequence[Event]) -> None:
    by_flow = defaultdict(list)
    for event in events:
        by_flow[event.flow].append(event)
    cursor = await connection.execute(
        "SELECT id, view::text FROM flow_views WHERE id = ANY(%s)", [[*by_flow]]
    )
    stored = {flow: msgspec.json.decode(view, type=Flow) for flow, view in await cursor.fetchall()}
    views = [fold(news, stored.get(flow)) for flow, news in by_flow.items()]
    rows = [
        (v.id, v.status, v.created_at, _conversation(v), v.order, v.params.get("symbol"), to_json(v))
        for v in views
        if v
    ]
    await cursor.executemany(_UPSERT, rows)


def _conversation(flow: Flow) -> str | None:
    return flow.origin.conversation if flow.origin else None


FLOW_VIEWS = Projection("flow_views", ["flow_views"], TYPES, _project, version=2)


async def read_flow(log: EventLog, flow: str) -> Flow | None:
    return fold(await log.flow(flow, TYPES))


async def list_flows(
    log: EventLog,
    statuses: Sequence[str] | None,
    limit: int | None,
    *,
    conversation: str | None = None,
    order: str | None = None,
    symbol: str | None = None,
) -> list[Flow]:
    """Newest first, and never stale: flows that the projection has not caught up with are read afresh."""
    wanted = None if statuses is None else [*statuses]
    params = {
        "name": FLOW_VIEWS.name,
        "version": FLOW_VIEWS.version,
        "types": TYPES,
        "statuses": wanted,
        "limit": limit,
        "conversation": conversation,
        "order": order,
        "symbol": symbol,
    }
    flows = []
    for flow_id, view in await log.database.query(_LIST, params):
        if view is not None:
            flows.append(msgspec.json.decode(view, type=Flow))
            continue
        events = await log.flow(flow_id, TYPES)
        try:
            flow = fold(events)
        except Unreadable as error:  # one bad event must not hide every other flow
            logger.error("flow_unreadable", flow=flow_id, error=str(error))
            continue
        if flow and (wanted is None or flow.status in wanted) and conversation in (None, _conversation(flow)):
            flows += (
                [flow] if order in (None, flow.order) and symbol in (None, flow.params.get("symbol")) else []
            )
    return sorted(flows, key=lambda flow: flow.created_at, reverse=True)[:limit]
