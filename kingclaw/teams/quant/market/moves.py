"""Whether trading explains the move from one bar to another: by the daily limit, or else by its shape."""

import statistics
from collections.abc import Sequence
from datetime import date, timedelta
from typing import Literal

from kingclaw.teams.quant.market.bars import Bar
from kingclaw.teams.quant.market.limits import Limit

Fault = Literal["beyond_limit", "across_missing_days", "jump"]

_RECENT_BARS = 20
# With no limit: a gap as wide as a split of 3 for 2, and a move that is worth naming however it came about.
_GAP, _ANY_MOVE = 1.4, 2.5
_HEAVY_TRADING = 3
_ORDINARY_MOVE = 1.1
# A short absence is nearly always a suspension, which does not widen the limit. A long one may hide anything.
_MOST_LOST_SESSIONS, _LONG_ABSENCE = 4, 20
_SATURDAYS_UNTIL = date(2000, 12, 31)


def size(ratio: float) -> float:
    """A halving and a doubling are both 2."""
    return max(ratio, 1 / ratio)


class Moves:
    """Each method takes the index of the later bar. `factor` is what a source says of that day."""

    def __init__(self, bars: Sequence[Bar], limit: Limit | None) -> None:
        self.bars = bars
        self._limit = limit

    def limit_at(self, index: int) -> Limit | None:
        limit = self._limit
        return limit if limit and limit.binds and index >= limit.free_bars else None

    def ratio(self, index: int) -> float:
        return self.bars[index].close / self.bars[index - 1].close

    def fault(self, index: int, factor: float = 1.0) -> Fault | None:
        bar, reference = self.bars[index], self.bars[index - 1].close * factor
        if size(bar.close / reference) < 1.03:  # inside every limit there has been
            return None
        if (limit := self.limit_at(index)) is None:
            return "jump" if self._is_jump(index, reference) else None
        if limit.allows(reference, bar.close, bar.day, exact=self._is_exact(index, factor)):
            return None
        missing = self.missing_days(index)
        sessions = 1 + min(missing, _MOST_LOST_SESSIONS)
        is_reachable = missing and limit.allows(reference, bar.close, bar.day, exact=False, sessions=sessions)
        return "across_missing_days" if is_reachable or missing > _LONG_ABSENCE else "beyond_limit"

    def is_ordinary(self, index: int, factor: float) -> bool:
        if self.limit_at(index):
            return self.fault(index, factor) is None
        return size(self.ratio(index) / factor) <= _ORDINARY_MOVE

    def opens_apart(self, index: int, factor: float, least: float) -> bool:
        """Whether the whole move came before the open, as that of a split does."""
        bar, reference = self.bars[index], self.bars[index - 1].close * factor
        return min(size(bar.open / reference), size(bar.close / reference)) >= least

    def missing_days(self, index: int) -> int:
        """Days with no bar before this one on which Taiwan may have traded. Holidays are among them."""
        before, day = self.bars[index - 1].day, self.bars[index].day
        between = (before + timedelta(ahead) for ahead in range(1, (day - before).days))
        return sum(each.weekday() < (6 if each <= _SATURDAYS_UNTIL else 5) for each in between)

    def locked(self, index: int, factor: float = 1.0) -> Literal["buy", "sell"] | None:
        """The side that could not fill, if the bar never left a limit."""
        bar, reference = self.bars[index], self.bars[index - 1].close * factor
        if self._limit is None or bar.high != bar.low:
            return None
        if not self._limit.reached(reference, bar.close, bar.day, exact=self._is_exact(index, factor)):
            return None
        return "buy" if bar.close > reference else "sell"

    def _is_exact(self, index: int, factor: float) -> bool:
        """Adjusted prices fall on a tick now and then, but not for weeks together."""
        recent = self.bars[max(index - _RECENT_BARS, 0) : index + 1]
        limit = self._limit
        return factor == 1 and limit is not None and all(limit.is_on_tick(bar.close) for bar in recent)

    def _is_jump(self, index: int, reference: float) -> bool:
        bar = self.bars[index]
        if size(bar.close / reference) >= _ANY_MOVE:
            return True
        factor = reference / self.bars[index - 1].close
        return self.opens_apart(index, factor, _GAP) and not self._is_traded_heavily(index)

    def _is_traded_heavily(self, index: int) -> bool:
        """News brings more shares and more money. A split changes only the number of shares."""
        bar, recent = self.bars[index], self.bars[max(index - _RECENT_BARS, 0) : index]
        shares = statistics.median(each.volume for each in recent)
        money = statistics.median(each.volume * each.close for each in recent)
        return bar.volume > _HEAVY_TRADING * shares and bar.volume * bar.close > _HEAVY_TRADING * money
