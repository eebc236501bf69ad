"""Which source each figure of a packet has, and where that figure stands in what he reads.

A team's code words its own parts, so it is run a second time, on work whose figures carry a tag. A text
takes those tags only if it is otherwise the very text that he is shown. So no figure is given a source
because some other number is equal to it, and tracing can change no word.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, Literal, NamedTuple, Self

import msgspec
from msgspec.structs import asdict, replace

from kingclaw.company.company import Company
from kingclaw.company.outputs import Content, DeliverableType
from kingclaw.lib.figures.facts import Fact as Source
from kingclaw.lib.figures.labels import Labels
from kingclaw.lib.figures.material import ATTACHED, DISPUTED, UNSUPPORTED, FigureFields, Work
from kingclaw.lib.figures.numbers import exactly, narrow
from kingclaw.lib.figures.scan import Scan
from kingclaw.lib.parts import Bullets, Fact, Paragraph, Part, Table
from kingclaw.present import conclusions
from kingclaw.present.documents import reviews_of
from kingclaw.present.figures import IS_NOT, is_in, texts_of
from kingclaw.present.outputs import describe
from proto.deliverables import ANSWER
from proto.work import Packet

Standing = Literal["measured", "sourced", "unchecked", "disputed"]

_FIRST_TAG, _MOST_TAGS = 0xF0000, 0xFFFE  # a plane for private use
_TAG = re.compile(f"[{chr(_FIRST_TAG)}-{chr(_FIRST_TAG + _MOST_TAGS)}]")
_AS_CODE_WRITES = re.compile(r"[+-]?\d(?:[\d,]*\d)?(?:\.\d+)?%?")


class Trace(NamedTuple):
    work: int  # its place among `works_of`
    standing: Standing
    name: str  # a measured figure's address in the work, or else the figure as the check keeps it
    length: int = 0  # in prose. Code writes a number in a field as it likes


class Traced(str):
    """A text, with the start, the end and the trace of each of its figures."""

    figures: list[tuple[int, int, Trace]]


def works_of(packet: Packet) -> list[Content]:
    return [*packet.sections.values(), *map(asdict, packet.reviews)]


def sources_by_text(content: Content) -> dict[str, list[Source]]:
    found: dict[str, list[Source]] = {}
    with suppress(msgspec.ValidationError):  # a tool's own field of that name
        for key, source in Work(content).sources.items():
            found.setdefault(key.partition(" #")[0], []).append(source)
    return found


def disputes_of(content: Content, figure: str) -> list[str]:
    return [each for each in texts_of([content], DISPUTED) if is_in(figure, each.rpartition(IS_NOT)[0])]


class Tracer:
    """Each method takes what he is shown, and gives it back with its texts `Traced`."""

    def __init__(self, packet: Packet, company: Company) -> None:
        self._company, self._traces = company, list[Trace]()
        works = [
            _Tagging(number, content, self._fields(packet.types[name]), company, self._tag)
            for number, (name, content) in enumerate(packet.sections.items())
        ]
        reviews = [
            _Tagging(number, asdict(review), FigureFields(), company, self._tag)
            for number, review in enumerate(packet.reviews, len(works))
        ]
        self._works = [*works, *reviews]
        tagged = tuple(
            replace(review, summary=each.prose(review.summary), findings=(*map(each.prose, review.findings),))
            for review, each in zip(packet.reviews, reviews, strict=True)
        )
        # A team's code may refuse a tagged number, and still take tagged prose.
        self._packets = [
            replace(
                packet,
                sections={n: w.tagged(numbers) for n, w in zip(packet.sections, works, strict=True)},
                reviews=tagged,
            )
            for numbers in (True, False)
        ]

    def section(self, name: str, parts: Sequence[Part]) -> list[Part]:
        for packet in self._packets:
            with suppress(Exception):
                return self._parts(parts, self._shown(name, packet))
        return [*parts]

    def reviews(self, parts: Sequence[Part]) -> list[Part]:
        [section] = reviews_of(self._packets[0], self._company)
        return self._parts(parts, section.parts)

    def results(self, name: str) -> list[Part]:
        """A section's results among the highlights."""
        packet, company = self._packets[0], self._company
        kind = packet.types[name]
        original = self._works[[*packet.sections].index(name)].content
        shown = conclusions.of_output(kind, original, company)
        parts: list[Part] = [*shown.results, *shown.extras]
        if pick := company.output_type(kind).highlights:
            with suppress(Exception):
                tagged = pick(packet.sections[name], company.words)
                return self._parts(parts, [*tagged.results, *tagged.extras])
        return parts

    def times_written(self, work: int, figure: str) -> int:
        return self._works[work].times_written(figure)

    def _fields(self, kind: str) -> FigureFields | None:
        """None for a tool's result, all of which code measured."""
        if deliverable := self._company.teams.find(DeliverableType, kind):
            return deliverable.figures or FigureFields()
        return FigureFields() if kind == ANSWER or kind not in self._company.tools else None

    def _shown(self, name: str, packet: Packet) -> list[Part]:
        """Not through `describe` for a team's code, whose failure on a tag is no fault to log."""
        company, content = self._company, packet.sections[name]
        kind = company.output_type(packet.types[name])
        if kind.in_packet:
            return kind.in_packet(content, company.words, packet)
        if kind.show:
            return kind.show(content, company.words, True)
        return describe(packet.types[name], content, company, whole=True)

    def _tag(self, trace: Trace) -> str:
        if len(self._traces) == _MOST_TAGS:
            return ""
        self._traces.append(trace)
        return chr(_FIRST_TAG + len(self._traces) - 1)

    def _parts(self, parts: Sequence[Part], tagged: Sequence[Part]) -> list[Part]:
        """From the end, since the core may put a part before the team's."""
        extra = max(len(parts) - len(tagged), 0)
        return [*parts[:extra], *map(self._part, parts[extra:], tagged)]

    def _part(self, part: Part, tagged: Part) -> Part:
        match part, tagged:
            case Paragraph(text), Paragraph(other):
                return Paragraph(self._text(text, other))
            case Fact(label, value), Fact(_, other):
                return Fact(label, self._text(value, other))
            case Bullets(label, items), Bullets(_, others):
                return Bullets(label, self._texts(items, others))
            case Table(header, rows), Table(_, other_rows) if len(rows) == len(other_rows):
                pairs = zip(rows, other_rows, strict=True)
                return Table(header, [[*row[:1], *self._texts(row[1:], o[1:])] for row, o in pairs])
        return part

    def _texts(self, texts: list[str], tagged: list[str]) -> list[str]:
        return [*map(self._text, texts, tagged)] if len(texts) == len(tagged) else texts

    def _text(self, text: str, tagged: str) -> str:
        if tagged == text or _TAG.sub("", tagged) != text:
            return text
        traced = Traced(text)
        traced.figures = []
        for before, tag in enumerate(_TAG.finditer(tagged)):
            start, trace = tag.start() - before, self._traces[ord(tag[0]) - _FIRST_TAG]
            if trace.length:
                traced.figures.append((start, start + trace.length, trace))
            elif number := _AS_CODE_WRITES.match(text, start):
                traced.figures.append((start, number.end(), trace))
        return traced


