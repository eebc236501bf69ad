"""Daily prices by symbol."""

import asyncio
from datetime import UTC, date, datetime, timedelta
from typing import Literal

import msgspec

from kingclaw.errors import BadInput
from kingclaw.lib.web.throttle import SourceError, Throttle
from kingclaw.sdk import Settings
from kingclaw.teams.quant.market.actions import Action
from kingclaw.teams.quant.market.calendars import CALENDARS
from kingclaw.teams.quant.market.instruments import Instrument
from kingclaw.teams.quant.sources.prices import binance, coinbase, twse, yahoo
from kingclaw.teams.quant.sources.prices.history import (
    SourceNote,
    Wanted,
    WrongInstrument,
    adjusted_closes,
    to_csv,
)
from kingclaw.teams.quant.sources.prices.sources import Source, Wire

__all__ = ["Fetched", "fetch_prices"]

YEARS = 20
DEADLINE_SECONDS = 110.0  # a tool call has 120
_CACHE_SECONDS = 12 * 3600


class Fetched(msgspec.Struct, frozen=True):
    """Prices and volume in `csv` are as they traded. `adjusted` is what its Adj Close, if any, claims."""

    csv: bytes
    name: str
    source: str
    adjusted: Literal["dividends_and_splits", "splits", "none"]
    actions: tuple[Action, ...] = ()
    actions_known: bool = False  # a source answered, so an empty list means that there were none
    notes: tuple[SourceNote, ...] = ()


class _Early(Exception):
    """A usable reply that is kept out of the cache, since the newest bar may be about to appear."""


async def fetch_prices(
    instrument: Instrument, as_of: date | None, throttle: Throttle, settings: Settings
) -> Fetched:
    """Finished daily bars through `as_of`. A SourceError says what each source did wrong."""
    sources = _sources(instrument)
    closed = instrument.last_closed_day(datetime.now(UTC))
    end = min(as_of or closed, closed)
    if end.year < 1900:
        raise BadInput(f"no source has prices as of {end}")
    wanted = Wanted(instrument, end - timedelta(YEARS * 365.25), end, CALENDARS[instrument.market])
    deadline = asyncio.get_running_loop().time() + DEADLINE_SECONDS
    failures = []
    for source in sources:
        try:
            async with asyncio.timeout_at(deadline):
                return await _fetch(Wire(source, throttle, settings), wanted, closed)
        except TimeoutError:
            failures.append(f"{source.name} did not finish in time; try again")
            break
        except SourceError as error:
            failures.append(str(error))
            if isinstance(error, WrongInstrument):
                break
    raise SourceError(f"no prices for {instrument.symbol}: {'; '.join(failures)}")


def _sources(instrument: Instrument) -> list[Source]:
    if not instrument.currency:
        raise SourceError(
            f"no source is known for {instrument.symbol}; give a price file, "
            "or a symbol like 2330.TW, AAPL or BTC-USD"
        )
    if instrument.market == "crypto":
        return [coinbase.SOURCE if instrument.currency in coinbase.CURRENCIES else binance.SOURCE]
    return [yahoo.SOURCE, twse.SOURCE] if instrument.symbol.endswith(".TW") else [yahoo.SOURCE]


async def _fetch(wire: Wire, wanted: Wanted, closed: date) -> Fetched:
    async def ask() -> bytes:
        history = await wire.source.read(wire, wanted)
        prices = wanted.check(history, wire.source.name)
        adjusted = adjusted_closes(prices.bars, history)
        first, last = prices.bars[0].day, prices.bars[-1].day
        fetched = Fetched(
            to_csv(prices, adjusted),
            history.name,
            wire.source.name,
            "dividends_and_splits" if adjusted else "none",
            tuple(action for action in history.actions if first < action.day <= last),
            history.actions_known,
            history.notes,
        )
        packed = msgspec.msgpack.encode(fetched)
        if prices.bars[-1].day < closed == CALENDARS[wanted.instrument.market].trading_day(wanted.end):
            raise _Early(packed)
        return packed

    try:
        packed = await wire.cached(f"{wanted.instrument.symbol} as traded {wanted.end}", _CACHE_SECONDS, ask)
    except _Early as early:
        (packed,) = early.args
    return msgspec.msgpack.decode(packed, type=Fetched)
