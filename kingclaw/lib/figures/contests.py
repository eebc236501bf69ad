"""Sets each way to account for a number against what else its words could mean. No I/O."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator

from kingclaw.lib.figures.arithmetic import worked_out
from kingclaw.lib.figures.evidence import Evidence
from kingclaw.lib.figures.facts import CALCULATE, Fact, Identity
from kingclaw.lib.figures.figure import Figure
from kingclaw.lib.figures.likeness import Index, Likeness
from kingclaw.lib.figures.matching import RIVALS, Match
from kingclaw.lib.figures.material import FigureFields
from kingclaw.lib.figures.meaning import equals
from kingclaw.lib.figures.neighbours import Neighbours
from kingclaw.lib.figures.operands import operands
from kingclaw.lib.figures.points import Candidate, Contest, Signs, signs_of
from kingclaw.lib.figures.statements import Statement, Statements, as_chosen, has_same_form, repeats
from kingclaw.lib.figures.verdicts import Verdict
from kingclaw.lib.figures.vocabulary import MEASURE

_CLEAR = 2  # the lead at which no other account of a number is looked for


class Contests:
    """Those of one piece of work. They go by the verdicts as these stand."""

    def __init__(
        self, verdicts: list[Verdict], fields: FigureFields, evidence: Evidence, statements: Statements
    ) -> None:
        self._verdicts, self._fields = verdicts, fields
        self._evidence, self._statements = evidence, statements
        self._index = Index(((n, each.figure.words) for n, each in enumerate(verdicts)), statements.rarity)

    def alone(self, match: Match) -> Contest:
        return self._contest(match, match.figure, [], [])

    def in_context(self, place: int, match: Match) -> Contest:
        figure, elsewhere = self._verdicts[place].figure, self._elsewhere(place)
        said = [statement for statement, _ in elsewhere.values()]
        alike = heapq.nlargest(RIVALS // 2, elsewhere.values(), key=lambda each: each[1].cosine)
        contest = self._contest(
            match,
            figure,
            [each.fact for each in said if not each.fact.is_field and repeats(figure, each)],
            [statement.fact for statement, _ in alike],
        )
        neighbours = Neighbours(self._verdicts, place)

        def placed(candidate: Candidate) -> Candidate:
            fact = candidate.fact
            if quoted := elsewhere.get(fact.identity):
                return candidate.adding(match.wording_signs("here", *quoted) | neighbours.signs(fact))
            is_unused = fact.tool == CALCULATE and fact.task == self._evidence.material.task
            is_unused &= "rival.base" not in candidate.signs and not neighbours.has(fact)
            return candidate.adding(signs_of("calculated", unused=is_unused) | neighbours.signs(fact))

        contest = Contest([*map(placed, contest.equal)], [*map(placed, contest.rivals)])
        bar = contest.bar
        if not match.meaning.sealed and not any(each.points > bar + _CLEAR for each in contest.equal):
            new = self._new(place, is_measured=bool(match.meaning.expected))
            contest.equal.extend(each.adding(match.signs_against_others) for each in new)
        return contest

    def _contest(self, match: Match, figure: Figure, equal: list[Fact], suggested: list[Fact]) -> Contest:
        found = {fact.identity: fact for fact in [*equal, *match.equal_to(figure)]}
        rivals = {
            fact.identity: fact
            for fact in [*suggested, *match.suggested]
            if fact.identity not in found and not equals(figure, fact, self._evidence)
        }
        return Contest(
            [each.adding(_value_signs(figure, each.fact)) for each in _candidates(match, found.values())],
            [each.adding(signs_of("rival", base=1)) for each in _candidates(match, rivals.values())],
        )

    def _elsewhere(self, place: int) -> dict[Identity, tuple[Statement, Likeness]]:
        """For each fact that other sentences of this work have, the most alike of them."""
        verdict, found = self._verdicts[place], dict[Identity, tuple[Statement, Likeness]]()
        alike = defaultdict(Likeness, self._index.like(verdict.figure.words))
        for at, other in enumerate(self._verdicts):
            is_beside = other.leaf is verdict.leaf and other.figure.sentence == verdict.figure.sentence
            if other.is_doubted or is_beside:
                continue
            statement = Statement(other.figure, other.fact or as_chosen(other.figure, self._evidence))
            key = statement.fact.identity
            if has_same_form(verdict.figure, statement) and (key not in found or alike[at] > found[key][1]):
                found[key] = statement, alike[at]
        return found

    def _new(self, place: int, is_measured: bool) -> Iterator[Candidate]:
        """Its writer worked it out, or picked it."""
        verdict, evidence = self._verdicts[place], self._evidence
        figure, number = verdict.figure, verdict.figure.number
        offered = operands(self._verdicts, place, evidence, self._statements.told)
        yield from (e.adding(_value_signs(figure, e.fact)) for e in worked_out(figure, offered, evidence))
        is_bare = number.form == "plain" and number.multiple == 1 and not figure.names
        is_cued = "choice" in figure.lead_cues
        is_in_proposal = self._fields.is_proposal(verdict.leaf.path)
        is_named = any(evidence.measure(name).chosen for name in figure.names)
        signs = signs_of(
            "own",
            base=1,
            plainly=number.is_round and (is_cued or is_in_proposal or is_named),
            round_in_a_plan=number.is_round and "choice" in figure.cues_around,
            round=number.is_round,
            many_digits=number.figures > 2,
            cued=is_cued,
            proposed=figure.is_proposed,
            bound=number.hedge in ("over", "under"),
            in_a_proposal=is_in_proposal,
            name_of_a_choice=is_named,
            small_count=is_bare and number.rounding > 0.5 and number.value < 10,
            name_near=bool(figure.nearest(MEASURE)),
            nothing_measured=is_bare and not any(evidence.by_measure.values()),
        )
        if not is_measured:
            yield Candidate(as_chosen(figure, evidence), signs)


def _candidates(match: Match, facts: Iterable[Fact]) -> Iterator[Candidate]:
    return filter(None, map(match.candidate, facts))


def _value_signs(figure: Figure, fact: Fact) -> Signs:
    """The fewer its digits, the likelier it is to be equal by chance."""
    number = figure.number
    sizes = (fact.size, fact.value * number.multiple)
    off = min(abs(abs(size) - number.value) for size in sizes) / (number.value or 1)
    return signs_of(
        "value",
        one_digit=number.figures == 1,
        two_digits=number.figures == 2,
        four_digits=number.figures >= 4,
        percent=number.form == "percent",
        exact=off < 1e-9,
        loose=not any(map(number.is_exactly, sizes)),
        coarse=not number.hedge and min(off * 20, 2),
        rounded_level=fact.unit == "level" and off > 1e-9 and not number.hedge and number.rounding > 0.5,
        rescaled=not number.fits(fact.size),
    )
