"""Reading an ad export: each row once, without its totals, or a message that names the fault."""

import re
import unicodedata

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
from kingclaw.teams.marketing.ads.coverage import with_coverage
from kingclaw.teams.marketing.ads.lines import ACCOUNT, UNDATED, Export, Line, Period, Platform
from kingclaw.teams.marketing.ads.platforms import platform_of
from kingclaw.teams.marketing.ads.titles import period_on, titled_account, titled_currency, titled_period
from kingclaw.teams.marketing.ads.totals import (
    ByLine,
    agrees,
    is_no_accident,
    stated_spends,
    subtotals,
    sum_of_the_rest,
)

_FIGURES = ("spend", "impressions", *CLICKS, *CONVERSIONS, "value", "roas")
_NO_FIGURE = ("", "-", "--", "—")
_AMOUNT = re.compile(r"(NT|US)?[$€£¥]?[\d.,%\s]+")
_SIGNS = {"NT$": "TWD", "US$": "USD", "€": "EUR", "£": "GBP"}  # $ and ¥ are of several currencies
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
    titles = [row for row in table.rows if row.line < header.row.line]
    platform = platform_of({*columns.headings(header.row)}, [row[0] for row in titles])
    rows, totals = _separate(table, header)
    if not rows:
        raise BadInput(f"there are no campaigns below the header on line {header.row.line}")
    header.check_widths(rows)
    if platform in ("Meta", "unknown"):  # elsewhere, All is the name of a placement or an ad group
        _check_no_subtotals(rows, header)

    reasons: dict[int, Reason] = {row.line: "total" for row in totals}
    # A total that leaves the spend blank says nothing of it.
    totals = [row for row in totals if row[header.columns["spend"]] or not any(map(is_total, row.cells))]
    figures = _figures([*rows, *totals], header, table.separator)
    summing, remarks = _summing_rows(rows, header, figures)
    reasons |= {row.line: "total" if row.line in summing else "repeat" for row in rows}
    kept, twins = _counted([row for row in rows if row.line not in summing], totals, header, figures)

    period, lines = _lines(titles, header, platform, kept, figures)
    # A Shopee ad has its own budget, and belongs to no campaign.
    level = "campaign" if platform == "Shopee" and "ad" in header.columns else _level(header)
    remarks += _remarks_on_results(header, lines)
    export = Export(name, platform, level, period, lines, twins=twins, remarks=tuple(remarks))
    export = with_coverage(export, header, titles, totals, figures)
    return Reading(export, header.account(table, {row.line for row in kept}, reasons))


def _level(header: Header) -> str:
    return next((meaning for meaning in LEVELS if meaning in header.columns), ACCOUNT)


def _summing_rows(rows: list[Row], header: Header, figures: ByLine) -> tuple[dict[int, Row], list[str]]:
    """The totals that only their figures give away, by line, and a remark if that is a judgement."""
    name = columns.name_column(header)
    found = {row.line: row for row in subtotals(rows, name, figures)}
    rest = [row for row in rows if row.line not in found]
    if not (row := sum_of_the_rest(rest, name, figures)) or is_time(row[name]):
        return found, []
    remark = f"has a row {row[name][:60]!r}, on line {row.line}, that equals the sum of the others"
    if is_no_accident(row, rest, name, figures):
        return found | {row.line: row}, [f"{remark}; it is left out as their total"]
    return found, [f"{remark}; it is counted, so delete it if it is their total"]


def _counted(rows: list[Row], totals: list[Row], header: Header, figures: ByLine) -> tuple[list[Row], int]:
    """The rows that count, and how many of them are twins."""
    spends = {line: found["spend"] for line, found in figures.items()}
    stated, _ = stated_spends(totals, figures)
    # A total that agrees shows that rows which look alike are really different things.
    distinct = agrees(sum(spends[row.line] for row in rows), stated, len(rows))
    kept, twins = (rows, 0) if distinct else _without_repeats(rows, header, spends)
    spend = sum(spends[row.line] for row in kept)
    for row in totals:
        unexplained = rows[0].line < row.line and not any(map(is_total, row.cells))
        if unexplained and not agrees(spend, [spends[row.line]], len(kept)):
            raise BadInput(f"line {row.line} names no campaign, and is not the total; name it or delete it")
    return kept, twins


def _remarks_on_results(header: Header, lines: list[Line]) -> list[str]:
    if columns.leaves_results_unread(header):
        return [
            f"has results that may be of several kinds, so its conversions are {lines[0].conversions_are} "
            "alone; a campaign that aims at something else is not to be judged by them"
        ]
    if len({line.conversions_are for line in lines if line.spend} - {""}) > 1:
        return ["has results of several kinds, which are not added; export the Purchases column for a total"]
    return []


