import asyncio

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from kingclaw.errors import BadInput, KingClawError, NotFound, Unavailable
from kingclaw.platform.log import database, store
from kingclaw.platform.log.store import NewEvent, VersionConflict, text_hash
from proto import task_events as te
from proto.work import Usage
from tests.platform.log.writing import assigned, everything, hashed, note, started, work, write


def append(log, flow, expected, *events):
    return log.append(f"flow-{flow}", expected, events or [NewEvent(note())], actor="ceo", flow=flow)


async def test_an_append_at_any_version_but_the_last_writes_nothing(ceo):
    await append(ceo, "f", 0, NewEvent(note("a")), NewEvent(note("b")))
    for wrong in (0, 1, 3, -1):
        with pytest.raises(VersionConflict):
            await append(ceo, "f", wrong)
    await append(ceo, "f", 2, NewEvent(note("c")))
    assert [(e.version, e.body.note) for e in await everything(ceo)] == [(1, "a"), (2, "b"), (3, "c")]


async def test_of_writers_who_race_for_one_version_exactly_one_wins(open_log):
    logs = [await open_log("ceo") for _ in range(3)]
    outcomes = await asyncio.gather(*(append(log, "f", 0) for log in logs * 2), return_exceptions=True)
    assert sorted(type(outcome).__name__ for outcome in outcomes) == ["NoneType"] + ["VersionConflict"] * 5


async def test_a_commit_repeated_with_the_same_event_id_succeeds_and_is_written_once(ceo):
    events = [NewEvent(assigned("f-1")), NewEvent(note())]
    await append(ceo, "f", 0, *events)
    await append(ceo, "f", 2)
    await append(ceo, "f", 0, *events)
    assert [event.id for event in await everything(ceo)][:-1] == [event.id for event in events]


async def test_an_append_that_conflicts_or_is_broken_fails_alone_in_a_shared_commit(ceo, owner):
    taken = NewEvent(note())
    await append(ceo, "old", 0, taken)
    outcomes = await asyncio.gather(
        append(ceo, "a", 0), append(ceo, "old", 0), append(ceo, "b", 0), return_exceptions=True
    )
    assert [type(outcome) for outcome in outcomes] == [type(None), VersionConflict, type(None)]
    commits = owner.execute("SELECT count(DISTINCT xmin::text) FROM events WHERE flow <> 'old'")
    assert commits.fetchone() == (1,)

    too_long_to_index = "".join(text_hash(str(n)) for n in range(200))
    first, reused_id, unindexable, last = await asyncio.gather(
        append(ceo, "c", 0),
        append(ceo, "thief", 0, taken),
        append(ceo, too_long_to_index, 0),
        append(ceo, "d", 0),
        return_exceptions=True,
    )
    assert (first, last) == (None, None)
    assert isinstance(reused_id, psycopg.errors.UniqueViolation)
    assert isinstance(unindexable, psycopg.errors.ProgramLimitExceeded)
    assert [event.flow for event in await everything(ceo)] == ["old", "a", "b", "c", "d"]


async def test_a_caller_who_gives_up_does_not_fail_the_others_in_its_commit(ceo):
    quitter, stayer = (asyncio.create_task(append(ceo, flow, 0)) for flow in "ab")
    await asyncio.sleep(0)
    quitter.cancel()
    await stayer
    assert len(await ceo.stream("flow-b")) == 1


@pytest.mark.parametrize("isolation", ["read committed", "repeatable read"])
async def test_a_reader_that_follows_concurrent_writers_misses_nothing(open_log, owner, isolation):
    owner.execute(f"ALTER DATABASE {owner.info.dbname} SET default_transaction_isolation = '{isolation}'")
    reader, *logs = [await open_log(user) for user in ["reader", "ceo", "ceo", "ceo"]]

    async def writer(log, flow):
        for version in range(30):
            await append(log, flow, version)

    writing = asyncio.gather(*(writer(log, f"f{n}") for n, log in enumerate(logs)))
    seen, position, finished = [], 0, False
    while not finished:
        finished = writing.done()
        events, position = await reader.page(position)
        seen += [event.position for event in events]
    await writing
    assert seen == list(range(1, 91))


async def test_pages_filter_by_flow_and_type_and_lose_nothing_at_their_edges(ceo, monkeypatch):
    monkeypatch.setattr(store, "PAGE", 2)
    await write(ceo, "a", started("a"), note(), note())
    await write(ceo, "b", started("b"), note())

    async def page(after, **only):
        events, reached = await ceo.page(after, **only)
        return [event.position for event in events], reached

    assert [event.position for event in await everything(ceo)] == [1, 2, 3, 4, 5]
    assert await page(2, flow="a") == ([3], 5)
    assert await page(0, types=["flow.started"]) == ([1, 4], 4)
    assert await page(0, types=()) == ([], 5)
    assert await page(5) == ([], 5)


