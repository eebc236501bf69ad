"""Types of output: what a role hands in, or a `call` step's tool returns, and how the core treats each."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import date
from typing import Any, Literal, NamedTuple, get_args, get_origin
from uuid import UUID

import msgspec

from kingclaw.company.teams import Extension
from kingclaw.errors import BadInput
from kingclaw.lib.figures.material import ATTACHED, FigureFields
from kingclaw.lib.parts import Fact, Part, Section
from kingclaw.lib.words import Words
from proto.deliverables import CONSOLIDATES, Deliverable
from proto.plan import Raise
from proto.task_events import ToolReturned
from proto.views import Flow
from proto.work import Packet

Content = dict[str, Any]
_RESERVED_FIELDS = set(ATTACHED)
# Why a task made no image. `not_served` is an endpoint that lacks the path or the model.
NoImage = Literal[
    "not_tried",
    "rehearsal",
    "no_endpoint",
    "misconfigured",
    "not_served",
    "key",
    "quota",
    "unsafe",
    "refused",
    "failed",
    "limit",
]


class Drawing(NamedTuple):
    """An output's picture. `field` holds the hash of stored data, which `draw` turns into a PNG."""

    field: str
    draw: Callable[..., bytes]
    caption: str = ""  # a key of the team's words
    takes_words: bool = False  # `draw` is also given the words, to label it in his language


class Conclusion(NamedTuple):
    text: str
    against: bool = False  # it speaks against approving
    doubtful: bool = False  # it gives him cause to hesitate


class Highlights(NamedTuple):
    """What opens a packet's card. Code writes it from an output's fields, with none of a model's prose."""

    conclusions: Sequence[Conclusion] = ()
    results: Sequence[Fact] = ()
    extras: Sequence[Fact] = ()  # shown after its results, but a full card gives them up before any warning


@dataclass(frozen=True)
class OutputType(Extension):
    """Its name is that of a deliverable, or of a tool."""

    NAMESPACE = "type of output"
    _: KW_ONLY
    # The card: the whole of it, or else the short view in a packet. Without one, every field is listed.
    show: Callable[[Content, Words, bool], list[Part]] | None = None
    warnings: Callable[[Content, Words, date], list[str]] | None = None  # given the flow's today
    highlights: Callable[[Content, Words], Highlights] | None = None
    # In place of `show` in a whole packet, for a section that draws on the others.
    in_packet: Callable[[Content, Words, Packet], list[Part]] | None = None
    # Long lists, which only an attached file has, at its end.
    appendix: Callable[[Content, Words], list[Section]] | None = None
    exact: tuple[str, ...] = ()  # fields that he approves word for word, which a card never shortens
    drawing: Drawing | None = None
    measured: bool = False  # its heading says that code computed the figures
    verbatim: bool = False  # its tool's arguments are code, in which `{=…}` is no reference
    prose: bool = False  # people read its tool's arguments, so Simplified Chinese in them is put right
    private: bool = False  # in a flow that calls its tool, a role opens only addresses that it was given
    sealed: bool = False  # a tool's result that no model is ever shown
    # Of a sealed result: those of its warnings that draw on nothing secret, which a role may pass on.
    unsealed_warnings: Callable[[Content, Words], list[str]] | None = None
    # Of a tool that reads a flow's data: the only fields shown to a task from which that data is withheld.
    when_withheld: tuple[str, ...] | None = None
    memory_entry: Callable[[Flow], str] | None = None  # the id of an entry that holds its latest summary

    def __post_init__(self) -> None:
        if self.sealed and self.memory_entry:
            raise BadInput(f"{self.name} cannot be both sealed and kept in memory, which models read")


class Submission(NamedTuple):
    deliverable: Any  # an instance of the type's schema
    results: Sequence[tuple[UUID, ToolReturned]]  # of the task's tool calls, each with the id of its event
    role: str = ""  # its author
    earlier: Mapping[str, Content] = {}  # the work that the task was given: the latest of each type
    no_image: str | None = None  # one of `NoImage`. Empty if it made one, and None if its role cannot


class CheckTool(NamedTuple):
    """A tool that is run on these fields of a deliverable, and whose result is attached to it.

    A result with a `problem` goes back to the author, who may hand in the same fields again as they are.
    """

    tool: str
    fields: tuple[str, ...]


@dataclass(frozen=True)
class DeliverableType(OutputType):
    schema: type[Deliverable]
    _: KW_ONLY
    gated: bool = False  # it passes review before it moves on, however the work was started
    # Pure. It raises BadInput with what the author must put right, or returns fields to attach.
    check: Callable[[Submission], Content | None] | None = None
    check_tool: CheckTool | None = None
    figures: FigureFields | None = None  # if given, its figures are traced to tool results
    cites: bool = False  # as under a report, code lists the stories and pages that it draws on
    raises: tuple[Raise, ...] = ()
    headline: str | None = None  # the field under which the State Diff lists it, once it has passed review
    to_copy: str | None = None  # a text field that he is sent on its own once he approves it, ready to copy
    copies: Callable[[Content], Sequence[str]] | None = None  # such fields, if they depend on the content

    def __post_init__(self) -> None:
        if self.sealed and self.name not in CONSOLIDATES:
            raise BadInput(f"{self.name} cannot be sealed: a model writes it, and a reviewer must read it")
        if not issubclass(self.schema, Deliverable):
            raise BadInput(f"the schema of {self.name} must be a subclass of Deliverable")
        if self.to_copy and self.to_copy not in self.schema.__struct_fields__:
            raise BadInput(f"{self.name} has no field `{self.to_copy}` to copy")
        for name in _RESERVED_FIELDS.intersection(self.schema.__struct_fields__):
            raise BadInput(
                f"the core attaches `{name}` to deliverables, so {self.name} needs another name for it"
            )

    @property
    def choices(self) -> list[str]:
        """The fields whose values are fixed words, which are shown in the chairman's language."""
        return [
            field.name
            for field in msgspec.structs.fields(self.schema)
            if any(get_origin(each) is Literal for each in [field.type, *get_args(field.type)])
        ]
