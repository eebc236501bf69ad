"""Records each day's closes of what he holds, from which the return and the peak are worked out."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import structlog

from kingclaw.errors import KingClawError, Unavailable
from kingclaw.sdk import TeamContext
from kingclaw.teams.quant.market.calendars import CALENDARS
from kingclaw.teams.quant.market.instruments import resolve
from kingclaw.teams.quant.market.quote import Quote, is_close, is_rate
from kingclaw.teams.quant.portfolio.events import ClosesRecorded, Fill, Opening
from kingclaw.teams.quant.portfolio.intents import commit_intent
from kingclaw.teams.quant.portfolio.performance import BENCHMARK
from kingclaw.teams.quant.portfolio.quotes import refresh_quotes
from kingclaw.teams.quant.portfolio.state import Portfolio
from kingclaw.teams.quant.portfolio.stream import STREAM, portfolio_of, read_portfolio
from kingclaw.teams.quant.portfolio.valuation import day_of, quoted_symbols
from proto.events import Event

if TYPE_CHECKING:
    from kingclaw.teams.quant.market.series import Series

_AT_ONCE = 4
_TICK_SECONDS = 240.0  # a reaction has 300

logger = structlog.get_logger()

Days = Mapping[date, Decimal]


class Span(NamedTuple):
    first: date
    last: date

    def is_covered(self, days: Days) -> bool:
        return bool(days) and min(days) <= self.first and max(days) >= self.last

    def part_of(self, days: Days) -> dict[date, Decimal]:
        """With the day before and the day after, where the market was shut on the first or the last."""
        first = max((day for day in days if day <= self.first), default=self.first)
        last = min((day for day in days if day >= self.last), default=self.last)
        return {day: each for day, each in days.items() if first <= day <= last}


def spans(portfolio: Portfolio, now: datetime) -> dict[str, Span]:
    """The finished days on which he may have held each symbol that a source serves."""
    traded: dict[str, list[date]] = {}
    for entry in portfolio.in_force:
        if isinstance(entry, Fill | Opening) and resolve(entry.symbol).currency:
            traded.setdefault(entry.symbol, []).append(entry.day)
    return {
        symbol: _finished(symbol, days[0], date.max if symbol in portfolio.holdings else days[-1], now)
        for symbol, days in traded.items()
    }


def _finished(symbol: str, first: date, last: date, now: datetime) -> Span:
    closed = resolve(symbol).last_closed_day(now)
    return Span(min(first, closed), min(last, closed))


def _benchmark_span(portfolio: Portfolio, now: datetime) -> Span | None:
    return _finished(BENCHMARK, portfolio.in_force[0].day, date.max, now) if spans(portfolio, now) else None


def due(portfolio: Portfolio, now: datetime) -> list[str]:
    """The symbols whose daily bars would add something."""
    wanted = spans(portfolio, now)
    symbols = [name for name, span in wanted.items() if not span.is_covered(portfolio.closes.get(name, {}))]
    span = _benchmark_span(portfolio, now)
    return [
        *dict.fromkeys(
            [*symbols, *([BENCHMARK] if span and not span.is_covered(portfolio.benchmark) else [])]
        )
    ]


def unrecorded(portfolio: Portfolio, now: datetime) -> list[str]:
    """Those that lack more days than a holiday explains. A peak may be among them."""
    missing = []
    for symbol, (first, last) in spans(portfolio, now).items():
        days = portfolio.closes.get(symbol, {})
        gaps = [(first, min(*days, last)), (max(*days, first), last)] if days else [(first, last)]
        if any(_is_long(symbol, *gap) for gap in gaps):
            missing.append(symbol)
    return missing


def _is_long(symbol: str, after: date, until: date) -> bool:
    return CALENDARS[resolve(symbol).market].is_stale(after, until)


def news(
    portfolio: Portfolio, series: Mapping[str, "Series"], quotes: Mapping[str, Quote], now: datetime
) -> list[ClosesRecorded]:
    """What is not recorded yet."""
    found: dict[str, Days] = {
        symbol: {day_of(quote): quote.price}
        for symbol, quote in quotes.items()
        if _stands_for_close(quote, portfolio.closes.get(symbol, {}))
    }
    for symbol, span in spans(portfolio, now).items():
        if symbol in series:
            closes = {bar.day: _decimal(bar.close) for bar in series[symbol].traded.bars}
            found[symbol] = {**found.get(symbol, {}), **span.part_of(closes)}
    growth: Days = {}
    if (
        BENCHMARK in series
        and _counts_dividends(series[BENCHMARK])
        and (days := _benchmark_span(portfolio, now))
    ):
        bars = series[BENCHMARK].adjusted().bars
        growth = days.part_of({bar.day: _decimal(bar.close / last.close) for last, bar in pairwise(bars)})
    changed = {name: new for name in found if (new := _new(found[name], portfolio.closes.get(name, {})))}
    grown = _new(growth, portfolio.benchmark, tolerance=Decimal("1e-6"))
    return [ClosesRecorded(changed, grown)] if changed or grown else []


def _stands_for_close(quote: Quote, known: Days) -> bool:
    """A rate has no bars, so a day's first quote will do. A share's must not hide a gap from `due`."""
    if is_rate(quote.symbol):
        return day_of(quote) not in known
    return is_close(quote) and not (known and _is_long(quote.symbol, max(known), day_of(quote)))


def _counts_dividends(series: "Series") -> bool:
    return series.basis not in ("none", "unknown")


def _decimal(number: float) -> Decimal:
    return Decimal(f"{number:.10g}")


def _new(found: Days, known: Days, tolerance: Decimal = Decimal(0)) -> dict[date, Decimal]:
    return {
        day: each for day, each in found.items() if day not in known or abs(each - known[day]) > tolerance
    }


async def record_closes(context: TeamContext, quotes: Mapping[str, Quote], seconds: float) -> None:
    """What a source does not give in time is left for the next round, and `unrecorded` tells of it."""
    series = await _fetch(context, due(await read_portfolio(context.log), context.now), seconds)
    await context.change(
        STREAM, lambda events: news(portfolio_of(events), series, quotes, context.now), key="closes"
    )


async def _fetch(context: TeamContext, symbols: list[str], seconds: float) -> dict[str, "Series"]:
    if not symbols or seconds <= 0:
        return {}
    from kingclaw.teams.quant.stored_prices import fetch_series

    await commit_intent(context, "daily bars", symbols)
    found, turns = {}, asyncio.Semaphore(_AT_ONCE)

    async def fetch(symbol: str) -> None:
        try:
            async with turns:
                found[symbol] = await fetch_series(resolve(symbol), context.log, context.settings)
        except Unavailable:
            raise
        except KingClawError as error:
            logger.info("closes_missing", symbol=symbol, reason=str(error))

    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await asyncio.gather(*map(fetch, symbols))
    return found


async def on_tick(_: Event | None, context: TeamContext) -> None:
    portfolio = await read_portfolio(context.log)
    if (symbols := quoted_symbols(portfolio)) or due(portfolio, context.now):
        deadline = asyncio.get_running_loop().time() + _TICK_SECONDS
        quotes = await refresh_quotes(context, symbols)
        await record_closes(context, quotes, deadline - asyncio.get_running_loop().time())
