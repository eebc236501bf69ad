"""Trend, swings, support and resistance, as of the last bar."""

from collections.abc import Sequence
from typing import Literal

import msgspec

from kingclaw.teams.quant.market.bars import Bar, Prices
from kingclaw.teams.quant.market.indicators import atr, rounded

Trend = Literal["up", "down", "range"]

_SWING_BARS = 5  # on each side, so a swing is known only this many bars later
LOOKBACK_BARS = 500
_TREND_BARS = 60
_SHOWN_LEVELS, _SHOWN_SWINGS = 4, 8


class Swing(msgspec.Struct, frozen=True):
    kind: Literal["high", "low"]
    price: float
    time: str
    confirmed_at: str


class Level(msgspec.Struct, frozen=True):
    """The latest of `touches` swings at about one price. `distance` is a fraction of the last close."""

    price: float
    time: str
    confirmed_at: str
    touches: int
    kind: Literal["high", "low"]
    distance: float
    distance_atrs: float | None


class Levels(msgspec.Struct, frozen=True):
    """Supports and resistances are nearest first, swings oldest first. A level at the close is support."""

    last: str
    last_close: float
    trend: Trend
    supports: list[Level]
    resistances: list[Level]
    swings: list[Swing]


def find_levels(prices: Prices) -> Levels:
    bars = prices.bars[-LOOKBACK_BARS:]
    close = bars[-1].close
    usual_move = atr(prices.bars) or 0.0
    swings = find_swings(bars)
    levels = sorted(_levels(swings, close, usual_move), key=lambda level: abs(level.price - close))
    return Levels(
        last=bars[-1].time,
        last_close=close,
        trend=_trend(bars[-_TREND_BARS:], usual_move / 2),
        supports=[level for level in levels if level.price <= close][:_SHOWN_LEVELS],
        resistances=[level for level in levels if level.price > close][:_SHOWN_LEVELS],
        swings=swings[-_SHOWN_SWINGS:],
    )


def find_swings(bars: Sequence[Bar]) -> list[Swing]:
    """Highs and lows that stand out from their neighbours. Of equal neighbours, the first counts."""
    swings = []
    for index in range(_SWING_BARS, len(bars) - _SWING_BARS):
        bar, before, after = (
            bars[index],
            bars[index - _SWING_BARS : index],
            bars[index + 1 : index + _SWING_BARS + 1],
        )
        if all(bar.high > other.high for other in before) and all(bar.high >= other.high for other in after):
            swings.append(Swing("high", bar.high, bar.time, after[-1].time))
        if all(bar.low < other.low for other in before) and all(bar.low <= other.low for other in after):
            swings.append(Swing("low", bar.low, bar.time, after[-1].time))
    return swings


def _levels(swings: list[Swing], close: float, usual_move: float) -> list[Level]:
    """Group nearby swings under the latest one. An average would be a price that never traded."""
    levels = []
    while swings:
        latest = swings[-1]
        rest = [swing for swing in swings if abs(swing.price - latest.price) > usual_move / 2]
        levels.append(
            Level(
                latest.price,
                latest.time,
                latest.confirmed_at,
                touches=len(swings) - len(rest),
                kind=latest.kind,
                distance=rounded(latest.price / close - 1),
                distance_atrs=rounded((latest.price - close) / usual_move, 3) if usual_move else None,
            )
        )
        swings = rest
    return levels


def _trend(bars: list[Bar], tolerance: float) -> Trend:
    """Up is a higher high and a higher low than in the first half, with the close still in the upper half."""
    if len(bars) < 2 * _SWING_BARS:
        return "range"
    halves = bars[: len(bars) // 2], bars[len(bars) // 2 :]
    old_high, high = (max(bar.high for bar in half) for half in halves)
    old_low, low = (min(bar.low for bar in half) for half in halves)
    if min(high - old_high, low - old_low) > tolerance and bars[-1].close > (high + old_low) / 2:
        return "up"
    if min(old_high - high, old_low - low) > tolerance and bars[-1].close < (old_high + low) / 2:
        return "down"
    return "range"
