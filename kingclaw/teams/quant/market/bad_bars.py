"""Bars that never traded as they are written: invented days, an unfinished last bar, and bad ticks."""

import math
from collections.abc import Sequence
from datetime import date, timedelta

import msgspec

from kingclaw.teams.quant.market.bars import Bar
from kingclaw.teams.quant.market.indicators import rounded
from kingclaw.teams.quant.market.moves import Moves, size
from kingclaw.teams.quant.market.series import Finding

_RECENT_BARS = 20
_LONGEST_BAD_RUN = 3
# With no limit a crash can be undone the next day. Only a slip like a misplaced digit is certainly false.
_SLIP, _BACK_WITHIN = 5, 1.2
_RANGE_SLACK = 1.02
_LONGEST_CLOSURE = timedelta(14)


def idle_times(bars: Sequence[Bar]) -> set[str]:
    """Flat bars with no volume, which Yahoo writes for days when the market was closed."""
    with_volume = sum(bar.volume > 0 for bar in bars)
    if not with_volume:
        return set()
    is_usual = with_volume > len(bars) / 2
    return {
        bar.time
        for before, bar in zip([bars[0], *bars], bars, strict=False)
        if not bar.volume and bar.high == bar.low and (is_usual or math.isclose(bar.close, before.close))
    }


def lacks_volume(bars: Sequence[Bar], index: int) -> bool:
    """A series that has no volumes, or none in those years, says nothing by a zero."""
    if bars[index].volume:
        return False
    recent = bars[max(index - _RECENT_BARS, 0) : index]
    return sum(bar.volume > 0 for bar in recent) > len(recent) / 2


def is_unfinished(bars: Sequence[Bar], closed: date | None, *, needs_volume: bool) -> bool:
    """Of the last bar. `closed` is the latest day whose session was over when the prices came."""
    last = bars[-1]
    is_in_session = closed is not None and closed < last.day <= closed + _LONGEST_CLOSURE
    closes_outside = not last.low / 1.001 <= last.close <= last.high * 1.001
    return is_in_session or closes_outside or (needs_volume and lacks_volume(bars, len(bars) - 1))


def bad_ticks(moves: Moves, explained: set[str]) -> list[Finding]:
    """Bars that leave by an impossible move and come back by another. A source vouches for `explained`."""
    bars, found = moves.bars, []
    faults = [n for n in range(1, len(bars)) if bars[n].time not in explained and moves.fault(n)]
    while len(faults) > 1:
        away = faults.pop(0)
        if _comes_back(moves, away, faults[0]):
            before = bars[away - 1].close
            found += [
                Finding(bar.time, "bad_tick", "removed", rounded(bar.close / before, 6), is_break=True)
                for bar in bars[away : faults.pop(0)]
            ]
    return found


def _comes_back(moves: Moves, away: int, back: int) -> bool:
    out, home = moves.ratio(away), moves.ratio(back)
    if back - away > _LONGEST_BAD_RUN or (out > 1) == (home > 1):
        return False
    before, after = moves.bars[away - 1], moves.bars[back]
    limit = moves.limit_at(away)
    if limit and moves.fault(away) == moves.fault(back) == "beyond_limit":
        return limit.allows(before.close, after.close, after.day, exact=False)
    return size(out) >= _SLIP and size(after.close / before.close) <= _BACK_WITHIN


def trim_ranges(moves: Moves) -> tuple[list[Bar], list[Finding]]:
    """A high or low that no reference price allows would become a level, so it gives way to the body."""
    bars, found = [], []
    for index, bar in enumerate(moves.bars):
        trimmed = _trimmed(moves, index) if bar.high > bar.low * 1.06 else bar
        if trimmed != bar:
            is_certain = moves.limit_at(index) is not None
            found.append(Finding(bar.time, "bad_range", "removed" if is_certain else "kept"))
            bar = trimmed if is_certain else bar
        bars.append(bar)
    return bars, found


def _trimmed(moves: Moves, index: int) -> Bar:
    bar, widest = moves.bars[index], float(_SLIP)
    if limit := moves.limit_at(index):
        least, most = limit.ratios(bar.day)
        widest = most / least * _RANGE_SLACK + 0.02 / bar.close
    bottom, top = sorted((bar.open, bar.close))
    high = top if bar.high > top * widest else bar.high
    low = bottom if bar.low < bottom / widest else bar.low
    return msgspec.structs.replace(bar, high=high, low=low)
