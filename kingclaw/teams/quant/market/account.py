"""Turning orders into fills and equity."""

import math
from collections.abc import Mapping, Sequence
from typing import Literal

import msgspec

from kingclaw.errors import BadInput
from kingclaw.teams.quant.market.bars import Bar
from kingclaw.teams.quant.market.costs import Costs
from kingclaw.teams.quant.market.orders import FLAT, Order
from kingclaw.teams.quant.market.terms import NO_TERMS, Terms

Reason = Literal["signal", "limit", "stop", "target", "ruin"]

_MOST_EQUITY = 1e30
# Prices this close are one price: adjusting rounds them, and Yahoo keeps them in single precision.
SAME_PRICE = 1e-6


class Execution(msgspec.Struct, frozen=True):
    """One fill, at its traded price before costs. `position` is what is held after it."""

    time: str
    side: Literal["buy", "sell"]
    price: float
    position: float
    reason: Reason


class Trade(msgspec.Struct):
    """One stay on one side of the market. Resizing does not start another.

    Its prices are those of its first and last fill. `outlay` is the most that was put in at once.
    `risk` is the share of `equity_before` that would be lost if its stop filled at the stop's price.
    """

    opened: str
    equity_before: float
    equity_after: float | None = None
    closed: str | None = None
    is_short: bool = False
    position: float = 0.0
    entry_price: float = 0.0
    exit_price: float | None = None
    reason: Reason | None = None
    outlay: float = 0.0
    risk: float | None = None


