"""The events of a flow's stream. Only the CEO service writes them."""

from datetime import date, datetime
from typing import ClassVar, Literal

import msgspec

from proto import upcasters
from proto.actions import Outcome, Reply
from proto.events import Body, Upcaster
from proto.modes import Mode, mode_of
from proto.plan import AS_OF, FileRef, Origin, Plan, Unattended
from proto.work import Assignment, Feedback, Output, Packet

Decision = Literal["approved", "revised", "rejected"]
EndStatus = Literal["completed", "rejected", "superseded", "cancelled"]
EscalationCause = Literal["failed", "blocked", "revisions", "erased"]


class FlowStarted(Body, frozen=True):
    TYPE = "flow.started"
    SCHEMA_VERSION = 2
    UPCASTERS: ClassVar[dict[int, Upcaster]] = {1: upcasters.flow_started_1}
    flow: str
    plan: Plan
    params: dict[str, str]
    files: dict[str, FileRef]
    rehearsal: bool
    about: str | None = None  # another flow that a send asks about
    inputs: tuple[str, ...] = ()  # flows whose results this one is given
    origin: Origin | None = None
    root: str | None = None  # for work that the CEO handed out, the turn that began it all
    quote: str = ""  # the post that the chairman replied to
    unattended: Unattended | None = None
    connectors: dict[str, str] = msgspec.field(default_factory=dict)  # where each route led at the start
    draws_on_trial: bool = False
    replaces: str | None = None  # the turn of this message before he edited it, or added to it
    roles_as_of: int = 0  # the position in the log of his last change to a role before it began

    @property
    def mode(self) -> Mode:
        return mode_of(self.rehearsal, self.draws_on_trial, self.params, self.files)

    @property
    def trial(self) -> bool:
        """Anything but live."""
        return self.mode != "live"

    @property
    def as_of(self) -> date | None:
        return date.fromisoformat(self.params[AS_OF]) if AS_OF in self.params else None


class StepStarted(Body, frozen=True):
    TYPE = "step.started"
    assignment: Assignment


class StepCompleted(Body, frozen=True):
    TYPE = "step.completed"
    step: str
    task: str


class StepFailed(Body, frozen=True):
    TYPE = "step.failed"
    step: str
    task: str
    reason: str


class StepWithdrawn(Body, frozen=True):
    """The task, and any question that it waits on, may do nothing more. With no step, all of the flow's."""

    TYPE = "step.withdrawn"
    step: str
    task: str


class StepsReset(Body, frozen=True):
    """These steps run again. With feedback it is a revision; without, a plain retry."""

    TYPE = "step.reset"
    steps: tuple[str, ...]
    feedback: Feedback | None = None
    continues: bool = False  # the same revision as the reset before it, for a further author


class DiscussionConcluded(Body, frozen=True):
    TYPE = "discussion.concluded"
    discussion: str
    topic: str
    turns: tuple[str, ...]  # the task of each turn
    conclusion: str


class ApprovalRequested(Body, frozen=True):
    TYPE = "approval.requested"
    approval: str
    step: str
    packet: Packet
    hash: str
    asked_by: str | None = None  # the task that waits for it, if it is no step of the order
    checked: bool = False  # a team's check comes between his approval and the action, which is never retried
    can_revise: bool = True  # false if no role wrote any of it


class ApprovalDecided(Body, frozen=True):
    TYPE = "approval.decided"
    approval: str
    decision: Decision
    hash: str
    by: str
    note: str = ""


class ApprovalWithdrawn(Body, frozen=True):
    TYPE = "approval.withdrawn"
    approval: str
    status: Literal["superseded", "cancelled"]


class ApprovalHandedOver(Body, frozen=True):
    """Approved with no connector for its kind: the chairman has the packet and nothing was executed.

    A checked action is handed over later, by an `ActionEnded`.
    """

    TYPE = "approval.handed_over"
    approval: str


class ActionDue(Body, frozen=True):
    """One attempt may be made."""

    TYPE = "action.due"
    approval: str
    retried_by: str | None = None


class ActionAttempted(Body, frozen=True):
    """Committed before the connector is called."""

    TYPE = "action.attempted"
    approval: str
    attempt: int
    connector: str


class ActionEnded(Body, frozen=True):
    TYPE = "action.ended"
    approval: str
    attempt: int
    outcome: Outcome
    detail: str = ""


class ActionDismissed(Body, frozen=True):
    """The chairman wants no retry of an action that failed or is unknown."""

    TYPE = "action.dismissed"
    approval: str
    by: str


class ActionAnswered(Body, frozen=True):
    """Wakes the task that asked for an action."""

    TYPE = "action.answered"
    task: str
    reply: Reply
    note: str = ""
    author: str | None = None  # of the note
    detail: str = ""  # what the connector said


class FlowEscalated(Body, frozen=True):
    TYPE = "flow.escalated"
    step: str
    cause: EscalationCause
    reason: str


class FlowResumed(Body, frozen=True):
    TYPE = "flow.resumed"
    by: str
    note: str = ""


class FlowSteered(Body, frozen=True):
    """The chairman's own words, which every task that starts from now on is shown."""

    TYPE = "flow.steered"
    by: str
    note: str
    redone: tuple[str, ...] = ()  # steps that had begun, and start again
    ahead: tuple[str, ...] = ()  # steps that had yet to begin
    turns: tuple[str, ...] = ()  # where he said it, if a role passed it on


class FilesAdded(Body, frozen=True):
    """They came with a decision, and are among the flow's attached files from now on."""

    TYPE = "flow.files_added"
    files: dict[str, FileRef]
    readers: tuple[str, ...] = ()  # the roles that had yet to work


class FlowRestored(Body, frozen=True):
    """The flow was open in a backup that has been restored. What it did after `backup_at` is unknown."""

    TYPE = "flow.restored"
    backup_at: datetime


class FlowErased(Body, frozen=True):
    """The owner has erased words from the open flow. Whoever decides from an older state finds a conflict."""

    TYPE = "flow.erased"


class FlowEnded(Body, frozen=True):
    TYPE = "flow.ended"
    status: EndStatus
    reason: str = ""
    by: str | None = None
    result: Output | None = None
    failed: bool = False  # the work went wrong, and nobody put it right
    damaged: bool = False  # it was ended with an event that could not be read
    dropped: bool = False  # it waited until it was of no more use
    quiet: bool = False  # and he is not told so
