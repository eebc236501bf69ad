"""Jobs from OpenClaw run when they did there, and are as quiet."""

import json
from datetime import UTC, datetime, timedelta

from proto import cron, subjects
from tests.support.model import call

DAY = 86_400_000


def every_day(name, anchor, **more):
    schedule = {"kind": "every", "everyMs": DAY, "anchorMs": anchor.timestamp() * 1000}
    payload = {"kind": "agentTurn", "message": "Count the stock."}
    return {"id": name, "name": name, "agentId": "secretary", "schedule": schedule, "payload": payload} | more


async def bring(kingclaw, *jobs):
    (kingclaw.folder / "old/cron").mkdir(parents=True, exist_ok=True)
    (kingclaw.folder / "old/cron/jobs.json").write_text(json.dumps({"jobs": jobs}))
    return await kingclaw.json("import", "openclaw", "old")


async def test_an_interval_keeps_its_time_of_day(kingclaw):
    noon, evening = (datetime.fromisoformat(f"2026-01-05T{at}+08:00") for at in ("12:10", "21:35"))
    later = datetime.now(UTC).replace(microsecond=0) + timedelta(days=9)
    jobs = every_day("noon", noon), every_day("evening", evening), every_day("later", later)
    said = await bring(kingclaw, *jobs, every_day("noon again", noon - timedelta(1)))
    assert said["jobs"]["added"] == 3 and "job noon again" in [each["what"] for each in said["skipped"]]
    for change in (["disable", "noon"], ["enable", "noon"], ["edit", "evening", "--every", "24h"]):
        await kingclaw.text("cron", *change)

    runs = {job["name"]: job["next_run"] for job in await kingclaw.json("cron", "list")}
    assert (runs["noon"][11:], runs["evening"][11:]) == ("12:10:00+08:00", "21:35:00+08:00")
    assert datetime.fromisoformat(runs["later"]) == later
    assert (await bring(kingclaw, *jobs))["jobs"]["added"] == 0


async def test_a_silent_job_posts_only_its_failure_until_he_says_otherwise(desk, fake, kingclaw, model):
    office, far = desk.office, datetime.now(UTC) + timedelta(days=9)
    await office.start("scheduler")
    await bring(kingclaw, every_day("Stocktaking", far, delivery={"mode": "none", "to": "channel:1"}))

    async def run():
        started = await office.bus.request(subjects.CRON_RUN, cron.RunJob(id="Stocktaking"), cron.Run)
        flow = await office.wait(started.flow)
        await desk.settle()
        return flow

    await desk.settle()
    before = len(fake.posts())
    assert (await run()).status == "completed" and len(fake.posts()) == before
    model.script("secretary", call("give_up", reason="No list."))
    await run()
    await desk.post("errors", "No list.")
    await kingclaw.text("cron", "edit", "Stocktaking", "--no-silent")
    await run()
    await desk.post(office.company.channel_of("secretary"), "Stocktaking")
