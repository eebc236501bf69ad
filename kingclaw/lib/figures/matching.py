"""What one number could mean by its own words: the facts that it equals, and their rivals. No I/O."""

import heapq
import math
from collections.abc import Iterator
from functools import cached_property

from kingclaw.lib.figures.evidence import Evidence
from kingclaw.lib.figures.facts import CALCULATE, CHOICE, NAME, Fact, Identity
from kingclaw.lib.figures.figure import SURE, Figure
from kingclaw.lib.figures.likeness import Likeness, words_in
from kingclaw.lib.figures.numbers import UNITS_OF
from kingclaw.lib.figures.periods import DATE, NEWEST, PREVIOUS, WINDOW, same_date
from kingclaw.lib.figures.points import Candidate, Signs, signs_of
from kingclaw.lib.figures.referents import fit, referents
from kingclaw.lib.figures.statements import BRIEF, HIS, Statement, Statements, has_same_form, repeats
from kingclaw.lib.figures.totals import totals
from kingclaw.lib.figures.vocabulary import FORM, MEASURE, SIDE

RIVALS = 6  # how many are weighed of those that its names suggest, and of those that its wording does
_LISTED_ROUNDING = 0.0025  # levels lie close together, so a rounded one could be its neighbour
_SOME_WORDS = 0.5  # about one, beside both numbers
_MAY_BE_WORKED_OUT = {"gap", "share", "sum", "mean", "choice", "not"}


