"""Keeps a process's `Company` up to date with the roles that the chairman has hired and changed."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import asynccontextmanager
from functools import partial, wraps

import msgspec
import structlog

from kingclaw.company.company import Company
from kingclaw.company.staff import with_changes
from kingclaw.company.staff_events import ROLES, TYPES, Change
from kingclaw.errors import Unreadable
from kingclaw.platform.bus import Endpoint
from kingclaw.platform.link import Link
from kingclaw.platform.log.store import EventLog
from kingclaw.platform.loop import repeating
from proto.erasure import ERASED_STREAM
from proto.events import Event

logger = structlog.get_logger()


def changes_in(events: Sequence[Event]) -> list[Change]:
    return [event.body for event in events if isinstance(event.body, Change)]


async def refresh_roles(log: EventLog, company: Company, at_least: int | None = None) -> None:
    """With `at_least`, a position in the log, Postgres is asked only if the company is behind it."""
    known = company.staff.position
    if at_least is not None and at_least <= known:
        return
    # An erasure may have taken words out of a persona. The two reads share a query.
    changed, erased = await asyncio.gather(log.stream(ROLES.stream, known), log.stream(ERASED_STREAM, known))
    if not (changed or erased):
        return
    try:
        events = await ROLES.read(log)
        changes = changes_in(events)
    except Unreadable as error:  # the rest of the company goes on, and `roles` gives the cause
        logger.error("roles_unreadable", error=str(error))
        events, changes = [], [*company.staff.changes]
    position = max(event.position for event in [*events, *changed, *erased])
    if position > company.staff.position:  # another call may have read more meanwhile
        company.adopt(with_changes(company, changes, position))


def with_current_roles(endpoints: Iterable[Endpoint], log: EventLog, company: Company) -> list[Endpoint]:
    """A request may follow his press sooner than the wake-up does."""

    async def answer(endpoint: Endpoint, request: object) -> msgspec.Struct:
        await refresh_roles(log, company)
        return await endpoint.handle(request)

    return [each._replace(handle=wraps(each.handle)(partial(answer, each))) for each in endpoints]


@asynccontextmanager
async def following_roles(
    link: Link, company: Company, on_change: Callable[[], Awaitable[None]] | None = None
) -> AsyncIterator[None]:
    """The company is up to date when the block begins."""
    handled = 0

    async def follow() -> None:
        nonlocal handled
        await refresh_roles(link.log, company)
        if on_change and (position := company.staff.position) != handled:
            await on_change()
            handled = position

    async with link.bus.wakes(TYPES) as woken:
        await follow()
        async with repeating("follow roles", follow, woken):
            yield
