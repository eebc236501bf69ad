"""What else a team can add to flows, approvals and jobs."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from kingclaw.company.company import Company
from kingclaw.company.teams import Extension
from kingclaw.lib.words import Words
from kingclaw.platform.log.store import EventLog
from proto.base import Strict
from proto.company_events import Profile
from proto.cron import Spec
from proto.flow_events import FlowStarted
from proto.plan import FileRef
from proto.views import Approval, Flow
from proto.work import Packet


@dataclass(frozen=True)
class TeamSettings(Extension):
    """Keys at the top of company.toml: the fields of `schema`. `Company.settings_of` has their values."""

    schema: type[Strict]


@dataclass(frozen=True)
class Parameter(Extension):
    """A parameter that means the same in every flow. `clean` gives its one spelling, or raises BadInput.

    With `listed_in`, that list of the profile holds such values, and a trigger starts a flow for each.
    """

    NAMESPACE = "parameter"
    clean: Callable[[str], str]
    listed_in: str | None = None


@dataclass(frozen=True)
class Situation(Extension):
    """Lines that every role is told about the flow that it works in."""

    lines: Callable[[FlowStarted], list[str]]


@dataclass(frozen=True)
class ApprovalNotes(Extension):
    """What the chairman is told about an approval of the kind `name`, besides what the core tells him."""

    warnings: Callable[[Packet, Words], list[str]] = lambda *_: []
    consequence: Callable[[Packet, Words], list[str]] = lambda *_: []  # before he decides
    outcome: Callable[[Approval, Words], list[str]] = lambda *_: []


@dataclass(frozen=True)
class ApprovalJob(Extension):
    """A job that an approval starts, which runs the order `name` until he stops it.

    `spec` gives the job, or None for an approval that starts none. It takes the place of the job with the
    same values of the parameters `one_for`. The words `NAME.live` announce it, and `NAME.stop` is its button.
    A packet that would replace a job says so, in the words that `describe` gives for that job's flow.
    """

    NAMESPACE = "job of an approval"
    spec: Callable[[Flow, Approval, Company, datetime], Spec | None]
    one_for: tuple[str, ...] = ()
    describe: Callable[[Flow, Words], str] = lambda flow, _: flow.title


class Supplies(NamedTuple):
    company: Company
    profile: Profile
    tables: list[FileRef]  # those that he has attached lately
    log: EventLog


@dataclass(frozen=True)
class Need(Extension):
    """An input that a job can list under `needs`. It is met if any team that knows the name says so.

    The words `need.NAME` and `need.NAME_how` say what is lacking, and how he can supply it.
    """

    is_met: Callable[[Supplies], Awaitable[bool]]
    of_role: str | None = None  # every job that is added for this role needs it
