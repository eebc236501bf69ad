"""What measures are called, in prose and in the fields of tool results. No I/O."""

import functools
import re
from collections.abc import Iterable, Iterator
from itertools import product
from typing import Literal, NamedTuple, TypeVar

import msgspec

# A `level` is a point on a scale that moves, such as a price; an `amount` can be added up.
Unit = Literal["percent", "level", "amount", "count", "ratio"]
_PADDING = re.compile(r"\b(?:total|sum|avg|mean|n|num|count|pct|percent|amount|twd|usd)\b|[ 總%]", re.I)
MEASURE = "measure"  # as the aspect of a mention
SIDE = "side"  # the aspect of a level that is `above` or `below` the anchor
ABSENT = "?"  # starts the label of a row that prose names, and no tool gave
FORM = "form"  # that of a figure that is a change or a target, and not the thing itself
PERIOD = "period"  # that of a figure that is of `now` or of `before`


class Term(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """`says` is a pattern for prose. `fields` is one for the end of a path such as `returns.1_week`."""

    says: str = ""
    fields: str = ""

    def __post_init__(self) -> None:
        for pattern in (self.says, self.fields, getattr(self, "follows", "")):
            try:
                if pattern and re.fullmatch(pattern, ""):
                    raise ValueError(f"the pattern {pattern!r} matches an empty text")
            except re.error as error:
                raise ValueError(f"{pattern!r} is no regular expression: {error}") from None


T = TypeVar("T", bound=Term)


class Measure(Term, frozen=True, kw_only=True):
    unit: Unit = "amount"
    follows: str = ""  # names it only straight after a number: 41 筆
    covers: tuple[str, ...] = ()  # other measures that its name may stand for
    implies: dict[str, str] = {}  # qualifiers that its name carries, by aspect
    scale: float = 1  # what the tool's number is multiplied by to give single units
    unsigned: bool = False  # a size, which prose may fairly put a minus before
    vague: bool = False  # its name does not hide a better one before it
    verb: bool = False  # its names say what a figure does, and so give way to the name of what does it
    as_percent: bool = False  # a ratio that prose may give as a percentage
    chosen: bool = False  # the writer picks it, so no tool need have it
    listed: bool = False  # tools give several, and prose need not say which by its date
    adds_up: bool = False  # its figures for several days or rows can be summed
    derived: bool = False  # it is worked out from figures of other measures
    is_distance: bool = False  # between two levels
    ratio_of: tuple[str, str] | None = None  # two measures that give it, wherever a row has both
    record: int = 0  # 1 if prose may mean the highest of late without its date, and -1 the lowest
    anchor: bool = False  # other levels are above or below it, and distances are taken from it


class Qualifier(Term, frozen=True, kw_only=True):
    """One value of an aspect: `benchmark`, say, of the aspect `subject`."""

    default: bool = False  # it is meant when the prose names none
    local: bool = False  # it holds only for the number that it stands beside
    rival: bool = False  # it is meant by a comparison that names nothing: 12% against 68%
    sealed: str = ""  # if no role is shown a figure of it: what to tell one that writes such a figure
    aspect: str = "name"  # of the labels that an entry of `names` is for
    unit: Unit | None = None  # of a field that has it, in place of the measure's


class Glossary(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One `measures.toml`."""

    labels: dict[str, str] = {}  # fields whose text says what a row is of, each with its aspect
    kinds: tuple[str, ...] = ()  # fields whose text says what the numbers beside them measure
    measures: dict[str, Measure] = {}
    qualifiers: dict[str, dict[str, Qualifier]] = {}
    codes: dict[str, str] = {}  # by aspect, a pattern for the labels that are codes, in prose too
    names: dict[str, Qualifier] = {}  # what else the labels that match `fields` are called

    def __post_init__(self) -> None:
        for pattern in self.codes.values():
            Term(says=pattern)


class Mention(NamedTuple):
    start: int
    end: int
    aspect: str
    values: frozenset[str]


def pattern_for(says: str) -> re.Pattern[str]:
    """English is matched by whole words, with any space or hyphen between them. Chinese has no such edges."""
    spaced = re.sub(r"(?<=[a-z?)]) (?=[a-z(])", "[ _-]?", says)
    return re.compile(rf"(?:(?<![a-z])|(?![a-z]))(?:{spaced})(?:(?![a-z])|(?<![a-z]))", re.I)


def longest(mentions: Iterable[Mention]) -> list[Mention]:
    """In order, without those inside a longer one: 年化報酬 is no mention of 報酬."""
    kept: list[Mention] = []
    for mention in sorted(mentions, key=lambda each: (each.start, -each.end)):
        if not kept or mention.end > kept[-1].end or mention[:2] == kept[-1][:2]:
            kept.append(mention)
    return kept


class Vocabulary:
    """The glossaries of all teams. A later entry of the same name adds its patterns to the first."""

    def __init__(self, glossaries: tuple[Glossary, ...]) -> None:
        self._glossaries = glossaries
        self._narrowed: dict[tuple[int, ...], Vocabulary] = {}
        self.measures: dict[str, Measure] = {}
        self.qualifiers: dict[tuple[str, str], Qualifier] = {}
        self.names: list[Qualifier] = []
        self.labels: dict[str, str] = {}
        self.kinds: list[str] = []
        self.codes: dict[str, str] = {}
        for glossary in glossaries:
            self.labels |= glossary.labels
            self.kinds += glossary.kinds
            self.codes |= glossary.codes
            self.names += glossary.names.values()
            for name, measure in glossary.measures.items():
                self.measures[name] = _joined(self.measures.get(name), measure)
            for aspect, values in glossary.qualifiers.items():
                for value, each in values.items():
                    self.qualifiers[aspect, value] = _joined(self.qualifiers.get((aspect, value)), each)
        self.wholes = {each.fields for each in self.names if each.default}
        terms = [*(((MEASURE, name), each) for name, each in self.measures.items()), *self.qualifiers.items()]
        self._says = [(key, pattern_for(each.says)) for key, each in terms if each.says]
        self._follows = {name: pattern_for(m.follows) for name, m in self.measures.items() if m.follows}
        self.of_path = functools.lru_cache(maxsize=4096)(self._of_path)

    def narrowed(self, measures: set[str]) -> "Vocabulary":
        """The first glossary, and those that these measures are from: in ads, a "close" is no price."""
        first, *others = self._glossaries
        own = measures - first.measures.keys()
        wanted = tuple(n for n, each in enumerate(others) if not own.isdisjoint(each.measures))
        if wanted not in self._narrowed:
            self._narrowed[wanted] = Vocabulary((first, *(others[n] for n in wanted)))
        return self._narrowed[wanted] if measures else self

    def are_akin(self, some: Iterable[str], others: Iterable[str]) -> bool:
        """Whether a name among the one could stand for a measure among the other."""
        pairs = product(self.measures.keys() & {*some}, self.measures.keys() & {*others})
        return any(a == b or a in self.measures[b].covers or b in self.measures[a].covers for a, b in pairs)

    def mentions(self, text: str) -> Iterator[Mention]:
        for (aspect, value), pattern in self._says:
            yield from (
                Mention(*found.span(), aspect, frozenset([value])) for found in pattern.finditer(text)
            )

    def following(self, text: str, start: int) -> Iterator[Mention]:
        """The measures that are named at `start`, where a number has just ended."""
        start += text.startswith((" ", "-"), start)
        for name, pattern in self._follows.items():
            if found := pattern.match(text, start):
                yield Mention(*found.span(), MEASURE, frozenset([name]))

    def _of_path(self, path: str) -> tuple[str, dict[str, str], bool]:
        """A field's measure and qualifiers, and whether it is listed. If not, its name is read like prose."""
        listed = (
            (len(found[0]), name)
            for name, each in self.measures.items()
            if each.fields and (found := re.search(rf"(?<![^.])(?:{each.fields})$", path))
        )
        measure = max(listed, default=(0, ""))[1]
        qualifiers = {
            aspect: value
            for (aspect, value), each in self.qualifiers.items()
            if each.fields and re.search(rf"(?<![^.])(?:{each.fields})(?![^.])", path)
        }
        if measure:
            return measure, qualifiers, True
        field = path.rpartition(".")[2].replace("_", " ")
        # Of `refund_revenue` or `dropped_rows`, code understands too little.
        said = longest(self.mentions(field))
        if _PADDING.sub(
            "", "".join(c for n, c in enumerate(field) if not any(m.start <= n < m.end for m in said))
        ):
            said = []
        said = [mention for mention in said if not self.measures.get(min(mention.values), Measure()).vague]
        # The first entry for a word is the most general: `sales` is the core's revenue, and no team's.
        read = {mention.aspect: min(mention.values) for mention in reversed(said)}
        return read.pop(MEASURE, ""), read | qualifiers, False


def _joined(first: T | None, later: T) -> T:
    if first is None:
        return later
    joined: dict[str, object] = {
        name: "|".join(filter(None, [getattr(first, name), getattr(later, name)]))
        for name in ("says", "fields")
    }
    if isinstance(first, Measure) and isinstance(later, Measure):
        joined["covers"] = first.covers + later.covers
    return msgspec.structs.replace(first, **joined)
