"""A team's last word on an action that he has approved."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import get_args

from kingclaw.company.streams import TeamContext
from kingclaw.company.teams import Extension
from kingclaw.errors import BadInput, unknown
from proto.plan import ApprovalKind
from proto.work import Packet


@dataclass(frozen=True)
class ActionCheck(Extension):
    """Runs just before an action of the kind `name` is sent or handed over. Such an action is never retried.

    `check` gets the approval's id and its packet. It gives None to let the action go, or else the cause, in
    his language. After a crash it is run again for the same approval, of which nothing has then been sent.
    What became of the action is in the event `action.ended`. A trial or a rehearsal is never checked.

    One that is not `required` changes nothing else about its kind: while it is installed, it runs before each
    attempt on a connector, retries too.
    """

    NAMESPACE = "check of an action"
    check: Callable[[str, Packet, TeamContext], Awaitable[str | None]]
    required: bool = True

    def __post_init__(self) -> None:
        if self.name not in get_args(ApprovalKind):
            raise BadInput(unknown("kind of approval", self.name, get_args(ApprovalKind)))
