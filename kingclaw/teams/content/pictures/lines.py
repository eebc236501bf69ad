"""Breaks Chinese and English text into lines. No I/O."""

import re
from collections.abc import Callable
from itertools import combinations, pairwise
from typing import NamedTuple

_OPENS = re.escape("「『（《〈【〔［｛“‘([{#＃$＄")
_CLOSES = re.escape("，。、；：！？」』）》〉】〕］｝”’…‥—～〜％‧·・／,.;:!?)]}%~°℃/")
_WORD = r"[A-Za-z0-9À-ÿ$@&+]+(?:[-–.,:/'’_][A-Za-z0-9À-ÿ]+)*"
_MEASURE = r"(?:(?<=\d) ?[元折件入組盒包杯個年月日號點天歲克])?"
# What no line may end inside: a word or a character, with the marks and spaces that cling to it.
_PIECE = re.compile(rf"(?:[{_OPENS}] *)*(?:{_WORD}{_MEASURE}|.)(?: *[{_CLOSES}])* *")
_FORCED_BADLY = re.compile(rf"\n(?=[{_CLOSES}])|(?<=[{_OPENS}])\n")
_PAUSE = re.compile(rf"[{_CLOSES} ]\Z")


class Lines(NamedTuple):
    texts: list[str]
    rough: int  # breaks that are at no punctuation or space, and so may part a Chinese word


def wrap(text: str, width: float, most: int, measure: Callable[[str], float]) -> Lines | None:
    """On as few lines as it needs, as even as its pauses allow. None if `most` are too few."""
    tidy = "\n".join(filter(None, (" ".join(line.split()) for line in text.splitlines())))
    texts, rough = list[str](), 0
    for paragraph in _FORCED_BADLY.sub("", tidy).splitlines():
        if (lines := _wrap(_PIECE.findall(paragraph), width, most - len(texts), measure)) is None:
            return None
        texts, rough = texts + lines.texts, rough + lines.rough
    return Lines(texts, rough)


def _wrap(pieces: list[str], width: float, most: int, measure: Callable[[str], float]) -> Lines | None:
    ends = [measure("".join(pieces[:n])) for n in range(len(pieces) + 1)]
    spaces = [0, *(measure(" ") * piece.endswith(" ") for piece in pieces)]
    for count in range(most):
        fitting = []
        for breaks in combinations(range(1, len(pieces)), count):
            spans = [*pairwise([0, *breaks, len(pieces)])]
            if (widest := max(ends[b] - spaces[b] - ends[a] for a, b in spans)) <= width:
                fitting.append((sum(not _PAUSE.search(pieces[n - 1]) for n in breaks), widest, spans))
        if fitting:
            rough, _, spans = min(fitting)
            return Lines(["".join(pieces[a:b]).strip() for a, b in spans], rough)
    return None
