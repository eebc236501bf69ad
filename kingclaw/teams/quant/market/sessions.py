"""The hours in which a symbol trades."""

from calendar import MONDAY, THURSDAY
from collections.abc import Collection, Iterator
from datetime import date, datetime, time, timedelta
from functools import cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

from kingclaw.teams.quant.market.calendars import CALENDARS
from kingclaw.teams.quant.market.instruments import Market, resolve

_OPENS_AT = {"taiwan": time(9), "us": time(9, 30)}


class Session(NamedTuple):
    """In the market's zone. For a market that never shuts, it is a day."""

    opens: datetime
    closes: datetime

    @property
    def day(self) -> date:
        return self.opens.date()

    def holds(self, moment: datetime) -> bool:
        return self.opens <= moment < self.closes


@cache
def market_of(symbol: str) -> Market:
    return resolve(symbol).market


def session(symbol: str, now: datetime, holidays: Collection[date] = ()) -> Session:
    """The one that is open at `now`, or else the next. `holidays` are Taiwan's; New York's follow rules."""
    return next(each for each in _sessions(symbol, now, holidays, 1) if each.closes > now)


def last_opened(symbol: str, now: datetime, holidays: Collection[date] = ()) -> Session:
    """The one that is open at `now`, or else the last."""
    return next(each for each in _sessions(symbol, now, holidays, -1) if each.opens <= now)


def _sessions(symbol: str, now: datetime, holidays: Collection[date], step: int) -> Iterator[Session]:
    market = market_of(symbol)
    calendar = CALENDARS[market]
    zone = ZoneInfo(calendar.timezone)
    day = now.astimezone(zone).date()
    while True:
        closed = {"taiwan": holidays, "us": _new_york_holidays(day.year)}.get(market, ())
        if calendar.trading_day(day) == day and day not in closed:
            opens = datetime.combine(day, _OPENS_AT.get(market, time.min), zone)
            closes = datetime.combine(day, calendar.closing_time(day), zone)
            yield Session(opens, closes if market in _OPENS_AT else opens + timedelta(1))
        day += timedelta(step)


@cache
def _new_york_holidays(year: int) -> frozenset[date]:
    def first(weekday: int, month: int, day: int) -> date:
        start = date(year, month, day)
        return start + timedelta((weekday - start.weekday()) % 7)

    # One on a Saturday moves to the Friday. New Year's Day would leave its year, and so is lost.
    fixed = (date(year, *each) for each in ((1, 1), (6, 19), (7, 4), (12, 25)))
    observed = [day + timedelta({5: -1, 6: 1}.get(day.weekday(), 0)) for day in fixed]
    mondays = [first(MONDAY, *each) for each in ((1, 15), (2, 15), (5, 25), (9, 1))]
    return frozenset([*observed, *mondays, first(THURSDAY, 11, 22), _easter(year) - timedelta(2)])


def _easter(year: int) -> date:
    """The Sunday after the church's full moon. This form holds from 1900 to 2199."""
    days = (24 + 19 * (year % 19)) % 30
    moon = date(year, 3, 21) + timedelta(days - (days >= 28))
    return moon + timedelta(7 - moon.isoweekday() % 7)
