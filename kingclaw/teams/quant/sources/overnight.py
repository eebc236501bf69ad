"""The last US session that had closed by the as-of time."""

import asyncio
from datetime import date

import msgspec

from kingclaw.lib.web.inquiry import Inquiry
from kingclaw.lib.web.throttle import SourceError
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
    bars = (await asyncio.to_thread(read_prices, fetched.csv, symbol)).bars
    if len(bars) < 6:
        raise SourceError(f"{fetched.source} has only {len(bars)} bars")
    last = bars[-1]
    changes = (round(last.close / bars[-1 - back].close - 1, 4) for back in (1, 5))
    return Close(symbol, NAMES[symbol], fetched.source, last.day, round(last.close, 2), *changes)
