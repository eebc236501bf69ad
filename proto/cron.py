"""Scheduled jobs: the events of each job's stream, which only the scheduler writes, and its requests.

Times in these events are the scheduler's own, so a job's next run never depends on when a commit landed.
"""

from datetime import datetime
from decimal import Decimal
from typing import Annotated, Literal

import msgspec

from proto.base import NOT_BLANK, Record
from proto.events import Body
from proto.plan import CHAIRMAN, Origin
from proto.requests import Name, Request

Need = str  # an input that a team or the core knows how to look for
RunStatus = Literal["running", "escalated", "completed", "failed", "cancelled", "skipped", "missed"]
SkipCause = Literal["lacking", "overlap", "missed"]
JobTask = Annotated[str, msgspec.Meta(max_length=20_000, pattern=NOT_BLANK)]
Minutes = Annotated[int, msgspec.Meta(ge=1, le=366 * 24 * 60)]
Address = Annotated[str, msgspec.Meta(min_length=1, max_length=2000)]

# Of a watch's flow: its first step, that step's tool, and the key of the file with the text last seen.
LOOK, WATCH_TOOL, SEEN = "look", "watch_page", "seen"


def job_stream(job: str) -> str:
    return f"job-{job}"


class Schedule(Record, frozen=True):
    """One of `cron`, `every` (seconds) and `at`. Without `tz`, it follows the company's time zone."""

    cron: str | None = None
    every: int | None = None
    at: datetime | None = None
    tz: str | None = None
    anchor: datetime | None = None  # a run of `every`, from which the others are counted


class Alert(Record, frozen=True):
    """He is told once when `subject` is past one of `below` and `above`. `kind` names who checks that."""

    subject: Name
    below: Decimal | None = None
    above: Decimal | None = None
    kind: str = ""


class Spec(Record, frozen=True):
    """A run gives `task` and `brief` to `agent`, or else starts `order`. A reminder only says `task`."""

    agent: str
    task: str
    schedule: Schedule
    name: str = ""
    enabled: bool = True
    brief: str = ""
    order: str | None = None
    params: dict[str, str] = msgspec.field(default_factory=dict)
    inputs: tuple[str, ...] = ()  # flows that each run draws on
    needs: tuple[Need, ...] = ()
    catch_up: int | None = None  # for how many minutes after its time a run is still worth doing
    origin: Origin | None = None  # where its results go, besides the role's channel
    silent: bool = False  # its results are not posted
    in_chat: bool = False  # he asked for it at `origin`, so its results go only there
    remind: bool = False
    watch: str | None = None  # a page or feed. A run goes on only if that has changed
    alert: Alert | None = None  # then the schedule is empty, and it never runs

    @property
    def title(self) -> str:
        return self.name or self.task


class JobAdded(Body, frozen=True):
    TYPE = "job.added"
    job: str
    spec: Spec
    since: datetime  # it runs only after this


class JobEdited(Body, frozen=True):
    TYPE = "job.edited"
    job: str
    spec: Spec
    since: datetime
    owed: datetime | None = None  # a run that was already due under the schedule before


class JobRemoved(Body, frozen=True):
    TYPE = "job.removed"
    job: str
    title: str
    met: bool = False  # it was an alert, and he has had it


class JobRealigned(Body, frozen=True):
    """The clock has gone back, or has returned from that. The slots after `through` are to come."""

    TYPE = "job.realigned"
    job: str
    since: datetime
    through: datetime
    undone: datetime | None = None  # how far it had come, in case it is the new time that is wrong


class JobFired(Body, frozen=True):
    """Committed before the flow is started, so that one replica alone wins the slot."""

    TYPE = "job.fired"
    job: str
    scheduled_for: datetime
    key: str  # of the request that starts the flow
    manual: bool = False
    late: bool = False
    first_look: bool = False  # of a watch, as soon as it is added. It takes no slot, so it is `manual` too


class JobReminded(Body, frozen=True):
    """The whole run of a reminder, which has no flow."""

    TYPE = "job.reminded"
    job: str
    text: str
    scheduled_for: datetime
    origin: Origin | None = None
    manual: bool = False
    late: bool = False
    missed: int = 0  # slots just before this one


