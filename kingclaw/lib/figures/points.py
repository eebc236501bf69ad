"""Weighs the signs that a number in prose is a given fact, and not merely equal to it. No I/O but one file.

`python -m bench.figures.fit` makes points.toml from the corpus, by logistic regression.
"""

import functools
import tomllib
from pathlib import Path
from typing import NamedTuple

from kingclaw.lib.figures.facts import Fact

PATH = Path(__file__).with_name("points.toml")
Signs = dict[str, float]


class Candidate(NamedTuple):
    """One way to account for a number. With no fact, it is its writer's own, or no figure at all."""

    fact: Fact | None
    signs: Signs

    @property
    def points(self) -> float:
        """It is accepted if they are above 0."""
        table = points()
        return sum(table.get(sign, 0) * strength for sign, strength in self.signs.items())


@functools.cache
def points() -> dict[str, float]:
    tables = tomllib.loads(PATH.read_text(encoding="utf-8"))
    return {f"{kind}.{sign}": value for kind, table in tables.items() for sign, value in table.items()}


def signs_of(kind: str, **strengths: float) -> Signs:
    return {f"{kind}.{sign}": float(strength) for sign, strength in strengths.items() if strength}
