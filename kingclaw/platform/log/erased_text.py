"""What is left of an event, a file or a column once a phrase is erased from it. No I/O."""

import re
from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import replace

from kingclaw.errors import BadInput
from kingclaw.platform.file_text import Rewriter, Rewritten
from kingclaw.platform.log.reading import is_readable
from kingclaw.platform.phrase import LONG_NUMBER, Phrase
from kingclaw.platform.text import DECODE_ERRORS, clip, replace_spans, scrub, to_json
from proto.erasure import ERASED
from proto.events import Event

_NAME = re.compile(r"[a-z0-9_.:-]+")
# The fields by which events refer to each other, and to the company files.
_REFERENCES = {
    *("id", "flow", "task", "step", "steps", "after", "reviews", "inputs", "revise", "approval", "job"),
    *("role", "agent", "author", "order", "type", "types", "tool", "deliverable", "verdict", "conversation"),
    *("hash", "metadata", "instructions", "tools", "brief"),
}
_TRANSCRIPT = (
    "task.tool_",
    "task.model_",
)  # what these hold is the model's or the web's, and no name of ours
# In a team's own record, one word is a name or an amount that its rules go by, but for in these fields.
_OF_TEAMS, _WORD, _PROSE = "team.", re.compile(r"[\w.:=^+-]{1,32}", re.A), {"note", "text", "reason", "title"}
_AROUND = 30
_QUOTE = r'\\*"'  # where a string of JSON ends, at any depth


def of_event(event: Event, phrase: Phrase) -> str | None:
    """Its data, or None if that does not hold the phrase. Raises BadInput if the event cannot do without."""
    stored = bytes(event.data).decode()
    if not phrase.find(stored):
        return None
    old = msgspec.json.decode(stored)
    guarded = not event.type.startswith(_TRANSCRIPT)
    of_team = event.type.startswith(_OF_TEAMS)
    for numbers in (not of_team, False):
        if (new := _Eraser(phrase, guarded, numbers, of_team).value(old)) == old:
            return None
        data = to_json(new)
        if is_readable(replace(event, data=msgspec.Raw(data))) or not is_readable(event):
            return data
    raise _needed()


def of_file(content: bytes, phrase: Phrase) -> Rewritten:
    new = Rewriter(phrase.find, ERASED, in_binary=not phrase.is_short, in_markup=False).rewrite(content)
    if new.content == content or not content.lstrip().startswith((b"{", b"[")) or _is_json(new.content):
        return new
    with suppress(*DECODE_ERRORS):  # JSON must stay JSON, so its numbers are treated like an event's
        old = msgspec.json.decode(content)
        if (kept := _Eraser(phrase, guarded=False, numbers=True).value(old)) == old:
            return Rewritten(content)
        return Rewritten(to_json(kept).encode(), to_json(kept))
    return new


def _is_json(content: bytes) -> bool:
    with suppress(*DECODE_ERRORS):
        msgspec.json.decode(content)
        return True
    return False


def of_column(text: str, phrase: Phrase) -> str | None:
    """A column may hold JSON, which must stay JSON, or a name, which must stay as it is."""
    if _NAME.fullmatch(text) or not (spans := phrase.find(text)):
        return None
    with suppress(*DECODE_ERRORS):
        old = msgspec.json.decode(text)
        new = _Eraser(phrase, guarded=True, numbers=False).value(old)
        return None if new == old else to_json(new)
    return replace_spans(text, spans, ERASED)


def excerpt(erased: str) -> str:
    """The first tombstone with what stands around it, so that showing a match never shows the words."""
    at = max(erased.find(ERASED), 0)
    before = re.split(_QUOTE, erased[max(at - _AROUND, 0) : at])[-1]
    after = re.split(_QUOTE, erased[at : at + len(ERASED) + _AROUND])[0]
    return clip(scrub(before + after).replace("\\n", " "), 100)


def _needed() -> BadInput:
    return BadInput(
        "the company's own records use these words as a name, an id or a date, so nothing was erased; "
        "give more of the text around them"
    )


class _Eraser:
    def __init__(self, phrase: Phrase, guarded: bool, numbers: bool, of_team: bool = False) -> None:
        self._of_team = of_team
        self._phrase = phrase
        self._guarded = guarded
        self._numbers = numbers and len(phrase.text) >= LONG_NUMBER

    def value(self, value: Any, field: str = "") -> Any:
        if isinstance(value, str):
            if self._of_team and field not in _PROSE and _WORD.fullmatch(value) and self._phrase.find(value):
                raise _needed()
            return self._text(value, field in _REFERENCES)
        if isinstance(value, dict):
            return {self._text(name, True): self.value(item, name) for name, item in value.items()}
        if isinstance(value, list):
            return [self.value(item, field) for item in value]
        is_the_number = self._numbers and str(value).removesuffix(".0") == self._phrase.text
        return ERASED if is_the_number else value

    def _text(self, text: str, refers: bool) -> str:
        spans = self._phrase.find(text)
        if spans and refers and self._guarded and _NAME.fullmatch(text) and not _is_prose(text):
            raise _needed()
        return replace_spans(text, spans, ERASED)


def _is_prose(text: str) -> bool:
    """A `task` is an id in most events, and in a plan it is what he wrote, which may be one bare key."""
    return len(text) > 16 and not re.fullmatch(r"[a-z_.]+|[0-9a-f]{64}|[a-z2-7]{10}(-a?\d+)+", text)
