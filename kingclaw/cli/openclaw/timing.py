"""When one of OpenClaw's jobs runs, in the scheduler's terms."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from kingclaw.cli.openclaw.store import Job, Schedule
from kingclaw.company.schedules import read_schedule, slots
from kingclaw.errors import BadInput
from kingclaw.lib.dates import parse_moment

_STAGGER = timedelta(minutes=5)  # by which OpenClaw may put off a run that is due on the hour


def kind_of(when: Schedule) -> str:
    """Older versions left it out."""
    implied = "at" if when.at or when.at_ms else "every" if when.every_ms else "cron"
    return when.kind.strip().lower() or implied


def expression(when: Schedule) -> str:
    fields = (when.expr or when.cron or "").split()
    if len(fields) == 6 and fields[0].isdecimal():  # the second of the minute
        del fields[0]
    # For OpenClaw the day and the weekday are alternatives even if one is like */2. Here that means both.
    if len(fields) == 5 and not {"*", "?"} & {fields[2], fields[4]}:
        fields[2], fields[4] = re.sub(r"^\*", "1-31", fields[2]), re.sub(r"^\*", "0-6", fields[4])
    return " ".join(fields)


def moment(value: str | float) -> datetime:
    """Milliseconds, or a time that is in UTC unless it has an offset."""
    if isinstance(value, str) and not value.strip().isdecimal():
        return parse_moment(value, UTC)
    try:
        return datetime.fromtimestamp(float(value) // 1000, UTC)
    except (OverflowError, OSError, ValueError):
        raise BadInput(f"{str(value)[:40]} is not a time in milliseconds") from None


def zone_shown_by(job: Job, zones: Iterable[str]) -> str | None:
    """With no zone of its own it ran in its machine's, which is not stored. But its next run is."""
    if not (job.state and job.state.next_run_at_ms):
        return None
    due = moment(job.state.next_run_at_ms)
    before = due - _STAGGER - timedelta(seconds=1)
    schedule = read_schedule(expression(job.schedule), None, None, None, "UTC", before)
    return next((zone for zone in zones if next(slots(schedule, zone, before, before)) <= due), None)
