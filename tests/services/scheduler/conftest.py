from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from proto import cron, subjects

TAIPEI = ZoneInfo("Asia/Taipei")


class Timekeeper:
    """The scheduler of an office, on a clock that the test sets. Times are Taipei's."""

    def __init__(self, office):
        self.office = office

    def set(self, when):
        moment = datetime.fromisoformat(when) if isinstance(when, str) else when
        self.office.now = moment.replace(tzinfo=moment.tzinfo or TAIPEI).astimezone(UTC)

    async def at(self, when):
        self.set(when)
        await self.office.services["scheduler"].tick()

    async def settle(self):
        """Let the running flows end or stop for the chairman, and the scheduler see that."""
        while running := await self.office.client.flows(status="running"):
            await self.office.wait(running[0])
        await self.office.services["scheduler"].tick()

    async def add(self, agent="secretary", task="Report.", **fields):
        request = cron.AddJob(agent=agent, task=task, **fields)
        return await self.office.bus.request(subjects.CRON_ADD, request, cron.Job)

    async def edit(self, job, **fields):
        return await self.office.bus.request(subjects.CRON_EDIT, cron.EditJob(id=job, **fields), cron.Job)

    async def jobs(self):
        listed = await self.office.bus.request(subjects.CRON_LIST, cron.ListJobs(), cron.Jobs)
        return {job.id: job for job in listed.jobs}

    async def runs(self, job):
        """Oldest first."""
        return (await self.office.bus.request(subjects.CRON_RUNS, cron.ListRuns(id=job), cron.Runs)).runs[
            ::-1
        ]

    async def history(self, job):
        return [(f"{run.scheduled_for:%m-%d %H:%M}", run.status) for run in await self.runs(job)]


@pytest.fixture
def clock(idle_office):
    keeper = Timekeeper(idle_office)
    keeper.set("2026-03-02T00:00")  # a Monday
    return keeper


@pytest.fixture
async def cron_only(clock, idle_office):
    """A running company whose default jobs are switched off."""
    idle_office.write(
        "schedule.toml", "".join(f"jobs.{n}.enabled = false\n" for n in idle_office.company.jobs)
    )
    await idle_office.start("ceo", "agents", "scheduler")
    return clock
