"""A job's state, and the projection that keeps it, since a job's stream grows without end."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime

import msgspec

from kingclaw.company.company import Company
from kingclaw.company.extensions import ApprovalJob
from kingclaw.company.schedules import slots
from kingclaw.errors import NotFound, unknown
from kingclaw.platform.log.database import Connection
from kingclaw.platform.log.projection import Projection, whole_rows
from kingclaw.platform.log.reading import COLUMNS, event_from
from kingclaw.platform.log.store import EventLog
from kingclaw.platform.text import to_json
from proto import cron
from proto.events import Event, types
from proto.ids import flow_id

_DEFINITIONS = f"""
    SELECT {COLUMNS} FROM events WHERE type IN ('job.added', 'job.edited', 'job.removed') ORDER BY position"""

_Slot = cron.JobFired | cron.JobSkipped | cron.JobReminded


class JobState(msgspec.Struct):
    id: str
    spec: cron.Spec
    since: datetime
    version: int = 0
    first: cron.Spec | None = None  # as it was added, once it has been edited
    removed: bool = False
    through: datetime | None = None  # the last slot that was run, skipped or missed
    was_missed: bool = False  # that slot
    owed: datetime | None = None
    undone: datetime | None = None  # how far it had come before the clock went back
    open: cron.JobFired | None = None
    last: cron.Run | None = None
    failures: int = 0  # in a row
    was_dropped: bool = False  # a run, since the last that was completed
    told: tuple[cron.Need, ...] = ()  # what the chairman knows that it lacks
    said: str | None = None  # the flow of the last run that had a result
    # Of a watch, since it was given its address:
    has_looked: bool = False
    seen: str | None = None  # the flow whose look the next is compared with
    unread: int = 0  # looks in a row that failed
    in_vain: int = 0  # looks in a row whose change the role found not worth saying
    told_of_cost: bool = False


def find_job(jobs: Sequence[JobState], typed: str) -> JobState:
    """By id, or by a name or task that only one job has."""
    named = [job for job in jobs if job.id == typed] or [job for job in jobs if job.spec.title == typed]
    named = named or [job for job in jobs if job.spec.task == typed]
    if len(named) != 1:
        raise NotFound(unknown("job", typed, [job.id for job in named or jobs]))
    return named[0]


def coming(job: JobState, zone: str) -> Iterator[datetime]:
    """The slots that have not been dealt with, past ones too."""
    if job.spec.enabled and not (job.removed or job.spec.alert):
        yield from [job.owed] if job.owed else []
        yield from slots(job.spec.schedule, zone, job.since, max(job.since, job.through or job.since))


def evolve(job: JobState | None, event: Event) -> JobState:
    body = event.body
    if isinstance(body, cron.JobAdded):
        job = JobState(body.job, body.spec, body.since)
    assert job is not None
    job.version = event.version
    match body:
        case cron.JobEdited():
            _edit(job, body)
        case cron.JobRemoved():
            job.removed = True
        case cron.JobRealigned():
            job.since, job.through, job.undone, job.owed = body.since, body.through, body.undone, None
            job.was_missed = False
        case cron.JobFired() | cron.JobSkipped() | cron.JobReminded():
            _take_slot(job, body)
        case cron.JobFinished() if job.open:
            _finish(job, job.open, body)
    return job


def _edit(job: JobState, body: cron.JobEdited) -> None:
    if body.spec.watch != job.spec.watch:
        job.has_looked, job.seen, job.unread = False, None, 0
        job.in_vain, job.told_of_cost = 0, False
    job.first = job.first or job.spec
    job.spec, job.since, job.owed = body.spec, body.since, body.owed


def _finish(job: JobState, fired: cron.JobFired, body: cron.JobFinished) -> None:
    job.last, job.open = _finished(_run(fired), body), None
    job.failures = {"failed": job.failures + 1, "completed": 0}.get(body.status, job.failures)
    job.was_dropped = body.dropped or (job.was_dropped and body.status != "completed")
    if body.said:
        job.said = job.last.flow
    if body.saw and body.saw == job.spec.watch:
        job.seen, job.unread = (job.seen, job.unread + 1) if body.unread else (job.last.flow, 0)
        job.in_vain = job.in_vain + 1 if body.in_vain else 0
        job.told_of_cost |= body.costly


def _take_slot(job: JobState, body: _Slot) -> None:
    job.last = _run(body)
    if not body.manual:
        job.through, job.owed = body.scheduled_for, None
        job.was_missed = job.last.status == "missed"
        if job.undone and job.undone <= job.through:
            job.undone = None
    if isinstance(body, cron.JobFired):
        job.open, job.told, job.has_looked = body, (), bool(job.spec.watch)
    elif isinstance(body, cron.JobSkipped) and body.cause == "lacking":
        job.told = body.lacks


def history(events: Iterable[Event]) -> list[cron.Run]:
    """Newest first."""
    runs, running = [], None
    for event in events:
        if isinstance(event.body, _Slot):
            runs.append(_run(event.body))
            running = runs[-1] if runs[-1].flow else running
        elif isinstance(event.body, cron.JobFinished) and running:
            _finished(running, event.body)
    return runs[::-1]


def _run(event: _Slot) -> cron.Run:
    if isinstance(event, cron.JobFired):
        by_hand = event.manual and not event.first_look
        return cron.Run(event.scheduled_for, "running", flow_id(event.key), manual=by_hand, late=event.late)
    if isinstance(event, cron.JobReminded):
        return cron.Run(event.scheduled_for, "completed", manual=event.manual, late=event.late)
    return cron.Run(
        event.scheduled_for,
        "missed" if event.cause == "missed" else "skipped",
        cause=event.cause,
        lacks=event.lacks,
        count=event.count,
        manual=event.manual,
    )


def _finished(run: cron.Run, event: cron.JobFinished) -> cron.Run:
    run.status, run.reason, run.resumed = event.status, event.reason, event.resumed
    run.dropped = event.dropped
    return run


async def _project(connection: Connection, events: Sequence[Event]) -> None:
    ids = [event.stream.partition("-")[2] for event in events]
    cursor = await connection.execute("SELECT id, state::text FROM jobs WHERE id = ANY(%s)", [ids])
    jobs = {name: msgspec.json.decode(state, type=JobState) for name, state in await cursor.fetchall()}
    for name, event in zip(ids, events, strict=True):
        jobs[name] = evolve(jobs.get(name), event)
    await cursor.executemany(
        "INSERT INTO jobs VALUES (%s, %s, %s::json) "
        "ON CONFLICT (id) DO UPDATE SET gone = excluded.gone, state = excluded.state",
        [(job.id, job.removed and not job.open, to_json(job)) for job in jobs.values()],
    )


JOBS = Projection(
    "jobs",
    ["jobs"],
    types(
        cron.JobAdded,
        cron.JobEdited,
        cron.JobRemoved,
        cron.JobRealigned,
        cron.JobFired,
        cron.JobFinished,
        cron.JobSkipped,
        cron.JobReminded,
    ),
    _project,
    version=2,
)


async def read_jobs(log: EventLog, *, gone: bool = False) -> list[JobState]:
    """As last projected. A removed job is `gone` once its last run has ended."""
    statement = "SELECT state::text FROM jobs WHERE %s OR NOT gone ORDER BY id"
    if (rows := await whole_rows(log, JOBS.name, JOBS.version, statement, [gone])) is None:
        return [job for job in await _from_the_log(log) if gone or job.open or not job.removed]
    return [msgspec.json.decode(state, type=JobState) for (state,) in rows]


async def approval_jobs(log: EventLog, company: Company) -> list[JobState]:
    """The jobs that approvals have started, and that still run."""
    orders = {each.name for each in company.teams.every(ApprovalJob, even_off=True)}
    return [
        job
        for job in await read_jobs(log)
        if job.spec.order in orders and job.spec.enabled and not job.removed
    ]


async def open_alerts(log: EventLog, kind: str) -> list[JobState]:
    """Those that are switched on. Each has been so `since` that time."""
    jobs = (job for job in await read_jobs(log) if job.spec.enabled and not job.removed)
    return [job for job in jobs if job.spec.alert and job.spec.alert.kind == kind]


async def defined_jobs(log: EventLog) -> list[JobState]:
    """Without their runs, but as of this moment, which the projection may not have reached."""
    jobs: dict[str, JobState] = {}
    _fold(jobs, map(event_from, await log.database.query(_DEFINITIONS)))
    return sorted(jobs.values(), key=lambda job: job.id)


async def _from_the_log(log: EventLog) -> list[JobState]:
    jobs, position = dict[str, JobState](), 0
    while (page := await log.page(position, types=JOBS.types))[0]:
        events, position = page
        _fold(jobs, events)
    return sorted(jobs.values(), key=lambda job: job.id)


def _fold(jobs: dict[str, JobState], events: Iterable[Event]) -> None:
    for event in events:
        with suppress(msgspec.DecodeError, AssertionError):  # the projection parks it, and tells him
            jobs[event.stream] = evolve(jobs.get(event.stream), event)
