"""Short ways to write a ledger's entries."""

from datetime import UTC, date, datetime, time
from decimal import Decimal

from kingclaw.teams.quant.portfolio import events
from kingclaw.teams.quant.portfolio.ledger import book, new_id
from kingclaw.teams.quant.portfolio.quotes import Quote
from kingclaw.teams.quant.portfolio.state import Portfolio
from tests.support.company import default_company

WORDS = default_company().words
TODAY = date(2024, 6, 28)  # a Friday
TSMC = "2330.TW"
_NUMBERS = ("amount", "received", "shares", "price", "fee", "tax", "cost", "new", "old")


def june(day):
    return date(2024, 6, day)


def entry(kind, day=TODAY, **fields):
    numbers = {name: Decimal(str(fields[name])) for name in _NUMBERS if fields.get(name) is not None}
    return kind(**{"id": new_id(), "day": june(day) if isinstance(day, int) else day, **fields, **numbers})


def cash(amount, day=3, **fields):
    return entry(events.Balance, day, amount=amount, **fields)


def buy(shares, price, day=TODAY, symbol=TSMC, **fields):
    return entry(events.Fill, day, symbol=symbol, side="buy", shares=shares, price=price, **fields)


def sell(shares, price, day=TODAY, symbol=TSMC, **fields):
    return entry(events.Fill, day, symbol=symbol, side="sell", shares=shares, price=price, **fields)


def booked(*entries, onto=None):
    return book(onto or Portfolio(), entries, TODAY, WORDS).portfolio


def closing_quote(price, day=TODAY, symbol=TSMC):
    return {symbol: Quote(symbol, Decimal(str(price)), datetime.combine(day, time(5, 30), UTC), "TWSE")}
