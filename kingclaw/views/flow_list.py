"""Flows a page at a time, from the projection's own columns, so that a page costs the same in any log."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from kingclaw.platform.log.store import EventLog
from kingclaw.platform.text import scrub
from kingclaw.views.budgets import COUNTERS, usage_from
from kingclaw.views.flows import BEHIND, BEHIND_PARAMS, Kind, kind_of, read_afresh
from kingclaw.views.fold import EVERY_TYPE
from proto.views import OPEN, Flow, FlowStatus
from proto.work import Usage

_PAGE = f"""{BEHIND}
    SELECT id, title, status, created_at, rehearsal, {", ".join(f"coalesce({n}, 0)" for n in COUNTERS)}
    FROM (
        SELECT flow AS id, NULL AS title, NULL AS status, NULL AS created_at, NULL AS rehearsal FROM behind
        UNION ALL (
            SELECT * FROM (
                SELECT id, title, status, created_at, rehearsal FROM flow_views
                WHERE NOT EXISTS (SELECT FROM behind WHERE flow = id) AND {{}}
                ORDER BY created_at DESC, id COLLATE "C" DESC OFFSET 0
            ) AS newest  -- the offset has titles read only until the page is full
            WHERE %(text)s = '' OR id = lower(%(text)s) OR strpos(lower(title), lower(%(text)s)) > 0
            LIMIT %(limit)s)
    ) AS found LEFT JOIN LATERAL (  -- the limit keeps Postgres from reading every flow's account to join them
        SELECT * FROM accounts WHERE budget = 'flow' AND period = id LIMIT 1
    ) AS account ON true"""
_CONDITIONS = {
    "kind": "kind = %(kind)s",
    "only_open": "status = ANY(%(open)s)",
    "text": """(id = lower(%(text)s)
        OR string_to_array(lower(title), NULL) @> string_to_array(lower(%(text)s), NULL))""",
    "before": """created_at <= %(at)s AND (created_at < %(at)s OR id COLLATE "C" < %(id)s)""",
}


class Place(NamedTuple):
    """Where a flow is in the list."""

    at: datetime
    id: str


class Listed(NamedTuple):
    id: str
    title: str
    status: FlowStatus
    created_at: datetime
    rehearsal: bool
    usage: Usage

    @property
    def place(self) -> Place:
        return Place(self.created_at, self.id)


@dataclass(frozen=True)
class Wanted:
    kind: Kind | None = None
    only_open: bool = False
    text: str = ""  # part of a title, or a whole id
    before: Place | None = None

    def fits(self, flow: Flow) -> bool:
        text = scrub(self.text).lower()
        return (
            self.kind in (None, kind_of(flow))
            and (flow.is_open or not self.only_open)
            and (text in flow.title.lower() or text == flow.id)
            and (self.before is None or (flow.created_at, flow.id) < self.before)
        )


async def page_of_flows(log: EventLog, wanted: Wanted, limit: int) -> list[Listed]:
    """Newest first, and never stale."""
    conditions = [condition for name, condition in _CONDITIONS.items() if getattr(wanted, name)]
    params = {
        **BEHIND_PARAMS,
        "limit": limit,
        "kind": wanted.kind,
        "open": [*OPEN],
        "text": scrub(wanted.text),
        **(wanted.before._asdict() if wanted.before else {}),
    }
    # Planned each time: the best index depends on how rare the text or the status is.
    rows = await log.database.query(_PAGE.format(" AND ".join(conditions) or "true"), params, prepare=False)
    found, behind = [], {}
    for name, title, status, at, rehearsal, *used in rows:
        if status is None:
            behind[name] = usage_from(used)
        else:
            found.append(Listed(name, title, status, at, rehearsal, usage_from(used)))
    for flow in await read_afresh(log, [*behind], EVERY_TYPE, wanted.fits):
        found.append(
            Listed(flow.id, flow.title, flow.status, flow.created_at, flow.rehearsal, behind[flow.id])
        )
    return sorted(found, key=lambda each: each.place, reverse=True)[:limit]
