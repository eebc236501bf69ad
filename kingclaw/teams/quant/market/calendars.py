"""When markets trade. Without the exchange's list of holidays, a day with no bar is one, up to a limit."""

from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import msgspec

# Typhoons are in no list. They have closed the market for two days running, and a source may be a day late.
_UNLISTED_DAYS = 3


class Calendar(msgspec.Struct, frozen=True):
    timezone: str
    closes_at: time
    weekends: bool
    bars_per_year: int
    holiday_days: int  # the most trading days that a holiday takes
    new_year_days: int = 0  # the same around the Lunar New Year
    half_day_closes_at: time | None = None
    holidays: frozenset[date] | None = None  # the exchange's list, for the weeks in question

    def closing_time(self, day: date) -> time:
        """New York closes early on the eves of Independence Day and Christmas, and after Thanksgiving."""
        follows_thanksgiving = day.month == 11 and 23 <= day.day <= 29 and day.weekday() == 4
        is_half_day = follows_thanksgiving or (day.month, day.day) in ((7, 3), (12, 24))
        return self.half_day_closes_at if self.half_day_closes_at and is_half_day else self.closes_at

    def last_closed_day(self, now: datetime) -> date:
        # Free quotes run twenty minutes late, so a bar is not final at the bell.
        delay = timedelta(minutes=0 if self.closes_at == time.max else 30)
        local = (now - delay).astimezone(ZoneInfo(self.timezone))
        day = local.date() - timedelta(0 if local.time() >= self.closes_at else 1)
        return self.trading_day(day)

    def trading_day(self, day: date) -> date:
        """`day`, or the last before it on which the market was due to open."""
        while (day.weekday() > 4 and not self.weekends) or day in (self.holidays or ()):
            day -= timedelta(1)
        return day

    def is_stale(self, last: date, wanted: date) -> bool:
        """Whether more bars are missing after `last` than a holiday explains."""
        days = (last + timedelta(ahead + 1) for ahead in range((wanted - last).days))
        missed = sum(self.trading_day(day) == day for day in days)
        if self.holidays is not None:
            return missed > _UNLISTED_DAYS
        new_year = (1, 12) <= (last.month, last.day) <= (2, 19)
        return missed > max(self.holiday_days, self.new_year_days if new_year else 0)


CALENDARS = {
    "taiwan": Calendar("Asia/Taipei", time(13, 30), False, 245, holiday_days=4, new_year_days=9),
    "us": Calendar("America/New_York", time(16), False, 252, holiday_days=4, half_day_closes_at=time(13)),
    "crypto": Calendar("UTC", time.max, True, 365, holiday_days=1),
    "other": Calendar("UTC", time.max, False, 252, holiday_days=9),
}
