"""Connections to Postgres, as one service's user."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import Any, Literal, Protocol

import psycopg
from psycopg import sql
from psycopg.conninfo import conninfo_to_dict
from psycopg.rows import TupleRow
from psycopg_pool import AsyncConnectionPool

from kingclaw.errors import BadInput, Unavailable

User = Literal["ceo", "agents", "reviewer", "bridge", "web", "memory", "scheduler", "reader", "backup"]
Connection = psycopg.AsyncConnection[TupleRow]
Params = Sequence[Any] | Mapping[str, Any]


class Query(Protocol):
    async def __call__(self, statement: str, params: Params = (), /) -> list[TupleRow]: ...


# Long enough to ride out a restart of Postgres without dropping a model reply that was paid for.
RECONNECT_SECONDS = 20.0
_OPTIONS: dict[str, Any] = {
    "autocommit": True,
    "connect_timeout": 10,
    "client_encoding": "UTF8",
    # A server whose machine vanishes sends no reset, and the system's defaults would wait for it for hours.
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 25_000,
}
# Whatever the server's defaults are: `append` must see what was committed while it waited for its lock,
# and the time-out frees the locks of a process that froze inside a transaction.
_SESSION = """
    SET ROLE {}; SET search_path = public; SET TIME ZONE 'UTC';
    SET default_transaction_isolation = 'read committed'; SET idle_in_transaction_session_timeout = '10s'"""

# For search: compiling or starting workers would take longer than its statements, and a low page cost
# makes Postgres read a whole table by way of an index.
_PLANNING = {
    "memory": """
        SET jit = off; SET work_mem = '32MB'; SET max_parallel_workers_per_gather = 0;
        SET random_page_cost = 4"""
}


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]


def is_outage(error: Exception) -> bool:
    """psycopg also counts passing a size limit (class 54) as operational, but no retry cures that.

    And it counts as internal what a process finds when it thaws: that Postgres has ended its transaction.
    """
    if isinstance(error, psycopg.errors.IdleInTransactionSessionTimeout):
        return True
    return isinstance(error, psycopg.OperationalError) and not (error.sqlstate or "").startswith("54")


async def connect(url: str) -> Connection:
    """One connection, or an error that says why not and holds no password."""
    try:
        # An unescaped @ or / leaves part of the password where libpq's errors would quote it.
        parts = conninfo_to_dict(url)
        if "://" in url and any("@" in str(parts.get(key, "")) for key in ("host", "port", "dbname")):
            raise ValueError
        return await psycopg.AsyncConnection.connect(url, **_OPTIONS)
    except (psycopg.ProgrammingError, ValueError):
        raise BadInput(
            "KINGCLAW_DATABASE_URL must look like postgresql://user:password@host/name, "
            "with any @, / or % in the password percent-encoded"
        ) from None
    except psycopg.OperationalError as error:
        raise Unavailable(f"cannot connect to Postgres: {first_line(error)}") from None


async def rows_of(
    connection: Connection,
    statement: str,
    params: Params = (),
    *,
    prepare: bool | None = None,
    binary: bool = False,
) -> list[TupleRow]:
    cursor = await connection.execute(statement, params, prepare=prepare, binary=binary)
    return [] if cursor.rownumber is None else await cursor.fetchall()


class Database:
    def __init__(self, pool: AsyncConnectionPool[Connection]) -> None:
        self._pool = pool
        self.last_outage = -math.inf  # by `time.monotonic`

    @property
    def url(self) -> str:
        return str(self._pool.conninfo)

    @classmethod
    @asynccontextmanager
    async def open(cls, url: str, user: User, connections: int = 3) -> AsyncIterator["Database"]:
        async def configure(connection: Connection) -> None:
            await connection.execute(sql.SQL(_SESSION).format(sql.Identifier(f"kingclaw_{user}")))
            if user in _PLANNING:
                await connection.execute(_PLANNING[user])

        # A pool only logs why it cannot connect, so try one connection first.
        async with await connect(url) as probe:
            try:
                await configure(probe)
            except psycopg.Error as error:
                raise BadInput(
                    f"the database user cannot act as kingclaw_{user}: {first_line(error)}"
                ) from None
        pool: AsyncConnectionPool[Connection] = AsyncConnectionPool(
            url,
            kwargs=_OPTIONS,
            configure=configure,
            min_size=1,
            max_size=connections,
            reconnect_timeout=2,
            open=False,
        )
        async with pool:
            yield cls(pool)

    async def query(
        self,
        statement: str,
        params: Params = (),
        *,
        prepare: bool | None = None,
        binary: bool = False,
        resend: bool = True,
    ) -> list[TupleRow]:
        """Run one autocommit statement. It must be repeatable, to `resend` it if the connection drops."""
        clock = asyncio.get_running_loop().time
        deadline = clock() + RECONNECT_SECONDS
        while True:
            try:
                connection = await self._pool.getconn(timeout=2)
                try:
                    return await rows_of(connection, statement, params, prepare=prepare, binary=binary)
                finally:
                    await self._pool.putconn(connection)
            except psycopg.OperationalError as error:
                if not is_outage(error):
                    raise
                self.last_outage = time.monotonic()
                if not resend or self._pool.closed or clock() > deadline:
                    raise Unavailable(f"Postgres is not answering: {first_line(error)}") from None
                await asyncio.sleep(0.1)

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Connection]:
        try:
            async with self._pool.connection() as connection, connection.transaction():
                yield connection
        except psycopg.Error as error:
            if not is_outage(error):
                raise
            raise Unavailable(f"Postgres is not answering: {first_line(error)}") from None
