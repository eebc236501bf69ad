"""Tools. Each is one module with one async function of the same name.

The function takes a `ToolContext`, then typed arguments. Its docstring and annotations are what the
model reads. It returns a Struct or a dict, or raises a KingClawError whose message goes to the model.
A module may also define `offered(flow)`, for a tool that makes sense only in some flows, or set
`BY_ORDER_ONLY`, for one that a `call` step runs and no model is offered.

A tool that needs approval has no function. Its module sets `APPROVAL` to the kind, and defines `Request`,
a `Proposal`: the docstring and fields are what the model reads, and their values are what is sent.
"""

import functools
import importlib
import inspect
import pkgutil
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import NamedTuple

import msgspec

import kingclaw.teams
from proto.actions import ActionRequest
from proto.base import Strict
from proto.flow_events import FlowStarted

__path__ += [str(path) for path in Path(kingclaw.teams.__path__[0]).glob("*/tools")]
NAMES = frozenset(module.name for module in pkgutil.iter_modules(__path__))


class Tool(NamedTuple):
    description: str
    arguments: type[msgspec.Struct]
    run: Callable[..., Awaitable[object]] | None
    offered: Callable[[FlowStarted], bool]
    by_order_only: bool
    request: Callable[[msgspec.Struct], ActionRequest] | None = None  # if so, this takes the place of `run`


@functools.cache
def load(name: str) -> Tool:
    """Imported on first use, so that a process pays only for the tools that its roles have."""
    module = importlib.import_module(f"{__name__}.{name}")
    offered = getattr(module, "offered", lambda _: True)
    if kind := getattr(module, "APPROVAL", None):

        def request(arguments: msgspec.Struct) -> ActionRequest:
            return ActionRequest(kind, name, msgspec.to_builtins(arguments))

        return Tool(inspect.getdoc(module.Request) or name, module.Request, None, offered, False, request)
    run = getattr(module, name)
    _, *parameters = inspect.signature(run).parameters.values()
    fields = [
        (p.name, p.annotation, msgspec.NODEFAULT if p.default is p.empty else p.default) for p in parameters
    ]
    arguments = msgspec.defstruct(name, fields, bases=(Strict,), kw_only=True)
    return Tool(inspect.getdoc(run) or name, arguments, run, offered, getattr(module, "BY_ORDER_ONLY", False))
