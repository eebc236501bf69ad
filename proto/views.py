"""What readers get: the `--json` of the command line, and the results of `kingclaw.Client`."""

from datetime import datetime
from typing import Any, Literal

import msgspec

from proto.actions import TROUBLE, ActionStatus
from proto.flow_events import Decision, EndStatus, EscalationCause
from proto.modes import Mode, trial_causes
from proto.plan import CHAT, ApprovalKind, FileRef, Origin, StepKind, TaskKind, Unattended
from proto.task_events import FailureCode, ToolCall
from proto.work import Output, Packet, Usage

FlowStatus = Literal["running", "awaiting_approval", "escalated", "damaged", EndStatus]
OPEN = ("running", "awaiting_approval", "escalated", "damaged")
TaskStatus = Literal["queued", "running", "waiting", "completed", "failed", "cancelled"]
StepStatus = Literal["pending", TaskStatus, "awaiting_approval", "rejected", "skipped"]
ApprovalStatus = Literal["pending", Decision, "superseded", "cancelled"]


class Step(msgspec.Struct):
    id: str
    title: str
    kind: StepKind
    role: str
    status: StepStatus = "pending"
    attempt: int = 0
    task: str | None = None


class Task(msgspec.Struct):
    id: str
    flow: str
    step: str
    role: str
    kind: TaskKind
    created_at: datetime
    status: TaskStatus = "queued"
    asked_by: str | None = None
    ended_at: datetime | None = None
    error: str | None = None
    error_code: FailureCode | None = None
    usage: Usage = Usage()


class Approval(msgspec.Struct):
    id: str
    flow: str
    step: str
    kind: Literal[ApprovalKind, "unknown"]  # unknown if its request cannot be read
    title: str
    hash: str
    rehearsal: bool
    requested_at: datetime
    status: ApprovalStatus = "pending"
    decided_at: datetime | None = None
    by: str | None = None
    note: str = ""
    restored_from: datetime | None = None  # a backup's time: it may have been decided and acted on since
    asked_by: str | None = None  # the task that waits for it
    connector: str | None = None
    trial: bool = False
    on_paper: bool = False  # once approved
    action: ActionStatus | None = None
    attempts: int = 0
    detail: str = ""  # what the connector said, or why the check refused it
    dismissed: bool = False
    checked: bool = False  # a team's check comes before its action, which is never retried
    can_revise: bool = True

    @property
    def in_trouble(self) -> bool:
        """Its action failed or is unknown, and he has yet to retry or dismiss it."""
        return self.action in TROUBLE and not self.dismissed


class Escalation(msgspec.Struct):
    step: str
    cause: EscalationCause
    reason: str


class Flow(msgspec.Struct):
    id: str
    order: str
    title: str
    status: FlowStatus
    rehearsal: bool
    params: dict[str, str]
    files: dict[str, FileRef]
    created_at: datetime
    updated_at: datetime
    steps: list[Step]
    tasks: list[Task] = []
    approvals: list[Approval] = []
    packet: Packet | None = None  # null again while a packet that was sent back is being revised
    escalation: Escalation | None = None
    reason: str = ""  # why it ended, where that needs saying
    result: Output | None = None
    usage: Usage = Usage()
    origin: Origin | None = None
    root: str | None = None
    said: str = ""  # in a turn of a conversation, the chairman's words
    heard: tuple[str, ...] = ()  # those of them that were transcribed from his voice notes
    unattended: Unattended | None = None
    failed: bool = False
    restored_from: datetime | None = None
    trial: bool = False
    other_packets: dict[str, Packet] = {}  # by approval, if more than the last one is pending
    mode: Mode = "live"
    damage: str = ""  # why one of its events cannot be read; the rest of this view may then be incomplete
    replaces: str | None = None  # the turn of this message before he edited it, or added to it
    direct: bool = False  # its result goes to the chairman with no turn of the CEO's

    @property
    def is_turn(self) -> bool:
        return self.order == CHAT

    def is_peer_of(self, other: "Flow") -> bool:
        """In the same mode, and on the present day's own data, so that its work can stand for the other's."""
        return self.mode == other.mode and not trial_causes(self.params, self.files)

    @property
    def pending(self) -> list[Approval]:
        return [approval for approval in self.approvals if approval.status == "pending"]

    @property
    def is_open(self) -> bool:
        return self.status in OPEN

    @property
    def reports_back(self) -> bool:
        """Whether the CEO is to read its result. He has nothing to add to what the chairman decided."""
        return (
            self.status == "completed"
            and bool(self.root)
            and not self.is_turn
            and not self.packet
            and not self.direct
            and bool(self.result)
        )


class Message(msgspec.Struct, omit_defaults=True):
    role: Literal["system", "user", "assistant", "tool"]
    content: str
    calls: tuple[ToolCall, ...] = ()
    call_id: str | None = None
    replaces: bool = False  # from here on, the model saw this in place of the earlier result of that call


class Transcript(Task):
    """A task with all that its model saw and said."""

    tools: list[dict[str, Any]] = []
    messages: list[Message] = []
    output: Output | None = None
