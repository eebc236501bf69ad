"""Recognises a number that its writer worked out in one step from the figures around it. No I/O.

Enough sums of enough figures give any number. So only sums that mean something are tried, only where the
words call for them, and one counts only if few others land anywhere near.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import islice, permutations
from typing import NamedTuple

from kingclaw.lib.figures.evidence import Evidence
from kingclaw.lib.figures.facts import ARITHMETIC, NAME, Fact, without_inputs
from kingclaw.lib.figures.figure import Figure
from kingclaw.lib.figures.numbers import Number
from kingclaw.lib.figures.points import Candidate, signs_of
from kingclaw.lib.figures.vocabulary import PERIOD, Unit

MAX_CHANCE = 0.2  # how many sums as plain may be expected to match by accident
_MAX_COST, _MAX_OPERANDS = 5, 20
_MOVED = {"up", "down", "gap", "versus", "from"}


class Operand(NamedTuple):
    cost: int
    fact: Fact
    typed: float | None = None  # the writer may have used it as rounded
    is_distance: bool = False  # between two levels


class _Sum(NamedTuple):
    cost: int
    formula: str
    unit: Unit
    pair: tuple[Operand, Operand]

    @property
    def values(self) -> list[float]:
        a, b = self.pair
        sizes = [(a.fact.size, b.fact.size), (a.typed or abs(a.fact.size), b.typed or abs(b.fact.size))]
        return [_FORMULAS[self.formula](*each) for each in sizes]


_FORMULAS: dict[str, Callable[[float, float], float]] = {
    "{} - {}": lambda a, b: a - b,
    "{} + {}": lambda a, b: a + b,
    "{} * {}": lambda a, b: a * b,
    "{} / {}": lambda a, b: a / b,
    "{} / {} - 1": lambda a, b: a / b - 1,
}


def worked_out(figure: Figure, operands: Sequence[Operand], evidence: Evidence) -> Iterator[Candidate]:
    nearest = sorted((each for each in operands if each.fact.size), key=lambda each: each.cost)[
        :_MAX_OPERANDS
    ]
    sums = sorted(_Sums(figure, evidence).of(nearest), key=lambda each: each.cost)
    matching = ((each, value) for each in sums for value in [*filter(figure.number.fits, each.values)][:1])
    # 280,000 - 3 is no account of 280,000.
    matching = (m for m in matching if not any(figure.number.fits(part.fact.size) for part in m[0].pair))
    for each, value in islice(matching, 3):
        rivals = {float(f"{abs(other.values[0]):.6g}") for other in sums if other.cost <= each.cost}
        if (chance := _chance(figure.number, rivals)) <= MAX_CHANCE:
            a, b = each.pair
            signs = signs_of(
                "sum",
                base=1,
                cost=each.cost,
                chance=10 * chance,
                both_typed=a.typed is not None and b.typed is not None,
                none_typed=a.typed is None and b.typed is None,
                of_levels=a.fact.unit == "level",
                product=each.formula == "{} * {}",
                cued=bool(figure.cues & {"gap", "share", "sum", "mean"}),
                beside_a_name=bool(figure.names),
                of_percentages=a.fact.unit == "percent",
            )
            yield Candidate(_fact_of(each, value, figure, evidence), signs)


def _fact_of(found: _Sum, value: float, figure: Figure, evidence: Evidence) -> Fact:
    a, b = inputs = tuple(without_inputs(operand.fact) for operand in found.pair)
    is_distance = a.unit == b.unit == "level" and found.unit == "amount"
    return Fact(
        value,
        ARITHMETIC,
        evidence.material.task,
        measure=DISTANCE if is_distance else figure.name or (a.measure if a.unit == found.unit else ""),
        unit=found.unit,
        said=figure.phrase,
        formula=found.formula.format(a.shown, b.shown),
        inputs=inputs,
    )


DISTANCE = "between_levels"  # the measure of the difference of two levels


class _Sums:
    def __init__(self, figure: Figure, evidence: Evidence) -> None:
        self._figure, self._evidence = figure, evidence
        self._measure = evidence.measure(figure.name)
        self._cues = figure.cues | ({"gap"} if figure.number.sign or self._measure.derived else set())

    def of(self, operands: Sequence[Operand]) -> Iterator[_Sum]:
        form = self._figure.number.form
        is_ratio = form == "times" or (self._measure.unit == "ratio" and self._measure.derived)
        ways = self._percentages if form == "percent" else self._multiples if is_ratio else self._amounts
        for a, b in permutations(operands, 2):
            if a.cost + b.cost <= _MAX_COST and a.fact.size != b.fact.size and self._suits_name(a, b):
                yield from (_Sum(a.cost + b.cost, formula, unit, (a, b)) for formula, unit in ways(a, b))

    def _percentages(self, a: Operand, b: Operand) -> Iterator[tuple[str, Unit]]:
        is_alike = self._are_alike(a, b)
        if (
            is_alike
            and (self._cues & _MOVED or a.fact.unit == "level")
            and not a.is_distance
            and self._is_a_change(a.fact, b.fact)
        ):
            yield "{} / {} - 1", "percent"
        if is_alike and a.fact.unit == "percent":
            if self._cues & _MOVED:
                yield "{} - {}", "percent"
            if "sum" in self._cues:
                yield "{} + {}", "percent"
        are_money = a.fact.unit == b.fact.unit == "amount" and a.typed is not None
        if "share" in self._cues and (is_alike or are_money) and a.fact.unit != "level":
            yield "{} / {}", "percent"
        if a.is_distance and a.typed and b.fact.unit == "level":
            yield "{} / {}", "percent"

    def _is_a_change(self, new: Fact, old: Fact) -> bool:
        """What is said to have risen or fallen did so, from its own earlier figure."""
        if not (direction := self._figure.direction):
            return True
        is_own = new.about.get(NAME) == old.about.get(NAME) or not (new.about and old.about)
        is_backwards = (new.about.get(PERIOD), old.about.get(PERIOD)) == ("before", "now")
        return is_own and not is_backwards and direction * (abs(new.size) - abs(old.size)) > 0

    def _multiples(self, a: Operand, b: Operand) -> Iterator[tuple[str, Unit]]:
        if self._are_alike(a, b) and a.fact.unit != "level":
            yield "{} / {}", "ratio"

    def _amounts(self, a: Operand, b: Operand) -> Iterator[tuple[str, Unit]]:
        units, is_alike = (a.fact.unit, b.fact.unit), self._are_alike(a, b)
        unit = "amount" if units[0] in ("level", None) else units[0]
        assert unit is not None
        if (
            is_alike
            and unit != "percent"
            and a.fact.size > b.fact.size
            and (self._cues & _MOVED or (units[0] == "level" and not self._figure.name))
        ):
            yield "{} - {}", unit
        if is_alike and units[0] not in ("level", "percent") and "sum" in self._cues:
            yield "{} + {}", unit
        if self._figure.name and not self._measure.derived:
            return
        if units[0] == "amount" and units[1] == "count" and "mean" in self._cues:
            yield "{} / {}", "amount"
        is_scaled = units in [("amount", "percent"), ("level", "count")] or (
            a.is_distance and units[1] == "ratio"
        )
        if is_scaled and b.typed and b.cost <= 1:
            yield "{} * {}", "amount"

    def _are_alike(self, a: Operand, b: Operand) -> bool:
        if a.is_distance or b.is_distance:
            return a.is_distance and b.is_distance
        if a.fact.unit == b.fact.unit == "level":
            return True
        if a.fact.measure and b.fact.measure:
            return a.fact.unit == b.fact.unit and self._evidence.vocabulary.are_akin(
                [a.fact.measure], [b.fact.measure]
            )
        # Of figures with no known measure, only those that are typed side by side are compared.
        units = {a.fact.unit, b.fact.unit}
        is_one_unit = len(units) == 1 or (None in units and "percent" not in units)
        return is_one_unit and a.typed is not None and b.typed is not None and a.cost + b.cost <= 2

    def _suits_name(self, a: Operand, b: Operand) -> bool:
        """What is called a CPA is made of CPAs, and what stands beside a level, of levels."""
        name, measure = self._figure.name, self._measure
        if not name or measure.derived:
            return True
        if measure.unit == "level":
            return "level" in (a.fact.unit, b.fact.unit) and (
                "versus" in self._cues or not self._figure.is_plain
            )
        akin = (
            not each.fact.measure
            or self._evidence.vocabulary.are_akin(self._figure.names, [each.fact.measure])
            for each in (a, b)
        )
        return any(akin)


def _chance(number: Number, sums: set[float]) -> float:
    """From how thickly the other sums lie between half and twice the number."""
    low, high = number.span
    near = sum(number.value / 2 <= each <= number.value * 2 and not number.fits(each) for each in sums)
    return near * (high - low) / (1.5 * number.value) if number.value else math.inf
