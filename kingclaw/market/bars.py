"""A series of prices, wherever it came from."""

from datetime import date, datetime

import msgspec

from kingclaw.errors import BadInput


class Bar(msgspec.Struct, frozen=True):
    """`time` is ISO 8601: a date, or a date and time where the source gives one."""

    time: str
    open: float
    high: float
    low: float
    close: float
    volume: float

    @property
    def day(self) -> date:
        return date.fromisoformat(self.time[:10])


class Prices(msgspec.Struct, frozen=True):
    """At least one bar, oldest first. `dropped` counts the source's rows that had no prices."""

    bars: list[Bar]
    dropped: int = 0

    def until(self, day: date) -> "Prices":
        """The bars through the end of `day`, on the clock they were written in."""
        if not (bars := [bar for bar in self.bars if bar.day <= day]):
            raise BadInput(f"there are no prices on or before {day}; the first bar is {self.bars[0].time}")
        return Prices(bars, self.dropped)

    @property
    def years(self) -> float:
        first, last = (datetime.fromisoformat(self.bars[end].time) for end in (0, -1))
        return (last - first).total_seconds() / (365.25 * 86_400)

    @property
    def bars_per_year(self) -> float | None:
        """Counted rather than assumed, since crypto has no weekends and bars need not be daily."""
        return (len(self.bars) - 1) / self.years if len(self.bars) > 1 else None
