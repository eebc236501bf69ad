"""Reading a flow again and again, at the cost of only what is new.

Events never change and become visible in order, so what was read a moment ago is still the beginning of the
answer. Every read does ask Postgres for the rest.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
from cachetools import TTLCache

from kingclaw.batching import Batched
from kingclaw.log.database import Database
from kingclaw.text import scrub
from proto.events import Event

COLUMNS = "position, id, stream, version, type, schema_version, flow, cause, actor, rehearsal, at, data::text"

_KEPT_BYTES, _KEPT_SECONDS = 16 * 2**20, 5
_OF_FLOWS = f"""
    SELECT n, found.* FROM json_to_recordset(%s::json) AS wanted (n int, name text, own text, after bigint),
    LATERAL (
        SELECT {COLUMNS} FROM events
        WHERE flow = name AND position > after AND (type = ANY(string_to_array(%s, ' ')) OR stream = own)
        ORDER BY position
    ) AS found"""


class Wanted(NamedTuple):
    flow: str
    types: str  # joined by spaces
    stream: str | None


def event_from(row: Sequence[Any]) -> Event:
    return Event(*row[:-1], data=msgspec.Raw(row[-1].encode()))  # type: ignore[misc]


def _size(events: list[Event]) -> int:
    return sum(len(event.data) for event in events) + 500 * len(events)


class FlowReader:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._kept: TTLCache[Wanted, list[Event]] = TTLCache(_KEPT_BYTES, _KEPT_SECONDS, getsizeof=_size)
        self.after = Batched(self._fetch)

    async def whole(self, wanted: Wanted) -> list[Event]:
        known = self._kept.get(wanted, [])
        events = known + await self.after((wanted, known[-1].position if known else 0))
        if events and _size(events) < _KEPT_BYTES // 8:
            self._kept[wanted] = events
        return [*events]

    async def _fetch(self, asked: list[tuple[Wanted, int]]) -> list[list[Event]]:
        numbers = {each: n for n, each in enumerate(dict.fromkeys(asked))}
        by_types, found = defaultdict(list), defaultdict(list)
        for (wanted, after), n in numbers.items():
            by_types[wanted.types].append({"n": n, "name": wanted.flow, "own": wanted.stream, "after": after})
        for types, group in by_types.items():
            for n, *row in await self._database.query(_OF_FLOWS, [_json(group), types]):
                found[n].append(event_from(row))
        return [[*found[numbers[each]]] for each in asked]


def _json(value: object) -> str:
    """One name that Postgres cannot take must not fail the reads that share its query."""
    return msgspec.json.encode(scrub(value)).decode()
