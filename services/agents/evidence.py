"""Traces each figure in a piece of work to the tool result that it came from. No I/O."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

_NOT_FIGURES = re.compile(
    r"https?://\S+|\d{4}[-/]\d\d?(?:[-/]\d\d?)?(?!\d)|(?<![\d.])\d\d?[/:]\d\d?(?![\d.])|\d{4,6}[A-Z]?\.TWO?"
)
_FIGURE = re.compile(
    r"(?<![A-Za-z\d._#])(?P<number>(?:\d{1,3}(?:,\d{3})+(?!\d)|\d{1,15})(?:\.(?P<decimals>\d{1,15}))?)(?![\d_])"
    r" ?(?P<unit>%|億|萬|[KMB]\b|million|billion)?"
)
_SCALES = {
    "%": 100,
    "億": 1e-8,
    "萬": 1e-4,
    "K": 1e-3,
    "M": 1e-6,
    "million": 1e-6,
    "B": 1e-9,
    "billion": 1e-9,
}
# A length of time, a count or a multiple is the author's own choice.
_COUNTS = re.compile(
    r"[- ]?(?:[日天根週周個年月季次筆倍期檔x×]"
    r"|(?:bar|day|week|month|year|trade|time|period|ATR|[SE]?MA)s?\b)",
    re.I,
)
_NAMES_A_PRICE = re.compile(
    r"(?:支撐|壓力|阻力|收盤|收在|高點|低點|前高|前低|support|resistance|close[sd]?|high|low)"
    r"(?:[ :(約在於為是位區價帶的$]|at|of|is|was|near|around|level|NT)*$",
    re.I,
)
_PRICE_FIELDS = {"price", "invalidation_price"}
_RULE_FIELDS = {"entry", "exit", "sizing", "deviations"}  # their parameters are proposals
_UNREAD_FIELDS = {"date", "source", "run", "material_for"}
_PRICE_SLACK = 0.005


class Measured(NamedTuple):
    value: float
    tool: str
    task: str
    in_text: bool = False  # quoted in a news item or the like, and so no price that code has read


class Figure(NamedTuple):
    text: str
    value: float
    rounding: float
    scale: float = 1
    is_price: bool = False
    is_field: bool = False  # of a deliverable, as opposed to a number in its prose

    def fits(self, known: Measured) -> bool:
        if self.is_price:
            slack = min(self.rounding, self.value * _PRICE_SLACK)
            return not (known.in_text and self.is_field) and abs(known.value - self.value) <= slack
        # Some figures are percentages at their source, and others are fractions.
        return any(abs(abs(known.value) * scale - self.value) <= self.rounding for scale in {self.scale, 1})


def measured_in(result: object, tool: str, task: str) -> Iterator[Measured]:
    for _, value in _leaves(result):
        if isinstance(value, str):
            for match in _FIGURE.finditer(_NOT_FIGURES.sub(" ", value) if len(value) > 12 else value):
                yield Measured(_value(match), tool, task, in_text=True)
        else:
            yield Measured(value, tool, task)


def trace(work: dict[str, Any], known: Iterable[Measured]) -> tuple[dict[str, Measured], list[Figure]]:
    """Where each figure came from, and the figures that came from nowhere."""
    pool = sorted(known, key=lambda measured: measured.in_text)
    sources, unsupported = {}, {}
    for figure in dict.fromkeys(_figures(work)):
        if source := next(filter(figure.fits, pool), None):
            sources[figure.text] = source
        elif figure.text not in unsupported or figure.is_field:
            unsupported[figure.text] = figure
    return sources, [*unsupported.values()]


def _figures(work: dict[str, Any]) -> Iterator[Figure]:
    for field, value in _leaves(work):
        if field in _UNREAD_FIELDS:
            continue
        if isinstance(value, str):
            yield from (f for f in _in_prose(value) if f.is_price or field not in _RULE_FIELDS)
        else:
            text = f"{value:.10f}".rstrip("0").rstrip(".")
            strict = field in _PRICE_FIELDS
            yield Figure(text, value, _rounding(text.partition(".")[2]), is_price=strict, is_field=strict)


def _in_prose(prose: str) -> Iterator[Figure]:
    text = _NOT_FIGURES.sub(" ", unicodedata.normalize("NFKC", prose))
    for match in _FIGURE.finditer(text):
        value, unit = _value(match), match["unit"]
        if not unit and _COUNTS.match(text, match.end("number")):
            continue
        is_price = not unit and bool(_NAMES_A_PRICE.search(text[max(match.start() - 30, 0) : match.start()]))
        small_or_year = match["number"].isdigit() and (value < 100 or 1990 <= value <= 2099)
        if unit or is_price or not small_or_year:
            yield Figure(
                match[0].strip(), value, _rounding(match["decimals"]), _SCALES.get(unit, 1), is_price
            )


def _value(match: re.Match[str]) -> float:
    return float(match["number"].replace(",", ""))


def _rounding(decimals: str | None) -> float:
    return 0.5001 * 10.0 ** -len(decimals or "")


def _leaves(data: object, field: str = "") -> Iterator[tuple[str, str | float]]:
    if isinstance(data, dict):
        for name, value in data.items():
            yield from _leaves(value, name)
    elif isinstance(data, list | tuple):
        for value in data:
            yield from _leaves(value, field)
    elif isinstance(data, str | int | float) and not isinstance(data, bool):
        yield field, data
