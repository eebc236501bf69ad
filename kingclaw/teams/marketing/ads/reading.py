"""Reading an ad export: each row once, without its totals, or a message that names the fault."""

import math
import re
from datetime import date

import msgspec

from kingclaw.errors import BadInput
from kingclaw.lib.tables import (
    Account,
    Cell,
    Header,
    Reason,
    Row,
    Table,
    heading,
    is_missing,
    is_time,
    is_total,
    naming,
    only,
    read_numbers,
    read_tables,
    read_times,
)
from kingclaw.teams.marketing.ads import columns
from kingclaw.teams.marketing.ads.columns import CLICKS, CONVERSIONS, LEVELS
from kingclaw.teams.marketing.ads.lines import UNDATED, Export, Line, Period

_FIGURES = ("spend", "impressions", *CLICKS, *CONVERSIONS, "value", "roas")
_NO_FIGURE = ("", "-", "--", "—")
_AMOUNT = re.compile(r"(NT|US)?[$€£¥]?[\d.,%\s]+")
_LARGEST = 1e15


class Reading(msgspec.Struct, frozen=True):
    export: Export
    account: Account


def read_export(data: bytes, name: str) -> Export:
    """Raises BadInput, with `name` and the line, for anything doubtful."""
    with naming(name):
        return read_rows(only(read_tables(data), columns.holds_ads), name).export


def read_rows(table: Table, name: str) -> Reading:
    header = columns.find_header(table)
    level = next(meaning for meaning in LEVELS if meaning in header.columns)
    rows, totals = _separate(table, header, header.columns[level])
    if not rows:
        raise BadInput(f"there are no campaigns below the header on line {header.row.line}")
    header.check_widths(rows)
    _check_no_subtotals(rows, header)

    figures = _figures([*rows, *totals], header, table.separator)
    spends = {line: found["spend"] for line, found in figures.items()}
    stated = [spends[row.line] for row in totals]
    # A total that agrees shows that rows which look alike are really different things.
    distinct = _agrees(sum(spends[row.line] for row in rows), stated, rows)
    kept, twins = (rows, 0) if distinct else _without_repeats(rows, header, spends)
    spend = sum(spends[row.line] for row in kept)
    for row in totals:
        unexplained = rows[0].line < row.line and not _labelled_total(row, header.columns[level])
        if unexplained and not _agrees(spend, [spends[row.line]], kept):
            raise BadInput(f"line {row.line} names no campaign, and is not the total; name it or delete it")

    period, lines = _lines(table, header, level, kept, figures)
    disputed = None if _agrees(spend, stated, kept) else max(stated, default=None)
    export = Export(name, columns.platform_of(header), level, period, lines, disputed, twins)
    return Reading(export, header.account(table, {row.line for row in kept}, _reasons(rows, totals)))


def _reasons(rows: list[Row], totals: list[Row]) -> dict[int, Reason]:
    """Why each line was left out, if it was."""
    reasons: dict[int, Reason] = {row.line: "repeat" for row in rows}
    return reasons | {row.line: "total" for row in totals}


def _without_repeats(rows: list[Row], header: Header, spends: dict[int, float]) -> tuple[list[Row], int]:
    """The first of each set of equal rows, and how many of those are twins of an earlier one."""
    kept = sorted({tuple(row.cells): row for row in reversed(rows)}.values(), key=lambda row: row.line)
    twins = _twins([row for row in kept if spends[row.line]], header)
    if twins and not columns.names_ads(header):  # ads and ad sets often share a name
        raise BadInput(
            f"lines {twins[0][0]} and {twins[0][1]} give one campaign and period different figures; "
            "delete the outdated one, or add the Campaign ID column if they are two campaigns"
        )
    return kept, len(twins)


def _lines(
    table: Table, header: Header, level: str, rows: list[Row], figures: dict[int, dict[str, float]]
) -> tuple[Period, list[Line]]:
    """With the period of the export, which is the title's if that holds them all."""
    titled = _titled_period([row for row in table.rows if row.line < header.row.line])
    periods = _periods(rows, header, titled)
    currency = columns.currency_of(header)
    lines = [
        _line(row, header, level, period, figures[row.line], currency)
        for row, period in zip(rows, periods, strict=True)
    ]
    whole = Period(min(period.start for period in periods), max(period.end for period in periods))
    return (titled if titled != UNDATED and titled.holds(whole) else whole), lines


def _separate(table: Table, header: Header, name: int) -> tuple[list[Row], list[Row]]:
    """The rows of data, and the totals. Meta's total has no label."""
    rows, totals = [], []
    for row in table.rows:
        if row.line <= header.row.line or row.cells == header.row.cells:
            continue
        has_figures = any(
            re.search(r"\d", row[index]) for meaning, index in header.columns.items() if meaning in _FIGURES
        )
        if not has_figures and columns.holds_ads(Table([row])):
            raise BadInput(
                f"line {row.line} starts a second table with other columns; keep one table per file"
            )
        if _labelled_total(row, name) or row[name] in _NO_FIGURE:
            totals += [row] if has_figures else []
        elif has_figures or sum(map(bool, row.cells)) > 2:
            rows.append(row)
    return rows, totals


