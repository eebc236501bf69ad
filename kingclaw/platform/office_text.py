"""Replaces what a person wrote in the XML of a workbook, a document or slides, and none of its structure."""

import html
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable

from kingclaw.platform.text import Span, replace_spans

# By name, since other elements hold row numbers, sizes, dates, and the place of a cell's text in a list.
_WRITTEN = re.compile(
    r"""<(?:\w+:)?(?:t|text|delText|instrText|author|creator|lastModifiedBy|title|subject|description|keywords
        |(?:odd|even|first)(?:Header|Footer))(?:\s[^<>]*)?(?<!/)>([^<]+)
    |</?text:[^<>]*>([^<]+)                                        # OpenDocument
    |\ t="str"[^<>]*>(?:<f[^<>]*/>|<f[^<>]*>[^<]*</f>)?<v>([^<]+)  # what a formula came to
    |\ Target="(?:mailto:|https?://)([^"<>]+)""",
    re.VERBOSE,
)
_RUN_END = re.compile(r"</(?:\w+:)?r>|text:span")
_BREAK = re.compile(r"</(?:\w+:)?(?:p|h|si|is|text)>|<\w+:(?:tab|br)\b")
# A telephone or an account. A shorter number in a cell is taken for a figure.
_LONG_NUMBER = re.compile(r'<c ((?:(?:r|s)="\w+" ?|t="n" ?)+)><v>(\d{8,})</v></c>')


def rewrite_written(xml: str, find: Callable[[str], list[Span]], mark: str) -> tuple[str, str]:
    """The XML, and its text as it then reads if that has changed."""

    def as_text(cell: re.Match[str]) -> str:
        if not find(cell[2]):
            return cell[0]
        return '<c {} t="inlineStr"><is><t>{}</t></is></c>'.format(cell[1].replace('t="n"', ""), cell[2])

    xml = _LONG_NUMBER.sub(as_text, xml)
    places = [node.span(node.lastindex or 0) for node in _WRITTEN.finditer(xml)]
    nodes = [html.unescape(xml[start:end]) for start, end in places]
    text, starts = _joined(xml, places, nodes)
    if not (spans := find(text)):
        return xml, ""
    pieces, done = [], 0
    for index, (begun, continued) in sorted(_by_node(spans, starts).items()):
        rest = replace_spans(nodes[index][continued:], _shifted(begun, continued), mark)
        pieces += [xml[done : places[index][0]], html.escape(rest)]
        done = places[index][1]
    return "".join([*pieces, xml[done:]]), replace_spans(text, spans, mark)


def _joined(xml: str, places: list[Span], nodes: list[str]) -> tuple[str, list[int]]:
    """As it reads, and where each node begins in that. An editor splits even a word into runs."""
    pieces, starts, length, previous = [], [], 0, 0
    for (start, end), node in zip(places, nodes, strict=True):
        runs_on = _RUN_END.search(xml, previous, start) and not _BREAK.search(xml, previous, start)
        pieces.append(node if runs_on else f"\n{node}")
        length, previous = length + len(pieces[-1]), end
        starts.append(length - len(node))
    return "".join(pieces), starts


def _by_node(spans: list[Span], starts: list[int]) -> dict[int, tuple[list[Span], int]]:
    """The spans that begin in each node, and how far one from an earlier node reaches into it."""
    begun, continued = defaultdict[int, list[Span]](list), defaultdict[int, int](int)
    for start, end in spans:
        first, last = bisect_right(starts, start) - 1, bisect_right(starts, end - 1) - 1
        begun[first].append((start - starts[first], end - starts[first]))
        for index in range(first + 1, last + 1):
            continued[index] = max(continued[index], end - starts[index])
    return {index: (begun[index], continued[index]) for index in {*begun, *continued}}


def _shifted(spans: list[Span], by: int) -> list[Span]:
    return [(max(start - by, 0), end - by) for start, end in spans if end > by]
