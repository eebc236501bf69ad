"""Has code write the daily summary when the job that should write it cannot."""

from datetime import datetime, timedelta

from kingclaw.company.company import Company
from kingclaw.company.management import PLAIN_SUMMARY
from kingclaw.platform.link import Link
from kingclaw.views.company import is_paused
from kingclaw.views.flows import read_flow
from kingclaw.views.jobs import JobState
from kingclaw.views.waiting import is_waiting
from proto import cron, requests, subjects
from proto.ids import flow_id
from proto.plan import Unattended
from services.scheduler import rules

GRACE = timedelta(minutes=15)  # so that a short outage does not bring him two summaries


async def stand_in(link: Link, company: Company, job: JobState, now: datetime) -> None:
    """Once for each slot, whichever replica comes to it."""
    log, bus = link
    run = job.last
    if run is None or not _owes_summary(job, run, company, now):
        return
    key = f"summary:{job.id}:{run.scheduled_for.timestamp():.0f}"
    if await read_flow(log, flow_id(key), even_if_damaged=True) or await is_paused(log):
        return
    if run.status != "running" or await _is_held_up(link, company, run, now):
        request = requests.Run(order=PLAIN_SUMMARY, key=key, unattended=Unattended(silent=job.spec.silent))
        await bus.request(subjects.CEO_RUN, request, requests.Accepted, resend=True)


def _owes_summary(job: JobState, run: cron.Run, company: Company, now: datetime) -> bool:
    order = company.orders.get(job.spec.order or "")
    summarises = order is not None and any(step.deliverable == "digest" for step in order.steps)
    if not (summarises and job.spec.enabled and not job.removed and PLAIN_SUMMARY in company.orders):
        return False
    undone = run.status in ("running", "failed") or run.cause == "overlap"
    in_time = rules.is_worth_doing(job, company.config.timezone, run.scheduled_for, now)
    return undone and in_time and not run.manual


async def _is_held_up(link: Link, company: Company, run: cron.Run, now: datetime) -> bool:
    flow = await read_flow(link.log, run.flow or "", even_if_damaged=True)
    if flow and flow.status != "running":
        return flow.status == "escalated"
    if now - run.scheduled_for < GRACE:
        return False
    return flow is None or await is_waiting(link.log, flow.id, GRACE.total_seconds())
