"""What the chairman changes about roles while the company runs: his request, and the events that it makes."""

from typing import Annotated, Literal

import msgspec

from kingclaw.company.streams import TeamStream
from proto.base import Record
from proto.events import Body
from proto.team_requests import TeamRequest

ROLES = TeamStream("roles")
REQUEST = "role_change"
# What every hired role hands in. Code cannot tell whether its work is outward, so all of it is gated.
REVIEWED_REPORT = "reviewed_report"
MAX_PERSONA = 20_000


class Hired(Body, frozen=True):
    TYPE = "team.roles.hired"
    role: str
    title: str
    team: str
    text: str  # its persona
    tools: tuple[str, ...]
    model: str
    model_name: str = ""  # another model at the endpoint of `model`
    daily_usd: float | None = None


class Changed(Body, frozen=True):
    """What is None stays as it was."""

    TYPE = "team.roles.changed"
    role: str
    text: str | None = None
    model: str | None = None
    model_name: str = ""
    over_file: str = ""  # the hash of the persona that the files gave then. Empty for a hired role


class Dismissed(Body, frozen=True):
    TYPE = "team.roles.dismissed"
    role: str


class Undone(Body, frozen=True):
    TYPE = "team.roles.undone"
    role: str
    number: int  # of the change, counted from 1


Change = Hired | Changed | Dismissed | Undone
TYPES = [Hired.TYPE, Changed.TYPE, Dismissed.TYPE, Undone.TYPE]


class ChangeRole(TeamRequest, frozen=True, kw_only=True):
    action: Literal["hire", "change", "dismiss", "undo"]
    role: str = ""
    title: str = ""
    team: str = ""
    persona: Annotated[str, msgspec.Meta(max_length=MAX_PERSONA)] = ""
    tools: tuple[str, ...] = ()
    model: str = ""  # a table under [models], or the name of a model
    daily_usd: float | None = None
    number: int = 0  # of the change to undo
    seen: int | None = (
        None  # how many changes there were when he was asked. Any later one of this role refuses
    )


class RoleChanged(Record, frozen=True):
    number: int
