"""Reading the events of flows and streams. Reads that arrive together share one query."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec

from kingclaw.platform.log.database import Database
from kingclaw.platform.text import DECODE_ERRORS, storable
from proto.events import Event

COLUMNS = "position, id, stream, version, type, schema_version, flow, cause, actor, rehearsal, at, data::text"

_READ = f"""
    SELECT n, found.*
    FROM ROWS FROM (
        jsonb_to_recordset(%s::jsonb) AS (flow text, types text, stream text, after bigint, also text))
        WITH ORDINALITY AS wanted (name, types, own, after, also, n),
    LATERAL (
        SELECT {COLUMNS} FROM events
        WHERE flow = name AND position > after AND (strpos(types, ' ' || type || ' ') > 0 OR stream = own)
        UNION ALL
        SELECT {COLUMNS} FROM events
        WHERE stream = CASE WHEN name IS NULL THEN own ELSE also END AND position > after
        ORDER BY position
    ) AS found"""


class Wanted(NamedTuple):
    """With a flow, its events that have one of `types` or lie in `stream`. Without, all of `stream`."""

    flow: str | None
    types: str  # each between spaces
    stream: str | None
    after: int
    also: str | None = None  # with a flow, a stream from outside it


def is_readable(event: Event) -> bool:
    try:
        return event.body is not None
    except DECODE_ERRORS:
        return False


def event_from(row: Sequence[Any]) -> Event:
    return Event(*row[:-1], data=msgspec.Raw(row[-1]))  # type: ignore[misc]


async def read(database: Database, asked: list[Wanted]) -> list[list[Event]]:
    found: list[list[Event]] = [[] for _ in asked]
    for row in await database.query(_READ, [storable([wanted._asdict() for wanted in asked])]):
        found[row[0] - 1].append(event_from(row[1:]))
    return found
