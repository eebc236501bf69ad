"""What is asked of a source, and the checks that every source's bars must pass."""

from collections.abc import Iterable
from datetime import UTC, date, datetime, time
from typing import Literal

import msgspec

from kingclaw.lib.web.throttle import SourceError
from kingclaw.teams.quant.market.bars import Bar, Prices
from kingclaw.teams.quant.market.calendars import CALENDARS
from kingclaw.teams.quant.market.instruments import Instrument


class WrongInstrument(SourceError):
    """The source takes the symbol for something else. That needs a person, not another source."""


class SourceNote(msgspec.Struct, frozen=True):
    """What he should know about a fetch. The word `source.KIND` says it, with `day` and the `values`."""

    kind: str
    day: date
    values: dict[str, str | float] = {}
    warns: bool = False  # it belongs among the card's warnings, not only in the attachment


class History(msgspec.Struct, frozen=True):
    """Bars in any order. A day without prices has zeros."""

    name: str
    bars: list[Bar]
    adjusted: Literal["dividends_and_splits", "splits", "none"] = "none"


class Wanted(msgspec.Struct, frozen=True):
    """Both days are included."""

    instrument: Instrument
    start: date
    end: date

    def check(self, bars: Iterable[Bar], source: str) -> Prices:
        """The possible bars of the wanted days. SourceError if there are none, or they stop too early."""
        within = [bar for bar in bars if self.start <= bar.day <= self.end]
        # Yahoo may repeat its last day; the repeat is the later word.
        good = {bar.day: bar for bar in within if not bar.fault()}
        if not good:
            raise SourceError(f"{source} gave an empty reply: no prices on or before {self.end}")
        if CALENDARS[self.instrument.market].is_stale(max(good), self.end):
            raise SourceError(
                f"{source} gave a stale reply: its last bar is {max(good)}, but {self.end} was wanted "
                "(trading may be suspended, or the symbol delisted)"
            )
        dropped = tuple(sorted({bar.day for bar in within} - good.keys()))
        return Prices([good[day] for day in sorted(good)], len(dropped), dropped)


def confirm(source: str, **facts: tuple[str | None, str]) -> None:
    """Each fact is what the reply says, and what it should say."""
    for what, (found, expected) in facts.items():
        if found != expected:
            raise WrongInstrument(
                f"{source} replied for another instrument: its {what} is {str(found)[:40]!r}, "
                f"not {expected!r}"
            )


def midnight(day: date) -> int:
    """The Unix time at which `day` starts in UTC."""
    return int(datetime.combine(day, time(), UTC).timestamp())


def to_csv(prices: Prices, adjusted: bool) -> bytes:
    """Dropped days stay as empty rows, and Adj Close repeats Close, so the file alone tells both."""
    names = ["open", "high", "low", "close", *["close"] * adjusted, "volume"]
    rows = [",".join([bar.time, *(repr(getattr(bar, name)) for name in names)]) for bar in prices.bars]
    rows += [f"{day}{',' * len(names)}" for day in prices.dropped_days]
    header = f"Date,Open,High,Low,Close,{'Adj Close,' * adjusted}Volume"
    return "\n".join([header, *sorted(rows), ""]).encode()
