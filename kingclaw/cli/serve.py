"""Commands that stay in the foreground and serve."""

import asyncio
import gc
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, Annotated, NamedTuple

import structlog
import typer

from kingclaw.cli import wiring
from kingclaw.cli.command_scope import problems_of, read_company
from kingclaw.cli.runtime import monitoring
from kingclaw.cli.serve_notices import ServeNotices
from kingclaw.company.company import Company
from kingclaw.company.models import is_rehearsal
from kingclaw.company.schema import REVIEWER
from kingclaw.errors import BadInput, KingClawError, NotSetUp, Unavailable, unknown
from kingclaw.local.servers import Servers, open_servers
from kingclaw.platform import console_address
from kingclaw.platform.disk import DiskFull
from kingclaw.platform.link import Link
from kingclaw.platform.log.clock_problems import ClockComparison
from kingclaw.platform.loop import repeating
from kingclaw.platform.settings import Settings
from services.discord_bridge.config import read_config

if TYPE_CHECKING:
    from kingclaw.platform.monitor.server import Monitor

SERVICES = ("ceo", "memory", "agents", "scheduler", "discord", "web")
START_AGAIN_SECONDS = 1.0
COMPARE_SECONDS = 5.0

logger = structlog.get_logger()


class Running(NamedTuple):
    servers: Servers
    links: list[Link]
    vital: list[asyncio.Task[None]]
    console_url: str | None


async def up() -> None:
    """Run the whole company until it is stopped. SIGTERM lets calls in flight finish."""
    await run_services(whole_company(Settings()))


def whole_company(settings: Settings) -> list[str]:
    unwanted = {"discord": not settings.get("DISCORD_TOKEN"), "web": console_address.is_off(settings)}
    return [name for name in SERVICES if not unwanted.get(name)]


async def serve(
    names: Annotated[
        list[str],
        typer.Argument(
            metavar="NAME...",
            help="ceo, memory, scheduler, discord, web, agents, agent:ROLE, "
            "or agents:others (not the reviewer).",
        ),
    ],
) -> None:
    """Run some services in this process."""
    await run_services(names)


async def run_services(names: list[str], on_console: Callable[[str], Awaitable[None]] | None = None) -> None:
    """`on_console` is given the console's address on this machine, once all is ready."""
    settings = Settings()
    company = read_company(settings)
    for problem in problems_of(company):
        logger.error("team_problem", problem=problem)
    roles, rehearsal = _roles(names, company), is_rehearsal(company, settings)
    if not rehearsal:
        wiring.check_models(company, settings, roles)
    if "discord" in names:
        read_config(settings)
    if "web" in names:
        console_address.listen_address(settings)
        console_address.public_url(settings)
    served = [*(name for name in names if not name.startswith("agent")), *(f"agent:{role}" for role in roles)]
    notices = ServeNotices(company, settings.home)
    async with monitoring(settings, served) as monitor, AsyncExitStack() as exits:
        while True:
            try:
                running = await exits.enter_async_context(_running(settings, company, names, roles, monitor))
                break
            except (Unavailable, NotSetUp) as error:
                _wait_or_raise(error, monitor, notices)
                await asyncio.sleep(START_AGAIN_SECONDS)
        mode = " (rehearsal: no model is configured)" if rehearsal else ""
        gc.freeze()  # what start-up loaded is never garbage, so no collection need walk it
        servers, links, vital, console_url = running
        started = [name for name in names if name != "web" or console_url]
        print(f"ready: {', '.join(started)}{mode}", flush=True)
        if console_url and on_console:
            await on_console(console_url)
        elif console_url and sys.stdout.isatty():  # a program reads the released lines alone
            print(company.words("sign_in.at", url=console_url, command=settings.command), flush=True)
        if "ceo" in names:
            await exits.enter_async_context(
                repeating("show problems", partial(notices.show_problems, links[0].log))
            )
        with suppress(asyncio.CancelledError):
            await _keep_watch(servers, links, vital, notices)
        with suppress(OSError):  # after a hang-up there is no terminal to tell
            print(f"stopping: calls in flight get {company.limits.drain_seconds:g} s to finish", flush=True)


