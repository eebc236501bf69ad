"""What a writer was shown. Nothing else is ever a source, or is quoted to it as the right value."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import msgspec

from kingclaw.lib.figures.facts import Fact, Origin

# What the check attaches to a piece of work.
SOURCES, UNSUPPORTED, DISPUTED = "sources", "unsupported", "disputed"
_OF_FILES = ("charts", "attached_files", "pictures_unseen")
ATTACHED = (SOURCES, UNSUPPORTED, DISPUTED, "consulted", "unseen", "diff", *_OF_FILES)  # by the core, in all


class FigureFields(NamedTuple):
    """The fields of a piece of work, at any depth, that are not checked like the rest."""

    prices: Collection[str] = ()  # each must be a level that a tool gave
    proposals: Collection[str] = ()  # their round numbers are the author's choices
    unread: Collection[str] = ()
    measured: Collection[str] = ()  # code attached them, so they are sources themselves

    def is_proposal(self, path: str) -> bool:
        return any(name in self.proposals for name in path.split("."))


class Result(NamedTuple):
    """What a tool returned or the chairman said. Numbers in its texts count too."""

    origin: Origin
    content: Mapping[str, Any]
    head: str = ""  # what a reference to it starts with
    void: bool = False  # of an attempt that was sent back, so prose must say that it means the earlier one


class Work(NamedTuple):
    """What a role wrote earlier. Only its checked figures count."""

    content: Mapping[str, Any]
    fields: FigureFields = FigureFields()
    head: str = ""
    void: bool = False

    @property
    def sources(self) -> dict[str, Fact]:
        """By the figure's text. Where one text has several, the later ones end in ` #2` and so on."""
        return msgspec.convert(self.content.get(SOURCES, {}), dict[str, Fact])


class Material(msgspec.Struct):
    task: str = ""
    results: list[Result] = []
    works: list[Work] = []
    topics: set[str] = set()  # the labels that are meant when prose names none
