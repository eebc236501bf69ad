"""A team's own stream, and the team's code that the CEO service runs to write it."""

import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import datetime
from typing import Any, Generic, Protocol, TypeVar

import msgspec

from kingclaw.company.company import Company
from kingclaw.company.teams import Extension
from kingclaw.errors import BadInput, Unreadable
from kingclaw.platform.log.store import EventLog
from kingclaw.platform.settings import Settings
from proto import subjects
from proto.contract import REQUESTS
from proto.events import Body, Event
from proto.plan import Unattended
from proto.team_requests import TeamRequest

Q = TypeVar("Q", bound=TeamRequest)
R = TypeVar("R", bound=msgspec.Struct)


def require_plain_name(extension: Extension) -> None:
    """It becomes part of a subject, a stream's name or a button's id."""
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", extension.name):
        raise BadInput(
            f"the {extension.NAMESPACE} {extension.name!r} needs a name of up to 40 of a-z, 0-9 and _"
        )


@dataclass(frozen=True)
class TeamStream(Extension):
    """The stream `team-NAME`, of events `team.NAME.what`. Only the CEO service can write it."""

    NAMESPACE = "stream"

    def __post_init__(self) -> None:
        require_plain_name(self)

    @property
    def stream(self) -> str:
        return f"team-{self.name}"

    async def read(self, log: EventLog) -> list[Event]:
        """Oldest first, each with its `body`. Raises Unreadable rather than leave one out."""
        events = await log.stream(self.stream)
        for event in events:
            try:
                problem = "" if event.body is not None else "no installed team knows its type"
            except msgspec.DecodeError as error:
                problem = str(error)
            if problem:
                raise Unreadable(f"event {event.position} of {self.stream}, {event.type}: {problem}")
        return events


class TeamContext(Protocol):
    """What a team's code has inside the CEO service."""

    log: EventLog
    company: Company
    settings: Settings
    now: datetime  # by the database's clock, when this call began
    by: str  # who sent the request, or the name of the reaction

    async def change(
        self, stream: TeamStream, decide: Callable[[list[Event]], Sequence[Body]], *, key: str = ""
    ) -> list[Body]:
        """Append what `decide` makes of the stream, all or nothing, and return it.

        `decide` is pure: it is run again if another writer came first. If this request or event is handled
        again, it is not run, and what was appended then is returned. Several changes need a `key` each.
        """

    async def start(
        self,
        order: str,
        *,
        key: str,
        params: Mapping[str, str] | None = None,
        unattended: Unattended | None = None,
        source: str | None = None,
    ) -> str:
        """The id of the one flow that `key` ever starts. It inherits the mode of the flow `source`."""

    async def withdraw(self, flow: str, reason: str) -> bool:
        """Cancel the flow, with any approval that it waits for. False if it has ended, or never began."""


@dataclass(frozen=True)
class ChairmanRequest(Extension, Generic[Q, R]):
    """Served at `kingclaw.chairman.NAME`, which no role can reach. `handle` refuses by raising BadInput.

    `ask` and `done` give plain text. `ask` must show all that the request would do. Without it, no tool can
    propose the request.
    """

    NAMESPACE = "request"
    request: type[Q]
    reply: type[R]
    handle: Callable[[Q, TeamContext], Awaitable[R]]
    ask: Callable[[Q, EventLog, Company], Awaitable[str]] | None = None
    done: Callable[[R, EventLog, Company], Awaitable[str]] | None = None
    _: KW_ONLY
    private: bool = True  # `ask` is shown only where memory would be

    def __post_init__(self) -> None:
        require_plain_name(self)
        if self.subject in REQUESTS:
            raise BadInput(f"the request {self.name} already belongs to management")
        if not issubclass(self.request, TeamRequest):
            raise BadInput(f"the request {self.name} must be a subclass of TeamRequest")

    @property
    def subject(self) -> str:
        return subjects.chairman(self.name)


@dataclass(frozen=True)
class Reaction(Extension):
    """`handle` is run at least once on each event of these `types`, from the beginning of the log.

    With `every`, it is also run with None that many seconds apart, by each replica of a company that is up.
    """

    NAMESPACE = "reaction"
    types: Sequence[str]
    handle: Callable[[Event | None, TeamContext], Awaitable[None]]
    every: float | None = None

    def __post_init__(self) -> None:
        require_plain_name(self)
        if isinstance(self.types, str) or not (self.types or self.every):
            raise BadInput(f"the reaction {self.name} needs a list of types of event, or `every`")
        if self.every is not None and self.every <= 0:
            raise BadInput(f"`every` of the reaction {self.name} must be more than 0 seconds")


def request_at(subject: str, company: Company) -> ChairmanRequest[Any, Any] | None:
    """Also of a team that is switched off, which the CEO service refuses in so many words."""
    name = subject.rpartition(".")[2]
    return company.teams.find(ChairmanRequest, name) if subject == subjects.chairman(name) else None
