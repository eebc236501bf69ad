"""Measures of a series, each as of its last value. None means that the series is too short."""

import statistics
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import overload

from kingclaw.market.bars import Bar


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
    ranges = [max(bar.high, before.close) - min(bar.low, before.close) for before, bar in pairwise(bars)]
    return _wilder(ranges, period)


def rsi(closes: Sequence[float], period: int = 14) -> float | None:
    moves = [after - before for before, after in pairwise(closes)]
    gain = _wilder([max(move, 0) for move in moves], period)
    movement = _wilder([abs(move) for move in moves], period)
    return 100 * gain / movement if gain is not None and movement else None


def _wilder(values: Sequence[float], period: int) -> float | None:
    if len(values) < period:
        return None
    smoothed = statistics.fmean(values[:period])
    for value in values[period:]:
        smoothed += (value - smoothed) / period
    return smoothed
