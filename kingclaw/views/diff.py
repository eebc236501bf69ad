"""Computes a State Diff from the log alone, so the same two moments always give the same diff."""

import asyncio
from contextlib import suppress
from datetime import datetime
from functools import partial

import msgspec
from msgspec.structs import replace

from kingclaw.company.company import Company
from kingclaw.company.management import PLAIN_SUMMARY
from kingclaw.company.outputs import DeliverableType
from kingclaw.errors import BadInput, Unreadable
from kingclaw.platform.log.store import EventLog
from kingclaw.platform.text import clip
from kingclaw.views.budgets import COUNTERS, usage_from
from kingclaw.views.dossier import Dossier, load_dossier
from kingclaw.views.failures import failure_code
from kingclaw.views.flows import BEHIND, BEHIND_PARAMS
from kingclaw.views.stops import reason_by
from proto import company_events as ce
from proto import cron
from proto import flow_events as fe
from proto import memory as m
from proto import task_events as te
from proto.actions import TROUBLE
from proto.budgets import BudgetChanged, TaskHeld
from proto.deliverables import NOTHING
from proto.diff import Item, StateDiff
from proto.events import Event, types
from proto.plan import CHAT, Plan
from proto.problems import Problem
from proto.views import OPEN

_TYPES = types(
    fe.FlowStarted,
    fe.StepCompleted,
    fe.ApprovalDecided,
    fe.ActionEnded,
    fe.FlowEscalated,
    fe.FlowResumed,
    fe.FlowSteered,
    fe.FlowEnded,
    ce.CompanyPaused,
    ce.CompanyResumed,
    ce.ProfileSaved,
    TaskHeld,
    BudgetChanged,
    m.EntryWritten,
    m.EntryCorrected,
    m.EntryRetired,
    m.MemoryOverflowed,
    cron.JobAdded,
    cron.JobEdited,
    cron.JobRemoved,
    cron.JobSkipped,
    cron.JobFinished,
)
# Of an expression, or Postgres would walk the log from its start to find the first.
_WINDOW = "SELECT min(position - 1), max(position + 0) FROM events WHERE at > %s AND at <= %s"
_SUM = "sum(CASE jsonb_typeof(used -> '{0}') WHEN 'number' THEN (used ->> '{0}')::numeric END)"
# A call counts by its reply, or by its reservation if the reply was lost.
_COST = f"""
    SELECT {", ".join(map(_SUM.format, COUNTERS))}
    FROM events AS e, CAST(coalesce(data -> 'usage', data -> 'reserved') AS jsonb) AS used
    WHERE position > %(after)s AND position <= %(last)s AND NOT rehearsal
      AND (type = ANY(%(replies)s) OR type = 'task.model_requested' AND coalesce(
          (SELECT type <> ALL(%(replies)s) FROM events WHERE stream = e.stream AND version = e.version + 1),
          NOT EXISTS (SELECT FROM reservations WHERE task = substr(e.stream, length('task-') + 1))))"""
# Only a flow that is open, or that has ended since, can have waited for him then.
_PENDING = f"""{BEHIND}
    SELECT at, type, data #>> '{{packet,title}}', flow, rehearsal FROM events AS asked
    WHERE flow = ANY(ARRAY(
        SELECT flow FROM behind
        UNION SELECT id FROM flow_views WHERE status IN ({", ".join(map(repr, OPEN))})
        UNION SELECT flow FROM events WHERE type = 'flow.ended' AND at > %(until)s
    )) AND type IN ('approval.requested', 'flow.escalated') AND at <= %(until)s AND NOT EXISTS (
        SELECT FROM events WHERE flow = asked.flow AND position > asked.position AND at <= %(until)s
          AND CASE asked.type WHEN 'flow.escalated' THEN type IN ('flow.resumed', 'flow.ended')
              ELSE type IN ('approval.decided', 'approval.withdrawn')
                   AND data ->> 'approval' = asked.data ->> 'approval' END)
    ORDER BY position"""
_PROBLEMS = """
    SELECT (data -> 'problem')::text
    FROM (SELECT DISTINCT stream FROM events WHERE type = 'problem.opened') AS known,
    LATERAL (
        SELECT * FROM events WHERE stream = known.stream AND at <= %s ORDER BY version DESC LIMIT 1
    ) AS latest
    WHERE type <> 'problem.closed' ORDER BY position"""
_ENTRY = """
    SELECT (array_agg(data ->> 'kind' ORDER BY version))[1],
           (array_agg(data ->> 'text' ORDER BY version DESC))[1]
    FROM events
    WHERE stream = %s AND version < %s
      AND type IN ('memory.written', 'memory.corrected') AND data ->> 'id' = %s"""


