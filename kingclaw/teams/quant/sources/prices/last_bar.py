"""Yahoo's newest bar is often blank or a placeholder for hours, while its latest quote is right."""

import math
from datetime import datetime, timedelta
from typing import NamedTuple

from kingclaw.teams.quant.market.bars import Bar
from kingclaw.teams.quant.sources.prices.history import History, SourceNote, Wanted, no_prices

_ROUNDING = 5e-4  # the quote has fewer decimals than the bar
_LAST_TRADE = timedelta(minutes=10)  # a thin share's may come a little before the bell


class Quote(NamedTuple):
    """The last trade, on the market's clock, and its day so far. What is unknown is 0."""

    at: datetime
    price: float
    high: float
    low: float
    volume: float


def settle(history: History, quote: Quote | None, wanted: Wanted) -> History:
    """With the newest bar made good from the quote, or else left out if it cannot be a finished day's."""
    if quote and quote.at.date() <= wanted.end:
        history = _by_quote(history, quote, wanted)
    bars = wanted.within(history.traded())
    if len(bars) < 2 or wanted.instrument.is_index:
        return history
    is_placeholder = bars[-1].volume == 0 and bars[-2].volume > 0
    is_quoted = quote is not None and quote.at.date() == bars[-1].day
    return history.with_bar(no_prices(bars[-1].day)) if is_placeholder and not is_quoted else history


def _by_quote(history: History, quote: Quote, wanted: Wanted) -> History:
    day = quote.at.date()
    rows = [bar for bar in history.bars if bar.day == day]
    bar = next((row for row in reversed(rows) if not row.fault()), None)
    if (quote.at + _LAST_TRADE).time() < wanted.calendar.closing_time(day):
        return history.with_bar(no_prices(day)) if rows else history
    if bar and math.isclose(bar.close, quote.price, rel_tol=_ROUNDING):
        if bar.volume or not quote.volume:
            return history
    elif bar and bar.volume:
        values: dict[str, str | float] = {"close": bar.close, "quote": quote.price}
        return history.noting(SourceNote("close_disputed", day, values, warns=True))
    return _rebuilt(history, rows[-1] if rows else no_prices(day), quote)


def _rebuilt(history: History, row: Bar, quote: Quote) -> History:
    is_flat = row.high == row.low and not row.volume and row.close != quote.price
    if is_flat:  # a copy of some other close, which says nothing of this day
        row = no_prices(row.day)
    high = max(quote.high or row.high, quote.price)
    low = min(quote.low or row.low or quote.price, quote.price)
    has_open = low * (1 - _ROUNDING) <= row.open <= high * (1 + _ROUNDING)
    bar = Bar(
        row.time, row.open if has_open else quote.price, high, low, quote.price, quote.volume or row.volume
    )
    kind = "close_from_quote" if has_open else "bar_from_quote"
    return history.with_bar(bar).noting(SourceNote(kind, row.day, {"close": bar.close}, warns=not has_open))
