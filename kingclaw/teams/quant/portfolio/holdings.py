"""What entries do to cash and holdings, at average cost."""

from collections.abc import Iterable
from datetime import date
from decimal import ROUND_DOWN, Decimal

import msgspec
from msgspec.structs import replace

from kingclaw.teams.quant.portfolio.events import (
    ZERO,
    Balance,
    Charge,
    Deposit,
    Dividend,
    Entry,
    Exchange,
    Fill,
    Interest,
    Opening,
    Reversal,
    Split,
    StockDividend,
    Stop,
    Withdrawal,
)

LOT = 1000  # shares, in Taiwan


class Holding(msgspec.Struct, frozen=True):
    """`cost` is in all, with fees. A short has negative `shares`, and as `cost` minus what it brought in.

    `last_price` is that of the last fill. `priced_on` is the day of that fill, or of a later split.
    """

    symbol: str
    currency: str
    shares: Decimal
    cost: Decimal
    last_price: Decimal
    priced_on: date
    stop: Decimal | None = None


def is_taiwanese(symbol: str) -> bool:
    return symbol.endswith((".TW", ".TWO"))


def in_force(entries: Iterable[Entry]) -> list[Entry]:
    """In the order in which they count, without reversals and what they reverse."""
    entries = list(entries)
    undone = {entry.of for entry in entries if isinstance(entry, Reversal)}
    kept = (entry for entry in entries if entry.id not in undone and not isinstance(entry, Reversal))
    places: dict[str, int] = {}
    for place, entry in enumerate(entries):
        places[entry.id] = places.get(entry.replaces, place)
    return sorted(kept, key=lambda entry: (entry.day, places[entry.id]))


class Accounts:
    """Applies whatever it is given: `ledger.book` decides what may be entered."""

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self.cash: dict[str, Decimal] = {}
        self.realised: dict[str, Decimal] = {}  # by currency, with dividends
        self.holdings: dict[str, Holding] = {}
        self.splits: list[tuple[str, date, Decimal]] = []  # what one share became; stock dividends too
        for entry in entries:
            self.apply(entry)

    def shares(self, symbol: str) -> Decimal:
        return held.shares if (held := self.holdings.get(symbol)) else ZERO

    def apply(self, entry: Entry) -> None:
        self._move_cash(entry)
        self._move_shares(entry)

    def _move_cash(self, entry: Entry) -> None:
        match entry:
            case Balance():
                self.cash[entry.currency] = entry.amount
            case Deposit():
                _add(self.cash, entry.currency, entry.amount)
            case Withdrawal():
                _add(self.cash, entry.currency, -entry.amount)
            case Exchange():
                _add(self.cash, entry.currency, -entry.amount)
                _add(self.cash, entry.into, entry.received)
            case Fill():
                _add(self.cash, entry.currency, entry.cash)
            case Dividend():
                self._earn(entry.currency, -entry.amount if self.shares(entry.symbol) < 0 else entry.amount)
            case Interest():
                self._earn(entry.currency, entry.amount)
            case Charge():
                self._earn(entry.currency, -entry.amount)

    def _move_shares(self, entry: Entry) -> None:
        match entry:
            case Fill():
                self._trade(entry, entry.change, -entry.cash, entry.price)
            case Opening():
                sign = -1 if entry.short else 1
                self._trade(entry, sign * entry.shares, sign * entry.cost, entry.cost / entry.shares)
            case StockDividend() if held := self.holdings.get(entry.symbol):
                self._split(held, entry.day, abs(held.shares) + entry.shares, abs(held.shares))
            case Split() if held := self.holdings.get(entry.symbol):
                self._split(held, entry.day, entry.new, entry.old)
            case Stop() if held := self.holdings.get(entry.symbol):
                self.holdings[entry.symbol] = replace(held, stop=entry.price)

    def _earn(self, currency: str, amount: Decimal) -> None:
        _add(self.cash, currency, amount)
        _add(self.realised, currency, amount)

    def _trade(self, entry: Fill | Opening, change: Decimal, paid: Decimal, price: Decimal) -> None:
        held = self.holdings.get(entry.symbol)
        shares, cost, stop = (held.shares, held.cost, held.stop) if held else (ZERO, ZERO, None)
        if shares * change < 0:
            closed = min(abs(shares), abs(change))
            released, spent = cost * closed / abs(shares), paid * closed / abs(change)
            _add(self.realised, entry.currency, -spent - released)
            cost, paid = cost - released, paid - spent
            if closed == abs(shares):
                cost, stop = ZERO, None
        self._keep(
            Holding(entry.symbol, entry.currency, shares + change, cost + paid, price, entry.day, stop)
        )

    def _split(self, held: Holding, day: date, new: Decimal, old: Decimal) -> None:
        step = Decimal(1) if is_taiwanese(held.symbol) else Decimal("1e-8")
        shares = (held.shares * new / old / step).to_integral_value(ROUND_DOWN) * step
        if not shares:
            _add(self.realised, held.currency, -held.cost)
        self.splits.append((held.symbol, day, new / old))
        stop = held.stop and held.stop * old / new
        self._keep(
            replace(held, shares=shares, last_price=held.last_price * old / new, priced_on=day, stop=stop)
        )

    def _keep(self, holding: Holding) -> None:
        if holding.shares:
            self.holdings[holding.symbol] = holding
        else:
            del self.holdings[holding.symbol]


def _add(amounts: dict[str, Decimal], currency: str, amount: Decimal) -> None:
    amounts[currency] = amounts.get(currency, ZERO) + amount