async def state_diff(log: EventLog, company: Company, since: datetime, until: datetime) -> StateDiff:
    if since > until:
        raise BadInput("a diff must begin before it ends")
    query, diff = log.database.query, StateDiff(since, until)
    waited = {"until": until, **BEHIND_PARAMS}
    pending, problems, [(position, last)] = await asyncio.gather(
        query(_PENDING, waited), query(_PROBLEMS, [until]), query(_WINDOW, [since, until])
    )
    for at, kind, title, flow, rehearsal in pending:
        what = "escalated" if kind == fe.FlowEscalated.TYPE else "awaiting_approval"
        with suppress(Unreadable):
            title = title or (await load_dossier(log, flow)).view.title
        diff.approvals.append(Item(at, what, title or flow, flow=flow, rehearsal=rehearsal))
    diff.problems = [msgspec.json.decode(each, type=Problem) for (each,) in problems]
    if last is None:
        return diff
    reading = _Reading(log, company, diff)
    calls = {"after": position, "last": last, "replies": types(te.ModelReplied, te.ModelFailed)}
    [sums], _ = await asyncio.gather(query(_COST, calls), reading.read(position, last))
    diff.cost = usage_from(int(total or 0) for total in sums)
    diff.flows = [*reading.flows.values()]
    return diff


