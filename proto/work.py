"""What a role is handed, and what the chairman is handed."""

import hashlib
from typing import Any

import msgspec

from proto.base import Record
from proto.modes import Mode, mode_of, trial_causes
from proto.plan import ApprovalKind, FileRef, TaskKind


class Feedback(Record, frozen=True):
    """Why work is done again: what a reviewer or the chairman asked of a role."""

    author: str
    role: str
    notes: tuple[str, ...]


class Assignment(Record, frozen=True):
    task: str
    role: str
    kind: TaskKind
    step: str
    text: str
    inputs: tuple[str, ...] = ()  # tasks whose output this one is given
    previous: str | None = None  # the last finished attempt at the same step
    feedback: tuple[Feedback, ...] = ()
    overtaken: tuple[str, ...] = ()  # work that built on `previous`, which the feedback may speak of
    guidance: tuple[str, ...] = ()  # the chairman's notes for the whole flow
    asked_by: str | None = None  # for a question, the task that waits for the answer
    conversation: str | None = None  # its turns run one at a time, and are never paused


class Output(Record, frozen=True):
    """What a task produced. `type` is a deliverable's name, `answer`, or the tool of a call."""

    task: str
    type: str
    content: dict[str, Any]

    @property
    def gist(self) -> str:
        """A deliverable's summary, or an answer's text."""
        return str(self.content.get("summary") or self.content.get("text") or "")


class Usage(Record, frozen=True, omit_defaults=False):
    calls: int = 0
    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    micro_usd: int = 0  # millionths of a US dollar, at the prices of the time
    unpriced: int = 0  # calls whose model has no known price. 0.1.0 booked no money for them
    estimated: int = 0  # calls that the server gave no count of

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        """Numbers add up. Of a field that is no number, the later value that is set counts."""
        pairs = zip(msgspec.structs.astuple(self), msgspec.structs.astuple(other), strict=True)
        return type(self)(*(a + b if {type(a), type(b)} <= {int, float} else b or a for a, b in pairs))


class PacketReview(Record, frozen=True, omit_defaults=False):
    title: str
    task: str
    verdict: str
    summary: str
    findings: tuple[str, ...]
    advice: str | None = None  # to the chairman: approve, revise or reject
    unsupported: tuple[str, ...] = ()  # its figures that could not be checked
    disputed: tuple[str, ...] = ()  # those that contradict their measure, each with the right value
    sources: dict[str, Any] = msgspec.field(default_factory=dict)  # of the others
    pictures_unseen: tuple[str, ...] = ()  # those of the work that its model was not shown


class Packet(Record, frozen=True, omit_defaults=False):
    """The Final_Decision_Packet. Code assembles it from the log; no model writes it."""

    title: str
    kind: ApprovalKind
    rehearsal: bool
    params: dict[str, str]
    files: dict[str, FileRef]
    sections: dict[str, dict[str, Any]]  # name -> the output of a step
    types: dict[str, str]  # name -> that output's type
    reviews: tuple[PacketReview, ...]
    revisions: tuple[Feedback, ...]
    usage: Usage
    unreviewed: tuple[str, ...] = ()  # sections that a model wrote and no review covered
    blocks: tuple[str, ...] = ()  # objections that stopped the flow until the chairman resumed it
    is_request: bool = False  # a role asked for it in mid-task
    connector: str | None = None  # where it is sent if he approves; with none, it is handed to him
    trial: bool = False  # which is why there is none
    raised_from: ApprovalKind | None = None  # the order's kind, if the work calls for a graver one
    follows: tuple[str, ...] = ()  # approvals of this kind that the flow has already sent out

    @property
    def mode(self) -> Mode:
        return mode_of(self.rehearsal, self.trial, self.params, self.files)

    def section(self, kind: str) -> dict[str, Any] | None:
        return next((self.sections[name] for name, each in self.types.items() if each == kind), None)

    # Released: the quant team's rule stays here because `Client` offers it, as does `on_paper` in `--json`.
    @property
    def goes_on_paper(self) -> bool:
        """Only a strategy for today, on daily bars of an instrument whose prices can be fetched."""
        prices = self.section("price_stats") or {}
        current = self.mode != "trial" and not trial_causes(self.params, self.files)
        can_follow = bool(prices.get("can_follow")) and self.section("backtest") is not None
        return current and can_follow and self.kind == "strategy_execution"

    def encode(self) -> bytes:
        """The bytes of a new packet. For a stored one, use `packet_bytes`: this class may have grown."""
        return packet_bytes(msgspec.json.decode(msgspec.json.encode(self)))

    def hash(self) -> str:
        return packet_hash(self.encode())


def packet_bytes(stored: dict[str, Any]) -> bytes:
    """What an approval binds to, and a connector is sent: the packet's stored JSON with its keys sorted."""
    return msgspec.json.encode(stored, order="sorted")


def packet_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
