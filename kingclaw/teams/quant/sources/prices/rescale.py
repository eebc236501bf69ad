"""Putting Yahoo's prices back on the scale of the exchange's closes.

Yahoo may divide by a split that it does not list, or divide only the later years: 0050.TW falls from 58.70 to
14.64 on 2014-01-02, for its split of 2025. The exchange gives the true close on the eve of every action.
"""

import math
from bisect import bisect_left
from datetime import date
from itertools import pairwise

import msgspec

from kingclaw.teams.quant.market.bars import Bar
from kingclaw.teams.quant.sources.prices.action_lists import Entry
from kingclaw.teams.quant.sources.prices.history import History, SourceNote, Wanted
from kingclaw.teams.quant.sources.prices.yahoo_events import undivided

_SAME = math.log(1.01)
_DAILY_LIMIT = -math.log(0.895)


def rescale(
    history: History, recent: list[Bar], entries: list[Entry], wanted: Wanted, exchange: str
) -> History:
    """`recent` are the exchange's newest bars. A scale changes only on a day that shows the change."""
    bars = wanted.within(history.traded())
    places = {bar.day: at for at, bar in enumerate(bars)}
    days = list(places)
    newest = {places[bar.day]: bar.close for bar in recent if bar.day in places}
    acting = {bisect_left(days, each.day): each for each in entries if days[0] < each.day <= days[-1]}
    closes = {at - 1: entry.close for at, entry in acting.items()} | newest
    ratios = {at: _plain(close / bars[at].close) for at, close in sorted(closes.items(), reverse=True)}
    factors = {at: entry.reference / entry.close for at, entry in acting.items()}

    scale = _agreed([ratio for at, ratio in ratios.items() if at in newest])
    scales, matched, unmatched = {len(bars): scale}, len(bars) - 1, []  # each scale holds before its place
    for at, ratio in ratios.items():
        if not _within(_SAME, ratio / scale):
            older = next((ratios[each] for each in ratios if each < at), scale)
            start = _jump(bars, factors, at, matched, ratio / scale)
            # A small action shows no jump. Yahoo has divided by it if the older closes are off as well.
            if _within(_SAME / 2, ratio / scale * factors.get(at + 1, 1)) and not _within(
                _SAME, older / scale
            ):
                start = at + 1
            if start is None:
                unmatched += [] if at in newest else [(days[at], ratio / scale)]
                continue
            scale = scales[start] = ratio
        matched = at
    if set(scales.values()) != {1}:
        history = _scaled(history, bars, scales, wanted, exchange)
    return history.noting(_differences(unmatched, exchange)) if unmatched else history


def _within(limit: float, ratio: float) -> bool:
    return abs(math.log(ratio)) <= limit


def _plain(ratio: float) -> float:
    """4 for 4.0002, which comes of prices that were rounded."""
    whole = round(ratio) if ratio >= 1 else 1 / round(1 / ratio)
    return whole if _within(_SAME if whole == 1 else _SAME / 10, ratio / whole) else ratio


def _agreed(newest_first: list[float]) -> float:
    """The scale of the last days. One close that differs is a wrong close, not a scale."""
    pairs = pairwise(newest_first[:3])
    return next((older for newer, older in pairs if _within(_SAME / 10, newer / older)), 1)


def _is_mended(move: float, change: float) -> bool:
    return not _within(_DAILY_LIMIT, move) and _within(_DAILY_LIMIT, move / change)


def _jump(bars: list[Bar], factors: dict[int, float], first: int, last: int, change: float) -> int | None:
    """The one bar after `first`, through `last`, before which prices must be multiplied by `change`."""
    if first and _is_mended(bars[first - 1].close / bars[first].close, change):  # only that bar is wrong
        return None
    jumps = [
        at
        for at in range(first + 1, last + 1)
        if _is_mended(bars[at].close / bars[at - 1].close / factors.get(at, 1), change)
    ]
    return jumps[0] if len(jumps) == 1 else None


def _scaled(
    history: History, bars: list[Bar], scales: dict[int, float], wanted: Wanted, exchange: str
) -> History:
    """Adj Close stays as it was, unless it has the same false jump."""
    adjusted = [bar.close * history.factors.get(bar.time, 0) for bar in bars]
    scaled, factors, notes, mending = [], dict(history.factors), [], 1.0
    for end, start in pairwise([*scales, 0]):
        for at in range(start, end):
            scaled.append(bar := undivided(bars[at], scales[end], wanted.instrument))
            if bar.time in factors and not bar.fault():
                factors[bar.time] = adjusted[at] * mending / bar.close
        if scales[end] != 1:
            values: dict[str, str | float] = {"first": bars[start].time, "exchange": exchange}
            notes.append(SourceNote("rescaled", bars[end - 1].day, values))
        if start and min(adjusted[start - 1 : start + 1]) > 0:
            change = scales[start] / scales[end]
            mending *= change if _is_mended(adjusted[start] / adjusted[start - 1], change) else 1
    # An event of Yahoo's on such a day stood for the jump that is now gone.
    changed = {bars[at].day for at in scales if at < len(bars)}
    actions = tuple(action for action in history.actions if action.day not in changed)
    rows = [*filter(Bar.fault, history.bars), *scaled]
    return msgspec.structs.replace(history, bars=rows, factors=factors, actions=actions).noting(*notes)


def _differences(unmatched: list[tuple[date, float]], exchange: str) -> SourceNote:
    is_large = not all(_within(_DAILY_LIMIT, ratio) for _, ratio in unmatched)
    values: dict[str, str | float] = {"count": len(unmatched), "exchange": exchange}
    return SourceNote("closes_differ", unmatched[0][0], values, warns=is_large)
