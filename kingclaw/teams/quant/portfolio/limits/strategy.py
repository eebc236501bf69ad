"""Whether a strategy keeps his limits. Pure.

Its positions and its drawdown are read as fractions of all his equity, since an approval names no sum. So it
keeps the limits with whatever part of his money it is later given.
"""

import math
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any

from kingclaw.lib.words import Words
from kingclaw.teams.quant.portfolio.limits import Limits
from kingclaw.teams.quant.portfolio.limits.wording import percent
from proto.work import Packet

Content = Mapping[str, Any]


def size_limit(limits: Limits) -> Decimal | None:
    return min(filter(None, [limits.max_position, limits.max_exposure]), default=None)


def of_rules(limits: Limits, strategy: Content, words: Words) -> list[str]:
    """What its author declares."""
    if strategy["direction"] == "no_trade":
        return []
    is_short = limits.no_shorts and strategy["direction"] != "long"
    return [
        *([words("strategy_breach.direction")] if is_short else []),
        *_over("size", strategy.get("max_position"), size_limit(limits), words),
        *_over("risk", strategy.get("risk_per_trade"), limits.risk_per_trade, words),
    ]


def of_backtest(limits: Limits, figures: Content, words: Words) -> list[str]:
    """What its code did in sample."""
    drawdown = [_with_advice(each, limits, figures, words) for each in of_drawdown(limits, figures, words)]
    return [*of_orders(limits, figures, words), *drawdown]


def of_orders(limits: Limits, figures: Content, words: Words) -> Iterator[str]:
    if not (sizes := figures.get("sizes")):  # an earlier release measured none
        if limits.no_shorts or limits.risk_per_trade or size_limit(limits):
            yield words("strategy_breach.unmeasured")
        return
    if limits.no_shorts and sizes["largest_short"]:
        yield words("strategy_breach.short", value=percent(_exact(sizes["largest_short"])))
    yield from _over("size", max(sizes["largest_long"], sizes["largest_short"]), size_limit(limits), words)
    yield from _over("risk", sizes["largest_risk"], limits.risk_per_trade, words)
    if limits.risk_per_trade and sizes["entries_without_stop"]:
        yield words("strategy_breach.no_stop", limit=percent(limits.risk_per_trade))


def of_drawdown(limits: Limits, figures: Content, words: Words) -> Iterator[str]:
    return _over("drawdown", figures["max_drawdown"], limits.max_drawdown, words)


def of_packet(limits: Limits, packet: Packet, words: Words) -> list[str]:
    """All but what is held out, so a role may read these."""
    strategy, backtest = packet.section("strategy"), packet.section("backtest")
    declared = of_rules(limits, strategy, words) if strategy else []
    return [*declared, *(of_backtest(limits, backtest["figures"], words) if backtest else [])]


def with_held_out(limits: Limits, packet: Packet, words: Words) -> list[str]:
    """For him alone. The held-out run's orders count too, since its position is the one that is traded."""
    held_out = (packet.section("holdout_score") or {}).get("held_out")
    return of_packet(limits, packet, words) or ([*of_orders(limits, held_out, words)] if held_out else [])


def _with_advice(breach: str, limits: Limits, figures: Content, words: Words) -> str:
    """Its author cannot backtest, and would otherwise guess at a size until the revisions run out."""
    if not limits.max_drawdown or (drawdown := figures["max_drawdown"]) >= 1:
        return breach
    # Losses compound, so a drawdown shrinks more slowly than the position. A tenth is kept in hand.
    factor = 0.9 * math.log(1 - limits.max_drawdown) / math.log(1 - drawdown)
    return words("mark.aside", text=breach, aside=words("strategy_breach.scale", factor=f"{factor:.2g}"))


def _over(name: str, measured: float | None, limit: Decimal | None, words: Words) -> Iterator[str]:
    if measured and limit and _exact(measured) > limit:
        yield words(f"strategy_breach.{name}", value=percent(_exact(measured)), limit=percent(limit))


def _exact(fraction: float) -> Decimal:
    """So that 0.1 + 0.2 is exactly at a limit of 30%."""
    return Decimal(f"{fraction:.6f}")
