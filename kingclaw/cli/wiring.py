"""Starts services. Each imports its code only when asked for, so a process loads only what it runs."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, nullcontext, suppress
from functools import cache, partial
from typing import TYPE_CHECKING

from kingclaw.company.company import Company
from kingclaw.company.models import ModelEndpoint, is_rehearsal, model_for
from kingclaw.errors import KingClawError
from kingclaw.local.servers import Servers
from kingclaw.platform.link import Link
from kingclaw.platform.log.database import User
from kingclaw.platform.log.projection import Projection, project
from kingclaw.platform.log.relay import relay
from kingclaw.platform.loop import repeating
from kingclaw.platform.settings import Settings
from kingclaw.views.flows import FLOW_VIEWS
from kingclaw.views.jobs import JOBS, read_jobs
from kingclaw.views.staff import following_roles
from proto import subjects
from services.discord_bridge.config import read_config

if TYPE_CHECKING:
    from prometheus_client.core import Metric

    from kingclaw.platform.monitor.server import Reading


def projections() -> list[tuple[User, Projection]]:
    """Each with the database user that owns it."""
    from services.memory.projection import MEMORY

    return [("ceo", FLOW_VIEWS), ("memory", MEMORY), ("scheduler", JOBS)]


def check_models(company: Company, settings: Settings, roles: Sequence[str]) -> None:
    """Raises BadInput now, for what would otherwise fail each task later."""
    for role in roles:
        model_for(role, company, settings)


@asynccontextmanager
async def ceo(
    servers: Servers,
    company: Company,
    *,
    private: bool = False,
    recorder: AbstractAsyncContextManager[object] | None = None,
) -> AsyncIterator[Link]:
    """The CEO service, with the relay and the projection of flows.

    `recorder` is a command's own memory service. It ends after the CEO service and before the relay, so that
    the last step leaves its note, and that note is published.
    """
    from services.ceo.service import ceo_service

    rehearsal = is_rehearsal(company, servers.settings)
    async with servers.connect("ceo") as link:
        relaying = relay(link.log, link.bus)
        async with (
            relaying.running(link.bus, rest=0.25),
            repeating(FLOW_VIEWS.name, lambda: project(link.log, FLOW_VIEWS)),
            recorder or nullcontext(),
            _watching(link, servers, company, private),
            ceo_service(link, company, servers.settings, rehearsal=rehearsal, private=private),
        ):
            yield link
        # Or the last events of a short command would wait for the next one.
        with suppress(KingClawError, TimeoutError):
            async with asyncio.timeout(3):
                await project(link.log, FLOW_VIEWS)
                await relaying.catch_up()
                await relaying.save()


@asynccontextmanager
async def _watching(link: Link, servers: Servers, company: Company, private: bool) -> AsyncIterator[None]:
    """The disk and the clock. The first look comes before any work, however short the command."""
    from services.ceo.clock_watch import ClockWatch
    from services.ceo.disk_watch import DiskWatch

    stack = None if servers.settings.database_url else servers.stack
    disk = DiskWatch(
        link.log, stack.data if stack else None, stack.ballast if stack and not private else None
    )
    clock = ClockWatch(link.log, company)
    await disk.check()
    await clock.check()
    async with repeating("watch the disk", disk.check), repeating("watch the clock", clock.check):
        yield


@asynccontextmanager
async def agents(
    servers: Servers, company: Company, roles: Sequence[str], *, only_flow: str | None = None
) -> AsyncIterator[Link]:
    from services.agents.service import agents_service

    async with AsyncExitStack() as stack:
        rehearsal_stack = await stack.enter_async_context(AsyncExitStack())
        starting = asyncio.Lock()
        stand_in: ModelEndpoint | None = None
        configured = cache(lambda role, _as_of: model_for(role, company, servers.settings))

        async def choose_model(role: str, rehearsal: bool) -> ModelEndpoint:
            """The flow's flag decides, so a real flow never falls back and a rehearsal is never billed."""
            nonlocal stand_in
            if not rehearsal:
                return configured(role, company.staff.position)
            from kingclaw.local.rehearsal import server

            async with starting:
                if stand_in is None:
                    url = await rehearsal_stack.enter_async_context(server.rehearsal_model(company.teams))
                    stand_in = ModelEndpoint(server.NAME, url, "chat")
            return stand_in

        yield await stack.enter_async_context(
            agents_service(
                servers.connect, company, servers.settings, roles, choose_model, only_flow=only_flow
            )
        )


@asynccontextmanager
async def memory(servers: Servers, company: Company, *, private: bool = False) -> AsyncIterator[Link]:
    from services.memory.service import memory_service

    async with (
        servers.connect("memory") as link,
        memory_service(link, company, servers.settings, private=private),
    ):
        yield link


@asynccontextmanager
async def scheduler(servers: Servers, company: Company, *, private: bool = False) -> AsyncIterator[Link]:
    from services.scheduler.service import scheduler_service

    async with servers.connect("scheduler") as link, scheduler_service(link, company, private=private):
        yield link


@asynccontextmanager
async def _unless_up(
    name: str,
    start: Callable[..., AbstractAsyncContextManager[Link]],
    servers: Servers,
    company: Company,
    link: Link,
) -> AsyncIterator[None]:
    """For the length of one command."""
    async with nullcontext() if await link.bus.is_up(name) else start(servers, company, private=True):
        yield


memory_unless_up = partial(_unless_up, subjects.MEMORY_SERVICE, memory)
scheduler_unless_up = partial(_unless_up, subjects.SCHEDULER_SERVICE, scheduler)


@asynccontextmanager
async def discord(
    servers: Servers, company: Company, online: asyncio.Event | None = None
) -> AsyncIterator[tuple[Link, asyncio.Task[None]]]:
    """With the task that ends if Discord refuses the bridge for good."""
    from services.discord_bridge.service import bridge_service

    config = read_config(servers.settings)
    async with (
        servers.connect("bridge") as link,
        following_roles(link, company),
        bridge_service(link, servers.database_url("bridge"), company, config, online) as task,
    ):
        yield link, task


@asynccontextmanager
async def web(servers: Servers, company: Company) -> AsyncIterator[tuple[Link, str]]:
    """The console, with its address on this machine."""
    from services.console.service import console_service

    async with (
        servers.connect("web") as link,
        following_roles(link, company),
        console_service(link, company, servers.settings) as url,
    ):
        yield link, url


@asynccontextmanager
async def sign_ins_alone(servers: Servers) -> AsyncIterator[None]:
    """That part of the CEO service, for one command while the service is down."""
    from services.ceo.sign_ins import sign_in_endpoints

    async with (
        servers.connect("ceo") as link,
        link.bus.serve_privately(sign_in_endpoints(link.log.database)),
    ):
        yield


def readings(links: Mapping[str, Link], company: Company, online: asyncio.Event) -> list["Reading"]:
    """The gauges of the services that this process runs."""
    from kingclaw.views import gauges

    async def of_schedule() -> Sequence["Metric"]:
        from services.scheduler.rules import next_run

        log, zone = links["scheduler"].log, company.config.timezone
        [(now,)] = await log.database.query("SELECT now()")
        return gauges.of_schedule((next_run(job, zone, now) for job in await read_jobs(log)), now)

    by_service: dict[str, Reading] = {
        "ceo": lambda: gauges.of_company(links["ceo"].log, company),
        "scheduler": of_schedule,
        "discord": lambda: gauges.of_discord(links["discord"].log, online.is_set()),
    }
    return [reading for name, reading in by_service.items() if name in links]
