"""The "when" of a job's form, to and from the scheduler's terms, so that he never writes cron."""

import re
from datetime import UTC, datetime
from typing import NamedTuple

from cronsim import CronSim

from kingclaw.client.jobs import Options
from kingclaw.company.schedules import read_schedule
from kingclaw.errors import BadInput
from kingclaw.lib.words import Words
from proto import cron

REPEATS = ("once", "daily", "weekly", "monthly", "every")
KEEP = "keep"  # times that the form cannot express stay as they are
DATES = (*map(str, range(1, 29)), "L")  # those that every month has
WEEKDAYS = ("1", "2", "3", "4", "5", "6", "0")  # as cron numbers them, from Monday
UNITS = {"d": 86_400, "h": 3600, "m": 60}


class Timing(NamedTuple):
    repeat: str = "daily"
    at: str = ""
    time: str = "09:00"
    days: tuple[str, ...] = WEEKDAYS[:5]
    date: str = "1"
    length: str = "1"
    unit: str = "h"


def timing_of(job: cron.Job) -> Timing:
    if job.at:
        return Timing("once", at=f"{job.at:%Y-%m-%dT%H:%M}")
    for unit, seconds in UNITS.items():
        if job.every and job.every % seconds == 0:
            return Timing("every", length=str(job.every // seconds), unit=unit)
    if not (plain := re.fullmatch(r"(\d+) (\d+) (\S+) \* (\S+)", job.cron or "")):
        return Timing(KEEP)
    minute, hour, date, weekdays = plain.groups()
    time = f"{int(hour):02}:{int(minute):02}"
    if weekdays == "*" and date in ("*", *DATES):
        return Timing("daily", time=time) if date == "*" else Timing("monthly", time=time, date=date)
    days = CronSim(plain[0], datetime.now(UTC)).weekdays
    weekly = [str(day % 7) for day in days if isinstance(day, int)]
    if date != "*" or len(weekly) < len(days):
        return Timing(KEEP)
    return Timing("weekly", time=time, days=tuple(day for day in WEEKDAYS if day in weekly))


def options_of(timing: Timing) -> Options:
    hour, minute = [*(part.removeprefix("0") for part in timing.time.split(":")), ""][:2]
    match timing.repeat:
        case "once":
            return Options(at=timing.at)
        case "every":
            return Options(every=timing.length + timing.unit)
        case "daily":
            return Options(cron=f"{minute} {hour} * * *")
        case "weekly":
            return Options(cron=f"{minute} {hour} * * {','.join(timing.days)}")
        case "monthly":
            return Options(cron=f"{minute} {hour} {timing.date} * *")
    return Options()


def checked(timing: Timing, zone: str, words: Words) -> Options:
    """By the scheduler's own rules, but refused in the terms of the form and in his language."""
    options = options_of(timing)
    try:
        read_schedule(
            options.get("cron"), options.get("every"), options.get("at"), None, zone, datetime.now(UTC)
        )
    except BadInput:
        general = words("console_schedule.bad_time")
        raise BadInput(words.get(f"console_schedule.bad_{timing.repeat}", general)) from None
    return options
