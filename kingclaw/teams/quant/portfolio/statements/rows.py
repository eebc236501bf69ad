"""A list's rows as values. A row that cannot be read is an error, which names it."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from typing import TypeVar

from kingclaw.errors import BadInput
from kingclaw.lib.tables import (
    Cell,
    Header,
    Row,
    Table,
    is_missing,
    is_time,
    is_total,
    read_numbers,
    read_times,
)
from kingclaw.sdk import Words, clip
from kingclaw.teams.quant.portfolio.statements import spelling
from kingclaw.teams.quant.portfolio.statements.blocks import Block

T = TypeVar("T")

_NUMBERS = ("quantity", "price", "gross", "net", "payable", "receivable", "rate")
_NUMBERS_HELD = ("average", "total_cost", "cost", "value")
_NOT_IN_A_TOTAL = ("day", "side", "symbol", "name", "price", "average")
_LABEL = re.compile(r".*(?:[小合總]\s*計|\btotal)\s*[:：]?|.*[:：]", re.I)


@dataclass
class Values:
    """By meaning. `numbers` lacks what is blank, and has each row's `fees` and `taxes` added up."""

    row: Row
    texts: dict[str, str]
    numbers: dict[str, Decimal] = field(default_factory=dict)
    moment: datetime | None = None

    def __getitem__(self, meaning: str) -> str:
        text = self.texts.get(meaning, "")
        return "" if is_missing(text) else text


@contextmanager
def at_row(row: Row, words: Words) -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        error.args = (words("statement.at_line", line=row.line, text=clip(row.text, 50), problem=error),)
        raise


def read_rows(block: Block, table: Table, words: Words) -> tuple[list[Values], list[Row]]:
    """Its entries, and the rows that are neither entries nor totals."""
    columns = _one_column_each(block, words)
    every = [Values(row, {meaning: row[at] for meaning, at in columns.items()}) for row in block.rows]
    listed = [each for each in every if not _is_summary(each, block)]
    kept = [each for each in listed if _is_entry(each)]
    _check_widths(Header(block.header, columns), kept, words)
    # In Taiwan and America 1,000 is a thousand, whatever separates the cells. Only Europe's files may differ.
    separator = ";" if table.separator == ";" and block.header.text.isascii() else ","
    for meaning in (*_NUMBERS, *_NUMBERS_HELD):
        for at in [columns[meaning]] if meaning in columns else []:
            for each, number in _numbers(block.header, at, kept, separator, words):
                each.numbers[meaning] = number
    for meaning in ("fees", "taxes") if block.kind == "trades" else ():
        for at in block.columns[meaning]:
            for each in kept:
                each.numbers.setdefault(meaning, Decimal(0))
            for each, number in _numbers(block.header, at, kept, separator, words):
                each.numbers[meaning] += abs(number)
    _read_days(block, kept, words)
    return kept, [each.row for each in listed if not _is_entry(each)]


def _one_column_each(block: Block, words: Words) -> dict[str, int]:
    for meaning in ("day", "side", "quantity", "price", "average", "symbol"):
        first, *others = block.columns.get(meaning, [0])
        for other in others:
            if any(row[other] != row[first] and not is_missing(row[other]) for row in block.rows):
                one, two = block.header[first][:20], block.header[other][:20]
                raise BadInput(words("statement.two_columns", one=one, two=two))
    charges = ("fees", "taxes")
    return {meaning: at[0] for meaning, at in block.columns.items() if meaning not in charges}


def _is_summary(values: Values, block: Block) -> bool:
    if block.is_of_sections:
        return values.row[1] != "Data" or values["level"] in ("ClosedLot", "Lot")
    if is_time(values["day"]) and spelling.read_action(values["side"]):
        return False
    labels = [cell for cell in values.row.cells if cell][:2]
    is_labelled = is_total(labels[0]) or _LABEL.fullmatch(labels[0]) or is_total(labels[-1])
    is_unlabelled = len(labels) > 1 and not any(values[each] for each in _NOT_IN_A_TOTAL)
    return bool(is_labelled) or is_unlabelled


def _is_entry(values: Values) -> bool:
    """It need not be a good one: a row that only looks like an entry must be refused, not passed over."""
    if is_time(values["day"]) or spelling.read_action(values["side"][:20]):
        return True
    security = spelling.read_security(values["symbol"], values["name"])
    is_code = re.fullmatch(rf"{spelling.CODE}(\.\w+)?|[A-Z]{{1,5}}", security.code)
    return bool(is_code or values["quantity"])


def _check_widths(header: Header, rows: list[Values], words: Words) -> None:
    for each in rows:
        try:
            header.check_widths([each.row])
        except BadInput:
            with at_row(each.row, words):
                raise BadInput(words("statement.other_width")) from None


def _numbers(
    header: Row, at: int, rows: list[Values], separator: str, words: Words
) -> list[tuple[Values, Decimal]]:
    texts = [(each, spelling.signed(spelling.split_unit(each.row[at])[0])) for each in rows]
    given = [(each, text) for each, text in texts if not is_missing(text)]
    numbers = _column(header[at], given, lambda cells: read_numbers(cells, separator), "number", words)
    # The shortest spelling of a float is the one that was read, up to 15 digits.
    exact = (Decimal(f"{number:.15g}") for number in numbers)
    return [(each, number) for (each, _), number in zip(given, exact, strict=True)]


def _read_days(block: Block, rows: list[Values], words: Words) -> None:
    given = [(each, _day_text(each["day"], block)) for each in rows if each["day"]]
    name = block.header[block.columns["day"][0]] if given else ""
    for (each, _), moment in zip(given, _column(name, given, read_times, "date", words), strict=True):
        each.moment = moment.replace(tzinfo=None)


def _day_text(text: str, block: Block) -> str:
    text = text.rpartition(" as of ")[2].replace(";", " ")
    if block.is_month_first and (day := re.fullmatch(r"(\d\d?)/(\d\d?)/(\d{4})", text)):
        return f"{day[3]}-{day[1]}-{day[2]}"
    return text


def _column(
    name: str,
    given: list[tuple[Values, str]],
    read: Callable[[Sequence[Cell]], list[T]],
    what: str,
    words: Words,
) -> list[T]:
    try:
        return read([Cell(each.row.line, name, text) for each, text in given])
    except BadInput as error:
        # The library's complaint is in English, and begins with the line.
        each, text = next(pair for pair in given if str(error).startswith(f"line {pair[0].row.line}:"))
        key = "ambiguous" if "is ambiguous" in str(error) else "not_a"
        with at_row(each.row, words):
            raise BadInput(words(f"statement.{key}_{what}", column=name[:20], value=text[:30])) from None
