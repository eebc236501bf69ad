"""Which jobs are not being done. It reads the log, so it holds when the scheduler itself is away."""

from datetime import datetime, timedelta
from typing import Literal

import msgspec

from kingclaw.company.company import Company
from kingclaw.platform.log.store import EventLog
from kingclaw.views.company import is_paused
from kingclaw.views.flows import read_flow
from kingclaw.views.jobs import JobState, coming, read_jobs
from kingclaw.views.waiting import is_waiting
from proto import cron
from proto.ids import flow_id
from proto.views import Flow

OVERDUE = timedelta(minutes=5)
_OVER_FOR = timedelta(days=7)  # a job with no run left has nothing else that would clear it

Fault = Literal["failed", "failing", "overdue", "waiting", "dropped", "missed", "overlap", "lacking"]


class JobFault(msgspec.Struct):
    job: str
    title: str
    fault: Fault
    at: datetime  # the slot that it is about
    reason: str = ""
    count: int = 1
    lacks: tuple[cron.Need, ...] = ()


async def job_faults(log: EventLog, company: Company, now: datetime | None = None) -> list[JobFault]:
    """At most one for each enabled job. It lasts until a later run has done the job."""
    now = now or (await log.database.query("SELECT now()"))[0][0]
    paused, faults = await is_paused(log), []
    for job in await read_jobs(log):
        if job.removed or not job.spec.enabled:
            continue
        slot = next(coming(job, company.config.timezone), None)
        if slot and now - slot > OVERDUE and not paused:
            faults.append(JobFault(job.id, job.spec.title, "overdue", slot))
        elif (fault := await _of_runs(job, log, company)) and (
            slot or job.open or now - fault.at < _OVER_FOR
        ):
            faults.append(fault)
    return faults


async def _of_runs(job: JobState, log: EventLog, company: Company) -> JobFault | None:
    flow = await read_flow(log, flow_id(job.open.key), even_if_damaged=True) if job.open else None
    if job.open and (found := await _of_open_run(flow, log, company)):
        return JobFault(job.id, job.spec.title, found[0], job.open.scheduled_for, found[1])
    # The scheduler may not have seen yet that the open run has done the job.
    if job.last is None or (flow and flow.status in ("completed", "awaiting_approval")):
        return None
    run, fault = job.last, _of_last_run(job.last, job.failures)
    count = job.failures if fault == "failing" else run.count
    return fault and JobFault(job.id, job.spec.title, fault, run.scheduled_for, run.reason, count, run.lacks)


async def _of_open_run(flow: Flow | None, log: EventLog, company: Company) -> tuple[Fault, str] | None:
    if flow is None:  # the CEO service has yet to take it
        return "waiting", ""
    if flow.escalation or flow.failed or flow.damage:
        return "failed", flow.escalation.reason if flow.escalation else flow.damage or flow.reason
    if flow.status == "running" and await is_waiting(log, flow.id, company.limits.task_seconds):
        return "waiting", ""
    return None


def _of_last_run(run: cron.Run, failures: int) -> Fault | None:
    if run.status == "failed":
        return "failing" if failures > 1 else "failed"
    if run.status == "running":
        return "failing" if failures else None
    if run.dropped:
        return "dropped"
    # A run that ended as skipped has no cause: it found nothing to do.
    return "missed" if run.status == "missed" else run.cause
