"""The time-weighted return and the drawdown, which money put in or taken out does not move.

The portfolio is kept like a fund: such money buys or sells units, and the return is that of one unit.
"""

from collections import defaultdict
from collections.abc import Mapping
from datetime import date
from decimal import Decimal
from math import prod

import msgspec

from kingclaw.teams.quant.portfolio.events import (
    BASE,
    ZERO,
    Balance,
    Deposit,
    Entry,
    Exchange,
    Fill,
    Opening,
    Split,
    StockDividend,
    Withdrawal,
)
from kingclaw.teams.quant.portfolio.holdings import Accounts
from kingclaw.teams.quant.portfolio.rates import rate_symbol
from kingclaw.teams.quant.portfolio.state import Portfolio

BENCHMARK = "0050.TW"
_ONE = Decimal(1)
_SHORT_COVER = Decimal("1.3")  # of a short's value: below this, a Taiwanese broker calls for money


class Performance(msgspec.Struct, frozen=True):
    """Fractions. `drawdown` is from the highest close, and 0 or more.

    `compared` and `benchmark` are his return and the benchmark's from `since` to `compared_until`.
    """

    since: date | None = None
    total_return: Decimal = ZERO
    drawdown: Decimal = ZERO
    compared: Decimal | None = None
    benchmark: Decimal | None = None
    compared_until: date | None = None


class _Fund:
    def __init__(self) -> None:
        self.accounts = Accounts()
        self.prices: dict[str, Decimal] = {}  # from the market or from a fill, never from a cost
        self.unit = _ONE
        self._capital = ZERO
        self._lacking = ZERO

    def learn(self, prices: Mapping[str, Decimal]) -> None:
        """A first price is no gain or loss: it tells what was put in."""
        self.prices |= {symbol: price for symbol, price in prices.items() if symbol in self.prices}
        self._earn()
        self.prices |= prices
        self._pay_in()

    def apply(self, entry: Entry) -> None:
        self.learn(implied_prices(entry))
        splits = len(self.accounts.splits)
        self.accounts.apply(entry)
        if isinstance(entry, Split | StockDividend) and entry.symbol in self.prices:
            self.prices[entry.symbol] /= prod(ratio for *_, ratio in self.accounts.splits[splits:])
        if isinstance(entry, Balance | Deposit | Withdrawal | Opening):
            self._pay_in()
        else:
            self._earn()

    def _earn(self) -> None:
        worth, lacking = self._worth()
        needed = max(lacking - self._lacking, ZERO)
        self._lacking += needed
        before, self._capital = self._capital + needed, worth + self._lacking
        if before > 0:
            self.unit *= max(self._capital, ZERO) / before

    def _pay_in(self) -> None:
        worth, self._lacking = self._worth()
        self._capital = worth + self._lacking

    def _worth(self) -> tuple[Decimal, Decimal]:
        """With the cash that is lacking, which counts as put in: he may book trades and no deposits."""
        cash = sum((amount * self._rate(name) for name, amount in self.accounts.cash.items()), ZERO)
        held = [
            each.shares * self.prices.get(each.symbol, each.last_price) * self._rate(each.currency)
            for each in self.accounts.holdings.values()
        ]
        owed = -sum(each for each in held if each < 0)
        return cash + sum(held), max(owed * _SHORT_COVER - cash, ZERO)

    def _rate(self, currency: str) -> Decimal:
        return _ONE if currency == BASE else self.prices.get(rate_symbol(currency), ZERO)


def implied_prices(entry: Entry) -> dict[str, Decimal]:
    """The price of a fill, or the rate of an exchange."""
    match entry:
        case Fill():
            return {entry.symbol: entry.price}
        case Exchange() if entry.currency == BASE:
            return {rate_symbol(entry.into): entry.amount / entry.received}
        case Exchange() if entry.into == BASE:
            return {rate_symbol(entry.currency): entry.received / entry.amount}
    return {}


def measure(portfolio: Portfolio, prices: Mapping[str, Decimal]) -> Performance:
    """Over the entries and the recorded closes, and then at `prices`, which are the present ones."""
    if not portfolio.in_force:
        return Performance()
    since = portfolio.in_force[0].day
    entries: dict[date, list[Entry]] = defaultdict(list)
    closes: dict[date, dict[str, Decimal]] = defaultdict(dict)
    for entry in portfolio.in_force:
        entries[entry.day].append(entry)
    for symbol, days in portfolio.closes.items():
        for day, close in days.items():
            closes[day][symbol] = close
    growth = {day: ratio for day, ratio in portfolio.benchmark.items() if day > since}
    fund, peak, units = _Fund(), _ONE, {}
    for day in sorted({*entries, *closes, *growth}):
        for entry in entries[day]:
            fund.apply(entry)
        fund.learn(closes[day])
        units[day], peak = fund.unit, max(peak, fund.unit)
    fund.learn(prices)
    until = max(growth, default=None)
    return Performance(
        since,
        total_return=fund.unit - 1,
        drawdown=max(1 - fund.unit / peak, ZERO),
        compared=units[until] - 1 if until else None,
        benchmark=prod(growth.values(), start=_ONE) - 1 if until else None,
        compared_until=until,
    )
