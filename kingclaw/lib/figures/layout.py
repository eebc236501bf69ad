"""A cell is named by its column and its row, and any line by the heading above it. No I/O."""

import re
from itertools import pairwise

from kingclaw.lib.figures.figure import SURE, Figure
from kingclaw.lib.figures.likeness import words_in
from kingclaw.lib.figures.scan import REACH, Scan, Span, within
from kingclaw.lib.figures.vocabulary import MEASURE

_HEADING = re.compile(r" *#|.*: *$")
_RULE = re.compile(r"[ |:-]+")
_MOST_LINES = 60  # between a figure and its heading


def name_from_layout(figure: Figure, scan: Scan) -> None:
    number, lines = figure.number, scan.lines[max(figure.line - _MOST_LINES - 1, 0) : figure.line + 1]
    above = [*pairwise(lines)][-2::-1]
    if scan.text[lines[-2] : number.start].lstrip().startswith("|"):
        _from_table(figure, scan, lines[-2], above)
    heading = next((line for line in above if _HEADING.match(scan.text, line[0], line[1] - 1)), None)
    if heading and "choice" in scan.cues_between(*heading) and number.step >= 50:
        figure.is_proposed = True
    for span, cost in [*((line, 3) for line in above[:1]), *([(heading, 1)] if heading else [])]:
        for mention in scan.names_in(span[0], min(span[1], span[0] + REACH), number):
            hidden = bool(figure.insists.get(mention.aspect))
            figure.say(mention.aspect, mention.values, cost + 2 * hidden, 2 * (cost == 1 and not hidden))


def _from_table(figure: Figure, scan: Scan, row: int, above: list[Span]) -> None:
    text, number = scan.text, figure.number
    header = next((up for rule, up in pairwise(above) if _RULE.fullmatch(text, rule[0], rule[1] - 1)), None)
    if header is None:
        return
    column = text.count("|", row, number.start)
    cells, own = [_cell(text, header[0], column), _cell(text, row, 1)], _cell(text, row, column)[0]
    said_in_cell = {mention.aspect for mention in within(scan.mentions, own, number.start)} - {MEASURE}
    for mention in (each for cell in cells for each in within(scan.mentions, *cell)):
        if mention.aspect not in said_in_cell:
            figure.say(mention.aspect, mention.values, 0, SURE)
    figure.cues |= scan.cues_between(*cells[0])
    figure.words = words_in(" ".join(text[slice(*cell)] for cell in cells))
    figure.is_plain = scan.is_filler(own, number.start) and scan.is_filler(*cells[0])


def _cell(text: str, line: int, column: int) -> Span:
    bars = [line + found.start() for found in re.finditer(r"\||\n|\Z", text[line : line + 5 * REACH])]
    return (bars[column - 1] + 1, bars[column]) if column < len(bars) else (line, line)
