"""What `doctor` says of the jobs."""

from kingclaw.cli.doctor_health import Finding
from kingclaw.company.company import Company
from kingclaw.platform.link import Link
from kingclaw.platform.settings import Settings
from kingclaw.present.job_health import GRAVE, line
from kingclaw.views.company import is_paused
from kingclaw.views.job_health import job_faults
from kingclaw.views.jobs import read_jobs
from proto import subjects


async def job_findings(link: Link, company: Company, settings: Settings) -> list[Finding]:
    """With the company down they are only warnings, since a script may run `doctor` before `up`."""
    log, words, found = link.log, company.words, list[Finding]()
    faults, up = await job_faults(log, company), await link.bus.is_up(subjects.CEO_SERVICE)
    if await is_paused(log):
        found.append(("jobs", words("jobs.paused"), "warning"))
    if not up and (overdue := [fault for fault in faults if fault.fault == "overdue"]):
        found.append(("jobs", words("jobs.not_up", count=len(overdue), command=settings.command), "warning"))
    for fault in faults:
        found.append(("jobs", line(fault, company), "failed" if up and fault.fault in GRAVE else "warning"))
    enabled = sum(job.spec.enabled and not job.removed for job in await read_jobs(log))
    return found or [("jobs", words("jobs.well", count=enabled), "ok")]