class Account:
    """Starts as 1.0 in cash, and records its equity at each close. See `Prices` for `no_fills`, `scales`."""

    def __init__(
        self,
        costs: Costs,
        no_fills: Mapping[str, str] | None = None,
        terms: Terms = NO_TERMS,
        scales: Mapping[str, float] | None = None,
    ) -> None:
        self.equity: list[float] = []
        self.invested: list[float] = []  # the fraction of equity at each close, negative when short
        self.positions: list[float] = []  # `position` at each close
        self.trades: list[Trade] = []
        self.executions: list[Execution] = []
        self.position = 0.0  # as it was ordered: it does not drift with the price
        self.entry_price: float | None = None  # the average, before costs
        self.bars_held = 0
        self.unaffordable = 0  # bars on which an entry came to less than one lot
        self.ruined_at: str | None = None
        self._costs = costs
        self._no_fills = no_fills or {}
        self._terms = terms
        self._scales = scales or {}
        self._cash = 1.0
        self._shares = 0.0
        self._grew_at: int | None = None  # the bar of an entry whose stop has not been named yet

    def live_through(self, bar: Bar, order: Order) -> None:
        """Work the order, then mark at the close. What cannot fill lapses, and the next bar asks again."""
        left_after_open = False
        if order.position != self.position or order.stop or order.target or self._shares < 0:
            left_after_open = self._survives(bar.open, bar.time) and self._work(order, bar)
        self.bars_held += bool(self.position) or left_after_open
        if (equity := self._cash + self._shares * bar.close) <= 0:
            self._survives(bar.close, bar.time)
            equity = 0.0
        self.equity.append(equity)
        self.positions.append(self.position)
        if equity > _MOST_EQUITY:
            raise BadInput(f"equity has grown past belief by {bar.time}; check the prices for errors")
        # A losing short outgrows its equity without bound, which would swamp any average.
        self.invested.append(max(self._shares * bar.close / equity, -1.0) if self._shares else 0.0)

    def rebalance(self, bar: Bar) -> None:
        """Undo the bar's drift from the position, at its close and for free."""
        if self.position and self._can_fill(self.buys(self.position, bar.close), bar):
            gap = self._gap(self.position, bar.close)
            self._cash -= gap
            self._shares += gap / bar.close

    def buys(self, position: float, price: float) -> bool:
        """Whether going to `position` is a purchase."""
        return self._gap(position, price) > 0

    def _work(self, order: Order, bar: Bar) -> bool:
        """The change, then the exits. True if a position was closed later than the open."""
        start = bar.open
        price = self._change_price(order, bar) if order.position != self.position else None
        if price and not self._exits_before(price, order, bar):
            self._trade(order.position, price, bar, "limit" if order.limit else "signal")
            start = price
        if order.stop and self._grew_at is not None and self._protects(order):
            self._note_risk(order.stop, bar)
        if (found := self._exit(order, bar, start)) is None:
            return start != bar.open
        self._trade(0.0, found[0], bar, found[1])
        return start != bar.open or found[0] != bar.open

    def _change_price(self, order: Order, bar: Bar) -> float | None:
        buys = self.buys(order.position, bar.open)
        if not self._can_fill(buys, bar):
            return None
        if order.limit is None:
            return bar.open
        price = self._reach(order.limit, bar, bar.open, up=not buys)
        # On the way to the limit, drift can turn a small purchase into a sale.
        return price if price and self.buys(order.position, price) == buys else None

    def _exits_before(self, price: float, order: Order, bar: Bar) -> bool:
        """Whether what is held is closed before a limit fills at `price`, which cancels the change."""
        if price == bar.open or (found := self._exit(order, bar, bar.open)) is None:
            return False
        to_exit, to_limit = found[0] - bar.open, price - bar.open
        return abs(to_exit) <= abs(to_limit) if to_exit * to_limit >= 0 else found[1] == "stop"

    def _protects(self, order: Order) -> bool:
        """The exits of a reversal that has not filled are for the other side."""
        return bool(self.position) and order.position * self.position >= 0

    def _exit(self, order: Order, bar: Bar, start: float) -> tuple[float, Reason] | None:
        """For a position held since the price was `start`. Where the bar cannot tell, the worse."""
        if not (order.stop or order.target) or not self._protects(order):
            return None
        is_long = self.position > 0
        if not self._can_fill(not is_long, bar):
            return None
        stop = order.stop and self._reach(order.stop, bar, start, up=not is_long)
        # After a limit has filled, the bar's best price may already be past.
        target = order.target and start == bar.open and self._reach(order.target, bar, start, up=is_long)
        if target and (not stop or (target == start and stop != start)):
            return target, "target"
        return (stop, "stop") if stop else None

    def _reach(self, level: float, bar: Bar, start: float, *, up: bool) -> float | None:
        """Where an order fills that waits for the price to rise, or fall, from `start` to `level`."""
        sign, extreme = (1, bar.highest) if up else (-1, bar.lowest)
        slack = level * SAME_PRICE
        if sign * (level - extreme) > slack:  # most bars, and a tick would only move it further off
            return None
        level = self._on_tick(level, bar, up=up)
        if sign * (level - start) <= slack:
            return start
        beyond = sign * (level - extreme)
        return None if beyond > slack else extreme if beyond > -slack else level

    def _on_tick(self, level: float, bar: Bar, *, up: bool) -> float:
        return self._terms.on_tick(level, bar, self._scales.get(bar.time, 1.0), up=up)

    def _note_risk(self, stop: float, bar: Bar) -> None:
        """A stop that is reckoned from `entry_price` comes one bar after its entry, and counts too."""
        trade, is_long = self.trades[-1], self.position > 0
        if self.entry_price and self._grew_at in (len(self.equity), len(self.equity) - 1):
            stop = (min if is_long else max)(self._on_tick(stop, bar, up=not is_long), self.entry_price)
            left = self._cash + self._proceeds(self._shares * stop)
            trade.risk = max(1 - left / trade.equity_before, trade.risk or 0.0)
        self._grew_at = None

    def _trade(self, wanted: float, price: float, bar: Bar, reason: Reason) -> None:
        if self.position and wanted * self.position <= 0:
            self._fill(0.0, self._size(0.0, price, bar), price, bar, reason)
            trade = self.trades[-1]
            trade.equity_after, trade.closed = self._cash, bar.time
            trade.exit_price, trade.reason = price, reason
        if not wanted or not self._survives(price, bar.time):
            return
        bought = self._size(wanted, price, bar)
        if not self.position:
            if self._terms.lot and not bought:
                self.unaffordable += 1
                return
            self.trades.append(
                Trade(bar.time, self._cash, is_short=wanted < 0, position=wanted, entry_price=price)
            )
        self._fill(wanted, bought, price, bar, reason)

    def _size(self, position: float, price: float, bar: Bar) -> float:
        """The value to buy, to hold `position` of the equity left after costs: a full long never borrows."""
        gap = self._gap(position, price)
        rate = self._costs.buying if gap > 0 else -self._costs.selling
        bought = gap / (1 + position * rate)
        if not (position and self._terms.lot and self._terms.capital):
            return bought
        lot = self._terms.lot * price / self._scales.get(bar.time, 1.0) / self._terms.capital
        bought = math.copysign(math.floor(abs(bought) / lot + 1e-9) * lot, bought)
        overdraws = bought > 0 and self._cash + self._proceeds(-bought) < -1e-12  # by the least fee
        return bought - lot if overdraws else bought

    def _proceeds(self, sold: float) -> float:
        """The cash that comes of selling this value, or goes in buying it if it is negative."""
        costs, terms = self._costs, self._terms
        cash = sold * (1 + (costs.buying if sold < 0 else -costs.selling))
        if not (sold and costs.fee and terms.least_fee and terms.capital):
            return cash
        fee = (abs(sold) - sold * costs.slippage) * costs.fee
        return cash - max(terms.least_fee / terms.capital - fee, 0.0)

    def _fill(self, position: float, bought: float, price: float, bar: Bar, reason: Reason) -> None:
        before = self._shares
        self._cash += self._proceeds(-bought)
        self._shares = before + bought / price if position else 0.0
        self.position = position
        if not position:
            self.entry_price = self._grew_at = None
        elif bought * position > 0:
            self._grew(before, price)
        if bought:
            traded = float(f"{price / self._scales.get(bar.time, 1.0):.7g}")
            side: Literal["buy", "sell"] = "buy" if bought > 0 else "sell"
            self.executions.append(Execution(bar.time, side, traded, position, reason))

    def _grew(self, shares_before: float, price: float) -> None:
        if self.entry_price is None or not self._shares:
            self.entry_price = price
        else:
            self.entry_price += (price - self.entry_price) * (1 - shares_before / self._shares)
        trade = self.trades[-1]
        outlay = abs(self._shares) * self.entry_price * (1 if trade.is_short else 1 + self._costs.buying)
        trade.outlay = max(trade.outlay, outlay)
        self._grew_at = len(self.equity)

    def _can_fill(self, buys: bool, bar: Bar) -> bool:
        return self._no_fills.get(bar.time) not in ("buy" if buys else "sell", "both")

    def _gap(self, position: float, price: float) -> float:
        """The value to buy, or to sell if negative, to hold `position`."""
        return position * self._worth(price) - self._shares * price

    def _worth(self, price: float) -> float:
        return self._cash + self._shares * price

    def _survives(self, price: float, time: str) -> bool:
        """A short can lose everything. The account then stays at zero."""
        if self.ruined_at is None and self._worth(price) <= 0:
            self.ruined_at = time
            self._cash = self._shares = self.position = 0.0
            self.entry_price = None
            trade = self.trades[-1]
            trade.equity_after, trade.closed, trade.reason = 0.0, trade.closed or time, "ruin"
            trade.exit_price = trade.exit_price or price
        return self.ruined_at is None


def simulate(
    bars: Sequence[Bar],
    orders: Sequence[Order | float],
    costs: Costs,
    no_fills: Mapping[str, str] | None = None,
    terms: Terms = NO_TERMS,
    scales: Mapping[str, float] | None = None,
) -> Account:
    """`orders[i]` is decided at the close of bar i, so it works in bar i + 1. A number is a position."""
    account = Account(costs, no_fills, terms, scales)
    for bar, order in zip(bars, [FLAT, *orders[:-1]], strict=True):
        account.live_through(bar, as_order(order))
    return account


def as_order(order: Order | float) -> Order:
    return order if isinstance(order, Order) else Order(order)


def hold_constant(bars: Sequence[Bar], position: float, costs: Costs, no_fills: Mapping[str, str]) -> Account:
    """Enter like buy-and-hold, and keep `position`: left alone, a tenth in a rising share grows to half."""
    account, order = Account(costs, no_fills), Order(position)
    for index, bar in enumerate(bars):
        account.live_through(bar, order if index else FLAT)
        account.rebalance(bar)
    return account