class JobFinished(Body, frozen=True):
    TYPE = "job.finished"
    job: str
    title: str
    status: RunStatus
    reason: str = ""
    resumed: bool = False  # it was interrupted, and went on from where it was
    alert: bool = False  # a failure that nothing else tells the chairman of
    dropped: bool = False  # it was missed because it waited until it was of no more use
    started: bool = True  # false if it never had a flow. A released event does not say
    said: bool = False  # it had a result, which the next run is shown
    saw: str | None = None  # the address that a watch looked at, which may have been changed since
    unread: bool = False  # it could not be read
    in_vain: bool = False  # it had changed, and the role that was called had nothing to say
    costly: bool = False  # that keeps happening, and he is to learn of it
    origin: Origin | None = None  # where he is told of either


class Look(Record, frozen=True, omit_defaults=True):
    """What a watch found. `page` is the hash of the text to compare with next time."""

    nothing: bool
    page: str = ""
    failure: str = ""
    notice: str = ""
    url: str = ""
    old: str = ""
    new: str = ""


class JobSkipped(Body, frozen=True):
    """`count` slots, of which `scheduled_for` is the last, started no flow."""

    TYPE = "job.skipped"
    job: str
    title: str
    scheduled_for: datetime
    cause: SkipCause
    count: int = 1
    lacks: tuple[Need, ...] = ()
    alert: bool = False
    manual: bool = False


class Run(msgspec.Struct):
    scheduled_for: datetime
    status: RunStatus
    flow: str | None = None
    reason: str = ""
    cause: SkipCause | None = None
    lacks: tuple[Need, ...] = ()
    count: int = 1
    manual: bool = False
    late: bool = False
    resumed: bool = False
    dropped: bool = False


class Job(msgspec.Struct):
    """`next_run` is in the job's zone, and null if it is disabled or has no run left."""

    id: str
    name: str
    agent: str
    task: str
    cron: str | None
    every: int | None
    at: datetime | None
    tz: str
    enabled: bool
    order: str | None
    params: dict[str, str]
    next_run: datetime | None
    last_run: Run | None
    lacks: tuple[Need, ...] = ()  # inputs without which its next run will be skipped
    created: bool = False  # by this request
    silent: bool = False
    remind: bool = False
    watch: str | None = None
    alert: Alert | None = None


class Change(Request, frozen=True, kw_only=True):
    """`every` is such as 10m. `at` is a time, or a delay such as 20m. `to` is channel:ID."""

    name: Annotated[str, msgspec.Meta(max_length=200)] | None = None
    cron: Name | None = None
    every: Name | None = None
    at: Name | None = None
    tz: Name | None = None
    to: Name | None = None
    origin: Origin | None = None
    catch_up: Minutes | None = None
    enabled: bool | None = None
    silent: bool | None = None
    watch: Address | None = None
    anchor: Annotated[datetime, msgspec.Meta(tz=True)] | None = None  # for `every`; without it, now
    by: Name = CHAIRMAN


class AddJob(Change, frozen=True, kw_only=True):
    agent: Name
    task: JobTask
    seed: bool = False  # not added if it was ever there, so that what he changed or removed stays so
    remind: bool = False  # `task` is said to him as it is, and `agent` does nothing
    alert: Alert | None = None  # it takes no times, and code words its `task`


class EditJob(Change, frozen=True, kw_only=True):
    id: Name
    agent: Name | None = None
    task: JobTask | None = None


class JobCommand(Request, frozen=True, kw_only=True):
    id: Name
    by: Name = CHAIRMAN


class RemoveJob(JobCommand, frozen=True, kw_only=True):
    pass


class RunJob(JobCommand, frozen=True, kw_only=True):
    pass


class ListJobs(Request, frozen=True, kw_only=True):
    pass


class ListRuns(Request, frozen=True, kw_only=True):
    id: Name
    limit: Annotated[int, msgspec.Meta(ge=1, le=200)] = 50


class Jobs(Record, frozen=True):
    jobs: list[Job]


class Runs(Record, frozen=True):
    runs: list[Run]
