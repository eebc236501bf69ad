from contextlib import AsyncExitStack

import psycopg
import pytest

from kingclaw.platform.bus import Bus
from kingclaw.platform.log.database import Database
from kingclaw.platform.log.leases import Leases
from kingclaw.platform.log.store import EventLog


@pytest.fixture
async def open_log(database_url):
    """Opens the log as a user, with a pool of its own. It sends no wake-ups unless given a way to."""

    async def silent(_):
        pass

    async with AsyncExitStack() as exits:

        async def open_log(user, url=database_url, wake=silent):
            return EventLog(await exits.enter_async_context(Database.open(url, user)), wake)

        yield open_log


@pytest.fixture
async def ceo(open_log):
    return await open_log("ceo")


@pytest.fixture
async def agents(open_log):
    return await open_log("agents")


@pytest.fixture
def leases(agents):
    return Leases(agents.database, 60)


@pytest.fixture
def owner(database_url):
    with psycopg.connect(database_url, autocommit=True) as connection:
        yield connection


@pytest.fixture
async def bus(stack):
    async with Bus.open(stack.nats_url("owner")) as bus:
        yield bus
