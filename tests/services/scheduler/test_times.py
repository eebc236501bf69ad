from datetime import UTC, datetime, timedelta
from itertools import islice
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kingclaw.company.schedules import read_schedule, slots
from kingclaw.errors import BadInput
from kingclaw.views.jobs import JobState
from proto import cron
from services.scheduler import rules

NOW = datetime(2026, 3, 2, tzinfo=UTC)
NEW_YORK = ZoneInfo("America/New_York")


def read(cron=None, every=None, at=None, tz=None):
    return read_schedule(cron, every, at, tz, "Asia/Taipei", NOW)


def fired(expression, start, hours):
    """The runs that a scheduler which looks every ten minutes makes, on New York's clock."""
    now = datetime.fromisoformat(start).replace(tzinfo=NEW_YORK).astimezone(UTC)
    job, runs = JobState("j", cron.Spec("ceo", "x", read(expression, tz="America/New_York")), now), []
    for _ in range(hours * 6):
        now += timedelta(minutes=10)
        for event in rules.on_time(job, "Asia/Taipei", now, []):
            assert isinstance(event, cron.JobFired) and event.scheduled_for == now
            job.through = now
            runs.append(f"{now.astimezone(NEW_YORK):%d %H:%M %Z}")
    return runs


@pytest.mark.parametrize(
    ("expression", "start", "hours", "runs"),
    [
        ("30 2 * * *", "2026-03-07", 72, ["07 02:30 EST", "08 03:00 EDT", "09 02:30 EDT"]),
        ("30 7 * * *", "2026-03-07", 48, ["07 07:30 EST", "08 07:30 EDT"]),
        ("0 * * * *", "2026-03-08", 3, ["08 01:00 EST", "08 03:00 EDT", "08 04:00 EDT"]),
        ("30 1 * * *", "2026-10-31", 72, ["31 01:30 EDT", "01 01:30 EDT", "02 01:30 EST"]),
        ("30 7 * * *", "2026-10-31", 48, ["31 07:30 EDT", "01 07:30 EST"]),
        ("0 * * * *", "2026-11-01", 3, ["01 01:00 EDT", "01 01:00 EST", "01 02:00 EST"]),
    ],
)
def test_a_daily_job_runs_once_across_both_daylight_saving_changes(expression, start, hours, runs):
    assert fired(expression, start, hours) == runs


@given(st.integers(0, 6 * 60), st.sampled_from(["30 1 * * *", "*/20 * * * *", "0,45 1,2 * * *"]))
@pytest.mark.slow
def test_slots_only_move_forward_from_any_moment_of_the_repeated_hour(minutes, expression):
    after = datetime(2026, 11, 1, 3, tzinfo=UTC) + timedelta(minutes=minutes)
    times = [after, *islice(slots(read(expression, tz="America/New_York"), "UTC", NOW, after), 8)]
    assert times == sorted(set(times))


def test_day_of_month_and_weekday_are_alternatives():
    days = [slot.day for slot in islice(slots(read("0 12 13 * fri"), "UTC", NOW, NOW), 7)]
    assert days == [6, 13, 20, 27, 3, 10, 13]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ({"cron": " ３０　7 * *  mon-fri "}, cron.Schedule("30 7 * * MON-FRI")),
        ({"cron": "@daily", "tz": "america/new york"}, cron.Schedule("0 0 * * *", tz="America/New_York")),
        ({"every": "1h 30M"}, cron.Schedule(every=5400)),
        ({"every": "2 days"}, cron.Schedule(every=172_800)),
        ({"at": "+20m"}, cron.Schedule(at=NOW + timedelta(minutes=20))),
        ({"at": "2026/3/2 9:00"}, cron.Schedule(at=NOW + timedelta(hours=1))),
        ({"at": "2026-03-02T09:00:00.000Z"}, cron.Schedule(at=NOW + timedelta(hours=9))),
    ],
)
def test_schedules_as_people_type_them(typed, meant):
    assert read(**typed) == meant


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ({}, "exactly one of"),
        ({"cron": "* * * * *", "every": "1h"}, "exactly one of"),
        ({"cron": "30 7 * *"}, "has 4 fields"),
        ({"cron": "*/5 * * * * *"}, "none for seconds"),
        ({"cron": "61 7 * * *"}, "bad minute"),
        ({"cron": "0 7 32 * *"}, "bad day-of-month"),
        ({"cron": "0 7 * * funday"}, "bad day-of-week"),
        ({"cron": "0 0 30 2 *"}, "never fires"),
        ({"cron": "*/0 * * * *"}, "bad minute"),
        ({"cron": "0 7 * * *", "tz": "Asia/Taipai"}, "did you mean 'Asia/Taipei'"),
        ({"cron": "0 7 * * *", "tz": "../x"}, "unknown time zone"),
        ({"every": "10"}, "not a length of time"),
        ({"every": "500ms"}, "not a length of time"),
        ({"every": "59s"}, "once a minute at most"),
        ({"at": "2026-03-01"}, "never run"),
        ({"at": "999999999d"}, "a year at most"),
        ({"at": "tomorrow"}, "not a date"),
    ],
)
def test_a_wrong_schedule_is_refused_with_its_cause(typed, cause):
    with pytest.raises(BadInput, match=cause):
        read(**typed)