class Match:
    def __init__(self, figure: Figure, evidence: Evidence, statements: Statements) -> None:
        self.figure, self._evidence, self._statements = figure, evidence, statements
        self._totals = totals(figure, evidence)
        self._referents = referents(figure, evidence, self._totals)
        self._best = self._referents[0][0] if self._referents else SURE
        self._costs = {fact.identity: cost for cost, fact in reversed(self._referents)}
        self._alike = statements.like(figure)
        self._likest = max((math.sqrt(each[1].cosine) for each in self._alike.values()), default=0)
        self._aspects: dict[object, dict[Identity, int]] = {}
        self._candidates: dict[Identity, Candidate | None] = {}

    @cached_property
    def expected(self) -> tuple[Fact, ...]:
        """What it ought to be, where the reading is sure enough to make its author write it again."""
        best = tuple(fact for cost, fact in self._referents if cost == self._best <= 2)
        return best if best and self._is_surely(best[0]) else ()

    @cached_property
    def certain(self) -> Fact | None:
        """The one figure that its name can mean, if it is that."""
        is_one = len({fact.size for fact in self.expected}) == 1 and not self.figure.is_listed
        return self.expected[0] if is_one and equals(self.figure, self.expected[0], self._evidence) else None

    @cached_property
    def is_a_choice(self) -> bool:
        """It is round, and of a measure that writers pick and no tool gave: 每筆風險 1%."""
        figure = self.figure
        is_named = any(self._evidence.measure(name).chosen for name in figure.names)
        return is_named and figure.number.is_round and self._best > 0 and "his" not in figure.cues_around

    @cached_property
    def is_a_small_count(self) -> bool:
        """As in "2 rules". It is too likely to equal something by chance, and no cause for a mark."""
        figure, number = self.figure, self.figure.number
        is_small = number.form == "plain" and number.text.isdigit() and number.value < 10
        return is_small and bool(figure.counter) and not figure.nearest(MEASURE)

    @cached_property
    def suggested(self) -> list[Fact]:
        """Whatever their values."""
        by_wording = heapq.nlargest(RIVALS, self._alike.values(), key=lambda each: each[1].cosine)
        by_name = {fact.size: fact for _, fact in reversed(self._referents[: 4 * RIVALS])}
        return [*[*by_name.values()][-RIVALS:], *(statement.fact for statement, _ in by_wording)]

    def equal_to(self, figure: Figure) -> Iterator[Fact]:
        for group in (*self._evidence.by_measure.values(), self._totals):
            yield from (fact for fact in group if equals(figure, fact, self._evidence))
        yield from (each.fact for each in self._statements.told if repeats(figure, each))

    def candidate(self, fact: Fact) -> Candidate | None:
        """None if the words rule it out."""
        if fact.identity not in self._candidates:
            found = self._field(fact) if fact.is_field else self._told(fact)
            often = signs_of("quoted", often=math.log1p(self._statements.times_said(fact)))
            self._candidates[fact.identity] = found and found.adding(often)
        return self._candidates[fact.identity]

    @cached_property
    def signs_against_others(self) -> Signs:
        """Those against anything but a field that its words could mean."""
        return signs_of(
            "other",
            contradicted=bool(self.expected),
            fits_beside=self._best == 0,
            fits_near=self._best == 1,
            named=self._is_surely_named,
        )

    def wording_signs(self, kind: str, statement: Statement, likeness: Likeness) -> Signs:
        figure, other = self.figure, statement.figure
        is_akin = self._is_akin(other)
        return signs_of(
            kind,
            base=1,
            shared=likeness.shared,
            cosine=math.sqrt(likeness.cosine) * 3,
            same_name=is_akin,
            other_name=not is_akin and bool(figure.names) and bool(other.names),
        ) | signs_of(
            "wording",
            other_subject=_differ_in_subject(figure, other),
            other_form=bool(other.number.text) and figure.number.form != other.number.form,
            other_kind=figure.beside(FORM) != other.beside(FORM),
            other_multiple=bool(other.number.text) and figure.number.multiple != other.number.multiple,
            same_counter=bool(figure.counter) and figure.counter == other.counter,
            other_counter=bool(figure.counter and other.counter) and figure.counter != other.counter,
        )

    def _told(self, fact: Fact) -> Candidate | None:
        figure = self.figure
        statement, likeness = self._alike.get(fact.identity) or (self._statements.first(fact), Likeness())
        if statement is None:  # only this work has it
            return Candidate(fact, signs_of("told", only_here=1) | self.signs_against_others)
        other, is_calculated = statement.figure, fact.tool == CALCULATE
        is_sum_of_several = is_calculated and len(fact.inputs) != 1
        may_share_name = self._is_akin(other) or (is_sum_of_several and likeness.shared > _SOME_WORDS)
        is_sure = self.expected or (self._is_surely_named and other.is_plain and self._is_unlike(other))
        if not has_same_form(figure, statement) or (is_sure and not may_share_name):
            return None
        units = {self._evidence.measure(name).unit for name in other.names} - {"percent"}
        is_story = statement.is_first_hand and not is_calculated and fact.tool != HIS
        signs = signs_of(
            "told",
            his=fact.tool == HIS,
            speaks_of_him=fact.tool == HIS and "his" in figure.cues_around,
            story=is_story,
            persona=fact.tool == BRIEF,
            behind=min(3 * (self._likest - math.sqrt(likeness.cosine)), 2),
            other_direction=bool(figure.direction) and not other.direction and not is_calculated,
            other_language=is_story and figure.phrase.isascii() != other.phrase.isascii(),
            chosen=fact.tool == CHOICE,
            other_unit=figure.number.form != "percent" and bool(units) and units.isdisjoint(self._units),
        )
        kind = "calculated" if is_calculated and statement.is_first_hand else "repeated"
        return Candidate(
            fact, signs | self.wording_signs(kind, statement, likeness) | self.signs_against_others
        )

    def _field(self, fact: Fact) -> Candidate | None:
        cost, aspects = self._costs.get(fact.identity), self._aspects_of(fact)
        # What is typed beside the name of a measure is checked against that measure alone.
        may_be_it = not (fact.measure or self.figure.names)  # a column that code does not know
        is_passed_over = (
            self.expected and not may_be_it and (cost is None or cost > self._best + self._leeway)
        )
        if aspects is None or is_passed_over or self._is_other_form(fact) or self._is_called_otherwise(fact):
            return None
        signs = self._name_signs(fact) | self._field_signs(fact, cost, aspects)
        if quoted := self._alike.get(fact.identity):
            signs |= self.wording_signs("quoted", *quoted)
        return Candidate(fact, signs | (self.signs_against_others if cost is None else {}))

    def _aspects_of(self, fact: Fact) -> int | None:
        key = fact.measure or fact.event, fact.unit
        if key not in self._aspects:
            group = [*self._evidence.by_measure.get(fact.measure, ()), *self._totals]
            peers = [each for each in group if (each.measure or each.event, each.unit) == key]
            self._aspects[key] = {f.identity: c for c, f in fit(self.figure, self._evidence, peers, {})}
        return self._aspects[key].get(fact.identity)

    def _is_other_form(self, fact: Fact) -> bool:
        figure, number = self.figure, self.figure.number
        if number.is_in_points and fact.measure and FORM not in fact.about:
            return True
        if figure.counter and self._units == {"count"} and fact.unit in ("level", "ratio"):
            return True
        return fact.identity not in self._costs and fact.unit not in UNITS_OF[number.form]

    def _is_called_otherwise(self, fact: Fact) -> bool:
        named = [self._evidence.measure(name) for name in self.figure.names]
        if not (fact.measure and self._is_surely_named):
            return False
        if self._evidence.vocabulary.are_akin(self.figure.names, [fact.measure]):
            return False
        if fact.unit == "level":  # one trader's support is another's low
            return not any(each.unit == "level" or (each.derived and each.is_distance) for each in named)
        is_chosen = self.figure.number.is_round and any(each.chosen for each in named)
        is_general = self._evidence.measure(fact.measure).vague and not is_chosen
        return not (is_general and any(each.derived and each.unit == fact.unit for each in named))

    def _name_signs(self, fact: Fact) -> Signs:
        figure, measure = self.figure, self._evidence.measure
        covering = {n: c for n, c in figure.measures.items() if fact.measure in (n, *measure(n).covers)}
        name, far = min(
            covering.items(), key=lambda each: (each[1], each[0] != fact.measure), default=("", SURE)
        )
        column = words_in(fact.address.rpartition(".")[2])
        return signs_of(
            "name",
            beside=far == 0,
            near=far == 1,
            far=far in (2, 3),
            vague=bool(name) and measure(name).vague,
            covers=bool(name) and name != fact.measure,
            covers_late=bool(name) and [name, *measure(name).covers].index(fact.measure) > 4,
            compared=far == 0 and not figure.is_plain and "versus" in figure.lead_cues,
            other=bool(figure.names) and far > 0,
            other_near=not figure.names and bool(figure.nearest(MEASURE)) and far > 1,
            none=not figure.measures,
            plain=figure.is_plain and far <= 1,
            other_unit=fact.unit is not None and fact.unit not in self._units,
            of_a_level=fact.unit == "level"
            and any(measure(n).unit == "level" for n in figure.beside(MEASURE)),
            of_its_column=far > 0 and min(sum(figure.words.get(word, 0) for word in column), 2),
        )

    def _field_signs(self, fact: Fact, cost: int | None, aspects: int) -> Signs:
        figure, evidence, side = self.figure, self._evidence, self.figure.beside(SIDE)
        is_level, is_row = fact.unit == "level", fact.address.startswith("rows[")
        is_cited = fact.key in evidence.cited
        labels = [(a, v) for a, v in fact.about.items() if a not in (DATE, SIDE, WINDOW)]
        return signs_of(
            "field",
            base=1,
            aspects=min(aspects, 5),
            behind=0 if cost is None else min(cost - self._best, 4),
            not_meant=cost is None,
            expected=fact in self.expected,
            among=0 if cost is None else math.log2(sum(each <= cost for each, _ in self._referents)),
            row_named=any(value in figure.nearest(aspect) for aspect, value in labels),
            date_named=DATE in fact.about
            and any(same_date(d, fact.about[DATE]) for d in figure.nearest(DATE)),
            window_named=fact.about.get(WINDOW) in figure.beside(WINDOW),
            level=is_level,
            raw_level=is_level and is_row and not is_cited,
            anchor=is_level and evidence.anchor is not None and fact.value == evidence.anchor.value,
            off_topic=not evidence.is_on_topic(fact) and fact.about[NAME] not in figure.said.get(NAME, {}),
            other_side=bool(side) and fact.about.get(SIDE) not in (None, *side),
            unreached=bool(side) and figure.is_proposed and fact.about.get(SIDE) not in side,
            unknown_column=not fact.measure and is_row,
            unknown_field=not fact.measure and not is_row,
            never_quoted=not is_cited and bool(evidence.cited) and fact.task != evidence.material.task,
            unusual=cost is not None and bool(self.expected) and cost > self._best,
            just_fetched=fact.task == evidence.material.task,
        )

    def _is_unlike(self, other: Figure) -> bool:
        """Each has a name, and the two are not both of levels, which go by many."""
        named = [self._evidence.measure(name) for name in (*self.figure.names, *other.names)]
        return bool(other.names) and not any(each.derived or each.unit == "level" for each in named)

    def _is_akin(self, other: Figure) -> bool:
        return self._evidence.vocabulary.are_akin(self.figure.nearest(MEASURE), other.nearest(MEASURE))

    @cached_property
    def _leeway(self) -> int:
        """How much worse than the best a fact may suit a clear name. Traders name levels loosely."""
        named = [self._evidence.measure(name) for name in self.figure.names]
        return 3 if self._best or any(each.unit == "level" and each.listed for each in named) else 1

    @cached_property
    def _units(self) -> set[str | None]:
        """Those that it could be in, by its form and the names beside it."""
        figure = self.figure
        by_form = UNITS_OF[figure.number.form]
        by_name = {self._evidence.measure(name).unit for name in figure.beside(MEASURE)}
        return {*(by_form & by_name or by_form)}

    @cached_property
    def _is_surely_named(self) -> bool:
        """The capital of "1% of capital" is not what the 1% measures."""
        figure, is_percent = self.figure, self.figure.number.form == "percent"
        units = (self._evidence.measure(name).unit for name in figure.names)
        return figure.is_plain and any((unit == "percent") == is_percent for unit in units)

    def _is_surely(self, fact: Fact) -> bool:
        figure, number = self.figure, self.figure.number
        vocabulary, measure = self._evidence.vocabulary, self._evidence.measure
        says_whose = any(figure.beside(aspect) for aspect in fact.about) or "versus" in figure.lead_cues
        names = figure.nearest(MEASURE) if says_whose else figure.names
        days = figure.nearest(DATE) - {NEWEST, PREVIOUS}
        may_be_another = [
            DATE in fact.about and days and not any(same_date(day, fact.about[DATE]) for day in days),
            WINDOW not in fact.about and measure(fact.measure).adds_up and figure.beside(WINDOW) - {"1"},
            figure.direction and not number.sign and number.form != "percent" and fact.unit != "amount",
            figure.cues & _MAY_BE_WORKED_OUT,
            any(
                measure(n).chosen or (measure(n).derived and fact.measure not in names) for n in figure.names
            ),
        ]
        return figure.is_plain and vocabulary.are_akin(names, [fact.measure]) and not any(may_be_another)


