"""Turning wanted positions into fills and equity."""

from collections.abc import Mapping, Sequence

import msgspec

from kingclaw.errors import BadInput
from kingclaw.teams.quant.market.bars import Bar
from kingclaw.teams.quant.market.costs import Costs

_MOST_EQUITY = 1e30


class Trade(msgspec.Struct):
    """One stay on one side of the market. Resizing does not start another."""

    opened: str
    equity_before: float
    equity_after: float | None = None
    closed: str | None = None
    is_short: bool = False


class Account:
    """Starts as 1.0 in cash, and records its equity at each close. `no_fills` is as in `Prices`."""

    def __init__(self, costs: Costs, no_fills: Mapping[str, str] | None = None) -> None:
        self.equity: list[float] = []
        self.invested: list[float] = []  # the fraction of equity at each close, negative when short
        self.trades: list[Trade] = []
        self.bars_held = 0
        self.ruined_at: str | None = None
        self._costs = costs
        self._no_fills = no_fills or {}
        self._cash = 1.0
        self._shares = 0.0
        self._position = 0.0

    def live_through(self, bar: Bar, wanted: float) -> None:
        """Fill at the open if the wanted position has changed, then mark at the close.

        An order that cannot fill leaves the position as it was, so the next bar asks again.
        """
        has_order = self._survives(bar.open, bar.time) and wanted != self._position
        if has_order and self._can_fill(wanted, bar.open, bar.time):
            self._trade(wanted, bar)
        self.bars_held += bool(self._position)
        self._survives(bar.close, bar.time)
        self.equity.append(self._worth(bar.close))
        if self.equity[-1] > _MOST_EQUITY:
            raise BadInput(f"equity has grown past belief by {bar.time}; check the prices for errors")
        # A losing short outgrows its equity without bound, which would swamp any average.
        self.invested.append(max(self._shares * bar.close / self.equity[-1], -1.0) if self._shares else 0.0)

    def rebalance(self, bar: Bar) -> None:
        """Undo the bar's drift from the position, at its close and for free."""
        if self._position and self._can_fill(self._position, bar.close, bar.time):
            gap = self._gap(self._position, bar.close)
            self._cash -= gap
            self._shares += gap / bar.close

    def _trade(self, wanted: float, bar: Bar) -> None:
        if self._position and wanted * self._position <= 0:
            self._fill(0.0, bar.open)
            self.trades[-1].equity_after, self.trades[-1].closed = self._cash, bar.time
        if wanted and self._survives(bar.open, bar.time):
            if not self._position:
                self.trades.append(Trade(bar.time, self._cash, is_short=wanted < 0))
            self._fill(wanted, bar.open)

    def _can_fill(self, position: float, price: float, time: str) -> bool:
        side = "buy" if self._gap(position, price) > 0 else "sell"
        return self._no_fills.get(time) not in (side, "both")

    def _gap(self, position: float, price: float) -> float:
        """The value to buy, or to sell if negative, to hold `position`."""
        return position * self._worth(price) - self._shares * price

    def _worth(self, price: float) -> float:
        return self._cash + self._shares * price

    def _fill(self, position: float, price: float) -> None:
        """Trade to `position` of the equity that is left after costs, so that a full long never borrows."""
        gap = self._gap(position, price)
        rate = self._costs.buying if gap > 0 else -self._costs.selling
        bought = gap / (1 + position * rate)
        self._cash -= bought * (1 + rate)
        self._shares = self._shares + bought / price if position else 0.0
        self._position = position

    def _survives(self, price: float, time: str) -> bool:
        """A short can lose everything. The account then stays at zero."""
        if self.ruined_at is None and self._worth(price) <= 0:
            self.ruined_at = time
            self._cash = self._shares = self._position = 0.0
            self.trades[-1].equity_after = 0.0
            self.trades[-1].closed = self.trades[-1].closed or time
        return self.ruined_at is None


def simulate(
    bars: Sequence[Bar], positions: Sequence[float], costs: Costs, no_fills: Mapping[str, str] | None = None
) -> Account:
    """`positions[i]` is decided at the close of bar i, so it trades at the open of bar i + 1."""
    account = Account(costs, no_fills)
    for bar, wanted in zip(bars, [0.0, *positions[:-1]], strict=True):
        account.live_through(bar, wanted)
    return account


def hold_constant(bars: Sequence[Bar], position: float, costs: Costs, no_fills: Mapping[str, str]) -> Account:
    """Enter like buy-and-hold, and keep `position`: left alone, a tenth in a rising share grows to half."""
    account = Account(costs, no_fills)
    for index, bar in enumerate(bars):
        account.live_through(bar, position if index else 0.0)
        account.rebalance(bar)
    return account
