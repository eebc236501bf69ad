"""The figures that a number may have been worked out from: typed near it, named near it, or his. No I/O."""

from collections.abc import Iterable, Iterator

from kingclaw.lib.figures.arithmetic import DISTANCE, Operand
from kingclaw.lib.figures.evidence import Evidence
from kingclaw.lib.figures.facts import ARITHMETIC, Fact
from kingclaw.lib.figures.figure import Figure
from kingclaw.lib.figures.referents import fit
from kingclaw.lib.figures.statements import HIS, Statement, as_chosen
from kingclaw.lib.figures.totals import totals
from kingclaw.lib.figures.verdicts import Verdict
from kingclaw.lib.figures.vocabulary import MEASURE


def operands(
    verdicts: list[Verdict], place: int, evidence: Evidence, statements: Iterable[Statement]
) -> list[Operand]:
    figure = verdicts[place].figure
    offered = [*_typed(verdicts, place, evidence), *_named(figure, evidence)]
    offered += [Operand(1, evidence.anchor)] if evidence.anchor else []
    for fact in (each.fact for each in statements if each.fact.tool == HIS):
        if (MEASURE, fact.measure) in figure.named_around:
            offered.append(Operand(1, fact))
    found: dict[tuple[float, object], Operand] = {}
    for operand in sorted([*offered, *_distances(offered, evidence)], key=lambda each: each.cost):
        is_distance = operand.fact.measure == DISTANCE or evidence.measure(operand.fact.measure).is_distance
        found.setdefault((operand.fact.size, operand.fact.unit), operand._replace(is_distance=is_distance))
    return [*found.values()]


def _typed(verdicts: list[Verdict], place: int, evidence: Evidence) -> Iterator[Operand]:
    verdict = verdicts[place]
    for at, other in enumerate(verdicts):
        is_field = not isinstance(other.leaf.value, str) and other.leaf.row is verdict.leaf.row
        is_near = other.leaf is verdict.leaf and -10 <= at - place <= 6
        if at != place and not other.is_doubted and (is_field or is_near):
            number, steps = other.figure.number, abs(at - place)
            fact = other.fact or as_chosen(other.figure, evidence)
            in_sentence = other.figure.sentence == verdict.figure.sentence
            cost = 1 if is_field else (steps - 1) // 2 if in_sentence else 1 + steps // 3 + (at > place)
            yield Operand(cost, fact, number.value)


def _named(figure: Figure, evidence: Evidence) -> Iterator[Operand]:
    """As in "5% above its 20-day average"."""
    names = {value: 1 for aspect, value in figure.named_around if aspect == MEASURE}
    names |= {name: min(cost, names.get(name, cost)) for name, cost in figure.measures.items() if cost <= 2}
    loose, sums = figure.but(insists={}, lead_cues={"versus"}), totals(figure, evidence)
    for name, cost in names.items():
        measure = evidence.measure(name)
        for each in (name, *measure.covers):
            group = [*evidence.by_measure.get(each, ()), *(fact for fact in sums if fact.measure == each)]
            fits = sorted(fit(loose, evidence, group, measure.implies), key=lambda one: one[0])
            vagueness = (len([one for one in fits if one[0] == fits[0][0]]) > 2) + (each != name)
            yield from (Operand(cost + more + vagueness, fact) for more, fact in fits[:6] if more <= 2)


def _distances(offered: list[Operand], evidence: Evidence) -> Iterator[Operand]:
    """From each typed level to the anchor, as in "551 is 1.2 ATR away"."""
    for each in offered:
        if (anchor := evidence.anchor) and each.typed and each.fact.unit == "level":
            value = abs(each.fact.value - anchor.value)
            yield Operand(
                each.cost + 1, Fact(value, ARITHMETIC, anchor.task, measure=DISTANCE, unit="amount")
            )
