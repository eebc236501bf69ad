"""What the portfolio is worth at given quotes. Pure."""

from collections.abc import Mapping
from datetime import date, datetime
from decimal import Decimal
from math import prod
from typing import Literal
from zoneinfo import ZoneInfo

import msgspec

from kingclaw.teams.quant.market.instruments import resolve
from kingclaw.teams.quant.portfolio.events import BASE, ZERO
from kingclaw.teams.quant.portfolio.holdings import Holding
from kingclaw.teams.quant.portfolio.performance import Performance, implied_prices, measure
from kingclaw.teams.quant.portfolio.quotes import Quote, is_current
from kingclaw.teams.quant.portfolio.rates import rate_symbol
from kingclaw.teams.quant.portfolio.state import Portfolio

_ONE = Decimal(1)


class Price(msgspec.Struct, frozen=True):
    """The last that is known. `booked` is one that comes from an entry, for want of a later quote."""

    amount: Decimal
    day: date
    state: Literal["current", "stale", "booked"]


class Position(msgspec.Struct, frozen=True):
    """`value` is in the base currency, negative for a short, and 0 if no rate is known.

    `weight` is its share of the whole, or None if the whole is not above 0.
    """

    holding: Holding
    price: Price
    value: Decimal
    weight: Decimal | None

    @property
    def unrealised(self) -> Decimal:
        """In its own currency, before the costs of closing."""
        return self.holding.shares * self.price.amount - self.holding.cost


class Valuation(msgspec.Struct, frozen=True):
    """Amounts are in the base currency. `exposure` adds longs and shorts up, and is an amount too.

    A currency whose rate is None is left out of them all.
    """

    value: Decimal
    cash: Decimal
    exposure: Decimal
    realised: Decimal
    unrealised: Decimal
    positions: Mapping[str, Position]
    rates: Mapping[str, Price | None]
    performance: Performance

    @property
    def drawdown(self) -> Decimal:
        return self.performance.drawdown

    @property
    def missing_rates(self) -> list[str]:
        return [currency for currency, rate in self.rates.items() if rate is None]


def quoted_symbols(portfolio: Portfolio) -> list[str]:
    """The quotes that `value` can use: the holdings', and the rates."""
    return [*portfolio.holdings, *dict.fromkeys(map(rate_symbol, _foreign(portfolio)))]


def day_of(quote: Quote) -> date:
    return quote.at.astimezone(ZoneInfo(resolve(quote.symbol).timezone)).date()


def value(portfolio: Portfolio, quotes: Mapping[str, Quote], now: datetime) -> Valuation:
    rates = {currency: rate_of(portfolio, currency, quotes, now) for currency in _foreign(portfolio)}
    prices = {symbol: _price_of(portfolio, held, quotes, now) for symbol, held in portfolio.holdings.items()}

    def in_base(amount: Decimal, currency: str) -> Decimal:
        if currency == BASE:
            return amount
        return amount * rate.amount if (rate := rates.get(currency)) else ZERO

    def total(amounts: Mapping[str, Decimal]) -> Decimal:
        return sum((in_base(amount, currency) for currency, amount in amounts.items()), ZERO)

    values = {
        symbol: in_base(held.shares * prices[symbol].amount, held.currency)
        for symbol, held in portfolio.holdings.items()
    }
    cash = total(portfolio.cash)
    whole = cash + sum(values.values())
    positions = {
        symbol: Position(
            portfolio.holdings[symbol], prices[symbol], each, each / whole if whole > 0 else None
        )
        for symbol, each in sorted(values.items(), key=lambda item: -abs(item[1]))
    }
    known = prices | {rate_symbol(currency): rate for currency, rate in rates.items() if rate}
    return Valuation(
        value=whole,
        cash=cash,
        exposure=sum(map(abs, values.values()), ZERO),
        realised=total(portfolio.accounts.realised),
        unrealised=sum(
            (in_base(each.unrealised, each.holding.currency) for each in positions.values()), ZERO
        ),
        positions=positions,
        rates=rates,
        performance=measure(
            portfolio, {symbol: price.amount for symbol, price in known.items() if price.state != "booked"}
        ),
    )


def rate_of(portfolio: Portfolio, currency: str, quotes: Mapping[str, Quote], now: datetime) -> Price | None:
    """What one unit is worth in the base currency: by a quote, or else by his last exchange."""
    if currency == BASE:
        return Price(_ONE, now.date(), "current")
    symbol = rate_symbol(currency)
    booked = [
        Price(rate, entry.day, "booked")
        for entry in portfolio.in_force
        if (rate := implied_prices(entry).get(symbol))
    ]
    return _latest([*booked[-1:], *_market_prices(portfolio, symbol, quotes, now)])


def _price_of(portfolio: Portfolio, held: Holding, quotes: Mapping[str, Quote], now: datetime) -> Price:
    booked = Price(held.last_price, held.priced_on, "booked")
    return _latest([booked, *_market_prices(portfolio, held.symbol, quotes, now)]) or booked


def _latest(prices: list[Price]) -> Price | None:
    return max(reversed(prices), key=lambda price: (price.state == "current", price.day), default=None)


def _market_prices(
    portfolio: Portfolio, symbol: str, quotes: Mapping[str, Quote], now: datetime
) -> list[Price]:
    """The last recorded close and the quote, each for a share as it is after any later split."""
    prices = []
    if closes := portfolio.closes.get(symbol):
        prices.append(Price(closes[max(closes)], max(closes), "stale"))
    if quote := quotes.get(symbol):
        prices.append(Price(quote.price, day_of(quote), "current" if is_current(quote, now) else "stale"))
    splits = [(day, ratio) for name, day, ratio in portfolio.accounts.splits if name == symbol]
    return [
        Price(each.amount / prod(ratio for day, ratio in splits if day > each.day), each.day, each.state)
        for each in prices
    ]


def _foreign(portfolio: Portfolio) -> list[str]:
    amounts = [*portfolio.cash.items(), *portfolio.accounts.realised.items()]
    used = {currency for currency, amount in amounts if amount}
    return sorted((used | {held.currency for held in portfolio.holdings.values()}) - {BASE})
