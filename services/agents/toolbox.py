"""Loads tools. Each is one module with one async function of the same name.

The function takes a `ToolContext`, then typed arguments. Its docstring and annotations are what the
model reads. It returns a Struct or a dict, or raises a KingClawError whose message goes to the model.
A module may also define `offered(flow)`, for a tool that makes sense only in some flows, or set
`BY_ORDER_ONLY`, for one that a `call` step runs and no model is offered. One whose success needs no
comment from the model returns `closing(...)`, and so ends a turn of a conversation.

A tool that needs approval has no function. Its module sets `APPROVAL` to the kind, and defines `Request`,
a `Proposal`: the docstring and fields are what the model reads, and their values are what is sent.
"""

import functools
import importlib
import inspect
import re
import sys
from collections.abc import Awaitable, Callable, Iterable
from pathlib import Path
from types import ModuleType
from typing import NamedTuple, get_args

import msgspec
import structlog

from kingclaw.company.company import Company, ToolFile
from kingclaw.company.files import NAME_RULE
from kingclaw.company.schema import NAME_PATTERN
from kingclaw.company.teams import foreign_code
from kingclaw.errors import BadInput, KingClawError, unknown
from kingclaw.platform.log.store import text_hash
from proto.actions import ActionRequest, Proposal
from proto.base import Strict
from proto.flow_events import FlowStarted
from proto.plan import ApprovalKind
from proto.task_events import READ_RESULT
from services.agents.schema import function

# The loop itself offers these.
_BUILT_IN = ("submit", "give_up", "nothing_to_say", "sessions_send", READ_RESULT)

logger = structlog.get_logger()


class Tool(NamedTuple):
    description: str
    arguments: type[msgspec.Struct]
    run: Callable[..., Awaitable[object]] | None
    offered: Callable[[FlowStarted], bool] = lambda _: True
    by_order_only: bool = False
    request: Callable[[msgspec.Struct], ActionRequest] | None = None  # if so, this takes the place of `run`


class _AnyArguments(msgspec.Struct):
    pass


def load(company: Company, name: str) -> Tool:
    """One that is missing or broken says so to whoever calls it, and the task goes on."""
    try:
        company.require("tool", name, company.tools)
        return _load(name, company.tools[name])
    except KingClawError as error:
        problem = str(error)

    async def refuse(*_: object) -> object:
        raise BadInput(problem)

    logger.warning("tool_unavailable", tool=name, error=problem)
    return Tool(f"Unavailable, so say so if you need it: {problem}", _AnyArguments, refuse)


def problems(company: Company, names: Iterable[str]) -> list[str]:
    """What is wrong with any of these tools. Finding out imports them."""
    found = []
    for name in names:
        try:
            _load(name, company.tools[name])
        except BadInput as error:
            found.append(str(error))
    return found


@functools.cache
def _load(name: str, file: ToolFile) -> Tool:
    """Imported on first use, so that a process pays only for the tools that its roles have."""
    try:
        if name in _BUILT_IN or not re.match(NAME_PATTERN, name):
            raise BadInput(f"the file needs {NAME_RULE}, and none of: {', '.join(_BUILT_IN)}")
        with foreign_code():
            module = importlib.import_module(f"{file.package or _package_for(file.path.parent)}.{name}")
            tool = _proposal(name, module) if hasattr(module, "APPROVAL") else _function(name, module)
            function(name, tool.description, tool.arguments)
    except BadInput as error:
        raise BadInput(f"the tool {name} is broken: {file.path}: {error}") from None
    return tool._replace(offered=getattr(module, "offered", tool.offered))


@functools.cache
def of_module(path: str) -> Tool:
    """A tool of the core's that code offers by itself, and that no role's file can name."""
    return _function(path.rpartition(".")[2], importlib.import_module(path))


def _package_for(folder: Path) -> str:
    """The home's tools are a package of their own, so they can share helpers and shadow no library."""
    name = f"kingclaw_home_tools_{text_hash(str(folder))[:12]}"
    sys.modules.setdefault(name, ModuleType(name)).__path__ = [str(folder)]
    return name


def _proposal(name: str, module: ModuleType) -> Tool:
    kind, arguments = module.APPROVAL, getattr(module, "Request", None)
    if kind not in get_args(ApprovalKind):
        raise BadInput(unknown("kind of approval", str(kind), get_args(ApprovalKind)))
    if not (isinstance(arguments, type) and issubclass(arguments, Proposal)):
        raise BadInput("with APPROVAL it needs `class Request(Proposal, frozen=True)`")

    def request(values: msgspec.Struct) -> ActionRequest:
        return ActionRequest(kind, name, msgspec.to_builtins(values))

    return Tool(inspect.getdoc(arguments) or name, arguments, None, request=request)


def _function(name: str, module: ModuleType) -> Tool:
    run = getattr(module, name, None)
    if not inspect.iscoroutinefunction(run) or not inspect.signature(run).parameters:
        raise BadInput(f"it needs `async def {name}(context, ...)`")
    _, *parameters = inspect.signature(run, eval_str=True).parameters.values()
    for parameter in parameters:
        if parameter.annotation is parameter.empty:
            raise BadInput(f"the argument `{parameter.name}` needs a type")
    fields = [
        (p.name, p.annotation, msgspec.NODEFAULT if p.default is p.empty else p.default) for p in parameters
    ]
    arguments = msgspec.defstruct(name, fields, bases=(Strict,), kw_only=True)
    return Tool(
        inspect.getdoc(run) or name, arguments, run, by_order_only=getattr(module, "BY_ORDER_ONLY", False)
    )