async def test_not_even_the_owner_can_change_events_or_blobs(ceo, owner):
    await write(ceo, "f", note(), texts=hashed("text"))
    for table, column in [("events", "actor"), ("blobs", "hash")]:
        for change in [f"UPDATE {table} SET {column} = 'x'", f"DELETE FROM {table}", f"TRUNCATE {table}"]:
            with pytest.raises(psycopg.errors.RaiseException, match=f"{table} is append-only"):
                owner.execute(change)


async def test_a_flow_keeps_its_first_rehearsal_flag_whatever_later_writers_say(ceo, agents, leases):
    for flow, flag in [("play", True), ("real", False)]:
        await write(ceo, flow, started(flow, flag), assigned(f"{flow}-1"), rehearsal=flag)
        await write(ceo, flow, note(), rehearsal=not flag)
        [lease] = await leases.claim(["engineer"], 1)
        await work(agents, lease, te.ModelRequested("m"), rehearsal=not flag)
    assert {(e.flow, e.rehearsal) for e in await everything(ceo)} == {("play", True), ("real", False)}


@pytest.mark.parametrize(
    ("given", "stored"), [("a\x00b", "a\ufffdb"), ("a\ud83db", "a\ufffdb"), ("台積電🙂 \\u0000 %s '\"",) * 2]
)
async def test_only_nul_and_lone_surrogates_are_replaced_and_a_text_keeps_its_hash(ceo, given, stored):
    await write(ceo, "f", note(given), texts=hashed(given))
    assert [event.body.note for event in await everything(ceo)] == [stored]
    assert await ceo.blobs([text_hash(given)]) == [stored.encode()]


async def test_data_comes_back_with_its_keys_and_numbers_as_written(ceo, agents, leases):
    await write(ceo, "f", assigned("f-1"))
    [lease] = await leases.claim(["engineer"], 1)
    output = {"zebra": 1e22, "a": 1.0}
    await work(agents, lease, te.TaskCompleted("f-1", "report", output, Usage()))
    assert repr((await everything(ceo))[-1].body.output) == repr(output)


async def test_limits_count_bytes_and_refuse_what_is_past_them(ceo, monkeypatch):
    monkeypatch.setattr(store, "MAX_APPEND_BYTES", 2**20)
    monkeypatch.setattr(store, "MAX_BLOB_BYTES", 2**20)
    with pytest.raises(BadInput, match="larger than 1 MiB"):
        await write(ceo, "f", note("台" * 400_000))
    with pytest.raises(BadInput, match="1 MiB at most"):
        await ceo.store_blob(bytes(2**20 + 1))
    assert await ceo.head() == 0

    await asyncio.gather(*(append(ceo, flow, 0, NewEvent(note("x" * 900_000))) for flow in "abc"))
    assert [len(event.body.note) for event in await everything(ceo)] == [900_000] * 3


async def test_a_file_is_stored_once_by_its_hash_and_a_missing_one_is_named(ceo):
    content = bytes(range(256))
    digest = await ceo.store_blob(content)
    assert await ceo.store_blob(content) == digest
    assert await ceo.blobs([digest, digest]) == [content, content]
    with pytest.raises(NotFound, match="abc"):
        await ceo.require_blobs([digest, "abc"])
    with pytest.raises(KingClawError, match="abc"):
        await ceo.blobs(["abc"])


async def test_a_commit_wakes_the_readers_of_its_types_and_the_role_with_new_work(open_log):
    woken = asyncio.Queue()
    await write(await open_log("ceo", wake=woken.put), "f", started("f"), assigned("f-1"))
    assert await woken.get() == {"flow.started", "step.started", "work.engineer", "any"}


async def test_an_append_rides_out_dropped_connections(ceo, owner):
    await write(ceo, "f", note())
    dropped = owner.execute(
        "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
        "WHERE datname = current_database() AND pid <> pg_backend_pid()"
    )
    assert dropped.rowcount
    await append(ceo, "f", 1)
    assert await ceo.head() == 2


async def test_a_refused_connection_gives_its_cause_and_no_password(database_url):
    with pytest.raises(Unavailable, match="password authentication failed") as raised:
        await database.connect(make_conninfo(database_url, password="hunter2"))
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    "url",
    [
        "mysql://user:hunter2@127.0.0.1/db",
        "postgresql://user:hunter2%zz@127.0.0.1/db",
        # An unescaped @ or / moves part of the password into the host, which an error would print.
        "postgresql://user:x@hunter2@127.0.0.1/db?hostaddr=127.0.0.1&port={port}",
        "postgresql://127.0.0.1:{port}/hunter2@127.0.0.1/db",
    ],
)
async def test_a_malformed_url_is_refused_without_showing_its_password(url, owner):
    with pytest.raises(BadInput, match="KINGCLAW_DATABASE_URL") as raised:
        await database.connect(url.format(port=owner.info.port))
    assert "hunter2" not in str(raised.value)
