"""A proposed change to the jobs, in words."""

from datetime import UTC, datetime

from kingclaw.company.company import Company
from kingclaw.company.job_rules import read_alert
from kingclaw.company.schedules import delay_of, read_schedule
from kingclaw.errors import BadInput
from kingclaw.platform.log.store import EventLog
from kingclaw.platform.text import clip
from kingclaw.present import jobs, schedules
from kingclaw.views.jobs import read_jobs
from proto import cron

_LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)  # a proposal is shown even if its time has passed


async def ask_to_add(request: cron.AddJob, _: EventLog, company: Company) -> str:
    if request.alert:
        alert, of_team = read_alert(request.alert, company)
        return company.words("alert.ask", title=of_team.title(alert, company.words))
    kind = "reminder" if request.remind else "watch" if request.watch else "job"
    details = _details(request, company, is_reminder=request.remind)
    return "\n".join([company.words(f"job_proposal.add_{kind}"), *details])


async def ask_to_edit(request: cron.EditJob, log: EventLog, company: Company) -> str:
    words, spec = company.words, await _spec(request.id, log)
    title = _title(spec, request.id, company)
    is_reminder, tz = (spec.remind, spec.schedule.tz) if spec else (False, None)
    details = _details(request, company, is_reminder=is_reminder, tz=tz)
    if request.enabled is not None and len(details) == 1:
        return words("job_proposal.resume" if request.enabled else "job_proposal.pause", title=title)
    return "\n".join([words("job_proposal.edit", title=title), *details])


async def ask_to_remove(request: cron.RemoveJob, log: EventLog, company: Company) -> str:
    title = _title(await _spec(request.id, log), request.id, company)
    return company.words("job_proposal.remove", title=title)


async def scheduled(job: cron.Job, _: EventLog, company: Company) -> str:
    return jobs.confirmation(job, company)


async def removed(job: cron.Job, _: EventLog, company: Company) -> str:
    return jobs.removal(job, company.words)


def _details(
    request: cron.AddJob | cron.EditJob, company: Company, *, is_reminder: bool, tz: str | None = None
) -> list[str]:
    """A line for each thing that is set. The task is whole, and last, so that it cannot pass for another."""
    words = company.words
    role = request.agent and not is_reminder and company.title_of(company.find_role(request.agent))
    values = {
        "when": _when(request, request.tz or tz, company) or request.tz,
        "name": request.name != request.task and request.name,
        "watch": request.watch,
        "role": role,
        "to": request.to,
        "catch_up": request.catch_up and schedules.length(60 * request.catch_up, words),
        "state": request.enabled is not None and words(f"job_proposal.{'on' if request.enabled else 'off'}"),
        "posts": request.silent is not None
        and words(f"job_proposal.{'silent' if request.silent else 'told'}"),
        "text" if is_reminder else "task": request.task,
    }
    return [
        words(f"job_proposal.{label}") + words("mark.colon") + " ".join(value.split())
        for label, value in values.items()
        if value
    ]


def _when(request: cron.Change, tz: str | None, company: Company) -> str:
    if request.at and (delay := delay_of(request.at)):
        return company.words("job_proposal.after", length=schedules.length(delay, company.words))
    try:
        when = read_schedule(request.cron, request.every, request.at, tz, company.config.timezone, _LONG_AGO)
    except BadInput:  # none is given, or one that the scheduler will refuse
        return request.cron or request.every or request.at or ""
    return jobs.schedule(when, company.words, company.zone)


async def _spec(name: str, log: EventLog) -> cron.Spec | None:
    return next((job.spec for job in await read_jobs(log) if job.id == name), None)


def _title(spec: cron.Spec | None, name: str, company: Company) -> str:
    """With its times, since two jobs may share a name."""
    if spec is None:
        return name
    when = jobs.schedule(spec.schedule, company.words, company.zone)
    return company.words("job_proposal.title", title=clip(spec.title, 60), when=when)
