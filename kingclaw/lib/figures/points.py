"""Weighs the signs that a number in prose is a given fact, and not merely equal to it. No I/O but one file.

`python -m bench.figures.fit` makes points.toml from the corpus, by logistic regression.
"""

import functools
import math
import tomllib
from pathlib import Path
from typing import NamedTuple

from kingclaw.lib.figures.facts import Fact

PATH = Path(__file__).with_name("points.toml")
Signs = dict[str, float]


class Candidate(NamedTuple):
    """One thing that the words around a number could mean."""

    fact: Fact
    signs: Signs

    @property
    def points(self) -> float:
        table = points()
        return sum(table.get(sign, 0) * strength for sign, strength in self.signs.items())

    def adding(self, signs: Signs) -> "Candidate":
        return Candidate(self.fact, self.signs | signs)


class Contest(NamedTuple):
    equal: list[Candidate]  # to the number
    rivals: list[Candidate]  # which have other values

    @property
    def winner(self) -> Fact | None:
        """To be equal is not enough: the better that a rival suits the words, the more points it takes."""
        best = max(self.equal, key=lambda each: each.points, default=None)
        return best.fact if best and best.points > self.bar else None

    @property
    def bar(self) -> float:
        return math.log1p(math.exp(max((each.points for each in self.rivals), default=-math.inf)))


@functools.cache
def points() -> dict[str, float]:
    tables = tomllib.loads(PATH.read_text(encoding="utf-8"))
    return {f"{kind}.{sign}": value for kind, table in tables.items() for sign, value in table.items()}


def signs_of(kind: str, **strengths: float) -> Signs:
    return {f"{kind}.{sign}": float(strength) for sign, strength in strengths.items() if strength}
