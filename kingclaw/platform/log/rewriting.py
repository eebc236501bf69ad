"""The one exception to an append-only log, which only the owner of its tables can make."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

import psycopg

from kingclaw.errors import BadInput, KingClawError, Unavailable
from kingclaw.platform.log.database import Connection, connect, first_line, is_outage, rows_of
from kingclaw.platform.log.store import TOMBSTONE, NewEvent, append_item
from kingclaw.platform.text import to_json
from proto.events import Body

_IS_OWNER = "SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = 'events'::regclass"
_TRIGGERS = "ALTER TABLE events {0} TRIGGER append_only; ALTER TABLE blobs {0} TRIGGER append_only"
_VERSION = "SELECT coalesce(max(version), 0) FROM events WHERE stream = %s"
_BURY = """
    INSERT INTO blobs VALUES (%s, %b) ON CONFLICT (hash) DO UPDATE SET content = excluded.content"""


@asynccontextmanager
async def as_owner(url: str) -> AsyncIterator[Connection]:
    """Raises BadInput for any other login. Postgres would refuse it the changes in any case."""
    async with await connect(url) as connection:
        try:
            await connection.execute(
                "SET search_path = public; SET TIME ZONE 'UTC'; SET statement_timeout = 0;"
                "SET default_transaction_isolation = 'read committed'"
            )
            if await rows_of(connection, _IS_OWNER) != [(True,)]:
                raise BadInput(
                    "only the owner of the database can take anything out of the log; "
                    "put its login in KINGCLAW_DATABASE_URL"
                )
            yield connection
        except psycopg.Error as error:
            kind = Unavailable if is_outage(error) else KingClawError
            raise kind(
                f"Postgres did not finish: {first_line(error)}; it is safe to run this again"
            ) from None


@asynccontextmanager
async def rewriting(connection: Connection) -> AsyncIterator[None]:
    """One transaction, in which nobody appends. No other session ever sees the triggers switched off."""
    async with connection.transaction():
        # If this process freezes, the company must not wait for it for ever.
        await connection.execute("SET LOCAL idle_in_transaction_session_timeout = '5min'")
        await connection.execute("SELECT pg_advisory_xact_lock(hashtext('kingclaw.append'))")
        await connection.execute(_TRIGGERS.format("DISABLE"))
        yield
        await connection.execute(_TRIGGERS.format("ENABLE"))


async def replace_data(connection: Connection, position: int, data: str) -> None:
    await connection.execute("UPDATE events SET data = %s::json WHERE position = %s", [data, position])


async def bury(connection: Connection, name: str, remains: bytes) -> None:
    """Put a tombstone in a blob's place. The hash itself is left free, for the file to be given again."""
    digest = name.removesuffix(TOMBSTONE)
    await connection.execute("DELETE FROM blobs WHERE hash = %s", [name])
    await connection.execute(_BURY, [digest + TOMBSTONE, remains])


async def record(
    connection: Connection, stream: str, bodies: Sequence[Body], flow: str | None = None
) -> None:
    [(version,)] = await rows_of(connection, _VERSION, [stream])
    item = append_item(stream, version, [*map(NewEvent, bodies)], flow=flow, actor="owner", rehearsal=False)
    [(outcome,)] = await rows_of(connection, "SELECT outcome FROM append(%s::jsonb)", [to_json([item])])
    if outcome != "ok":
        raise KingClawError(f"the log refused the record for {stream} as {outcome}; nothing was changed")


async def vacuum(connection: Connection) -> None:
    """Frees the old rows, and renews the planner's statistics, which hold samples of them."""
    await connection.execute("VACUUM (ANALYZE)")
