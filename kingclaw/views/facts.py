"""What tools have recorded beside their results, across flows."""

from collections.abc import Iterable

from psycopg import sql

from kingclaw.platform.log.reading import COLUMNS, event_from
from kingclaw.platform.log.store import EventLog
from proto.erasure import ERASED_STREAM
from proto.events import Body, Event


async def read_facts(log: EventLog, kind: type[Body], **fields: str) -> list[Event]:
    """The events of this type whose fields have these values, oldest first."""
    statement = f"SELECT {COLUMNS} FROM events WHERE {_matching(kind, fields)} ORDER BY position"
    return [*map(event_from, await log.database.query(statement, [*fields.values()]))]


async def facts_changed_at(log: EventLog, kind: type[Body], **fields: str) -> int:
    """The position of the last such event, or of a later erasure. Until it moves, they read the same."""
    statement = f"""
        SELECT greatest(
            (SELECT max(position) FROM events WHERE {_matching(kind, fields)}),
            (SELECT position FROM events WHERE stream = %s ORDER BY version DESC LIMIT 1), 0)"""
    [(position,)] = await log.database.query(statement, [*fields.values(), ERASED_STREAM])
    return int(position)


def _matching(kind: type[Body], fields: Iterable[str]) -> str:
    # The names are literals, or Postgres could not use an index that is made for one type and field.
    matches = [
        sql.SQL("type = {}").format(kind.TYPE),
        *(sql.SQL("data ->> {} = %s").format(name) for name in fields),
    ]
    return sql.SQL(" AND ").join(matches).as_string()
