"""What the portfolio's stream records of live strategies and their tickets. Prices are as traded."""

from datetime import date, datetime
from decimal import Decimal
from typing import Literal

from proto.base import Record
from proto.events import Body

Side = Literal["buy", "sell"]
# `stop` and `target`: paper has left by that exit. `catch_up`: an earlier signal was not carried out.
Cause = Literal["signal", "stop", "target", "catch_up"]
# Of a session. `unpriced`: the reference price cannot be worked out. `unseen`: the list could not be had.
ExDate = Literal["none", "cash", "unpriced", "unseen"]
Ending = Literal["refused", "declined", "expired", "cancelled"]


class OrderTicket(Record, frozen=True, kw_only=True, omit_defaults=False):
    """A limit order for one session. These are the bytes that he approves and a connector is sent."""

    id: str
    strategy: str
    symbol: str
    currency: str
    side: Side
    shares: Decimal
    price: Decimal
    session: date
    expires_at: datetime
    lots: int = 0  # in Taiwan, `shares` is lots of 1,000 and odd shares, which are two orders
    odd_shares: int = 0
    at_open: bool = False  # the strategy names no price, so `price` is only the worst that it accepts
    reference: Decimal | None = None  # the last close, less what goes ex in the session
    stop: Decimal | None = None
    target: Decimal | None = None
    fee: Decimal = Decimal(0)
    tax: Decimal = Decimal(0)
    risk: Decimal | None = None  # lost if the shares that it adds leave at the stop, with costs
    held: Decimal = Decimal(0)  # by the strategy before this order; negative if short
    position: float = 0.0  # the share of its sum that the strategy then holds
    cause: Cause = "signal"

    @property
    def sign(self) -> int:
        return 1 if self.side == "buy" else -1

    @property
    def reduces(self) -> bool:
        return self.held * self.sign < 0


class Standing(Record, frozen=True, omit_defaults=False):
    """`weight` and `exposure` are fractions of his equity, and None if that is not above 0."""

    shares: Decimal
    cash: Decimal  # in the ticket's currency
    weight: Decimal | None
    exposure: Decimal | None


class Effect(Record, frozen=True, omit_defaults=False):
    """The portfolio before and after a ticket, when it was made. `cautions` are in his language."""

    before: Standing
    after: Standing
    name: str = ""
    cautions: tuple[str, ...] = ()


class PaperFill(Record, frozen=True):
    day: date
    side: Side
    price: Decimal
    reason: str


class Signal(Record, frozen=True, kw_only=True):
    """What a strategy wants of the session after `day`. Its prices allow for an ex-date in that session."""

    day: date
    session: date
    expires_at: datetime
    open: Decimal
    close: Decimal
    reference: Decimal
    position: float
    paper_held: float = 0.0
    limit: Decimal | None = None
    stop: Decimal | None = None
    target: Decimal | None = None
    paper_fills: tuple[PaperFill, ...] = ()  # since the signal before
    ex_date: ExDate = "none"


class WentLive(Body, frozen=True):
    """`strategy` is the flow that he approved. It takes over the shares of the one that it `replaces`."""

    TYPE = "team.portfolio.went_live"
    strategy: str
    symbol: str
    currency: str
    capital: Decimal
    title: str
    at: datetime
    replaces: str | None = None
    paper_since: str = ""  # of its job. A run from another day holds another position


class Halted(Body, frozen=True):
    """It cancels the strategies' pending tickets. Those `at_broker` are beyond its reach."""

    TYPE = "team.portfolio.halted"
    strategies: tuple[str, ...]
    at: datetime
    withdrawn: tuple[str, ...] = ()
    at_broker: tuple[str, ...] = ()


class SignalRecorded(Body, frozen=True):
    TYPE = "team.portfolio.signal_recorded"
    strategy: str
    signal: Signal


class Advised(Body, frozen=True):
    """What he must know of a live strategy that is no ticket. `key` makes it said once."""

    TYPE = "team.portfolio.advised"
    strategy: str
    key: str
    text: str
    urgent: bool = False
    ticket: str | None = None  # one that he is asked to report


class TicketIssued(Body, frozen=True):
    TYPE = "team.portfolio.ticket_issued"
    ticket: OrderTicket
    effect: Effect | None = None


class TicketRefused(Body, frozen=True):
    """It broke a limit when it was made, and never became an approval. `reasons` are in his language."""

    TYPE = "team.portfolio.ticket_refused"
    ticket: OrderTicket
    reasons: tuple[str, ...]


class TicketReleased(Body, frozen=True):
    """Committed before it is sent or handed over, which only this approval may do."""

    TYPE = "team.portfolio.ticket_released"
    ticket: str
    approval: str


class TicketUnknown(Body, frozen=True):
    """It may have filled: its sending was cut off, or its session is over and it has no full report."""

    TYPE = "team.portfolio.ticket_unknown"
    ticket: str
    day: date


class TicketClosed(Body, frozen=True):
    """No more of it will fill."""

    TYPE = "team.portfolio.ticket_closed"
    ticket: str
    status: Ending
    reasons: tuple[str, ...] = ()
