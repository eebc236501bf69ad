"""Wires the scheduler."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial, wraps

import msgspec

from kingclaw.company.company import Company
from kingclaw.company.job_rules import AlertKind
from kingclaw.platform.bus import Endpoint
from kingclaw.platform.link import Link
from kingclaw.platform.log.clock import DatabaseClock
from kingclaw.platform.log.consumer import Consumer
from kingclaw.platform.loop import repeating
from kingclaw.views.staff import refresh_roles
from proto import subjects
from proto.events import Event
from proto.flow_events import ApprovalDecided
from services.scheduler.alerts import end_alert
from services.scheduler.approval_jobs import start_jobs
from services.scheduler.handlers import JobHandlers
from services.scheduler.runner import Clock, Runner
from services.scheduler.store import JobStore

SETTLE_SECONDS = 30.0  # a jump of the clock that is undone within this starts no run, and so costs nothing


@asynccontextmanager
async def scheduler_service(
    link: Link, company: Company, *, private: bool = False, clock: Clock | None = None
) -> AsyncIterator[Runner]:
    """A `private` service answers only requests made in this process, and fires nothing by the clock.

    The clock is Postgres's unless one is given, so that replicas never disagree about what is due.
    """
    shared = DatabaseClock(link.log.database, SETTLE_SECONDS)
    await shared.read()
    clock = clock or shared.now
    store = JobStore(link.log)
    runner = Runner(link, company, store, clock)
    handlers = JobHandlers(link.log, company, store, runner, clock)
    met = [kind.met for kind in company.teams.every(AlertKind, even_off=True)]

    async def handle(event: Event) -> None:
        await (
            end_alert(event, store)
            if event.type in met
            else start_jobs(event, link.log, company, store, clock)
        )

    events = Consumer("scheduler", link.log, handle, types=[ApprovalDecided.TYPE, *met])

    async def answer(endpoint: Endpoint, request: object) -> msgspec.Struct:
        await shared.read()  # or a delay would count from a wrong time that has been set right since the tick
        await refresh_roles(link.log, company)
        if private:  # nothing is written until a command does ask about jobs
            await handlers.seed()
            await events.catch_up()
            await events.save()
        return await endpoint.handle(request)

    endpoints = [e._replace(handle=wraps(e.handle)(partial(answer, e))) for e in handlers.endpoints()]
    if private:
        async with link.bus.serve_privately(endpoints):
            yield runner
        return

    async def tick() -> None:
        await shared.read()
        if shared.settled:
            await refresh_roles(link.log, company)
            await runner.tick()

    await refresh_roles(link.log, company)
    await handlers.seed()
    await handlers.give_names()
    async with (
        events.running(link.bus),
        repeating("fire jobs", tick),
        link.bus.serve(subjects.SCHEDULER_SERVICE, "Scheduled jobs", endpoints),
    ):
        yield runner
