"""What is wrong with the company as a whole."""

import asyncio
from typing import NamedTuple

from kingclaw.client.overview import Status
from kingclaw.company.company import Company
from kingclaw.platform.link import Link
from kingclaw.present import job_health, outages, problems
from proto import subjects


class Fault(NamedTuple):
    text: str
    tone: str
    detail: str = ""
    href: str = ""


async def faults(status: Status, link: Link, company: Company) -> list[Fault]:
    words = company.words
    found = [] if status.up else [Fault(words("console_today.down"), "bad")]
    if status.up and (absent := await _unserved(status, link)):
        roles = words("mark.comma").join(map(company.title_of, absent))
        found.append(Fault(words("terminal.not_served", roles=roles), "bad"))
    if parked := await link.log.database.query("SELECT consumer, stream, error FROM parked LIMIT 5"):
        found.append(Fault(words("console_today.parked"), "bad", "\n".join(map("  ".join, parked))))
    found += [
        Fault(problems.begun(each.problem, words), "bad", problems.detail(each.problem))
        for each in status.problems
    ]
    found += [Fault(outages.work_waits(problem, words), "warning") for problem in status.waits]
    for fault in sorted(status.job_faults, key=lambda fault: fault.fault not in job_health.GRAVE):
        tone = "warning" if fault.fault in job_health.GRAVE else "quiet"
        found.append(Fault(job_health.line(fault, company, technical=False), tone, href="/schedule"))
    return found


async def _unserved(status: Status, link: Link) -> list[str]:
    """Of the roles that work is queued for."""
    roles = sorted({task.role for flow in status.flows for task in flow.tasks if task.status == "queued"})
    up = await asyncio.gather(*(link.bus.is_up(subjects.agent_service(role)) for role in roles))
    return [role for role, is_up in zip(roles, up, strict=True) if not is_up]
