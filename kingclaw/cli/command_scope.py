"""What one command has of a company: its files, its servers, and a connection that can only read."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from kingclaw.channels.terminal import Terminal
from kingclaw.client import Client
from kingclaw.client.company_files import read_company as read_company
from kingclaw.company.company import Company
from kingclaw.local.servers import Servers, open_servers
from kingclaw.platform.link import Link
from kingclaw.platform.settings import Settings
from kingclaw.views.staff import refresh_roles
from proto import subjects
from services.agents import toolbox

COMMAND_PROBLEMS: dict[str, str] = {}  # by team, from when the table of commands was made


def problems_of(company: Company, *, every_tool: bool = False) -> list[str]:
    """Of teams and tools. Our own tools take a while to import, so they are tried only with `every_tool`."""
    tools = company.tools_in_use
    ours = {
        name for name in tools if (company.tools[name].package or "").startswith(("kingclaw.", "services."))
    }
    tried = [name for name in tools if every_tool or name not in ours]
    commands = [problem for team, problem in COMMAND_PROBLEMS.items() if team not in company.teams.off]
    return [*company.problems, *commands, *toolbox.problems(company, tried)]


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
        await refresh_roles(link.log, company)
        terminal = Terminal(company, settings.command, json)
        link.log.secrets.on_found = terminal.secret_removed
        yield CommandScope(company, servers, link, Client(link, company), terminal)
