"""What must hold of order tickets, checked from the records by arithmetic of its own."""

from collections import Counter

from kingclaw.teams.quant.portfolio.events import EntryBooked, Fill
from kingclaw.teams.quant.portfolio.limits import LimitsSet
from kingclaw.teams.quant.portfolio.tickets.events import Halted, TicketClosed, TicketIssued, TicketReleased
from proto import flow_events as fe
from tests.chaos.trader import CASH
from tests.support.live_strategies import PRICE


def tickets_hold(record):
    yield from _released_rightly(record)
    yield from _sent_as_released(record)
    yield from _counted_truly(record)


def _released_rightly(record):
    """Every price is the same and no trade costs anything, so his equity is always his first cash."""
    approved = {event.body.approval: event.at for event in record.of(fe.ApprovalDecided)}
    orders, out, over, halted, held, limit = {}, {}, set(), set(), 0, None
    for event in record.events:
        match body := event.body:
            case LimitsSet():
                limit = body.limits.max_exposure
            case Halted():
                halted.update(body.strategies)
            case TicketIssued():
                orders[body.ticket.id] = body.ticket
            case EntryBooked(entry=Fill() as fill):
                held += fill.shares if fill.side == "buy" else -fill.shares
                if fill.ticket in out:
                    out[fill.ticket] -= fill.shares
            case TicketClosed():
                out.pop(body.ticket, None)
                over.add(body.ticket)
            case TicketReleased(ticket=name):
                if name in out or name in over:
                    yield f"{name} was released after it had gone or was closed"
                if orders[name].strategy in halted:
                    yield f"{name} was released after a halt"
                if approved[body.approval] >= orders[name].expires_at:
                    yield f"{name} was released though he approved it too late"
                out[name] = orders[name].shares
                if (held + sum(out.values())) * PRICE > limit * CASH:
                    yield f"{name} was released past the limit of {limit}"


def _sent_as_released(record):
    sent = [delivery for delivery in record.deliveries if delivery.kind == "order_ticket"]
    names = [delivery.packet["sections"]["ticket"]["id"] for delivery in sent]
    yield from (f"{name} reached the broker {n} times" for name, n in Counter(names).items() if n > 1)
    releases = {(e.body.ticket, e.body.approval): e.position for e in record.of(TicketReleased)}
    attempts = {event.body.approval: event.position for event in record.of(fe.ActionAttempted)}
    for name, delivery in zip(names, sent, strict=True):
        approval = delivery.headers["webhook-id"]
        if releases.get((name, approval), float("inf")) > attempts.get(approval, 0):
            yield f"{name} reached the broker with no release before its attempt"


def _counted_truly(record):
    """He reports each ticket that may have been placed, and no other."""
    outcomes = {event.body.approval: event.body.outcome for event in record.of(fe.ActionEnded)}
    released = {event.body.ticket: event.body.approval for event in record.of(TicketReleased)}
    closers = {event.body.ticket: event.actor for event in record.of(TicketClosed)}
    withdrawn = {name for event in record.of(Halted) for name in event.body.withdrawn}
    for name in (event.body.ticket.id for event in record.of(TicketIssued)):
        if name not in closers and name not in withdrawn:
            yield f"{name} still counts against the limits"
        elif outcomes.get(released.get(name)) in ("done", "unknown") and closers.get(name) != "chairman":
            yield f"{name} may have been placed, and was freed without his word"
