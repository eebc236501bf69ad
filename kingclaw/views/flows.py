"""Reading flows. One flow is folded straight from the log; lists use the `flow_views` projection."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Literal

import msgspec

from kingclaw.platform.log.database import Connection
from kingclaw.platform.log.projection import Projection
from kingclaw.platform.log.store import EventLog
from kingclaw.platform.text import storable, to_json
from kingclaw.views.damage import refusal
from kingclaw.views.fold import EVERY_TYPE, TYPES, fold
from proto.deliverables import NOTHING
from proto.events import Event
from proto.views import Flow

Kind = Literal["work", "turn", "quiet"]

_READ_TOGETHER = 100

# Released: the indexed column `symbol` holds the parameter of that name.
_INDEXED = "symbol"

_UPSERT = """
    INSERT INTO flow_views VALUES (%s, %s, %s, %s, %s, %s, %s::json, %s, %s, %s, %s)
    ON CONFLICT (id) DO UPDATE
    SET status = excluded.status, view = excluded.view, damaged = excluded.damaged, kind = excluded.kind"""

# To a reader of another version, the projection has not begun: every flow is behind.
BEHIND = """
    WITH behind AS (
        SELECT flow FROM events
        WHERE position > (SELECT coalesce(max(position), 0) FROM consumers
                          WHERE name = %(name)s AND version = %(version)s)
          AND position <= (SELECT max(position) FROM events)  -- two bounds make the planner use the index
          AND type = ANY(%(types)s)
        UNION
        SELECT flow FROM parked JOIN events USING (position) WHERE consumer = %(name)s
        UNION
        SELECT id FROM flow_views WHERE damaged
    )"""
# One statement, so that the position and the rows are of the same moment, even during a rebuild.
_LIST = f"""{BEHIND}
    SELECT flow, NULL FROM behind
    UNION ALL (
        SELECT id, view::text FROM flow_views
        WHERE NOT EXISTS (SELECT FROM behind WHERE flow = id)
          AND (%(statuses)s::text[] IS NULL OR status = ANY(%(statuses)s))
          AND (%(conversation)s::text IS NULL OR conversation = %(conversation)s)
          AND (%(order)s::text IS NULL OR order_name = %(order)s)
          -- Released: the indexed column.
          AND (%(indexed)s::text IS NULL OR symbol = %(indexed)s)
          AND (%(others)s::jsonb = '{{}}' OR (view -> 'params')::jsonb @> %(others)s::jsonb)
          AND (%(order)s::text IS NOT NULL OR kind <> 'quiet')
        ORDER BY created_at DESC LIMIT %(limit)s
    )"""
_NAMED = f"""{BEHIND}
    SELECT id, view::text FROM flow_views
    WHERE id = ANY(%(ids)s) AND NOT EXISTS (SELECT FROM behind WHERE flow = id)"""


async def _project(connection: Connection, events: Sequence[Event]) -> None:
    by_flow = defaultdict(list)
    for event in events:
        by_flow[event.flow].append(event)
    cursor = await connection.execute(
        "SELECT id, view::text FROM flow_views WHERE id = ANY(%s)", [[*by_flow]]
    )
    stored = {flow: msgspec.json.decode(view, type=Flow) for flow, view in await cursor.fetchall()}
    views = [fold(news, stored.get(flow)) for flow, news in by_flow.items()]
    await cursor.executemany(_UPSERT, [_row(view) for view in views if view])


def _row(flow: Flow) -> tuple[object, ...]:
    searched = _conversation(flow), flow.order, flow.params.get(_INDEXED)
    listed = flow.title, kind_of(flow), flow.rehearsal
    return flow.id, flow.status, flow.created_at, *searched, to_json(flow), bool(flow.damage), *listed


def kind_of(flow: Flow) -> Kind:
    """A job's run that had nothing to say is `quiet`."""
    if flow.unattended and flow.result and flow.result.type == NOTHING:
        return "quiet"
    return "turn" if flow.is_turn else "work"


def _conversation(flow: Flow) -> str | None:
    return flow.origin.conversation if flow.origin else None


FLOW_VIEWS = Projection("flow_views", ["flow_views"], EVERY_TYPE, _project, version=3)
BEHIND_PARAMS = {"name": FLOW_VIEWS.name, "version": FLOW_VIEWS.version, "types": EVERY_TYPE}


async def read_flow(log: EventLog, flow: str, *, even_if_damaged: bool = False) -> Flow | None:
    """Raises Unreadable for a damaged flow, so that nothing builds on one unawares."""
    view = fold(await log.flow(flow, EVERY_TYPE))
    if view and view.damage and not even_if_damaged:
        raise refusal(view)
    return view


async def read_flows(log: EventLog, ids: Collection[str]) -> dict[str, Flow]:
    """By id, in one query, and never stale. One that is unknown or damaged is left out."""
    if not ids:
        return {}
    rows = await log.database.query(_NAMED, {**BEHIND_PARAMS, "ids": [*ids]})
    flows = {name: msgspec.json.decode(view, type=Flow) for name, view in rows}
    behind = [name for name in ids if name not in flows]
    fresh = await read_afresh(log, behind, EVERY_TYPE, lambda flow: not flow.damage)
    return flows | {flow.id: flow for flow in fresh}


async def list_flows(
    log: EventLog,
    statuses: Sequence[str] | None,
    limit: int | None,
    *,
    conversation: str | None = None,
    order: str | None = None,
    params: Mapping[str, str] | None = None,
) -> list[Flow]:
    """Newest first, and never stale: flows that the projection has not caught up with are read afresh.

    With `params`, those that have at least these. A search by conversation, order or parameters is for work
    to build on, so it leaves out damaged flows. A job's runs that had nothing to say are listed only by
    `order`, or a night of a watch's looks would push all else out.
    """
    params = params or {}
    is_search = conversation is not None or order is not None or bool(params)
    types = TYPES if is_search else EVERY_TYPE  # each turn of a chat searches, and can do without transcripts

    def fits(flow: Flow) -> bool:
        return (
            (statuses is None or flow.status in statuses)
            and conversation in (None, _conversation(flow))
            and order in (None, flow.order)
            and params.items() <= flow.params.items()
            and not (is_search and flow.damage)
            and not (order is None and kind_of(flow) == "quiet")
        )

    wanted = {
        **BEHIND_PARAMS,
        "types": types,
        "statuses": None if statuses is None else [*statuses],
        "limit": limit,
        "conversation": conversation,
        "order": order,
        "indexed": params.get(_INDEXED),
        "others": storable({name: value for name, value in params.items() if name != _INDEXED}),
    }
    rows = await log.database.query(_LIST, wanted)
    flows = [msgspec.json.decode(view, type=Flow) for _, view in rows if view is not None]
    behind = [flow for flow, view in rows if view is None]
    flows += await read_afresh(log, behind, types, fits)
    return sorted(flows, key=lambda flow: flow.created_at, reverse=True)[:limit]


async def read_afresh(
    log: EventLog, names: Sequence[str], types: Sequence[str], fits: Callable[[Flow], bool]
) -> list[Flow]:
    flows = []
    for start in range(0, len(names), _READ_TOGETHER):
        read = await asyncio.gather(*(log.flow(flow, types) for flow in names[start:][:_READ_TOGETHER]))
        flows += [flow for flow in map(fold, read) if flow and fits(flow)]
    return flows
