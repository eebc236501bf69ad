"""The kinds of notice. Every string is plain text, and much of it was written by a model."""

from dataclasses import dataclass
from typing import Literal

from kingclaw.channels.chat.actions import ChatReply, Choice
from kingclaw.company.schema import CEO
from kingclaw.lib.parts import Document
from kingclaw.present.brief import Draft
from kingclaw.present.outputs import Picture
from proto.attachments import Attachment
from proto.plan import Origin
from proto.views import Approval, Flow

Tone = Literal["info", "good", "warning", "bad", "quiet"]


@dataclass(frozen=True, kw_only=True)
class Notice:
    """It goes to its conversation in the medium that has that conversation, and otherwise to its place."""

    key: str  # the same whenever it is made again. Outboxes store it, so a released one never changes
    place: str | None = None  # one of the company's channels
    origin: Origin | None = None  # the conversation that it belongs to, and the message that it answers
    keeps_place: bool = False  # it goes to its conversation only in a medium that has no channels
    due: bool = True  # false once its matter has passed, when it is not worth a new post
    role: str = CEO  # who speaks
    flow: Flow | None = None
    title: str = ""
    text: str = ""
    detail: str = ""  # a failure in a provider's or a tool's own words, which are kept apart from `text`
    tone: Tone = "info"
    urgent: bool = False  # it calls him
    timed: bool = False  # he chose its moment, as with a reminder, so quiet hours let it through
    choices: tuple[Choice, ...] = ()
    files: tuple[Attachment, ...] = ()  # of the work that it shows


@dataclass(frozen=True, kw_only=True)
class Line(Notice):
    """`text` alone, as one plain line with no card around it and no role's name above it."""


@dataclass(frozen=True, kw_only=True)
class ChatAnswer(Notice):
    """Part of a conversation."""

    reply: ChatReply
    about: str | None = None  # the flow that a reply to it would be about


@dataclass(frozen=True, kw_only=True)
class Started(Notice):
    """Work has begun. For a medium that cannot keep a `Progress` card."""

    flow: Flow


@dataclass(frozen=True, kw_only=True)
class Waiting(Notice):
    """The flow needs him, and `text` is its status. The card that asks is in the channel `asked_in`."""

    flow: Flow
    asked_in: str


@dataclass(frozen=True, kw_only=True)
class ActionOutcome(Notice):
    approval: Approval  # as it is now


@dataclass(frozen=True, kw_only=True)
class WorkReport(Notice):
    """Finished work, or minutes. `text` closes it."""

    flow: Flow
    document: Document
    picture: Picture | None = None
    charts: tuple[str, ...] = ()  # the hashes of PNGs
    retold: bool = False  # the CEO is about to tell him of it, and one notification is enough


@dataclass(frozen=True, kw_only=True)
class DailySummary(Notice):
    flow: Flow
    document: Document
    whole: Document  # with nothing shortened, and errors in their own words
    abridged: bool = False  # `document` leaves some of that out


@dataclass(frozen=True, kw_only=True)
class Card(Notice):
    """Shows where a matter stands now. It replaces what is shown under its key, even if it is not due."""

    flow: Flow
    state: str
    mark: str = ""  # the sign of how it was settled
    afresh: bool = False  # it is to be a new post, and the old one is left as it is


@dataclass(frozen=True, kw_only=True)
class Progress(Card):
    """The flow's steps. `text` is why it ended, where that needs saying."""

    cost: str


@dataclass(frozen=True, kw_only=True)
class PacketCard(Card):
    """`text` asks for his approval, and `brief` is for the medium to fit to its card."""

    approval: Approval
    kind: str
    brief: Draft
    whole: Document
    picture: Picture | None


@dataclass(frozen=True, kw_only=True)
class EscalationCard(Card):
    """`text` is why the flow cannot go on."""

    note: str = ""  # with which he resumed it


@dataclass(frozen=True, kw_only=True)
class ActionCard(Card):
    """An attempt at an action failed, or its outcome is unknown."""

    approval: Approval
    kind: str
