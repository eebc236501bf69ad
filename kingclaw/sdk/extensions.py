"""What a team can add to the core's tools and to the command line."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any, Literal, NamedTuple

from kingclaw.company.company import Company
from kingclaw.company.teams import Extension
from kingclaw.lib.sql.frame import Frame
from kingclaw.lib.tables import Account, Table
from kingclaw.platform.settings import Settings
from kingclaw.sdk.context import ToolContext
from proto.flow_events import FlowStarted
from proto.plan import DATA

Health = Literal["ok", "warning", "failed"]


@dataclass(frozen=True)
class Command(Extension):
    """`kingclaw NAME`. `function` is `module:name`, so that no service loads it.

    It takes a `CommandTerminal`, then its arguments as Typer reads them. `--json` is added to them.
    """

    NAMESPACE = "command"
    function: str


@dataclass(frozen=True)
class CommandGroup(Extension):
    """`kingclaw NAME SUBCOMMAND`. Each of `commands` is a function as a `Command` has, by its subcommand."""

    NAMESPACE = "command"
    description: str
    commands: Mapping[str, str]


@dataclass(frozen=True)
class HealthCheck(Extension):
    """Lines of `kingclaw doctor`. A KingClawError is a failed one."""

    run: Callable[[Company, Settings], Iterable[tuple[Health, str]]]


@dataclass(frozen=True)
class Background(Extension):
    """What the team has on record for a task, which its brief shows with no model call. None for most tasks.

    Its numbers are sources of figures, as those of a tool called `name` would be.
    """

    NAMESPACE = "background"
    read: Callable[[ToolContext], Awaitable[dict[str, Any] | None]]


class SampleInputs(NamedTuple):
    params: dict[str, str]
    file_name: str
    content: bytes
    file: str = DATA  # which of the order's files it is


@dataclass(frozen=True)
class Sample(Extension):
    """Generated inputs for the order `name`, for `run --sample` and `doctor --live`."""

    NAMESPACE = "sample"
    make: Callable[[], SampleInputs]


@dataclass(frozen=True)
class FlowData(Extension):
    """The file `name` of a flow, which holds the same kind of data in every flow that has one."""

    NAMESPACE = "file of a flow"
    table: str  # its name in SQL
    # Before a start, on its content, its own name and the as-of date.
    check: Callable[[bytes, str, date | None], object]
    has: Callable[[FlowStarted], bool]
    frame: Callable[[ToolContext], Awaitable[Frame]]
    withheld: Callable[[ToolContext], str | None]  # why this task may not read the file whole


class Inspection(NamedTuple):
    value: dict[str, Any]  # for --json
    facts: dict[str, str]  # for the screen, by their keys under `data` in the team's words
    account: Account


@dataclass(frozen=True)
class FileKind(Extension):
    """A kind of table that the team can read, for `data inspect` and for SQL."""

    NAMESPACE = "kind of file"
    holds: Callable[[Table], bool]
    inspect: Callable[..., Inspection]  # of a file's tables, and by keyword each of `options` that was given
    frame: Callable[[Table, str, date | None], Frame | None]  # None for a table of another kind
    # It is asked about a file that no kind holds, and says what is wrong with it or raises `OtherKind`.
    by_default: bool = False
    options: tuple[str, ...] = ()  # those of `data inspect` that it takes
