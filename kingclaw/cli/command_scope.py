"""What one command has of a company: its files, its servers, and a connection that can only read."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from kingclaw.channels.terminal import Terminal
from kingclaw.client import Client
from kingclaw.company.company import Company
from kingclaw.company.loader import load_company
from kingclaw.local.servers import Servers, open_servers
from kingclaw.platform.link import Link
from kingclaw.platform.settings import Settings
from proto import subjects
from services.agents import toolbox, tools


def read_company(settings: Settings | None = None) -> Company:
    return load_company(settings or Settings(), tools)


def problems_of(company: Company) -> list[str]:
    """Of teams and tools. Our own tools are left to `doctor`, since importing them all takes a while."""
    foreign = [
        name
        for name, file in company.tools.items()
        if not (file.package or "").startswith(("kingclaw.", "services."))
        and ("tool", name) not in company.unavailable
    ]
    return [*company.problems, *toolbox.problems(company, foreign)]


@dataclass(frozen=True)
class CommandScope:
    company: Company
    servers: Servers
    link: Link
    client: Client
    terminal: Terminal

    @property
    def settings(self) -> Settings:
        return self.servers.settings

    async def company_is_up(self) -> bool:
        return await self.link.bus.is_up(subjects.CEO_SERVICE)

    async def unserved(self, roles: list[str]) -> list[str]:
        return [role for role in roles if not await self.link.bus.is_up(subjects.agent_service(role))]


@asynccontextmanager
async def command_scope(json: bool, company: Company | None = None) -> AsyncIterator[CommandScope]:
    settings = Settings()
    company = company or read_company(settings)
    async with open_servers(settings) as servers, servers.connect("reader") as link:
        yield CommandScope(company, servers, link, Client(link), Terminal(company, settings.command, json))
