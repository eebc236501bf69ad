"""Faults of the whole company: a provider's outage, a clock that jumps, and a full disk.

They come one at a time, after the others and while flows keep starting, so that each notice has one cause.
No wait here fails the run: what did not happen in time is for the checker to find in the record.
"""

import asyncio
import signal
import time
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import timedelta
from typing import NamedTuple

import psycopg

from kingclaw.platform.disk import room_at
from proto.outages import MODEL_DOWN
from proto.problems import CLOCK_JUMPED, DISK_FULL, DISK_LOW
from tests.chaos.cluster import until
from tests.chaos.faults import Fault
from tests.support.disk import write_until_postgres_stops

OUTAGE, AHEAD, BEHIND, DISK = "provider outage", "clock ahead", "clock behind", "full disk"
SHIFTS = {AHEAD: timedelta(days=30), BEHIND: timedelta(hours=-1)}
PROBLEMS = {OUTAGE: [MODEL_DOWN], AHEAD: [CLOCK_JUMPED], BEHIND: [CLOCK_JUMPED], DISK: [DISK_LOW, DISK_FULL]}

_NO_PROBLEMS = """
    SELECT count(*) FILTER (WHERE type = 'problem.opened') = count(*) FILTER (WHERE type = 'problem.closed')
       AND NOT EXISTS (SELECT FROM outages)
    FROM events WHERE type IN ('problem.opened', 'problem.closed')"""
_TOLD = """
    SELECT count(*) > 0 FROM events JOIN discord_posts ON key = 'problem:' || position
    WHERE position > %s AND type = %s AND data #>> '{problem,kind}' = %s AND message_id IS NOT NULL"""
_HELD = "SELECT array_agg(task || ' ' || fence) FROM leases WHERE until > now() AND NOT waiting"
_NONE_STILL_HELD = "SELECT count(*) = 0 FROM leases WHERE task || ' ' || fence = ANY(%s) AND NOT waiting"
_HAS_RUN = "SELECT count(*) > 0 FROM events WHERE type = 'job.fired' AND data ->> 'job' = %s"


class Moment(NamedTuple):
    time: float  # the true one
    position: int  # of the log's last event
    post: int  # the id of Discord's last


@dataclass
class LongFault:
    kind: str
    began: Moment
    mended: Moment | None = None  # just before its cause was taken away
    over: Moment | None = None  # the company has had its time to recover
    told_over: float = 0  # when Discord showed that, or the wait for it was given up
    stuck: list = field(default_factory=list)  # tasks that were still behind a lease from before a jump back
    job: str | None = None  # due once, soon after the clock is right again


