"""An exchange's own prices, which come a month to a request and are as they traded."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import date, timedelta
from functools import partial

from kingclaw.teams.quant.market.bars import Bar
from kingclaw.teams.quant.sources.prices.history import History, SourceNote, Wanted
from kingclaw.teams.quant.sources.prices.reports import Report, read_day, read_figure
from kingclaw.teams.quant.sources.prices.sources import Wire

MONTHS = 24
FIRST_MONTH = date(2010, 1, 1)
_KEEP_SECONDS = 30 * 86_400
_LISTS_SECONDS = 20.0  # left for the lists of corporate actions
_SHARES_IN = {"成交股數": 1, "成交張數": 1000, "成交仟股": 1000, "成交千股": 1000}

# A symbol's month. It has no name if the exchange has nothing for it.
AskMonth = Callable[[Wire, str, date], Awaitable[History]]


async def read_months(ask: AskMonth, wire: Wire, wanted: Wanted) -> History:
    month, name = wanted.end.replace(day=1), ""
    bars: list[Bar] = []
    for back in range(MONTHS):
        if month < FIRST_MONTH:
            break
        try:
            async with asyncio.timeout_at(wire.deadline - _LISTS_SECONDS if back > 1 else None):
                part = await read_month(ask, wire, wanted, month)
        except TimeoutError:
            first = min(bar.day for bar in bars)
            short = SourceNote("history_short", first, {"exchange": wire.source.name}, warns=True)
            return History(name, bars, notes=(short,))
        if back and not part.name:  # it was not listed yet
            break
        name = name or part.name
        bars += part.bars
        if back == 1:  # spare the other requests if the reply is stale
            wanted.check(History(name, bars), wire.source.name)
        month = month_before(month)
    return History(name, bars)


async def read_month(ask: AskMonth, wire: Wire, wanted: Wanted, month: date) -> History:
    symbol = wanted.instrument.symbol
    fetch = partial(ask, wire, symbol, month)
    if month >= wanted.last_day.replace(day=1):  # it may still grow
        return await fetch()
    return await wire.cached(f"{symbol} {month:%Y-%m}", _KEEP_SECONDS, History, fetch)


def month_before(month: date) -> date:
    return (month - timedelta(1)).replace(day=1)


def read_bars(wire: Wire, report: Report, month: date, has_volume: bool) -> list[Bar]:
    """Volume is in shares. An index has none."""
    prices = (f"{name}(價|指數)?" for name in ("開[盤市]", "最高", "最低", "收[盤市]"))
    unit = next((heading for heading in report.headings if heading in _SHARES_IN), "成交股數")
    bars = []
    try:
        for day, *cells in report.columns("日期", *prices, *[unit] * has_volume):
            open_, high, low, close, *volume = map(read_figure, cells)
            shares = volume[0] * _SHARES_IN[unit] if volume else 0.0
            bars.append(Bar(read_day(day).isoformat(), open_, high, low, close, shares))
    except ValueError as error:
        raise wire.unreadable(error) from None
    if any(bar.day.replace(day=1) != month for bar in bars):
        raise wire.unreadable(f"it is for another month than {month:%Y-%m}")
    return bars
