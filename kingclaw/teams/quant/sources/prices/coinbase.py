"""Coinbase Exchange's candles, for coins priced in ordinary money."""

from datetime import UTC, datetime, timedelta
from typing import Annotated

import msgspec

from kingclaw.teams.quant.market.bars import Bar
from kingclaw.teams.quant.sources.prices.history import History, Wanted, confirm
from kingclaw.teams.quant.sources.prices.sources import Source, Wire

CURRENCIES = ("USD", "EUR", "GBP")
_PAGE = 300


class _Product(msgspec.Struct):
    base_currency: str
    quote_currency: str


class _Candle(msgspec.Struct, array_like=True):
    seconds: Annotated[int, msgspec.Meta(ge=0, lt=2**33)]
    low: float
    high: float
    open: float
    close: float
    volume: float


async def _read(wire: Wire, wanted: Wanted) -> History:
    path = f"/products/{wanted.instrument.symbol}"
    pair = await wire.get(path, _Product)
    confirm(SOURCE.name, pair=(f"{pair.base_currency}-{pair.quote_currency}", wanted.instrument.symbol))
    bars: list[Bar] = []
    end = wanted.end
    while end >= wanted.start:
        start = end - timedelta(_PAGE - 1)
        page = await wire.get(
            f"{path}/candles",
            list[_Candle],
            granularity=86_400,
            start=f"{start}T00:00:00Z",
            end=f"{end}T00:00:00Z",
        )
        if not page:
            break
        for c in page:
            day = datetime.fromtimestamp(c.seconds, UTC).date()
            bars.append(Bar(day.isoformat(), c.open, c.high, c.low, c.close, c.volume))
        end = start - timedelta(1)
    return History(f"{pair.base_currency}/{pair.quote_currency}", bars, actions_known=True)


SOURCE = Source("Coinbase", "api.exchange.coinbase.com", 0.2, _read)
