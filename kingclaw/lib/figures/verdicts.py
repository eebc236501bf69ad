"""What the check found of each figure, and what of that is kept with the work. No I/O."""

from dataclasses import dataclass
from typing import Any, Literal

from kingclaw.lib.figures.facts import CHOICE, Fact, Leaf
from kingclaw.lib.figures.figure import Figure
from kingclaw.lib.figures.material import DISPUTED, SOURCES, UNSUPPORTED

# A `chosen` number is its writer's own, or no figure at all, like a count of reasons.
Status = Literal["sourced", "chosen", "unchecked", "wrong"]


@dataclass
class Verdict:
    leaf: Leaf
    figure: Figure
    status: Status = "unchecked"
    fact: Fact | None = None
    expected: tuple[Fact, ...] = ()  # what its name means, if it is wrong
    sealed: str = ""  # or why its writer cannot know it
    is_price_field: bool = False

    @property
    def is_field(self) -> bool:
        return not isinstance(self.leaf.value, str)

    @property
    def is_doubted(self) -> bool:
        return self.status in ("unchecked", "wrong")

    def settle(self, fact: Fact | None) -> None:
        fact = None if fact and fact.tool == CHOICE else fact
        self.status, self.fact, self.expected = "sourced" if fact else "chosen", fact, ()

    def doubt(self, expected: tuple[Fact, ...], sealed: str = "") -> None:
        self.status = "wrong" if expected or sealed else "unchecked"
        self.fact, self.expected, self.sealed = None, expected, sealed


def findings(verdicts: list[Verdict]) -> dict[str, Any]:
    """A figure is marked once, however often it is typed."""
    by_text: dict[str, list[Fact]] = {}
    for verdict in verdicts:
        if verdict.fact and verdict.fact not in by_text.setdefault(verdict.figure.number.text, []):
            by_text[verdict.figure.number.text].append(verdict.fact)
    doubted = [each for each in verdicts if each.is_doubted]
    disputed = (f"{each.figure.phrase} ≠ {each.expected[0].shown}" for each in doubted if each.expected)
    found = {
        SOURCES: {
            f"{text} #{number}" if number > 1 else text: fact
            for text, facts in by_text.items()
            for number, fact in enumerate(facts, 1)
        },
        UNSUPPORTED: [*dict.fromkeys(each.figure.number.text for each in doubted)],
        DISPUTED: [*dict.fromkeys(disputed)],
    }
    return {name: value for name, value in found.items() if value}
