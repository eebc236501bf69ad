"""Which of his shares belong to a symbol's live strategy. It never sells those that he bought by himself."""

from datetime import date
from decimal import Decimal
from typing import NamedTuple

from msgspec.structs import replace

from kingclaw.teams.quant.portfolio.events import ZERO, Fill, Split, StockDividend
from kingclaw.teams.quant.portfolio.holdings import Accounts
from kingclaw.teams.quant.portfolio.state import Portfolio
from kingclaw.teams.quant.portfolio.tickets.events import OrderTicket


class LivePosition(NamedTuple):
    shares: Decimal
    cost: Decimal
    realised: Decimal
    left_on: date  # when some were last closed with no ticket, by his hand or his broker's stop

    def profit(self, price: Decimal) -> Decimal:
        """With costs, and without dividends."""
        return self.realised + self.shares * price - self.cost


def live_position(portfolio: Portfolio, symbol: str, since: date = date.min) -> LivePosition:
    """What the symbol's tickets have left. `realised` counts from `since`."""
    whole, own, earlier, left_on = Accounts(), Accounts(), ZERO, date.min
    for entry in portfolio.in_force:
        if getattr(entry, "symbol", None) != symbol:
            continue
        before = whole.shares(symbol)
        if isinstance(entry, Fill) and (part := _own_part(entry, whole, own)):
            own.apply(part)
            left_on = left_on if part.ticket else part.day
        whole.apply(entry)
        if isinstance(entry, Split | StockDividend) and before:
            own.apply(Split(id="", day=entry.day, symbol=symbol, new=whole.shares(symbol), old=before))
        if entry.day < since:
            earlier = sum(own.realised.values(), ZERO)
    held = own.holdings.get(symbol)
    realised = sum(own.realised.values(), ZERO) - earlier
    shares, cost = (held.shares, held.cost) if held else (ZERO, ZERO)
    return LivePosition(shares, cost, realised, left_on)


def is_outdated(portfolio: Portfolio, order: OrderTicket) -> bool:
    """Whether the shares have changed other than by this ticket, as when a stop filled at the broker."""
    expected = order.held + order.sign * portfolio.filled(order.id)
    return live_position(portfolio, order.symbol).shares != expected


def is_overtaken(portfolio: Portfolio, order: OrderTicket, shares: Decimal) -> bool:
    """Whether an exit of this many shares is of more than the strategy has left."""
    return order.reduces and shares > -order.sign * live_position(portfolio, order.symbol).shares


def _own_part(fill: Fill, whole: Accounts, own: Accounts) -> Fill | None:
    """A sale with no ticket is of his other shares first, unless it looks like the strategy's exit."""
    if fill.ticket:
        return fill
    held = own.shares(fill.symbol)
    if held * fill.change >= 0:
        return None
    holding = whole.holdings.get(fill.symbol)
    is_stopped = holding is not None and holding.stop is not None and (fill.price - holding.stop) * held <= 0
    others = max((whole.shares(fill.symbol) - held) * (1 if held > 0 else -1), ZERO)
    shares = min(abs(held), fill.shares if is_stopped or fill.shares == abs(held) else fill.shares - others)
    if shares <= 0:
        return None
    part = shares / fill.shares
    return replace(fill, shares=shares, fee=(fill.fee or ZERO) * part, tax=(fill.tax or ZERO) * part)
