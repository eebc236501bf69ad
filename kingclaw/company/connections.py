"""The parts of company.toml that lead outside: connectors and MCP servers."""

import re
import shlex
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Annotated, Any, get_args
from urllib.parse import urlsplit

import msgspec

from kingclaw.errors import BadInput, unknown
from kingclaw.platform.programs import environment, working_folder
from kingclaw.platform.settings import Settings
from kingclaw.platform.text import clip, to_json
from proto.actions import mcp_route
from proto.base import Strict, Text
from proto.plan import ApprovalKind

VARIABLE_PATTERN = r"^[A-Z_][A-Z0-9_]*\Z"  # which a key pasted in its place does not fit
ADDRESS_PATTERN = rf"^https?://\S+\Z|{VARIABLE_PATTERN}"  # a URL, or the variable that holds one
Variable = Annotated[str, msgspec.Meta(pattern=VARIABLE_PATTERN)]
Address = Annotated[str, msgspec.Meta(pattern=ADDRESS_PATTERN)]
Seconds = Annotated[float, msgspec.Meta(gt=0, le=86400)]

FREE = "free"
FIELD = re.compile(r"\{([\w.|]+)\}")  # in a connector's `arguments`
MAX_MCP_TOOLS = 40  # for one role
_KINDS = get_args(ApprovalKind)


class Connector(Strict, frozen=True):
    # Exactly one of these three.
    webhook: Address | None = None
    command: tuple[str, ...] = ()
    mcp: Text | None = None

    secret_env: Variable | None = None
    env: tuple[Variable, ...] = ()
    arguments: dict[str, Any] = msgspec.field(default_factory=dict)
    seconds: Seconds = 300
    files: bool = False  # a webhook is sent the packet's files too

    @property
    def takes_files(self) -> bool:
        named = {name for found in FIELD.findall(to_json(self.arguments)) for name in found.split("|")}
        return bool(self.command or (self.files if self.webhook else named & {"files", "picture"}))

    @property
    def label(self) -> str:
        """What the chairman is shown. An address may hold a secret, so only its host is."""
        if self.webhook:
            return f"webhook {urlsplit(self.webhook).hostname or self.webhook}"
        return clip(
            f"MCP {self.mcp} {to_json(self.arguments)}" if self.mcp else shlex.join(self.command), 300
        )


class McpServer(Strict, frozen=True):
    command: tuple[str, ...] = ()
    url: Address | None = None
    env: tuple[Variable, ...] = ()
    token_env: Variable | None = None
    roles: tuple[str, ...] = ()
    tools: dict[str, str] = msgspec.field(default_factory=dict)  # name -> FREE, or a kind of approval
    seconds: Seconds = 100


def address(entry: str, settings: Settings) -> str:
    url = entry if "://" in entry else settings.get(entry) or ""
    if not re.match(r"https?://", url):
        raise BadInput(f"the variable {entry} does not hold an https:// address")
    return url


def routes(connectors: Mapping[str, Connector], servers: Mapping[str, McpServer]) -> dict[str, str]:
    """Where each kind of approval, and each MCP tool that needs one, leads."""
    return {kind: connector.label for kind, connector in connectors.items()} | {
        mcp_route(use, f"{name}.{tool}"): f"MCP {name}.{tool}"
        for name, server in servers.items()
        for tool, use in server.tools.items()
        if use != FREE
    }


def mcp_tools_of(role: str, servers: Mapping[str, McpServer]) -> Iterator[tuple[str, str]]:
    """Each `server.tool`, with FREE or its kind of approval."""
    for name, server in servers.items():
        if role in server.roles:
            yield from ((f"{name}.{tool}", use) for tool, use in server.tools.items())


def function_name(tool: str) -> str:
    """`server.tool` in the characters that model servers allow."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", tool.replace(".", "__", 1))[:64]


def require_program(command: Sequence[str], env: Iterable[str], settings: Settings) -> None:
    """Raises BadInput if it could not be started. It is not run."""
    environment(env, settings)
    program = command[0]
    if not shutil.which(working_folder(settings) / program if "/" in program else program):
        raise BadInput(f"{program} is missing, or is not executable")


def check_connections(connectors: Mapping[str, Connector], servers: Mapping[str, McpServer]) -> None:
    for name, server in servers.items():
        _check_keys(f"mcp.{name}", server, {"command": {"env"}, "url": {"token_env"}})
        for tool, use in server.tools.items():
            if use not in (FREE, *_KINDS):
                raise BadInput(f"mcp.{name}.tools.{tool}: {unknown('use', use, [FREE, *_KINDS])}")
    for role in {role for server in servers.values() for role in server.roles}:
        names = [function_name(tool) for tool, _ in mcp_tools_of(role, servers)]
        if len(names) > MAX_MCP_TOOLS:
            raise BadInput(f"{role} has {len(names)} MCP tools, and may have {MAX_MCP_TOOLS}")
        for name in {name for name in names if names.count(name) > 1}:
            raise BadInput(f"two MCP tools of {role} would both be called {name}")
    for kind, connector in connectors.items():
        _check_connector(kind, connector, servers)


def _check_connector(kind: str, connector: Connector, servers: Mapping[str, McpServer]) -> None:
    if kind not in _KINDS:
        raise BadInput(f"connectors: {unknown('kind of approval', kind, _KINDS)}")
    place = f"connectors.{kind}"
    ways = {"webhook": {"secret_env", "files"}, "command": {"env"}, "mcp": {"arguments"}}
    _check_keys(place, connector, ways)
    if connector.webhook and not connector.secret_env:
        raise BadInput(f"{place}: a webhook is signed, so it needs secret_env")
    if connector.mcp:
        name, _, tool = connector.mcp.partition(".")
        if name not in servers or not tool:
            raise BadInput(f"{place}: mcp must be SERVER.TOOL, with a server that is under [mcp]")
        if servers[name].tools.get(tool, kind) != kind:
            raise BadInput(f"{place}: mcp.{name}.tools lists {tool} as {servers[name].tools[tool]}")


def _check_keys(place: str, table: Connector | McpServer, ways: dict[str, set[str]]) -> None:
    given = {key for key, value in msgspec.structs.asdict(table).items() if value}
    if len(chosen := given & ways.keys()) != 1:
        raise BadInput(f"{place} needs exactly one of {', '.join(ways)}")
    [way] = chosen
    for key in given & set().union(*ways.values()) - ways[way]:
        raise BadInput(f"{place}: {way} does not take the key {key!r}")
    try:
        urlsplit(getattr(table, way) if way in ("webhook", "url") else "")
    except ValueError:
        raise BadInput(f"{place}: {way} is not a valid address") from None
