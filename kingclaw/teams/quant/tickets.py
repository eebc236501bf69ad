"""A strategy's orders and fills, in his words. Every price here is as traded."""

from typing import Any

from kingclaw.lib.words import Words
from kingclaw.teams.quant.figures import bar_time, price


def order_lines(ticket: dict[str, Any], words: Words) -> list[str]:
    """What is held, and what to do in the next bar. `ticket` is a result's `next_orders`."""
    return [
        words("ticket.held", position=holding(ticket, words)),
        words("ticket.next", orders=next_orders(ticket, words)),
    ]


def holding(ticket: dict[str, Any], words: Words) -> str:
    held = position_text(ticket["held"], words)
    if not ticket["entry_price"]:
        return held
    return words("ticket.entered", position=held, price=price(ticket["entry_price"]))


def next_orders(ticket: dict[str, Any], words: Words) -> str:
    exits = [
        words(f"ticket.{name}", price=_order_price(ticket, name, words))
        for name in ("stop", "target")
        if ticket[name]
    ]
    orders = [*_change(ticket, words), *exits]
    return words("ticket.and").join(orders) if orders else words("ticket.nothing")


def fill_line(fill: dict[str, Any], words: Words) -> str:
    """`fill` is one of a result's `latest_fills`."""
    return words(
        "ticket.filled",
        day=bar_time(fill["time"]),
        how=words(f"ticket.by_{fill['reason']}"),
        side=words(f"ticket.has_{fill['side']}"),
        price=price(fill["price"]),
        position=position_text(fill["position"], words),
    )


def _change(ticket: dict[str, Any], words: Words) -> list[str]:
    if ticket["side"] is None:
        return []
    change = {"side": words(f"ticket.{ticket['side']}"), "position": position_text(ticket["position"], words)}
    if ticket["limit"]:
        return [words("ticket.at_limit", price=_order_price(ticket, "limit", words), **change)]
    return [words("ticket.at_open", **change)]


def _order_price(ticket: dict[str, Any], name: str, words: Words) -> str:
    """The exchange refuses an order beyond the day's limits."""
    level = ticket[name]
    if ticket["limit_up"] and level > ticket["limit_up"]:
        return words("ticket.above_limit", price=price(level))
    if ticket["limit_down"] and level < ticket["limit_down"]:
        return words("ticket.below_limit", price=price(level))
    return price(level)


def position_text(position: float, words: Words) -> str:
    side = "flat" if position == 0 else "long" if position > 0 else "short"
    return words(f"figure.{side}", size=f"{round(abs(position) * 100, 1):g}%")
