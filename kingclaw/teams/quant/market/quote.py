"""A symbol's latest price, and whether it can still be relied on."""

from datetime import date, datetime, timedelta
from decimal import Decimal

from kingclaw.teams.quant.market.sessions import last_opened, market_of, session
from proto.base import Record

RECENT = timedelta(minutes=10)
RECENT_RATE = timedelta(days=1)
SETTLING = timedelta(minutes=5)  # Taiwan may put a closing auction off until 13:33


class Quote(Record, frozen=True):
    """As traded, and as it stood `at` that time. A close has the time of the bell.

    `low` and `high` are the day's so far. `holidays` are those nearby that Taiwan's exchange had listed.
    """

    symbol: str
    price: Decimal
    at: datetime
    source: str
    low: Decimal | None = None
    high: Decimal | None = None
    name: str = ""
    holidays: tuple[date, ...] = ()


def is_rate(symbol: str) -> bool:
    return symbol.endswith("=X")


def is_close(quote: Quote) -> bool:
    return quote.at >= last_opened(quote.symbol, quote.at, quote.holidays).closes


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
