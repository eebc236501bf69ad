"""What tools have recorded beside their results, across flows."""

from psycopg import sql

from kingclaw.platform.log.reading import COLUMNS, event_from
from kingclaw.platform.log.store import EventLog
from proto.events import Body, Event


async def read_facts(log: EventLog, kind: type[Body], **fields: str) -> list[Event]:
    """The events of this type whose fields have these values, oldest first."""
    # The names are literals, or Postgres could not use an index that is made for one type and field.
    matches = [
        sql.SQL("type = {}").format(kind.TYPE),
        *(sql.SQL("data ->> {} = %s").format(name) for name in fields),
    ]
    statement = (
        f"SELECT {COLUMNS} FROM events WHERE {sql.SQL(' AND ').join(matches).as_string()} ORDER BY position"
    )
    return [*map(event_from, await log.database.query(statement, [*fields.values()]))]
