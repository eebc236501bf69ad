"""Turns Simplified Chinese into Traditional as Taiwan writes it. Only characters change, never words."""

import functools
import re
from collections.abc import Callable, Iterable

CODE = r"```.*?(?:```|\Z)|`[^`\n]+`"
_HAN = re.compile(r"[\u4e00-\u9fff]")
_KANA = re.compile(r"[\u3041-\u30fa]")
_SENTENCE = re.compile(r"[^。！？；\n]+")
_LEFT_ALONE = re.compile(
    "|".join(
        [
            CODE,
            r"「[^「」]*」|『[^『』]*』|“[^“”]*”|《[^《》]*》|〈[^〈〉]*〉|\"[^\"\n]*\"|^>[^\n]*",
            r"https?://[^\s，。；、）)]+|\{=[^{}]*\}",  # addresses, and references to figures
        ]
    ),
    re.S | re.M,
)
_BIG5_COMMON = (b"\xa4\x40", b"\xc6\x7e")
_BIG5_NAMES = b"\xf9\xd6"  # from here on: 恒, 碁 and others that Taiwan's firms and people are named with
_FEW = 8
_UNUSUAL = "臺佈"  # the converter prefers these, but Taiwan writes 台積電 and 發布


def may_be_simplified(text: str) -> bool:
    """Without loading the converter. It is true of some rare Traditional characters too."""
    return not text.isascii() and any(map(_is_suspect, set(text)))


def name_pieces(texts: Iterable[str]) -> set[str]:
    """Where a text has only a few Simplified characters, they spell names. Gives each with a neighbour."""
    pieces = set()
    for text in texts:
        places = [place for place, character in enumerate(text) if _is_simplified(character)]
        if len(places) <= max(_FEW, len(_HAN.findall(text)) // 10):
            pairs = (text[start : start + 2] for place in places for start in (place - 1, place))
            pieces |= {pair for pair in pairs if len(_HAN.findall(pair)) == 2}
    return pieces


def to_traditional(text: str, names: Iterable[str] = ()) -> str:
    """Quotations, code, addresses and `names` stay as they are, and so does Japanese."""
    spans = [found.span() for found in _LEFT_ALONE.finditer(text)]
    for name in names:
        spans += [found.span() for found in re.finditer(re.escape(name), text)] if name in text else []
    kept = {place for span in spans for place in range(*span)}
    masked = "".join("\0" if place in kept else character for place, character in enumerate(text))
    converted = _SENTENCE.sub(lambda found: _sentence(found[0]), masked)
    return "".join(text[place] if place in kept else new for place, new in enumerate(converted))


def _sentence(text: str) -> str:
    """后, 里 and 干 are Traditional too, so they change only in a sentence that is Simplified throughout."""
    if _KANA.search(text) or not any(map(_is_simplified, text)):
        return text
    converted = _converter()(text)
    if len(converted) != len(text):
        converted = "".join(_converter()(character)[0] for character in text)
    is_mixed = any(_HAN.match(character) and not _encoded(character, "gb2312") for character in text)
    return "".join(
        old if new in _UNUSUAL or (is_mixed and not _is_simplified(old)) else new
        for old, new in zip(text, converted, strict=True)
    )


@functools.cache
def _is_suspect(character: str) -> bool:
    """In the mainland's character set, and not among those that Taiwan commonly uses."""
    if not _HAN.match(character) or not _encoded(character, "gb2312"):
        return False
    code, (first, last) = _encoded(character, "cp950"), _BIG5_COMMON
    return not (first <= code <= last or code >= _BIG5_NAMES)


@functools.cache
def _is_simplified(character: str) -> bool:
    return _is_suspect(character) and _converter()(character) != character


def _encoded(character: str, encoding: str) -> bytes:
    return character.encode(encoding, errors="ignore")


@functools.cache
def _converter() -> Callable[[str], str]:
    from opencc import OpenCC

    convert = OpenCC("s2tw").convert
    return lambda text: "\0".join(map(convert, text.split("\0")))  # it would stop at the mask
