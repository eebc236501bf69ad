"""Drops unattended work that has waited until it is of no more use."""

from datetime import datetime, timedelta

from kingclaw.company.company import Company
from kingclaw.platform.link import Link
from kingclaw.views.flows import read_flow
from kingclaw.views.waiting import has_called_him, is_waiting, unattended_without_job
from proto import requests, subjects
from services.scheduler.store import SCHEDULER

_USEFUL_FOR = timedelta(days=1)  # for work that has no schedule to go by


async def drop_if_waiting(link: Link, company: Company, flow: str, *, quiet: bool) -> None:
    """Work that is only slow goes on, or a job that takes longer than its period would never be done."""
    log, bus = link
    if not await is_waiting(log, flow, company.limits.task_seconds) or await has_called_him(log, flow):
        return
    view = await read_flow(log, flow, even_if_damaged=True)
    if view and view.status == "running":  # a damaged one is his to stop
        reason = company.words("jobs.outlived")
        request = requests.Supersede(id=flow, by=SCHEDULER, outlived=reason, quiet=quiet)
        await bus.request(subjects.CEO_SUPERSEDE, request, requests.Accepted)


async def drop_old_work(link: Link, company: Company, now: datetime) -> None:
    """Research on an old briefing would hold back that on the next one."""
    for flow in await unattended_without_job(link.log, now - _USEFUL_FOR):
        await drop_if_waiting(link, company, flow, quiet=False)
