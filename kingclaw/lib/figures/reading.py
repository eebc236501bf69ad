"""Reads what each number in a text is called, and what it is said to be of. No I/O."""

import re
from bisect import bisect_right

from kingclaw.lib.figures.figure import AROUND, SURE, Figure
from kingclaw.lib.figures.layout import name_from_layout
from kingclaw.lib.figures.likeness import heaviest, words_in
from kingclaw.lib.figures.numbers import Number, narrow, numbers_in
from kingclaw.lib.figures.periods import DATE, WINDOW
from kingclaw.lib.figures.scan import REACH, Finder, Scan, around, within
from kingclaw.lib.figures.vocabulary import ABSENT, MEASURE, PERIOD, Mention, Vocabulary

_COUNTER = re.compile(r" ?([\u4e00-\u9fff]|[a-z]{3,}s\b)", re.I)
_AFTER_A_VERB = re.compile(r"[ 了約達近逾$]*(?:about )?")
_TO = re.compile(r"→|[\u4e00-\u9fff][到至為]|\bto\b")
_ASKS = re.compile(r"嗎|是不是|是否|對吧|^ *(?:is|was|are|were|did|does|has|isn't|wasn't)\b.*\?", re.I)
_OWNS = re.compile(r"我|\b(?:my|I)\b", re.I)
_STATES = re.compile(
    r"因為|由於|\b(?:because|since|given)\b|(?:\b(?:is|was)|是|只有)(?: only| just)? *$", re.I
)
_SUPPOSES = re.compile(
    r"若|如果|假[如設]|一旦|\b(?:if|unless|once|when|until|assum|my|guess|estimate)|我", re.I
)
_RANGES = re.compile(r"rang|介於|between")


def read(prose: str, vocabulary: Vocabulary, labels: Finder = lambda _: ()) -> list[Figure]:
    """`labels` finds the names of rows, such as campaigns."""
    text = narrow(prose)
    if not numbers_in(text, []):
        return []
    scan = Scan(text, vocabulary, labels)
    return [_Reading(scan, number, run).figure() for run in scan.runs(scan.numbers) for number in run]


