"""The ways out of the company. `failed` is claimed only with evidence; anything else is `unknown`."""

import asyncio
import base64
import hashlib
import hmac
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from uuid import uuid4

import msgspec
import structlog

from kingclaw.company.connections import FIELD, Connector, address, routes
from kingclaw.company.schema import CEO, Config
from kingclaw.company.team_connectors import TeamConnector
from kingclaw.company.teams import attempt
from kingclaw.errors import BadInput, KingClawError
from kingclaw.platform.child import IN_A_KEY, OUTPUT_BYTES
from kingclaw.platform.programs import (
    environment,
    redact,
    run_program,
    secret,
    working_folder,
)
from kingclaw.platform.secrets import Secrets, configured
from kingclaw.platform.settings import Settings
from kingclaw.platform.text import scrub
from kingclaw.views.attachments import read_attachments
from proto.actions import MCP_CALL, REQUEST, ActionRequest, Outcome
from proto.attachments import Attachment, attachments_of
from proto.work import Packet
from services.ceo.team_context import TeamContexts

Files = list[tuple[Attachment, bytes]]

_READ_BYTES = 2**16  # more than is kept, so that no cut parts a secret from what it is known by
_REFUSED = 65  # EX_DATAERR. No crash exits with it, so it is a command's word that it did nothing
_DOUBTFUL = (408, 409)  # a time-out on the way, or a repeat of what has been done

logger = structlog.get_logger()


class Result(NamedTuple):
    outcome: Outcome
    detail: str


class Doubtful(Result):
    """A failure that may have come after the work."""


class Connectors:
    def __init__(self, config: Config, settings: Settings, contexts: TeamContexts) -> None:
        self._contexts = contexts
        self._config = config
        self._settings = settings
        self._secrets = Secrets(configured(settings.environ))

    def label(self, packet: Packet) -> str:
        """Where the packet would go now. Empty if nowhere."""
        call = _mcp_call(packet)
        route = ActionRequest(packet.kind, MCP_CALL, call).route if call else packet.kind
        if label := routes(self._config.connectors, self._config.mcp).get(route):
            return label
        if (own := self._of_team(packet)) is None:
            return ""
        work, company = packet.section(own.name) or {}, self._contexts.company
        return attempt(own.name, lambda: str(own.destination(work, company))) or ""

    def _of_team(self, packet: Packet) -> TeamConnector | None:
        known = self._contexts.company.teams.every(TeamConnector)
        found = (each for kind in packet.types.values() for each in known if each.name == kind)
        return None if packet.is_request else next(found, None)

    async def _files(self, packet: Packet) -> Files:
        if packet.is_request:  # a model wrote all of a request
            return []
        try:
            return await read_attachments(self._contexts.log, attachments_of(*packet.sections.values()))
        except KingClawError as error:
            raise BadInput(str(error)) from None

    async def call(self, approval: str, packet: Packet, content: bytes) -> Result:
        """`content` is the packet as stored. The connectors raise BadInput only before anything has left."""
        try:
            if not self.label(packet):
                raise BadInput("the connector is no longer configured")
            if call := _mcp_call(packet):
                return await self._mcp(call["tool"], call["arguments"])
            files = await self._files(packet)
            if (connector := self._config.connectors.get(packet.kind)) is None:
                return await self._by_team(packet, files)
            if connector.mcp:
                return await self._mcp(connector.mcp, _filled(connector.arguments, approval, content, files))
            if connector.command:
                return await self._command(connector, approval, content, files)
            if connector.files:
                content = msgspec.json.encode({"packet": content.decode(), "files": _encoded(files)})
            return await self._webhook(connector, approval, content)
        except BadInput as error:
            return Result("failed", f"nothing was sent: {error}")
        except Exception as error:
            logger.exception("connector_crashed", approval=approval)
            return Result("unknown", f"the connector crashed with {type(error).__name__}")

    async def _by_team(self, packet: Packet, files: Files) -> Result:
        own = self._of_team(packet)
        assert own
        work, context = packet.section(own.name) or {}, await self._contexts.make(uuid4(), CEO)
        its_own = attachments_of(work)
        named = {file.name: content for file, content in files if file in its_own}
        try:
            outcome, said = await asyncio.wait_for(own.send(work, named, context), own.seconds)
        except TimeoutError:
            return Result("unknown", f"no answer in {own.seconds:g} s")
        except BadInput as error:
            raise BadInput(self._secrets.blank(scrub(str(error)))) from None
        detail = self._secrets.blank(scrub(said))[:OUTPUT_BYTES]
        return Result(outcome if outcome in ("done", "failed") else "unknown", detail)

    def _blanked(self, output: str, connector: Connector) -> bytes:
        """Its own secrets go first, since they are replaced by their names."""
        own = [connector.webhook, connector.secret_env, *connector.env]
        return self._secrets.blank(scrub(redact(output, own, self._settings))).strip().encode()

    async def _webhook(self, connector: Connector, approval: str, body: bytes) -> Result:
        import aiohttp

        url = address(connector.webhook or "", self._settings)
        headers = _signed(approval, body, signing_key(connector.secret_env or "", self._settings))
        timeout = aiohttp.ClientTimeout(total=connector.seconds)
        try:
            async with (
                aiohttp.ClientSession(timeout=timeout) as http,
                http.post(url, data=body, headers=headers, allow_redirects=False) as reply,
            ):
                status = reply.status
                try:
                    said = (await reply.content.readexactly(_READ_BYTES)).rstrip(IN_A_KEY)
                except asyncio.IncompleteReadError as short:
                    said = short.partial
                except (aiohttp.ClientError, TimeoutError):
                    said = b""
        except aiohttp.InvalidURL:
            raise BadInput("the webhook's address is not valid") from None
        except aiohttp.ClientConnectorError as error:
            raise BadInput(f"cannot connect to {error.host}") from None
        except TimeoutError:
            return Result("unknown", f"no answer in {connector.seconds:g} s")
        except aiohttp.ClientError as error:
            return Result("unknown", f"the connection broke ({type(error).__name__})")
        # A server error may come after the work, and so may a redirect to a result.
        outcome: Outcome = "done" if status < 300 else "failed" if 400 <= status < 500 else "unknown"
        kept = self._blanked(said.decode(errors="replace"), connector)[:OUTPUT_BYTES]
        detail = f"HTTP {status} {kept.decode(errors='ignore')}".strip()
        return Doubtful(outcome, detail) if status in _DOUBTFUL else Result(outcome, detail)

    async def _command(self, connector: Connector, approval: str, body: bytes, files: Files) -> Result:
        env = environment(connector.env, self._settings) | {"KINGCLAW_APPROVAL": approval}
        folder = working_folder(self._settings)
        with ExitStack() as stack:
            if files:
                env["KINGCLAW_FILES"] = _written(files, stack)
            code, printed = await run_program(
                connector.command, body, env, folder, connector.seconds, _READ_BYTES
            )
        whole = self._blanked(printed, connector)
        kept = whole if len(whole) <= OUTPUT_BYTES else whole[-OUTPUT_BYTES:].lstrip(IN_A_KEY)
        output = kept.decode(errors="ignore").strip()
        if code is None:
            return Result("unknown", f"stopped after {connector.seconds:g} s\n{output}".strip())
        if code < 0:
            return Result("unknown", f"killed by signal {-code}\n{output}".strip())
        if code:
            detail = f"exit code {code}\n{output}".strip()
            return Result("failed", detail) if code == _REFUSED else Doubtful("failed", detail)
        return Result("done", output)

    async def _mcp(self, name: str, arguments: dict[str, Any]) -> Result:
        from services.ceo.mcp_client import Connection

        server, _, tool = name.partition(".")
        connection = Connection(server, self._config.mcp[server], self._settings)
        try:
            try:
                offered = await connection.tools()
            except KingClawError as error:
                raise BadInput(str(error)) from None
            if tool not in offered:
                raise BadInput(f"the MCP server {server} has no tool {tool}")
            try:
                result = await connection.call(tool, arguments)
            except KingClawError as error:
                return Result("unknown", str(error))
            said = self._secrets.blank(result.text)[:OUTPUT_BYTES]
            return Doubtful("failed", said) if result.is_error else Result("done", said)
        finally:
            await connection.close()


