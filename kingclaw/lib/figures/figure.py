"""A number in its place, with what the words around it say of it.

Prose is seldom sure, so each name has a cost: 0 beside the number, and more the further off it stands.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from kingclaw.lib.figures.numbers import Number
from kingclaw.lib.figures.vocabulary import MEASURE

SURE = 5  # the cost of going against a name that stands beside the number
AROUND = 0.35  # the weight of a word elsewhere in its sentence, where one beside it has 1


@dataclass
class Figure:
    number: Number
    line: int = 0
    sentence: int = 0
    names: tuple[str, ...] = ()  # the measures that it is clearly called; one word may name two
    run: int = 0  # where the list of numbers that it is in starts
    is_listed: bool = False  # it is one of several numbers in a row
    is_plain: bool = False  # nothing stands between its name and it that could change its meaning
    said: dict[str, dict[str, int]] = field(default_factory=dict)  # by aspect, the cost of each value
    insists: dict[str, int] = field(default_factory=dict)  # by aspect, the cost of any other value
    named_around: set[tuple[str, str]] = field(default_factory=set)  # aspects and values in its sentence
    lead: str = ""  # the text since the number before it
    lead_cues: set[str] = field(default_factory=set)  # since that number, or the last comma
    cues: set[str] = field(default_factory=set)  # those, and those up to the next
    cues_around: set[str] = field(default_factory=set)  # in its sentence
    is_proposed: bool = False  # it comes after an "if" or a "suggest"
    is_asked: bool = False  # "is it 5%?"
    direction: int = 0  # from its sign, or from a word such as "fell"
    words: dict[str, float] = field(default_factory=dict)  # with their weights
    counter: str = ""  # the word straight after it, such as 筆 or "bars"
    phrase: str = ""

    @property
    def name(self) -> str:
        return self.names[0] if self.names else ""

    @property
    def measures(self) -> dict[str, int]:
        return self.said.get(MEASURE, {})

    def say(self, aspect: str, values: Iterable[str], cost: int, insists: int = 0) -> None:
        for value in sorted(values):
            costs = self.said.setdefault(aspect, {})
            costs[value] = min(cost, costs.get(value, cost))
            self.insists[aspect] = max(insists, self.insists.get(aspect, 0))

    def beside(self, aspect: str) -> set[str]:
        return {value for value, cost in self.said.get(aspect, {}).items() if not cost}

    def nearest(self, aspect: str) -> set[str]:
        costs = self.said.get(aspect, {})
        return {value for value, cost in costs.items() if cost == min(costs.values()) <= 1}

    def but(self, **changes: Any) -> "Figure":
        return replace(self, **changes)
