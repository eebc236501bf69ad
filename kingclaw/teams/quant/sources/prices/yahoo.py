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
from kingclaw.teams.quant.market.bars import Bar, Prices
from kingclaw.teams.quant.market.instruments import Instrument
from kingclaw.teams.quant.sources.prices.history import History, Wanted, confirm, midnight
from kingclaw.teams.quant.sources.prices.sources import Source, Wire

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


class _Split(msgspec.Struct):
    date: _Seconds
    numerator: _Positive
    denominator: _Positive


class _Events(msgspec.Struct):
    splits: dict[str, _Split] = {}


class _Result(msgspec.Struct):
    meta: _Meta
    timestamp: list[_Seconds] = []
    indicators: dict[str, list[dict[str, list[float | None]]]] = {}
    events: _Events = msgspec.field(default_factory=_Events)

    def column(self, group: str, name: str) -> list[float]:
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
    columns = [result.column("quote", name) for name in ("open", "high", "low", "close", "volume")]
    adjusted_closes = result.column("adjclose", "adjclose")
    if result.meta.data_granularity != "1d":
        raise wire.unreadable("its bars are not daily")
    if any(len(column) != len(result.timestamp) for column in (*columns, adjusted_closes)):
        raise wire.unreadable("its columns differ in length")

    def day(seconds: int) -> date:
        return (datetime.fromtimestamp(0, UTC) + timedelta(seconds=seconds)).astimezone(zone).date()

    zone = ZoneInfo(wanted.instrument.timezone)
    later = math.prod(
        split.numerator / split.denominator
        for split in result.events.splits.values()
        if day(split.date) > wanted.end
    )
    bars, factors = [], {}
    for seconds, adjusted_close, *prices, volume in zip(
        result.timestamp, adjusted_closes, *columns, strict=True
    ):
        open_, high, low, close = prices
        bar = Bar(day(seconds).isoformat(), open_, high, low, close, volume / later).scaled(later)
        bars.append(bar)
        if close and adjusted_close:
            factors[bar.time] = adjusted_close / close

    name = (result.meta.long_name or result.meta.short_name or ticker)[:200]
    traded = wanted.check(bars, SOURCE.name)
    if adjusted := Prices(traded.bars, factors=factors).adjusted():
        return History(name, [*filter(Bar.fault, bars), *adjusted.bars], "dividends_and_splits")
    return History(name, bars, "splits")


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
