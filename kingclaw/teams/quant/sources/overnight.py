"""The last US session that had closed by the as-of time."""

import asyncio
import math
from datetime import date

import msgspec

from kingclaw.lib.web.inquiry import Inquiry
from kingclaw.lib.web.throttle import SourceError
from kingclaw.teams.quant.market.bars import Bar
from kingclaw.teams.quant.market.instruments import resolve
from kingclaw.teams.quant.market.prices import read_prices
from kingclaw.teams.quant.sources.prices import fetch_prices, yahoo

NAMES = {
    "^GSPC": "S&P 500",
    "^IXIC": "Nasdaq Composite",
    "^DJI": "Dow Jones Industrial Average",
    "^SOX": "Philadelphia Semiconductor Index",
    "TSM": "TSMC ADR",
}


class Close(msgspec.Struct, frozen=True):
    """Changes are fractions. `date` is the session's, in New York."""

    symbol: str
    name: str
    source: str
    date: date
    close: float
    change: float
    change_5_days: float


async def closes(inquiry: Inquiry) -> list[Close]:
    first, *others = NAMES
    source = yahoo.SOURCE.name
    # If it lacks the S&P 500 it is down, and need not be asked four more times.
    if not (lead := await inquiry.attempt(source, "US markets", _close(inquiry, first))):
        return []
    rest = await asyncio.gather(*(inquiry.attempt(source, NAMES[s], _close(inquiry, s)) for s in others))
    return [lead, *filter(None, rest)]


async def _close(inquiry: Inquiry, symbol: str) -> Close:
    instrument = resolve(symbol)
    # New York closes after midnight in Taipei, so its session of the as-of date is still to come.
    day = instrument.last_closed_day(inquiry.until)
    fetched = await fetch_prices(instrument, day, inquiry.throttle, inquiry.settings)
    prices = await asyncio.to_thread(read_prices, fetched.csv, symbol)
    if len(bars := prices.bars) < 6:
        raise SourceError(f"{fetched.source} has only {len(bars)} bars")
    name, last = NAMES[symbol], bars[-1]
    for blank in prices.dropped_days:
        if blank > bars[-6].day:
            inquiry.lacks(fetched.source, f"no finished bar of {name} for {blank}; its figures skip that day")
    if any(note.kind == "close_disputed" for note in fetched.notes):
        inquiry.lacks(fetched.source, f"no sure close of {name} for {last.day}: its quote and its bar differ")

    def change(since: Bar) -> float:
        splits = (each.factor for each in fetched.actions if each.kind == "split" and each.day > since.day)
        return round(last.close / (since.close * math.prod(splits)) - 1, 4)

    changes = change(bars[-2]), change(bars[-6])
    return Close(symbol, name, fetched.source, last.day, round(last.close, 2), *changes)
