"""What a number's own words mean, and what they rule out. These rules come before any score. No I/O."""

from collections.abc import Iterable
from functools import cached_property

from kingclaw.lib.figures.evidence import Evidence
from kingclaw.lib.figures.facts import NAME, Fact, Identity
from kingclaw.lib.figures.figure import SURE, Figure
from kingclaw.lib.figures.likeness import Likeness
from kingclaw.lib.figures.numbers import UNITS_OF
from kingclaw.lib.figures.periods import DATE, NEWEST, PREVIOUS, WINDOW, same_date
from kingclaw.lib.figures.referents import fit, referents
from kingclaw.lib.figures.statements import HIS, Statement, has_same_form
from kingclaw.lib.figures.totals import totals
from kingclaw.lib.figures.vocabulary import ABSENT, FORM, MEASURE, Measure

_LISTED_ROUNDING = 0.0025  # levels lie close together, so a rounded one could be its neighbour
_SOME_WORDS = 0.5  # about one, beside both numbers
_MAY_BE_WORKED_OUT = {"gap", "share", "sum", "mean", "choice", "not"}


class Meaning:
    def __init__(self, figure: Figure, evidence: Evidence) -> None:
        self.figure, self._evidence = figure, evidence
        self.totals = totals(figure, evidence)
        self.referents = referents(figure, evidence, self.totals)
        self.best = self.referents[0][0] if self.referents else SURE
        self.costs = {fact.identity: cost for cost, fact in reversed(self.referents)}
        self._named = self._measures(figure.names)
        self._aspects: dict[object, dict[Identity, int]] = {}

    @cached_property
    def meant(self) -> tuple[Fact, ...]:
        """Those that suit its words best."""
        return tuple(fact for cost, fact in self.referents if cost == self.best <= 2)

    @cached_property
    def expected(self) -> tuple[Fact, ...]:
        """What it ought to be, where the reading is sure enough to make its author write it again."""
        return self.meant if self.meant and not self.sealed and self._is_surely(self.meant[0]) else ()

    @cached_property
    def sealed(self) -> str:
        """Why its writer cannot know it, if it is said to be of something that no role is shown."""
        figure, qualifiers = self.figure, self._evidence.vocabulary.qualifiers
        said = (each for (aspect, value), each in qualifiers.items() if value in figure.beside(aspect))
        return max((each.sealed for each in said), default="") if figure.nearest(MEASURE) else ""

    @cached_property
    def certain(self) -> Fact | None:
        """The one figure that its name can mean, if it is that."""
        is_one = len({fact.size for fact in self.expected}) == 1 and not self.figure.is_listed
        return self.equal if is_one else None

    @cached_property
    def equal(self) -> Fact | None:
        """Of those that it ought to be, the first that it is."""
        return next((each for each in self.expected if equals(self.figure, each, self._evidence)), None)

    @cached_property
    def needs_no_source(self) -> bool:
        return not self.sealed and (self._is_a_choice or self._is_a_small_count or self._is_a_true_bound)

    @cached_property
    def is_surely_named(self) -> bool:
        """The capital of "1% of capital" is not what the 1% measures."""
        is_percent = self.figure.number.form == "percent"
        return self.figure.is_plain and any((each.unit == "percent") == is_percent for each in self._named)

    @cached_property
    def units(self) -> set[str | None]:
        """Those that it could be in, by its form and the names beside it."""
        by_form = UNITS_OF[self.figure.number.form]
        by_name = {each.unit for each in self._measures(self.figure.beside(MEASURE))}
        return {*(by_form & by_name or by_form)}

    def aspects_of(self, fact: Fact) -> int | None:
        """The cost of its subject, its date and so on. None if the words say another's."""
        key = fact.measure or fact.event, fact.unit
        if key not in self._aspects:
            group = [*self._evidence.by_measure.get(fact.measure, ()), *self.totals]
            peers = [each for each in group if (each.measure or each.event, each.unit) == key]
            self._aspects[key] = {f.identity: c for c, f in fit(self.figure, self._evidence, peers, {})}
        return self._aspects[key].get(fact.identity)

    def may_be(self, fact: Fact) -> bool:
        """For a tool's field. What is typed beside the name of a measure is checked against that alone."""
        if self.sealed or self.aspects_of(fact) is None:
            return False
        return not (self._is_passed_over(fact) or self._is_other_form(fact) or self._is_misnamed(fact))

    def may_repeat(self, statement: Statement, likeness: Likeness) -> bool:
        """For a figure from a text or a calculation."""
        figure, (other, fact, _) = self.figure, statement
        if not has_same_form(figure, statement) or self._is_of_another_row(other):
            return False
        if fact.tool == HIS and not self._may_be_his(other):
            return False
        if self.sealed:  # unless he has told it himself
            return fact.tool == HIS and Meaning(other, self._evidence).sealed == self.sealed
        if self.is_akin(other) or (fact.is_sum_of_several and likeness.shared > _SOME_WORDS):
            return True
        return not (self.expected or (self.is_surely_named and other.is_plain and self._is_unlike(other)))

    def is_of_an_absent_row(self, fact: Fact) -> bool:
        """It is said to be of a share or a platform that no tool gave."""
        said = (self.figure.beside(aspect) for aspect in fact.about)
        return any(values and all(each.startswith(ABSENT) for each in values) for values in said)

    def is_akin(self, other: Figure) -> bool:
        return self._evidence.vocabulary.are_akin(self.figure.nearest(MEASURE), other.nearest(MEASURE))

    @property
    def _is_a_choice(self) -> bool:
        """It is round, and of a measure that writers pick (每筆風險 1%), or a round mark (站上 500 大關)."""
        number = self.figure.number
        is_picked = any(each.chosen for each in self._named) and self.best > 0
        is_mark = any(each.verb for each in self._named) and number.hedge == "about"
        return number.is_round and (is_picked or is_mark) and "his" not in self.figure.cues_around

    @property
    def _is_a_small_count(self) -> bool:
        """As in "2 rules". It is too likely to equal something by chance, and no cause for a mark."""
        figure, number = self.figure, self.figure.number
        is_small = number.form == "plain" and number.text.isdigit() and number.value < 10
        return is_small and bool(figure.counter) and not figure.nearest(MEASURE)

    @property
    def _is_a_true_bound(self) -> bool:
        """RSI 低於 70, when it is 62."""
        number, facts = self.figure.number, self.meant
        if any(each.verb for each in self._named) and self._evidence.anchor:
            facts = (self._evidence.anchor,)
        if not (self._named and facts and number.is_round and number.hedge in ("over", "under")):
            return False
        return all((abs(each.size) > number.value) == (number.hedge == "over") for each in facts)

    def _may_be_his(self, other: Figure) -> bool:
        """What he asks about is no source of the answer, and his limit is no measurement."""
        figure = self.figure
        if other.is_asked and any(not (each.chosen or each.verb) for each in self._named):
            return False
        return not self.expected or "his" in figure.cues_around or bool(figure.nearest(FORM))

    def _is_of_another_row(self, other: Figure) -> bool:
        ours, theirs = self.figure.beside(NAME), other.nearest(NAME)
        return bool(ours and theirs and self.figure.is_plain and ours.isdisjoint(theirs))

    def _is_passed_over(self, fact: Fact) -> bool:
        cost = self.costs.get(fact.identity)
        if cost is None:
            is_unknown_column = not (fact.measure or self._named)
            return bool(self.expected) and not is_unknown_column
        # Traders name levels loosely, and a subject from another sentence may not be this one's.
        is_loose = self.best > 0 or any(each.unit == "level" and each.listed for each in self._named)
        is_sure = self.expected or (self.is_surely_named and not is_loose)
        return bool(is_sure) and cost > self.best + (3 if is_loose else 1)

    def _is_other_form(self, fact: Fact) -> bool:
        figure, number = self.figure, self.figure.number
        if number.is_in_points and fact.measure and FORM not in fact.about:
            return True
        if figure.counter and self.units == {"count"} and fact.unit in ("level", "ratio"):
            return True
        return fact.identity not in self.costs and fact.unit not in UNITS_OF[number.form]

    def _is_misnamed(self, fact: Fact) -> bool:
        named, evidence = self._named, self._evidence
        is_akin = evidence.vocabulary.are_akin(self.figure.names, [fact.measure])
        if is_akin or not (fact.measure and self.is_surely_named):
            return False
        if fact.unit == "level":  # one trader's support is another's low
            return not any(each.unit == "level" or (each.derived and each.is_distance) for each in named)
        is_chosen = self.figure.number.is_round and any(each.chosen for each in named)
        is_general = evidence.measure(fact.measure).vague and not is_chosen
        return not (is_general and any(each.derived and each.unit == fact.unit for each in named))

    def _is_unlike(self, other: Figure) -> bool:
        """Each has a name, and neither is of a level, which goes by many."""
        named = [*self._named, *self._measures(other.names)]
        return bool(other.names) and not any(each.derived or each.unit == "level" for each in named)

    def _is_surely(self, fact: Fact) -> bool:
        figure, number, evidence = self.figure, self.figure.number, self._evidence
        is_compared = "versus" in figure.lead_cues
        says_whose = is_compared or any(figure.beside(aspect) for aspect in fact.about)
        names = figure.nearest(MEASURE) if says_whose else figure.names
        days = figure.nearest(DATE) - {NEWEST, PREVIOUS}
        is_of_days = bool(figure.beside(WINDOW) - {"1"})
        may_be_another = [
            DATE in fact.about and days and not any(same_date(day, fact.about[DATE]) for day in days),
            WINDOW not in fact.about and evidence.measure(fact.measure).adds_up and is_of_days,
            figure.direction and not number.sign and number.form != "percent" and fact.unit != "amount",
            is_compared and fact.unit == "level" and number.value < fact.value / 4,  # 高於月線 12 元
            figure.cues & _MAY_BE_WORKED_OUT,
            any(each.chosen or (each.verb and number.is_round) for each in self._named),
            any(each.derived for each in self._named) and fact.measure not in names,
        ]
        is_akin = evidence.vocabulary.are_akin(names, [fact.measure])
        return figure.is_plain and is_akin and not any(may_be_another)

    def _measures(self, names: Iterable[str]) -> list[Measure]:
        return [*map(self._evidence.measure, names)]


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
