"""Wires the scheduler."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from functools import partial

import msgspec

from kingclaw.bus import Endpoint
from kingclaw.company.schema import Company
from kingclaw.log.consumer import Consumer
from kingclaw.loop import repeating
from kingclaw.servers import Link
from proto import subjects
from proto.flow_events import ApprovalDecided
from services.scheduler.book import Book
from services.scheduler.desk import Desk
from services.scheduler.paper import go_live
from services.scheduler.runner import Clock, Runner


@asynccontextmanager
async def scheduler_service(
    link: Link, company: Company, *, private: bool = False, clock: Clock = lambda: datetime.now(UTC)
) -> AsyncIterator[Runner]:
    """A `private` service answers only requests made in this process, and fires nothing by the clock."""
    book = Book(link.log)
    runner = Runner(link, company, book, clock)
    desk = Desk(link.log, company, book, runner, clock)
    handle = partial(go_live, log=link.log, company=company, book=book, clock=clock)
    approvals = Consumer("scheduler", link.log, handle, types=[ApprovalDecided.TYPE])
    if private:

        async def answer(endpoint: Endpoint, request: object) -> msgspec.Struct:
            """Nothing is written until a command does ask about jobs."""
            await desk.seed()
            await approvals.catch_up()
            await approvals.save()
            return await endpoint.handle(request)

        async with link.bus.serve_privately(
            [e._replace(handle=partial(answer, e)) for e in desk.endpoints()]
        ):
            yield runner
        return
    await desk.seed()
    async with (
        approvals.running(link.bus),
        repeating("fire jobs", runner.tick),
        link.bus.serve(subjects.SCHEDULER_SERVICE, "Scheduled jobs", desk.endpoints()),
    ):
        yield runner
