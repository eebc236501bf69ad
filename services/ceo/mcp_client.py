"""A connection to one MCP server, by stdio or HTTP. Import it only when a server is about to be used."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from tempfile import TemporaryFile
from typing import Any, TextIO, TypeVar, cast

import httpx2
from mcp import Client
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from kingclaw.company.connections import McpServer, address
from kingclaw.errors import KingClawError
from kingclaw.platform.loop import stop
from kingclaw.platform.programs import environment, redact, secret, working_folder
from kingclaw.platform.secrets import Secrets, configured
from kingclaw.platform.settings import Settings
from kingclaw.platform.text import clip, scrub, to_json
from proto.actions import McpResult, McpTool

CONNECT_SECONDS = 60.0  # `npx` and `uvx` download on first use
RESULT_CHARACTERS = 150_000  # fits a NATS message of 1 MiB even if each is escaped
DESCRIPTION_CHARACTERS = 1000
SCHEMA_CHARACTERS = 20_000
_PAGES = 50

T = TypeVar("T")

# They log addresses and replies, which may hold secrets. Each failure is raised to us as well.
for _name in ("mcp", "httpx2"):
    logging.getLogger(_name).setLevel(logging.CRITICAL)


class McpError(KingClawError):
    """The server could not be reached, or gave no result."""


class Connection:
    """The SDK's client must be opened and closed by one task, so it has one of its own."""

    def __init__(self, name: str, server: McpServer, settings: Settings) -> None:
        self._name = name
        self._server = server
        self._settings = settings
        self._client: Client | None = None
        self._problem = ""
        self._ready = asyncio.Event()
        self._closing = asyncio.Event()
        self._holder = asyncio.create_task(self._hold(), name=f"mcp {name}")

    async def opened(self) -> Client:
        """If this raises, no tool has been called."""
        try:
            await asyncio.wait_for(self._ready.wait(), CONNECT_SECONDS)
        except TimeoutError:
            self._problem = f"no answer in {CONNECT_SECONDS:g} s"
        if self._client is None:
            raise McpError(f"cannot reach the MCP server {self._name}: {self._problem}")
        return self._client

    async def close(self) -> None:
        self._closing.set()
        if self._client is None:
            self._holder.cancel()
        await asyncio.wait([self._holder], timeout=10)
        await stop(self._holder)

    async def tools(self) -> dict[str, McpTool]:
        async def listing(client: Client) -> dict[str, McpTool]:
            found, cursor = {}, None
            for _ in range(_PAGES):
                page = await client.list_tools(cursor=cursor)
                for tool in page.tools:
                    fits = len(to_json(tool.input_schema)) <= SCHEMA_CHARACTERS
                    schema = tool.input_schema if fits else {"type": "object"}
                    found[tool.name] = McpTool(clip(tool.description or "", DESCRIPTION_CHARACTERS), schema)
                if not (cursor := page.next_cursor):
                    break
            return found

        return await self._ask(listing)

    async def call(self, tool: str, arguments: dict[str, Any]) -> McpResult:
        result = await self._ask(lambda client: client.call_tool(tool, arguments))
        parts = [
            getattr(getattr(block, "resource", block), "text", None) or f"[{block.type} left out]"
            for block in result.content
        ]
        if not parts and result.structured_content is not None:
            parts = [to_json(result.structured_content)]
        text = self._redact("\n".join(parts))
        left_out = max(0, len(text) - RESULT_CHARACTERS)
        return McpResult(scrub(text[:RESULT_CHARACTERS]), result.is_error, left_out)

    async def _ask(self, request: Callable[[Client], Awaitable[T]]) -> T:
        client = await self.opened()
        try:
            return await asyncio.wait_for(request(client), self._server.seconds)
        except TimeoutError:
            why = f"no answer in {self._server.seconds:g} s"
        except Exception as error:
            why = self._explain(error)
        raise McpError(f"the MCP server {self._name} gave no result: {why}")

    async def _hold(self) -> None:
        with TemporaryFile("w+", errors="replace") as errors:
            try:
                async with self._connect(cast(TextIO, errors)) as self._client:
                    self._ready.set()
                    await self._closing.wait()
            except Exception as error:
                errors.seek(0)
                said = self._blank(errors.read(2**20)).strip().rpartition("\n")[2]
                self._problem = clip(f"{self._explain(error)} {said}", 500)
            finally:
                self._client = None
                self._ready.set()

    @asynccontextmanager
    async def _connect(self, errors: TextIO) -> AsyncIterator[Client]:
        server, settings = self._server, self._settings
        async with AsyncExitStack() as stack:
            if server.url:
                token = server.token_env and secret(server.token_env, settings)
                headers = {"Authorization": f"Bearer {token}"} if token else {}
                timeout = httpx2.Timeout(None, connect=10)
                http = await stack.enter_async_context(httpx2.AsyncClient(headers=headers, timeout=timeout))
                transport = streamable_http_client(address(server.url, settings), http_client=http)
            else:
                program, *arguments = server.command
                env, folder = environment(server.env, settings), working_folder(settings)
                parameters = StdioServerParameters(command=program, args=arguments, env=env, cwd=folder)
                transport = stdio_client(parameters, errors)
            yield await stack.enter_async_context(Client(transport))

    def _explain(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        return clip(self._blank(str(error) or type(error).__name__), 300)

    def _blank(self, complaint: str) -> str:
        """Before it is clipped. A result is left to the caller, who may have to say that it held a secret."""
        return Secrets(configured(self._settings.environ)).blank(self._redact(complaint))

    def _redact(self, text: str) -> str:
        return redact(text, [*self._server.env, self._server.token_env, self._server.url], self._settings)
