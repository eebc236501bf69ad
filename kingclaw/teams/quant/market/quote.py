"""A symbol's latest price, and whether it can still be relied on."""

from datetime import date, datetime, timedelta
from decimal import Decimal

from msgspec.structs import replace

from kingclaw.teams.quant.market.sessions import last_opened, market_of, session
from proto.base import Record

RECENT = timedelta(minutes=10)
RECENT_RATE = timedelta(days=1)
SETTLING = timedelta(minutes=5)  # Taiwan may put a closing auction off until 13:33


class Quote(Record, frozen=True):
    """As traded, and as it stood `at` that time. A close has the time of the bell.

    `low` and `high` are the day's so far, and each was traded later than its `_after`.
    `holidays` are those nearby that Taiwan's exchange had listed.
    """

    symbol: str
    price: Decimal
    at: datetime
    source: str
    low: Decimal | None = None
    high: Decimal | None = None
    name: str = ""
    holidays: tuple[date, ...] = ()
    low_after: datetime | None = None
    high_after: datetime | None = None


def is_rate(symbol: str) -> bool:
    return symbol.endswith("=X")


def is_close(quote: Quote) -> bool:
    return quote.at >= last_opened(quote.symbol, quote.at, quote.holidays).closes


def following(quote: Quote, known: Quote | None) -> Quote:
    """With what the quote before it shows of when its low and high were traded."""
    opens = last_opened(quote.symbol, quote.at, quote.holidays).opens
    if known is None or not (opens <= known.at <= quote.at and known.low and known.high):
        return replace(quote, low_after=opens, high_after=opens)
    low_after = known.at if quote.low and quote.low < known.low else known.low_after
    high_after = known.at if quote.high and quote.high > known.high else known.high_after
    return replace(quote, low_after=low_after, high_after=high_after)


def is_current(quote: Quote, now: datetime) -> bool:
    """The latest close while its market is shut, and recent while it is open."""
    if is_rate(quote.symbol):
        return is_within(quote, RECENT_RATE, now)
    last = last_opened(quote.symbol, now, quote.holidays)
    if market_of(quote.symbol) != "other" and now >= last.closes + SETTLING:
        return quote.at >= last.closes
    return is_within(quote, RECENT, now)


def is_within(quote: Quote, age: timedelta, now: datetime) -> bool:
    """Only the time in which its market was open counts. One that a wrong clock dated ahead never is."""
    if quote.at > now + RECENT:
        return False
    moment = quote.at
    while age >= timedelta(0) and (each := session(quote.symbol, moment, quote.holidays)).opens < now:
        age -= min(each.closes, now) - max(each.opens, moment)
        moment = each.closes
    return age >= timedelta(0)
