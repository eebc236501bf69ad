"""Turns a request or a packaged job into a checked `Spec`. No I/O."""

import re
from datetime import datetime

from msgspec.structs import replace

from kingclaw.company.company import Company
from kingclaw.company.extensions import Need
from kingclaw.company.job_rules import read_alert
from kingclaw.company.schedules import read_schedule, read_zone
from kingclaw.company.schema import SECRETARY, Job
from kingclaw.errors import BadInput
from kingclaw.lib.web.guard import Refused, parse_url
from kingclaw.platform.secrets import REMOVED
from proto import cron
from proto.plan import Origin

MAX_REMINDER = 500


def seeded(job: Job, company: Company, now: datetime) -> cron.Spec:
    schedule = read_schedule(job.cron, job.every, None, job.tz, company.config.timezone, now)
    return _like(job, cron.Spec(job.agent, company.text(job.task), schedule, enabled=job.enabled), company)


def added(request: cron.AddJob, company: Company, now: datetime) -> cron.Spec:
    """A job with the role and task of one in schedule.toml is that job, at another time."""
    if request.alert:
        return _alert(request, request.alert, company)
    schedule = read_schedule(
        request.cron, request.every, request.at, request.tz, company.config.timezone, now
    )
    schedule = replace(schedule, anchor=request.anchor if schedule.every else None)
    spec = cron.Spec(company.find_role(request.agent), request.task.strip(), schedule)
    if request.remind or request.watch:
        watch = request.watch and _address(request.watch)
        return _with_options(replace(spec, remind=request.remind, watch=watch), request)
    for job in company.jobs.values():
        if job.agent == spec.agent and spec.task in _spellings(job):
            return _with_options(_like(job, spec, company), request)
    needs = tuple(need.name for need in company.teams.every(Need) if need.of_role == spec.agent)
    return _with_options(replace(spec, needs=needs), request)


def _alert(request: cron.AddJob, alert: cron.Alert, company: Company) -> cron.Spec:
    if request.remind or _sets_runs(request):
        raise BadInput(company.words("alert.no_options"))
    alert, kind = read_alert(alert, company)
    alert = replace(alert, subject=kind.clean(alert.subject))
    spec = cron.Spec(SECRETARY, kind.title(alert, company.words), cron.Schedule(), alert=alert)
    return _with_options(spec, request)


def _sets_runs(request: cron.Change) -> bool:
    times = request.cron, request.every, request.at, request.tz, request.catch_up
    return any((*times, request.to, request.silent, request.watch))


def edited(spec: cron.Spec, request: cron.EditJob, company: Company, now: datetime) -> cron.Spec:
    if not spec.alert:
        return _edited(spec, request, company, now)
    if request.agent or request.task or _sets_runs(request):
        raise BadInput(company.words("alert.no_edit"))
    return _with_options(spec, request)


def _edited(spec: cron.Spec, request: cron.EditJob, company: Company, now: datetime) -> cron.Spec:
    if any(given is not None for given in (request.cron, request.every, request.at)):
        tz = request.tz or spec.schedule.tz
        schedule = read_schedule(request.cron, request.every, request.at, tz, company.config.timezone, now)
        anchor = spec.schedule.anchor if schedule.every == spec.schedule.every else None
        spec = replace(spec, schedule=replace(schedule, anchor=anchor))
    elif request.tz:
        spec = replace(spec, schedule=replace(spec.schedule, tz=read_zone(request.tz)))
    if request.anchor and spec.schedule.every:
        spec = replace(spec, schedule=replace(spec.schedule, anchor=request.anchor))
    if request.watch:
        if not spec.watch:
            raise BadInput("this job watches no page; add a watch in its place")
        address = _address(request.watch)
        spec = replace(spec, watch=address, task=spec.task.replace(spec.watch, address))
    if request.agent and spec.remind:
        raise BadInput("a reminder has no role; add a job in its place")
    agent = company.find_role(request.agent) if request.agent else spec.agent
    task = (request.task or spec.task).strip()
    if (agent, task) != (spec.agent, spec.task):
        if spec.order:
            raise BadInput(f"this job runs the {spec.order} order, so its role and task cannot be changed")
        spec = replace(
            spec, agent=agent, task=task, brief="", needs=spec.needs if agent == spec.agent else ()
        )
    return _with_options(spec, request)


def identity(spec: cron.Spec, company: Company) -> tuple[object, ...]:
    """Equal for two jobs that would do the same work at the same times."""
    same = (name for name, job in company.jobs.items() if spec.task in _spellings(job))
    when = spec.schedule
    zone = (when.tz or company.config.timezone) if when.cron else None
    work = spec.agent, next(same, None) or spec.task, when.cron, when.every, when.at, zone, spec.params
    return (*work, spec.remind, spec.watch) if spec.remind or spec.watch else work


def in_step(one: cron.Schedule, other: cron.Schedule) -> bool:
    """False for two of one interval whose anchors put them at different times."""
    if not (one.anchor and other.anchor and one.every):
        return True
    return (one.anchor - other.anchor).total_seconds() % one.every == 0


def _spellings(job: Job) -> list[str]:
    return [job.task] if isinstance(job.task, str) else [*job.task.values()]


def named(spec: cron.Spec, company: Company) -> cron.Spec:
    """With the name of the job of schedule.toml whose task it has, unless it has its own."""
    names = (job.name for job in company.jobs.values() if job.name and spec.task in _spellings(job))
    return replace(spec, name=spec.name or next(map(company.text, names), ""))


def _like(job: Job, spec: cron.Spec, company: Company) -> cron.Spec:
    spec = named(spec, company)
    return replace(
        spec, brief=job.brief, order=job.order, needs=job.needs, catch_up=job.catch_up, silent=job.silent
    )


def _address(typed: str) -> str:
    """Whether it is public is checked at each look, since a name can move."""
    try:
        url = parse_url(typed)
    except Refused as error:
        raise BadInput(str(error)) from None
    if url.user or url.password or REMOVED in typed:
        raise BadInput("that address holds a password or a key, which is never stored; watch a public page")
    return typed.strip()


def _check_reminder(spec: cron.Spec, request: cron.Change) -> None:
    if request.watch or request.silent or request.catch_up:
        raise BadInput("a reminder is always said, however late, so it takes no watch, silent or catch-up")
    if len(spec.task) > MAX_REMINDER:
        raise BadInput(f"a reminder is one line, of {MAX_REMINDER} characters at most")


def _with_options(spec: cron.Spec, request: cron.Change) -> cron.Spec:
    if spec.remind:
        _check_reminder(spec, request)
    origin = request.origin or spec.origin
    if request.to is not None:
        if not (channel := re.fullmatch(r"(?:channel:)?(\d{1,20})", request.to.strip())):
            raise BadInput(
                f"to {request.to[:40]!r} is not a Discord channel; write it like channel:123456789"
            )
        origin = Origin(f"discord:{channel[1]}")
    return replace(
        spec,
        name=spec.name if request.name is None else request.name.strip(),
        enabled=spec.enabled if request.enabled is None else request.enabled,
        silent=(spec.silent and request.to is None) if request.silent is None else request.silent,
        catch_up=request.catch_up or spec.catch_up,
        origin=origin,
        in_chat=request.to is None and (spec.in_chat or request.origin is not None),
    )
