"""What a message, a button or a slash command comes down to, and what is said back."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import msgspec

from kingclaw.company.schema import CEO
from kingclaw.lib.parts import Document
from proto.attachments import Attachment
from proto.plan import CHAIRMAN, FileRef, Origin

Verb = Literal[
    "say",
    "discuss",
    "approve",
    "revise",
    "reject",
    "retry",
    "dismiss",
    "cancel",
    "stop_job",
    "resume",
    "resume_all",
    "pause",
    "unpause",
    "confirm",
    "discard",
    "accept",
    "decline",
    "press",
    "press_ask",
    "press_no",
    "team",
    "remember",
    "forget",
    "beliefs",
    "costs",
    "raise_budget",
    "set_budget",
    "quiet_hours",
    "status",
    "approvals",
    "profile",
    "help",
]


class Action(msgspec.Struct, frozen=True):
    """`target` is an id; for `say` and memory, a role; for `discuss`, teams and roles joined by commas."""

    verb: Verb
    target: str = ""
    text: str = ""
    files: tuple[FileRef, ...] = ()  # of the message that this choice was offered for
    hash: str | None = None  # a decision holds only for the packet with this hash


class Choice(NamedTuple):
    label: str
    action: Action
    takes_note: bool = False  # he is asked for the action's text when he chooses it


class ChatReply(NamedTuple):
    text: str
    choices: tuple[Choice, ...] = ()
    role: str = CEO
    spoken: bool = False  # a model wrote it, so it may be Markdown
    document: Document | None = None
    private: bool = False  # it quotes memory, which is for him alone
    to_copy: str = ""  # follows `text` exactly as it is and on its own, so that he can copy it
    detail: str = ""  # a failure in a provider's or a tool's own words, which are kept apart from `text`
    files: tuple[Attachment, ...] = ()


@dataclass(frozen=True)
class Heard:
    """The circumstances of something that the chairman said or pressed."""

    origin: Origin
    key: str  # the same if it is heard twice
    by: str = CHAIRMAN
    files: dict[str, FileRef] = field(default_factory=dict)
    # If it is a reply to a post of ours:
    flow: str | None = None
    author: str | None = None
    approval: str | None = None
    quote: str = ""
    in_approvals: bool = False
    seen: frozenset[str] | None = None  # the approvals that he had been shown by then; None for all
    replaces: str | None = None  # the turn of this message before he edited it, or added to it
