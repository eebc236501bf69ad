"""Where a text has its numbers, its names, its small words and its breaks. No I/O."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from kingclaw.lib.figures.cues import FILLER, cues_in
from kingclaw.lib.figures.numbers import Number, numbers_in
from kingclaw.lib.figures.periods import DATE, dates_in, windows_in
from kingclaw.lib.figures.vocabulary import MEASURE, SIDE, Mention, Vocabulary, longest

REACH = 400  # characters, which bounds the work on a text with no line breaks
_SENTENCE_END = re.compile(r"[。！？!?\n]|(?<!vs)\.(?=\s+[A-Z\d$\"]|\s*$)")
_CLAUSE_END = re.compile(r"[，；;|]|,(?!\d)|\b(?:but|while|whereas)\b")
_LIST = re.compile(
    r"-? ?[元張筆x倍]? ?(?:[、/與和及或→–—~至到-]|,? (?:and|or|then)|,|對|vs\.?|to"
    r"|(?:美?元 ?)?[\u4e00-\u9fff]{1,2}[到至為]) ?(?:NT|US)?[$+ -]*",
    re.I,
)
_TIGHT = re.compile(
    r"[ 元點股個%)x倍-]*(?:(?:附近|一帶|左右)[有是]?)?"
    r"(?:[的(]|\b(?:of|for|in|on|at|over|this)\b)? ?(?:the |its )?",
    re.I,
)
_LEADS_TO_A_NUMBER = re.compile(r"[ :$+約為是在-]*")
# A percentage beside "CPA" is its change. Beside a level it is a return or a distance, which have names.
_NAMED_BY = {
    "percent": {"percent", "amount", "count", "ratio"},
    "times": {"ratio"},
    "money": {"level", "amount"},
    "plain": {"level", "amount", "count", "ratio"},
}

T = TypeVar("T", Mention, Number)
Finder = Callable[[str], Iterable[Mention]]
Span = tuple[int, int]


class Scan:
    def __init__(self, text: str, vocabulary: Vocabulary, labels: Finder) -> None:
        self.text, self.vocabulary = text, vocabulary
        terms = [*vocabulary.mentions(text)]
        found = longest([*terms, *dates_in(text), *labels(text)])
        found += [each for each in terms if each.aspect == SIDE]  # "close below" is a name and a side
        # The 20 日 of 20 日均線 is inside no name, but that of MA20 and 月線 is.
        dates = [each for each in found if each.aspect == DATE]
        found += [each for each in windows_in(text) if not _any_at(dates, each.start)]
        self.numbers = numbers_in(text, [each[:2] for each in found])
        units = [each for number in self.numbers for each in vocabulary.following(text, number.end)]
        self.units = {each.start: each for each in units}
        self.mentions = _merged([*found, *units])
        self.mentions = [m for n, m in enumerate(self.mentions) if not self._is_anothers_verb(n)]
        names = [each for each in self.mentions if each.aspect == MEASURE and each.end - each.start > 1]
        cues = (cue for cue in cues_in(text) if cue.end - cue.start > 1 or not _any_at(names, cue.start))
        self.cues = sorted(cues, key=lambda each: each[:2])
        self.lines = [0, *(found.end() for found in re.finditer("\n", text)), len(text) + 1]
        self.sentences = [0, *(found.end() for found in _SENTENCE_END.finditer(text)), len(text) + 1]
        self.clauses = sorted({*self.sentences, *(found.end() for found in _CLAUSE_END.finditer(text))})
        self.after = {number: [*self._named_after(place)] for place, number in enumerate(self.numbers)}
        self.claimed = {mention[:3]: number for number, after in self.after.items() for mention in after}

    def names_in(self, start: int, end: int, number: Number) -> list[Mention]:
        """Those that could be its own, each with only the meanings that suit it."""
        return self.suited(within(self.mentions, start, end), number)

    def suited(self, mentions: list[Mention], number: Number) -> list[Mention]:
        return [m._replace(values=values) for m in mentions if (values := self._meanings(m, number))]

    def _meanings(self, mention: Mention, number: Number) -> frozenset[str]:
        if mention.aspect != MEASURE:
            return mention.values
        unit = self.units.get(mention.start)
        is_own_unit = unit and self.claimed.get(mention[:3]) is number
        if unit and not is_own_unit:  # the 筆 of another number
            return mention.values - unit.values if number.form == "plain" else frozenset()
        is_whole = number.multiple != 1 or number.rounding > 0.5 or is_own_unit
        units = _NAMED_BY[number.form] - (set() if is_whole else {"count"})
        return frozenset(name for name in mention.values if self.vocabulary.measures[name].unit in units)

    def is_filler(self, start: int, end: int) -> bool:
        left = list(self.text[start:end])
        directions = [cue for cue in within(self.cues, start, end) if cue.values & {"up", "down", "from"}]
        for mention in [*within(self.mentions, start, end), *directions]:
            left[mention.start - start : mention.end - start] = " " * (mention.end - mention.start)
        return not FILLER.sub("", "".join(left))

    def cues_between(self, start: int, end: int) -> set[str]:
        near = within(self.cues, start - 30, end)
        return {name for cue in near if start < cue.end for name in cue.values}

    def end_before(self, number: Number) -> int:
        """That of the number before it."""
        place = bisect_left(self.numbers, number)
        return self.numbers[place - 1].end if place else 0

    def start_after(self, number: Number) -> int:
        place = bisect_right(self.numbers, number)
        return self.numbers[place].start if place < len(self.numbers) else len(self.text) + 1

    def runs(self, spans: list[T]) -> list[list[T]]:
        """Those that are listed together, as in "551 and 533" or "from 4.5 to 3.1"."""
        runs: list[list[T]] = []
        for span in spans:
            last = runs[-1][-1] if runs else None
            is_alike = last and _is_percent(span) == _is_percent(last)
            if last and is_alike and _LIST.fullmatch(self.text, last.end, span.start):
                runs[-1].append(span)
            else:
                runs.append([span])
        return runs

    def _is_anothers_verb(self, place: int) -> bool:
        """跌破 names a level in 跌破 551, but not in RSI 跌破 50."""
        verb, measures = self.mentions[place], self.vocabulary.measures
        if verb.aspect != MEASURE or not all(measures[name].verb for name in verb.values):
            return False
        return any(
            each.aspect == MEASURE
            and all(measures[name].unit != "level" and not measures[name].vague for name in each.values)
            and not FILLER.sub("", self.text[each.end : verb.start])
            for each in self.mentions[max(place - 3, 0) : place]
        )

    def _named_after(self, place: int) -> Iterator[Mention]:
        """As in "a 29% win rate" and "12% in 2019". A name that a number follows belongs to that number."""
        number = self.numbers[place]
        at, following = number.end, self.start_after(number)
        for mention in within(self.mentions, at, around(self.clauses, number)[1]):
            if mention.start >= at and not _TIGHT.fullmatch(self.text, at, mention.start):
                return
            leads_on = mention.end <= following <= len(self.text) and mention.start not in self.units
            if leads_on and _LEADS_TO_A_NUMBER.fullmatch(self.text, mention.end, following):
                return
            at = max(at, mention.end)
            yield mention


def around(marks: list[int], number: Number) -> Span:
    place = bisect_right(marks, number.start)
    return marks[place - 1], marks[place]


def within(spans: list[T], start: int, end: int) -> list[T]:
    """`spans` are in order."""
    first, last = (bisect_left(spans, at, key=lambda each: each.start) for at in (start, end))
    return [span for span in spans[first:last] if span.end <= end]


def _any_at(spans: list[Mention], place: int) -> bool:
    return any(each.start <= place < each.end for each in within(spans, place - 60, place + 60))


def _is_percent(span: Mention | Number) -> bool:
    return isinstance(span, Number) and span.form == "percent"


def _merged(mentions: list[Mention]) -> list[Mention]:
    """One word may name two things, as "average" does."""
    values: dict[tuple[int, int, str], frozenset[str]] = defaultdict(frozenset)
    for mention in mentions:
        values[mention[:3]] |= mention.values
    return sorted((Mention(*key, each) for key, each in values.items()), key=lambda each: each[:2])
