"""Checks each figure in a piece of work against the measure that it is called. No I/O."""

from collections.abc import Iterator, Mapping
from typing import Any

from kingclaw.lib.figures.arithmetic import worked_out
from kingclaw.lib.figures.equations import check_equation
from kingclaw.lib.figures.evidence import Evidence
from kingclaw.lib.figures.facts import ARITHMETIC, CALCULATE, Fact, Leaf
from kingclaw.lib.figures.figure import SURE, Figure
from kingclaw.lib.figures.matching import Match
from kingclaw.lib.figures.material import FigureFields
from kingclaw.lib.figures.numbers import exactly
from kingclaw.lib.figures.operands import operands
from kingclaw.lib.figures.periods import DATE
from kingclaw.lib.figures.points import Candidate, Signs, signs_of
from kingclaw.lib.figures.references import Written
from kingclaw.lib.figures.statements import Statement, statements_in
from kingclaw.lib.figures.verdicts import Verdict
from kingclaw.lib.figures.vocabulary import MEASURE

MAX_FIGURES = 1000  # in one piece of work; any after these are marked
_CLEAR = 3  # points at which no other account of a number is looked for


class Checker:
    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self._statements = statements_in(evidence)
        self._matches: dict[int, Match] = {}

    def check(self, work: Mapping[str, Any], fields: FigureFields, written: Written) -> list[Verdict]:
        """`written` are the figures that code has put in for references."""
        found = [
            Verdict(leaf, f) for leaf in self._evidence.prose_of(work, fields) for f in self._figures(leaf)
        ]
        verdicts, typed = found[:MAX_FIGURES], []
        for place, verdict in enumerate(verdicts):
            if fact := written.get((verdict.leaf.address, verdict.figure.number.start)):
                self._check_reference(verdict, fact)
            elif verdict.is_field:
                self._check_field(verdict, fields)
            else:
                self._decide(verdict, self._match(verdict).candidates)
                typed.append(place)
        # Neighbours tell of each other, and a sum may rest on one that comes after it.
        for place in [*typed, *(place for place in typed if verdicts[place].is_doubted)]:
            self._decide(verdicts[place], [*self._candidates(verdicts, place, fields)])
        for place in typed:
            check_equation(verdicts, place, self._evidence.material.task, self._is_known)
        return found

    def _figures(self, leaf: Leaf) -> Iterator[Figure]:
        if isinstance(leaf.value, str):
            yield from self._evidence.read(leaf.value)
            return
        name, number = self._evidence.vocabulary.of_path(leaf.path)[0], exactly(leaf.value)
        names = (name,) if name in self._evidence.vocabulary.measures else ()
        figure = Figure(number, names=names, is_plain=True, phrase=f"{leaf.path} {number.text}")
        figure.say(MEASURE, names, 0, SURE)
        yield figure.but(words={f"{MEASURE}={name}": 1.0}, direction=number.sign)

    def _match(self, verdict: Verdict) -> Match:
        key = id(verdict.figure)  # the match keeps the figure alive
        if key not in self._matches:
            self._matches[key] = Match(verdict.figure, self._evidence, self._statements)
        return self._matches[key]

    def _decide(self, verdict: Verdict, candidates: list[Candidate]) -> None:
        verdict.candidates = candidates
        best = max(candidates, key=lambda each: each.points, default=None)
        if best and best.points > 0:
            verdict.settle(best.fact)
        else:
            verdict.doubt(self._match(verdict).expected)

    def _check_reference(self, verdict: Verdict, fact: Fact) -> None:
        """Code wrote the value, but the name beside it is still the author's."""
        match = self._match(verdict)
        is_meant = any(
            each.fact and each.fact.key == fact.key and each.points > 0 for each in match.candidates
        )
        is_right = any(map(match.equals, match.expected))
        is_sum_of_several = fact.tool == CALCULATE and len(fact.inputs) != 1
        if match.expected and not (is_meant or is_right or is_sum_of_several):
            verdict.doubt(match.expected)
        else:
            verdict.settle(fact)

    def _check_field(self, verdict: Verdict, fields: FigureFields) -> None:
        match = self._match(verdict)
        verdict.is_price_field = verdict.leaf.path.rpartition(".")[2] in fields.prices
        if not verdict.is_price_field:
            self._decide(verdict, match.candidates)
            if (
                verdict.is_doubted and self._evidence.measure(verdict.figure.name).chosen
            ) or not verdict.figure.name:
                verdict.settle(None)
            return
        # Any level will do, since the author may see a support where no tool did.
        ranked = [each.fact for each in sorted(match.candidates, key=lambda each: -each.points)]
        known = [*ranked, *(fact for group in self._evidence.by_measure.values() for fact in group)]
        levels = (
            f for f in known if f and f.unit == "level" and not f.said and self._evidence.is_on_topic(f)
        )
        if fact := next(filter(match.equals, levels), None):
            verdict.settle(fact)
        else:
            verdict.status, verdict.expected = "wrong", match.expected

    def _candidates(self, verdicts: list[Verdict], place: int, fields: FigureFields) -> Iterator[Candidate]:
        verdict, evidence = verdicts[place], self._evidence
        match, earlier = self._match(verdict), verdicts[:place]
        own = [
            Statement(each.figure, each.fact, each.leaf.address)
            for each in [
                *earlier,
                *(later for later in verdicts[place + 1 :] if later.fact and not later.fact.said),
            ]
            if not each.is_doubted
            and (each.leaf is not verdict.leaf or each.figure.sentence != verdict.figure.sentence)
        ]
        found = [
            each._replace(signs=each.signs | _neighbour_signs(verdicts, place, each.fact))
            for each in [*match.candidates, *match.from_texts(own, in_this_work=1)]
        ]
        yield from found
        if not any(each.points > _CLEAR for each in found):
            more = match.signs | match.signs_against_others
            sums = worked_out(verdict.figure, operands(verdicts, place, evidence, self._statements), evidence)
            yield from (each._replace(signs=each.signs | more) for each in sums)
            yield Candidate(None, self._choice_signs(verdict, fields) | match.signs_against_others)

    def _choice_signs(self, verdict: Verdict, fields: FigureFields) -> Signs:
        figure, number, evidence = verdict.figure, verdict.figure.number, self._evidence
        is_bare = number.form == "plain" and number.multiple == 1 and not figure.names
        is_set = any(
            evidence.vocabulary.are_akin(figure.names, each.figure.names) for each in self._statements
        )
        return signs_of(
            "own",
            base=1,
            round=number.is_round,
            many_digits=number.figures > 2,
            cued="choice" in figure.lead_cues,
            proposed=figure.is_proposed,
            bound=number.hedge in ("over", "under"),
            in_a_proposal=not set(fields.proposals).isdisjoint(verdict.leaf.path.split(".")),
            name_of_a_choice=any(evidence.measure(name).chosen for name in figure.names),
            already_set=is_set,
            small_count=is_bare and number.rounding > 0.5 and number.value < 10,
            name_near=bool(figure.nearest(MEASURE)),
            nothing_measured=is_bare and not any(evidence.by_measure.values()),
        )

    def _is_known(self, verdict: Verdict) -> bool:
        return any(each.fact for each in verdict.candidates)


