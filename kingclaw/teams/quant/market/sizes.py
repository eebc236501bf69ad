"""The most that a strategy's code asked for, whatever its author says of it."""

from collections.abc import Sequence

import msgspec

from kingclaw.teams.quant.market.bars import Bar
from kingclaw.teams.quant.market.orders import Order

_DIGITS = 6


class Sizes(msgspec.Struct, frozen=True):
    """Fractions of equity, as they were ordered, filled or not.

    `largest_risk` is what an order that added to a position stood to lose at its stop, before costs.
    """

    largest_long: float
    largest_short: float
    largest_risk: float
    entries_without_stop: int


def measure_sizes(bars: Sequence[Bar], orders: Sequence[Order], held: Sequence[float]) -> Sizes:
    """Each order was given at the close of its bar, with that position held."""
    risk, unstopped = 0.0, 0
    for bar, order, before in zip(bars, orders, held, strict=True):
        if order.position in (0, before):
            continue
        side, price = (1 if order.position > 0 else -1), order.limit or bar.close
        if (added := abs(order.position) - max(before * side, 0)) <= 0:
            continue
        if order.stop:
            risk = max(risk, added * (price - order.stop) * side / price)
        else:
            unstopped += 1
    positions = [0.0, *(order.position for order in orders)]
    long, short, risk = (round(abs(each), _DIGITS) for each in (max(positions), min(positions), risk))
    return Sizes(long, short, risk, unstopped)
