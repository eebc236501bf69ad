"""What a team's code can say to the chairman, with no model: notices, answers in chat, and their buttons."""

import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from kingclaw.company.company import Company
from kingclaw.company.schema import CEO
from kingclaw.company.streams import ChairmanRequest, Q, R, require_plain_name
from kingclaw.company.teams import Extension
from kingclaw.errors import BadInput
from kingclaw.platform.log.store import EventLog
from proto.events import Event
from proto.team_requests import TeamRequest
from proto.views import Flow


class Button(NamedTuple):
    """His press sends `request`, once. The request's `key` and `by` are filled in."""

    label: str
    subject: str  # of a ChairmanRequest
    request: TeamRequest
    confirm: bool = False  # he is first shown the request's `ask`, and must press again


class Message(NamedTuple):
    """Plain text."""

    text: str
    buttons: Sequence[Button] = ()
    role: str = CEO  # who speaks. A notice goes to that role's channel
    title: str = ""
    urgent: bool = False  # a notice that calls him
    timed: bool = False  # a notice that quiet hours let through


@dataclass(frozen=True)
class TeamNotice(Extension):
    """He is told once of each event of these `types` for which `tell` gives a message."""

    NAMESPACE = "notice"
    types: Sequence[str]
    tell: Callable[[Event, EventLog, Company], Awaitable[Message | None]]

    def __post_init__(self) -> None:
        if isinstance(self.types, str) or not self.types:
            raise BadInput(f"the notice {self.name} needs a list of types of event")


@dataclass(frozen=True)
class PostButtons(Extension):
    """More buttons under the work that a flow of the order `name` posts."""

    buttons: Callable[[Flow, EventLog, Company], Awaitable[Sequence[Button]]]


class ChatContext(Protocol):
    log: EventLog
    company: Company

    async def send(self, kind: ChairmanRequest[Q, R], request: Q) -> R:
        """In his name, and once even if his message is heard twice."""


@dataclass(frozen=True)
class ChatCommand(Extension):
    """Code answers a message that is `pattern` and no more. The answer is shown only where memory is."""

    NAMESPACE = "chat command"
    pattern: str
    answer: Callable[[re.Match[str], ChatContext], Awaitable[Message]]

    def __post_init__(self) -> None:
        require_plain_name(self)
        if self.match(""):
            raise BadInput(f"the pattern of the chat command {self.name} fits an empty message")

    def match(self, text: str) -> re.Match[str] | None:
        return re.fullmatch(self.pattern, text, re.I)