def _wait_or_raise(error: KingClawError, monitor: "Monitor | None", notices: ServeNotices) -> None:
    """Under probes, a server that is away makes us unready. It is no reason to be restarted."""
    if isinstance(error, DiskFull):
        notices.waiting_for_space()
    elif monitor is None:
        raise error
    elif monitor.not_serving != str(error):
        logger.warning("waiting_to_start", error=str(error))
    if monitor:
        monitor.not_serving = str(error)


@asynccontextmanager
async def _running(
    settings: Settings, company: Company, names: list[str], roles: list[str], monitor: "Monitor | None"
) -> AsyncIterator[Running]:
    if monitor:
        monitor.meter.expect(roles, flows="ceo" in names)
    observe = monitor.meter.observe if monitor else None
    async with open_servers(settings, observe) as servers, AsyncExitStack() as services:
        links = {
            name: await services.enter_async_context(start(servers, company))
            for name, start in [("memory", wiring.memory), ("ceo", wiring.ceo)]
            if name in names
        }
        if "scheduler" in names:
            links["scheduler"] = await services.enter_async_context(wiring.scheduler(servers, company))
        if "ceo" in names and (days := company.config.retention_days):
            from kingclaw.cli.prune import pruning

            await services.enter_async_context(pruning(servers.database_url("owner"), days))
        vital, online = [], asyncio.Event()
        if "discord" in names:
            links["discord"], bridge = await services.enter_async_context(
                wiring.discord(servers, company, online)
            )
            vital.append(bridge)
        console_url = None
        if "web" in names:
            with _console_may_fail(names, settings):
                links["web"], console_url = await services.enter_async_context(wiring.web(servers, company))
        # Last in and so first out: no call begins after a stop, and the others record and post what drains.
        if roles:
            links["agents"] = await services.enter_async_context(wiring.agents(servers, company, roles))
        for link in [*links.values()][:1]:
            comparison = ClockComparison(link.log, company.zone)
            await services.enter_async_context(
                repeating("compare clocks", comparison.check, every=COMPARE_SECONDS)
            )
        if monitor:
            monitor.not_serving, monitor.links = None, [*links.values()]
            monitor.readings = wiring.readings(links, company, online)
            services.callback(setattr, monitor, "not_serving", "stopping")
        yield Running(servers, [*links.values()], vital, console_url)


@contextmanager
def _console_may_fail(names: list[str], settings: Settings) -> Iterator[None]:
    """A company whose login to its own Postgres cannot act as the console goes on without one."""
    try:
        yield
    except BadInput as error:
        if names == ["web"] or settings.get(console_address.LISTEN):
            raise
        logger.error("console_not_served", error=str(error))


async def rehearsal_model(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free port.")] = 0,
) -> None:
    """Serve the rehearsal model on loopback, under any model name."""
    from kingclaw.local.rehearsal import server

    async with server.rehearsal_model(read_company().teams, port) as url:
        print(f"ready: {url}", flush=True)
        with suppress(asyncio.CancelledError):
            await asyncio.Event().wait()


def _roles(names: list[str], company: Company) -> list[str]:
    roles = []
    for name in names:
        if name.startswith("agent:") and name.removeprefix("agent:") in company.absent_roles:
            logger.warning("role_absent", role=name)  # its pod idles, where it would fail again and again
        elif name.startswith("agent:"):
            roles.append(company.find_role(name.removeprefix("agent:")))
        elif name in ("agents", "agents:others"):
            roles += [role for role in company.roles if name == "agents" or role != REVIEWER]
        elif name not in SERVICES:
            hint = f"; a role is served as agent:{name}" if name in company.roles else ""
            raise BadInput(unknown("service", name, [*SERVICES, "agents:others", "agent:ROLE"]) + hint)
    return [*dict.fromkeys(roles)]


async def _keep_watch(
    servers: Servers, links: list[Link], vital: list[asyncio.Task[None]], notices: ServeNotices
) -> None:
    """Revive embedded servers, and exit for a supervisor to restart us if a connection is lost for good."""
    addresses = servers.database_url("owner"), servers.nats_url("owner")
    while True:
        await asyncio.sleep(1)
        for task in vital:
            if task.done():
                task.result()
        try:
            await servers.revive()
        except DiskFull:
            notices.waiting_for_space()
            continue
        notices.running()
        if addresses != (servers.database_url("owner"), servers.nats_url("owner")):
            raise Unavailable("an embedded server came back on another port; start this command again")
        if any(link.bus.closed.is_set() for link in links):
            raise Unavailable("NATS closed the connection for good; start this command again")