class _Reading:
    def __init__(self, log: EventLog, company: Company, diff: StateDiff) -> None:
        self._log = log
        self._company = company
        self._headlines = {
            each.name: each.headline
            for each in company.teams.every(DeliverableType, even_off=True)
            if each.headline
        }
        self._diff = diff
        self._plans: dict[str, Plan] = {}
        self._latest: Dossier | None = None
        self.flows: dict[str, Item] = {}

    async def read(self, position: int, last: int) -> None:
        while position < last:
            events, position = await self._log.page(position, types=_TYPES)
            for event in (each for each in events if each.position <= last):
                try:
                    await self._add(event)
                except (Unreadable, msgspec.DecodeError, LookupError, ValueError, RuntimeError) as error:
                    self._diff.errors.append(
                        Item(event.at, "failed", event.stream, str(error), flow=event.flow)
                    )

    async def _dossier(self, flow: str) -> Dossier:
        """A flow's gates come one after another, and one reading has all of the span."""
        if self._latest is None or self._latest.view.id != flow:
            self._latest = await load_dossier(self._log, flow)
        return self._latest

    async def _add(self, event: Event) -> None:
        diff = self._diff
        match event.body:
            case fe.StepCompleted() as completed:  # the commonest
                await self._passed(event, completed, await self._plan(event))
            case m.EntryWritten() | m.EntryCorrected() | m.EntryRetired() as change:
                await self._memory(event, change)
            case m.MemoryOverflowed(role=role, omitted=omitted):
                diff.errors.append(Item(event.at, "overflowed", "MEMORY.md", str(omitted), role))
            case ce.CompanyPaused(for_disk=False) | ce.CompanyResumed(for_disk=False) | ce.ProfileSaved():
                diff.decisions.append(Item(event.at, event.type.replace(".", "_"), ""))
            case cron.JobAdded() | cron.JobEdited() | cron.JobRemoved() | cron.JobSkipped():
                diff.schedule += _of_job(event)
            case cron.JobFinished(status=status, title=title, reason=reason, started=started):
                if not started and status in ("failed", "missed"):  # so no flow tells of it
                    diff.errors.append(Item(event.at, "job_failed", title, reason))
            case TaskHeld(budget=budget, period=period, alert=alert):
                diff.errors += [Item(event.at, "budget_spent", budget, period)] * alert
            case BudgetChanged(budget=budget, period=period):
                diff.decisions.append(Item(event.at, "budget_changed", budget, period))
            case _:
                await self._flow(event)

    async def _flow(self, event: Event) -> None:
        diff, plan = self._diff, await self._plan(event)
        item = partial(_item, event, plan)
        match event.body:
            case fe.FlowStarted() if _is_work(plan):
                self.flows[event.stream] = item("started")
            case fe.ApprovalDecided(decision=decision, note=note):
                diff.decisions.append(item(decision, note))
            case fe.ActionEnded(outcome=outcome, detail=detail) if outcome != "cancelled":
                said = "" if outcome == "refused" else detail  # a check's cause is for him, not for a model
                (diff.errors if outcome in TROUBLE else diff.decisions).append(
                    item(f"action_{outcome}", said)
                )
            case fe.FlowResumed(note=note) | fe.FlowSteered(note=note):
                diff.decisions.append(item(event.type.removeprefix("flow."), note))
            case fe.FlowEscalated(step=step, cause=cause, reason=reason):
                diff.errors.append(await self._with_code(item(cause, reason, plan.step(step).role), reason))
            case fe.FlowEnded() as ended:
                await self._ended(event, ended, plan)

    async def _plan(self, event: Event) -> Plan:
        assert event.flow is not None
        if event.flow not in self._plans:
            [first] = (
                [event] if event.version == 1 else await self._log.flow(event.flow, [fe.FlowStarted.TYPE])
            )
            assert isinstance(first.body, fe.FlowStarted)
            self._plans[event.flow] = first.body.plan
        return self._plans[event.flow]

    async def _passed(self, event: Event, completed: fe.StepCompleted, plan: Plan) -> None:
        reviewed = (plan.step(name).deliverable for name in plan.step(completed.step).reviews)
        if self._headlines.keys().isdisjoint(reviewed):
            return
        if passed := (await self._dossier(event.flow or "")).passed_by(completed.task):
            item = _item(event, plan, str(passed.content[self._headlines[passed.type]]), passed.gist)
            # Released: the list has this name, whatever the type of the work.
            self._diff.strategies = [
                *(each for each in self._diff.strategies if each.flow != event.flow),
                item,
            ]

    async def _ended(self, event: Event, ended: fe.FlowEnded, plan: Plan) -> None:
        item = _item(event, plan, "dropped" if ended.dropped else ended.status, ended.reason)
        gave_out = ended.status == "cancelled" and ended.by is None
        if gave_out or ended.failed:
            item = await self._with_code(item, ended.reason)
        if ended.result and ended.result.type == NOTHING:
            self.flows.pop(event.stream, None)
        elif ended.dropped or _is_work(plan):
            self.flows[event.stream] = item
        if gave_out:
            self._diff.errors.append(replace(item, what="failed"))
        elif ended.status == "cancelled" and _is_work(plan):
            role = await reason_by(self._log, self._company, event)
            if role is None:
                self._diff.decisions.append(item)
            elif role != ended.by:  # he pressed the button, and the reason is the role's
                self._diff.decisions.append(replace(item, detail=""))
            else:
                self.flows[event.stream] = replace(item, role=role)

    async def _with_code(self, item: Item, reason: str) -> Item:
        with suppress(Unreadable):
            flow = (await self._dossier(item.flow or "")).view
            return replace(item, code=failure_code(flow, reason))
        return item

    async def _memory(self, event: Event, change: m.EntryWritten | m.EntryCorrected | m.EntryRetired) -> None:
        if isinstance(change, m.EntryWritten):
            kind, what, text, before = change.kind, "added", change.text, ""
        else:
            [(kind, before)] = await self._log.database.query(
                _ENTRY, [event.stream, event.version, change.id]
            )
            if isinstance(change, m.EntryCorrected):
                what, text = "changed", change.text
            else:
                what, text, before = "forgotten" if change.forgotten else "retired", before, ""
        if kind == "note":
            self._diff.notes += 1
        else:
            flow = event.flow or (change.flow if isinstance(change, m.EntryWritten) else None)
            self._diff.memory.append(
                Item(event.at, what, clip(text, 500), clip(before, 500), change.role, flow)
            )


def _of_job(event: Event) -> list[Item]:
    match event.body:
        case cron.JobAdded(spec=spec) | cron.JobEdited(spec=spec):
            what = event.type.replace(".", "_") if spec.enabled else "job_disabled"
            item = Item(
                event.at, what, spec.title, spec.schedule.cron or "", None if spec.remind else spec.agent
            )
            return [] if spec.alert or (spec.remind and spec.schedule.at) else [item]
        case cron.JobRemoved(title=title, met=False):
            return [Item(event.at, "job_removed", title)]
        case cron.JobSkipped(title=title, cause="missed", count=count):
            return [Item(event.at, "job_missed", title, str(count))]
        case cron.JobSkipped(title=title, cause="overlap"):
            return [Item(event.at, "job_overlapped", title)]
    return []


def _is_work(plan: Plan) -> bool:
    return plan.order not in (CHAT, "send", PLAIN_SUMMARY)


def _item(event: Event, plan: Plan, what: str, detail: str = "", role: str | None = None) -> Item:
    return Item(event.at, what, plan.title, clip(detail, 500), role, event.flow, event.rehearsal)
