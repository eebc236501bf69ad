"""The requests about jobs."""

from datetime import timedelta
from itertools import count
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from kingclaw.company.company import Company
from kingclaw.company.job_rules import why_guarded
from kingclaw.errors import BadInput, Conflict
from kingclaw.platform.bus import Endpoint
from kingclaw.platform.log.commands import retry_on_conflict
from kingclaw.platform.log.request_ids import request_id
from kingclaw.platform.log.store import EventLog
from kingclaw.platform.text import clip
from kingclaw.views.flows import read_flow
from kingclaw.views.jobs import JobState, history
from proto import cron, subjects
from proto.events import Body
from proto.ids import flow_id
from services.scheduler import rules, specs
from services.scheduler.needs import Needs, read_needs
from services.scheduler.runner import Clock, Runner
from services.scheduler.store import JobStore

MAX_JOBS = 200
_REMINDER_LISTED_FOR = timedelta(days=1)  # after it was said, so that he can still put it off
_TASK_IN_LIST = 600  # so that a list of all jobs fits a NATS message


class JobHandlers:
    def __init__(
        self, log: EventLog, company: Company, store: JobStore, runner: Runner, clock: Clock
    ) -> None:
        self._log = log
        self._company = company
        self._zone = company.config.timezone
        self._store = store
        self._runner = runner
        self._clock = clock

    def endpoints(self) -> list[Endpoint]:
        return [
            Endpoint(subjects.CRON_ADD, cron.AddJob, self._add),
            Endpoint(subjects.CRON_EDIT, cron.EditJob, self._edit),
            Endpoint(subjects.CRON_REMOVE, cron.RemoveJob, self._remove),
            Endpoint(subjects.CRON_RUN, cron.RunJob, self._run),
            Endpoint(subjects.CRON_LIST, cron.ListJobs, self._list),
            Endpoint(subjects.CRON_RUNS, cron.ListRuns, self._runs),
        ]

    async def seed(self) -> None:
        """Each job of schedule.toml is added once, so one that he has changed or removed stays so."""
        now, known = self._clock(), await self._store.jobs(gone=True)
        for name, job in self._company.jobs.items():
            spec = specs.seeded(job, self._company, now)
            if not any(other.id == name for other in known) and not self._twin(spec, known, ever=True):
                await self._store.append(name, 0, [cron.JobAdded(name, spec, now)], "schedule.toml")

    async def give_names(self) -> None:
        """To jobs that were seeded before schedule.toml had a name for them."""
        for job in await self._store.jobs():
            if not job.removed:
                edits = rules.edit(job, specs.named(job.spec, self._company), self._zone, self._clock())
                await self._store.append(job.id, job.version, edits, "schedule.toml")

    async def _add(self, request: cron.AddJob) -> cron.Job:
        first_id = request_id(request)

        async def attempt() -> cron.Job:
            if done := await self._store.made_by(first_id):
                return await self._view(done)
            now, known = self._clock(), await self._store.jobs(gone=True)
            spec = specs.added(request, self._company, now)
            if twin := self._twin(spec, known, ever=request.seed):
                return await self._view(twin)
            if sum(not job.removed for job in known) >= MAX_JOBS:
                await self._make_room(known)
            # The id comes from the job itself, so two identical requests at once race for one stream.
            names = (flow_id(f"{specs.identity(spec, self._company)}:{n}")[:6] for n in count())
            name = next(name for name in names if all(job.id != name for job in known))
            await self._store.commit(name, 0, [cron.JobAdded(name, spec, now)], request.by, first_id)
            return replace(await self._view(await self._store.find(name, gone=True)), created=True)

        return await retry_on_conflict(attempt)

    async def _make_room(self, jobs: list[JobState]) -> None:
        """The oldest job that has had its one run gives way. Its history stays."""
        spent = [
            job
            for job in jobs
            if (at := job.spec.schedule.at)
            and job.through
            and job.through >= at
            and not (job.open or job.removed)
        ]
        if not spent:
            raise Conflict(f"there are already {MAX_JOBS} jobs; remove one first")
        job = min(spent, key=lambda job: job.since)
        await self._store.append(job.id, job.version, [cron.JobRemoved(job.id, job.spec.title)])

    async def _edit(self, request: cron.EditJob) -> cron.Job:
        await self._refuse_if_guarded(request)
        others = await self._store.jobs()

        def decide(job: JobState) -> list[Body]:
            now = self._clock()
            spec = specs.edited(job.spec, request, self._company, now)
            if twin := self._twin(spec, [other for other in others if other.id != job.id]):
                raise Conflict(f"that would make it the same as job {twin.id}")
            return rules.edit(job, spec, self._zone, now)

        return await self._view(await self._store.change(request.id, decide, request.by, request_id(request)))

    async def _remove(self, request: cron.RemoveJob) -> cron.Job:
        await self._refuse_if_guarded(request)
        job = await self._store.change(
            request.id, lambda job: [cron.JobRemoved(job.id, job.spec.title)], request.by, request_id(request)
        )
        return await self._view(job)

    async def _refuse_if_guarded(self, request: cron.EditJob | cron.RemoveJob) -> None:
        """Whoever it says it is from: any role's login can send these requests."""
        if not await self._store.made_by(request_id(request)):
            spec = (await self._store.find(request.id)).spec
            if reason := await why_guarded(spec.order, spec.params, self._log, self._company):
                raise BadInput(reason)

    async def _run(self, request: cron.RunJob) -> cron.Run:
        first_id, needs = request_id(request), await read_needs(self._log, self._company)
        if not await self._store.made_by(first_id):
            job = await self._runner.follow(await self._store.find(request.id), make_way=True)
            if job.open and job.open.first_look and job.last:  # it is the very run that he asks for
                return await self._current(job.last, job)
        job = await self._store.change(
            request.id,
            lambda job: rules.by_hand(job, self._clock(), needs.lacked_by(job.spec)),
            request.by,
            first_id,
        )
        job = await self._runner.follow(job)
        assert job.last is not None
        return await self._current(job.last, job)

    async def _list(self, _: cron.ListJobs) -> cron.Jobs:
        needs = await read_needs(self._log, self._company)
        jobs = [await self._view(job, needs) for job in await self._store.jobs() if self._is_listed(job)]
        jobs.sort(key=lambda job: job.next_run.timestamp() if job.next_run else float("inf"))
        return cron.Jobs([replace(job, task=job.task[:_TASK_IN_LIST]) for job in jobs])

    def _is_listed(self, job: JobState) -> bool:
        at = job.spec.schedule.at
        was_said = job.spec.remind and at and job.through == at and self._clock() - at > _REMINDER_LISTED_FOR
        return not (job.removed or was_said)

    async def _runs(self, request: cron.ListRuns) -> cron.Runs:
        job = await self._store.find(request.id, gone=True)
        events = await self._log.tail(cron.job_stream(job.id), 2 * request.limit + 50)
        return cron.Runs([await self._current(run, job) for run in history(events)[: request.limit]])

    def _twin(self, spec: cron.Spec, jobs: list[JobState], *, ever: bool = False) -> JobState | None:
        forms = [(job, job.spec) for job in jobs if ever or not job.removed]
        forms += [(job, job.first) for job in jobs if ever and job.first]
        forms = [(job, form) for job, form in forms if specs.in_step(form.schedule, spec.schedule)]
        wanted = specs.identity(spec, self._company)
        return next((job for job, form in forms if specs.identity(form, self._company) == wanted), None)

    async def _view(self, job: JobState, needs: Needs | None = None) -> cron.Job:
        spec, when, now = job.spec, job.spec.schedule, self._clock()
        zone = ZoneInfo(when.tz or self._zone)
        needs = needs or await read_needs(self._log, self._company)
        next_run = rules.next_run(job, self._zone, now)
        return cron.Job(
            id=job.id,
            name=spec.name,
            agent=spec.agent,
            task=spec.task,
            cron=when.cron,
            every=when.every,
            at=when.at and when.at.astimezone(zone),
            tz=zone.key,
            enabled=spec.enabled and not job.removed,
            order=spec.order,
            params=spec.params,
            next_run=next_run and next_run.astimezone(zone),
            last_run=job.last and await self._current(job.last, job),
            lacks=needs.lacked_by(spec),
            silent=spec.silent,
            remind=spec.remind,
            watch=spec.watch,
            alert=spec.alert,
        )

    async def _current(self, run: cron.Run, job: JobState) -> cron.Run:
        """In the job's zone. A run that is still open has the state of its flow."""
        run = replace(
            run, scheduled_for=run.scheduled_for.astimezone(ZoneInfo(job.spec.schedule.tz or self._zone))
        )
        if (
            run.status == "running"
            and run.flow
            and (flow := await read_flow(self._log, run.flow, even_if_damaged=True))
        ):
            if flow.escalation:
                run.status, run.reason = "escalated", clip(flow.escalation.reason, 500)
            elif finished := await self._runner.outcome(job, flow):
                run.status, run.reason, run.resumed = finished.status, finished.reason, finished.resumed
                run.dropped = finished.dropped
        return run
