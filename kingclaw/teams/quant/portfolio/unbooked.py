"""Splits and dividends that the ledger seems to lack. Until he books one, it looks like a loss or a gain."""

from collections.abc import Iterator, Mapping
from datetime import date, timedelta
from decimal import Decimal
from itertools import pairwise
from math import prod

from kingclaw.lib.words import Words
from kingclaw.teams.quant.market.instruments import resolve
from kingclaw.teams.quant.market.limits import limit_of
from kingclaw.teams.quant.portfolio.events import PAID_WITHIN, ZERO, Dividend
from kingclaw.teams.quant.portfolio.holdings import Accounts
from kingclaw.teams.quant.portfolio.quotes import Quote
from kingclaw.teams.quant.portfolio.state import Portfolio
from kingclaw.teams.quant.portfolio.valuation import day_of
from kingclaw.teams.quant.portfolio.wording import price_text
from proto.base import Record

_LONGEST_HALT = timedelta(30)
_MOST_SESSIONS = 3  # a longer gap is a halt, as before a split or a reduction of capital
_FAR = Decimal("1.6")  # where there is no daily limit
_REMEMBERED = timedelta(90)  # or a real crash would be doubted for ever


class Jump(Record, frozen=True, tag="jump"):
    """From one close to the next price, by more than trading and the booked entries explain."""

    symbol: str
    day: date
    before: Decimal
    after: Decimal


def jumps(portfolio: Portfolio, quotes: Mapping[str, Quote]) -> Iterator[Jump]:
    for symbol in (each for each in portfolio.holdings if resolve(each).market != "crypto"):
        quoted = {day_of(quote): quote.price} if (quote := quotes.get(symbol)) else {}
        prices = {**quoted, **portfolio.closes.get(symbol, {})}
        days, splits = sorted(prices), [each for each in portfolio.accounts.splits if each[0] == symbol]
        for last, day in pairwise(days):
            if day - last > _LONGEST_HALT or days[-1] - day > _REMEMBERED:
                continue
            after = prices[day] * prod(ratio for _, on, ratio in splits if last < on <= day)
            if _is_trading(symbol, last, prices[last], day, after):
                continue
            if shares := abs(shares_before(portfolio, symbol, day)):
                paid = dividends_for(portfolio, symbol, day) / shares
                if not _is_trading(symbol, last, max(prices[last] - paid, Decimal("0.01")), day, after):
                    yield Jump(symbol, day, prices[last], prices[day])


def _is_trading(symbol: str, last: date, before: Decimal, day: date, after: Decimal) -> bool:
    if not ((limit := limit_of(symbol)) and limit.binds):
        return before / _FAR < after < before * _FAR
    weekdays = sum((day - timedelta(back)).weekday() < 5 for back in range((day - last).days))
    sessions = min(max(weekdays, 1), _MOST_SESSIONS)
    return limit.allows(float(before), float(after), day, exact=False, sessions=sessions)


def shares_before(portfolio: Portfolio, symbol: str, day: date) -> Decimal:
    return Accounts(entry for entry in portfolio.in_force if entry.day < day).shares(symbol)


def dividends_for(portfolio: Portfolio, symbol: str, ex_day: date) -> Decimal:
    """The cash that he has booked, on that day or when it was paid."""
    own = (entry for entry in portfolio.in_force if isinstance(entry, Dividend) and entry.symbol == symbol)
    return sum((each.amount for each in own if ex_day <= each.day <= ex_day + PAID_WITHIN), ZERO)


def describe(jump: Jump, words: Words) -> str:
    prices = {"before": price_text(jump.before), "after": price_text(jump.after)}
    return words("holdings.jump", symbol=jump.symbol, day=jump.day, **prices)
