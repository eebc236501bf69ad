"""Tickets and live strategies as he reads them."""

from collections.abc import Iterator

from kingclaw.lib.words import Words
from kingclaw.teams.quant.portfolio.live.position import live_position
from kingclaw.teams.quant.portfolio.state import Portfolio
from kingclaw.teams.quant.portfolio.tickets.events import Halted, OrderTicket
from kingclaw.teams.quant.portfolio.tickets.state import Ticket
from kingclaw.teams.quant.portfolio.wording import number, price_text, shares_text


def side_text(order: OrderTicket, words: Words) -> str:
    is_short = order.held < 0 or (order.side == "sell" and not order.reduces)
    return words(f"live.{order.side}_short" if is_short else f"live.{order.side}")


def headline(order: OrderTicket, words: Words) -> str:
    """It has no price, since it is a flow's title, which models read."""
    shares = shares_text(order.symbol, order.shares, words)
    return f"{order.id} {side_text(order, words)} {order.symbol} {shares}"


def status_text(ticket: Ticket, words: Words) -> str:
    order, status = ticket.order, words(f"live_status.{ticket.status}")
    if (price := ticket.average_price) is None:
        return status
    shown = {"shares": shares_text(order.symbol, ticket.filled, words), "price": price_text(price)}
    if not ticket.remaining:
        return words("live.filled_at", **shown)
    key = "live.part_open" if ticket.is_open else "live.part_closed"
    return words(key, rest=shares_text(order.symbol, ticket.remaining, words), **shown)


def ticket_line(ticket: Ticket, words: Words) -> str:
    return headline(ticket.order, words) + words("mark.colon") + status_text(ticket, words)


def halt_text(halted: Halted, portfolio: Portfolio, words: Words) -> str:
    return "\n".join(_halt_lines(halted, portfolio, words))


def _halt_lines(halted: Halted, portfolio: Portfolio, words: Words) -> Iterator[str]:
    live = portfolio.live
    symbols = [live.strategies[name].symbol for name in halted.strategies]
    yield words("live.halted", symbols=words("mark.list").join(symbols)) if symbols else words("live.nothing")
    for name in halted.withdrawn:
        yield words("live.withdrawn", ticket=headline(live.tickets[name].order, words))
    for name in halted.at_broker:
        yield words("live.at_broker", ticket=ticket_line(live.tickets[name], words))
    for symbol in symbols:
        if held := live_position(portfolio, symbol).shares:
            stop = portfolio.holdings[symbol].stop if symbol in portfolio.holdings else None
            shown = {"symbol": symbol, "shares": shares_text(symbol, held, words)}
            yield words("live.still_held", stop=number(stop) if stop else words("live.none"), **shown)
