"""Carries out approved actions, each in a task of its own, so that a slow one holds up nothing else.

A Postgres lock for each action says who is at work on it. Its holder commits the attempt before the call,
and keeps the lock until the outcome is in the log. So whoever gets the lock and finds an attempt still open
knows that its maker is gone.

A checked action is checked under that lock, before its attempt. So a crash during a check has sent nothing,
and the next holder checks again.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

import structlog

from kingclaw.errors import Unavailable, Unreadable
from kingclaw.platform.bus import Bus
from kingclaw.platform.log.advisory_lock import with_advisory_lock
from kingclaw.platform.log.store import EventLog
from kingclaw.platform.loop import repeating, stop
from kingclaw.views.actions import under_way
from kingclaw.views.approvals import read_packet
from proto import flow_events as fe
from proto.actions import UNDER_WAY
from proto.ids import flow_of
from proto.work import Packet, packet_bytes, packet_hash
from services.ceo.actions import Attempt, AttemptResult, Refusal
from services.ceo.connectors import Connectors, Doubtful, Result
from services.ceo.shell import Flows

MAX_AT_ONCE = 16  # each holds a connection to Postgres
_ALTERED = "nothing was sent: the packet does not have the approved hash"

# Of an approval, its packet and whether it needs a check: why the action must not go, or None.
Check = Callable[[str, Packet, bool], Awaitable[str | None]]

logger = structlog.get_logger()


class Executor:
    def __init__(self, log: EventLog, flows: Flows, connectors: Connectors, check: Check) -> None:
        self._check = check
        self._log = log
        self._flows = flows
        self._connectors = connectors
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._holding: set[str] = set()
        self._damaged: set[str] = set()  # never attempted by this process, so not looked at again
        self._closing = False

    @asynccontextmanager
    async def running(self, bus: Bus, drain_seconds: float | None) -> AsyncIterator[None]:
        """On leaving, calls in flight get `drain_seconds`, or all their time. The rest become unknown."""
        try:
            async with bus.wakes([fe.ActionDue.TYPE]) as due, repeating("actions", self._sweep, due):
                yield
            self._closing = True
            if calls := [self._tasks[approval] for approval in self._holding]:
                await asyncio.wait(calls, timeout=drain_seconds)
        finally:
            await stop(*self._tasks.values())

    async def _sweep(self) -> None:
        for approval in await under_way(self._log):
            if (
                approval not in self._tasks
                and approval not in self._damaged
                and len(self._tasks) < MAX_AT_ONCE
            ):
                self._tasks[approval] = asyncio.create_task(self._see_to(approval), name=approval)

    async def _see_to(self, approval: str) -> None:
        async def work(_: object) -> None:
            self._holding.add(approval)
            while not self._closing and await self._attempt(approval):
                pass  # he may have asked for a retry already

        try:
            await with_advisory_lock(self._log.database.url, f"action.{approval}", work)
        except Exception as error:  # the next sweep finds it again
            unexpected = not isinstance(error, Unavailable)
            logger.error("action_dropped", approval=approval, error=str(error), exc_info=unexpected)
        finally:
            self._holding.discard(approval)
            del self._tasks[approval]

    async def _attempt(self, approval: str) -> bool:
        flow = flow_of(approval)
        try:
            approved = (await self._flows.state(flow)).approvals[approval]
        except Unreadable:
            await self._flows.on_action(flow, Attempt(approval, ""))  # one that was left open becomes unknown
            self._damaged.add(approval)
            return False
        _, stored = await read_packet(self._log, approval)
        content, connector = packet_bytes(stored), self._connectors.label(approved.packet)
        is_intact = packet_hash(content) == approved.hash
        if approved.action not in UNDER_WAY:
            return False  # only what was seen to be due, and then checked, may be attempted
        if approved.action == "due" and (is_intact or approved.checked):
            cause = await self._check(approval, approved.packet, approved.checked) if is_intact else _ALTERED
            if cause is not None:
                await self._flows.on_action(flow, Refusal(approval, cause))
                return False
        events = await self._flows.on_action(flow, Attempt(approval, connector))
        if not (events and isinstance(begun := events[0], fe.ActionAttempted)):
            return False

        async def record(result: Result) -> None:
            outcome = "unknown" if approved.checked and isinstance(result, Doubtful) else result.outcome
            await self._flows.on_action(flow, AttemptResult(approval, begun.attempt, outcome, result.detail))

        try:
            if not is_intact:
                result = Result("failed", _ALTERED)
            elif begun.attempt == 1 and connector != approved.packet.connector:
                now = connector or "not configured"
                result = Result("failed", f"nothing was sent: the connector has changed, and is now {now}")
            else:
                result = await self._connectors.call(approval, approved.packet, content)
        except asyncio.CancelledError:
            with suppress(Unavailable):
                await record(Result("unknown", "the service stopped during the call"))
            raise
        await record(result)
        return True