def equals(figure: Figure, fact: Fact, evidence: Evidence) -> bool:
    """For a tool's field: as it is, or fairly rounded."""
    number = figure.number
    if not evidence.suits(number, fact):
        return False
    if fact.unit == "ratio" and number.form == "percent":  # 119% of the usual, or 19% above it
        return number.fits(fact.value - bool(figure.direction or "gap" in figure.cues))
    if fact.unit is None and number.form == "percent":
        fits = number.fits(fact.value) or number.fits(fact.value / 100)
    else:
        as_given = number.multiple == 1 or (fact.unit is None and number.multiple == 1000)
        fits = number.fits(fact.size) or (as_given and number.fits(fact.value * number.multiple))
    if not fits:
        return False
    measure = evidence.measure(fact.measure)
    if fact.unit == "level":
        reach = fact.value * _LISTED_ROUNDING * (4 if number.hedge else 1)
        return not measure.listed or abs(number.value - fact.value) <= reach
    return measure.unsigned or figure.direction * fact.value >= 0


def _differ_in_subject(one: Figure, other: Figure) -> bool:
    aspects = (one.said.keys() & other.said.keys()) - {MEASURE, DATE, SIDE}
    return any(
        one.beside(a) and other.beside(a) and one.beside(a).isdisjoint(other.beside(a)) for a in aspects
    )
