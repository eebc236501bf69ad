"""A team's own way to carry out work that he has approved."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Literal

from kingclaw.company.company import Company
from kingclaw.company.outputs import Content
from kingclaw.company.streams import TeamContext
from kingclaw.company.teams import Extension

Sent = tuple[Literal["done", "failed", "unknown"], str]  # with what he is told of it


@dataclass(frozen=True)
class TeamConnector(Extension):
    """Where a deliverable of the type `name` goes, unless he has a connector for its kind of approval.

    `destination` is pure, and says where the work would go now; empty if nowhere. The type's check attaches
    the same as the field `destination`, which his card shows. If the two differ, nothing is sent.

    `send` runs in the CEO service under every rule of an action, and is given the work's attached files by
    name. It may raise BadInput only while nothing has left. A crash or a time-out is `unknown`.
    """

    NAMESPACE = "connector of a team"
    destination: Callable[[Content, Company], str]
    send: Callable[[Content, Mapping[str, bytes], TeamContext], Awaitable[Sent]]
    seconds: float = 300
