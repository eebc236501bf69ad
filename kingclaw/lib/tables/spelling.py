"""Choosing how a column is spelt. One cell may be ambiguous (01/02/2024, 1.234); its neighbours settle it."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from kingclaw.lib.tables.cells import Cell

T = TypeVar("T")


def read_alike(
    cells: Sequence[Cell], spellings: Iterable[Callable[[str], T | None]], what: str, fix: str
) -> list[T]:
    """Read all cells by the one spelling that fits them all. BadInput if none does, or two disagree."""
    readings = [_read_while_it_fits(cells, spelling) for spelling in spellings]
    best, *others = sorted(readings, key=len, reverse=True)
    if len(best) < len(cells):
        raise cells[len(best)].error(f"is not {what}{' like those above it' if best else ''}; {fix}")
    for other in others:
        if len(other) == len(cells):
            for cell, one, two in zip(cells, best, other, strict=True):
                if one != two:
                    both = f"{one} or {two}".replace(" 00:00:00", "")
                    raise cell.error(f"is ambiguous: it could be {both}; {fix}")
    return best


def _read_while_it_fits(cells: Sequence[Cell], spelling: Callable[[str], T | None]) -> list[T]:
    values = []
    for cell in cells:
        if (value := spelling(cell.text)) is None:
            break
        values.append(value)
    return values
