"""Reads what each number in a text is called, and what it is said to be of. No I/O."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import TypeVar

from kingclaw.lib.figures.cues import FILLER, cues_in
from kingclaw.lib.figures.figure import AROUND, SURE, Figure
from kingclaw.lib.figures.likeness import heaviest, words_in
from kingclaw.lib.figures.numbers import Number, narrow, numbers_in
from kingclaw.lib.figures.periods import DATE, WINDOW, dates_in, windows_in
from kingclaw.lib.figures.vocabulary import MEASURE, Mention, Vocabulary, longest

_SENTENCE_END = re.compile(r"[。！？!?\n]|(?<!vs)\.(?=\s+[A-Z\d$\"]|\s*$)")
_CLAUSE_END = re.compile(r"[，；;|]|,(?!\d)|\b(?:but|while|whereas)\b")
_LIST = re.compile(
    r"-? ?[元張筆x倍]? ?(?:[、/與和及或→–—~至到-]|,? (?:and|or|then)|,|對|vs\.?|to"
    r"|(?:美?元 ?)?[\u4e00-\u9fff]{1,2}[到至為]) ?(?:NT|US)?[$+ -]*", re.I
)
_TIGHT = re.compile(
    r"[ 元點股個%)x倍-]*(?:附近|一帶|左右)?(?:[的(]|\b(?:of|for|in|on|at|over|this)\b)? ?(?:the |its )?", re.I
)
_COUNTER = re.compile(r" ?([\u4e00-\u9fff]|[a-z]{3,}s\b)", re.I)
_HEADING = re.compile(r" *#|.*: *$")
_RULE = re.compile(r"[ |:-]+")
_REACH = 400  # characters, which bounds the work on a text with no line breaks

T = TypeVar("T", Mention, Number)
Finder = Callable[[str], Iterable[Mention]]


def read(prose: str, vocabulary: Vocabulary, labels: Finder = lambda _: ()) -> list[Figure]:
    """`labels` finds the names of rows, such as campaigns."""
    text = narrow(prose)
    if not numbers_in(text, []):
        return []
    return _Text(text, vocabulary, labels).figures()


class _Text:
    def __init__(self, text: str, vocabulary: Vocabulary, labels: Finder) -> None:
        self._text, self._vocabulary = text, vocabulary
        found = longest([*vocabulary.mentions(text), *dates_in(text), *labels(text)])
        # The 20 日 of 20 日均線 is inside no name, but that of MA20 and 月線 is.
        dates = [each for each in found if each.aspect == DATE]
        found += [w for w in windows_in(text) if not any(d.start <= w.start < d.end for d in dates)]
        self._numbers = numbers_in(text, [each[:2] for each in found])
        units = [each for number in self._numbers for each in vocabulary.following(text, number.end)]
        self._units = {each.start: each for each in units}
        self._mentions = _merged([*found, *units])
        names = [each for each in self._mentions if each.aspect == MEASURE]
        self._cues = [cue for cue in cues_in(text) if not any(_is_inside(cue, name) for name in names)]
        self._lines = [0, *(found.end() for found in re.finditer("\n", text)), len(text) + 1]
        self._sentences = [0, *(found.end() for found in _SENTENCE_END.finditer(text)), len(text) + 1]
        self._clauses = sorted({*self._sentences, *(found.end() for found in _CLAUSE_END.finditer(text))})
        self._after = {number: [*self._named_after(place)] for place, number in enumerate(self._numbers)}
        self._claimed = {mention: number for number, after in self._after.items() for mention in after}

    def figures(self) -> list[Figure]:
        runs = _runs(self._numbers, self._text)
        return [self._figure(number, run) for run in runs for number in run]

    def _figure(self, number: Number, run: list[Number]) -> Figure:
        figure = Figure(
            number, bisect_right(self._lines, number.start), bisect_right(self._sentences, number.start)
        )
        clause, sentence = (_around(marks, number) for marks in (self._clauses, self._sentences))
        start = max([_around(self._clauses, run[0])[0], *self._ends_before(run[0])])
        end = min([clause[1], *(other.start for other in self._numbers if other.start >= run[-1].end)])
        figure.phrase = self._text[max(start, number.start - 40) : min(end, number.end + 24)].strip(
            " ，,;；。|\n"
        )
        figure.lead = self._text[max([sentence[0], *self._ends_before(number)]) : number.start][-_REACH:]
        figure.lead_cues = self._cues_between(max([start, *self._ends_before(number)]), number.start)
        figure.is_proposed = "choice" in self._cues_between(sentence[0], number.start)
        figure.cues = self._cues_between(start, number.start) | self._cues_between(number.end, end)
        figure.cues |= {"gap"} if re.search("點|point|pp|pt", number.text) else set()
        figure.cues_around = self._cues_between(*sentence)
        figure.named_around = {(m.aspect, v) for m in _within(self._mentions, *sentence) for v in m.values}
        self._name(figure, run, start, end)
        self._from_layout(figure)
        figure.names = tuple(
            n for n, cost in figure.measures.items() if not (cost or self._is_vague(MEASURE, n))
        )
        figure.run, figure.is_listed = run[0].start, len(run) > 1
        self._weigh_words(figure, (start, end), sentence)
        figure.direction = number.sign or self._direction(start, number.start)
        return figure

    def _name(self, figure: Figure, run: list[Number], start: int, end: int) -> None:
        number = figure.number
        tight = [*self._after[number], *self._after[run[-1]]]
        for mention in tight:
            if self._may_name(mention, number):
                figure.say(mention.aspect, mention.values, 0, SURE)
        line = max(_around(self._lines, number)[0], number.start - _REACH)
        before = [m for m in _within(self._mentions, line, number.start) if self._may_name(m, number)]
        for aspect in sorted({mention.aspect for mention in before}):
            self._name_from_before(figure, run, start, [m for m in before if m.aspect == aspect])
        for mention in _within(self._mentions, number.end, _around(self._sentences, number)[1]):
            if self._may_name(mention, number):
                is_near = mention.start < end and figure.insists.get(mention.aspect, 0) < 3
                figure.say(mention.aspect, mention.values, 1 if is_near else 3)
        named = [m for m in [*before, *tight] if m.aspect == MEASURE and m.start >= start]
        since = max([m.end for m in named if m.end <= number.start], default=None)
        previous = max(self._ends_before(run[0]), default=start)
        figure.is_plain = (since is None and bool(named)) or self._is_filler(since or previous, run[0].start)

    def _name_from_before(self, figure: Figure, run: list[Number], start: int, before: list[Mention]) -> None:
        """The nearest name hides those behind it. Names in a list go with the numbers of a list, in order."""
        number, aspect = figure.number, before[0].aspect
        hidden = 2 if any(not self._is_vague(aspect, value) for value in figure.beside(aspect)) else 0
        if aspect == MEASURE and not any(self._units.get(m.start) for m in self._after[number]):
            hidden = 0  # in 跌破 551 停損, the name after it is another thing's
        for group in reversed(_runs(before, self._text)):
            if len(group) == len(run) > 1:
                group = [group[run.index(number)]]
            cost, insists = self._distance(group[0], group[-1], number, start)
            values = {value for mention in group for value in mention.values}
            if cost and all(self._is_local(aspect, value) for value in values):
                continue
            figure.say(aspect, values, cost + hidden, 0 if hidden else insists)
            if not all(self._is_vague(aspect, value) for value in values):
                hidden += 1 if cost else 2

    def _distance(self, first: Mention, last: Mention, number: Number, start: int) -> tuple[int, int]:
        """The cost of a name, and of going against it. 輸給 X does not make X the subject of what follows."""
        is_rival = "versus" in self._cues_between(max(first.start - 6, 0), first.start)
        owner = self._claimed.get(last)
        if last.end > start and owner is None:
            is_far_rival = is_rival and not self._is_filler(last.end, number.start)
            return 0, 1 if is_far_rival else SURE
        if last.start >= _around(self._sentences, number)[0]:
            in_clause = last.start >= _around(self._clauses, number)[0]
            return 1, 3 if in_clause or not (is_rival or owner) else 1
        return (2, 0) if last.aspect in (MEASURE, DATE, WINDOW) else (1, 0 if is_rival else 2)

    def _from_layout(self, figure: Figure) -> None:
        """A cell is named by its column and its row, and any line by the heading above it."""
        number, lines = figure.number, self._lines[: figure.line + 1]
        above = [*pairwise(lines)][-2::-1][:60]
        if self._text[lines[-2] : number.start].lstrip().startswith("|"):
            self._from_table(figure, lines[-2], above)
        heading = next((line for line in above if _HEADING.match(self._text[line[0] : line[1] - 1])), None)
        figure.is_proposed |= (
            heading is not None and "choice" in self._cues_between(*heading) and figure.number.step >= 50
        )
        for span, cost in [*((line, 3) for line in above[:1]), *([(heading, 1)] if heading else [])]:
            for mention in _within(self._mentions, *span):
                if self._may_name(mention, number):
                    hidden = bool(figure.insists.get(mention.aspect))
                    figure.say(
                        mention.aspect, mention.values, cost + 2 * hidden, 2 * (cost == 1 and not hidden)
                    )

    def _from_table(self, figure: Figure, row: int, above: list[tuple[int, int]]) -> None:
        rule = next(
            (n for n, line in enumerate(above[:-1]) if _RULE.fullmatch(self._text, line[0], line[1] - 1)),
            None,
        )
        if rule is None:
            return
        number = figure.number
        column = self._text.count("|", row, number.start)
        cells = [self._cell(above[rule + 1][0], column), self._cell(row, 1)]
        own = self._cell(row, column)[0]
        for mention in (m for cell in cells for m in _within(self._mentions, *cell)):
            if not any(
                m.aspect == mention.aspect != MEASURE for m in _within(self._mentions, own, number.start)
            ):
                figure.say(mention.aspect, mention.values, 0, SURE)
        figure.cues |= self._cues_between(*cells[0])
        figure.words = words_in(" ".join(self._text[slice(*cell)] for cell in cells))
        figure.is_plain = self._is_filler(own, number.start) and self._is_filler(*cells[0])

    def _cell(self, line: int, column: int) -> tuple[int, int]:
        bars = [
            line + found.start() for found in re.finditer(r"\||\n|\Z", self._text[line : line + 5 * _REACH])
        ]
        return (bars[column - 1] + 1, bars[column]) if column < len(bars) else (line, line)

    def _weigh_words(self, figure: Figure, near: tuple[int, int], sentence: tuple[int, int]) -> None:
        number, text = figure.number, self._text
        sentence = max(sentence[0], number.start - _REACH), min(sentence[1], number.end + _REACH)
        others = [other for other in _within(self._numbers, *sentence) if other is not number]
        # Words that lead up to the next number are more its own than this one's.
        is_last = all(other.start != near[1] for other in others)
        figure.counter = found[1].lower() if (found := _COUNTER.match(text, number.end)) else ""
        figure.words = heaviest(
            figure.words,
            words_in(text[sentence[0] : near[0]], AROUND),
            words_in(text[near[0] : number.start]),
            words_in(text[number.end : near[1]], 1 if is_last else 0.6),
            words_in(text[near[1] : sentence[1]], AROUND / 2),
            {f"{other.value:.3g}": 0.5 for other in others},
            {f"after {other.value:.3g}": 1 for other in [o for o in others if o.end <= number.start][-1:]},
            {f"before {other.value:.3g}": 1 for other in [o for o in others if o.start >= number.end][:1]},
            {f"{a}={v}": AROUND / 2 for a, v in figure.named_around},
            {f"{a}={v}": 1 / (1 + cost) for a, values in figure.said.items() for v, cost in values.items()},
        )

    def _named_after(self, place: int) -> Iterator[Mention]:
        """As in "a 29% win rate" and "12% in 2019". A name that a number follows belongs to that number."""
        at = self._numbers[place].end
        following = self._numbers[place + 1].start if place + 1 < len(self._numbers) else None
        for mention in _within(self._mentions, at, _around(self._clauses, self._numbers[place])[1]):
            if mention.start >= at and not _TIGHT.fullmatch(self._text, at, mention.start):
                return
            is_next_ones = following is not None and re.fullmatch(
                r"[ :$+約為是在-]*", self._text[mention.end : following]
            )
            if is_next_ones and mention.end <= (following or 0) and mention.start not in self._units:
                return
            at = max(at, mention.end)
            yield mention

    def _may_name(self, mention: Mention, number: Number) -> bool:
        if mention.aspect != MEASURE:
            return bool(mention.values)
        if mention.start in self._units and self._claimed.get(mention) is not number:
            return number.form == "plain" and self._units[mention.start].values != mention.values
        units = {self._vocabulary.measures[name].unit for name in mention.values}
        is_whole = number.multiple != 1 or number.rounding > 0.5 or self._claimed.get(mention) is number
        return bool(units & _NAMED_BY[number.form] - (set() if is_whole else {"count"}))

    def _is_vague(self, aspect: str, value: str) -> bool:
        return aspect == MEASURE and self._vocabulary.measures[value].vague

    def _is_local(self, aspect: str, value: str) -> bool:
        qualifier = self._vocabulary.qualifiers.get((aspect, value))
        return bool(qualifier and qualifier.local)

    def _is_filler(self, start: int, end: int) -> bool:
        left = list(self._text[start:end])
        directions = [cue for cue in self._cues if cue.values & {"up", "down", "from"}]
        for mention in _within([*self._mentions, *directions], start, end):
            left[mention.start - start : mention.end - start] = " " * (mention.end - mention.start)
        return not FILLER.sub("", "".join(left))

    def _direction(self, start: int, end: int) -> int:
        for cue in _within(self._cues, start, end):
            if cue.values & {"up", "down"} and re.fullmatch(
                r"[ 了約達近逾$]*(?:about )?", self._text[cue.end : end]
            ):
                return 1 if "up" in cue.values else -1
        return 0

    def _cues_between(self, start: int, end: int) -> set[str]:
        return {name for cue in self._cues if start < cue.end <= end for name in cue.values}

    def _ends_before(self, number: Number) -> list[int]:
        return [other.end for other in self._numbers if other.end <= number.start][-1:]


# A percentage beside "CPA" is its change. Beside a level it is a return or a distance, which have names.
_NAMED_BY = {
    "percent": {"percent", "amount", "count", "ratio"},
    "times": {"ratio"},
    "money": {"level", "amount"},
    "plain": {"level", "amount", "count", "ratio"},
}


def _merged(mentions: list[Mention]) -> list[Mention]:
    """One word may name two things, as "average" does."""
    values: dict[tuple[int, int, str], frozenset[str]] = defaultdict(frozenset)
    for mention in mentions:
        values[mention[:3]] |= mention.values
    return sorted((Mention(*key, each) for key, each in values.items()), key=lambda each: each[:2])


def _is_inside(part: Mention, whole: Mention) -> bool:
    return (
        whole.start <= part.start
        and part.end <= whole.end
        and part.end - part.start == 1 < whole.end - whole.start
    )


def _around(marks: list[int], number: Number) -> tuple[int, int]:
    place = bisect_right(marks, number.start)
    return marks[place - 1], marks[place]


def _within(spans: list[T], start: int, end: int) -> list[T]:
    return [span for span in spans if start <= span.start and span.end <= end]


def _runs(spans: list[T], text: str) -> list[list[T]]:
    runs: list[list[T]] = []
    for span in spans:
        last = runs[-1][-1] if runs else None
        is_alike = last and (
            not isinstance(span, Number) or (span.form == "percent") == (last.form == "percent")
        )
        if last and is_alike and _LIST.fullmatch(text, last.end, span.start):
            runs[-1].append(span)
        else:
            runs.append([span])
    return runs
