"""Daily reports of Taiwan's two exchanges: 三大法人 and 融資融券, for the market and for each security."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from kingclaw.lib.web.inquiry import FRESH_SECONDS, Inquiry, plain
from kingclaw.lib.web.throttle import SourceError
from kingclaw.teams.quant.market.calendars import CALENDARS
from kingclaw.teams.quant.sources.prices import tpex, twse
from kingclaw.teams.quant.sources.prices.holidays import taiwan_calendar
from kingclaw.teams.quant.sources.prices.reports import NO_DATA
from kingclaw.teams.quant.sources.prices.sources import Wire

if TYPE_CHECKING:
    from kingclaw.lib.web.fetch import Response

MARKET = ""  # the code under which a report keeps the whole market
_CALENDAR = CALENDARS["taiwan"]


class Line(NamedTuple):
    """Net buying has foreign, trust, dealer and total. Margin has each balance before and after."""

    name: str
    figures: list[int]


class _Table(msgspec.Struct):
    fields: list[str] | None = None
    data: list[list[str | int | None]] | None = None
    summary: list[list[str | int | None]] | None = None


class _Reply(_Table):
    stat: str = "ok"
    date: str = ""
    tables: list[_Table] = []


class ExchangeReport(NamedTuple):
    url: str  # formatted with the day
    read: Callable[[list[_Table]], dict[str, Line]]


@dataclass(frozen=True)
class Exchange:
    name: str
    suffix: str
    board: str  # its folder at MOPS
    market_buying: ExchangeReport
    stock_buying: ExchangeReport
    margin: ExchangeReport


async def latest(
    inquiry: Inquiry, exchange: Exchange, report: ExchangeReport, count: int, start: date | None = None
) -> dict[date, dict[str, Line]]:
    """The last `count` reports by `start`, newest first. A holiday has none, nor has today until evening."""
    day = start or _CALENDAR.last_closed_day(inquiry.until)
    found: dict[date, dict[str, Line]] = {}
    newest = newer = day
    calendar = None  # the list of holidays is asked for once a day turns out to have no report
    while len(found) < count and not (calendar or _CALENDAR).is_stale(day + timedelta(1), newer):
        lines = await report_of(inquiry, exchange, report, day)
        if lines:
            found[day], newer = lines, day
        elif not calendar:
            wire = Wire(twse.SOURCE, inquiry.throttle, inquiry.settings, inquiry.deadline)
            calendar = await taiwan_calendar(wire, newest)
        day = (calendar or _CALENDAR).trading_day(day - timedelta(1))
    if not found:
        raise SourceError(f"{exchange.name} has no report after {day}, which no holiday explains")
    return found


async def report_of(
    inquiry: Inquiry, exchange: Exchange, report: ExchangeReport, day: date
) -> dict[str, Line]:
    """By code. It is empty if the exchange has none for that day."""
    return await inquiry.get(
        report.url.format(day),
        partial(_read, exchange.name, report, day),
        dict[str, Line],
        gap=twse.SOURCE.gap,
        keep=FRESH_SECONDS if day == inquiry.today else 3600,
    )


def _read(name: str, report: ExchangeReport, day: date, reply: "Response") -> dict[str, Line]:
    try:
        found = msgspec.json.decode(reply.ok(name).body, type=_Reply)
        if found.stat.lower() != "ok" and NO_DATA not in found.stat:
            raise SourceError(f"{name} refused the request ({plain(found.stat, 100)})")
        if not (tables := [table for table in (found, *found.tables) if table.data]):
            return {}
        if found.date < f"{day:%Y%m%d}" and found.date:  # a holiday may get the day before
            return {}
        if found.date != f"{day:%Y%m%d}":
            raise SourceError(f"{name} replied for another day than {day}")
        return report.read(tables)
    except (ValueError, LookupError, RecursionError) as error:
        raise SourceError(f"{name} gave a reply that cannot be read ({plain(str(error), 100)})") from None


def _lines(table: _Table, columns: list[int], *, summary: bool = False) -> dict[str, Line]:
    """By the first cell that has text. A row that is cut short is left out, and a blank cell is 0."""
    lines = {}
    for row in (table.summary if summary else table.data) or []:
        cells = ["".join(str(cell or "").split()) for cell in row]
        if len(cells) > max(columns):
            figures = [int(re.sub(r",|^-+$", "", cells[column]) or 0) for column in columns]
            lines[cells[0] or cells[1]] = Line(plain(cells[1], 40), figures)
    return lines


def _columns(table: _Table, *wanted: tuple[str, int]) -> list[int]:
    """Each is a pattern and which of its matches, since headings repeat."""
    columns = []
    for pattern, which in wanted:
        matches = [at for at, field in enumerate(table.fields or []) if re.fullmatch(pattern, field.strip())]
        if len(matches) <= which:
            raise ValueError(f"it lacks the column {pattern}")
        columns.append(matches[which])
    return columns


def _adding_up(lines: dict[str, Line]) -> dict[str, Line]:
    """A column that has moved shows as parts that no longer make the total."""
    if sum(sum(line.figures[:3]) != line.figures[3] for line in lines.values()) > len(lines) // 10:
        raise ValueError("its parts do not add up to its totals")
    return lines


def _market_buying(tables: list[_Table]) -> dict[str, Line]:
    lines = _lines(tables[0], _columns(tables[0], (r"買賣差額|買賣超\(元\)", 0)))
    # Foreign dealers are counted among the dealers, and so not among the foreigners.
    parts = r"外資及陸資(\(不含.*)?", "投信", r"自營商\((自行買賣|避險)\)", r"(三大法人)?合計\*?"
    nets = [[line.figures[0] for name, line in lines.items() if re.fullmatch(part, name)] for part in parts]
    if not all(nets):
        raise ValueError("it lacks a kind of investor")
    return _adding_up({MARKET: Line("", [*map(sum, nets)])})


def _twse_stock_buying(tables: list[_Table]) -> dict[str, Line]:
    names = r"外陸?資買賣超股數(\(不含.*)?", "投信買賣超股數", "自營商買賣超股數", "三大法人買賣超股數"
    return _adding_up(_lines(tables[0], _columns(tables[0], *((name, 0) for name in names))))


def _tpex_stock_buying(tables: list[_Table]) -> dict[str, Line]:
    net = "買賣超股數"
    wanted = [(net, 0), (net, 3), (net, 6)]
    if "投信淨買股數" in (tables[0].fields or ()):  # before foreign dealers were listed apart
        wanted = [(f"{who}淨買股數", 0) for who in ("外資及陸資", "投信", "自營商?")]
    return _adding_up(_lines(tables[0], _columns(tables[0], *wanted, ("三大法人買賣超股數(合計)?", 0))))


def _twse_margin(tables: list[_Table]) -> dict[str, Line]:
    balances = [(name, which) for which in (0, 1) for name in ("前日餘額", "今日餘額")]
    totals = _lines(tables[0], _columns(tables[0], *balances[:2]))
    market = Line("", totals["融資金額(仟元)"].figures + totals["融券(交易單位)"].figures)
    return _lines(tables[1], _columns(tables[1], *balances)) | {MARKET: market}


def _tpex_margin(tables: list[_Table]) -> dict[str, Line]:
    columns = _columns(tables[0], *((name, 0) for name in ("前資餘額.*", "資餘額", "前券餘額.*", "券餘額")))
    totals = _lines(tables[0], columns, summary=True)
    market = Line("", totals["融資金(仟元)"].figures[:2] + totals["合計(張)"].figures[2:])
    return _lines(tables[0], columns) | {MARKET: market}


_TWSE, _TPEX = f"https://{twse.SOURCE.host}/rwd/zh", f"https://{tpex.SOURCE.host}/www/zh-tw"
EXCHANGES = (
    Exchange(
        "TWSE",
        "TW",
        "sii",
        ExchangeReport(_TWSE + "/fund/BFI82U?type=day&dayDate={:%Y%m%d}&response=json", _market_buying),
        ExchangeReport(
            _TWSE + "/fund/T86?selectType=ALLBUT0999&date={:%Y%m%d}&response=json", _twse_stock_buying
        ),
        ExchangeReport(
            _TWSE + "/marginTrading/MI_MARGN?selectType=ALL&date={:%Y%m%d}&response=json", _twse_margin
        ),
    ),
    Exchange(
        "TPEx",
        "TWO",
        "otc",
        ExchangeReport(_TPEX + "/insti/summary?type=Daily&date={:%Y/%m/%d}&response=json", _market_buying),
        ExchangeReport(
            _TPEX + "/insti/dailyTrade?type=Daily&sect=EW&date={:%Y/%m/%d}&response=json", _tpex_stock_buying
        ),
        ExchangeReport(_TPEX + "/margin/balance?date={:%Y/%m/%d}&response=json", _tpex_margin),
    ),
)
