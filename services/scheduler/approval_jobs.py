"""Starts the job that a team attaches to an approval, in place of the one that did the same work before."""

from contextlib import suppress

from msgspec.structs import replace

from kingclaw.company.company import Company
from kingclaw.company.extensions import ApprovalJob
from kingclaw.company.orders import AD_HOC
from kingclaw.company.teams import foreign_code
from kingclaw.errors import KingClawError, NotFound
from kingclaw.platform.log.store import EventLog
from kingclaw.views.approval_jobs import replaced_by, unguarded
from kingclaw.views.flows import read_flow
from proto import cron
from proto.events import Event
from proto.flow_events import ApprovalDecided
from proto.ids import flow_of
from proto.views import Flow
from services.scheduler.runner import Clock
from services.scheduler.store import SCHEDULER, JobStore


async def start_jobs(event: Event, log: EventLog, company: Company, store: JobStore, clock: Clock) -> None:
    decided = event.body
    assert isinstance(decided, ApprovalDecided)
    if decided.decision != "approved" or not (flow := await read_flow(log, flow_of(decided.approval))):
        return
    if company.teams.broken and flow.order not in (*company.orders, *AD_HOC):
        # This parks the event, so the job is started once the team is mended.
        raise KingClawError(
            f"the order {flow.order} may start a job, and its team may be the one that is broken"
        )
    approval = next(each for each in flow.approvals if each.id == decided.approval)
    for kind in company.teams.every(ApprovalJob, even_off=True):
        with foreign_code():  # a crash parks the event too, with its place
            spec = kind.spec(flow, approval, company, clock())
        if spec:
            # Each run draws on the flow, and so has its mode.
            spec = replace(spec, order=kind.name, inputs=(flow.id,))
            added = cron.JobAdded(f"{kind.name}_{flow.id}", spec, clock())
            await _start(added, kind, flow, event.position, log, company, store)


async def _start(
    added: cron.JobAdded,
    kind: ApprovalJob,
    flow: Flow,
    position: int,
    log: EventLog,
    company: Company,
    store: JobStore,
) -> None:
    # Read once: by a second reading, another replica may have added this very job, or a later one.
    jobs = await store.jobs(gone=True)
    if any(job.id == added.job for job in jobs):
        return
    replaced = await replaced_by(kind, added.spec, flow, jobs, log)
    for old in replaced:
        if old.flow.mode == flow.mode and await _approved_after(old.flow, position, log):
            return
    for old in await unguarded(replaced, log, company):
        with suppress(NotFound):  # another replica has removed it
            await store.change(old.job.id, lambda job: [cron.JobRemoved(job.id, job.spec.title)], SCHEDULER)
    await store.append(added.job, 0, [added])


async def _approved_after(flow: Flow, position: int, log: EventLog) -> bool:
    """By the log's order, which no clock can upset."""
    later = await log.flow(flow.id, [ApprovalDecided.TYPE], after=position)
    return any(isinstance(e.body, ApprovalDecided) and e.body.decision == "approved" for e in later)
