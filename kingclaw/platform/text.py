"""Small rules for text that comes from outside."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import msgspec

from proto.base import NOT_BLANK

Span = tuple[int, int]

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Without the characters that steer a terminal, or reorder what a person sees."""
    return _UNPRINTABLE.sub("\ufffd", text.replace("\r\n", "\n"))


def scrub(value: Any) -> Any:
    """Replace NUL and lone surrogates, which Postgres and the OpenAI SDK reject, anywhere in plain data."""
    if isinstance(value, str):
        plain = value.isascii() and "\x00" not in value
        return value if plain else _UNSTORABLE.sub("\ufffd", value)
    if isinstance(value, dict):
        return {scrub(key): scrub(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [scrub(item) for item in value]
    return value


def to_json(value: Any) -> str:
    return msgspec.json.encode(value).decode()


def storable(value: Any) -> str:
    """JSON that Postgres accepts. Scrubbing walks every value, so it is left until it is needed."""
    with suppress(UnicodeEncodeError):
        if "\\u0000" not in (encoded := to_json(value)):
            return encoded
    return to_json(scrub(msgspec.to_builtins(value)))


def clip(text: str, limit: int) -> str:
    """One line of at most `limit` characters."""
    line = " ".join(text[: limit * 4].split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def replace_spans(text: str, spans: Iterable[Span], mark: str | None) -> str:
    """Spans that overlap get one mark. With no mark they are starred out, and the length stays."""
    pieces, done = [], 0
    for start, end in sorted(spans):
        if mark is None:
            pieces += [text[done:start], "*" * (end - max(start, done))]
        elif start >= done:
            pieces += [text[done:start], mark]
        done = max(done, end)
    return "".join([*pieces, text[done:]]) if pieces else text


def explain(error: Exception) -> str:
    """A decoding error, in words that need no knowledge of our types."""
    if isinstance(error, RecursionError):
        return "it is nested too deeply"
    blank = re.escape(f"Expected `str` matching regex {NOT_BLANK!r}")
    message = re.sub(rf"{blank} - at `\$\.(.*)`", r"`\1` must be text that is not blank", str(error))
    return clip(message, 300)


# What decoding JSON from outside can raise.
DECODE_ERRORS = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
