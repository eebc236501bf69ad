"""A company on a small disk that fills."""

import asyncio
import json
import sys

import psycopg
import pytest

from kingclaw.cli.doctor_health import company_findings, disk_findings
from kingclaw.errors import BadInput
from kingclaw.platform.disk import Room
from kingclaw.platform.log.problems import open_problem, open_problems
from kingclaw.platform.settings import Settings
from kingclaw.views.company import is_paused
from services.ceo import disk_watch
from services.ceo.disk_watch import DiskWatch
from tests.chaos.cluster import until
from tests.support.discord import FakeDiscord
from tests.support.disk import MB, small_disk, write_until_postgres_stops
from tests.support.shell import Shell

_ENDED_AND_RELAYED = """
    SELECT consumers.position >= events.position FROM consumers, events
    WHERE name = 'relay' AND type = 'flow.ended' AND flow = %s"""


@pytest.fixture
async def look(office, monkeypatch, tmp_path):
    """With so many megabytes free of 100 GB, gives the problems, and whether work is paused."""
    async with office.servers.connect("ceo") as (log, _):

        async def look(free):
            monkeypatch.setattr(disk_watch, "room_at", lambda _: Room(free * MB, 100_000 * MB))
            await DiskWatch(log, tmp_path, None).check()
            return [each.problem.kind for each in await open_problems(log)], await is_paused(log)

        yield look


async def test_a_warning_comes_before_the_pause_and_neither_ends_at_its_own_mark(look):
    low, full = (["disk_low"], False), (["disk_low", "disk_full"], True)
    seen = [await look(free) for free in (2001, 1999, 2001, 499, 550, 700, 2600)]
    assert seen == [([], False), low, low, full, full, low, ([], False)]


async def test_his_own_pause_outlasts_the_disks_and_he_cannot_end_the_disks(look, office):
    await look(0)
    await office.client.pause()
    assert await look(9000) == ([], True)
    await look(0)
    with pytest.raises(BadInput, match="清出空間"):
        await office.client.unpause()
    assert await is_paused(office.log)
    assert await look(9000) == ([], False)


async def test_a_pause_for_the_disk_of_another_machine_ends_after_a_restore(look, office):
    await look(0)
    async with office.servers.connect("ceo") as (log, _):
        await DiskWatch(log, None, None).check()
        assert (await open_problems(log), await is_paused(log)) == ([], False)


async def test_doctor_fails_on_a_full_disk_and_on_an_open_problem(idle_office, tmp_path):
    with small_disk(tmp_path / "disk", 40 * MB) as disk:
        settings, seen = Settings({"KINGCLAW_HOME": str(disk.outside / "home")}), []
        for free in (30, 8, 0):
            disk.leave(free * MB)
            seen += [status for _, _, status in disk_findings(settings)]
    assert seen == ["ok", "warning", "failed"]
    async with idle_office.servers.connect("ceo") as (log, _):
        assert await company_findings(log, idle_office.company) == []
        await open_problem(log, "leak", "roof")
        [(_, detail, status)] = await company_findings(log, idle_office.company)
    assert status == "failed" and "leak · roof" in detail


@pytest.fixture
def disk(tmp_path):
    with small_disk(tmp_path / "disk", 600 * MB) as disk:
        yield disk


@pytest.fixture
async def fake():
    async with FakeDiscord().serving() as fake:
        yield fake


@pytest.fixture
async def shell(disk, fake, environ, own_servers, tmp_path):
    shell = Shell(environ | fake.environ | {"KINGCLAW_HOME": str(disk.path / "home")}, tmp_path)
    shell.program = [*disk.prefix, sys.executable, "-m", "kingclaw"]
    yield shell
    await shell.close()


async def until_said(process, words):
    said = ""
    while words not in said:
        line = await process.stderr.readline()
        assert line, said
        said += line.decode()
    return said


def as_owner(disk):
    state = json.loads((disk.outside / "home/data/postgres/state.json").read_text())
    url = f"postgresql://kingclaw_owner:{state['passwords']['owner']}@127.0.0.1:{state['port']}/kingclaw"
    return psycopg.connect(url, autocommit=True)


async def test_he_is_warned_work_pauses_and_freeing_space_is_all_that_it_takes(shell, disk, fake, tmp_path):
    await shell.text("discord", "setup")
    up = await shell.serve("up")
    await fake.post("dashboard", timeout=90)

    disk.leave(120 * MB)
    await fake.post("errors", "磁碟空間不多了")
    assert "磁碟空間不多了" in (await up.stdout.readline()).decode()
    disk.leave(0)
    await fake.post("errors", "工作已暫停")
    await fake.chairman.say("dashboard", "恢復")
    await fake.post("dashboard", "清出空間後工作會自動繼續")
    flow = await shell.json("spawn", "secretary", "Work.", "--detach")
    assert "would fill the company's disk" in (await shell("backup", disk.path / "backups")).err
    assert [*(disk.outside / "backups").iterdir()] == []

    await asyncio.to_thread(write_until_postgres_stops, disk, lambda: as_owner(disk))
    disk.leave(0)
    said = await until_said(up, "已存的資料沒有遺失") + (refused := await shell("status")).err
    assert "is full" in refused.err and "backup" not in said

    disk.empty()
    await until_said(up, "已恢復運作")
    await fake.post("errors", "磁碟有空間了", timeout=90)
    with as_owner(disk) as owner:
        await until(lambda: owner.execute(_ENDED_AND_RELAYED, [flow["id"]]).fetchone() == (True,))
    assert (await shell.json("tasks", "flow", "show", flow["id"]))["status"] == "completed"
    status = await shell.json("status")
    assert (status["paused"], status["open_problems"]) == (False, [])


async def test_a_company_that_starts_on_a_full_disk_waits_for_space(shell, disk):
    del shell.environ["DISCORD_TOKEN"]
    await shell.text("spawn", "secretary", "Work.")
    disk.leave(0)
    up = await shell.start("up")
    await until_said(up, "已存的資料沒有遺失")
    disk.empty()
    assert b"ready" in await up.stdout.readline()
    assert len(await shell.json("tasks", "flow", "list")) == 1