def _labelled_total(row: Row, name: int) -> bool:
    labels = row.cells if row[name] in _NO_FIGURE else (row[name], row[0])
    return any(map(is_total, labels))


def _agrees(spend: float, totals: list[float], rows: list[Row]) -> bool:
    """Within what rounding each row to cents explains."""
    return any(math.isclose(spend, total, abs_tol=0.005 * len(rows) + 0.005) for total in totals)


def _check_no_subtotals(rows: list[Row], header: Header) -> None:
    for index in columns.breakdowns(header):
        whole = [row for row in rows if row[index] in ("All", "全部")]
        if whole and len(whole) < len(rows):
            raise Cell(whole[0].line, header.row[index], whole[0][index]).error(
                "may be a subtotal of the rows around it; export the raw data, not the formatted table"
            )


def _figures(rows: list[Row], header: Header, separator: str) -> dict[int, dict[str, float]]:
    """By line and meaning. Both platforms leave a zero blank."""
    wanted = {meaning: index for meaning, index in header.columns.items() if meaning in _FIGURES}
    cells = [
        Cell(row.line, meaning, row[index])
        for row in rows
        for meaning, index in wanted.items()
        if row[index] not in _NO_FIGURE
    ]
    figures = {row.line: dict.fromkeys(wanted, 0.0) for row in rows}
    for cell, number in zip(cells, read_numbers(cells, separator), strict=True):
        if not 0 <= number < _LARGEST:
            raise cell.error("is negative or huge; correct or delete the row")
        if cell.column == "impressions" and not number.is_integer():
            raise cell.error("is not a whole number; write numbers like 1234.50, with no thousands mark")
        figures[cell.line][cell.column] = number
    for row in rows:
        if not row[wanted["spend"]] and figures[row.line].get("impressions"):
            raise BadInput(f"line {row.line} has impressions but no spend; fill it in or delete the row")
    return figures


def _twins(rows: list[Row], header: Header) -> list[tuple[int, int]]:
    """Lines that differ only in their figures. A sheet that grows may hold a row and its correction."""
    labels = {index for meaning, index in header.columns.items() if meaning not in (*_FIGURES, "goal")}
    labels |= {n for n, cell in enumerate(header.row.cells) if re.search("id$|編號|hour|小時", heading(cell))}
    first: dict[tuple[str, ...], int] = {}
    twins = []
    for row in rows:
        what = tuple(
            cell if index in labels or not (is_missing(cell) or _AMOUNT.fullmatch(cell)) else ""
            for index, cell in enumerate(row.cells)
        )
        if first.setdefault(what, row.line) != row.line:
            twins.append((first[what], row.line))
    return twins


def _titled_period(titles: list[Row]) -> Period:
    """Google writes `June 1, 2024 - June 30, 2024` above the header."""
    for row in titles:
        text = re.sub(r"^[^\d:：]*[:：],? *", "", ", ".join(filter(None, row.cells)))
        ends = [end.strip() for end in re.split(r"\s-\s|\sto\s|[–—~～至]", text)]
        if len(ends) == 2 and all(map(is_time, ends)):
            start, end = read_times([Cell(row.line, "date", end) for end in ends])
            return _period(row, start.date(), end.date())
    return UNDATED


def _periods(rows: list[Row], header: Header, titled: Period) -> list[Period]:
    day = header.columns.get("day")
    start, end = header.columns.get("start", day), header.columns.get("end", day)
    if start is None or end is None:
        return [titled] * len(rows)
    times = read_times([Cell(row.line, "date", row[index]) for row in rows for index in (start, end)])
    return [_period(row, a.date(), b.date()) for row, a, b in zip(rows, times[::2], times[1::2], strict=True)]


def _period(row: Row, start: date, end: date) -> Period:
    if end < start:
        raise BadInput(f"line {row.line}: the period ends on {end}, before it starts")
    return Period(start, end)


def _line(
    row: Row, header: Header, level: str, period: Period, found: dict[str, float], currency: str
) -> Line:
    def text(meaning: str) -> str:
        cell = row[header.columns[meaning]] if meaning in header.columns else ""
        return "" if cell in _NO_FIGURE else " ".join(cell.split())[:200]

    clicks, conversions = (next((m for m in group if m in found), "") for group in (CLICKS, CONVERSIONS))
    return Line(
        text(level),
        period,
        found["spend"],
        found.get("impressions"),
        found.get(clicks),
        found.get(conversions),
        found["roas"] * found["spend"] if "roas" in found else found.get("value"),
        clicks,
        text("goal") if "goal" in header.columns else conversions,
        text("currency").upper() or currency,
        text("account"),
        # Excel turns a long id into 2.38E+16, which many campaigns share.
        text("campaign_id") if level == "campaign" and text("campaign_id").isdigit() else "",
    )
