"""The facts and statements that a number equals, each with the signs that it is the one meant. No I/O."""

import math
from collections.abc import Iterable, Iterator
from functools import cached_property

from kingclaw.lib.figures.evidence import SIDE, Evidence
from kingclaw.lib.figures.facts import CALCULATE, NAME, Fact
from kingclaw.lib.figures.figure import SURE, Figure
from kingclaw.lib.figures.numbers import UNITS_OF
from kingclaw.lib.figures.periods import DATE, WINDOW, same_date
from kingclaw.lib.figures.points import Candidate, Signs, signs_of
from kingclaw.lib.figures.referents import fit, referents
from kingclaw.lib.figures.statements import HIS, Statement, has_same_form, likeness, repeats
from kingclaw.lib.figures.totals import totals
from kingclaw.lib.figures.vocabulary import MEASURE

_LISTED_ROUNDING = 0.0025  # levels lie close together, so a rounded one could be its neighbour
_MAY_BE_WORKED_OUT = {"gap", "share", "sum", "mean", "choice", "not"}


class Match:
    """What is known of one number before its neighbours are."""

    def __init__(self, figure: Figure, evidence: Evidence, statements: list[Statement]) -> None:
        self.figure, self._evidence, self._statements = figure, evidence, statements
        self._totals = totals(figure, evidence)
        self._referents = referents(figure, evidence, self._totals)
        self._best = self._referents[0][0] if self._referents else SURE

    @cached_property
    def expected(self) -> tuple[Fact, ...]:
        """What it ought to be, where the reading is sure enough to make its author write it again."""
        best = tuple(fact for cost, fact in self._referents if cost == self._best <= 2)
        return best if best and self._is_surely(best[0]) else ()

    @cached_property
    def candidates(self) -> list[Candidate]:
        return [*self._from_fields(), *self.from_texts(self._statements)]

    @cached_property
    def signs(self) -> Signs:
        """Those that hold whatever the candidate."""
        figure, number = self.figure, self.figure.number
        return signs_of(
            "any",
            one_digit=number.figures == 1,
            two_digits=number.figures == 2,
            four_digits=number.figures >= 4,
            percent=number.form == "percent",
            hedged=bool(number.hedge),
        ) | signs_of("any", unnamed=not figure.measures)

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

    def from_texts(self, statements: Iterable[Statement], **more: float) -> Iterator[Candidate]:
        figure = self.figure
        for each in statements:
            fact, other = each.fact, each.figure
            is_field = fact is not None and bool(fact.address) and not fact.said
            if not repeats(figure, each) or (is_field and (self.expected or not self.equals(fact))):
                continue
            is_calculated = fact is not None and fact.tool == CALCULATE
            is_akin = self._evidence.vocabulary.are_akin(figure.nearest(MEASURE), other.nearest(MEASURE))
            if self.expected and not is_akin and not (is_calculated and fact and len(fact.inputs) != 1):
                continue
            alike = likeness(figure, other)
            rivals = [s for s in self._statements if s.text == each.text and has_same_form(figure, s)]
            signs = signs_of(
                "text",
                base=1,
                likeness=math.sqrt(min(alike, 4)),
                behind=min(max((likeness(figure, s.figure) for s in rivals), default=alike) - alike, 2),
                same_name=is_akin,
                other_name=not is_akin and self._is_surely_named and bool(other.names),
                other_subject=_differ_in_subject(figure, other),
                other_form=len({figure.number.form, other.number.form} - {"plain"}) > 1,
                same_text=figure.number.text == other.number.text,
                loose=not figure.number.is_exactly(fact.size if fact else other.number.value),
                calculated_now=is_calculated and each.is_first_hand,
                his=fact is not None and fact.tool == HIS,
                speaks_of_him=fact is not None and fact.tool == HIS and "his" in figure.cues_around,
                story=each.is_first_hand and not is_calculated and not (fact and fact.tool == HIS),
                other_language=each.is_first_hand and figure.phrase.isascii() != other.phrase.isascii(),
                of_a_field=is_field,
                was_chosen=fact is None,
                **more,
            )
            yield Candidate(fact, signs | self.signs | self.signs_against_others)

    def equals(self, fact: Fact | None) -> bool:
        number = self.figure.number
        if fact is None or fact.unit not in UNITS_OF[number.form]:
            return False
        measure = self._evidence.measure(fact.measure)
        if not measure.unsigned and fact.unit != "level" and self.figure.direction * fact.value < 0:
            return False
        if fact.unit is None and number.form == "percent":
            return number.fits(fact.value) or number.fits(fact.value / 100)
        if measure.listed and fact.unit == "level":
            reach = fact.value * _LISTED_ROUNDING * (4 if number.hedge else 1)
            return number.fits(fact.value) and abs(number.value - fact.value) <= reach
        as_given = number.multiple == 1 or (fact.unit is None and number.multiple == 1000)
        return number.fits(fact.size) or (as_given and number.fits(fact.value * number.multiple))

    def _from_fields(self) -> Iterator[Candidate]:
        costs = {id(fact): cost for cost, fact in reversed(self._referents)}
        groups = [*self._evidence.by_measure.values(), self._totals]
        for group, fact in ((group, fact) for group in groups for fact in group if self.equals(fact)):
            cost = costs.get(id(fact))
            # What is typed beside the name of a measure is checked against that measure alone.
            if self.expected and (cost is None or cost > self._best + 2):
                continue
            peers = [f for f in group if f.unit == fact.unit and (fact.measure or f.event == fact.event)]
            aspects = next((c for c, f in fit(self.figure, self._evidence, peers, {}) if f is fact), None)
            if aspects is not None and not self._is_called_otherwise(fact):
                yield Candidate(fact, self._field_signs(fact, cost, aspects) | self.signs)

    def _is_called_otherwise(self, fact: Fact) -> bool:
        names = self.figure.names
        is_other = bool(fact.measure) and not self._evidence.vocabulary.are_akin(names, [fact.measure])
        is_derived = any(
            self._evidence.measure(name).derived or self._evidence.measure(name).chosen for name in names
        )
        return is_other and self._is_surely_named and not is_derived and fact.unit != "level"

    def _field_signs(self, fact: Fact, cost: int | None, aspects: int) -> Signs:
        figure, evidence = self.figure, self._evidence
        covering = {
            n: c for n, c in figure.measures.items() if fact.measure in (n, *evidence.measure(n).covers)
        }
        name, far = min(
            covering.items(), key=lambda each: (each[1], each[0] != fact.measure), default=("", SURE)
        )
        side = figure.beside(SIDE)
        quoted = [likeness(figure, s.figure) for s in self._statements if s.fact and s.fact.key == fact.key]
        signs = signs_of(
            "field",
            base=1,
            name_beside=far == 0,
            name_near=far == 1,
            name_far=far in (2, 3),
            name_vague=bool(name) and evidence.measure(name).vague,
            name_covers=bool(name) and name != fact.measure,
            other_name=bool(figure.names) and far > 0,
            other_name_near=not figure.names and bool(figure.nearest(MEASURE)) and far > 1,
            plain=figure.is_plain and far <= 1,
            aspects=min(aspects, 5),
            behind=0 if cost is None else min(cost - self._best, 4),
            not_meant=cost is None,
            among=0 if cost is None else math.log2(sum(each <= cost for each, _ in self._referents)),
            row_named=any(
                v in figure.nearest(a) for a, v in fact.about.items() if a not in (DATE, SIDE, WINDOW)
            ),
            date_named=DATE in fact.about
            and any(same_date(d, fact.about[DATE]) for d in figure.nearest(DATE)),
            level=fact.unit == "level",
            raw_level=fact.unit == "level"
            and fact.address.startswith("rows[")
            and fact.key not in evidence.cited,
            off_topic=fact.unit == "level"
            and not evidence.is_on_topic(fact)
            and fact.about[NAME] not in figure.said.get(NAME, {}),
            other_side=bool(side) and fact.about.get(SIDE) not in (None, *side),
            unknown_column=not fact.measure and fact.address.startswith("rows["),
            unknown_field=not fact.measure and not fact.address.startswith("rows["),
            loose=not figure.number.is_exactly(fact.size) and not figure.number.is_exactly(fact.value),
            cited=fact.key in evidence.cited,
            likeness=math.sqrt(min(max(quoted, default=0), 4)),
        )
        return signs | (self.signs_against_others if cost is None else {})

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
        days = figure.nearest(DATE)
        may_be_another = [
            DATE in fact.about and days and not any(same_date(day, fact.about[DATE]) for day in days),
            WINDOW not in fact.about and measure(fact.measure).adds_up and figure.beside(WINDOW) - {"1"},
            fact.unit == "level" and number.value < fact.value / 4,  # a distance from it
            figure.direction and not number.sign and number.form != "percent" and fact.unit != "amount",
            figure.cues & _MAY_BE_WORKED_OUT,
            any(measure(n).chosen or (measure(n).derived and n != fact.measure) for n in figure.names),
        ]
        return figure.is_plain and vocabulary.are_akin(names, [fact.measure]) and not any(may_be_another)


def _differ_in_subject(one: Figure, other: Figure) -> bool:
    aspects = (one.said.keys() & other.said.keys()) - {MEASURE, DATE, WINDOW}
    return any(
        one.beside(a) and other.beside(a) and one.beside(a).isdisjoint(other.beside(a)) for a in aspects
    )
