"""Claims tasks for some roles, keeps their leases, and aborts those that it no longer holds."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial

import structlog

from kingclaw.errors import Unavailable
from kingclaw.platform.bus import Bus
from kingclaw.platform.log.leases import Lease, Leases
from kingclaw.platform.loop import SWEEP_SECONDS, repeating, stop
from proto import subjects
from proto.company_events import CompanyPaused
from proto.flow_events import StepWithdrawn
from services.agents.outage_watch import OutageWatch
from services.agents.runner import TaskDependencies, run_task

# A few at a time, so that replicas share a burst, and the first calls go out while the rest are prepared.
_CLAIM_AT_ONCE = 12

logger = structlog.get_logger()


class Worker:
    def __init__(self, deps: TaskDependencies, roles: Sequence[str], flow: str | None) -> None:
        self._deps = deps
        self._limits = deps.company.limits
        self._roles = [*roles]  # it grows as he hires
        self._flow = flow
        self._leases = Leases(deps.log.database, self._limits.lease_seconds)
        self._running: dict[Lease, asyncio.Task[bool]] = {}
        self._outages = OutageWatch(deps, self._roles, flow)
        self._work = asyncio.Event()
        self._listening = AsyncExitStack()

    @asynccontextmanager
    async def running(self, bus: Bus, drain_seconds: float) -> AsyncIterator[None]:
        """On leaving, calls in flight get `drain_seconds` to finish, and the rest goes to other replicas."""
        follow_clock = partial(self._leases.follow_clock, self._roles, self._flow)
        await follow_clock()
        outages, work = self._outages, self._work
        async with (
            outages.running(),
            repeating("follow the clock", follow_clock),
            repeating("watch outages", outages.sweep, every=min(self._limits.probe_seconds, SWEEP_SECONDS)),
            bus.wakes([StepWithdrawn.TYPE, CompanyPaused.TYPE]) as withdrawn,
            bus.wakes(map(subjects.work, self._roles), work),
            self._listening,
            repeating("renew leases", self._renew, withdrawn, every=self._limits.lease_seconds / 4),
        ):
            try:
                async with repeating("claim tasks", lambda: self._claim(work), work):
                    try:
                        yield
                    finally:
                        self._deps.draining.set()
            finally:
                await self._drain(drain_seconds)
                await bus.wake(map(subjects.work, self._roles))

    async def follow_roles(self, hired: Sequence[str]) -> None:
        """After a change of his. Work that waits for a model which a role no longer has may go on."""
        for role in hired:
            if role not in self._roles:
                await self._listening.enter_async_context(
                    self._deps.bus.wakes([subjects.work(role)], self._work)
                )
                self._roles.append(role)
        await self._outages.review()
        await self._leases.reconsider(self._roles, self._flow)
        self._work.set()

    async def _claim(self, work: asyncio.Event) -> None:
        if room := min(self._limits.concurrent_tasks - len(self._running), _CLAIM_AT_ONCE):
            busy = [lease.task for lease in self._running]
            claimed = await self._leases.claim(self._roles, room, busy, self._flow)
            if len(claimed) == room:
                work.set()
            for lease in claimed:
                task = self._running[lease] = asyncio.create_task(self._run(lease), name=lease.task)
                task.add_done_callback(partial(self._forget, lease, work))

    async def _run(self, lease: Lease) -> bool:
        structlog.contextvars.bind_contextvars(flow=lease.flow, task=lease.task)
        try:
            return await run_task(self._deps, lease)
        except Exception as error:  # the lease runs out, and the task is claimed again
            logger.error(
                "task_dropped", task=lease.task, error=str(error), exc_info=not isinstance(error, Unavailable)
            )
            return False

    def _forget(self, lease: Lease, work: asyncio.Event, task: asyncio.Task[bool]) -> None:
        if self._deps.draining.is_set():
            return  # `_drain` releases its lease
        was_full = len(self._running) >= self._limits.concurrent_tasks
        del self._running[lease]
        # A task that asked a question may have had its answer, and its wake-up, while it counted as busy.
        if was_full or task.cancelled() or not task.result():
            work.set()

    async def _renew(self) -> None:
        if running := dict(self._running):
            held = await self._leases.renew(running)
            for lease, task in running.items():
                if lease.task not in held:
                    task.cancel()

    async def _drain(self, seconds: float) -> None:
        if running := dict(self._running):
            await asyncio.wait(running.values(), timeout=seconds)
            await stop(*running.values())
            with suppress(Unavailable, TimeoutError):
                await asyncio.wait_for(self._leases.release(running), 2)
