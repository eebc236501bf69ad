"""Traces each figure in a piece of work to the tool result that it came from. No I/O."""

import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

from kingclaw.lib.figures.prose import PERCENT, Figure, figures_in, numbers_in, rounding

RULES = "rules"  # as a source: what an author has proposed, such as a stop

_PRICE_SLACK = 0.005
# Tools give these as sizes, and prose may fairly put a minus before them. A query's rows could be anything.
_SIZE_FIELD = re.compile(r"drawdown|volatility|atr_|fee|tax|slippage|spend|^rows$")


class FigureFields(NamedTuple):
    """The fields of a piece of work, at any depth, that are not traced like the rest."""

    prices: Collection[str] = ()  # each must be a price that a tool gave
    proposals: Collection[str] = ()  # their numbers are the author's choices, which others will repeat
    unread: Collection[str] = ()
    measured: Collection[str] = ()  # code attached them, so they are sources themselves


class Measured(NamedTuple):
    value: float
    tool: str
    task: str
    in_text: bool = False  # quoted in a news item or the like, and so no price that code has read
    is_size: bool = False


def measured_in(result: object, tool: str, task: str) -> Iterator[Measured]:
    for field, value in _leaves(result):
        if isinstance(value, str):
            yield from (Measured(number, tool, task, in_text=True) for number in numbers_in(value))
        else:
            yield Measured(value, tool, task, is_size=bool(_SIZE_FIELD.search(field)))


def proposed_in(work: dict[str, Any], fields: FigureFields, task: str) -> Iterator[Measured]:
    for field, value in _leaves(work):
        if field in fields.proposals and isinstance(value, str):
            shares = (figure.value for figure in figures_in(value) if figure.scales == PERCENT)
            yield from (Measured(share / 100, RULES, task, in_text=True) for share in shares)


def trace(
    work: dict[str, Any], fields: FigureFields, known: Iterable[Measured], in_fractions: Collection[str]
) -> tuple[dict[str, Measured], list[Figure]]:
    """Where each figure came from, and the figures that came from nowhere.

    The tools `in_fractions` give nothing in percent or in 億.
    """
    pool = sorted(known, key=lambda measured: measured.in_text)
    sources: dict[str, Measured] = {}
    unsupported: dict[str, Figure] = {}
    for figure in dict.fromkeys(_figures(work, fields)):
        if source := next((measured for measured in pool if _fits(figure, measured, in_fractions)), None):
            sources[figure.text] = source
        else:
            same = figure, unsupported.get(figure.text, figure)
            unsupported[figure.text] = max(same, key=lambda each: (each.is_field, each.is_price))
    return sources, [*unsupported.values()]


def _fits(figure: Figure, known: Measured, in_fractions: Collection[str]) -> bool:
    if known.tool == RULES and figure.scales != PERCENT:
        return False
    if figure.is_price:
        slack = min(figure.rounding, figure.value * _PRICE_SLACK)
        return not (known.in_text and figure.is_field) and abs(known.value - figure.value) <= slack
    # A number in text is read without its sign, which is often in the words around it.
    if figure.sign * known.value < 0 and not (known.in_text or known.is_size):
        return False
    # Elsewhere a figure may already be in the unit that it is written with.
    scales = figure.scales if known.tool in in_fractions else (*figure.scales, 1)
    return any(abs(abs(known.value) * scale - figure.value) <= figure.rounding for scale in scales)


def _figures(work: dict[str, Any], fields: FigureFields) -> Iterator[Figure]:
    for field, value in _leaves(work):
        if field in fields.unread:
            continue
        if isinstance(value, str):
            yield from (f for f in figures_in(value) if f.is_price or field not in fields.proposals)
        else:
            text = f"{value:.10f}".rstrip("0").rstrip(".")
            strict = field in fields.prices
            yield Figure(text, value, rounding(text), is_price=strict, is_field=strict)


def _leaves(data: object, field: str = "") -> Iterator[tuple[str, str | float]]:
    if isinstance(data, dict):
        for name, value in data.items():
            yield from _leaves(value, name)
    elif isinstance(data, list | tuple):
        for value in data:
            yield from _leaves(value, field)
    elif isinstance(data, str | int | float) and not isinstance(data, bool):
        yield field, data
