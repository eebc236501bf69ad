"""Daily prices by symbol."""

import asyncio
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from functools import partial
from typing import Literal

import msgspec

from kingclaw.errors import BadInput
from kingclaw.lib.web.throttle import SourceError, Throttle
from kingclaw.sdk import Settings
from kingclaw.teams.quant.market.actions import Action
from kingclaw.teams.quant.market.calendars import CALENDARS
from kingclaw.teams.quant.market.instruments import Instrument
from kingclaw.teams.quant.sources.prices import binance, coinbase, tpex, yahoo
from kingclaw.teams.quant.sources.prices.history import (
    History,
    SourceNote,
    Wanted,
    WrongInstrument,
    adjusted_closes,
    to_csv,
)
from kingclaw.teams.quant.sources.prices.holidays import taiwan_calendar
from kingclaw.teams.quant.sources.prices.official import board_of, verify
from kingclaw.teams.quant.sources.prices.sources import Source, Wire

__all__ = ["Fetched", "fetch_prices"]

YEARS = 20
DEADLINE_SECONDS = 110.0  # a tool call has 120
_CHECKS_SHARE = 0.9  # of the deadline: by then what is optional gives way
_FALLBACK_SECONDS = 60.0  # what waiting for one source must leave for the next
_CACHE_SECONDS = 12 * 3600
# Asking again would change none of these. With any other note, a reply is not kept.
_SETTLED = {"close_corrected", "bar_from_exchange", "rescaled", "closes_differ"}


class Fetched(msgspec.Struct, frozen=True):
    """Prices and volume in `csv` are as they traded. `adjusted` is what its Adj Close, if any, claims."""

    csv: bytes
    name: str
    source: str
    adjusted: Literal["dividends_and_splits", "splits", "none"]
    actions: tuple[Action, ...] = ()
    actions_known: bool = False  # a source answered, so an empty list means that there were none
    notes: tuple[SourceNote, ...] = ()


class _Outcome(msgspec.Struct, frozen=True):
    fetched: Fetched
    is_final: bool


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
    now = asyncio.get_running_loop().time()
    wire = Wire(sources[0], throttle, settings, now + DEADLINE_SECONDS * _CHECKS_SHARE)
    failures = []
    for source in sources:
        wire = replace(wire, source=source)
        ask = partial(_ask, wire, wanted, closed, 0 if source is sources[-1] else _FALLBACK_SECONDS)
        try:
            async with asyncio.timeout_at(now + DEADLINE_SECONDS):
                key = f"{instrument.symbol} {end}"
                return (await wire.cached(key, _CACHE_SECONDS, _Outcome, ask, lambda o: o.is_final)).fetched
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
    if instrument.symbol == tpex.INDEX:  # Yahoo no longer carries it
        return [tpex.SOURCE]
    return [yahoo.SOURCE, board_of(instrument).source] if instrument.market == "taiwan" else [yahoo.SOURCE]


async def _ask(wire: Wire, wanted: Wanted, closed: date, spare_seconds: float) -> _Outcome:
    source = wire.source.name
    history = await wire.source.read(replace(wire, deadline=wire.deadline - spare_seconds), wanted)
    if wanted.instrument.market == "taiwan":
        history, wanted = await _with_holidays(wire, history, wanted)
        wanted.check(history, source)
        history = await verify(wire, history, wanted, closed)
    prices = wanted.check(history, source)
    first, last = prices.bars[0].day, prices.bars[-1].day
    notes = (*history.notes, *_lateness(last, prices.dropped_days, wanted))
    adjusted = adjusted_closes(prices.bars, history)
    fetched = Fetched(
        to_csv(prices, adjusted),
        history.name,
        source,
        "dividends_and_splits" if adjusted else "none",
        tuple(action for action in history.actions if first < action.day <= last),
        history.actions_known,
        notes,
    )
    is_early = last < wanted.last_day == wanted.calendar.trading_day(closed)
    return _Outcome(fetched, not is_early and all(note.kind in _SETTLED for note in notes))


async def _with_holidays(wire: Wire, history: History, wanted: Wanted) -> tuple[History, Wanted]:
    """The list is needed only if the last weekday shows no trading. Yahoo invents bars for some holidays."""
    bars = wanted.within(history.traded())
    if not bars or (bars[-1].day >= wanted.last_day and bars[-1].volume):
        return history, wanted
    calendar = await taiwan_calendar(wire, wanted.end)
    holidays = calendar.holidays or ()
    rows = [bar for bar in history.bars if bar.day not in holidays or bar.volume or bar.high > bar.low]
    return msgspec.structs.replace(history, bars=rows), msgspec.structs.replace(wanted, calendar=calendar)


def _lateness(last: date, dropped: tuple[date, ...], wanted: Wanted) -> list[SourceNote]:
    """Where holidays are not listed, only a row without prices shows that a day was none."""
    calendar, values = wanted.calendar, {"last": last.isoformat()}
    if last >= wanted.last_day:
        return []
    if calendar.holidays is not None or calendar.weekends:
        return [SourceNote("bar_missing", wanted.last_day, {**values}, warns=True)]
    if dropped and dropped[-1] > last:
        return [SourceNote("bar_missing", dropped[-1], {**values}, warns=True)]
    if wanted.instrument.market == "taiwan":
        return [SourceNote("holidays_unknown", wanted.last_day, {**values})]
    return []
