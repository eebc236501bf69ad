"""Checks each figure in a piece of work against the measure that it is called. No I/O."""

import re
from collections.abc import Iterator, Mapping
from itertools import chain, product
from typing import Any

from kingclaw.lib.figures.contests import Contests
from kingclaw.lib.figures.equations import check_equation
from kingclaw.lib.figures.evidence import Evidence
from kingclaw.lib.figures.facts import Fact, Leaf
from kingclaw.lib.figures.figure import SURE, Figure
from kingclaw.lib.figures.matching import Match
from kingclaw.lib.figures.material import FigureFields
from kingclaw.lib.figures.meaning import equals
from kingclaw.lib.figures.numbers import exactly
from kingclaw.lib.figures.points import Contest
from kingclaw.lib.figures.references import Written
from kingclaw.lib.figures.statements import Statements
from kingclaw.lib.figures.verdicts import Verdict
from kingclaw.lib.figures.vocabulary import MEASURE

MAX_FIGURES = 1000  # in one piece of work; any after these are marked
_ASSIGNED = re.compile(r"([a-z\d]+(?:_[a-z\d]+)+) ?= ?$", re.I)


class Checker:
    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self._statements = Statements(evidence)
        self._matches: dict[int, Match] = {}
        self._alone: dict[int, Contest] = {}

    def check(self, work: Mapping[str, Any], fields: FigureFields, written: Written) -> list[Verdict]:
        """`written` are the figures that code has put in for references."""
        found = [
            Verdict(leaf, f) for leaf in self._evidence.prose_of(work, fields) for f in self._figures(leaf)
        ]
        verdicts, typed = found[:MAX_FIGURES], []
        contests = self.contests(verdicts, fields)
        for place, verdict in enumerate(verdicts):
            alone = self._contest_alone(verdict, contests)
            if fact := written.get((verdict.leaf.address, verdict.figure.number.start)):
                self._check_reference(verdict, fact, alone)
            elif verdict.is_field:
                self._check_field(verdict, fields, alone)
            else:
                self._decide(verdict, alone)
                typed.append(place)
        # Neighbours tell of each other, and a sum may rest on one that comes after it.
        for place in chain(typed, (place for place in typed if verdicts[place].is_doubted)):
            self._decide(verdicts[place], contests.in_context(place, self.match(verdicts[place].figure)))
        for place in typed:
            self._excuse(verdicts, place, fields)
            check_equation(verdicts, place, self._evidence.material.task, self._is_known)
        return found

    def contests(self, verdicts: list[Verdict], fields: FigureFields) -> Contests:
        return Contests(verdicts, fields, self._evidence, self._statements)

    def match(self, figure: Figure) -> Match:
        if id(figure) not in self._matches:  # the match keeps the figure alive
            self._matches[id(figure)] = Match(figure, self._evidence, self._statements)
        return self._matches[id(figure)]

    def _contest_alone(self, verdict: Verdict, contests: Contests) -> Contest:
        if id(verdict.figure) not in self._alone:
            self._alone[id(verdict.figure)] = contests.alone(self.match(verdict.figure))
        return self._alone[id(verdict.figure)]

    def _figures(self, leaf: Leaf) -> Iterator[Figure]:
        if isinstance(leaf.value, str):
            yield from self._evidence.read(leaf.value)
            return
        name, number = self._evidence.vocabulary.of_path(leaf.path)[0], exactly(leaf.value)
        names = (name,) if name in self._evidence.vocabulary.measures else ()
        figure = Figure(number, names=names, is_plain=True, phrase=f"{leaf.path} {number.text}")
        figure.say(MEASURE, names, 0, SURE)
        yield figure.but(words={f"{MEASURE}={name}": 1.0}, direction=number.sign)

    def _decide(self, verdict: Verdict, contest: Contest) -> None:
        meaning = self.match(verdict.figure).meaning
        if (winner := meaning.certain or contest.winner or meaning.equal) or meaning.needs_no_source:
            verdict.settle(winner)
        else:
            verdict.doubt(meaning.expected, meaning.sealed)

    def _excuse(self, verdicts: list[Verdict], place: int, fields: FigureFields) -> None:
        """A round number in a proposal is its writer's choice, and a mistake may be quoted to correct it."""
        verdict, figure = verdicts[place], verdicts[place].figure
        is_pick = figure.number.is_round and "his" not in figure.lead_cues
        is_own = (verdict.status == "unchecked" and is_pick) or self._is_parameter(verdict)
        if is_own and fields.is_proposal(verdict.leaf.path):
            verdict.settle(None)
        if verdict.status == "unchecked" and (counted := self._statements.of_the_same_things(figure)):
            verdict.settle(counted.fact)
        near = verdicts[max(place - 2, 0) : place + 3]
        if verdict.status == "unchecked" and (again := self._named_again(verdict, near)):
            verdict.settle(again)
        if not (verdict.is_doubted and figure.cues_around & {"not", "error"}):
            return
        beside = [v for v in near if v.leaf is verdict.leaf and v.figure.sentence == figure.sentence]
        for other, fact in product(beside, self.match(figure).meaning.meant):
            if other is not verdict and equals(other.figure, fact, self._evidence):
                verdict.settle(None)
                other.settle(fact)

    def _named_again(self, verdict: Verdict, near: list[Verdict]) -> Fact | None:
        """The source of a neighbour with the same number, if the name beside this one is that measure's."""
        figure = verdict.figure
        facts = (each.fact for each in near if each.figure.number.text == figure.number.text)
        meant = self.match(figure).meaning.meant
        return next((f for f in facts if f and f in meant and equals(figure, f, self._evidence)), None)

    def _is_parameter(self, verdict: Verdict) -> bool:
        """As in `ma_bars = 20`, unless a tool gave a field of that name."""
        named = _ASSIGNED.search(str(verdict.leaf.value)[: verdict.figure.number.start][-60:])
        facts = (fact for group in self._evidence.by_measure.values() for fact in group)
        return bool(verdict.is_doubted and named and not any(f.address.endswith(named[1]) for f in facts))

    def _check_reference(self, verdict: Verdict, fact: Fact, contest: Contest) -> None:
        """Code wrote the value, but the name beside it is still the author's."""
        meaning = self.match(verdict.figure).meaning
        is_meant = any(each.fact.key == fact.key and each.points > 0 for each in contest.equal)
        is_right = any(equals(verdict.figure, each, self._evidence) for each in meaning.expected)
        is_misnamed = meaning.expected and not (is_meant or is_right or fact.is_sum_of_several)
        is_anothers = verdict.figure.is_plain and fact.is_field and meaning.is_of_an_absent_row(fact)
        if meaning.sealed or is_misnamed or is_anothers:
            verdict.doubt(meaning.expected, meaning.sealed)
        else:
            verdict.settle(fact)

    def _check_field(self, verdict: Verdict, fields: FigureFields, contest: Contest) -> None:
        figure, evidence = verdict.figure, self._evidence
        verdict.is_price_field = verdict.leaf.path.rpartition(".")[2] in fields.prices
        if not verdict.is_price_field:
            self._decide(verdict, contest)
            if not figure.name or (verdict.is_doubted and evidence.measure(figure.name).chosen):
                verdict.settle(None)
            return
        # Any level will do, since the author may see a support where no tool did.
        ranked = [each.fact for each in sorted(contest.equal, key=lambda each: -each.points)]
        known = [*ranked, *(fact for group in evidence.by_measure.values() for fact in group)]
        levels = (f for f in known if f.unit == "level" and f.is_field and evidence.is_on_topic(f))
        if fact := next((each for each in levels if equals(figure, each, evidence)), None):
            verdict.settle(fact)
        else:
            verdict.status, verdict.expected = "wrong", self.match(figure).meaning.expected

    def _is_known(self, verdict: Verdict) -> bool:
        return any(self.match(verdict.figure).equal_to(verdict.figure))
