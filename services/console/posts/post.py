"""One message or notice, in the form in which it is stored. No I/O."""

from typing import Any

import msgspec
from msgspec.structs import replace

from kingclaw.channels.chat.actions import ChatReply, Choice
from kingclaw.channels.notices import kinds
from kingclaw.lib.parts import Bullets, Code, Document, Fact, Paragraph, Part, Section, Table
from kingclaw.present.outputs import Picture
from proto.attachments import Attachment
from proto.plan import FileRef

# A part is stored with its index here, since `erase` could take a name for text. Add at the end.
_PARTS: tuple[Any, ...] = (Paragraph, Fact, Bullets, Table, Code)
_Sections = list[tuple[str, list[tuple[int, Any]]]]


class Post(msgspec.Struct, frozen=True, omit_defaults=True):
    role: str = ""  # who speaks; nobody if it is the chairman
    title: str = ""
    text: str = ""
    spoken: bool = False  # `text` may be Markdown
    tone: str = ""  # a notice has one, and a reply none
    state: str = ""  # of a card's matter
    steps: tuple[int, int] | None = None  # done, of all
    cost: str = ""
    packed: list[Any] | None = None  # see `document`
    to_copy: str = ""
    detail: str = ""
    picture: Picture | None = None
    charts: tuple[str, ...] = ()
    files: tuple[Attachment, ...] = ()
    uploads: tuple[FileRef, ...] = ()
    choices: tuple[Choice, ...] = ()
    flow: str | None = None  # that it is about
    approval: str | None = None
    unsent: bool = False  # the company has not confirmed that it has his message

    @property
    def document(self) -> Document | None:
        if self.packed is None:
            return None
        whole = Document(*self.packed)
        sections, appendix = (_unpacked(each) for each in (self.packed[2], self.packed[6]))
        return whole._replace(sections=sections, appendix=tuple(appendix))

    @property
    def heading(self) -> str:
        return self.title or (self.packed[0] if self.packed else "")

    @property
    def gist(self) -> str:
        """The first words of its document, or else its own."""
        document = self.document
        parts = (part for section in (document.sections if document else ()) for part in section.parts)
        return next((part.text for part in parts if isinstance(part, Paragraph)), self.text)


def post_of_reply(reply: ChatReply, flow: str | None = None) -> Post:
    return Post(
        role=reply.role,
        text=reply.text,
        spoken=reply.spoken,
        packed=_packed(reply.document),
        to_copy=reply.to_copy,
        detail=reply.detail,
        files=reply.files,
        choices=reply.choices,
        flow=flow,
    )


def post_of_notice(notice: kinds.Notice) -> Post:
    work = notice.flow.id if notice.flow and not notice.flow.is_turn else None
    if isinstance(notice, kinds.ChatAnswer):
        return post_of_reply(notice.reply, notice.about or work)
    post = Post(
        role=notice.role,
        title=notice.title,
        text=notice.text,
        tone=notice.tone,
        state=notice.state if isinstance(notice, kinds.Card) else "",
        detail=notice.detail,
        files=notice.files,
        choices=notice.choices,
        flow=work,
    )
    match notice:
        case kinds.WorkReport(document=document, picture=picture, charts=charts):
            return replace(post, packed=_packed(document), picture=picture, charts=charts)
        case kinds.DailySummary(whole=whole):
            return replace(post, packed=_packed(whole))
        case kinds.Progress(flow=flow, cost=cost):
            steps = [step for step in flow.steps if step.status != "skipped"]
            done = sum(step.status == "completed" for step in steps)
            return replace(post, steps=(done, len(steps)), cost=cost)
        case kinds.PacketCard(approval=approval):  # he decides on the page that shows all of it
            text = notice.text if notice.urgent else approval.note
            return replace(post, text=text, approval=approval.id, choices=(), files=())
        case kinds.EscalationCard(note=note) if note:
            return replace(post, text=f"{notice.text}\n\n{note}")
    return post


def _packed(document: Document | None) -> list[Any] | None:
    if document is None:
        return None
    sections, appendix = (
        [(heading, [(_PARTS.index(type(part)), part) for part in parts]) for heading, parts in each]
        for each in (document.sections, document.appendix)
    )
    return [*document[:2], sections, *document[3:6], appendix]


def _unpacked(sections: _Sections) -> list[Section]:
    def part(kind: int, fields: Any) -> Part:
        made: Part = _PARTS[kind](*fields)
        return made

    return [Section(heading, [part(*each) for each in parts]) for heading, parts in sections]
