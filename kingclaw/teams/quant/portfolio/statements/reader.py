"""A broker's file to the rows of its list of trades, or else of holdings. No I/O."""

import re
from typing import NamedTuple

from kingclaw.errors import BadInput
from kingclaw.lib.tables import Row, Table, only, read_tables
from kingclaw.lib.words import Words
from kingclaw.teams.quant.portfolio.statements.blocks import Block, Kind, Unit, find_blocks, lacking
from kingclaw.teams.quant.portfolio.statements.rows import Values, read_rows
from kingclaw.teams.quant.portfolio.statements.spelling import Security, read_security

_NOT_FILLED = re.compile(r"取消|刪單|失敗|未成交|委託[成中]|預約|cancel|reject|expired|pending|open", re.I)
_ONE_PAGE = re.compile(r"總計有(\d+)筆資料.當前資料為(\d+)-(\d+)筆")
_LISTED = 5


class Line(NamedTuple):
    values: Values
    security: Security
    unit: Unit | None  # by its heading


class Statement(NamedTuple):
    kind: Kind
    lines: list[Line]
    titles: list[Row]
    remarks: list[str]  # on what was left out


def read_statement(data: bytes, words: Words) -> Statement:
    try:
        table = only(read_tables(data), lambda table: any(block.kind for block in find_blocks(table)))
    except BadInput as error:
        raise BadInput(words("statement.unreadable", problem=error)) from None
    blocks = [block for block in find_blocks(table) if block.rows]
    # Beside trades, a list of holdings only says where they led.
    kind: Kind = "trades" if any(block.kind == "trades" for block in blocks) else "holdings"
    lines, passed = [], []
    for block in (block for block in blocks if block.kind == kind):
        rows, others = read_rows(block, table, words)
        passed += [*others, *(each.row for each in rows if _is_passed_over(each))]
        kept = (each for each in rows if not _is_passed_over(each))
        lines += [Line(each, read_security(each["symbol"], each["name"]), block.unit) for each in kept]
    if not lines:
        raise _no_list(table, words)
    titles = [row for row in table.rows if row.line < blocks[0].header.line]
    unread = [block for block in blocks if block.kind != kind]
    return Statement(kind, lines, titles, _remarks(titles, passed, unread, words))


def _is_passed_over(values: Values) -> bool:
    """An order that was not filled, or Interactive Brokers' exchange of currencies."""
    status = values["status"]
    return values["asset"] == "Forex" or bool(_NOT_FILLED.search(status) and "部" not in status)


def _no_list(table: Table, words: Words) -> BadInput:
    blocks = find_blocks(table)
    if any(block.kind for block in blocks):
        return BadInput(words("statement.no_rows"))
    if not blocks:
        return BadInput(words("statement.no_header"))
    nearest = min(blocks, key=lambda block: len(lacking(block)))
    columns = words("statement.and").join(words(f"statement_column.{each}") for each in lacking(nearest))
    return BadInput(words("statement.lacks", line=nearest.header.line, columns=columns))


def _remarks(titles: list[Row], passed: list[Row], unread: list[Block], words: Words) -> list[str]:
    remarks = []
    for row in titles:
        if (page := _ONE_PAGE.search(row.text)) and (page[2], page[3]) != ("1", page[1]):
            remarks.append(words("statement.one_page", count=page[1], first=page[2], last=page[3]))
    for key, rows in (("passed_over", passed), ("unread", [block.header for block in unread])):
        if rows:
            numbers = sorted(row.line for row in rows)
            shown = ", ".join(map(str, numbers[:_LISTED])) + "…" * (len(rows) > _LISTED)
            remarks.append(words(f"statement.{key}", lines=shown, count=len(rows)))
    return remarks