def _neighbour_signs(verdicts: list[Verdict], place: int, fact: Fact | None) -> Signs:
    """Figures that are typed together tend to be of one row, or of one measure."""
    if fact is None:
        return {}
    verdict = verdicts[place]
    around = [each for each in verdicts[max(place - 3, 0) : place + 3] if each is not verdict and each.fact]
    fields = [
        each
        for each in verdicts
        if each.is_field and each.leaf.row is verdict.leaf.row and "." in each.leaf.path
    ]
    near = [each for each in around if each.leaf is verdict.leaf and each.figure.line == verdict.figure.line]
    others = [each.fact for each in [*near, *fields] if each.fact and each.fact.size != fact.size]
    mates = [each.fact for each in near if each.fact and each.figure.run == verdict.figure.run]
    is_sum = fact.tool in (ARITHMETIC, CALCULATE)
    return signs_of(
        "near",
        same_row=not is_sum
        and any(
            (f.event, f.row if not f.said else f.address)
            == (fact.event, fact.row if not fact.said else fact.address)
            for f in others
        ),
        same_day=DATE in fact.about and any(f.about.get(DATE) == fact.about[DATE] for f in others),
        same_result=any((f.task, f.event) == (fact.task, fact.event) for f in others),
        other_results=bool(others) and all((f.task, f.event) != (fact.task, fact.event) for f in others),
        same_measure=bool(fact.measure) and any(f.measure == fact.measure for f in others),
        unlike_its_list=any(not 0.2 < abs(f.size / (fact.size or 1)) < 5 for f in mates),
        made_of_them=any(part.size == f.size for part in fact.inputs for f in others),
    )
