"""The life cycle of live strategies and their tickets, as a pure fold."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date, datetime
from decimal import Decimal
from typing import Literal

import msgspec
from msgspec.structs import replace

from kingclaw.teams.quant.portfolio.events import Fill
from kingclaw.teams.quant.portfolio.holdings import LOT
from kingclaw.teams.quant.portfolio.limits import Order
from kingclaw.teams.quant.portfolio.tickets.events import (
    Advised,
    Effect,
    Ending,
    Halted,
    OrderTicket,
    PaperFill,
    Signal,
    SignalRecorded,
    TicketClosed,
    TicketIssued,
    TicketRefused,
    TicketReleased,
    TicketUnknown,
    WentLive,
)
from proto.events import Body

Status = Literal["pending", "released", "partial", "unknown", "filled", Ending]
Obstacle = Literal["no_ticket", "altered", "released", "halted", "expired", "closed"]


class Ticket(msgspec.Struct, frozen=True):
    order: OrderTicket
    approval: str | None = None  # the one that released it
    fills: tuple[Fill, ...] = ()
    ending: Ending | None = None
    reasons: tuple[str, ...] = ()
    unknown_since: date | None = None
    effect: Effect | None = None

    @property
    def filled(self) -> Decimal:
        return sum((fill.shares for fill in self.fills), Decimal(0))

    @property
    def remaining(self) -> Decimal:
        return max(self.order.shares - self.filled, Decimal(0))

    @property
    def average_price(self) -> Decimal | None:
        return sum(fill.shares * fill.price for fill in self.fills) / self.filled if self.fills else None

    @property
    def rest(self) -> Order:
        order = self.order
        return Order(order.symbol, order.side, self.remaining, order.price, order.stop, order.id)

    @property
    def status(self) -> Status:
        if not self.remaining:
            return "filled"
        if self.ending:
            return self.ending
        if self.unknown_since:
            return "unknown"
        return "partial" if self.fills else "released" if self.approval else "pending"

    @property
    def is_at_broker(self) -> bool:
        """Only a report ends this, never the clock: the order may have filled."""
        return self.status in ("released", "partial", "unknown")

    @property
    def is_open(self) -> bool:
        return self.status == "pending" or self.is_at_broker


class Strategy(msgspec.Struct, frozen=True):
    id: str
    symbol: str
    currency: str
    capital: Decimal
    title: str
    since: datetime
    paper_since: str = ""
    halted: bool = False
    signal: Signal | None = None
    advised: frozenset[str] = frozenset()
    # Since it last went live:
    tickets: tuple[str, ...] = ()
    paper_fills: tuple[PaperFill, ...] = ()


class Live(msgspec.Struct, frozen=True):
    strategies: dict[str, Strategy] = {}
    tickets: dict[str, Ticket] = {}

    @property
    def running(self) -> list[Strategy]:
        return [each for each in self.strategies.values() if not each.halted]

    def open_tickets(self, symbol: str) -> list[Ticket]:
        return [each for each in self.tickets.values() if each.is_open and each.order.symbol == symbol]

    def open_orders(self) -> list[Order]:
        """What may still be traded on a ticket, or has been without a report."""
        return [each.rest for each in self.tickets.values() if each.is_open]


def evolve(live: Live, body: Body | None) -> Live:
    """Any other event leaves it as it is."""
    match body:
        case WentLive():
            if body.replaces:
                live = _with_strategy(live, body.replaces, halted=True)
            strategy = Strategy(
                body.strategy, body.symbol, body.currency, body.capital, body.title, body.at, body.paper_since
            )
            return replace(live, strategies={**live.strategies, strategy.id: strategy})
        case Halted():
            for each in body.strategies:
                live = _with_strategy(live, each, halted=True)
            for each in body.withdrawn:
                live = _with_ticket(live, each, ending="cancelled")
        case SignalRecorded():
            fills = live.strategies[body.strategy].paper_fills + body.signal.paper_fills
            return _with_strategy(live, body.strategy, signal=body.signal, paper_fills=fills)
        case Advised():
            advised = live.strategies[body.strategy].advised | {body.key}
            return _with_strategy(live, body.strategy, advised=advised)
    return _evolve_ticket(live, body)


def _evolve_ticket(live: Live, body: Body | None) -> Live:
    match body:
        case TicketIssued():
            return _added(live, Ticket(body.ticket, effect=body.effect))
        case TicketRefused():
            return _added(live, Ticket(body.ticket, ending="refused", reasons=body.reasons))
        case TicketReleased():
            return _with_ticket(live, body.ticket, approval=body.approval)
        case TicketUnknown():
            return _with_ticket(live, body.ticket, unknown_since=body.day)
        case TicketClosed():
            return _with_ticket(live, body.ticket, ending=body.status, reasons=body.reasons)
    return live


def with_fills(live: Live, fills: Iterable[Fill]) -> Live:
    """Given all the fills in force. One counts whatever became of its ticket: he may have placed it late."""
    named = defaultdict(list)
    for fill in fills:
        named[fill.ticket].append(fill)
    tickets = {name: replace(each, fills=tuple(named[name])) for name, each in live.tickets.items()}
    return replace(live, tickets=tickets)


def ticket_for(live: Live, symbol: str, side: str, shares: Decimal, day: date) -> str | None:
    """The ticket that a trade fills if it names none, as in a broker's statement."""
    tickets = [t for t in live.tickets.values() if (t.order.symbol, t.order.side) == (symbol, side)]
    fitting = (t for t in sorted(tickets, key=lambda t: not t.is_at_broker) if _fits(t, shares, day))
    return next((each.order.id for each in fitting), None)


def _fits(ticket: Ticket, shares: Decimal, day: date) -> bool:
    """An entry that is taken for his own purchase would be ordered again."""
    order, late = ticket.order, (day - ticket.order.session).days
    if ticket.is_at_broker and late >= 0 and shares <= ticket.remaining:
        return True
    if order.reduces or late not in (0, 1):
        return False
    # He may round it up to whole lots, or place it from its card without pressing the button.
    rounded = [order.lots * LOT, (order.lots + 1) * LOT] if order.odd_shares else []
    is_untouched = not ticket.fills and (ticket.is_open or ticket.status == "expired")
    return is_untouched and shares in (order.shares, *rounded) and shares < order.shares * 2


def obstacle(live: Live, order: OrderTicket, now: datetime) -> Obstacle | None:
    """Why this ticket, as a packet has it, may not be released now. Limits are checked apart."""
    if (ticket := live.tickets.get(order.id)) is None:
        return "no_ticket"
    if ticket.order != order:
        return "altered"
    if ticket.approval or ticket.fills or ticket.unknown_since:
        return "released"
    if live.strategies[order.strategy].halted:
        return "halted"
    if now >= order.expires_at or ticket.ending == "expired":
        return "expired"
    return "closed" if ticket.ending else None


def _added(live: Live, ticket: Ticket) -> Live:
    order = ticket.order
    if strategy := live.strategies.get(order.strategy):
        live = _with_strategy(live, strategy.id, tickets=(*strategy.tickets, order.id))
    return replace(live, tickets={**live.tickets, order.id: ticket})


def _with_ticket(live: Live, ticket: str, **changes: object) -> Live:
    return replace(live, tickets={**live.tickets, ticket: replace(live.tickets[ticket], **changes)})


def _with_strategy(live: Live, strategy: str, **changes: object) -> Live:
    changed = replace(live.strategies[strategy], **changes)
    return replace(live, strategies={**live.strategies, strategy: changed})
