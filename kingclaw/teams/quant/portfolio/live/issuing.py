"""Turns drafts into tickets, or into refusals. Pure."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from decimal import Decimal

from msgspec.structs import replace

from kingclaw.lib.words import Words
from kingclaw.teams.quant.portfolio.check import check
from kingclaw.teams.quant.portfolio.events import ZERO, Fill
from kingclaw.teams.quant.portfolio.holdings import is_taiwanese
from kingclaw.teams.quant.portfolio.limits import Breach
from kingclaw.teams.quant.portfolio.limits.wording import describe
from kingclaw.teams.quant.portfolio.live.sizing import (
    NoOrder,
    draft,
    in_steps,
    last_ticket,
    paper_exit,
    sized,
)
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
from kingclaw.teams.quant.portfolio.wording import money, number, shares_text
from proto.events import Body

_LEAST_PERCENT = 50  # of an entry's shares: with fewer it is no longer the strategy's trade
_SPARE_PERCENT = 1  # so that it still passes when he approves it, at slightly other prices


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
        breaches, notes = _breaches(portfolio, order, quotes, now), []
        if breaches and (less := _trimmed(portfolio, order, quotes, now)):
            asked = shares_text(order.symbol, order.shares, words)
            notes = [words("live.trimmed", shares=asked, breach=describe(breaches[0], words))]
            order, breaches = less, []
        if not breaches:
            effect = _effect(portfolio, order, strategy.signal, quotes, now, words)
            events.append(TicketIssued(order, replace(effect, cautions=(*notes, *effect.cautions))))
        elif _was_told(portfolio, strategy, order):
            continue
        else:
            events.append(TicketRefused(order, tuple(describe(each, words) for each in breaches)))
        portfolio = evolve(portfolio, events[-1])
    return events


def _breaches(
    portfolio: Portfolio, order: OrderTicket, quotes: Mapping[str, Quote], now: datetime
) -> list[Breach]:
    """A ticket that catches up is one trade with the shares that have filled, so their risk counts too."""
    rest = Ticket(order).rest
    breaches = check(portfolio, rest, quotes, now)
    if breaches or order.reduces or order.cause != "catch_up" or not order.held:
        return breaches
    whole = check(portfolio, replace(rest, shares=rest.shares + abs(order.held)), quotes, now)
    return [each for each in whole if each.rule == "risk_per_trade"]


def _trimmed(
    portfolio: Portfolio, order: OrderTicket, quotes: Mapping[str, Quote], now: datetime
) -> OrderTicket | None:
    """A strategy that was made to fit a limit is often over it at the worst price that it accepts."""

    def part(percent: int) -> OrderTicket:
        shares = abs(in_steps(order.symbol, order.sign * order.shares * percent / 100))
        return sized(order, Decimal(f"{shares.normalize():f}"))

    def is_over(percent: int) -> bool:
        return bool(_breaches(portfolio, part(percent), quotes, now))

    if order.reduces or is_over(_LEAST_PERCENT):
        return None
    first_over = bisect_left(range(100), True, lo=_LEAST_PERCENT, key=is_over)
    less = part(first_over - 1 - _SPARE_PERCENT)
    return less if less.shares else None


def _was_told(portfolio: Portfolio, strategy: Strategy, order: OrderTicket) -> bool:
    """Of this very trade: once paper has left it, the next entry is another."""
    last = last_ticket(portfolio, strategy)
    if last is None or last.status != "refused" or last.order.position != order.position:
        return False
    return not any(f.day >= last.order.session and f.side != order.side for f in strategy.paper_fills)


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
