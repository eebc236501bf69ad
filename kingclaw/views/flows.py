"""Reading flows. One flow is folded straight from the log; lists use the `flow_views` projection."""

from collections import defaultdict
from collections.abc import Sequence

import msgspec

from kingclaw.log.database import Connection
from kingclaw.log.projection import Projection, position_of
from kingclaw.log.store import EventLog
from kingclaw.text import to_json
from kingclaw.views.fold import TYPES, fold
from proto.events import Event
from proto.views import Flow

_UPSERT = """
    INSERT INTO flow_views VALUES (%s, %s, %s, %s::json)
    ON CONFLICT (id) DO UPDATE SET status = excluded.status, view = excluded.view"""


async def _project(connection: Connection, events: Sequence[Event]) -> None:
    by_flow = defaultdict(list)
    for event in events:
        by_flow[event.flow].append(event)
    cursor = await connection.execute(
        "SELECT id, view::text FROM flow_views WHERE id = ANY(%s)", [[*by_flow]]
    )
    stored = {flow: msgspec.json.decode(view, type=Flow) for flow, view in await cursor.fetchall()}
    views = [fold(news, stored.get(flow)) for flow, news in by_flow.items()]
    await cursor.executemany(_UPSERT, [(v.id, v.status, v.created_at, to_json(v)) for v in views if v])


FLOW_VIEWS = Projection("flow_views", ["flow_views"], TYPES, _project)


async def read_flow(log: EventLog, flow: str) -> Flow | None:
    return fold(await log.flow(flow, TYPES))


async def list_flows(log: EventLog, statuses: Sequence[str] | None, limit: int | None) -> list[Flow]:
    """Newest first, and never stale: flows that have moved past the projection are read afresh."""
    projected = await position_of(log, FLOW_VIEWS)
    rows = await log.database.query(
        "SELECT DISTINCT flow FROM events WHERE position > %s AND type = ANY(%s)", [projected, TYPES]
    )
    behind = [flow for (flow,) in rows]
    rows = await log.database.query(
        """SELECT view::text FROM flow_views
           WHERE id <> ALL(%(behind)s) AND (%(statuses)s::text[] IS NULL OR status = ANY(%(statuses)s))
           ORDER BY created_at DESC LIMIT %(limit)s""",
        {"behind": behind, "statuses": statuses and [*statuses], "limit": limit},
    )
    flows = [msgspec.json.decode(view, type=Flow) for (view,) in rows]
    for flow_id in behind:
        flow = await read_flow(log, flow_id)
        if flow and (statuses is None or flow.status in statuses):
            flows.append(flow)
    return sorted(flows, key=lambda flow: flow.created_at, reverse=True)[:limit]
