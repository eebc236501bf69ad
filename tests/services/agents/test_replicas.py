"""Leases, takeover and draining."""

import asyncio

import psycopg
from aiohttp import web

from services.agents.turns import MAX_INTERRUPTIONS
from tests.support.model import Held, call, hang, submit

ROLE = "finance_researcher"


async def test_a_takeover_repeats_only_the_call_in_flight_and_fences_the_old_holder(
    idle_office, model, database_url, api
):
    office = idle_office
    office.configure(lease_seconds=300, drain_seconds=60)
    await office.start()
    old, new = Held(submit(summary="Old holder.")), Held(submit(summary="New holder."))
    model.script(ROLE, call("price_stats"), old, new)
    flow = await office.client.spawn(ROLE, "Brief us.", files=await office.prices())
    await old.reached.wait()

    with psycopg.connect(database_url) as connection:  # as if the holder had frozen for five minutes
        connection.execute("UPDATE leases SET until = '-infinity'")
    office.write(f"personas/{ROLE}.md", "A persona that changed in mid-task.")
    await office.start("agents-2")
    await new.reached.wait()
    old.release()
    await office.stop("agents")  # returns once the old holder has tried to commit
    new.release()

    assert (await office.wait(flow)).result.content["summary"] == "New holder."
    _, in_flight, repeated = model.requests
    assert repeated.body == in_flight.body
    assert [body.call.name for body in await office.bodies("task.tool_requested")].count("price_stats") == 1


async def test_a_call_that_outlasts_the_lease_is_not_taken_over(idle_office, model):
    idle_office.configure(lease_seconds=1.5, model_seconds=4, model_attempts=1)
    await idle_office.start("ceo", "agents", "agents-2")
    model.script("ceo", hang)

    assert (await idle_office.spawn("ceo")).status == "completed"
    assert "timed out" in (await idle_office.bodies("task.model_failed"))[0].reason
    assert await idle_office.events("task.resumed") == []


async def test_replicas_share_the_work_and_do_each_task_once(office, model):
    await office.start("agents-2")
    flows = await asyncio.gather(*(office.spawn("ceo", f"Task {n}.") for n in range(20)))

    assert {flow.status for flow in flows} == {"completed"}
    assert len({request.task for request in model.requests}) == len(model.requests) == 20


async def test_a_drain_keeps_the_reply_in_flight_and_leaves_the_next_call_to_another_replica(
    idle_office, model
):
    office = idle_office
    office.configure(lease_seconds=300, drain_seconds=60)
    await office.start()
    model.script(ROLE, held := Held(call("price_stats")))
    flow = await office.client.spawn(ROLE, "Brief us.")
    await held.reached.wait()

    stopping = asyncio.create_task(office.stop("agents"))
    held.release()
    await stopping
    assert (await office.events())[-1].type == "task.model_replied"

    await office.start("agents-2")
    assert (await office.wait(flow)).status == "completed"
    assert [len(request.results) for request in model.requests] == [0, 1]


async def test_a_send_whose_call_is_in_flight_is_answered_during_a_drain(idle_office, model):
    office = idle_office
    office.configure(drain_seconds=60)
    await office.start()
    model.script("ceo", quick := Held(), slow := Held())
    asking = asyncio.create_task(office.raw_request("kingclaw.agent.ceo.send", {"message": "Well?"}))
    await quick.reached.wait()
    await office.client.spawn("ceo", "Plan.")
    await slow.reached.wait()

    stopping = asyncio.create_task(office.stop("agents"))
    quick.release()
    assert (await asking)["reply"] == "Answer by ceo."
    assert await office.bus.is_up("kingclaw-agent-ceo")
    slow.release()
    await stopping


async def test_a_drain_does_not_sit_out_the_wait_before_a_retry(idle_office, model):
    office = idle_office
    office.configure(retry_seconds=100, drain_seconds=300)
    await office.start()
    model.script("ceo", lambda _: web.Response(status=503))
    await office.client.spawn("ceo", "Plan.")
    await office.until("task.model_failed")
    await office.stop()

    assert len(model.requests) == 1


async def test_a_call_that_is_cut_off_again_and_again_fails_its_task(office, model):
    model.always("ceo", hang)
    flow = await office.client.spawn("ceo", "Plan.")
    for calls in range(1, MAX_INTERRUPTIONS + 1):
        await model.until(lambda calls=calls: len(model.requests) == calls)
        await office.stop("agents")
        await office.start("agents")

    assert f"stopped {MAX_INTERRUPTIONS} times" in (await office.wait(flow)).escalation.reason
    assert len(model.requests) == MAX_INTERRUPTIONS
