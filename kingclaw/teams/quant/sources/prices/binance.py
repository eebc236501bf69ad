"""Binance's spot candles, from its host for public market data."""

from datetime import UTC, datetime, timedelta
from typing import Annotated

import msgspec

from kingclaw.teams.quant.market.bars import Bar
from kingclaw.teams.quant.sources.prices.history import History, Wanted, confirm, midnight
from kingclaw.teams.quant.sources.prices.sources import Source, Wire

_PAGE = 1000


class _Pair(msgspec.Struct, rename="camel"):
    base_asset: str
    quote_asset: str


class _Info(msgspec.Struct):
    symbols: Annotated[list[_Pair], msgspec.Meta(min_length=1)]


class _Candle(msgspec.Struct, array_like=True):
    milliseconds: Annotated[int, msgspec.Meta(ge=0, lt=2**43)]
    open: float
    high: float
    low: float
    close: float
    volume: float


async def _read(wire: Wire, wanted: Wanted) -> History:
    symbol = wanted.instrument.symbol.replace("-", "")
    pair = (await wire.get("/api/v3/exchangeInfo", _Info, symbol=symbol)).symbols[0]
    confirm(SOURCE.name, pair=(f"{pair.base_asset}-{pair.quote_asset}", wanted.instrument.symbol))
    bars: list[Bar] = []
    start = wanted.start
    while start <= wanted.end:
        page = await wire.get(
            "/api/v3/klines",
            list[_Candle],
            symbol=symbol,
            interval="1d",
            startTime=max(midnight(start), 0) * 1000,
            endTime=max(midnight(wanted.end), 0) * 1000,
            limit=_PAGE,
        )
        for candle in page:
            day = datetime.fromtimestamp(candle.milliseconds / 1000, UTC).date()
            bars.append(Bar(day.isoformat(), *msgspec.structs.astuple(candle)[1:]))
        if len(page) < _PAGE:
            break
        start = max(bars[-1].day + timedelta(1), start + timedelta(_PAGE))
    return History(f"{pair.base_asset}/{pair.quote_asset}", bars, actions_known=True)


SOURCE = Source("Binance", "data-api.binance.vision", 0.2, _read)
