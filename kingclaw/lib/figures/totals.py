"""Sums of one measure over the days that prose says, or over the rows that it names together. No I/O."""

import math
from collections import defaultdict
from collections.abc import Iterator

from kingclaw.lib.figures.evidence import Evidence
from kingclaw.lib.figures.facts import ARITHMETIC, Fact
from kingclaw.lib.figures.figure import Figure
from kingclaw.lib.figures.periods import DATE, WINDOW
from kingclaw.lib.figures.vocabulary import MEASURE


def totals(figure: Figure, evidence: Evidence) -> list[Fact]:
    named = [name for name, cost in figure.measures.items() if cost <= 2 and evidence.measure(name).adds_up]
    names = dict.fromkeys(each for name in named for each in (name, *evidence.measure(name).covers))
    facts = [f for name in names for f in evidence.by_measure.get(name, ()) if f.unit in ("amount", "count")]
    found = [*_over_days(figure, facts)]
    for aspect in figure.said.keys() - {DATE, WINDOW} if "sum" in figure.cues_around else ():
        if len(together := figure.nearest(aspect)) > 1:
            found += [*_over_rows([*facts, *found], aspect, together)]
    return found


def _over_days(figure: Figure, facts: list[Fact]) -> Iterator[Fact]:
    series = defaultdict(list)
    for fact in facts:
        if len(fact.about.get(DATE, "")) == len("YYYY-MM-DD"):
            others = tuple(sorted(item for item in fact.about.items() if item[0] != DATE))
            series[fact.measure, fact.event, others].append(fact)
    said = {int(days) for days, cost in figure.said.get(WINDOW, {}).items() if cost <= 2 and days.isdigit()}
    for (_, _, others), days in series.items():
        days.sort(key=lambda fact: fact.about[DATE], reverse=True)
        for count in said:
            if 1 < count <= len(days):
                yield _total(days[:count], dict(others) | {WINDOW: str(count)}, mean="mean" in figure.cues)
        if figure.cues & {"sum", "mean"} and len(days) > 1 and not said:
            yield _total(days, dict(others), mean="mean" in figure.cues)


def _over_rows(facts: list[Fact], aspect: str, together: set[str]) -> Iterator[Fact]:
    groups = defaultdict(list)
    for fact in facts:
        keys = {MEASURE: fact.measure, **fact.about}
        if keys.pop(aspect, None) in together:
            groups[fact.event, tuple(sorted(keys.items()))].append(fact)
    return (_total(group, group[0].about) for group in groups.values() if len(group) > 1)


def _total(parts: list[Fact], about: dict[str, str], *, mean: bool = False) -> Fact:
    first, formula = parts[0], " + ".join(part.shown for part in parts)
    return Fact(
        math.fsum(part.value for part in parts) / (len(parts) if mean else 1),
        ARITHMETIC,
        first.task,
        first.event,
        measure=first.measure,
        unit=first.unit,
        scale=first.scale,
        about=about,
        formula=f"({formula}) / {len(parts)}" if mean else formula,
        inputs=tuple(each for part in parts for each in part.inputs or [part]),
    )
