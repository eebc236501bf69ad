"""Latest prices: Taiwan's in one batch from the exchange, and the others one by one."""

import asyncio
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Annotated
from urllib.parse import quote as escaped

import msgspec
from msgspec.structs import replace

from kingclaw.lib.web.inquiry import plain
from kingclaw.lib.web.throttle import SourceError, Throttle
from kingclaw.sdk import Settings
from kingclaw.teams.quant.market.instruments import resolve
from kingclaw.teams.quant.market.quote import Quote, following, is_rate
from kingclaw.teams.quant.market.sessions import last_opened, market_of, session
from kingclaw.teams.quant.sources import mis
from kingclaw.teams.quant.sources.prices import binance, coinbase, twse, yahoo
from kingclaw.teams.quant.sources.prices.holidays import taiwan_calendar
from kingclaw.teams.quant.sources.prices.sources import Source, Wire

DEADLINE_SECONDS = 45.0
_AHEAD = timedelta(14)  # the longest break
_YAHOO_IS_FINAL = timedelta(minutes=30)  # after the bell. Its Taiwanese prices run twenty minutes late
_UNKNOWN = ("(HTTP 404", "Invalid symbol")
_Price = Annotated[float, msgspec.Meta(gt=0, lt=1e12)]


class _Meta(msgspec.Struct, rename="camel"):
    regular_market_time: Annotated[int, msgspec.Meta(gt=0, lt=2**33)] | None = None
    regular_market_price: float | None = None
    regular_market_day_low: float | None = None
    regular_market_day_high: float | None = None
    short_name: str | None = None


class _Result(msgspec.Struct):
    meta: _Meta


class _Chart(msgspec.Struct):
    result: Annotated[list[_Result], msgspec.Meta(min_length=1)]


class _Reply(msgspec.Struct):
    chart: _Chart


class _Ticker(msgspec.Struct):
    price: _Price


@dataclass
class Answers:
    """`unknown` are the symbols that a source which did answer has no price for."""

    quotes: dict[str, Quote] = field(default_factory=dict)
    unknown: set[str] = field(default_factory=set)
    failure: str = ""


def source_of(symbol: str) -> Source | None:
    instrument = resolve(symbol)
    if instrument.market == "crypto":
        return coinbase.SOURCE if instrument.currency in coinbase.CURRENCIES else binance.SOURCE
    if instrument.market == "taiwan":
        return mis.SOURCE
    return yahoo.SOURCE if instrument.market == "us" or is_rate(symbol) else None


def by_source(symbols: Iterable[str]) -> dict[Source, list[str]]:
    """Without those that no source serves."""
    batches: dict[Source, list[str]] = {}
    for symbol in dict.fromkeys(symbols):
        if source := source_of(symbol):
            batches.setdefault(source, []).append(symbol)
    return batches


def wire_to(source: Source, throttle: Throttle, settings: Settings) -> Wire:
    return Wire(source, throttle, settings, asyncio.get_running_loop().time() + DEADLINE_SECONDS)


async def holidays_near(throttle: Throttle, settings: Settings, now: datetime) -> tuple[date, ...]:
    """Taiwan's, as far as the exchange gives them."""
    wire, today = wire_to(twse.SOURCE, throttle, settings), now.date()
    days = set((await taiwan_calendar(wire, today)).holidays or ())
    if (today + _AHEAD).year != today.year:
        days |= (await taiwan_calendar(wire, today + _AHEAD)).holidays or set()
    return tuple(sorted(day for day in days if abs(day - today) <= _AHEAD))


async def holidays_for(
    symbols: Iterable[str], known: Mapping[str, Quote], throttle: Throttle, settings: Settings, now: datetime
) -> tuple[date, ...]:
    """Within a session each quote passes them on, so a list that fails holds up only the first."""
    if not any(market_of(symbol) == "taiwan" for symbol in symbols):
        return ()
    pulse, today = known.get(mis.PULSE), session(mis.PULSE, now)
    if pulse and today.holds(now) and today.holds(pulse.at):
        return pulse.holidays
    return await holidays_near(throttle, settings, now) or (pulse.holidays if pulse else ())


async def ask(
    wire: Wire, symbols: Sequence[str], known: Mapping[str, Quote], holidays: Collection[date], now: datetime
) -> Answers:
    """Of the source that `wire` leads to. What it gave before it failed, or time ran out, still counts."""
    answers = Answers()
    try:
        async with asyncio.timeout_at(wire.deadline):
            if wire.source is mis.SOURCE:
                answers.quotes = await mis.read_quotes(wire, symbols, known, holidays, now)
                answers.unknown = {*symbols} - {*answers.quotes}
            else:
                for symbol in symbols:
                    await _ask_for_one(wire, symbol, holidays, now, answers)
    except TimeoutError:
        if not answers.quotes:
            answers.failure = f"{wire.source.name} did not answer in time"
    except SourceError as error:
        answers.failure = str(error)
    for symbol, quote in answers.quotes.items():
        listed = tuple(holidays) if market_of(symbol) == "taiwan" else ()
        answers.quotes[symbol] = following(replace(quote, holidays=listed), known.get(symbol))
    return answers


async def _ask_for_one(
    wire: Wire, symbol: str, holidays: Collection[date], now: datetime, answers: Answers
) -> None:
    try:
        found = await (
            _share(wire, symbol, holidays, now) if wire.source is yahoo.SOURCE else _coin(wire, symbol, now)
        )
    except SourceError as error:
        if not any(sign in str(error) for sign in _UNKNOWN):
            raise
        found = None
    if found:
        answers.quotes[symbol] = found
    else:
        answers.unknown.add(symbol)


async def _share(wire: Wire, symbol: str, holidays: Collection[date], now: datetime) -> Quote | None:
    path = f"/v8/finance/chart/{escaped(symbol.removesuffix('.US'))}"
    meta = (await wire.get(path, _Reply, range="1d", interval="1d")).chart.result[0].meta
    if not (meta.regular_market_time and (price := _decimal(meta.regular_market_price))):
        return None
    at = min(datetime.fromtimestamp(meta.regular_market_time, UTC), now)
    closes = last_opened(symbol, at, holidays).closes
    if not is_rate(symbol) and (at >= closes or now >= closes + _YAHOO_IS_FINAL):
        at = closes
    low, high = _decimal(meta.regular_market_day_low), _decimal(meta.regular_market_day_high)
    return Quote(symbol, price, at, wire.source.name, low, high, plain(meta.short_name or "", 40))


async def _coin(wire: Wire, symbol: str, now: datetime) -> Quote:
    if wire.source is coinbase.SOURCE:
        ticker = await wire.get(f"/products/{symbol}/ticker", _Ticker)
    else:
        ticker = await wire.get("/api/v3/ticker/price", _Ticker, symbol=symbol.replace("-", ""))
    return Quote(symbol, Decimal(str(ticker.price)), now, wire.source.name)


def _decimal(price: float | None) -> Decimal | None:
    return Decimal(str(price)) if price and 0 < price < 1e12 else None
