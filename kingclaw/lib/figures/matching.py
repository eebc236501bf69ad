"""The signs that one number is a given fact, by its own words. No I/O."""

import heapq
import math
from collections.abc import Iterator
from functools import cached_property

from kingclaw.lib.figures.evidence import Evidence
from kingclaw.lib.figures.facts import CALCULATE, CHOICE, NAME, Fact, Identity
from kingclaw.lib.figures.figure import SURE, Figure
from kingclaw.lib.figures.likeness import Likeness, words_in
from kingclaw.lib.figures.meaning import Meaning, equals
from kingclaw.lib.figures.periods import DATE, WINDOW, same_date
from kingclaw.lib.figures.points import Candidate, Signs, signs_of
from kingclaw.lib.figures.statements import BRIEF, HIS, Statement, Statements, repeats
from kingclaw.lib.figures.vocabulary import FORM, MEASURE, SIDE

RIVALS = 6  # how many are weighed of those that its names suggest, and of those that its wording does


class Match:
    def __init__(self, figure: Figure, evidence: Evidence, statements: Statements) -> None:
        self.figure, self.meaning = figure, Meaning(figure, evidence)
        self._evidence, self._statements = evidence, statements
        self._alike = statements.like(figure)
        self._likest = max((math.sqrt(each[1].cosine) for each in self._alike.values()), default=0)
        self._candidates: dict[Identity, Candidate | None] = {}

    @cached_property
    def suggested(self) -> list[Fact]:
        """Whatever their values."""
        by_wording = heapq.nlargest(RIVALS, self._alike.values(), key=lambda each: each[1].cosine)
        by_name = {fact.size: fact for _, fact in reversed(self.meaning.referents[: 4 * RIVALS])}
        return [*[*by_name.values()][-RIVALS:], *(statement.fact for statement, _ in by_wording)]

    def equal_to(self, figure: Figure) -> Iterator[Fact]:
        for group in (*self._evidence.by_measure.values(), self.meaning.totals):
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
            contradicted=bool(self.meaning.expected),
            fits_beside=self.meaning.best == 0,
            fits_near=self.meaning.best == 1,
            named=self.meaning.is_surely_named,
        )

    def wording_signs(self, kind: str, statement: Statement, likeness: Likeness) -> Signs:
        figure, other = self.figure, statement.figure
        is_akin = self.meaning.is_akin(other)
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
            signs = signs_of("told", only_here=1) | self.signs_against_others
            return None if self.meaning.expected or self.meaning.sealed else Candidate(fact, signs)
        if not self.meaning.may_repeat(statement, likeness):
            return None
        other, is_calculated = statement.figure, fact.tool == CALCULATE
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
            other_unit=figure.number.form != "percent"
            and bool(units)
            and units.isdisjoint(self.meaning.units),
        )
        kind = "calculated" if is_calculated and statement.is_first_hand else "repeated"
        return Candidate(
            fact, signs | self.wording_signs(kind, statement, likeness) | self.signs_against_others
        )

    def _field(self, fact: Fact) -> Candidate | None:
        if not self.meaning.may_be(fact):
            return None
        cost = self.meaning.costs.get(fact.identity)
        signs = self._name_signs(fact) | self._field_signs(fact, cost, self.meaning.aspects_of(fact) or 0)
        if quoted := self._alike.get(fact.identity):
            signs |= self.wording_signs("quoted", *quoted)
        return Candidate(fact, signs | (self.signs_against_others if cost is None else {}))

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
            other_unit=fact.unit is not None and fact.unit not in self.meaning.units,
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
            behind=0 if cost is None else min(cost - self.meaning.best, 4),
            not_meant=cost is None,
            expected=fact in self.meaning.expected,
            among=0 if cost is None else math.log2(sum(each <= cost for each, _ in self.meaning.referents)),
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
            unusual=cost is not None and bool(self.meaning.expected) and cost > self.meaning.best,
            just_fetched=fact.task == evidence.material.task,
        )


def _differ_in_subject(one: Figure, other: Figure) -> bool:
    aspects = (one.said.keys() & other.said.keys()) - {MEASURE, DATE, SIDE}
    return any(
        one.beside(a) and other.beside(a) and one.beside(a).isdisjoint(other.beside(a)) for a in aspects
    )
