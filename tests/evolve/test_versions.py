"""Projections whose version changes."""

import asyncio
import io
from datetime import UTC, date, datetime

import psycopg
import pytest
from msgspec.structs import replace

from kingclaw.errors import Conflict, Unavailable
from kingclaw.platform.log import migrate, store
from kingclaw.platform.log.backup import Backup, write_backup
from kingclaw.platform.log.consumer import SAVE_POSITION
from kingclaw.platform.log.projection import position_of, project, rebuild
from kingclaw.platform.log.store import NewEvent
from kingclaw.views import memory
from kingclaw.views.flows import FLOW_VIEWS, list_flows
from kingclaw.views.jobs import JOBS, read_jobs
from proto import cron
from proto.memory import EntryWritten
from services.memory.projection import MEMORY
from tests.platform.log.writing import started, write

RELEASED_MIGRATIONS = 7


def counted(projection, seen, **changes):
    async def apply(connection, events):
        seen.extend(event.position for event in events)
        await projection.apply(connection, events)

    return projection._replace(apply=apply, **changes)


def empty(owner):
    owner.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public; GRANT USAGE ON SCHEMA public TO PUBLIC")


@pytest.mark.parametrize("by", ["migration", "backup"])
async def test_the_releases_flows_are_rebuilt_and_its_memory_is_not(owner, database_url, open_log, by):
    empty(owner)
    async with migrate.setting_up(database_url) as connection:
        await migrate.apply(connection, 0, RELEASED_MIGRATIONS)
    ceo = await open_log("ceo")
    await write(ceo, "f", replace(started("f"), params={"as_of": "2024-01-02"}))
    owner.execute("INSERT INTO flow_views VALUES ('f', 'running', now(), NULL, 'spawn', NULL, '{}')")
    owner.execute("INSERT INTO consumers VALUES ('flow_views', 1), ('memory', 1)")
    owner.execute("INSERT INTO memory_marks VALUES ('ceo', 'kept', 1, now())")
    if by == "backup":
        await write_backup(database_url, saved := io.BytesIO(), {})
        empty(owner)
        with Backup.open(saved) as backup:
            await backup.restore(database_url)
    else:
        await migrate.migrate(database_url)

    ceo = await open_log("ceo")
    assert [flow.mode for flow in await list_flows(ceo, None, None)] == ["trial"]
    await project(ceo, FLOW_VIEWS)
    await project(await open_log("memory"), MEMORY)
    assert owner.execute("SELECT view ->> 'mode' FROM flow_views").fetchall() == [("trial",)]
    assert owner.execute("SELECT mark FROM memory_marks").fetchall() == [("kept",)]


async def test_replicas_rebuild_once_and_an_older_one_leaves_it_alone(ceo, open_log, monkeypatch):
    monkeypatch.setattr(store, "PAGE", 2)
    for flow in "abcde":
        await write(ceo, flow, started(flow))
    await project(ceo, FLOW_VIEWS)
    newer = counted(FLOW_VIEWS, seen := [], version=FLOW_VIEWS.version + 1)
    await asyncio.gather(*[project(await open_log("ceo"), each) for each in [newer, FLOW_VIEWS] * 3])
    assert seen == [1, 2, 3, 4, 5]

    await write(ceo, "f", started("f"))
    await project(ceo, FLOW_VIEWS)
    with pytest.raises(Conflict, match="newer release"):
        await rebuild(ceo, FLOW_VIEWS)
    assert await position_of(ceo, newer) == 5
    assert [flow.id for flow in await list_flows(ceo, None, None)] == [*"fedcba"]


async def test_a_process_from_before_versions_cannot_project(ceo):
    await write(ceo, "f", started("f"))
    await project(ceo, FLOW_VIEWS)
    with pytest.raises(psycopg.errors.RaiseException, match="newer release"):
        await ceo.database.query(SAVE_POSITION, [FLOW_VIEWS.name, 0])


@pytest.mark.parametrize("state", ["version = 0", "rebuilding = true"])
async def test_readers_trust_no_row_until_the_owner_has_rebuilt(open_log, owner, state):
    scheduler, writer, reader = [await open_log(user) for user in ("scheduler", "memory", "reader")]
    added = cron.JobAdded("j", cron.Spec("ceo", "Report.", cron.Schedule(every=60)), datetime.now(UTC))
    await scheduler.append("job-j", 0, [NewEvent(added)], actor="scheduler")
    written = EntryWritten("ceo", "e", "memory", date(2024, 1, 2), "Tea", "ceo")
    await writer.append("memory-ceo", 0, [NewEvent(written)], actor="memory")
    await project(scheduler, JOBS)
    await project(writer, MEMORY)
    jobs, entries = await read_jobs(reader), await memory.select(reader, "true", [])

    owner.execute(f"UPDATE consumers SET {state}, position = 0")
    owner.execute("DELETE FROM jobs" if "rebuilding" in state else "UPDATE jobs SET state = '[]'")
    owner.execute("UPDATE memory_entries SET text = 'stale'")
    assert (await read_jobs(reader), await memory.read_entries(reader, "ceo")) == (jobs, entries)
    with pytest.raises(Unavailable, match="being rebuilt"):
        await memory.select(reader, "true", [])

    await project(scheduler, JOBS)
    await project(writer, MEMORY)
    assert (await read_jobs(reader), await memory.select(reader, "true", [])) == (jobs, entries)
    assert len(jobs) == len(entries) == 1
