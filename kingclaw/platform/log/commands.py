"""The one way to change a stream: read it, decide, append, and start over if another writer came first."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import TypeVar
from uuid import UUID

from kingclaw.platform.log.store import EventLog, NewEvent, VersionConflict
from proto.events import Body, Event

T = TypeVar("T")


def chained(bodies: Sequence[Body], first_id: UUID, cause: UUID | None = None) -> list[NewEvent]:
    return [NewEvent(bodies[0], first_id, cause), *(NewEvent(b, cause=cause or first_id) for b in bodies[1:])]


async def retry_on_conflict(attempt: Callable[[], Awaitable[T]]) -> T:
    """`attempt` reads, decides and appends. It is run again for as long as another writer comes first."""
    while True:
        with suppress(VersionConflict):
            return await attempt()


async def change(
    log: EventLog,
    stream: str,
    decide: Callable[[list[Event]], Sequence[Body]],
    *,
    first_id: UUID,
    actor: str,
    flow: str | None = None,
    cause: UUID | None = None,
    read: Callable[[], Awaitable[list[Event]]] | None = None,
) -> None:
    """`read` gives the stream together with any other events that the decision needs."""

    async def attempt() -> None:
        events = await (read() if read else log.stream(stream))
        if any(event.id == first_id for event in events):
            return
        version = max((event.version for event in events if event.stream == stream), default=0)
        if bodies := decide(events):
            await log.append(stream, version, chained(bodies, first_id, cause), actor=actor, flow=flow)

    await retry_on_conflict(attempt)