class _Tagging:
    """One piece of work."""

    def __init__(
        self,
        number: int,
        content: Content,
        fields: FigureFields | None,
        company: Company,
        tag: Callable[[Trace], str],
    ) -> None:
        self.content = content
        self._number, self._fields, self._tag = number, fields, tag
        self._sources, self._doubted = sources_by_text(content), texts_of([content], UNSUPPORTED)
        self._vocabulary = company.vocabulary
        self._labels = Labels((s for each in self._sources.values() for s in each), self._vocabulary)
        self._prose: dict[str, str] = {}
        self._written: list[str] = []

    def tagged(self, numbers: bool) -> Content:
        return {
            name: value if name in ATTACHED else self._value(value, name, {name}, numbers)
            for name, value in self.content.items()
        }

    def times_written(self, figure: str) -> int:
        return self._written.count(figure)

    def prose(self, text: str) -> str:
        if text not in self._prose:
            tagged = text
            for start, trace in sorted(self._in_prose(text), reverse=True):
                tagged = tagged[:start] + self._tag(trace) + tagged[start:]
                self._written.append(trace.name)
            self._prose[text] = tagged
        return self._prose[text]

    def _in_prose(self, prose: str) -> Iterator[tuple[int, Trace]]:
        """The numbers are found as the check found them, so a date or a window is none."""
        text = narrow(prose)
        if not any(figure in text for figure in (*self._sources, *self._doubted)):
            return
        for number in Scan(text, self._vocabulary, self._labels).numbers:
            if standing := self._standing(number.text, " ".join(text.split())):
                yield number.start, Trace(self._number, standing, number.text, number.end - number.start)

    def _standing(self, figure: str, said: str | None = None) -> Standing | None:
        """Of a figure that is written twice, and doubted once, each is shown as doubted."""
        if figure not in self._doubted:
            return "sourced" if figure in self._sources else None
        phrases = (each.rpartition(IS_NOT)[0] for each in disputes_of(self.content, figure))
        return "disputed" if any(said is None or phrase in said for phrase in phrases) else "unchecked"

    def _value(self, value: Any, address: str, path: set[str], numbers: bool) -> Any:
        fields = self._fields
        if fields and not path.isdisjoint(fields.unread):
            return value
        if isinstance(value, dict):
            return {k: self._value(v, f"{address}.{k}", path | {k}, numbers) for k, v in value.items()}
        if isinstance(value, list):
            return [self._value(each, f"{address}[{n}]", path, numbers) for n, each in enumerate(value)]
        is_measured = fields is None or not path.isdisjoint(fields.measured)
        if isinstance(value, str):
            return value if is_measured else self.prose(value)
        if not numbers or type(value) not in (int, float):
            return value
        name = address if is_measured else exactly(value).text
        if not (standing := "measured" if is_measured else self._standing(name)):
            return value
        tagged = _Int(value) if isinstance(value, int) else _Float(value)
        return tagged.with_tag(lambda: self._tag(Trace(self._number, standing, name)))


class _Tagged:
    """A number that writes its tag before itself. What is worked out from it is a plain number."""

    _tag: Callable[[], str]

    def with_tag(self, tag: Callable[[], str]) -> Self:
        self._tag = tag
        return self

    def __format__(self, spec: str) -> str:
        return self._tag() + super().__format__(spec)


class _Int(_Tagged, int):
    pass


class _Float(_Tagged, float):
    pass
