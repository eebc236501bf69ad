"""A page of what a role knows, or knew at a past moment, without reading all of its stream."""

from datetime import datetime

from kingclaw.platform.log.reading import COLUMNS, event_from
from kingclaw.platform.log.store import EventLog
from kingclaw.views.memory import TYPES, Entries, evolve, select
from proto import memory as m

_LAST_BY = "SELECT position FROM events WHERE stream = %s AND at <= %s ORDER BY version DESC LIMIT 1"
_OF_ENTRIES = f"""
    SELECT {COLUMNS} FROM events
    WHERE stream = %s AND position BETWEEN %s AND %s AND type = ANY(%s) AND data ->> 'id' = ANY(%s)
    ORDER BY position"""
# One that has changed since may have been in force then.
_MAY_BE_ACTIVE = "role = %s AND kind = %s AND created <= %s AND (status = 'active' OR changed > %s)"
_OLDER = " AND (day, created) < (SELECT day, created FROM memory_entries WHERE role = %s AND id = %s)"
_RULE = " AND binds <> '{}'"
_NOW = 2**62
_BATCH = 500


async def known(
    log: EventLog,
    role: str,
    kind: m.Kind,
    at: datetime | None,
    before: str | None = None,
    limit: int | None = None,
    *,
    only_rules: bool = False,
) -> list[m.Entry]:
    """The entries in force, as they read then, newest first. `before` is the last id of the page before."""
    position = _NOW
    if at is not None:
        rows = await log.database.query(_LAST_BY, [m.memory_stream(role), at])
        position = rows[0][0] if rows else 0
    found: list[m.Entry] = []
    size = min(limit or _BATCH, _BATCH)
    while limit is None or len(found) < limit:
        condition = _MAY_BE_ACTIVE + (_RULE if only_rules else "") + (_OLDER if before else "")
        params = [role, kind, position, position, *([role, before] if before else [])]
        batch = await select(log, condition, params, f"day DESC, created DESC LIMIT {size:d}")
        found += [entry for entry in await _as_of(position, batch, log) if entry.status == "active"]
        if len(batch) < size:
            break
        before = batch[-1].id
    return found[:limit]


async def _as_of(position: int, entries: list[m.Entry], log: EventLog) -> list[m.Entry]:
    then: Entries = {}
    if changed := [entry for entry in entries if entry.changed > position]:
        stream, first = m.memory_stream(changed[0].role), min(entry.created for entry in changed)
        rows = await log.database.query(
            _OF_ENTRIES, [stream, first, position, TYPES, [e.id for e in changed]]
        )
        evolve(then, map(event_from, rows))
    return [then.get((entry.role, entry.id), entry) for entry in entries]
