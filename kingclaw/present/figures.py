"""How the figures that failed their check are marked, in whatever he reads. Each is marked once."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from kingclaw.company.outputs import Content
from kingclaw.lib.figures.material import DISPUTED, SOURCES, UNSUPPORTED
from kingclaw.lib.parts import Document
from kingclaw.lib.words import Words

_MOST_DISPUTED = 3  # in the warning, which must leave a card its room
_UNCHECKED_CHARACTERS = 40
IS_NOT = " ≠ "


class Marks(NamedTuple):
    warnings: list[str]  # of figures that contradict their measure: one line, or none
    unchecked: tuple[str, ...]  # for the small print


def marks_of(contents: Iterable[Content], words: Words) -> Marks:
    """Disputes that the warning has no room for go to the small print, each with its right value."""
    checked = [*contents]
    disputed = texts_of(checked, DISPUTED)
    phrases = "\n".join(each.rpartition(IS_NOT)[0] for each in disputed)
    unchecked = [figure for figure in texts_of(checked, UNSUPPORTED) if not is_in(figure, phrases)]
    first, others = disputed[:_MOST_DISPUTED], disputed[_MOST_DISPUTED:]
    listed = words("mark.list").join(corrected(each, words) for each in first)
    listed += words("check.more_disputed", count=len(others)) if others else ""
    return Marks([words("check.disputed", figures=listed)] if first else [], (*others, *unchecked))


def with_marks(document: Document, contents: Iterable[Content], words: Words) -> Document:
    """Its warning comes first, since a card that is full gives up its last ones."""
    marks = marks_of(contents, words)
    return document._replace(warnings=[*marks.warnings, *document.warnings], unchecked=marks.unchecked)


def marked_text(text: str, contents: Iterable[Content], words: Words) -> str:
    """For what is said and not laid out. The warning comes first, since a long text may be cut."""
    marks = marks_of(contents, words)
    small = unchecked_line(marks.unchecked, words)
    lines = [*(f"⚠️ {each}" for each in marks.warnings), text, small and words("check.aside", text=small)]
    return "\n".join(filter(None, lines))


def quoted_from(content: Content, text: str) -> Content:
    """What the check found of this part of `content`, so that no figure is marked that he is not shown."""
    said, sources = " ".join(text.split()), content.get(SOURCES)
    kept = sources.items() if isinstance(sources, dict) else ()
    return {
        SOURCES: {key: fact for key, fact in kept if is_in(key.partition(" #")[0], said)},
        UNSUPPORTED: [figure for figure in texts_of([content], UNSUPPORTED) if is_in(figure, said)],
        DISPUTED: [each for each in texts_of([content], DISPUTED) if each.rpartition(IS_NOT)[0] in said],
    }


def unchecked_line(figures: Sequence[str], words: Words, *, short: bool = False) -> str:
    """If they are many, the `short` line counts them."""
    listed = words("mark.list").join(figures)
    if short and len(listed) > _UNCHECKED_CHARACTERS:
        return words("packet.unchecked_count", count=len(figures))
    return words("packet.unchecked", figures=listed) if figures else ""


def texts_of(contents: list[Content], field: str) -> list[str]:
    """A tool's result may have a field of the same name, of any shape."""
    lists = (content[field] for content in contents if isinstance(content.get(field), list | tuple))
    return [
        *dict.fromkeys(" ".join(text.split()) for each in lists for text in each if isinstance(text, str))
    ]


def is_in(figure: str, phrases: str) -> bool:
    """As a whole number: 68 is in neither 168 nor 68.5%."""
    return bool(re.search(rf"(?<!\d)(?<!\d[.,]){re.escape(figure)}(?![\d%％]|[.,]\d)", phrases))


def corrected(dispute: str, words: Words) -> str:
    phrase, _, right = dispute.rpartition(IS_NOT)
    return words("check.should_be", phrase=phrase, right=right) if phrase else dispute
