"""Turning wanted positions into fills and equity."""

from collections.abc import Sequence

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


class Account:
    """Starts as 1.0 in cash, and records its equity at each close."""

    def __init__(self, costs: Costs) -> None:
        self.equity: list[float] = []
        self.trades: list[Trade] = []
        self.bars_held = 0
        self.ruined_at: str | None = None
        self._costs = costs
        self._cash = 1.0
        self._shares = 0.0
        self._position = 0.0

    def live_through(self, bar: Bar, wanted: float) -> None:
        """Fill at the open if the wanted position has changed, then mark at the close."""
        if self._survives(bar.open, bar.time) and wanted != self._position:
            if self._position and wanted * self._position <= 0:
                self._fill(0.0, bar.open)
                self.trades[-1].equity_after = self._cash
            if wanted and self._survives(bar.open, bar.time):
                if not self._position:
                    self.trades.append(Trade(bar.time, self._cash))
                self._fill(wanted, bar.open)
        self.bars_held += bool(self._position)
        self._survives(bar.close, bar.time)
        self.equity.append(self._worth(bar.close))
        if self.equity[-1] > _MOST_EQUITY:
            raise BadInput(f"equity has grown past belief by {bar.time}; check the prices for errors")

    def _worth(self, price: float) -> float:
        return self._cash + self._shares * price

    def _fill(self, position: float, price: float) -> None:
        """Trade to `position` of the equity that is left after costs, so that a full long never borrows."""
        gap = position * self._worth(price) - self._shares * price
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
        return self.ruined_at is None


def simulate(bars: Sequence[Bar], positions: Sequence[float], costs: Costs) -> Account:
    """`positions[i]` is decided at the close of bar i, so it trades at the open of bar i + 1."""
    account = Account(costs)
    for bar, wanted in zip(bars, [0.0, *positions[:-1]], strict=True):
        account.live_through(bar, wanted)
    return account
