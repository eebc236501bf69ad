"""Commands that stay in the foreground and serve."""

import asyncio
import gc
from contextlib import AsyncExitStack, suppress
from typing import Annotated

import typer

from kingclaw.cli import wiring
from kingclaw.cli.visit import read_company
from kingclaw.company.models import is_rehearsal
from kingclaw.company.schema import Company
from kingclaw.errors import BadInput, Unavailable, unknown
from kingclaw.servers import Link, Servers, open_servers
from kingclaw.settings import Settings
from services.discord_bridge.config import read_config

SERVICES = ("ceo", "memory", "agents", "scheduler", "discord")


async def up() -> None:
    """Run the whole company until it is stopped. SIGTERM lets calls in flight finish."""
    await serve([name for name in SERVICES if name != "discord" or Settings().get("DISCORD_TOKEN")])


async def serve(
    names: Annotated[
        list[str],
        typer.Argument(metavar="NAME...", help="ceo, memory, scheduler, discord, agents, or agent:ROLE."),
    ],
) -> None:
    """Run some services in this process."""
    settings = Settings()
    company = read_company(settings)
    roles, rehearsal = _roles(names, company), is_rehearsal(company, settings)
    if not rehearsal:
        wiring.check_models(company, settings, roles)
    if "discord" in names:
        read_config(settings)
    async with open_servers(settings) as servers, AsyncExitStack() as services:
        # Left in reverse, so the CEO service still records what the agents finish as they drain.
        links = [
            await services.enter_async_context(start(servers, company))
            for name, start in [("memory", wiring.memory), ("ceo", wiring.ceo)]
            if name in names
        ]
        if roles:
            links.append(await services.enter_async_context(wiring.agents(servers, company, roles)))
        if "scheduler" in names:
            links.append(await services.enter_async_context(wiring.scheduler(servers, company)))
        vital = []
        if "discord" in names:
            link, bridge = await services.enter_async_context(wiring.discord(servers, company))
            links.append(link)
            vital.append(bridge)
        mode = " (rehearsal: no model is configured)" if rehearsal else ""
        gc.freeze()  # what start-up loaded is never garbage, so no collection need walk it
        print(f"ready: {', '.join(names)}{mode}", flush=True)
        with suppress(asyncio.CancelledError):
            await _keep_watch(servers, links, vital)
        with suppress(OSError):  # after a hang-up there is no terminal to tell
            print(f"stopping: calls in flight get {company.limits.drain_seconds:g} s to finish", flush=True)


async def rehearsal_model(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free port.")] = 0,
) -> None:
    """Serve the rehearsal model on loopback, under any model name."""
    from kingclaw.local.rehearsal import server

    async with server.rehearsal_model(port) as url:
        print(f"ready: {url}", flush=True)
        with suppress(asyncio.CancelledError):
            await asyncio.Event().wait()


def _roles(names: list[str], company: Company) -> list[str]:
    roles = []
    for name in names:
        if name.startswith("agent:"):
            roles.append(company.find_role(name.removeprefix("agent:")))
        elif name == "agents":
            roles += company.roles
        elif name not in SERVICES:
            hint = f"; a role is served as agent:{name}" if name in company.roles else ""
            raise BadInput(unknown("service", name, [*SERVICES, "agent:ROLE"]) + hint)
    return [*dict.fromkeys(roles)]


async def _keep_watch(servers: Servers, links: list[Link], vital: list[asyncio.Task[None]]) -> None:
    """Revive embedded servers, and exit for a supervisor to restart us if a connection is lost for good."""
    addresses = servers.database_url("owner"), servers.nats_url("owner")
    while True:
        await asyncio.sleep(1)
        for task in vital:
            if task.done():
                task.result()
        await servers.revive()
        if addresses != (servers.database_url("owner"), servers.nats_url("owner")):
            raise Unavailable("an embedded server came back on another port; start this command again")
        if any(link.bus.closed.is_set() for link in links):
            raise Unavailable("NATS closed the connection for good; start this command again")