def _without_repeats(rows: list[Row], header: Header, spends: dict[int, float]) -> tuple[list[Row], int]:
    """The first of each set of equal rows, and how many of those are twins of an earlier one."""
    kept = sorted({tuple(row.cells): row for row in reversed(rows)}.values(), key=lambda row: row.line)
    twins = _twins([row for row in kept if spends[row.line]], header)
    if twins and not (columns.finest_level(header) or columns.parts(header.row)):  # these share names
        raise BadInput(
            f"lines {twins[0][0]} and {twins[0][1]} give one campaign and period different figures; "
            "delete the outdated one, or add the Campaign ID column if they are two campaigns"
        )
    return kept, len(twins)


def _lines(
    titles: list[Row], header: Header, platform: Platform, rows: list[Row], figures: ByLine
) -> tuple[Period, list[Line]]:
    """With the period of the export, which is the title's if that holds them all."""
    titled = titled_period(titles, platform)
    periods = _periods(rows, header, titled)
    currency = columns.currency_of(header) or titled_currency(titles)
    account = titled_account(titles)
    lines = [
        _line(row, header, period, figures[row.line], currency, account)
        for row, period in zip(rows, periods, strict=True)
    ]
    whole = Period(min(period.start for period in periods), max(period.end for period in periods))
    return (titled if titled != UNDATED and titled.holds(whole) else whole), lines


def _separate(table: Table, header: Header) -> tuple[list[Row], list[Row]]:
    """The rows of data, and the totals. Meta's total has no label."""
    name = columns.name_column(header)
    # A label may stand in the first column or in the day's, but people also search for "total".
    labels = {0, name, header.columns.get("day", name)} - {*columns.parts(header.row).values()}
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
        if row[name] in _NO_FIGURE or any(is_total(row[index]) for index in labels or {name}) or _marked(row):
            totals += [row] if has_figures else []
        elif has_figures or sum(map(bool, row.cells)) > 2:
            rows.append(row)
    return rows, totals


def _marked(row: Row) -> bool:
    """Google's `Total: Search` is in the first column, whatever that holds, and no keyword has a colon."""
    return bool(re.search("[:：]", row[0])) and is_total(row[0])


def _check_no_subtotals(rows: list[Row], header: Header) -> None:
    for index in columns.subdivisions(header):
        whole = [row for row in rows if row[index] in ("All", "全部")]
        if whole and len(whole) < len(rows):
            raise Cell(whole[0].line, header.row[index], whole[0][index]).error(
                "may be a subtotal of the rows around it; export the raw data, not the formatted table"
            )


def _figures(rows: list[Row], header: Header, separator: str) -> ByLine:
    """By line and meaning. Platforms leave a zero blank."""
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


def _periods(rows: list[Row], header: Header, titled: Period) -> list[Period]:
    day = header.columns.get("day")
    start, end = header.columns.get("start", day), header.columns.get("end", day)
    if start is None or end is None:
        return [titled] * len(rows)
    times = read_times([Cell(row.line, "date", row[index]) for row in rows for index in (start, end)])
    return [
        period_on(row, a.date(), b.date()) for row, a, b in zip(rows, times[::2], times[1::2], strict=True)
    ]


def _line(
    row: Row, header: Header, period: Period, found: dict[str, float], currency: str, account: str
) -> Line:
    def text(meaning: str) -> str:
        cell = row[header.columns[meaning]] if meaning in header.columns else ""
        return "" if cell in _NO_FIGURE else " ".join(unicodedata.normalize("NFC", cell).split())[:200]

    clicks, conversions = (next((m for m in group if m in found), "") for group in (CLICKS, CONVERSIONS))
    level = _level(header)
    signed = next((code for sign, code in _SIGNS.items() if text("spend").upper().startswith(sign)), "")
    return Line(
        "all campaigns" if level == ACCOUNT else text(level),
        period,
        found["spend"],
        found.get("impressions"),
        found.get(clicks),
        found.get(conversions),
        found["roas"] * found["spend"] if "roas" in found else found.get("value"),
        clicks,
        text("goal") if "goal" in header.columns else conversions,
        heading(text("currency")).upper() or currency or signed,
        text("account") or account,
        # Excel turns a long id into 2.38E+16, which many campaigns share.
        text("campaign_id") if level == "campaign" and text("campaign_id").isdigit() else "",
    )
