"""The last check of a ticket, and what the outcome of sending it means for the portfolio.

The check commits the release before anything leaves, so the ticket counts against the limits whatever dies
next. Only the outcome in its flow frees a released ticket: a replica that has lost the action's lock cannot
know what has been sent since.
"""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from kingclaw.sdk import ActionCheck, Reaction, TeamContext, Words
from kingclaw.teams.quant.portfolio.check import check, quotes_needed
from kingclaw.teams.quant.portfolio.limits.wording import describe
from kingclaw.teams.quant.portfolio.live.position import is_outdated
from kingclaw.teams.quant.portfolio.quotes import Quote, last_quotes, refresh_quotes
from kingclaw.teams.quant.portfolio.state import Portfolio
from kingclaw.teams.quant.portfolio.stream import STREAM, portfolio_of, read_portfolio
from kingclaw.teams.quant.portfolio.tickets.events import (
    OrderTicket,
    TicketClosed,
    TicketReleased,
    TicketUnknown,
)
from kingclaw.teams.quant.portfolio.tickets.state import Live, obstacle
from proto import flow_events as fe
from proto.events import Body, Event
from proto.work import Packet

KIND = "order_ticket"
_UNSENT = ("refused", "failed", "cancelled")
_QUOTE_SECONDS = 30.0  # well within the time that a check is given


class Ruling(NamedTuple):
    """With no `causes`, the ticket may go once the events are committed."""

    events: list[Body]
    causes: tuple[str, ...] = ()


def rule_on(
    portfolio: Portfolio,
    order: OrderTicket,
    approval: str,
    quotes: Mapping[str, Quote],
    now: datetime,
    words: Words,
) -> Ruling:
    """An approval that has released the ticket is asked about again only if it has sent nothing."""
    live, ticket = portfolio.live, portfolio.live.tickets.get(order.id)
    is_again = ticket is not None and ticket.approval == approval
    if ticket and is_again:
        live = replace(live, tickets={**live.tickets, order.id: replace(ticket, approval=None)})
    if found := obstacle(live, order, now):
        return Ruling([], (words(f"sending.{found}"),))
    breaches = check(portfolio, live.tickets[order.id].rest, quotes, now)
    causes = tuple(describe(breach, words) for breach in breaches)
    if is_outdated(portfolio, order):
        causes = (words("live.outdated"),)
    if is_again:
        return Ruling([], causes)
    # Closed at once, so that of two tickets which break a limit only together, the other can go.
    event = TicketClosed(order.id, "refused", causes) if causes else TicketReleased(order.id, approval)
    return Ruling([event], causes)


def after_outcome(live: Live, order: OrderTicket, ended: fe.ActionEnded, today: date) -> list[Body]:
    """What is done, handed over or unknown goes on counting until it is reported."""
    ticket = live.tickets.get(order.id)
    if ticket is None or ticket.order != order or ticket.approval not in (None, ended.approval):
        return []
    # Even a pending one may have gone, if a backup was restored.
    if ended.outcome == "unknown" and ticket.status in ("pending", "released"):
        return [TicketUnknown(order.id, today)]
    # One that is still pending is closed too, or a check that is running yet could release it for nothing.
    # One with a fill, he has placed by hand all the same.
    is_its_own = ticket.approval is not None or ticket.status == "pending"
    if ended.outcome in _UNSENT and is_its_own and ticket.is_open and not ticket.fills:
        reasons = tuple(ended.detail.splitlines()) if ended.outcome == "refused" else ()
        return [TicketClosed(order.id, "refused" if reasons else "cancelled", reasons)]
    return []


def _ticket_in(packet: Packet) -> OrderTicket | None:
    with suppress(msgspec.ValidationError):
        return msgspec.convert(packet.sections.get("ticket"), OrderTicket) if packet.kind == KIND else None
    return None


async def _check(approval: str, packet: Packet, context: TeamContext) -> str | None:
    words = context.company.words
    if (order := _ticket_in(packet)) is None:
        return words("sending.no_ticket")
    quotes = await _quotes_for(order, context)
    [(now,)] = await context.log.database.query("SELECT now()")  # asking for them has taken time
    rulings = []

    def decide(events: list[Event]) -> list[Body]:
        rulings.append(rule_on(portfolio_of(events), order, approval, quotes, now, words))
        return rulings[-1].events

    await context.change(STREAM, decide)
    return "\n".join(rulings[-1].causes) or None


async def _quotes_for(order: OrderTicket, context: TeamContext) -> Mapping[str, Quote]:
    """A ticket that needs no price, as one that only reduces risk, waits for no source."""
    portfolio = await read_portfolio(context.log)
    ticket = portfolio.live.tickets.get(order.id)
    if ticket is None:
        return {}
    symbols = quotes_needed(portfolio, ticket.rest)
    if check(portfolio, ticket.rest, {}, context.now):
        with suppress(TimeoutError):
            async with asyncio.timeout(_QUOTE_SECONDS):
                return await refresh_quotes(context, symbols)
    return await last_quotes(context.log, symbols)


async def _on_outcome(event: Event | None, context: TeamContext) -> None:
    assert event is not None
    requests = await context.log.flow(event.flow or "", [fe.ApprovalRequested.TYPE])
    try:
        ended, bodies = event.body, [each.body for each in requests]
    except msgspec.DecodeError:
        return  # he is told that the flow is damaged, and its ticket goes on counting
    assert isinstance(ended, fe.ActionEnded)
    packets = {each.approval: each.packet for each in bodies if isinstance(each, fe.ApprovalRequested)}
    if (packet := packets.get(ended.approval)) and (order := _ticket_in(packet)):
        day = event.at.astimezone(context.company.zone).date()
        await context.change(STREAM, lambda seen: after_outcome(portfolio_of(seen).live, order, ended, day))


EXTENSIONS = (ActionCheck(KIND, _check), Reaction("ticket_outcomes", [fe.ActionEnded.TYPE], _on_outcome))
