"""A plan is an order as one flow runs it: placeholders filled, discussions and review gates made steps."""

from typing import Annotated, Any, Literal

import msgspec

from proto.base import Record

TaskKind = Literal["spawn", "review", "send", "call"]
StepKind = Literal[TaskKind, "approve"]
ApprovalKind = Literal[
    "deployment",
    "schema_change",
    "ad_release",
    "outward_message",
    "payment",
    "strategy_execution",
    "order_ticket",
]
# These need a team's check even in a flow that was planned while no team had one.
ALWAYS_CHECKED: tuple[ApprovalKind, ...] = ("order_ticket",)

CHAIRMAN = "chairman"
CHAT = "chat"  # the `order` of a flow that is one turn of a conversation
# How a flow's `files` begin the keys of what he attached: with this message, or earlier in the conversation.
ATTACHED, EARLIER = "attached/", "earlier/"
DATA = "data"  # the key of the file that a flow works on, which only its team's tools read
SPOKEN = "spoken"  # the `source` of a voice note that is his own words, and so is no material
AS_OF = "as_of"  # the parameter that makes a flow work as if a past day were today


class Origin(Record, frozen=True):
    """Where the chairman asked, and so where the answer goes. Both are the front end's own names."""

    conversation: Annotated[str, msgspec.Meta(min_length=1, max_length=200)]
    message: Annotated[str, msgspec.Meta(max_length=200)] | None = None


class Unattended(Record, frozen=True):
    """Marks work that nobody asked for just now: a job's run, or an order that another flow set off."""

    job: Annotated[str, msgspec.Meta(max_length=200)] | None = None
    trigger: Annotated[str, msgspec.Meta(max_length=200)] | None = None  # that other flow
    title: Annotated[str, msgspec.Meta(max_length=200)] = ""
    quiet: bool = False  # it failed last time too, so a failure ends it without calling the chairman again
    silent: bool = False  # its work is not posted. A failure or an approval still calls him
    in_chat: bool = False  # he asked for the job in the conversation of its origin, and is told only there
    watch: Annotated[str, msgspec.Meta(max_length=2000)] | None = None  # a page that must have changed first


class FileRef(Record, frozen=True):
    """A file stored in the log under the SHA-256 of its content."""

    name: str
    hash: str
    generated: bool = False  # a made-up sample, which is labelled wherever it is shown
    source: str | None = None  # who supplied it, if a tool fetched it
    adjusted: str | None = None  # what its prices are already adjusted for
    metadata: str | None = None  # the hash of what its source said beside it, for the team that fetched it


class EndWhen(Record, frozen=True):
    """End the flow when `field` of the output of `step` equals a value."""

    step: str
    field: str
    equals: str | bool | int
    reason: str


class BackWhen(Record, frozen=True):
    """Send `step` back, as a reviewer would, if `field` of the output lists any findings."""

    field: str
    step: str


class Raise(Record, frozen=True):
    """An approval of `kind` becomes one of `to` if work in its packet has this value in `field`."""

    kind: ApprovalKind
    to: ApprovalKind
    field: str
    equals: str | None = None  # None for any value that is not empty

    def holds_for(self, content: dict[str, Any]) -> bool:
        return (
            bool(content.get(self.field)) if self.equals is None else content.get(self.field) == self.equals
        )


class Approve(Record, frozen=True):
    kind: ApprovalKind
    packet: dict[str, str]  # section name -> step
    revise: str  # the step that works again when the chairman sends the packet back; empty if none can
    raises: tuple[Raise, ...] = ()
    sent_by_team: str = ""  # the section that goes to its own `destination`, if the kind has no connector


class Step(Record, frozen=True):
    id: str
    kind: StepKind
    title: str
    role: str
    task: str = ""
    after: tuple[str, ...] = ()
    deliverable: str | None = None
    reviews: tuple[str, ...] = ()
    tool: str | None = None
    arguments: dict[str, Any] | None = None
    end_when: EndWhen | None = None
    approve: Approve | None = None
    subject: str | None = None  # the role that this copy of a `for_each` step is for
    filled: dict[str, Any] | None = None  # the trigger's deliverable, which stands for the first attempt
    sealed: bool = False  # no model is ever shown its output
    back_when: BackWhen | None = None

    @property
    def judges(self) -> tuple[str, ...]:
        """The steps that it can send back."""
        return (self.back_when.step,) if self.back_when else self.reviews


class Discussion(Record, frozen=True):
    id: str
    topic: str
    turns: tuple[str, ...]
    conclusion: str


def gate_of(step_id: str) -> str:
    """The id of the review that is added after a step with a gated deliverable."""
    return f"{step_id}.review"


class Plan(Record, frozen=True):
    """Each step comes after all that it waits for.

    It holds every rule that a team gave it, so a flow keeps them whatever becomes of that team.
    """

    order: str
    title: str
    steps: tuple[Step, ...]
    result: str  # the step whose output is the flow's result; empty if it has none
    max_revisions: int
    discussions: tuple[Discussion, ...] = ()
    dated_by: str | None = None  # `step.field`: the date that the flow's conclusion rests on
    direct: bool = False  # though the CEO handed it out, its result goes to the chairman as it is
    checked: tuple[str, ...] = ()  # further kinds of approval whose actions a team checks first

    def checks(self, kind: str) -> bool:
        return kind in ALWAYS_CHECKED or kind in self.checked

    def step(self, step_id: str) -> Step:
        return next(step for step in self.steps if step.id == step_id)

    def is_gated(self, step_id: str) -> bool:
        return any(step.id == gate_of(step_id) for step in self.steps)

    def upstream(self, step_id: str) -> list[Step]:
        """All that a step waits for, directly or not, in plan order."""
        wanted = set(self.step(step_id).after)
        for step in reversed(self.steps):
            if step.id in wanted:
                wanted.update(step.after)
        return [step for step in self.steps if step.id in wanted]

    def with_downstream(self, step_ids: list[str]) -> list[str]:
        """These steps and all that waits for them, in plan order."""
        reached = set(step_ids)
        for step in self.steps:
            if reached.intersection(step.after):
                reached.add(step.id)
        return [step.id for step in self.steps if step.id in reached]
