"""What the other figures in a piece of work tell of one. No I/O."""

from collections.abc import Iterable

from kingclaw.lib.figures.facts import ARITHMETIC, CALCULATE, NAME, Fact
from kingclaw.lib.figures.figure import Figure
from kingclaw.lib.figures.periods import DATE, WINDOW
from kingclaw.lib.figures.points import Signs, signs_of
from kingclaw.lib.figures.verdicts import Verdict
from kingclaw.lib.figures.vocabulary import SIDE


class Neighbours:
    """Figures that are typed together tend to be of one row, or of one measure."""

    def __init__(self, verdicts: list[Verdict], place: int) -> None:
        verdict = verdicts[place]
        self._figure = figure = verdict.figure
        before, after = verdicts[max(place - 4, 0) : place], verdicts[place + 1 : place + 3]
        line = [v for v in [*before, *after] if v.leaf is verdict.leaf and v.figure.line == figure.line]
        fields = (
            each
            for each in verdicts[max(place - 20, 0) : place + 20]
            if each.is_field and each.leaf.row is verdict.leaf.row and "." in each.leaf.path
        )
        self._near = _facts([*line, *fields])
        self._sentence = _facts(each for each in line if each.figure.sentence == figure.sentence)
        self._others = _facts(
            e for e in line if e.figure.sentence == figure.sentence and _differ(e.figure, figure)
        )
        self._mates = _facts(each for each in line if each.figure.run == figure.run)
        self._previous = _facts(each for each in line if each.figure.number.start < figure.number.start)[-1:]

    def has(self, fact: Fact) -> bool:
        return any(each.size == fact.size for each in self._sentence)

    def signs(self, fact: Fact) -> Signs:
        near = [each for each in self._near if each.size != fact.size]
        is_sum = fact.tool in (ARITHMETIC, CALCULATE)
        signs = signs_of(
            "near",
            twice=bool(fact.size) and any(each.size == fact.size for each in self._others),
            same_row=not is_sum and any(_row(each) == _row(fact) for each in near),
            same_day=DATE in fact.about and any(f.about.get(DATE) == fact.about[DATE] for f in near),
            same_result=any(each.key[:2] == fact.key[:2] for each in near),
            any=bool(near),
            same_measure=bool(fact.measure) and any(each.measure == fact.measure for each in near),
            levels=fact.unit == "level" and any(each.unit == "level" for each in self._sentence),
            made_of_them=any(part.size == each.size for part in fact.inputs for each in near),
            part_of_them=any(part.size == fact.size for each in near for part in each.inputs),
        )
        return signs | self._list_signs(fact) | self._subject_signs(fact)

    def _list_signs(self, fact: Fact) -> Signs:
        mates = self._mates
        return signs_of(
            "list",
            other_size=any(not 0.2 < abs(each.size / (fact.size or 1)) < 5 for each in mates),
            same_column=any(_column(each) == _column(fact) for each in mates),
            same_row=any(_row(each) == _row(fact) for each in mates),
            other_subject=any(_subject(each) != _subject(fact) for each in mates),
            other_measure=any(
                each.measure and fact.measure and each.measure != fact.measure for each in mates
            ),
        )

    def _subject_signs(self, fact: Fact) -> Signs:
        """Prose goes on about one campaign or share until it names another."""
        labels = [
            (aspect, value, each.about[aspect])
            for each in self._previous
            for aspect, value in fact.about.items()
            if aspect in each.about and aspect not in (SIDE, WINDOW)
        ]
        return signs_of(
            "near",
            same_subject=bool(labels) and all(own == other for _, own, other in labels),
            other_subject=any(
                own != other and aspect != DATE and own not in self._figure.beside(aspect)
                for aspect, own, other in labels
            ),
        )


def _differ(one: Figure, other: Figure) -> bool:
    """Whether they are two things, and not one that is said again."""
    is_same = one.names and one.names == other.names and one.run != other.run
    return not is_same or any(one.beside(a) != other.beside(a) for a in (*one.said, *other.said))


def _facts(verdicts: Iterable[Verdict]) -> list[Fact]:
    return [each.fact for each in verdicts if each.fact]


def _row(fact: Fact) -> tuple[str, str]:
    return fact.event, fact.address if fact.said else fact.row


def _subject(fact: Fact) -> str:
    return fact.about.get(NAME, "")


def _column(fact: Fact) -> tuple[str, str]:
    return fact.event, fact.address.rpartition(".")[2]
