"""Brings a database up to this release with the numbered files in `migrations/`."""

from pathlib import Path

import psycopg

from kingclaw.errors import BadInput, Unavailable
from kingclaw.log.database import Connection, connect, first_line, is_outage

MIGRATIONS = sorted(Path(__file__).with_name("migrations").glob("*.sql"))

_NOT_OURS = "KingClawArmy needs a database of its own"
_CLASHES = (psycopg.errors.DuplicateTable, psycopg.errors.DuplicateFunction, psycopg.errors.UndefinedColumn)


async def migrate(url: str) -> None:
    """Safe when several processes start together. A database that is up to date needs no privileges."""
    async with await connect(url) as connection:
        if (encoding := connection.info.parameter_status("server_encoding")) != "UTF8":
            raise BadInput(f"the database's encoding is {encoding}; create it with ENCODING 'UTF8'")
        try:
            await connection.execute("SET search_path = public")
            if await _applied(connection) == len(MIGRATIONS):
                return
            # Taken outside the transaction, so that it sees the tables of whoever held the lock before.
            await connection.execute("SELECT pg_advisory_lock(hashtext('kingclaw.migrate'))")
            applied = await _applied(connection)
            async with connection.transaction():
                if not applied:
                    await connection.execute(
                        "CREATE TABLE migrations (name text PRIMARY KEY, at timestamptz DEFAULT now())"
                    )
                for path in MIGRATIONS[applied:]:
                    await connection.execute(path.read_bytes())
                    await connection.execute("INSERT INTO migrations (name) VALUES (%s)", [path.stem])
        except psycopg.errors.InsufficientPrivilege as error:
            raise BadInput(
                f"cannot set up the database: {first_line(error)}. "
                "Run `kingclaw init` once as a user that owns the database and has CREATEROLE"
            ) from None
        except _CLASHES as error:
            raise BadInput(f"{_NOT_OURS}: {first_line(error)}") from None
        except psycopg.Error as error:
            kind = Unavailable if is_outage(error) else BadInput
            raise kind(f"cannot set up the database: {first_line(error)}") from None


async def _applied(connection: Connection) -> int:
    try:
        names = await (await connection.execute("SELECT name FROM migrations")).fetchall()
    except psycopg.errors.UndefinedTable:
        return 0
    if (MIGRATIONS[0].stem,) not in names:
        raise BadInput(f"{_NOT_OURS}: this one has another program's migrations table")
    if foreign := {name for (name,) in names} - {path.stem for path in MIGRATIONS}:
        raise BadInput(
            f"the database has migration {max(foreign)}, from a newer release; upgrade KingClawArmy"
        )
    return len(names)
