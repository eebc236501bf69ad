"""What a job lacks: inputs that the company does not have, or the team that is to do its work."""

from typing import NamedTuple

import structlog

from kingclaw.company.company import Company
from kingclaw.company.extensions import Need, Supplies
from kingclaw.company.job_rules import AlertKind
from kingclaw.errors import Unavailable
from kingclaw.platform.log.store import EventLog
from kingclaw.views.company import read_profile
from kingclaw.views.files import earlier_tables
from proto import cron

TEAM, HIRED_ROLE = "team", "hired_role"

logger = structlog.get_logger()


class Needs(NamedTuple):
    company: Company
    met: set[cron.Need]

    def lacked_by(self, spec: cron.Spec) -> tuple[cron.Need, ...]:
        if spec.remind:
            return ()
        company = self.company
        if spec.alert:
            return (
                () if spec.alert.kind in (kind.name for kind in company.teams.every(AlertKind)) else (TEAM,)
            )
        what, name, known = (
            ("order", spec.order, company.orders) if spec.order else ("role", spec.agent, company.roles)
        )
        if name not in known and (company.teams.broken or (what, name) in company.unavailable):
            return (HIRED_ROLE if what == "role" and name in company.staff.hired else TEAM,)
        # A job keeps the needs that it was seeded with, and its order may have gained one since.
        of_order = [
            n for job in company.jobs.values() if job.order and job.order == spec.order for n in job.needs
        ]
        return tuple(need for need in dict.fromkeys([*spec.needs, *of_order]) if need not in self.met)


async def read_needs(log: EventLog, company: Company) -> Needs:
    profile, tables = (await read_profile(log, company)).saved, await earlier_tables(log, but=[])
    supplies, met = Supplies(company, profile, tables, log), set()
    for need in company.teams.every(Need):
        try:
            met |= {need.name} if await need.is_met(supplies) else set()
        except Unavailable:
            raise
        except Exception:  # one team's fault must not stop every job
            logger.exception("team_code_failed", about=need.name)
    return Needs(company, met)
