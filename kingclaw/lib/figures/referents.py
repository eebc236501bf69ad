"""Which figures the words around a number could mean, whatever its value. No I/O.

Each candidate has a cost: that of its measure's name, and more for each aspect (subject, date, row) in which
it differs from what the prose says or takes for granted.
"""

from collections.abc import Iterator, Mapping, Sequence

from kingclaw.lib.figures.evidence import Evidence
from kingclaw.lib.figures.facts import NAME, Fact
from kingclaw.lib.figures.figure import SURE, Figure
from kingclaw.lib.figures.periods import DATE, NEWEST, PREVIOUS, WINDOW, same_date
from kingclaw.lib.figures.vocabulary import PERIOD, SIDE

_FURTHEST_NAME = 3
_UNSAID = 2  # the cost of being an unusual case, such as one year's or the benchmark's, without a word of it


def referents(figure: Figure, evidence: Evidence, extra: Sequence[Fact] = ()) -> list[tuple[int, Fact]]:
    """The best fit is first."""
    groups = []
    for name, (cost, implied) in _measures_meant(figure, evidence).items():
        own = [*evidence.by_measure.get(name, ()), *(fact for fact in extra if fact.measure == name)]
        groups.append((cost, implied, [fact for fact in own if evidence.suits(figure.number, fact)]))
    # If "in 2021" suits some of them, it tells against those of no year at all.
    near = [fact for cost, _, group in groups if cost <= 1 for fact in group]
    suited = {
        a for fact in near for a, v in fact.about.items() if _cost_of(a, v, figure.said.get(a, {})) == 0
    }
    found = []
    for cost, implied, group in groups:
        lacking = suited - {aspect for fact in group for aspect in fact.about}
        found += [
            (cost + more + 2 * len(lacking), each) for more, each in fit(figure, evidence, group, implied)
        ]
    return sorted(found, key=lambda each: each[0])


def fit(
    figure: Figure, evidence: Evidence, group: Sequence[Fact], implied: Mapping[str, str]
) -> Iterator[tuple[int, Fact]]:
    """For facts of one measure, the cost of each one's aspects, unless the prose rules it out."""
    aspects = {aspect for fact in group for aspect in fact.about} - {SIDE}
    costs = {aspect: _costs(figure, evidence, aspect, group, implied.get(aspect)) for aspect in aspects}
    for fact in group:
        own = {aspect: costs[aspect][fact.about.get(aspect)] for aspect in aspects}
        is_known = fact.key in evidence.cited and not evidence.measure(fact.measure).anchor
        if DATE in own and is_known and figure.insists.get(DATE, 0) < SURE:
            own[DATE] = min(own[DATE], 1)  # colleagues know it by its value now
        is_wrong_side = SIDE in implied and fact.about.get(SIDE, implied[SIDE]) != implied[SIDE]
        if not is_wrong_side and max(own.values(), default=0) < SURE:
            yield sum(own.values()), fact


def _measures_meant(figure: Figure, evidence: Evidence) -> dict[str, tuple[int, Mapping[str, str]]]:
    meant: dict[str, tuple[int, Mapping[str, str]]] = {}
    for name, cost in sorted(figure.measures.items(), key=lambda each: each[1]):
        measure = evidence.measure(name)
        cost += 2 * (measure.vague and bool(figure.name))
        # A percentage's name means its own measure if a tool gave that, but a support is any kind of level.
        second = measure.unit == "percent" and bool(evidence.by_measure.get(name))
        for each, more in [(name, 0), *((each, second) for each in measure.covers)]:
            if cost <= _FURTHEST_NAME and cost + more < meant.get(each, (SURE,))[0]:
                meant[each] = cost + more, measure.implies
    return meant


def _costs(
    figure: Figure, evidence: Evidence, aspect: str, group: Sequence[Fact], implied: str | None
) -> dict[str | None, int]:
    said, insists = figure.said.get(aspect, {}), figure.insists.get(aspect, 0)
    if implied:
        said, insists = {implied: 0}, SURE
    values = {fact.about.get(aspect) for fact in group}
    if aspect == DATE:
        days = dict(zip((NEWEST, PREVIOUS), sorted(filter(None, values), reverse=True), strict=False))
        said = {days.get(day, day): cost for day, cost in said.items()}
    named = {v: cost for v in values if v and (cost := _cost_of(aspect, v, said)) is not None}
    if aspect == PERIOD and insists == SURE:
        named = {value: cost for value, cost in named.items() if not cost}
    usual = _usual(evidence, aspect, group)
    if not named and (insists < SURE or (aspect == WINDOW and len(values) > 2 and None in values)):
        insists = 0  # a date or a name from further off may be that of another figure
    # In "12% against 68%", the second is of something else that goes unnamed.
    is_rival = bool(figure.lead_cues & {"versus", "from"} or figure.is_listed) and insists < SURE
    costs: dict[str | None, int] = {None: min(insists, 1 if is_rival else 3) if named else 0}
    if aspect == WINDOW and named and insists == SURE and evidence.measure(group[0].measure).adds_up:
        costs[None] = SURE  # one day's figure is not that of five
    for value in filter(None, values):
        qualifier = evidence.vocabulary.qualifiers.get((aspect, value))
        cost = insists if insists == SURE else min(insists + _UNSAID * (value not in usual), SURE - 1)
        if is_rival:
            cost = 0 if qualifier and qualifier.rival else min(cost, 1)
        costs[value] = min(cost, named.get(value, cost))
    return costs


def _usual(evidence: Evidence, aspect: str, group: Sequence[Fact]) -> set[str]:
    """The values of an aspect that may go without saying."""
    values = {fact.about[aspect] for fact in group if aspect in fact.about}
    measure, all_have_it = (
        evidence.measure(group[0].measure),
        all(aspect in f.about or f.formula for f in group),
    )
    if measure.listed and aspect in (DATE, WINDOW):
        return values
    if aspect == DATE:
        return {*_newest_and_records(group, measure.record)} if all_have_it or measure.record else set()
    qualifiers = evidence.vocabulary.qualifiers
    if known := {value for value in values if (aspect, value) in qualifiers}:
        is_only_reading = all_have_it and len(known) == 1 and qualifiers[aspect, min(known)].unit is not None
        return {value for value in known if qualifiers[aspect, value].default or is_only_reading}
    topics = evidence.material.topics | evidence.vocabulary.wholes
    on_topic = {value for value in values if not topics.isdisjoint(value.split("\n"))}
    return on_topic or (values if len(values) == 1 and (all_have_it or aspect != NAME) else set())


def _newest_and_records(group: Sequence[Fact], record: int) -> Iterator[str]:
    """A recent high is any that no later one has passed."""
    best = None
    for fact in sorted((f for f in group if DATE in f.about), key=lambda f: f.about[DATE], reverse=True):
        if best is None or fact.value * record > best:
            best = fact.value * record
            yield fact.about[DATE]


def _cost_of(aspect: str, value: str, said: Mapping[str, int]) -> int | None:
    if aspect == DATE:
        return min((cost for day, cost in said.items() if same_date(day, value)), default=None)
    return said.get(value)
