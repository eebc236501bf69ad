"""Brings a database up to this release with the numbered files in `migrations/`."""

from pathlib import Path

import psycopg

from kingclaw.errors import BadInput
from kingclaw.log.database import Connection, connect, first_line

MIGRATIONS = sorted(Path(__file__).with_name("migrations").glob("*.sql"))


async def migrate(url: str) -> None:
    """Safe when several processes start together. A database that is up to date needs no privileges."""
    async with await connect(url) as connection:
        try:
            if await _applied(connection) == len(MIGRATIONS):
                return
            # Taken outside the transaction, so that it sees the tables of whoever held the lock before.
            await connection.execute("SELECT pg_advisory_lock(hashtext('kingclaw.migrate'))")
            async with connection.transaction():
                await connection.execute(
                    "CREATE TABLE IF NOT EXISTS migrations "
                    "(name text PRIMARY KEY, at timestamptz DEFAULT now())"
                )
                for path in MIGRATIONS[await _applied(connection) :]:
                    await connection.execute(path.read_bytes())
                    await connection.execute("INSERT INTO migrations (name) VALUES (%s)", [path.stem])
        except psycopg.errors.InsufficientPrivilege as error:
            raise BadInput(
                f"cannot set up the database: {first_line(error)}. "
                "Run `kingclaw init` once as a user that owns the database and has CREATEROLE"
            ) from None
        except (psycopg.errors.DuplicateTable, psycopg.errors.UndefinedColumn) as error:
            raise BadInput(f"KingClawArmy needs a database of its own: {first_line(error)}") from None


async def _applied(connection: Connection) -> int:
    try:
        names = await (await connection.execute("SELECT name FROM migrations")).fetchall()
    except psycopg.errors.UndefinedTable:
        return 0
    if foreign := {name for (name,) in names} - {path.stem for path in MIGRATIONS}:
        raise BadInput(
            f"the database has migration {max(foreign)}, from a newer release; upgrade KingClawArmy"
        )
    return len(names)
