"""What a job does at a given moment. No I/O."""

from datetime import datetime, timedelta
from itertools import islice, takewhile

from msgspec.structs import replace

from kingclaw.company.schedules import slots, worth_doing_for
from kingclaw.errors import BadInput, Conflict
from kingclaw.views.jobs import JobState, coming
from proto import cron
from proto.events import Body

LATE = timedelta(minutes=1)
_EARLY = timedelta(hours=2)
_UNREAD_TOLD_AT = 3  # looks in a row
_COST_TOLD_AT = 4  # looks in a row
_SLOTS_AT_ONCE = 10_000  # a longer backlog is written off over several ticks


def due(job: JobState, zone: str, now: datetime) -> list[datetime]:
    return [*islice(takewhile(lambda slot: slot <= now, coming(job, zone)), _SLOTS_AT_ONCE)]


def is_worth_doing(job: JobState, zone: str, slot: datetime, now: datetime) -> bool:
    if job.spec.remind:
        return True  # it is he who judges that
    minutes = job.spec.catch_up
    window = timedelta(minutes=minutes) if minutes else worth_doing_for(job.spec.schedule, zone, slot)
    return now - slot <= window


def has_outlived_its_use(job: JobState, zone: str, now: datetime) -> bool:
    """Of the open run. One that he started by hand, or asked for once, is his own request, and never has."""
    if job.open is None or job.open.manual or job.spec.schedule.at:
        return False
    return bool(due(job, zone, now)) or not is_worth_doing(job, zone, job.open.scheduled_for, now)


def realign(job: JobState, zone: str, now: datetime) -> list[cron.JobRealigned]:
    """After the clock has gone back, the slots that a clock ahead had used up are to come again.

    It may be the new time that is wrong. Then the clock will leap over those slots, where a right one would
    reach each in its turn, and they count as dealt with after all.
    """
    if job.removed or job.spec.alert or not job.spec.enabled:
        return []
    reached = max(job.since, job.through or job.since)
    # The scheduler waits for a clock to settle, so it may have been right for a while, and a slot have come.
    just_now = now - LATE
    missed_too_soon = job.was_missed and job.through is not None and job.through > just_now
    if (reached - now > LATE or missed_too_soon) and not _ran_a_little_early(job, zone, now):
        since = min(job.since, now)
        if every := job.spec.schedule.every:  # it keeps its rhythm
            since -= (since - job.since) % timedelta(seconds=every)
        undone = None if job.was_missed and reached == job.through else reached
        return [cron.JobRealigned(job.id, since, just_now, undone)]
    if job.undone and reached < job.undone <= now:
        in_its_turn = now - job.undone <= LATE and due(job, zone, now) == [job.undone]
        return [] if in_its_turn else [cron.JobRealigned(job.id, job.since, job.undone)]
    return []


def _ran_a_little_early(job: JobState, zone: str, now: datetime) -> bool:
    """The very next slot has had its run, near enough to its time to stand."""
    if job.through is None or job.was_missed or job.since > now:
        return False
    schedule = job.spec.schedule
    is_next = next(slots(schedule, zone, job.since, now), None) == job.through
    return is_next and job.through - now <= min(worth_doing_for(schedule, zone, job.through), _EARLY)


def next_run(job: JobState, zone: str, now: datetime) -> datetime | None:
    """In the past if it is due and still worth doing."""
    for realigned in realign(job, zone, now):  # as the next tick will
        job = replace(job, since=realigned.since, through=realigned.through, owed=None)
    for slot in due(job, zone, now)[-1:]:
        if is_worth_doing(job, zone, slot, now):
            return slot
    return next(coming(replace(job, through=max(now, job.through or now), owed=None), zone), None)


def on_time(job: JobState, zone: str, now: datetime, lacks: tuple[cron.Need, ...]) -> list[Body]:
    """Of the slots that are due, at most the last is run."""
    if not (waiting := due(job, zone, now)):
        return []
    last = waiting[-1]
    runs = len(waiting) < _SLOTS_AT_ONCE and is_worth_doing(job, zone, last, now)
    missed = waiting[:-1] if runs or job.spec.remind else waiting
    events: list[Body] = []
    if missed:
        events.append(cron.JobSkipped(job.id, job.spec.title, missed[-1], "missed", len(missed)))
    if runs and job.open:
        events.append(cron.JobSkipped(job.id, job.spec.title, last, "overlap"))
    elif runs and job.spec.remind:
        events.append(_remind(job, last, late=now - last > LATE, missed=len(missed)))
    elif runs:
        events.append(_start(job, last, lacks, late=now - last > LATE))
    return events


def by_hand(job: JobState, now: datetime, lacks: tuple[cron.Need, ...]) -> list[Body]:
    """It takes no slot, so the schedule goes on as it was."""
    if job.spec.alert:
        raise BadInput(f"job {job.id} is an alert, which code checks by itself, so it has no run")
    if job.open:
        raise Conflict(f"job {job.id} is still running, and a job never overlaps itself")
    return [_remind(job, now, manual=True) if job.spec.remind else _start(job, now, lacks, manual=True)]


def first_look(job: JobState, now: datetime) -> list[Body]:
    """A watch takes its baseline at once, or it would miss what changes before its first slot."""
    if not job.spec.watch or job.has_looked or job.open or job.removed or not job.spec.enabled:
        return []
    return [cron.JobFired(job.id, now, _key(job), manual=True, first_look=True)]


def tells_of_unread(job: JobState) -> bool:
    """Of a look that has just failed. At once if the page was never read, since its address may be wrong."""
    return job.unread + 1 == (_UNREAD_TOLD_AT if job.seen else 1)


def tells_of_cost(job: JobState) -> bool:
    """Of a look that has just called a model in vain. Once for each address."""
    return job.in_vain + 1 >= _COST_TOLD_AT and not job.told_of_cost


def edit(job: JobState, spec: cron.Spec, zone: str, now: datetime) -> list[Body]:
    """Only a new schedule moves the next run, and a run that is already due stays due."""
    if spec == job.spec:
        return []
    if spec.enabled != job.spec.enabled:
        return [cron.JobEdited(job.id, spec, now)]
    new, old = spec.schedule, job.spec.schedule
    # An interval is the same in every zone.
    if new == old or (new.every and (new.every, new.anchor) == (old.every, old.anchor)):
        return [cron.JobEdited(job.id, spec, job.since, job.owed)]
    return [cron.JobEdited(job.id, spec, now, max(due(job, zone, now), default=None))]


def _start(
    job: JobState,
    slot: datetime,
    lacks: tuple[cron.Need, ...],
    *,
    manual: bool = False,
    late: bool = False,
) -> Body:
    if lacks:
        alert = manual or lacks != job.told
        return cron.JobSkipped(
            job.id, job.spec.title, slot, "lacking", lacks=lacks, alert=alert, manual=manual
        )
    return cron.JobFired(job.id, slot, _key(job), manual, late)


def _key(job: JobState) -> str:
    return f"job:{job.id}:{job.version}"


def _remind(
    job: JobState, slot: datetime, *, manual: bool = False, late: bool = False, missed: int = 0
) -> Body:
    return cron.JobReminded(job.id, job.spec.task, slot, job.spec.origin, manual, late, missed)
