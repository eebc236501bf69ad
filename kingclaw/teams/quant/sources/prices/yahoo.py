"""Yahoo Finance's chart endpoint: Taiwanese and US shares, funds and indices."""

import math
import time
from array import array
from datetime import UTC, date, datetime, timedelta
from typing import Annotated
from urllib.parse import quote
from zoneinfo import ZoneInfo

import msgspec

from kingclaw.lib.web.throttle import SourceError
from kingclaw.teams.quant.market.bars import Bar
from kingclaw.teams.quant.market.instruments import Instrument
from kingclaw.teams.quant.sources.prices.history import History, Wanted, confirm, midnight
from kingclaw.teams.quant.sources.prices.last_bar import Quote, settle
from kingclaw.teams.quant.sources.prices.sources import Source, Wire
from kingclaw.teams.quant.sources.prices.yahoo_events import actions, applied, undivided

_EXCHANGES = {"TW": "TAI", "TWO": "TWO"}
_Seconds = Annotated[int, msgspec.Meta(gt=-(2**33), lt=2**33)]
_Positive = Annotated[float, msgspec.Meta(gt=0)]


class _Meta(msgspec.Struct, rename="camel"):
    symbol: str
    currency: str | None = None
    exchange_name: str | None = None
    exchange_timezone_name: str | None = None
    data_granularity: str = "1d"
    long_name: str | None = None
    short_name: str | None = None
    regular_market_time: _Seconds | None = None
    regular_market_price: float | None = None
    regular_market_day_high: float | None = None
    regular_market_day_low: float | None = None
    regular_market_volume: float | None = None


class _Split(msgspec.Struct):
    date: _Seconds
    numerator: _Positive
    denominator: _Positive


class _Dividend(msgspec.Struct):
    date: _Seconds
    amount: float


class _Events(msgspec.Struct):
    dividends: dict[str, _Dividend] = {}
    splits: dict[str, _Split] = {}


class _Result(msgspec.Struct):
    meta: _Meta
    timestamp: list[_Seconds] = []
    indicators: dict[str, list[dict[str, list[float | None]]]] = {}
    events: _Events = msgspec.field(default_factory=_Events)

    def columns(self) -> list[list[float]]:
        """A bar's five, and then the adjusted close."""
        quotes = (self._column("quote", name) for name in ("open", "high", "low", "close", "volume"))
        return [*quotes, self._column("adjclose", "adjclose")]

    def _column(self, group: str, name: str) -> list[float]:
        values = (self.indicators.get(group) or [{}])[0].get(name) or [None] * len(self.timestamp)
        return [_tidy(value or 0.0) for value in values]


class _Chart(msgspec.Struct):
    result: list[_Result] | None = None
    error: dict[str, str | None] | None = None


class _Reply(msgspec.Struct):
    chart: _Chart


async def _read(wire: Wire, wanted: Wanted) -> History:
    ticker = wanted.instrument.symbol.removesuffix(".US")
    # Through today whatever the as-of date, since the later splits have to be known to be undone.
    reply = await wire.get(
        f"/v8/finance/chart/{quote(ticker)}",
        _Reply,
        period1=midnight(wanted.start),
        period2=int(time.time()),
        interval="1d",
        events="div,splits",
    )
    if not reply.chart.result:
        why = (reply.chart.error or {}).get("description") or "no result"
        raise SourceError(f"{SOURCE.name} gave an empty reply: {why[:200]}")
    result = reply.chart.result[0]
    _confirm(result.meta, ticker, wanted.instrument)
    if result.meta.data_granularity != "1d":
        raise wire.unreadable("its bars are not daily")
    if any(len(column) != len(result.timestamp) for column in result.columns()):
        raise wire.unreadable("its columns differ in length")
    return _history(result, wanted)


def _history(result: _Result, wanted: Wanted) -> History:
    instrument, meta, events = wanted.instrument, result.meta, result.events
    zone = ZoneInfo(instrument.timezone)

    def moment(seconds: int) -> datetime:
        return (datetime.fromtimestamp(0, UTC) + timedelta(seconds=seconds)).astimezone(zone)

    *columns, adjusted_closes = result.columns()
    days = [moment(seconds).date().isoformat() for seconds in result.timestamp]
    rows = [Bar(*row) for row in zip(days, *columns, strict=True)]
    quotes = History("", rows).traded()
    splits = {moment(each.date).date(): each.numerator / each.denominator for each in events.splits.values()}
    dividends = {moment(each.date).date(): each.amount for each in events.dividends.values()}
    divisors = applied(splits, quotes)

    def divisor(day: date) -> float:
        return math.prod(ratio for split, ratio in divisors.items() if split > day)

    bars = [undivided(row, divisor(row.day), instrument) for row in rows]
    closes = zip(bars, adjusted_closes, strict=True)
    history = History(
        (meta.long_name or meta.short_name or meta.symbol)[:200],
        bars,
        {bar.time: adjusted / bar.close for bar, adjusted in closes if adjusted and not bar.fault()},
        tuple(actions(splits, dividends, quotes, instrument, SOURCE.name)),
        actions_known=True,
    )
    if not (meta.regular_market_time and meta.regular_market_price):
        return settle(history, None, wanted)
    day_so_far = meta.regular_market_day_high, meta.regular_market_day_low, meta.regular_market_volume
    figures = (_tidy(each or 0.0) for each in (meta.regular_market_price, *day_so_far))
    latest = Quote(moment(meta.regular_market_time), *figures)
    # On the eve of a split there is no telling whether the quote has been divided.
    return settle(history, latest if divisor(latest.at.date()) == 1 else None, wanted)


def _confirm(meta: _Meta, ticker: str, instrument: Instrument) -> None:
    confirm(
        SOURCE.name,
        symbol=(meta.symbol, ticker),
        currency=(meta.currency, instrument.currency),
        timezone=(meta.exchange_timezone_name, instrument.timezone),
    )
    if exchange := _EXCHANGES.get(ticker.partition(".")[2]):
        confirm(SOURCE.name, exchange=(meta.exchange_name, exchange))


def _tidy(value: float) -> float:
    """Yahoo keeps prices in single precision, so that 39.7 arrives as 39.70000076293945."""
    short = float(f"{value:.7g}")
    return short if not value.is_integer() and array("f", [short])[0] == value else value


SOURCE = Source("Yahoo Finance", "query2.finance.yahoo.com", 1.0, _read)
