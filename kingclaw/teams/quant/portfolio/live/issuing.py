"""Turns drafts into tickets, or into refusals. Pure."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime

from kingclaw.lib.words import Words
from kingclaw.teams.quant.portfolio.check import check
from kingclaw.teams.quant.portfolio.events import ZERO, Fill
from kingclaw.teams.quant.portfolio.holdings import is_taiwanese
from kingclaw.teams.quant.portfolio.limits.wording import describe
from kingclaw.teams.quant.portfolio.live.sizing import NoOrder, draft, last_ticket, paper_exit
from kingclaw.teams.quant.portfolio.quotes import Quote
from kingclaw.teams.quant.portfolio.state import Portfolio, evolve, with_entries
from kingclaw.teams.quant.portfolio.tickets.events import (
    Effect,
    OrderTicket,
    Signal,
    Standing,
    TicketIssued,
    TicketRefused,
)
from kingclaw.teams.quant.portfolio.tickets.state import Strategy, Ticket
from kingclaw.teams.quant.portfolio.valuation import value
from kingclaw.teams.quant.portfolio.wording import money, number
from proto.events import Body


def wanted(portfolio: Portfolio, strategy: Strategy, now: datetime) -> OrderTicket | None:
    """`upkeep` tells him of what cannot be ordered."""
    with suppress(NoOrder):
        return draft(portfolio, strategy, now)
    return None


def issue(portfolio: Portfolio, quotes: Mapping[str, Quote], now: datetime, words: Words) -> list[Body]:
    """Each is checked with those before it. One that stays refused is recorded once, and tried again."""
    events: list[Body] = []
    for strategy in portfolio.live.running:
        if not (strategy.signal and (order := wanted(portfolio, strategy, now))):
            continue
        last = last_ticket(portfolio, strategy)
        if not (breaches := check(portfolio, Ticket(order).rest, quotes, now)):
            events.append(TicketIssued(order, _effect(portfolio, order, strategy.signal, quotes, now, words)))
        elif last and last.status == "refused" and last.order.position == order.position:
            continue
        else:
            events.append(TicketRefused(order, tuple(describe(each, words) for each in breaches)))
        portfolio = evolve(portfolio, events[-1])
    return events


def _effect(
    portfolio: Portfolio,
    order: OrderTicket,
    signal: Signal,
    quotes: Mapping[str, Quote],
    now: datetime,
    words: Words,
) -> Effect:
    def standing(state: Portfolio) -> Standing:
        worth = value(state, quotes, now)
        position = worth.positions.get(order.symbol)
        return Standing(
            shares=state.shares(order.symbol),
            cash=state.cash.get(order.currency, ZERO),
            weight=position.weight if position else ZERO,
            exposure=worth.exposure / worth.value if worth.value > 0 else None,
        )

    # An exit is priced at the day's limit only to be sure of a fill.
    fill = Fill(
        id=order.id,
        day=max([signal.day, *(entry.day for entry in portfolio.in_force[-1:])]),
        symbol=order.symbol,
        side=order.side,
        shares=order.shares,
        price=signal.reference if order.at_open and order.reduces else order.price,
        fee=order.fee,
        tax=order.tax,
        currency=order.currency,
    )
    after = standing(with_entries(portfolio, fill))
    name = quotes[order.symbol].name if order.symbol in quotes else ""
    return Effect(standing(portfolio), after, name, tuple(_cautions(order, signal, after, words)))


def _cautions(order: OrderTicket, signal: Signal, after: Standing, words: Words) -> Iterator[str]:
    if order.cause in ("stop", "target") and (left := paper_exit(signal)):
        yield words(f"live.paper_{order.cause}", day=left.day, price=number(left.price))
    if order.reduces and order.cause != "signal":
        yield words("live.maybe_closed", id=order.id)
    elif order.cause == "catch_up":
        yield words("live.catching_up")
    if signal.ex_date != "none" and is_taiwanese(order.symbol):
        yield words(f"live.ex_{signal.ex_date}", cash=number(signal.close - signal.reference))
    if order.side == "buy" and after.cash < 0:
        yield words("live.overdraws", short=money(-after.cash, order.currency))
