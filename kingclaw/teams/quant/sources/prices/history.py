"""What is asked of a source, and the checks that every source's bars must pass."""

import math
from collections.abc import Iterable
from datetime import UTC, date, datetime, time
from itertools import pairwise

import msgspec

from kingclaw.lib.web.throttle import SourceError
from kingclaw.teams.quant.market.actions import Action
from kingclaw.teams.quant.market.bars import Bar, Prices
from kingclaw.teams.quant.market.calendars import Calendar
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
    """Bars as they traded, in any order. A day without prices has zeros."""

    name: str
    bars: list[Bar]
    factors: dict[str, float] = {}  # the source's Adj Close over the close, by the bar's time
    actions: tuple[Action, ...] = ()
    actions_known: bool = False
    notes: tuple[SourceNote, ...] = ()

    def noting(self, *notes: SourceNote) -> "History":
        return msgspec.structs.replace(self, notes=(*self.notes, *notes))

    def with_bar(self, bar: Bar) -> "History":
        """In place of any other of that day."""
        others = [each for each in self.bars if each.time != bar.time]
        return msgspec.structs.replace(self, bars=[*others, bar])

    def traded(self) -> list[Bar]:
        """The possible bars, oldest first. Yahoo may repeat its last day; the repeat is the later word."""
        good = {bar.time: bar for bar in self.bars if not bar.fault()}
        return [good[day] for day in sorted(good)]


class Wanted(msgspec.Struct, frozen=True):
    """Both days are included."""

    instrument: Instrument
    start: date
    end: date
    calendar: Calendar

    @property
    def last_day(self) -> date:
        """The newest that should have a bar."""
        return self.calendar.trading_day(self.end)

    def within(self, bars: Iterable[Bar]) -> list[Bar]:
        return [bar for bar in bars if self.start <= bar.day <= self.end]

    def check(self, history: History, source: str) -> Prices:
        """The possible bars of the wanted days. SourceError if there are none, or they stop too early."""
        if not (good := self.within(history.traded())):
            raise SourceError(f"{source} gave an empty reply: no prices on or before {self.end}")
        if self.calendar.is_stale(good[-1].day, self.end):
            raise SourceError(
                f"{source} gave a stale reply: its last bar is {good[-1].day}, but {self.end} was wanted "
                "(trading may be suspended, or the symbol delisted)"
            )
        dropped = sorted({bar.day for bar in self.within(history.bars)} - {bar.day for bar in good})
        return Prices(good, len(dropped), tuple(dropped))


def confirm(source: str, **facts: tuple[str | None, str]) -> None:
    """Each fact is what the reply says, and what it should say."""
    for what, (found, expected) in facts.items():
        if found != expected:
            raise WrongInstrument(
                f"{source} replied for another instrument: its {what} is {str(found)[:40]!r}, "
                f"not {expected!r}"
            )


def no_prices(day: date) -> Bar:
    return Bar(day.isoformat(), 0, 0, 0, 0, 0)


def midnight(day: date) -> int:
    """The Unix time at which `day` starts in UTC."""
    return int(datetime.combine(day, time(), UTC).timestamp())


def adjusted_closes(bars: list[Bar], history: History) -> list[float] | None:
    """None if the source has none, or a negative one. The last is its close, which hides later actions."""
    factors = [history.factors.get(bars[0].time, 0.0)]
    for before, bar in pairwise(bars):
        if (factor := history.factors.get(bar.time)) is None:  # the source left it blank
            between = (action.factor for action in history.actions if before.day < action.day <= bar.day)
            factor = factors[-1] / math.prod(between)
        factors.append(factor)
    if min(factors) <= 0:
        return None
    return [float(f"{bar.close * each / factors[-1]:.10g}") for bar, each in zip(bars, factors, strict=True)]


def to_csv(prices: Prices, adjusted: list[float] | None) -> bytes:
    """Dropped days stay as empty rows, so that the file alone tells of them."""
    names = ["Date", "Open", "High", "Low", "Close", *["Adj Close"] * bool(adjusted), "Volume"]
    rows = [f"{day}{',' * (len(names) - 1)}" for day in prices.dropped_days]
    for at, bar in enumerate(prices.bars):
        closes = (bar.close, adjusted[at]) if adjusted else (bar.close,)
        rows.append(",".join([bar.time, *map(repr, (bar.open, bar.high, bar.low, *closes, bar.volume))]))
    return "\n".join([",".join(names), *sorted(rows), ""]).encode()
