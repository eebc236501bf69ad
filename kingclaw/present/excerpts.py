"""The part of a tool's result around one value, with that value marked."""

import math
from typing import Any, NamedTuple

from kingclaw.lib.figures.facts import Fact, Leaf, leaves
from kingclaw.lib.figures.numbers import narrow, numbers_in
from kingclaw.lib.figures.vocabulary import Vocabulary
from kingclaw.platform.text import clip

_NEIGHBOURS, _AROUND, _LONGEST = 4, 160, 40


class Line(NamedTuple):
    name: str
    before: str
    marked: str = ""
    after: str = ""


class Excerpt(NamedTuple):
    within: str  # the address of the object or the list that holds the value
    lines: list[Line]


def leaf_at(result: Any, address: str, vocabulary: Vocabulary) -> Leaf | None:
    return next((leaf for leaf in leaves(result, vocabulary) if leaf.address == address), None)


def excerpt(result: Any, fact: Fact, vocabulary: Vocabulary) -> Excerpt | None:
    """None if the value is no longer there, as after an erasure."""
    within = _parent(fact.address)
    row = [leaf for leaf in leaves(result, vocabulary) if _parent(leaf.address) == within]
    at = next((n for n, leaf in enumerate(row) if leaf.address == fact.address), None)
    if at is None or (marked := _marked(_name(row[at], within), row[at].value, fact)) is None:
        return None

    def plain(some: list[Leaf]) -> list[Line]:
        return [Line(_name(leaf, within), clip(str(leaf.value), _LONGEST)) for leaf in some]

    before, after = row[max(at - _NEIGHBOURS, 0) : at], row[at + 1 : at + 1 + _NEIGHBOURS]
    return Excerpt(within, [*plain(before), marked, *plain(after)])


def _parent(address: str) -> str:
    return address.rpartition("[" if address.endswith("]") else ".")[0]


def _name(leaf: Leaf, within: str) -> str:
    return leaf.address.removeprefix(within).lstrip(".")


def _marked(name: str, value: str | float, fact: Fact) -> Line | None:
    if not isinstance(value, str):
        return Line(name, "", str(value)) if math.isclose(value, fact.value) else None
    text = narrow(value)
    equal = [each for each in numbers_in(text, []) if math.isclose(each.value, abs(fact.size))]
    said = text.find(fact.said) if fact.said else -1
    if not (number := next((each for each in equal if each.start >= said), None)):
        return None
    start, end = max(number.start - _AROUND, 0), number.end + _AROUND
    before = "…" * (start > 0) + value[start : number.start]
    return Line(
        name, before, value[number.start : number.end], value[number.end : end] + "…" * (end < len(value))
    )
