"""Projections: tables that are pure functions of the log, committed together with their position.

Raise a projection's version when its rows would come out differently. Its owner then rebuilds it, and a
process with a lower version leaves it alone.
"""

from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

from psycopg import sql
from psycopg.rows import TupleRow

from kingclaw.errors import Conflict
from kingclaw.platform.log.consumer import PARK, report_parked
from kingclaw.platform.log.database import Connection, Params, is_outage, rows_of
from kingclaw.platform.log.store import EventLog, is_full
from proto.events import Event

_PROGRESS = "SELECT position, version, rebuilding FROM consumers WHERE name = %s"
_LOCK = """
    INSERT INTO consumers (name, position, version)
    SELECT %s, 0, %s FROM set_config('kingclaw.knows_versions', 'on', true)
    ON CONFLICT (name) DO UPDATE SET position = consumers.position RETURNING position, version, rebuilding"""
_SAVE = "UPDATE consumers SET position = %s, version = %s, rebuilding = %s WHERE name = %s"
# One statement, so that the answer and the rows are of the same moment. With no rows, nulls carry it.
_IF_WHOLE = """
    SELECT whole, found.* FROM (
        SELECT NOT EXISTS (SELECT FROM consumers WHERE name = {} AND (version <> {} OR rebuilding)) AS whole
    ) AS projection LEFT JOIN ({}) AS found ON whole"""


class Projection(NamedTuple):
    name: str
    tables: Sequence[str]
    types: Sequence[str]
    apply: Callable[[Connection, Sequence[Event]], Awaitable[None]]
    version: int = 1


class _Progress(NamedTuple):
    position: int
    version: int
    rebuilding: bool


async def position_of(log: EventLog, projection: Projection) -> int:
    return (await _progress(log, projection)).position


async def whole_rows(
    log: EventLog, name: str, version: int, statement: str, params: Params
) -> list[TupleRow] | None:
    """Select from a projection, with a first column that is never null.

    None while its tables are of another version, or are being rebuilt.
    """
    rows = await log.database.query(_IF_WHOLE.format(sql.quote(name), version, statement), params)
    return [row[1:] for row in rows if row[1] is not None] if rows[0][0] else None


async def project(log: EventLog, projection: Projection) -> None:
    """Bring the tables up to date. Any number of processes may try at once."""
    while (start := await _progress(log, projection)).version <= projection.version:
        if start.version < projection.version:
            await _empty(log, projection, up_to_version=projection.version - 1)
            continue
        events, reached = await log.page(start.position, types=projection.types)
        if reached == start.position and not start.rebuilding:
            return
        async with log.database.transaction() as connection:
            if await _lock(connection, projection) == start:
                await _apply(connection, projection, events)
                rebuilding = start.rebuilding and is_full(events)
                await connection.execute(_SAVE, [reached, projection.version, rebuilding, projection.name])
                if not is_full(events):
                    return


async def rebuild(log: EventLog, projection: Projection) -> None:
    """Empty the tables and project the whole log again. Nothing else is touched."""
    if not await _empty(log, projection, up_to_version=projection.version):
        raise Conflict(f"a newer release has made the projection {projection.name}; rebuild it with that one")
    await project(log, projection)


async def reset(connection: Connection, projection: Projection) -> None:
    """Empty the tables inside the caller's transaction. The next `project` fills them again."""
    version = max((await _lock(connection, projection)).version, projection.version)
    for table in projection.tables:
        await connection.execute(sql.SQL("DELETE FROM {}").format(sql.Identifier(table)))
    await connection.execute("DELETE FROM parked WHERE consumer = %s", [projection.name])
    await connection.execute(_SAVE, [0, version, True, projection.name])


async def _empty(log: EventLog, projection: Projection, *, up_to_version: int) -> bool:
    """The version is checked under the lock, so that of several replicas only the first empties them."""
    async with log.database.transaction() as connection:
        if (await _lock(connection, projection)).version > up_to_version:
            return False
        await reset(connection, projection)
    return True


async def _progress(log: EventLog, projection: Projection) -> _Progress:
    rows = await log.database.query(_PROGRESS, [projection.name])
    return _Progress(*rows[0]) if rows else _Progress(0, projection.version, False)


async def _lock(connection: Connection, projection: Projection) -> _Progress:
    [row] = await rows_of(connection, _LOCK, [projection.name, projection.version])
    return _Progress(*row)


async def _apply(connection: Connection, projection: Projection, events: Sequence[Event]) -> None:
    """Apply the events together, or else in halves, down to the one that parks its stream until a rebuild."""
    cursor = await connection.execute("SELECT stream FROM parked WHERE consumer = %s", [projection.name])
    parked = {stream for (stream,) in await cursor.fetchall()}
    events = [event for event in events if event.stream not in parked]
    try:
        async with connection.transaction():
            await projection.apply(connection, events)
    except Exception as error:
        if is_outage(error):
            raise
        if len(events) == 1:
            await connection.execute(PARK, report_parked(projection.name, events[0], error))
        elif events:
            await _apply(connection, projection, events[: len(events) // 2])
            await _apply(connection, projection, events[len(events) // 2 :])
