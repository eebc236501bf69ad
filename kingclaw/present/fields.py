"""Any JSON object as the parts of a document, field by field."""

from collections.abc import Collection
from typing import Any

from kingclaw.company.outputs import Content
from kingclaw.lib.figures.material import DISPUTED, SOURCES, UNSUPPORTED
from kingclaw.lib.parts import MISSING, Bullets, Fact, Paragraph, Part
from kingclaw.lib.words import Words
from proto.attachments import ATTACHED_FILES, PICTURES_UNSEEN

_SHOWN_ELSEWHERE = (SOURCES, UNSUPPORTED, DISPUTED, "charts", "unseen", ATTACHED_FILES, PICTURES_UNSEEN)


def show_fields(content: Content, words: Words, choices: Collection[str] = ()) -> list[Part]:
    """A field's label is the word `field.NAME`, and the value of one of the `choices` is `choice.VALUE`."""
    return [
        _part(name, _chosen(value, words) if name in choices else value, words)
        for name, value in content.items()
        if name not in _SHOWN_ELSEWHERE and value not in (None, [], {})
    ]


def _chosen(value: Any, words: Words) -> Any:
    if isinstance(value, list):
        return [_chosen(item, words) for item in value]
    return words.get(f"choice.{value}", value)


def _part(name: str, value: Any, words: Words) -> Part:
    if name in ("summary", "body") and isinstance(value, str):
        return Paragraph(value)
    label = words.get(f"field.{name}", name)
    if isinstance(value, dict):
        return Bullets(label, _pairs(value, words))
    if isinstance(value, list | tuple):
        return Bullets(label, [_text(item, words) for item in value])
    return Fact(label, _text(value, words))


def _pairs(value: Content, words: Words) -> list[str]:
    def nested(item: Any) -> str:
        return f"({_text(item, words)})" if isinstance(item, dict) else _text(item, words)

    return [
        words.get(f"field.{name}", name) + words("mark.colon") + nested(item) for name, item in value.items()
    ]


def _text(value: Any, words: Words) -> str:
    """No number is rounded, since he may be approving it."""
    match value:
        case None:
            return MISSING
        case bool():
            return words("choice.yes" if value else "choice.no")
        case int() | float():
            return f"{value:,}".removesuffix(".0")
        case dict():
            return words("mark.comma").join(_pairs(value, words))
        case list() | tuple():
            return words("mark.list").join(_text(item, words) for item in value)
    return str(value)