class LongFaults:
    def __init__(self, cluster, machine, discord, model, chairman, connect, pace):
        self._cluster, self._machine, self._discord, self._model = cluster, machine, discord, model
        self._chairman, self._connect, self._pace = chairman, connect, pace
        self.record = []
        self.faults = []  # the brief ones that go with them

    async def strike(self):
        self._model.mishaps = 0  # so that a task which fails has failed of these faults
        await self._outage()
        if self._machine.clock:
            await self._clock_ahead()
            await self._clock_behind()
        if self._machine.disk:
            await self._full_disk()  # last, since it takes processes off our clock
        for job in filter(None, (fault.job for fault in self.record)):
            await self._until(_HAS_RUN, job)

    async def _outage(self):
        async with self._fault(OUTAGE) as fault:
            self._model.is_down = True
            await self._told(fault, "opened")
            await asyncio.sleep(self._pace.provider_outage / 2)
            if self._pace.thorough:
                await self._kill("agents-1")
                with self._noted("crash postgres", "postgres"):
                    await self._cluster.restart("postgres", signal.SIGQUIT, 1)
                with self._noted("wipe nats", "nats"):
                    await self._cluster.restart("nats", signal.SIGKILL, 1, wipe=True)
            await asyncio.sleep(self._pace.provider_outage / 2)
            fault.mended = await self._now()
            self._model.is_down = False

    async def _clock_ahead(self):
        async with self._wrong_clock(AHEAD) as fault:
            await self._jump(SHIFTS[AHEAD], fault)
            await self._stay_wrong(fault)
            fault.mended = await self._now()
            await self._jump(timedelta(0), fault, kill=self._pace.thorough)

    async def _clock_behind(self):
        async with self._wrong_clock(BEHIND) as fault:
            await asyncio.gather(self._jump(SHIFTS[BEHIND], fault, kill=True), self._stay_wrong(fault))
            fault.mended = await self._now()
            await self._jump(timedelta(0), fault)

    @asynccontextmanager
    async def _wrong_clock(self, kind):
        async with self._fault(kind) as fault:
            fault.job = await self._chairman.schedule_once(self._pace.later_job)
            yield fault
        if self._pace.thorough:  # or the next jump would meet a scheduler that still waits out this one
            await self._until(_HAS_RUN, fault.job)
            fault.over = await self._now()

    async def _stay_wrong(self, fault):
        await asyncio.gather(self._told(fault, "opened"), asyncio.sleep(self._pace.wrong_clock))

    async def _jump(self, shift, fault, *, kill=False):
        """While a call is in flight. A living worker must keep its lease, and a dead one must lose it."""
        held = []
        async with self._model.holding(self._pace.patience) as worker:
            if kill and worker:
                await self._kill(worker)
                held = await self._ask(_HELD) or []
            self._machine.clock.shift(shift)
            if fault.mended:
                fault.mended = fault.mended._replace(time=time.time())
            await asyncio.sleep(self._pace.lease / 4)
        if not await self._until(_NONE_STILL_HELD, held):
            fault.stuck = [task for task in held if not await self._ask(_NONE_STILL_HELD, [task])]

    async def _full_disk(self):
        disk = self._machine.disk
        await asyncio.gather(
            *(each.take_servers() for each in self._cluster.replicas if each.service == "ceo")
        )
        async with self._fault(DISK) as fault:
            room = room_at(disk.outside)
            await asyncio.to_thread(disk.leave, (room.low + room.critical) // 2)
            await self._told(fault, "opened", DISK_LOW)
            with self._noted("no space", "postgres"):
                await asyncio.to_thread(disk.leave, 0 if self._pace.thorough else room.critical // 2)
                await self._told(fault, "opened", DISK_FULL)
                await asyncio.sleep(self._pace.full_disk / 2)
                mended = await self._now()
                if self._pace.thorough:
                    await asyncio.to_thread(write_until_postgres_stops, disk, self._connect)
                    await asyncio.to_thread(disk.leave, 0)
                await asyncio.sleep(self._pace.full_disk / 2)
                fault.mended = mended._replace(time=time.time())
                await asyncio.to_thread(disk.empty)
                await self._told(fault, "closed", DISK_FULL)

    @asynccontextmanager
    async def _fault(self, kind):
        await until(lambda: all(replica.is_ready() for replica in self._cluster.replicas), 300)
        await self._until(_NO_PROBLEMS)
        self.record.append(fault := LongFault(kind, await self._now()))
        yield fault
        for problem in PROBLEMS[kind]:
            await self._told(fault, "closed", problem)
        fault.over = await self._now()
        fault.told_over = fault.over.time

    async def _kill(self, name):
        [replica] = (each for each in self._cluster.replicas if each.name == name)
        with self._noted("kill", name):
            await replica.end()
            replica.start()

    @contextmanager
    def _noted(self, kind, target):
        self.faults.append(fault := Fault(kind, target, time.time()))
        yield
        fault.ended = time.time()

    async def _now(self):
        await self._until("SELECT true")
        position = await self._ask("SELECT max(position) FROM events")
        assert position, "Postgres has not come back"
        return Moment(time.time(), position, max(post.id for post in self._discord.posts()))

    async def _told(self, fault, stage, problem=None):
        await self._until(_TOLD, fault.began.position, f"problem.{stage}", problem or PROBLEMS[fault.kind][0])

    async def _until(self, query, *parameters):
        deadline = time.monotonic() + self._pace.patience
        while not (holds := await self._ask(query, *parameters)) and time.monotonic() < deadline:
            await asyncio.sleep(0.25)
        return holds

    async def _ask(self, query, *parameters):
        """None while Postgres is away."""

        def ask():
            with suppress(psycopg.OperationalError), self._connect() as connection:
                return connection.execute(query, parameters or None).fetchone()[0]

        return await asyncio.to_thread(ask)
