"""The one way to read the log: from a saved position, in order, at least once.

An event that cannot be handled parks its stream. The stream is tried again from that event every
`RETRY_PARKED_SECONDS` and at start-up, and other streams go on meanwhile. What cannot be read of a flow
that has ended is passed over instead, since nothing waits for it.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress

import msgspec
import structlog

from kingclaw.errors import KingClawError, Unavailable, Unreadable
from kingclaw.platform.bus import Bus
from kingclaw.platform.log.store import EventLog, is_full
from kingclaw.platform.loop import repeating
from kingclaw.platform.text import clip
from proto import subjects
from proto.events import Event
from proto.flow_events import FlowEnded

RETRY_PARKED_SECONDS = 60.0
_DAMAGE = (Unreadable, msgspec.DecodeError)  # faults of the data, of which a traceback says nothing

SAVE_POSITION = """
    INSERT INTO consumers VALUES (%s, %s)
    ON CONFLICT (name) DO UPDATE SET position = greatest(consumers.position, excluded.position)"""
PARK = """
    INSERT INTO parked (consumer, stream, position, error) VALUES (%s, %s, %s, %s)
    ON CONFLICT (consumer, stream) DO UPDATE SET position = excluded.position, error = excluded.error"""
# An entry of `flow_views` says that its row is behind, which holds until a rebuild.
_UNPARK_FLOW = """
    DELETE FROM parked WHERE consumer <> 'flow_views'
      AND (stream = 'flow-' || %(flow)s OR starts_with(stream, 'task-' || %(flow)s || '-'))"""

logger = structlog.get_logger()


def report_parked(consumer: str, event: Event, error: Exception) -> list[object]:
    """Log the failure, and return the parameters of PARK."""
    logger.error(
        "stream_parked",
        consumer=consumer,
        flow=event.flow,
        stream=event.stream,
        position=event.position,
        error=str(error),
        exc_info=not isinstance(error, (KingClawError, *_DAMAGE)) and error,
    )
    return [consumer, event.stream, event.position, clip(repr(error), 500)]


async def unpark_flow(log: EventLog, flow: str) -> None:
    """For a damaged flow that has ended. A consumer that is not running could not clear its own entries."""
    await log.database.query(_UNPARK_FLOW, {"flow": flow})


class Consumer:
    """For handlers with side effects, which must tolerate seeing an event twice.

    A handler that raises Unavailable parks nothing: the event is simply tried again. Events with
    different `lane`s are handled at the same time, and those of one lane in order. `settle` waits for what
    the handler only began, before the position moves. Events of a type outside `wake_on` wait for a sweep.
    """

    def __init__(
        self,
        name: str,
        log: EventLog,
        handle: Callable[[Event], Awaitable[None]],
        *,
        types: Sequence[str] | None = None,
        wake_on: Sequence[str] | None = None,
        lane: Callable[[Event], object] = lambda _: None,
        settle: Callable[[], Awaitable[None]] | None = None,
    ) -> None:
        self._settle = settle
        self._name = name
        self._log = log
        self._handle = handle
        self._types = types
        self._wake_on = wake_on or types or [subjects.ANY]
        self._lane = lane
        self._position: int | None = None
        self._saved = 0
        self._parked: dict[str, int] = {}  # stream -> the position to go on from
        self._retry_at = 0.0
        self._reading = asyncio.Lock()

    @asynccontextmanager
    async def running(self, bus: Bus, rest: float = 0.0) -> AsyncIterator[None]:
        try:
            async with (
                bus.wakes(self._wake_on) as woken,
                repeating(f"{self._name} position", self.save),
                repeating(self._name, self.catch_up, woken, rest=rest),
            ):
                yield
        finally:
            # A command may end before the first sweep, and the next would read all the same events.
            with suppress(Unavailable, TimeoutError):
                await asyncio.wait_for(self.save(), 2)

    async def catch_up(self) -> None:
        async with self._reading:
            await self._catch_up()

    async def _catch_up(self) -> None:
        if self._position is None:
            rows = await self._log.database.query(
                "SELECT position FROM consumers WHERE name = %s", [self._name]
            )
            self._position = self._saved = rows[0][0] if rows else 0
        if time.monotonic() >= self._retry_at:
            await self._retry_parked(self._position)
            self._retry_at = time.monotonic() + RETRY_PARKED_SECONDS
        while True:
            events, reached = await self._log.page(self._position, types=self._types)
            if reached == self._position:
                return
            lanes = defaultdict(list)
            for event in events:
                lanes[self._lane(event)].append(event)
            for outcome in await asyncio.gather(*map(self._deliver, lanes.values()), return_exceptions=True):
                if outcome is not None:
                    raise outcome
            if self._settle:
                await self._settle()
            self._position = reached
            if not is_full(events):
                return  # it has reached what was the head when this began

    async def save(self) -> None:
        """Saved apart from the handling: a position that lags only means that events are seen again."""
        position = self._position
        if position is not None and position > self._saved:
            await self._log.database.query(SAVE_POSITION, [self._name, position])
            self._saved = position

    async def _deliver(self, events: list[Event]) -> None:
        for event in events:
            if event.type == FlowEnded.TYPE and any(f"-{event.flow}" in name for name in self._parked):
                self._retry_at = 0.0
            if event.stream in self._parked:
                continue
            try:
                await self._handle(event)
            except Unavailable:
                raise
            except Exception as error:
                await self._park(event, error)

    async def _park(self, event: Event, error: Exception) -> None:
        if await self._is_written_off(event, error):
            logger.info("event_skipped", consumer=self._name, position=event.position, error=str(error))
            return
        await self._log.database.query(PARK, report_parked(self._name, event, error))
        self._parked[event.stream] = event.position
        if event.flow and await self._is_written_off(event, error):  # it ended just before the entry was made
            await unpark_flow(self._log, event.flow)

    async def _is_written_off(self, event: Event, error: Exception) -> bool:
        """Its flow has ended, and the failure comes of damage rather than of a bug in the handler."""
        for end in await self._log.flow(event.flow, [FlowEnded.TYPE]) if event.flow else []:
            with suppress(msgspec.DecodeError):
                if isinstance(end.body, FlowEnded):
                    return end.body.damaged or isinstance(error, _DAMAGE)
        return False

    async def _retry_parked(self, reached: int) -> None:
        query = self._log.database.query
        # Our own entries count too: another replica may have cleared their rows, and then died.
        rows = await query("SELECT stream, position FROM parked WHERE consumer = %s", [self._name])
        for stream, position in rows:
            self._parked[stream] = min(position, self._parked.setdefault(stream, position))
        for stream, position in [*self._parked.items()]:
            events = await self._log.stream(stream, after=position - 1)
            missed = [
                e for e in events if e.position <= reached and (self._types is None or e.type in self._types)
            ]
            del self._parked[stream]
            try:
                await self._deliver(missed)
            except Unavailable:
                self._parked[stream] = position
                raise
            if stream not in self._parked:
                await query("DELETE FROM parked WHERE consumer = %s AND stream = %s", [self._name, stream])
