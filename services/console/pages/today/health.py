"""What is wrong with the company as a whole."""

from typing import NamedTuple

from kingclaw.client.overview import Status
from kingclaw.company.company import Company
from kingclaw.present import job_health, outages, problems


class Fault(NamedTuple):
    text: str
    tone: str
    detail: str = ""
    href: str = ""


def faults(status: Status, company: Company) -> list[Fault]:
    words = company.words
    found = [] if status.up else [Fault(words("console_today.down"), "bad")]
    found += [
        Fault(problems.begun(each.problem, words), "bad", problems.detail(each.problem))
        for each in status.problems
    ]
    found += [Fault(outages.work_waits(problem, words), "warning") for problem in status.waits]
    for fault in sorted(status.job_faults, key=lambda fault: fault.fault not in job_health.GRAVE):
        tone = "warning" if fault.fault in job_health.GRAVE else "quiet"
        found.append(Fault(job_health.line(fault, company, technical=False), tone, href="/schedule"))
    return found