def _mcp_call(packet: Packet) -> dict[str, Any] | None:
    return packet.sections[REQUEST] if packet.is_request and packet.types[REQUEST] == MCP_CALL else None


def _written(files: Files, stack: ExitStack) -> str:
    """A folder that has them, for as long as the stack is open."""
    if len({file.name for file, _ in files}) < len(files):
        raise BadInput("two of the packet's files have the same name")
    try:
        folder = stack.enter_context(TemporaryDirectory(prefix="kingclaw-files-", ignore_cleanup_errors=True))
        for file, content in files:
            Path(folder, file.name).write_bytes(content)
    except OSError as error:
        raise BadInput(f"the packet's files could not be written: {error.strerror}") from None
    return folder


def _encoded(files: Files) -> list[dict[str, str]]:
    return [{"name": f.name, "hash": f.hash, "base64": base64.b64encode(data).decode()} for f, data in files]


def signing_key(variable: str, settings: Settings) -> bytes:
    try:
        key = base64.b64decode(secret(variable, settings).removeprefix("whsec_"), validate=True)
    except ValueError:
        key = b""
    if len(key) < 24:
        raise BadInput(f"{variable} must hold 24 bytes or more in base64; try `openssl rand -base64 32`")
    return key


def _signed(approval: str, body: bytes, key: bytes) -> dict[str, str]:
    """As Standard Webhooks has it, so that a receiver can use any of its libraries."""
    now = str(int(time.time()))
    signature = hmac.digest(key, f"{approval}.{now}.".encode() + body, hashlib.sha256)
    return {
        "content-type": "application/json",
        "webhook-id": approval,
        "webhook-timestamp": now,
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }


def _filled(template: Any, approval: str, packet: bytes, files: Files) -> Any:
    """A value that is a placeholder and nothing else is replaced. What is put in is never read again."""
    if isinstance(template, dict):
        return {name: _filled(value, approval, packet, files) for name, value in template.items()}
    if isinstance(template, list):
        return [_filled(value, approval, packet, files) for value in template]
    if not (isinstance(template, str) and (found := FIELD.fullmatch(template))):
        return template
    known: dict[str, Any] = {"approval": approval, "packet": packet.decode()} | {
        f"{section}.{field}": value
        for section, content in msgspec.json.decode(packet)["sections"].items()
        for field, value in content.items()
    }
    names = found[1].split("|")
    if "files" in names:
        known["files"] = _encoded(files)
    if "picture" in names and (pictures := [each for each in files if each[0].picture]):
        known["picture"] = _encoded(pictures[:1])[0]["base64"]
    for name in names:
        if name in known:
            return known[name]
    raise BadInput(f"the connector's arguments name {template}, which this packet does not have")
