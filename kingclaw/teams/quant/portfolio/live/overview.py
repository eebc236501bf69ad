"""Each live strategy beside its paper account."""

from collections.abc import Iterator
from decimal import Decimal

import msgspec

from kingclaw.lib.words import Words
from kingclaw.teams.quant.portfolio.events import ZERO
from kingclaw.teams.quant.portfolio.live.position import live_position
from kingclaw.teams.quant.portfolio.live.wording import ticket_line
from kingclaw.teams.quant.portfolio.state import Portfolio
from kingclaw.teams.quant.portfolio.tickets.events import OrderTicket, PaperFill
from kingclaw.teams.quant.portfolio.tickets.state import Status, Strategy, Ticket
from kingclaw.teams.quant.portfolio.wording import money, number, shares_text
from kingclaw.teams.quant.tickets import position_text

_LATEST = 5


class TicketView(msgspec.Struct):
    """`slippage` is what its fills cost beyond paper's price. It is negative if he did better."""

    ticket: OrderTicket
    status: Status
    filled: Decimal
    remaining: Decimal
    average_price: Decimal | None
    paper_price: Decimal | None
    slippage: Decimal | None
    approval: str | None
    reasons: tuple[str, ...]


class StrategyView(msgspec.Struct):
    """`missed` are the orders that paper filled and he did not."""

    id: str
    symbol: str
    capital: Decimal
    halted: bool
    shares: Decimal
    profit: Decimal | None
    paper_position: float | None
    slippage: Decimal
    missed: list[PaperFill]


class Overview(msgspec.Struct):
    strategies: list[StrategyView]
    tickets: list[TicketView]


def overview(portfolio: Portfolio) -> Overview:
    """Of each symbol, the strategy that went live last."""
    live = portfolio.live
    latest = {each.symbol: each for each in sorted(live.strategies.values(), key=lambda s: s.since)}
    return Overview(
        [_strategy_view(portfolio, each) for each in latest.values()],
        [ticket_view(portfolio, each) for each in live.tickets.values()],
    )


def ticket_view(portfolio: Portfolio, ticket: Ticket) -> TicketView:
    order, price = ticket.order, ticket.average_price
    paper = _paper_fill(portfolio.live.strategies[order.strategy], order)
    return TicketView(
        ticket=order,
        status=ticket.status,
        filled=ticket.filled,
        remaining=ticket.remaining,
        average_price=price,
        paper_price=paper.price if paper else None,
        slippage=round((price - paper.price) * ticket.filled * order.sign, 2) if paper and price else None,
        approval=ticket.approval,
        reasons=ticket.reasons,
    )


def overview_text(portfolio: Portfolio, words: Words) -> str:
    blocks = ["\n".join(_lines(portfolio, each, words)) for each in overview(portfolio).strategies]
    return "\n\n".join(blocks) or words("live.nothing")


def _paper_fill(strategy: Strategy, order: OrderTicket) -> PaperFill | None:
    """Of the same session, or for a ticket that follows paper, the one that it follows."""
    if order.id not in strategy.tickets:
        return None
    for fill in reversed(strategy.paper_fills):
        is_its_own = fill.day == order.session if order.cause == "signal" else fill.day < order.session
        if is_its_own and fill.side == order.side:
            return fill
    return None


def _strategy_view(portfolio: Portfolio, strategy: Strategy) -> StrategyView:
    signal, tickets = strategy.signal, [portfolio.live.tickets[name] for name in strategy.tickets]
    held = live_position(portfolio, strategy.symbol, strategy.since.date())
    followed = {(each.order.session, each.order.side) for each in tickets if each.fills or each.is_open}
    ordered = (fill for fill in strategy.paper_fills if fill.reason in ("signal", "limit"))
    return StrategyView(
        id=strategy.id,
        symbol=strategy.symbol,
        capital=strategy.capital,
        halted=strategy.halted,
        shares=held.shares,
        profit=round(held.profit(signal.close), 2) if signal else None,
        paper_position=signal.paper_held if signal else None,
        slippage=sum((ticket_view(portfolio, each).slippage or ZERO for each in tickets), ZERO),
        missed=[fill for fill in ordered if (fill.day, fill.side) not in followed],
    )


def strategy_lines(portfolio: Portfolio, view: StrategyView, words: Words) -> Iterator[str]:
    strategy = portfolio.live.strategies[view.id]
    symbol, currency = strategy.symbol, strategy.currency
    key = "live.heading_halted" if view.halted else "live.heading"
    yield words(key, symbol=symbol, capital=money(view.capital, currency))
    held = ("-" if view.shares < 0 else "") + shares_text(symbol, view.shares, words)
    yield words("live.holds", shares=held)
    if (signal := strategy.signal) and view.profit is not None:
        yield words("live.paper_holds", position=position_text(signal.paper_held, words))
        yield words("live.profit", day=signal.day, amount=money(view.profit, currency, signed=True))
    if view.slippage:
        key = "live.worse" if view.slippage > 0 else "live.better"
        yield words(key, amount=money(abs(view.slippage), currency))
    if view.missed:
        yield words("live.missed_signals", count=len(view.missed), day=view.missed[-1].day)


def _lines(portfolio: Portfolio, view: StrategyView, words: Words) -> Iterator[str]:
    yield from strategy_lines(portfolio, view, words)
    own = [each for each in portfolio.live.tickets.values() if each.order.symbol == view.symbol]
    for ticket in (each for each in own if each.is_open or each in own[-_LATEST:]):
        line = f"{ticket.order.session:%m/%d} {ticket_line(ticket, words)}"
        if paper := ticket_view(portfolio, ticket).paper_price:
            line = words("mark.aside", text=line, aside=words("live.paper_price", price=number(paper)))
        yield line
