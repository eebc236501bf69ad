"""Jobs, reminders, watches and alerts. A job is named by its id or its name. The scheduler must be up."""

import re
from decimal import Decimal, InvalidOperation
from typing import TypedDict, Unpack

from msgspec.structs import replace

from kingclaw.client.company_files import WithCompany
from kingclaw.company.job_rules import why_guarded
from kingclaw.company.schema import SECRETARY
from kingclaw.errors import BadInput
from kingclaw.lib.words import Words
from kingclaw.views.jobs import find_job, read_jobs
from proto import cron, subjects
from proto.plan import CHAIRMAN

Level = Decimal | float | str | None


class Options(TypedDict, total=False):
    """Those of `cron add`. The times are one of `cron`, `every` and `at`."""

    cron: str | None
    every: str | None
    at: str | None
    tz: str | None
    name: str | None
    to: str | None
    silent: bool | None
    catch_up: int | None
    enabled: bool | None
    watch: str | None
    by: str
    key: str | None


class Jobs(WithCompany):
    async def jobs(self) -> list[cron.Job]:
        """The next to run first. A long task is cut short, and `job` has it whole."""
        return (await self._bus.request(subjects.CRON_LIST, cron.ListJobs(), cron.Jobs)).jobs

    async def job(self, job: str) -> cron.Job:
        listed = {each.id: each for each in await self.jobs()}
        found = find_job([each for each in await read_jobs(self._log) if each.id in listed], job)
        return replace(listed[found.id], task=found.spec.task)

    async def job_runs(self, job: str, *, limit: int = 50) -> list[cron.Run]:
        """Newest first, and 200 at most."""
        request = cron.ListRuns(id=job, limit=limit)
        return (await self._bus.request(subjects.CRON_RUNS, request, cron.Runs)).runs

    async def why_guarded(self, job: cron.Job) -> str | None:
        """Why it cannot be edited, paused or removed, if it cannot."""
        return await why_guarded(job.order, job.params, self._log, await self._company())

    # One that is already there is not added again, and is returned without `created`.

    async def add_job(self, role: str, task: str, **options: Unpack[Options]) -> cron.Job:
        return await self._add(cron.AddJob(agent=role, task=task, **options))

    async def add_reminder(self, text: str, **options: Unpack[Options]) -> cron.Job:
        """It is said as it is, with no role and no model."""
        return await self._add(cron.AddJob(agent=SECRETARY, task=text, remind=True, **options))

    async def add_watch(
        self, url: str, *, role: str | None = None, task: str | None = None, **options: Unpack[Options]
    ) -> cron.Job:
        """The role is called only when the page or feed has changed."""
        task = task or (await self._company()).words("watch.task", url=url)
        options["watch"] = url
        return await self.add_job(role or SECRETARY, task, **options)

    async def add_alert(
        self, subject: str, *, below: Level = None, above: Level = None, **options: Unpack[Options]
    ) -> cron.Job:
        """He is told once when it is past the level. It takes no times."""
        words = (await self._company()).words
        alert = cron.Alert(subject, _level(below, words), _level(above, words))
        return await self._add(cron.AddJob(agent=SECRETARY, task=subject, alert=alert, **options))

    async def edit_job(
        self, job: str, *, role: str | None = None, task: str | None = None, **options: Unpack[Options]
    ) -> cron.Job:
        """What is not given stays. `enabled=False` pauses it."""
        request = cron.EditJob(id=job, agent=role, task=task, **options)
        return await self._bus.request(subjects.CRON_EDIT, request, cron.Job)

    async def remove_job(self, job: str, *, by: str = CHAIRMAN, key: str | None = None) -> cron.Job:
        """Its history stays."""
        return await self._bus.request(subjects.CRON_REMOVE, cron.RemoveJob(id=job, by=by, key=key), cron.Job)

    async def run_job(self, job: str, *, by: str = CHAIRMAN, key: str | None = None) -> cron.Run:
        """Start a run now; `wait` follows its `flow`, if it has one. The schedule goes on as it was."""
        return await self._bus.request(subjects.CRON_RUN, cron.RunJob(id=job, by=by, key=key), cron.Run)

    async def _add(self, request: cron.AddJob) -> cron.Job:
        return await self._bus.request(subjects.CRON_ADD, request, cron.Job)


def _level(given: Level, words: Words) -> Decimal | None:
    try:
        return None if given is None else Decimal(re.sub(r",(?=\d{3}\b)", "", str(given)))
    except InvalidOperation:
        raise BadInput(words("alert.bad_level")) from None
