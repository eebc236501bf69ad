"""All the figures that a writer had before it, by measure and by address. No I/O."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from kingclaw.errors import BadInput
from kingclaw.lib.figures.facts import (
    ARITHMETIC,
    CALCULATE,
    CHOICE,
    NAME,
    Fact,
    Leaf,
    Origin,
    cells_in,
    facts_in,
    leaves,
    without_inputs,
)
from kingclaw.lib.figures.figure import Figure
from kingclaw.lib.figures.labels import Labels
from kingclaw.lib.figures.material import ATTACHED, UNSUPPORTED, FigureFields, Material, Result, Work
from kingclaw.lib.figures.numbers import UNITS_OF, Number, exactly
from kingclaw.lib.figures.periods import DATE
from kingclaw.lib.figures.reading import read
from kingclaw.lib.figures.references import References
from kingclaw.lib.figures.vocabulary import FORM, PERIOD, SIDE, Measure, Unit, Vocabulary


class Evidence:
    def __init__(self, vocabulary: Vocabulary, material: Material) -> None:
        self.vocabulary, self.material = vocabulary, material
        self.calculations: list[Fact] = []
        self._calculations_made = 0
        self._by_head: dict[str, dict[str, Fact]] = defaultdict(dict)
        self._cells: dict[tuple[str, str], str] = {}
        self._read: dict[str, list[Figure]] = {}
        cited = [fact for work in material.works for fact in self._add_work(work)]
        given = [fact for result in material.results for fact in self._add_result(result)]
        facts = [*{fact.identity: fact for fact in [*cited, *given]}.values()]
        self.vocabulary = vocabulary = vocabulary.narrowed({fact.measure for fact in facts} - {""})
        self.cited = {fact.key for fact in cited}
        anchors = [fact for fact in facts if self.measure(fact.measure).anchor and self.is_on_topic(fact)]
        self.anchor = max(anchors, key=lambda fact: fact.about.get(DATE, ""), default=None)
        self.by_measure: dict[str, list[Fact]] = defaultdict(list)
        for fact in map(self._sided, facts):
            self.by_measure[fact.measure].append(fact)
        for name, measure in vocabulary.measures.items():
            if measure.ratio_of:
                self.by_measure[name] += [*self._ratios(name, *measure.ratio_of)]
        self._labels = Labels(facts, vocabulary)

    @property
    def references(self) -> References:
        return References(
            {head: facts for head, facts in self._by_head.items() if head and facts}, self._cells
        )

    @property
    def next_calculation(self) -> str:
        return f"c{self._calculations_made + 1}"

    def add_calculation(self, result: Mapping[str, Any], origin: Origin | None = None) -> None:
        """The references of an earlier task's calculation meant that task's results."""
        origin = origin or Origin(CALCULATE, self.material.task)
        is_own, head = origin.task == self.material.task, self.next_calculation
        self._calculations_made += is_own
        if "value" not in result:
            return
        inputs = []
        for reference in result["from"] if is_own else ():
            with suppress(BadInput):  # the work that it named has since been done again
                inputs.append(without_inputs(self.references.resolve(reference)[1]))
        unit: Unit | None = "percent" if result["written"].endswith("%") else None
        fact = Fact(result["value"], *origin, unit=unit, said=result["name"], formula=result["formula"])
        self.calculations.append(replace(fact, inputs=tuple(inputs)))
        if is_own:
            self._by_head[head] = {"": self.calculations[-1]}

    def read(self, text: str) -> list[Figure]:
        if text not in self._read:
            self._read[text] = read(text, self.vocabulary, self._labels)
        return self._read[text]

    def prose_of(self, work: Mapping[str, Any], fields: FigureFields) -> Iterator[Leaf]:
        skipped = {*fields.unread, *fields.measured}
        written = {name: value for name, value in work.items() if name not in ATTACHED}
        return (leaf for leaf in leaves(written, self.vocabulary) if skipped.isdisjoint(leaf.path.split(".")))

    def measure(self, name: str) -> Measure:
        return self.vocabulary.measures.get(name, _NO_MEASURE)

    def suits(self, number: Number, fact: Fact) -> bool:
        """Whether it is written in a form that the fact can take."""
        is_share = number.form == "percent" and self.measure(fact.measure).as_percent
        return is_share or fact.unit in UNITS_OF[number.form]

    def is_on_topic(self, fact: Fact) -> bool:
        return NAME not in fact.about or not self.material.topics.isdisjoint(fact.about[NAME].split("\n"))

    def _add_work(self, work: Work) -> list[Fact]:
        sources, doubted = work.sources, work.content.get(UNSUPPORTED, ())
        for leaf in self.prose_of(work.content, work.fields):
            if not isinstance(leaf.value, str) and (text := exactly(leaf.value).text) not in doubted:
                chosen = Fact(leaf.value, CHOICE, self.material.task, said=leaf.path)
                self._by_head[work.head][leaf.address] = sources.get(text, chosen)
        return _dated_back(
            (fact for fact in sources.values() if fact.is_field and (fact.address or fact.formula)), work.void
        )

    def _add_result(self, result: Result) -> list[Fact]:
        if is_calculation(result):
            for each in result.content["figures"]:
                self.add_calculation(each, result.origin)
            return []
        facts = [*facts_in(result.content, result.origin, self.vocabulary)]
        self._by_head[result.head] |= {fact.address: fact for fact in facts}
        self._cells |= {(result.head, place): address for place, address in cells_in(result.content)}
        return _dated_back(facts, result.void)

    def _sided(self, fact: Fact) -> Fact:
        about = {aspect: value for aspect, value in fact.about.items() if aspect != SIDE}
        if (
            self.anchor
            and fact.unit == "level"
            and self.is_on_topic(fact)
            and fact.value != self.anchor.value
        ):
            about[SIDE] = "below" if fact.value < self.anchor.value else "above"
        return replace(fact, about=about)

    def _ratios(self, name: str, top: str, bottom: str) -> Iterator[Fact]:
        """Each is divided by the figure of its own row, or else of what the row is part of."""
        under = {(fact.event, fact.row): fact for fact in self.by_measure[bottom] if FORM not in fact.about}
        for fact in self.by_measure[top]:
            wider = (each for each in under.values() if each.event == fact.event and _is_within(fact, each))
            other = under.get((fact.event, fact.row)) or max(wider, key=lambda f: len(f.about), default=None)
            if other and other.size and FORM not in fact.about:
                yield Fact(
                    fact.size / other.size,
                    ARITHMETIC,
                    fact.task,
                    measure=name,
                    unit=self.measure(name).unit,
                    about=fact.about,
                    formula=f"{fact.shown} / {other.shown}",
                    inputs=(fact, other),
                )


_NO_MEASURE = Measure()


def is_calculation(result: Result) -> bool:
    """And not the result of a home's own tool of that name."""
    figures = result.content.get("figures") if result.origin.tool == CALCULATE else None
    return isinstance(figures, list) and all(
        isinstance(each, dict) and "reference" in each for each in figures
    )


def _is_within(part: Fact, whole: Fact) -> bool:
    return part.address.startswith(whole.row) and whole.about.items() <= part.about.items()


def _dated_back(facts: Iterable[Fact], void: bool) -> list[Fact]:
    return [replace(fact, about=fact.about | {PERIOD: "before"}) if void else fact for fact in facts]
