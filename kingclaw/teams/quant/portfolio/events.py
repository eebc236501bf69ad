"""The ledger's entries, and the events that keep them. Money and shares are decimals."""

from datetime import date, timedelta
from decimal import Decimal
from typing import Literal

from proto.base import Record
from proto.events import Body

BASE = "TWD"
ZERO = Decimal(0)
Side = Literal["buy", "sell"]
EX_DATE = "ex-date:"  # begins the id of a dividend that was booked on its ex-date
PAID_WITHIN = timedelta(45)  # of the ex-date
_NOTICED_WITHIN, _PAYING_COSTS, _REMITTANCE = timedelta(14), Decimal("0.03"), Decimal(11)


class BaseEntry(Record, frozen=True, kw_only=True, tag_field="kind"):
    """An `id` is booked once, however often it is sent. Entries count by `day`, then as they were booked."""

    id: str
    day: date
    note: str = ""
    replaces: str = ""  # the id of a reversed entry, whose place within the day it takes


class Balance(BaseEntry, frozen=True, kw_only=True, tag="balance"):
    """Sets the cash. The difference counts as money put in or taken out, not as profit."""

    amount: Decimal
    currency: str = BASE


class Deposit(BaseEntry, frozen=True, kw_only=True, tag="deposit"):
    amount: Decimal
    currency: str = BASE


class Withdrawal(BaseEntry, frozen=True, kw_only=True, tag="withdrawal"):
    amount: Decimal
    currency: str = BASE


class Interest(BaseEntry, frozen=True, kw_only=True, tag="interest"):
    """Income that is no dividend: interest, a rebate of fees, a fee for lending shares."""

    amount: Decimal
    currency: str = BASE


class Charge(BaseEntry, frozen=True, kw_only=True, tag="charge"):
    """A cost that belongs to no fill, such as interest on a loan."""

    amount: Decimal
    currency: str = BASE


class Exchange(BaseEntry, frozen=True, kw_only=True, tag="exchange"):
    """`amount` of `currency` became `received` of `into`."""

    amount: Decimal
    currency: str
    received: Decimal
    into: str


class Fill(BaseEntry, frozen=True, kw_only=True, tag="fill"):
    """Booking fills in a missing `currency`, `fee` and `tax`.

    `short` says that a sale may go beyond what he holds.
    """

    symbol: str
    side: Side
    shares: Decimal
    price: Decimal
    fee: Decimal | None = None
    tax: Decimal | None = None
    currency: str = ""
    short: bool = False
    ticket: str | None = None

    @property
    def change(self) -> Decimal:
        return self.shares if self.side == "buy" else -self.shares

    @property
    def cash(self) -> Decimal:
        """What it adds to the cash: negative for a purchase."""
        return -self.change * self.price - (self.fee or ZERO) - (self.tax or ZERO)


class Opening(BaseEntry, frozen=True, kw_only=True, tag="opening"):
    """Shares that he had before the ledger knew of them. `cost` is in all. No cash moves."""

    symbol: str
    shares: Decimal
    cost: Decimal
    currency: str = ""
    short: bool = False


class Dividend(BaseEntry, frozen=True, kw_only=True, tag="dividend"):
    """`amount` is all the cash that he received, or paid on a short."""

    symbol: str
    amount: Decimal
    currency: str = ""

    def is_same_as(self, other: "Dividend") -> bool:
        """Less the costs of paying it out, and weeks apart: he tells of it when he notices it."""
        first, last = sorted((self, other), key=lambda each: each.day)
        if first.id.startswith(EX_DATE):
            is_near = last.day - first.day <= PAID_WITHIN and not last.id.startswith(EX_DATE)
        else:
            is_near = last.day - first.day <= _NOTICED_WITHIN and (
                first.day == last.day or not last.id.startswith(EX_DATE)
            )
        costs = max(other.amount * _PAYING_COSTS, _REMITTANCE if other.currency == BASE else ZERO)
        return self.symbol == other.symbol and is_near and abs(self.amount - other.amount) <= costs


class StockDividend(BaseEntry, frozen=True, kw_only=True, tag="stock_dividend"):
    """`shares` are the new ones."""

    symbol: str
    shares: Decimal


class Split(BaseEntry, frozen=True, kw_only=True, tag="split"):
    """Every `old` shares became `new` ones."""

    symbol: str
    new: Decimal
    old: Decimal = Decimal(1)


class Stop(BaseEntry, frozen=True, kw_only=True, tag="stop"):
    """The price at which he means to give up a holding. None takes it away."""

    symbol: str
    price: Decimal | None = None


class Reversal(BaseEntry, frozen=True, kw_only=True, tag="reversal"):
    """The entry with the id `of` counts as never made."""

    of: str


Entry = (
    Balance
    | Deposit
    | Withdrawal
    | Interest
    | Charge
    | Exchange
    | Fill
    | Opening
    | Dividend
    | StockDividend
    | Split
    | Stop
    | Reversal
)


class EntryBooked(Body, frozen=True):
    TYPE = "team.portfolio.entry_booked"
    entry: Entry


class ClosesRecorded(Body, frozen=True):
    """Closes as traded, by symbol and day, and what the benchmark grew by on each day, with its dividends.

    Prices are kept and not the portfolio's value, so that a correction also corrects the return and the peak.
    """

    TYPE = "team.portfolio.closes_recorded"
    closes: dict[str, dict[date, Decimal]]
    benchmark: dict[date, Decimal]
