"""Figures that are known only from a text: his words, a story, a calculation's name, earlier work. No I/O.

Such a number is repeated, and not merely equal, if the words around the two are alike.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from kingclaw.lib.figures.evidence import Evidence, is_calculation
from kingclaw.lib.figures.facts import CALCULATE, Fact, Origin, leaves
from kingclaw.lib.figures.figure import AROUND, Figure
from kingclaw.lib.figures.material import UNSUPPORTED, Work
from kingclaw.lib.figures.numbers import Number, exactly
from kingclaw.lib.figures.vocabulary import MEASURE, Unit

HIS = "chairman"  # as the tool of a figure
_IS_TOKEN = re.compile(r"[!-~]*[-/:a-zA-Z][!-~]*")  # a date, an address or a hash


class Statement(NamedTuple):
    """One with no fact was its writer's choice. Those of one `text` are rivals for a repetition."""

    figure: Figure
    fact: Fact | None
    text: object
    is_first_hand: bool = False  # and not a role's repetition


def statements_in(evidence: Evidence) -> list[Statement]:
    found = [_calculated(evidence, fact) for fact in evidence.calculations]
    for result in evidence.material.results:
        for leaf in () if is_calculation(result) else leaves(result.content, evidence.vocabulary):
            if isinstance(leaf.value, str) and not _IS_TOKEN.fullmatch(leaf.value):
                found += _stated(evidence, leaf.value, result.origin, leaf.address)
    return found + [each for work in evidence.material.works for each in _checked(evidence, work)]


def was_told(statements: Iterable[Statement], evidence: Evidence, number: Number) -> bool:
    """In any unit: a writer who read 3,113 張 or 46.8% may well type 3113 or 46.8."""
    said = (each.figure.number for each in statements)
    values = [
        v
        for each in said
        for v in (each.value, each.value / each.multiple, each.value / min(each.multiple, 1000))
    ]
    values += [v for group in evidence.by_measure.values() for fact in group for v in (fact.value, fact.size)]
    return any(map(number.is_exactly, values))


def has_same_form(figure: Figure, statement: Statement) -> bool:
    if statement.fact and statement.fact.tool == CALCULATE and statement.fact.unit is None:
        return True  # its author may have multiplied by 100
    return (figure.number.form == "percent") == (statement.figure.number.form == "percent")


def repeats(figure: Figure, statement: Statement) -> bool:
    number, fact, other = figure.number, statement.fact, statement.figure
    if not has_same_form(figure, statement) or figure.direction * other.direction < 0:
        return False
    if fact is None or number.text == other.number.text:
        return number.fits(other.number.value)
    # A calculation is in whatever units its author had in mind.
    scales = {1, number.multiple, *(part.scale for part in fact.inputs)} if fact.tool == CALCULATE else {1}
    return any(number.fits(fact.size * scale) for scale in scales)


def likeness(one: Figure, other: Figure) -> float:
    return sum(min(weight, other.words.get(word, 0)) for word, weight in one.words.items())


def _stated(evidence: Evidence, text: str, origin: Origin, address: str) -> Iterator[Statement]:
    for figure in evidence.read(text):
        number, unit = figure.number, unit_of(figure, evidence)
        fact = Fact(
            number.value * (number.sign or 1), *origin, address, figure.name, unit, said=figure.phrase
        )
        yield Statement(figure, fact, (origin, address), is_first_hand=True)


def unit_of(figure: Figure, evidence: Evidence) -> Unit | None:
    if figure.number.form == "percent":
        return "percent"
    if figure.name:
        return evidence.measure(figure.name).unit
    return "ratio" if figure.number.form == "times" else "amount" if figure.number.form == "money" else None


def _calculated(evidence: Evidence, fact: Fact) -> Statement:
    """Its name is read as if the value followed it."""
    *_, figure = evidence.read(f"{fact.said}\u2009 7.5{'%' * (fact.unit == 'percent')}") or [
        Figure(exactly(0))
    ]
    terms = (f"{a}={v}" for part in fact.inputs for a, v in [(MEASURE, part.measure), *part.about.items()])
    values = (f"{abs(part.size):.3g}" for part in fact.inputs)
    own = dict.fromkeys(figure.words, 1.0)
    figure = figure.but(words=dict.fromkeys([*terms, *values], AROUND) | own, direction=0)
    return Statement(
        figure.but(number=figure.number._replace(value=abs(fact.value), text="")),
        fact,
        (CALCULATE, fact.task),
        is_first_hand=True,
    )


def _checked(evidence: Evidence, work: Work) -> Iterator[Statement]:
    sources = defaultdict(list)
    for key, fact in work.sources.items():
        sources[key.partition(" #")[0]].append(fact)
    for leaf in evidence.prose_of(work.content, work.fields):
        text = (
            leaf.value if isinstance(leaf.value, str) else f"{leaf.path.replace('_', ' ')} {leaf.value:.15g}"
        )
        for figure in evidence.read(text):
            if figure.number.text not in work.content.get(UNSUPPORTED, ()):
                facts: list[Fact | None] = [*sources[figure.number.text]] or [None]
                yield from (Statement(figure, fact, (id(work), leaf.address)) for fact in facts)
