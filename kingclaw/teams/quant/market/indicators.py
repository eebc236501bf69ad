"""Measures of a series, each as of its last value. None means that the series is too short."""

import statistics
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import overload

from kingclaw.teams.quant.market.bars import Bar


@overload
def rounded(value: float, digits: int = ...) -> float: ...
@overload
def rounded(value: float | None, digits: int = ...) -> float | None: ...
def rounded(value: float | None, digits: int = 4) -> float | None:
    """To significant digits, since a price may be 0.00002 or 90,000."""
    return None if value is None else float(f"{value:.{digits}g}")


def average(values: Sequence[float], period: int) -> float | None:
    return statistics.fmean(values[-period:]) if len(values) >= period else None


def returns(values: Sequence[float]) -> list[float]:
    """The change from each value to the next, up to the first zero."""
    return [after / before - 1 for before, after in pairwise(values) if before]


def max_drawdown(values: Sequence[float]) -> float:
    return max(1 - value / peak for value, peak in zip(values, accumulate(values, max), strict=True))


def atr(bars: Sequence[Bar], period: int = 14) -> float | None:
    return atr_series(bars, period)[-1]


def atr_series(bars: Sequence[Bar], period: int = 14) -> list[float | None]:
    """The average true range as of each bar."""
    ranges = [max(bar.high, before.close) - min(bar.low, before.close) for before, bar in pairwise(bars)]
    known = _wilder(ranges, period)
    return [*[None] * (len(bars) - len(known)), *known]


def rsi(closes: Sequence[float], period: int = 14) -> float | None:
    moves = [after - before for before, after in pairwise(closes)]
    gain = _wilder([max(move, 0) for move in moves], period)
    movement = _wilder([abs(move) for move in moves], period)
    return 100 * gain[-1] / movement[-1] if gain and movement[-1] else None


def macd(closes: Sequence[float]) -> dict[str, float] | None:
    """Over 12, 26 and 9 bars. In Taiwan the three figures are called DIF, MACD and OSC."""
    fast, slow = _exponential(closes, 12), _exponential(closes, 26)
    line = [a - b for a, b in zip(fast[26 - 12 :], slow, strict=True)]
    if not (signal := _exponential(line, 9)):
        return None
    return {"line": line[-1], "signal": signal[-1], "histogram": line[-1] - signal[-1]}


def bollinger(closes: Sequence[float], period: int = 20) -> dict[str, float] | None:
    if (middle := average(closes, period)) is None:
        return None
    width = 2 * statistics.pstdev(closes[-period:])
    return {"lower": middle - width, "upper": middle + width}


def kd(bars: Sequence[Bar], period: int = 9) -> dict[str, float] | None:
    """The stochastic as drawn in Taiwan: K and D start at 50, and move a third of the way a bar."""
    k = d = 50.0
    for end in range(period, len(bars) + 1):
        window = bars[end - period : end]
        low, high = min(bar.low for bar in window), max(bar.high for bar in window)
        place = (window[-1].close - low) / (high - low) if high > low else 0.5
        k += (100 * min(max(place, 0), 1) - k) / 3
        d += (k - d) / 3
    return {"k": k, "d": d} if len(bars) >= period else None


def adx(bars: Sequence[Bar], period: int = 14) -> float | None:
    """How strong the trend is, from 0 to 100, whichever way it runs."""
    moves = [(bar.high - before.high, before.low - bar.low) for before, bar in pairwise(bars)]
    ups = _wilder([up if up > max(down, 0) else 0 for up, down in moves], period)
    downs = _wilder([down if down > max(up, 0) else 0 for up, down in moves], period)
    lean = [abs(up - down) / (up + down) if up + down else 0 for up, down in zip(ups, downs, strict=True)]
    smoothed = _wilder(lean, period)
    return 100 * smoothed[-1] if smoothed else None


def _wilder(values: Sequence[float], period: int) -> list[float]:
    return _smoothed(values, period, 1 / period)


def _exponential(values: Sequence[float], period: int) -> list[float]:
    return _smoothed(values, period, 2 / (period + 1))


def _smoothed(values: Sequence[float], period: int, weight: float) -> list[float]:
    """One figure for each value from the `period`th on, starting from the plain mean."""
    if len(values) < period:
        return []
    start = statistics.fmean(values[:period])
    return list(accumulate(values[period:], lambda old, new: old + (new - old) * weight, initial=start))
