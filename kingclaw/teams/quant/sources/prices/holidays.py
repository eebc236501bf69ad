"""The days on which Taiwan's two exchanges are due to close, from TWSE's list."""

import re
from dataclasses import replace
from datetime import date, timedelta
from functools import partial

import msgspec

from kingclaw.teams.quant.market.calendars import CALENDARS, Calendar
from kingclaw.teams.quant.sources.prices import twse
from kingclaw.teams.quant.sources.prices.reports import get_report, read_day
from kingclaw.teams.quant.sources.prices.sources import Wire

_KEEP_SECONDS = 7 * 86_400  # holidays have been added in the middle of a year
_LONGEST_BREAK = timedelta(14)
_OPEN = "開始交易|最後交易"  # the list also names the trading days on either side of a break


async def taiwan_calendar(wire: Wire, day: date) -> Calendar:
    """With the holidays of the weeks up to `day`, if TWSE gives them. `wire` may lead to any source."""
    wire = replace(wire, source=twse.SOURCE)
    holidays: set[date] = set()
    for year in {(day - _LONGEST_BREAK).year, day.year}:
        key = f"holidays {year}"
        read = partial(wire.cached, key, _KEEP_SECONDS, list[date], partial(_ask, wire, year))
        if not (listed := await wire.optional(key, wire.in_line(key, read))):  # early years are empty
            return CALENDARS["taiwan"]
        holidays.update(listed)
    return msgspec.structs.replace(CALENDARS["taiwan"], holidays=frozenset(holidays))


async def _ask(wire: Wire, year: int) -> list[date]:
    report = await get_report(wire, "/rwd/zh/holidaySchedule/holidaySchedule", date=f"{year}0101")
    try:
        days = [read_day(day) for day, name in report.columns("日期", "名稱") if not re.search(_OPEN, name)]
    except ValueError as error:
        raise wire.unreadable(error) from None
    return days if any(day.year == year for day in days) else []
