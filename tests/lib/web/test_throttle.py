import asyncio

import pytest

from kingclaw.lib.web import throttle as module
from kingclaw.lib.web.throttle import SourceError, Throttle
from kingclaw.platform.log.database import Database


@pytest.fixture
async def database(database_url):
    async with Database.open(database_url, "agents") as database:
        yield database


@pytest.fixture
def waits(monkeypatch):
    """Each wait is noted instead of slept."""
    waits = []

    class Clock:
        @staticmethod
        async def sleep(seconds):
            waits.append(seconds)

    monkeypatch.setattr(module, "asyncio", Clock)
    monkeypatch.setattr(module, "MAX_WAIT_SECONDS", 3500.0)
    return waits


def giving(content):
    async def fetch():
        if isinstance(content, Exception):
            raise content
        return content

    return fetch


async def test_replicas_share_one_queue_per_source(database, database_url, waits):
    async with Database.open(database_url, "agents") as other:
        await asyncio.gather(*(Throttle(each).wait_turn("twse", 1000) for each in (database, other) * 2))
    await Throttle(database).wait_turn("yahoo", 1000)
    assert sorted(round(wait, -3) for wait in waits) == [0, 0, 1000, 2000, 3000]


async def test_a_long_queue_refuses_and_does_not_grow(database, waits):
    for _ in range(4):
        await Throttle(database).wait_turn("twse", 1000)
    before = await database.query("SELECT next_at FROM outside_turns")
    with pytest.raises(SourceError, match="too many requests are waiting for twse"):
        await Throttle(database).wait_turn("twse", 1000)
    assert await database.query("SELECT next_at FROM outside_turns") == before


async def test_idle_time_is_not_saved_up_for_a_burst(database, waits):
    await database.query("INSERT INTO outside_turns VALUES ('twse', now() - interval '1 day')")
    for _ in range(2):
        await Throttle(database).wait_turn("twse", 1000)
    assert [round(wait, -3) for wait in waits] == [0, 1000]


async def test_a_reply_is_kept_until_it_expires_and_a_failure_is_not(database):
    cached = Throttle(database).cached
    with pytest.raises(SourceError):
        await cached("a", 1000, giving(SourceError("down")))
    assert await cached("a", -1, giving(b"old")) == b"old"
    assert await cached("a", 1000, giving(b"\x00new")) == b"\x00new"
    assert await cached("a", 1000, giving(b"newer")) == b"\x00new"


async def test_a_key_may_be_long_or_secret(database):
    key = "https://example.com/?token=hunter2\x00" + "".join(map(str, range(5000)))
    await Throttle(database).cached(key, 1000, giving(b"kept"))
    assert await Throttle(database).cached(key, 1000, giving(b"again")) == b"kept"
    assert await database.query("SELECT key FROM outside_cache WHERE key LIKE '%%hunter2%%'") == []


async def test_sweeping_does_not_wait_for_a_row_that_is_being_renewed(database):
    await database.query(
        "INSERT INTO outside_cache VALUES ('held', '', '2000-01-01'), ('old', '', '2000-01-01')"
    )
    async with database.transaction() as renewing, asyncio.timeout(8):
        await renewing.execute("UPDATE outside_cache SET content = 'renewed' WHERE key = 'held'")
        await Throttle(database).cached("new", 1000, giving(b"new"))
    assert await database.query("SELECT content FROM outside_cache ORDER BY 1") == [(b"new",), (b"renewed",)]
