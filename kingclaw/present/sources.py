"""Where figures came from: each one once, under the result that holds it and the command that opens that."""

from collections.abc import Iterable, Iterator

import msgspec

from kingclaw.company.outputs import Content
from kingclaw.lib.figures.facts import NAME, Fact
from kingclaw.lib.figures.material import Work
from kingclaw.lib.figures.periods import DATE
from kingclaw.lib.parts import Bullets, Part, Section
from kingclaw.lib.words import Words
from kingclaw.present.shorten import shorten

_EVENT_DIGITS = 8  # from the end of its id, which is enough within one task
_MOST_INPUTS = 4  # a longer sum is of the rows of one result
_SAID_WIDTH, _FORMULA_WIDTH = 80, 200


def sources_of(contents: Iterable[Content], words: Words) -> list[Section]:
    """One section, or none. A figure has one line, however it was written and whoever else looked it up."""
    found: dict[tuple[object, ...], tuple[list[str], Fact]] = {}
    for text, fact in _figures(contents):
        same = fact.tool, fact.address, fact.formula, fact.value, fact.about.get(NAME), fact.about.get(DATE)
        texts, _ = found.setdefault(same, ([], fact))
        if text and text not in texts:
            texts.append(text)
    results: dict[str, list[str]] = {}
    for texts, fact in found.values():
        results.setdefault(_result(fact, words), []).append(_line(texts, fact, words))
    parts: list[Part] = [Bullets(result, lines) for result, lines in results.items()]
    return [Section(words("check.sources"), parts)] if parts else []


def _figures(contents: Iterable[Content]) -> Iterator[tuple[str, Fact]]:
    """With the terms of each formula, which have no text unless they were written too."""
    for content in contents:
        try:
            sources = Work(content).sources
        except msgspec.ValidationError:  # a tool's own field of that name
            continue
        for key, fact in sources.items():
            yield key.partition(" #")[0], fact
            if len(fact.inputs) <= _MOST_INPUTS:
                yield from (("", term) for term in fact.inputs)


def _result(fact: Fact, words: Words) -> str:
    name = words.get(f"source.{fact.tool}", fact.tool)
    if fact.event:
        command = f"tasks show {fact.task} --result {fact.event[-_EVENT_DIGITS:]}"
    elif name != fact.tool:  # no tool gave it
        return name
    else:  # Released: a source named only its tool and its task.
        command = f"tasks show {fact.task}"
    return words("mark.aside", text=name, aside=command)


def _line(texts: list[str], fact: Fact, words: Words) -> str:
    sign = "-" if fact.value < 0 else ""  # which prose may have said in words
    figure = words("mark.list").join([sign + text.lstrip("+-−") for text in texts] or [fact.shown])
    where = f"= {shorten(fact.formula, _FORMULA_WIDTH)}" if fact.formula else fact.address
    details = " · ".join(filter(None, [meaning(fact, words), where]))
    return figure + words("mark.colon") + details if details else figure


def meaning(fact: Fact, words: Words) -> str:
    if fact.said:
        return words("check.said", text=shorten(fact.said, _SAID_WIDTH))
    name, day = fact.about.get(NAME, "").partition("\n")[0], fact.about.get(DATE, "").removeprefix("????-")
    qualifiers = [words.get(f"qualifier.{aspect}_{value}", "") for aspect, value in fact.about.items()]
    measure = words.get(f"measure.{fact.measure}", fact.measure.replace("_", " "))
    return words("mark.comma").join(filter(None, [measure, *qualifiers, name, day]))
