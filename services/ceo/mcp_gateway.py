"""Calls MCP servers for the agents, which so hold none of their secrets and can reach only free tools."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

import structlog
from msgspec.structs import replace

from kingclaw.company.connections import FREE, mcp_tools_of
from kingclaw.company.schema import Config
from kingclaw.errors import BadInput, Conflict, KingClawError, no_such, unknown
from kingclaw.platform.bus import Endpoint
from kingclaw.platform.log.store import EventLog
from kingclaw.platform.loop import repeating
from kingclaw.platform.settings import Settings
from kingclaw.views.flows import read_flow
from proto import subjects
from proto.actions import CallMcpTool, ListMcpTools, McpResult, McpTool, McpTools
from proto.ids import flow_of
from proto.views import Flow, Task

if TYPE_CHECKING:
    from services.ceo.mcp_client import Connection

MAX_CONNECTIONS = 32
IDLE_SECONDS = 600.0

logger = structlog.get_logger()


class McpGateway:
    """A task keeps its own connection to a server, so a browser stays on its page, unseen by others."""

    def __init__(self, log: EventLog, config: Config, settings: Settings) -> None:
        self._log = log
        self._servers = config.mcp
        self._settings = settings
        self._open: dict[tuple[str, str], Connection] = {}  # by task and server
        self._idle_since: dict[tuple[str, str], float] = {}
        self._listed: dict[str, dict[str, McpTool]] = {}

    def endpoints(self) -> list[Endpoint]:
        return [
            Endpoint(subjects.CEO_MCP_TOOLS, ListMcpTools, self._tools),
            Endpoint(subjects.CEO_MCP_CALL, CallMcpTool, self._call),
        ]

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        try:
            async with repeating("close MCP connections", self._tidy):
                yield
        finally:
            await asyncio.gather(*map(self._close, [*self._open]))

    async def _tools(self, request: ListMcpTools) -> McpTools:
        tools, problems = {}, dict[str, str]()
        for name in await self._allowed(request.task):
            server, _, tool = name.partition(".")
            if server not in self._listed and server not in problems:
                try:
                    async with self._connection(request.task, server) as connection:
                        self._listed[server] = await connection.tools()
                except KingClawError as error:
                    problems[server] = str(error)
            if tool in (listed := self._listed.get(server, {})):
                tools[name] = listed[tool]
            else:
                why = problems.get(server) or unknown("tool", tool, listed)[:300]
                logger.warning("mcp_tool_unavailable", tool=name, error=why)
                tools[name] = McpTool(f"Unavailable, so say so if you need it: {why}", {"type": "object"})
        return McpTools(tools)

    async def _call(self, request: CallMcpTool) -> McpResult:
        if (await self._allowed(request.task)).get(request.tool) != FREE:
            raise BadInput(f"{request.tool[:200]} is not listed as free for this task")
        server, _, tool = request.tool.partition(".")
        async with self._connection(request.task, server) as connection:
            result = await connection.call(tool, request.arguments)
        text = self._log.secrets.blank(result.text)  # here, since it goes back over NATS
        return replace(result, text=text, blanked=text != result.text)

    async def _allowed(self, name: str) -> dict[str, str]:
        flow, task = await self._task(name)
        if task.ended_at:
            raise Conflict(f"task {name} has ended")
        return dict(mcp_tools_of(task.role, self._servers)) if flow.mode == "live" else {}

    async def _task(self, name: str) -> tuple[Flow, Task]:
        flow = await read_flow(self._log, flow_of(name))
        for task in flow.tasks if flow else []:
            if flow and task.id == name:
                return flow, task
        raise no_such("task", name)

    @asynccontextmanager
    async def _connection(self, task: str, server: str) -> AsyncIterator["Connection"]:
        from services.ceo.mcp_client import Connection

        key = task, server
        if key not in self._open:
            if len(self._open) >= MAX_CONNECTIONS:
                raise Conflict(f"{MAX_CONNECTIONS} MCP connections are in use; try again later")
            self._open[key] = Connection(server, self._servers[server], self._settings)
        self._idle_since.pop(key, None)
        try:
            yield self._open[key]
        except BaseException:
            await self._close(key)  # the next call starts afresh
            raise
        self._idle_since[key] = time.monotonic()

    async def _tidy(self) -> None:
        for key in [*self._open]:
            _, task = await self._task(key[0])
            now = time.monotonic()
            if task.ended_at or now - self._idle_since.get(key, now) > IDLE_SECONDS:
                await self._close(key)

    async def _close(self, key: tuple[str, str]) -> None:
        self._idle_since.pop(key, None)
        if connection := self._open.pop(key, None):
            await connection.close()
