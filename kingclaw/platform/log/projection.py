"""Projections: tables that are pure functions of the log, committed together with their position."""

from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

from psycopg import sql

from kingclaw.platform.log.consumer import PARK, SAVE_POSITION, report_parked
from kingclaw.platform.log.database import Connection, is_outage
from kingclaw.platform.log.store import EventLog, is_full
from proto.events import Event


class Projection(NamedTuple):
    name: str
    tables: Sequence[str]
    types: Sequence[str]
    apply: Callable[[Connection, Sequence[Event]], Awaitable[None]]


async def position_of(log: EventLog, projection: Projection) -> int:
    rows = await log.database.query("SELECT position FROM consumers WHERE name = %s", [projection.name])
    return int(rows[0][0]) if rows else 0


async def project(log: EventLog, projection: Projection) -> None:
    """Bring the tables up to date. Any number of processes may try at once."""
    while True:
        start = await position_of(log, projection)
        events, reached = await log.page(start, types=projection.types)
        if reached == start:
            return
        async with log.database.transaction() as connection:
            if await _lock(connection, projection) == start:
                await _apply(connection, projection, events)
                await connection.execute(SAVE_POSITION, [projection.name, reached])
                if not is_full(events):
                    return


async def rebuild(log: EventLog, projection: Projection) -> None:
    """Empty the tables and project the whole log again. Nothing else is touched."""
    async with log.database.transaction() as connection:
        await _lock(connection, projection)
        for table in projection.tables:
            await connection.execute(sql.SQL("DELETE FROM {}").format(sql.Identifier(table)))
        await connection.execute("DELETE FROM parked WHERE consumer = %s", [projection.name])
        await connection.execute("UPDATE consumers SET position = 0 WHERE name = %s", [projection.name])
    await project(log, projection)


async def _lock(connection: Connection, projection: Projection) -> int:
    [(position,)] = await (
        await connection.execute(f"{SAVE_POSITION} RETURNING position", [projection.name, 0])
    ).fetchall()
    return int(position)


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
