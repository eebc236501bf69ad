"""For work that only one replica may do at a time."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

import psycopg
from psycopg.rows import TupleRow

from kingclaw.errors import Unavailable
from kingclaw.platform.log.database import Params, Query, connect, first_line, is_outage, rows_of
from kingclaw.platform.loop import stop

CHECK_SECONDS = 1.0


async def with_advisory_lock(url: str, name: str, work: Callable[[Query], Coroutine[Any, Any, None]]) -> None:
    """Wait for the lock, then do the work. Losing the lock's connection stops it, and raises Unavailable.

    That takes a moment to notice. So the work is given a query on that very connection, for what a replica
    must not write once another has taken over.
    """
    lock = "SELECT pg_try_advisory_lock(hashtext(%s))"

    async def held(statement: str, params: Params = (), /) -> list[TupleRow]:
        try:
            return await rows_of(connection, statement, params)
        except psycopg.Error as error:
            if not is_outage(error):
                raise
            raise lost(error) from None

    def lost(error: Exception) -> Unavailable:
        return Unavailable(f"lost the {name} lock in Postgres: {first_line(error)}")

    try:
        async with await connect(url) as connection:
            # Postgres then frees the lock of a holder that has frozen or vanished.
            await connection.execute("SET idle_session_timeout = '30s'")
            while await (await connection.execute(lock, [f"kingclaw.{name}"])).fetchone() != (True,):  # noqa: ASYNC110
                await asyncio.sleep(CHECK_SECONDS)
            task = asyncio.create_task(work(held))
            try:
                while not (await asyncio.wait([task], timeout=CHECK_SECONDS))[0]:
                    await asyncio.wait_for(connection.execute("SELECT 1"), 10)
                task.result()
            finally:
                await stop(task)
    except (psycopg.OperationalError, TimeoutError) as error:
        raise lost(error) from None
