"""What he, or his program, may ask: to go live, to halt, and to report a ticket. Pure."""

import unicodedata
from collections.abc import Collection
from datetime import date, datetime
from decimal import Decimal

from kingclaw.errors import BadInput
from kingclaw.lib.words import Words
from kingclaw.teams.quant.portfolio.entries import checked_number
from kingclaw.teams.quant.portfolio.events import Fill
from kingclaw.teams.quant.portfolio.ledger import book
from kingclaw.teams.quant.portfolio.live.position import is_overtaken
from kingclaw.teams.quant.portfolio.state import Portfolio
from kingclaw.teams.quant.portfolio.tickets.events import Halted, TicketClosed, WentLive
from kingclaw.teams.quant.portfolio.tickets.state import Ticket
from kingclaw.teams.quant.portfolio.wording import number, shares_text
from proto.events import Body
from proto.team_requests import TeamRequest

_FURTHEST = Decimal("0.25")  # from a ticket's price: a session spans 20%, so more is a slip of the finger


class Report(TeamRequest, frozen=True, kw_only=True):
    """A fill, if it has a `price`; without `shares`, of all that is left. `final`: no more will fill.

    `id` is the broker's name for the fill. Without it, a fill that equals an earlier one is a repeat.
    """

    ticket: str
    price: Decimal | None = None
    shares: Decimal | None = None
    fee: Decimal | None = None
    tax: Decimal | None = None
    day: date | None = None
    id: str | None = None
    final: bool = False


def go_live(portfolio: Portfolio, went: WentLive, words: Words) -> list[Body]:
    """The symbol's pending tickets were sized for another sum, or another strategy."""
    pending = (each for each in portfolio.live.open_tickets(went.symbol) if each.status == "pending")
    return [*(TicketClosed(each.order.id, "cancelled", (words("live.resized"),)) for each in pending), went]


def halt(portfolio: Portfolio, strategies: Collection[str], now: datetime) -> Halted:
    """What is at the broker includes the tickets of strategies that were halted before."""
    live = portfolio.live
    symbols = {live.strategies[name].symbol for name in strategies}
    own = [each for each in live.tickets.values() if each.order.symbol in symbols]
    return Halted(
        strategies=tuple(each.id for each in live.running if each.id in strategies),
        at=now,
        withdrawn=tuple(t.order.id for t in own if t.status == "pending" and t.order.strategy in strategies),
        at_broker=tuple(each.order.id for each in own if each.is_at_broker),
    )


def strategies_of(portfolio: Portfolio, typed: str, words: Words) -> list[str]:
    """All of them, if no symbol is given."""
    name = typed.strip().upper()
    known = portfolio.live.running if name else portfolio.live.strategies.values()
    found = [each.id for each in known if name in ("", each.symbol, each.symbol.partition(".")[0])]
    if name and not found:
        raise BadInput(words("live.not_live", symbol=typed[:40]))
    return found


def find_ticket(portfolio: Portfolio, typed: str, words: Words) -> Ticket:
    if ticket := portfolio.live.tickets.get(unicodedata.normalize("NFKC", typed).strip().upper()):
        return ticket
    raise BadInput(words("live.no_ticket", id=typed[:40]))


def report(portfolio: Portfolio, told: Report, today: date, words: Words) -> list[Body]:
    """Nothing, for a repeat."""
    ticket = find_ticket(portfolio, told.ticket, words)
    if told.price is None and (told.shares is not None or not told.final):
        raise BadInput(words("live.needs_price", id=ticket.order.id))
    events: list[Body] = []
    if told.price is not None and (fill := _fill(portfolio, ticket, told, told.price, today, words)):
        booking = book(portfolio, [fill], today, words)
        events, ticket = [*booking.events], booking.portfolio.live.tickets[ticket.order.id]
    if told.final and ticket.is_open:
        events.append(TicketClosed(ticket.order.id, "cancelled", (words("live.not_filled"),)))
    return events


def _fill(
    portfolio: Portfolio, ticket: Ticket, told: Report, price: Decimal, today: date, words: Words
) -> Fill | None:
    order, price = ticket.order, checked_number(price, "price", words)
    shares = None if told.shares is None else checked_number(told.shares, "shares", words)
    name = f"{order.id}:{told.id}" if told.id else f"{order.id}.{len(portfolio.entries) + 1}"
    earlier = next((each for each in portfolio.entries if each.id == name and isinstance(each, Fill)), None)
    if earlier:
        shares = shares or earlier.shares  # the ledger refuses an id that names another trade
    elif not told.id and _is_repeat(ticket, shares, price):
        return None
    elif not ticket.remaining or (shares and shares > ticket.remaining):
        left = shares_text(order.symbol, ticket.remaining, words)
        raise BadInput(words("live.overfilled", id=order.id, left=left))
    elif not told.id and is_overtaken(portfolio, order, shares or ticket.remaining):
        raise BadInput(words("live.left_already", id=order.id))
    if abs(price / order.price - 1) > _FURTHEST:
        raise BadInput(words("live.far_price", id=order.id, price=number(price), own=number(order.price)))
    return Fill(
        id=name,
        day=told.day or min(order.session, today),
        symbol=order.symbol,
        side=order.side,
        shares=shares or ticket.remaining,
        price=price,
        fee=told.fee,
        tax=told.tax,
        currency=order.currency,
        ticket=order.id,
    )


def _is_repeat(ticket: Ticket, shares: Decimal | None, price: Decimal) -> bool:
    same = [fill for fill in ticket.fills if fill.price == price]
    if shares is None:
        return bool(same) and not ticket.remaining
    return any(fill.shares == shares for fill in same)
