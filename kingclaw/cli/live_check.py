"""`kingclaw doctor --live`: an order on its sample, on the user's own models, under a cap."""

import time
from contextlib import nullcontext
from uuid import uuid4

import msgspec

from kingclaw.channels.chat.budgets import Limit
from kingclaw.cli import wiring
from kingclaw.cli.command_scope import CommandScope
from kingclaw.cli.flow_driver import flow_driver
from kingclaw.cli.inputs import gather
from kingclaw.errors import BadInput
from kingclaw.platform.log.outages import read_outages
from kingclaw.platform.loop import until_woken
from kingclaw.views.budgets import hold_of, spent_on
from kingclaw.views.company import is_paused
from kingclaw.views.outages import wait_of
from proto import budgets
from proto import flow_events as fe
from proto import task_events as te
from proto.events import types
from proto.ids import flow_id
from proto.views import Flow
from proto.work import Usage

TOKENS, USD = 2_000_000, 5.0
_HALTS = types(fe.FlowEnded, fe.FlowEscalated, fe.ApprovalRequested, budgets.TaskHeld)
_BY = "doctor"


class LiveCheck(msgspec.Struct):
    flow: str
    stopped: str  # why it did not reach its end, if it did not
    tasks: int  # that had a deliverable to hand in, and were not cut short by the end of the check
    valid: int
    corrections: int  # replies that broke a rule, and were sent back
    revisions: int
    seconds: float
    usage: Usage


async def run_live_check(scope: CommandScope, order: str, cap: Limit) -> LiveCheck:
    log, key = scope.link.log, uuid4().hex
    if await is_paused(log):
        raise BadInput("the company is paused, so no flow would move")
    async with flow_driver(scope) as driver:
        client = driver.client
        tokens, usd = TOKENS if cap.tokens is None else cap.tokens, USD if cap.usd is None else cap.usd
        await client.set_budget(budgets.FLOW, tokens=tokens, usd=usd, flow=flow_id(key), by=_BY)
        inputs = await gather(scope.company, None, None, None, sample_for=order).uploaded(client)
        began = time.monotonic()
        flow = await client.run(order, key=key, **inputs)
        roles = [*scope.company.roles]
        try:
            if flow.rehearsal:
                raise BadInput("the company that is up has no model; restart it with these settings")
            own = (
                nullcontext()
                if driver.resident
                else wiring.agents(scope.servers, scope.company, roles, only_flow=flow.id)
            )
            async with own, scope.link.bus.wakes(_HALTS) as woken:
                while (flow := await client.flow(flow.id)).status == "running":
                    if hindrance := await _hindrance(scope, flow.id):
                        break
                    await until_woken(woken)
        finally:
            if flow.is_open:  # it leaves nothing for him to decide
                await client.cancel(flow.id, reason="a check by doctor", by=_BY)
        stopped = hindrance if flow.status == "running" else ""
        return await _measure(scope, flow, stopped, time.monotonic() - began)


async def _hindrance(scope: CommandScope, flow: str) -> str:
    """What the flow waits for. A short limit on calls is waited out, since a new account meets many."""
    log = scope.link.log
    if held := await hold_of(log, flow):
        return f"the {held.budget} budget was spent"
    problem = await wait_of(log, flow)
    lasting = (outage.problem for outage in await read_outages(log.database) if not outage.brief)
    return problem.details["reason"] if problem and problem in lasting else ""


async def _measure(scope: CommandScope, flow: Flow, stopped: str, seconds: float) -> LiveCheck:
    log = scope.link.log
    bodies = [
        e.body for e in await log.flow(flow.id, types(te.ToolReturned, te.TaskCorrected, fe.StepsReset))
    ]
    due = [t for t in flow.tasks if t.kind in ("spawn", "review") and t.status in ("completed", "failed")]
    return LiveCheck(
        flow=flow.id,
        stopped=f"step {flow.escalation.step}: {flow.escalation.reason}" if flow.escalation else stopped,
        tasks=len(due),
        valid=sum(task.status == "completed" for task in due),
        corrections=sum(
            isinstance(b, te.TaskCorrected) or (isinstance(b, te.ToolReturned) and b.mistake) for b in bodies
        ),
        revisions=sum(isinstance(b, fe.StepsReset) and b.feedback is not None for b in bodies),
        seconds=round(seconds, 1),
        usage=await spent_on(log, budgets.FLOW, flow.id),
    )