class _Reading:
    def __init__(self, scan: Scan, number: Number, run: list[Number]) -> None:
        self._scan, self._number, self._run = scan, number, run
        line, sentence = (bisect_right(marks, number.start) for marks in (scan.lines, scan.sentences))
        self._figure = Figure(number, line, sentence, run=run[0].start, is_listed=len(run) > 1)
        start, end = around(scan.sentences, number)
        self._sentence = max(start, number.start - REACH), min(end, number.end + REACH)
        # Its own words: those of its clause that lie between the numbers on either side of its list.
        self._start = max(around(scan.clauses, run[0])[0], scan.end_before(run[0]), self._sentence[0])
        self._end = min(around(scan.clauses, number)[1], scan.start_after(run[-1]), self._sentence[1])

    def figure(self) -> Figure:
        scan, figure, number, sentence = self._scan, self._figure, self._number, self._sentence
        start, end, previous = self._start, self._end, scan.end_before(number)
        figure.phrase = self._phrase()
        figure.lead = scan.text[max(sentence[0], previous) : number.start]
        figure.lead_cues = scan.cues_between(max(start, previous), number.start)
        figure.is_proposed = "choice" in scan.cues_between(sentence[0], number.start)
        figure.cues = scan.cues_between(start, number.start) | scan.cues_between(number.end, end)
        figure.cues |= {"gap"} if number.is_in_points else set()
        figure.cues_around = scan.cues_between(*sentence)
        figure.named_around = {(m.aspect, v) for m in within(scan.mentions, *sentence) for v in m.values}
        self._read_mood()
        self._name()
        self._date_a_change()
        self._date_by_contrast()
        if figure.is_listed and str(len(self._run)) in figure.nearest(WINDOW):
            del figure.said[WINDOW]  # three days' figures, and not their sum
        name_from_layout(figure, scan)
        figure.names = tuple(n for n, cost in figure.measures.items() if not (cost or self._is_vague(n)))
        self._weigh_words()
        figure.direction = number.sign or self._direction()
        return figure

    def _read_mood(self) -> None:
        """Whether it is only asked about, or is stated as a fact in the course of some advice."""
        text, figure, number = self._scan.text, self._figure, self._number
        clause, lead = text[slice(*around(self._scan.clauses, number))], text[self._start : number.start]
        figure.is_asked = bool(_ASKS.search(clause)) and not _OWNS.search(clause)
        if _STATES.search(lead) and not _SUPPOSES.search(lead):
            figure.is_proposed = False
            for cues in (figure.cues, figure.lead_cues):
                cues.discard("choice")

    def _phrase(self) -> str:
        """To quote it by. Words that lead up to the next number are left to that one."""
        text, number = self._scan.text, self._number
        after = text[number.end : min(self._end, number.end + 24)]
        after = after if self._figure.is_listed else after.partition("、")[0]
        return (text[max(self._start, number.start - 40) : number.end] + after).strip(" ，,、;；。|\n(")

    def _name(self) -> None:
        scan, figure, number, run = self._scan, self._figure, self._number, self._run
        tight = scan.suited([*scan.after[number], *scan.after[run[-1]]], number)
        units = [m for m in tight if m.aspect == MEASURE and m.start in scan.units]
        if any(not self._is_vague(name) for unit in units for name in unit.values):
            tight = [m for m in tight if m in units or m.aspect != MEASURE]  # 1.3 ATRs overhead is no level
        for mention in tight:
            is_last_ones = mention.aspect in (DATE, WINDOW) and number is not run[-1]
            figure.say(mention.aspect, mention.values, int(is_last_ones), 0 if is_last_ones else SURE)
        before = scan.names_in(max(around(scan.lines, number)[0], number.start - REACH), number.start, number)
        for aspect in sorted({mention.aspect for mention in before}):
            self._name_from_before([each for each in before if each.aspect == aspect])
        for mention in scan.names_in(number.end, self._sentence[1], number):
            is_next_ones = scan.start_after(run[-1]) == self._end and scan.is_filler(mention.end, self._end)
            is_near = mention.start < self._end and figure.insists.get(mention.aspect, 0) < 3
            is_near &= not (is_next_ones and mention.aspect == MEASURE)
            figure.say(mention.aspect, mention.values, 1 if is_near else 3)
        named = [m for m in [*before, *tight] if m.aspect == MEASURE and m.start >= self._start]
        since = max((m.end for m in named if m.end <= number.start), default=None)
        previous = max(scan.end_before(run[0]) or self._start, number.start - REACH)
        figure.is_plain = (since is None and bool(named)) or scan.is_filler(since or previous, run[0].start)

    def _name_from_before(self, before: list[Mention]) -> None:
        """The nearest name hides those behind it. Names in a list go with the numbers of a list, in order."""
        scan, figure, aspect = self._scan, self._figure, before[0].aspect
        hidden = 2 if any(not self._is_vague(value, aspect) for value in figure.beside(aspect)) else 0
        if aspect == MEASURE and not any(each.start in scan.units for each in scan.after[self._number]):
            hidden = 0  # in 跌破 551 停損, the name after it is another thing's
        for listed in reversed(scan.runs(before)):
            group = [listed[self._run.index(self._number)]] if len(listed) == len(self._run) > 1 else listed
            cost, insists = self._distance(group[0], group[-1])
            values = {value for mention in group for value in mention.values}
            if cost and all(self._is_local(value, aspect) for value in values):
                continue
            if _is_absent(group[-1]) and not scan.is_filler(group[-1].end, self._run[0].start):
                continue  # "led by Nvidia, it closed at 558"
            figure.say(aspect, values, cost + hidden, 0 if hidden else insists)
            if not all(self._is_vague(value, aspect) for value in values):
                hidden += 1 if cost else 2

    def _distance(self, first: Mention, last: Mention) -> tuple[int, int]:
        """The cost of a name, and of going against it. 輸給 X does not make X the subject of what follows."""
        scan, number = self._scan, self._number
        is_rival = "versus" in scan.cues_between(max(first.start - 6, 0), first.start)
        owner = scan.claimed.get(last[:3])
        if last.end > self._start and owner is None:
            if not (is_rival or last.aspect == DATE) or scan.is_filler(last.end, self._run[0].start):
                return 0, SURE
            return 0, 1 if is_rival else 3
        if last.start >= self._sentence[0]:
            in_clause = last.start >= around(scan.clauses, number)[0]
            return 1, 3 if in_clause or not (is_rival or owner) else 1
        return (2, 0) if last.aspect in (MEASURE, DATE, WINDOW) else (1, 0 if is_rival else 2)

    def _date_a_change(self) -> None:
        """In "from 4.5 to 3.1", the first is the earlier."""
        text, (first, *others) = self._scan.text, self._run
        joint = _TO.search(text, first.end, others[0].start) if len(others) == 1 else None
        if (
            joint is None
            or "choice" in self._figure.cues_around
            or _RANGES.search(text, self._start, first.start)
        ):
            return
        if joint[0] == "→" or "from" in self._scan.cues_between(self._start, first.start):
            self._figure.said.pop(PERIOD, None)
            self._figure.say(PERIOD, ["before" if self._number is first else "now"], 0, SURE)

    def _date_by_contrast(self) -> None:
        """Last week is the newest one, unless the sentence has a this week too."""
        periods = (m.values for m in within(self._scan.mentions, *self._sentence) if m.aspect == PERIOD)
        if self._figure.beside(PERIOD) == {"now", "before"} and frozenset(["now"]) in periods:
            del self._figure.said[PERIOD]["now"]

    def _weigh_words(self) -> None:
        text, figure, number, sentence = self._scan.text, self._figure, self._number, self._sentence
        others = [other for other in within(self._scan.numbers, *sentence) if other is not number]
        # Words that lead up to the next number are more its own than this one's.
        is_last = all(other.start != self._end for other in others)
        figure.counter = found[1].lower() if (found := _COUNTER.match(text, number.end)) else ""
        figure.words = heaviest(
            figure.words,
            words_in(text[sentence[0] : self._start], AROUND),
            words_in(text[self._start : number.start]),
            words_in(text[number.end : self._end], 1 if is_last else 0.6),
            words_in(text[self._end : sentence[1]], AROUND / 2),
            {f"{other.value:.3g}": 0.5 for other in others},
            {f"after {other.value:.3g}": 1 for other in [o for o in others if o.end <= number.start][-1:]},
            {f"before {other.value:.3g}": 1 for other in [o for o in others if o.start >= number.end][:1]},
            {f"{a}={v}": AROUND / 2 for a, v in figure.named_around},
            {f"{a}={v}": 1 / (1 + cost) for a, values in figure.said.items() for v, cost in values.items()},
        )

    def _direction(self) -> int:
        scan, end = self._scan, self._number.start
        for cue in within(scan.cues, self._start, end):
            if cue.values & {"up", "down"} and _AFTER_A_VERB.fullmatch(scan.text, cue.end, end):
                return 1 if "up" in cue.values else -1
        return 0

    def _is_vague(self, value: str, aspect: str = MEASURE) -> bool:
        return aspect == MEASURE and self._scan.vocabulary.measures[value].vague

    def _is_local(self, value: str, aspect: str) -> bool:
        qualifier = self._scan.vocabulary.qualifiers.get((aspect, value))
        return bool(qualifier and qualifier.local)


def _is_absent(mention: Mention) -> bool:
    return all(value.startswith(ABSENT) for value in mention.values)
