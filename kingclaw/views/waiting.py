"""Reading which unattended work is getting nowhere."""

from datetime import datetime

from kingclaw.platform.log.problems import open_problems
from kingclaw.platform.log.store import EventLog
from proto import flow_events as fe
from proto import task_events as te
from proto.events import types
from proto.outages import KINDS, NEED_HIM

_PROGRESS = types(fe.StepStarted, fe.StepCompleted, fe.FlowResumed, te.ModelReplied)
_CALLS_HIM = types(fe.ApprovalRequested, fe.FlowEscalated)

_WAITING = """
    SELECT EXISTS (
            SELECT FROM leases WHERE flow = %(flow)s AND (paused OR held_until > now() AND (
                held IS NOT NULL OR awaited(waits_for) <@ ARRAY(
                    SELECT subject FROM outages WHERE problem ->> 'kind' = ANY(%(need_him)s)
                        OR NOT brief AND problem ->> 'subject' = ANY(%(told)s)))))
        OR (SELECT at FROM events WHERE flow = %(flow)s AND type = ANY(%(progress)s)
            ORDER BY position DESC LIMIT 1) < now() - make_interval(secs => %(idle)s)"""
_JOBLESS = """
    SELECT flow FROM events
    WHERE stream IN (SELECT 'flow-' || flow FROM leases) AND version = 1 AND at < %s
      AND json_typeof(data -> 'unattended') = 'object' AND data #>> '{unattended,job}' IS NULL"""


async def is_waiting(log: EventLog, flow: str, idle_seconds: float) -> bool:
    """A lasting outage, a budget or a pause holds one of its tasks, or it has got no further for so long."""
    told = [each.problem.subject for each in await open_problems(log) if each.problem.kind in KINDS]
    params = {
        "flow": flow,
        "progress": _PROGRESS,
        "idle": idle_seconds,
        "need_him": [*NEED_HIM],
        "told": told,
    }
    [(waiting,)] = await log.database.query(_WAITING, params)
    return bool(waiting)


async def has_called_him(log: EventLog, flow: str) -> bool:
    """From then on it waits for his decision, or goes on because of one."""
    return bool(await log.flow(flow, _CALLS_HIM))


async def unattended_without_job(log: EventLog, begun_before: datetime) -> list[str]:
    """The flows with open tasks that neither he nor a job started, such as those that a briefing set off."""
    return [flow for (flow,) in await log.database.query(_JOBLESS, [begun_before])]
