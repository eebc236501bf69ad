"""Which jobs an approval's own job would take the place of."""

from collections.abc import Iterable
from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple

from kingclaw.company.company import Company
from kingclaw.company.extensions import ApprovalJob
from kingclaw.company.job_rules import why_guarded
from kingclaw.company.teams import attempt
from kingclaw.platform.log.store import EventLog
from kingclaw.views.flows import read_flow
from kingclaw.views.jobs import JobState, defined_jobs
from proto import cron
from proto.views import Approval, Flow


class Replaced(NamedTuple):
    kind: ApprovalJob
    job: JobState
    flow: Flow  # the one whose approval started the job


async def replaced_by(
    kind: ApprovalJob, spec: cron.Spec, flow: Flow, jobs: Iterable[JobState], log: EventLog
) -> list[Replaced]:
    """One that is only paused is replaced too. A rehearsal or a trial never takes the place of live work."""
    same = [job for job in jobs if _does_the_same(job, spec, kind)]
    started_by = [(job, await read_flow(log, job.spec.inputs[0])) for job in same]
    return [Replaced(kind, job, old) for job, old in started_by if old and flow.mode in (old.mode, "live")]


async def would_replace(flow: Flow, approval: Approval, log: EventLog, company: Company) -> list[Replaced]:
    """If he approved it now."""
    found: list[Replaced] = []
    kinds = company.teams.every(ApprovalJob, even_off=True) if approval.status == "pending" else []
    for kind in kinds:
        if spec := attempt(kind.name, partial(kind.spec, flow, approval, company, datetime.now(UTC))):
            found += await replaced_by(kind, spec, flow, await defined_jobs(log), log)
    return await unguarded(found, log, company)


async def unguarded(replaced: Iterable[Replaced], log: EventLog, company: Company) -> list[Replaced]:
    """A job that its team guards goes on beside the new one."""
    return [
        old for old in replaced if not await why_guarded(old.kind.name, old.job.spec.params, log, company)
    ]


def _does_the_same(job: JobState, spec: cron.Spec, kind: ApprovalJob) -> bool:
    if job.removed or job.spec.order != kind.name or not (job.spec.inputs and kind.one_for):
        return False
    return all(job.spec.params.get(name) == spec.params[name] for name in kind.one_for)
