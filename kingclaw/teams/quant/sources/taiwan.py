"""Who bought, who borrowed and what companies sold, in the units that Taiwanese traders quote."""

import asyncio
from datetime import date

import msgspec

from kingclaw.lib.web.inquiry import Inquiry, Missing
from kingclaw.lib.web.throttle import SourceError
from kingclaw.teams.quant.sources.exchanges import EXCHANGES, MARKET, Exchange, Line, latest
from kingclaw.teams.quant.sources.revenue import SOURCE, Revenue, revenue

_MONEY, _LOTS = "TWD 100 million", "lots of 1,000 shares"


class NetBuying(msgspec.Struct, frozen=True):
    of: str
    source: str
    date: date
    unit: str
    foreign: float
    investment_trusts: float
    dealers: float
    total: float


class Margin(msgspec.Struct, frozen=True):
    of: str
    source: str
    date: date
    margin_unit: str
    margin_balance: float
    margin_change: float
    short_balance_lots: int
    short_change_lots: int


class TaiwanMarket(msgspec.Struct):
    as_of: date
    missing: list[Missing]
    name: str | None = None
    net_buying: list[NetBuying] = []
    margin: list[Margin] = []
    revenue: list[Revenue] = []


async def survey(inquiry: Inquiry, symbol: str | None, days: int) -> TaiwanMarket:
    """`symbol` is like 2330.TW or 6488.TWO. Its figures come before those of the two markets."""
    code, _, suffix = (symbol or "").partition(".")
    found = TaiwanMarket(inquiry.today, inquiry.missing)
    async with asyncio.TaskGroup() as group:
        for exchange in EXCHANGES:
            codes = [code, MARKET] if suffix == exchange.suffix else [MARKET]
            group.create_task(_daily(inquiry, exchange, codes, days, found))
            for each in codes:
                group.create_task(_monthly(inquiry, exchange, each, found))
    for rows in (found.net_buying, found.margin, found.revenue):
        rows.sort(key=lambda row: (row.of != symbol, row.of != "TWSE"))
    return found


async def _monthly(inquiry: Inquiry, exchange: Exchange, code: str, found: TaiwanMarket) -> None:
    what = f"monthly revenue of {code or exchange.name}"
    if month := await inquiry.attempt(SOURCE, what, revenue(inquiry, exchange, code)):
        found.revenue.append(month)


async def _daily(
    inquiry: Inquiry, exchange: Exchange, codes: list[str], days: int, found: TaiwanMarket
) -> None:
    source, last = exchange.name, None

    def subject(code: str, line: Line) -> str:
        found.name = line.name or found.name
        return f"{code}.{exchange.suffix}" if code else source

    async def buying(code: str) -> date:
        report = exchange.stock_buying if code else exchange.market_buying
        reports = await latest(inquiry, exchange, report, days, last)
        if not any(code in lines for lines in reports.values()):
            raise SourceError(f"{source} does not list it: they did not trade it, or it is not listed there")
        for day, lines in reports.items():
            line = lines.get(code, Line("", [0] * 4))  # only what they traded is listed
            figures = (round(n / 1e3, 3) if code else round(n / 1e8, 2) for n in line.figures)
            unit = _LOTS if code else _MONEY
            found.net_buying.append(NetBuying(subject(code, line), source, day, unit, *figures))
        return max(reports)

    async def margin() -> None:
        [(day, lines)] = (await latest(inquiry, exchange, exchange.margin, 1, last)).items()
        for code in codes:
            if code not in lines:
                inquiry.lacks(source, f"no margin balances of {code}: it is not traded on margin there")
                continue
            lent_before, lent, short_before, short = lines[code].figures
            unit, scale = (_LOTS, 1) if code else (_MONEY, 1e5)
            balance, change = round(lent / scale, 2), round((lent - lent_before) / scale, 2)
            of = subject(code, lines[code])
            found.margin.append(Margin(of, source, day, unit, balance, change, short, short - short_before))

    # The smallest report finds the last trading day, which spares the others the holidays.
    for code in reversed(codes):
        last = await inquiry.attempt(source, f"net buying of {code or source}", buying(code)) or last
    await inquiry.attempt(source, "margin balances", margin())
