"""Breaks of structure, order blocks and fair-value gaps, each with the time at which it became known.

Bars are read once, in order. A later bar can add a finding, or date the touch or the end of a zone, and
changes nothing else.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from heapq import heappop, heappush
from typing import Literal, get_args

import msgspec

from kingclaw.teams.quant.market.bars import Bar, Prices
from kingclaw.teams.quant.market.indicators import atr, atr_series, rounded
from kingclaw.teams.quant.market.levels import Swing, find_swings

Side = Literal["bullish", "bearish"]

_LEAST_GAP_ATRS = 0.25
_SHOWN_BREAKS, _SHOWN_ZONES = 4, 3


class Break(msgspec.Struct, frozen=True):
    """The first close beyond the latest swing. It is a reversal if the break before went the other way."""

    side: Side
    price: float
    swing_time: str
    confirmed_at: str
    reversal: bool


class Zone(msgspec.Struct):
    """A bullish zone is below price when it is confirmed, and a bearish one above."""

    side: Side
    low: float
    high: float
    time: str
    confirmed_at: str
    touched_at: str | None = None
    ended_at: str | None = None


class History(msgspec.Struct, frozen=True):
    """Everything found, in the order in which it became known."""

    swings: list[Swing]
    breaks: list[Break]
    order_blocks: list[Zone]
    gaps: list[Zone]


class OpenZone(msgspec.Struct, frozen=True):
    """Distances are from the last close to the nearer edge, and 0 inside the zone."""

    side: Side
    low: float
    high: float
    time: str
    confirmed_at: str
    touched_at: str | None
    distance: float
    distance_atrs: float | None


class Structure(msgspec.Struct, frozen=True):
    """`bias` is the side of the last break. Breaks are oldest first, and zones nearest first."""

    last: str
    last_close: float
    bias: Side | None
    next_break_above: Swing | None
    next_break_below: Swing | None
    breaks: list[Break]
    order_blocks: list[OpenZone]
    fair_value_gaps: list[OpenZone]


def find_structure(prices: Prices) -> Structure:
    """What still stands at the last bar, in brief."""
    bars = prices.bars
    found, close, usual_move = history(bars), bars[-1].close, atr(bars)
    broken = {(each.side, each.swing_time) for each in found.breaks}
    latest = {_side(swing): swing for swing in found.swings}
    intact = {side: swing for side, swing in latest.items() if (side, swing.time) not in broken}
    return Structure(
        last=bars[-1].time,
        last_close=close,
        bias=found.breaks[-1].side if found.breaks else None,
        next_break_above=intact.get("bullish"),
        next_break_below=intact.get("bearish"),
        breaks=found.breaks[-_SHOWN_BREAKS:],
        order_blocks=_nearest(found.order_blocks, close, usual_move),
        fair_value_gaps=_nearest(found.gaps, close, usual_move),
    )


def history(bars: Sequence[Bar]) -> History:
    swings = find_swings(bars)
    index = {bar.time: n for n, bar in enumerate(bars)}
    breaks = list(_breaks(bars, swings))
    blocks = [_order_block(each, bars[index[each.swing_time] : index[each.confirmed_at]]) for each in breaks]
    # One leg can break two swings, and it still has one origin.
    first = {(block.side, block.time): block for block in reversed(blocks)}
    blocks = [block for block in blocks if first[block.side, block.time] is block]
    gaps = list(_gaps(bars))
    _follow([*blocks, *gaps], bars)
    return History(swings, breaks, blocks, gaps)


def _side(swing: Swing) -> Side:
    """Of the break that would pass it."""
    return "bullish" if swing.kind == "high" else "bearish"


def _breaks(bars: Sequence[Bar], swings: list[Swing]) -> Iterator[Break]:
    confirmed: dict[str, list[Swing]] = defaultdict(list)
    for swing in swings:
        confirmed[swing.confirmed_at].append(swing)
    watched: dict[Side, Swing] = {}
    bias: Side | None = None
    for bar in bars:
        for side, swing in list(watched.items()):
            if bar.close > swing.price if side == "bullish" else bar.close < swing.price:
                yield Break(side, swing.price, swing.time, bar.time, reversal=bias not in (None, side))
                bias = side
                del watched[side]
        watched |= {_side(swing): swing for swing in confirmed.get(bar.time, ())}


def _order_block(broke: Break, pullback: Sequence[Bar]) -> Zone:
    """The last bar against the move, up to the extreme that the move began from; else the extreme itself."""
    up = broke.side == "bullish"
    latest_first = range(len(pullback) - 1, -1, -1)
    turn = min(latest_first, key=lambda n: pullback[n].low if up else -pullback[n].high)
    against = (b for b in pullback[turn::-1] if (b.close < b.open if up else b.close > b.open))
    bar = next(against, pullback[turn])
    return Zone(broke.side, bar.low, bar.high, bar.time, broke.confirmed_at)


def _gaps(bars: Sequence[Bar]) -> Iterator[Zone]:
    """Prices between the first and third of three bars, which neither of the two reached."""
    for first, middle, third, usual_move in zip(bars, bars[1:], bars[2:], atr_series(bars), strict=False):
        if usual_move is None:
            continue
        least = _LEAST_GAP_ATRS * usual_move
        if third.low - first.high > least:
            yield Zone("bullish", first.high, third.low, middle.time, third.time)
        elif first.low - third.high > least:
            yield Zone("bearish", third.high, first.low, middle.time, third.time)


def _follow(zones: list[Zone], bars: Sequence[Bar]) -> None:
    """Date each zone's first touch and its end. With heaps, a bar visits only the zones it reaches."""
    confirmed: dict[str, list[int]] = defaultdict(list)
    for n, zone in enumerate(zones):
        confirmed[zone.confirmed_at].append(n)
    # Times `sign`, prices rise towards the zone on either side.
    for side, sign, near, far in (("bullish", -1, "high", "low"), ("bearish", 1, "low", "high")):
        untouched: list[tuple[float, int]] = []
        standing: list[tuple[float, int]] = []
        for bar in bars:
            while untouched and untouched[0][0] <= max(sign * getattr(bar, far), sign * bar.close):
                zones[heappop(untouched)[1]].touched_at = bar.time
            while standing and standing[0][0] < sign * bar.close:
                zones[heappop(standing)[1]].ended_at = bar.time
            for n in confirmed.get(bar.time, ()):
                if zones[n].side == side:
                    heappush(untouched, (sign * getattr(zones[n], near), n))
                    heappush(standing, (sign * getattr(zones[n], far), n))


def _nearest(zones: list[Zone], close: float, usual_move: float | None) -> list[OpenZone]:
    def away(zone: Zone) -> float:
        return min(max(close, zone.low), zone.high) - close

    standing = sorted((zone for zone in reversed(zones) if not zone.ended_at), key=lambda z: abs(away(z)))
    shown = [
        zone for side in get_args(Side) for zone in [z for z in standing if z.side == side][:_SHOWN_ZONES]
    ]
    return [
        OpenZone(
            zone.side,
            zone.low,
            zone.high,
            zone.time,
            zone.confirmed_at,
            zone.touched_at,
            distance=rounded(away(zone) / close),
            distance_atrs=rounded(away(zone) / usual_move, 3) if usual_move else None,
        )
        for zone in sorted(shown, key=lambda zone: abs(away(zone)))
    ]
