"""An approved strategy goes live on paper, as a job that runs after each close."""

from contextlib import suppress
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from kingclaw.company.schema import Company
from kingclaw.errors import NotFound
from kingclaw.platform.log.store import EventLog
from kingclaw.teams.quant.market.instruments import resolve
from kingclaw.views.flows import read_flow
from kingclaw.views.jobs import PAPER
from proto import cron
from proto.events import Event
from proto.flow_events import ApprovalDecided
from proto.ids import flow_of
from proto.views import Flow
from services.scheduler.runner import Clock
from services.scheduler.store import SCHEDULER, JobStore

_AFTER_CLOSE = timedelta(minutes=75)
_CATCH_UP_MINUTES = 23 * 60


async def go_live(event: Event, log: EventLog, company: Company, store: JobStore, clock: Clock) -> None:
    """It takes the place of the strategy that was live on the same symbol."""
    decided = event.body
    assert isinstance(decided, ApprovalDecided)
    flow = await read_flow(log, flow_of(decided.approval))
    on_paper_now = flow and any(a.id == decided.approval and a.on_paper for a in flow.approvals)
    if decided.decision != "approved" or not (flow and on_paper_now):
        return
    instrument, name = resolve(flow.params["symbol"]), f"{PAPER}_{flow.id}"
    # Read once: by a second reading, another replica may have added this very job, or a later one.
    jobs = await store.jobs(gone=True)
    if any(job.id == name for job in jobs):
        return
    replaced = []
    for job in jobs:
        if job.spec.order != PAPER or job.removed or job.spec.params.get("symbol") != instrument.symbol:
            continue
        old = await read_flow(log, job.spec.params["strategy"])
        # A rehearsal never takes the place of real work.
        if old is None or (flow.rehearsal and not old.rehearsal):
            continue
        if _approved_after(old, event.at) and old.rehearsal == flow.rehearsal:
            return
        replaced.append(job.id)  # one that is only paused is replaced too
    for old_job in replaced:
        with suppress(NotFound):  # another replica has removed it
            await store.change(old_job, lambda job: [cron.JobRemoved(job.id, job.spec.title)], SCHEDULER)
    # Today's open may be past, and no fill can be dated before his decision.
    since = clock().astimezone(ZoneInfo(instrument.timezone)).date() + timedelta(1)
    closes = datetime.combine(date(2000, 1, 1), instrument.closes_at) + _AFTER_CLOSE
    at = time(0, 15) if instrument.closes_at == time.max else closes.time()
    spec = cron.Spec(
        agent=company.orders[PAPER].steps[0].role or "",
        task=company.words("cron.paper", symbol=instrument.symbol),
        schedule=cron.Schedule(
            f"{at.minute} {at.hour} * * {'*' if instrument.weekends else '1-5'}", tz=instrument.timezone
        ),
        order=PAPER,
        params={"symbol": instrument.symbol, "strategy": flow.id, "since": since.isoformat()},
        inputs=(flow.id,),  # so that a rehearsal stays one
        catch_up=_CATCH_UP_MINUTES,
    )
    await store.append(name, 0, [cron.JobAdded(name, spec, clock())])


def _approved_after(flow: Flow, moment: datetime) -> bool:
    return any(a.status == "approved" and a.decided_at and a.decided_at > moment for a in flow.approvals)
