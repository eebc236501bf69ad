"""Finds given words in stored text, however they were escaped, wrapped or cut short on the way there."""

import re
from collections.abc import Iterator

from kingclaw.errors import BadInput
from kingclaw.platform.text import Span, scrub

MAX_CHARACTERS = 20_000
LONG_NUMBER = 8  # digits: a telephone or an account, which a table may hold as a number
_LEAST_BYTES = 3
_HEAD_BYTES = 8  # so much of them before an ellipsis is taken for the words, clipped as in a title
_WHOLE_WORD_BELOW = 12  # or "Chen" would be found in "kitchen", and a PIN in a hash

_SPACE = r"(?:\s|\\+[nrt]|%20|\+)++"
_ELLIPSIS = re.compile(r"…|\\+u2026")
_WORD_START = re.compile(r"(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=\\u[0-9a-fA-F]{4})|(?<=%[0-9A-F]{2})")
_WORD_END = re.compile(r"(?![A-Za-z0-9])")
_NUMBER = re.compile(r"\d[\d.,]*")
_ESCAPE = re.compile(r"(?<=\\u[0-9a-fA-F]{4})|(?<=%[0-9A-F]{2})")
_DIGITS_BEFORE = re.compile(r"(?<=\d)|(?<=\d\.)")
_DIGITS_AFTER = re.compile(r"\.?\d")
_NO_FRACTION = re.compile(r"\.0(?!\d)")
_THOUSANDS = re.compile(r"(?<![\d.])(?<!\d,)[1-9]\d{0,2}(?:,\d{3})+(?!,?\d)")


class Phrase:
    """Case and the kind of white space do not count."""

    def __init__(self, words: str) -> None:
        self.text = text = " ".join(scrub(words).split())
        if len(text) < 2 or len(text.encode()) < _LEAST_BYTES or len(text) > MAX_CHARACTERS:
            raise BadInput(
                f"give the words to erase on stdin: from {_LEAST_BYTES} letters or 2 Chinese characters, "
                f"up to {MAX_CHARACTERS:,}"
            )
        head = len(text.encode()[: _HEAD_BYTES + 1].decode(errors="ignore"))
        self._head = re.compile("".join(map(_spellings, text[:head])), re.I)
        self._rest = [re.compile(_spellings(character), re.I) for character in text[head:]]
        self.is_short = len(text) < _WHOLE_WORD_BELOW
        self._bounded = [self.is_short and end.isascii() and end.isalnum() for end in (text[0], text[-1])]
        self._is_number = bool(_NUMBER.fullmatch(text))

    def find(self, text: str) -> list[Span]:
        return [*self._spans(text)]

    def _spans(self, text: str) -> Iterator[Span]:
        position = 0
        while head := self._head.search(text, position):
            start, end = head.start(), self._end(text, head.end())
            in_a_word = self._bounded[0] and not _WORD_START.match(text, start)
            if end is None or in_a_word or (self._is_number and _in_a_longer_number(text, start, end)):
                position = start + 1
            else:
                yield start, end
                position = end

    def _end(self, text: str, position: int) -> int | None:
        for character in self._rest:
            if not (match := character.match(text, position)):
                return position if _ELLIPSIS.match(text, position) else None
            position = match.end()
        return None if self._bounded[1] and not _WORD_END.match(text, position) else position


def _in_a_longer_number(text: str, start: int, end: int) -> bool:
    if _DIGITS_BEFORE.match(text, start) and not _ESCAPE.match(text, start):
        return True
    if _DIGITS_AFTER.match(text, end):
        return not (end - start >= LONG_NUMBER and _NO_FRACTION.match(text, end))
    near = _THOUSANDS.finditer(text, max(start - 30, 0), end + 30)
    return any(n.start() <= start and end <= n.end() and n.span() != (start, end) for n in near)


def _spellings(character: str) -> str:
    """As it is, and escaped for JSON at any depth, for Markdown, for XML or for an address."""
    if character == " ":
        return _SPACE
    if character.isascii() and character.isalnum():
        return character
    units = character.encode("utf-16-be").hex(" ", 2).split()
    entity = {"&": "amp", "<": "lt", ">": "gt", '"': "quot", "'": "apos"}.get(character)
    ways = [
        "".join(rf"\\{{1,8}}u{unit}" for unit in units),
        "".join(f"%{byte:02x}" for byte in character.encode()),
        f"&#{ord(character)};",
        *([f"&{entity};"] if entity else []),
        (r"\\{0,8}" if character.isascii() else "") + re.escape(character),
    ]
    return f"(?:{'|'.join(ways)})"
