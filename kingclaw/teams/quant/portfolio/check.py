"""Whether an order keeps his limits. Pure.

It assumes the worst of the open tickets: all that add to a position fill, and none that reduce it.
"""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from decimal import Decimal

from kingclaw.teams.quant.market.instruments import resolve
from kingclaw.teams.quant.portfolio.events import BASE, ZERO
from kingclaw.teams.quant.portfolio.limits import Breach, Limits, Order, Rule, Side
from kingclaw.teams.quant.portfolio.quotes import Quote, is_current
from kingclaw.teams.quant.portfolio.rates import rate_symbol
from kingclaw.teams.quant.portfolio.state import Portfolio
from kingclaw.teams.quant.portfolio.valuation import Valuation, quoted_symbols, rate_of, value

_SIGNS: dict[Side, int] = {"buy": 1, "sell": -1}


def check(portfolio: Portfolio, order: Order, quotes: Mapping[str, Quote], now: datetime) -> list[Breach]:
    """Empty if the order may go. One that only reduces a position always may."""
    orders = [*(each for each in portfolio.open_orders() if not order.id or each.id != order.id), order]
    if _shares_after(portfolio, orders, order.symbol, order.side) <= 0:
        return []
    limits, worth, breaches = portfolio.limits, value(portfolio, quotes, now), []
    if limits.no_shorts and order.side == "sell":
        breaches.append(Breach("no_shorts", order.symbol))
    if order.symbol not in quotes or not is_current(quotes[order.symbol], now):
        breaches.append(Breach("needs_price", order.symbol))
    if limits.risk_per_trade and _to_stop(order) is None:
        breaches.append(Breach("needs_stop", order.symbol, limit=limits.risk_per_trade))
    if worth.value <= 0 and not worth.missing_rates:
        return [*breaches, Breach("needs_equity")]
    breaches += over(limits, "max_drawdown", worth.drawdown)

    currencies = {each.symbol: _currency(portfolio, each.symbol) for each in orders}
    found = {symbol: rate_of(portfolio, currency, quotes, now) for symbol, currency in currencies.items()}
    unrated = [*worth.missing_rates, *(currencies[name] or name for name, rate in found.items() if not rate)]
    if unrated:
        is_measured = limits.max_position or limits.risk_per_trade or limits.max_exposure
        return [*breaches, Breach("needs_rate", unrated[0])] if is_measured or worth.value <= 0 else breaches
    rates = {symbol: rate.amount for symbol, rate in found.items() if rate}
    return [*breaches, *_too_large(portfolio, orders, worth, quotes, rates)]


def what_if(portfolio: Portfolio, order: Order, quotes: Mapping[str, Quote], now: datetime) -> list[Breach]:
    """As `check`, if the symbol traded at the order's price now."""
    supposed = {**quotes, order.symbol: Quote(order.symbol, order.price, now, "what-if")}
    return [each for each in check(portfolio, order, supposed, now) if each.rule != "needs_price"]


def quotes_needed(portfolio: Portfolio, order: Order) -> list[str]:
    """The symbols whose quotes `check` can use, rates included."""
    symbols = [each.symbol for each in [*portfolio.open_orders(), order]]
    foreign = {_currency(portfolio, symbol) for symbol in symbols} - {BASE, ""}
    return [*dict.fromkeys([*quoted_symbols(portfolio), *symbols, *map(rate_symbol, sorted(foreign))])]


def broken(portfolio: Portfolio, quotes: Mapping[str, Quote], now: datetime) -> list[Breach]:
    """The limits that his holdings break as they stand, since prices move and limits change."""
    return broken_at(portfolio, value(portfolio, quotes, now))


def broken_at(portfolio: Portfolio, worth: Valuation) -> list[Breach]:
    limits = portfolio.limits
    shorts = [symbol for symbol, held in portfolio.holdings.items() if held.shares < 0]
    breaches = [Breach("no_shorts", symbol) for symbol in shorts if limits.no_shorts]
    if worth.value > 0:
        for symbol, position in worth.positions.items():
            breaches += over(limits, "max_position", abs(position.value) / worth.value, symbol)
        breaches += over(limits, "max_exposure", worth.exposure / worth.value)
    return [*breaches, *over(limits, "max_drawdown", worth.drawdown)]


def _too_large(
    portfolio: Portfolio,
    orders: Sequence[Order],
    worth: Valuation,
    quotes: Mapping[str, Quote],
    rates: Mapping[str, Decimal],
) -> Iterator[Breach]:
    """The last of `orders` is the one that is checked."""
    limits, order = portfolio.limits, orders[-1]

    def size(symbol: str, side: Side) -> Decimal:
        """Of the position on that side. New shares count at the higher of their price and the quote."""
        held = worth.positions[symbol].value * _SIGNS[side] if symbol in worth.positions else ZERO
        quoted = quotes[symbol].price if symbol in quotes else ZERO
        added = _added(portfolio, orders, symbol, side)
        return max(held, ZERO) + sum(
            shares * max(each.price, quoted) * rates[symbol] for each, shares in added
        )

    position = size(order.symbol, order.side)
    yield from over(limits, "max_position", position / worth.value, order.symbol)

    # One trade may be split over several tickets. One without a stop can lose all that it puts in.
    if _to_stop(order) is not None:
        added = _added(portfolio, orders, order.symbol, order.side)
        risk = sum(shares * (_to_stop(each) or each.price) for each, shares in added) * rates[order.symbol]
        yield from over(limits, "risk_per_trade", risk / worth.value, order.symbol)

    symbols = {*worth.positions, *(each.symbol for each in orders)}
    exposure = sum(max(size(symbol, side) for side in _SIGNS) for symbol in symbols)
    yield from over(limits, "max_exposure", exposure / worth.value)


def _on_side(orders: Sequence[Order], symbol: str, side: Side) -> list[Order]:
    return [each for each in orders if (each.symbol, each.side) == (symbol, side)]


def _shares_after(portfolio: Portfolio, orders: Sequence[Order], symbol: str, side: Side) -> Decimal:
    """How far past zero the orders of one side would take the holding."""
    return portfolio.shares(symbol) * _SIGNS[side] + sum(o.shares for o in _on_side(orders, symbol, side))


def _added(
    portfolio: Portfolio, orders: Sequence[Order], symbol: str, side: Side
) -> Iterator[tuple[Order, Decimal]]:
    """Each order of one side, with those of its shares that are left once the opposite holding is closed."""
    to_close = max(-portfolio.shares(symbol) * _SIGNS[side], ZERO)
    for each in _on_side(orders, symbol, side):
        closing = min(to_close, each.shares)
        to_close -= closing
        yield each, each.shares - closing


def _to_stop(order: Order) -> Decimal | None:
    """What one share loses at its stop. None without a stop on the losing side."""
    loss = (order.price - order.stop) * _SIGNS[order.side] if order.stop else ZERO
    return loss if loss > 0 else None


def _currency(portfolio: Portfolio, symbol: str) -> str:
    return held.currency if (held := portfolio.holdings.get(symbol)) else resolve(symbol).currency


def over(limits: Limits, rule: Rule, measured: Decimal, symbol: str = "") -> list[Breach]:
    limit = getattr(limits, rule)
    return [Breach(rule, symbol, measured, limit)] if limit is not None and measured > limit else []
