"""A clock that is wrong for a while, and is then set right."""

import pytest


async def ran(clock, job):
    return [time for time, status in await clock.history(job.id) if status == "completed"]


async def visit(clock, *moments):
    for moment in moments:
        await clock.at(f"2026-{moment}")
        await clock.settle()


@pytest.mark.parametrize("when", [{"cron": "0 9 * * *"}, {"every": "9h"}, {"at": "2026-03-02T09:00"}])
@pytest.mark.parametrize("wrong", ["04-01T10:00", "03-02T23:00", "01-31T10:00"])
async def test_the_next_run_is_on_time_after_a_leap_and_its_return(cron_only, when, wrong):
    job = await cron_only.add(**when)
    await visit(cron_only, wrong)
    cron_only.set("2026-03-02T00:01")
    assert f"{(await cron_only.jobs())[job.id].next_run:%m-%d %H:%M}" == "03-02 09:00"
    await visit(cron_only, "03-02T00:01")
    before = await cron_only.history(job.id)
    await visit(cron_only, "03-02T09:00", "03-02T09:05")
    assert await cron_only.history(job.id) == [*before, ("03-02 09:00", "completed")]


@pytest.mark.parametrize("when", [{"cron": "0 9 * * *"}, {"at": "2026-03-02T09:00"}])
@pytest.mark.parametrize("settled", ["08:59:30", "09:00:30"])
async def test_a_run_that_is_due_just_as_the_clock_is_set_right_is_not_lost(cron_only, when, settled):
    job = await cron_only.add(**when)
    await visit(cron_only, "04-01T23:00", f"03-02T{settled}", "03-02T09:00:40")
    assert await ran(cron_only, job) == ["03-02 09:00"]


async def test_a_run_that_came_a_month_early_comes_again_in_its_turn(cron_only):
    job = await cron_only.add(cron="0 9 1 * *")
    await visit(cron_only, "04-01T10:00", "03-02T00:01", "04-01T08:59", "04-01T09:00", "04-01T09:05")
    assert await ran(cron_only, job) == ["04-01 09:00"] * 2


@pytest.mark.parametrize("when", [{"cron": "0 9 * * *"}, {"at": "2026-03-02T09:00"}])
@pytest.mark.parametrize("wrong", ["01-31T10:00", "03-01T12:00"])
async def test_a_clock_that_was_behind_neither_repeats_a_run_nor_finds_any_missed(cron_only, when, wrong):
    job = await cron_only.add(**when)
    await visit(cron_only, "03-02T09:00", wrong, "03-02T09:10")
    assert await cron_only.history(job.id) == [("03-02 09:00", "completed")]


async def test_an_hour_back_repeats_no_daily_run_and_stops_no_frequent_one(cron_only):
    daily, often = await cron_only.add(cron="0 9 * * *"), await cron_only.add(every="10m")
    await visit(cron_only, "03-02T09:00", "03-02T08:05", "03-02T08:10")
    assert await ran(cron_only, often) == ["03-02 09:00", "03-02 08:10"]
    assert f"{(await cron_only.jobs())[daily.id].next_run:%m-%d}" == "03-03"
    await visit(cron_only, "03-02T09:00")
    assert await ran(cron_only, daily) == ["03-02 09:00"]


@pytest.mark.parametrize("when", [{"cron": "0 9 * * *"}, {"every": "1d"}])
async def test_a_job_that_was_added_while_the_clock_was_ahead_runs_from_now(cron_only, when):
    cron_only.set("2026-04-01T09:00")
    job = await cron_only.add(**when)
    await visit(cron_only, "03-02T00:01", "03-02T09:00")
    assert await cron_only.history(job.id) == [("03-02 09:00", "completed")]
