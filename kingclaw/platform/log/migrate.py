"""Brings a database up to this release with the numbered files in `migrations/`."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path

import psycopg
from psycopg import sql

from kingclaw.errors import BadInput, NotSetUp, Unavailable
from kingclaw.platform.log.database import Connection, connect, first_line, is_outage

MIGRATIONS = sorted(Path(__file__).with_name("migrations").glob("*.sql"))

_NOT_OURS = "KingClawArmy needs a database of its own"
_CLASHES = (psycopg.errors.DuplicateTable, psycopg.errors.DuplicateFunction, psycopg.errors.UndefinedColumn)


async def migrate(url: str) -> None:
    """Safe when several processes start together. A database that is up to date needs no privileges."""
    async with setting_up(url) as connection:
        if await applied(connection) < len(MIGRATIONS):
            done = await take_turn(connection)
            async with connection.transaction():
                await apply(connection, done, len(MIGRATIONS))


async def set_logins(url: str, passwords: Mapping[str, str]) -> None:
    """Let each of these users log in. Only a password's hash is sent, so no server log can hold it."""
    async with setting_up(url) as connection:
        await take_turn(connection)
        for user, password in passwords.items():
            role = f"kingclaw_{user}"
            hashed = connection.pgconn.encrypt_password(password.encode(), role.encode(), b"scram-sha-256")
            statement = sql.SQL("ALTER ROLE {} LOGIN PASSWORD {}")
            await connection.execute(statement.format(sql.Identifier(role), hashed.decode()))


async def take_turn(connection: Connection) -> int:
    """Wait until nobody else is setting up, and count the migrations that are applied by then.

    Call it outside a transaction, so that it sees the tables of whoever held the lock before.
    """
    await connection.execute("SELECT pg_advisory_lock(hashtext('kingclaw.migrate'))")
    return await applied(connection)


async def apply(connection: Connection, start: int, end: int) -> None:
    if not start:
        await connection.execute(
            "CREATE TABLE migrations (name text PRIMARY KEY, at timestamptz DEFAULT now())"
        )
    for path in MIGRATIONS[start:end]:
        await connection.execute(path.read_bytes())
        await connection.execute("INSERT INTO migrations (name) VALUES (%s)", [path.stem])


@asynccontextmanager
async def setting_up(url: str) -> AsyncIterator[Connection]:
    """A connection whose failures are put in words for the operator."""
    async with await connect(url) as connection:
        if (encoding := connection.info.parameter_status("server_encoding")) != "UTF8":
            raise BadInput(f"the database's encoding is {encoding}; create it with ENCODING 'UTF8'")
        try:
            await connection.execute("SET search_path = public")
            yield connection
        except psycopg.errors.InsufficientPrivilege as error:
            raise NotSetUp(
                f"cannot set up the database: {first_line(error)}. "
                "Run `kingclaw migrate` once as a user that owns the database and has CREATEROLE"
            ) from None
        except _CLASHES as error:
            raise BadInput(f"{_NOT_OURS}: {first_line(error)}") from None
        except psycopg.Error as error:
            kind = Unavailable if is_outage(error) else BadInput
            raise kind(f"cannot set up the database: {first_line(error)}") from None


async def applied(connection: Connection) -> int:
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
