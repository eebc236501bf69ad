"""Reservations, holds, and what lets the work go on."""

import asyncio
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import psycopg
import pytest
from aiohttp import web

from kingclaw.cli import wiring
from kingclaw.errors import Conflict
from kingclaw.platform.log.leases import Leases
from kingclaw.platform.log.store import Held as BudgetHeld
from kingclaw.platform.log.store import NewEvent
from kingclaw.views.budgets import holds, read_costs, spent_on
from kingclaw.views.diff import state_diff
from proto import cron, subjects
from proto import task_events as te
from proto.work import Usage
from services.agents.budget import Account, Claim
from tests.platform.log.writing import assigned, started, write
from tests.support.model import Held, call, hang, pay
from tests.support.receiver import SECRET, Receiver
from tests.support.spending import costing, reserved, until_held

ROLE = "secretary"


async def alerts(office):
    return [held.budget for held in await office.bodies("task.held") if held.alert]


async def test_concurrent_tasks_on_two_replicas_stop_at_the_budget_and_he_is_told_once(company, model):
    services = ("ceo", "agents", "agents-2")
    office = await company("day.usd = 4", *services, concurrent_tasks=6)
    model.always(ROLE, costing(0.8))
    flows = await asyncio.gather(*(office.client.spawn(ROLE, f"Task {n}.") for n in range(12)))
    await until_held(office, 7)

    await office.restart()
    flows.append(await office.client.spawn(ROLE, "After the restart."))
    await until_held(office, 8)
    assert (len(model.requests), await alerts(office)) == (5, ["day"])
    assert (await read_costs(office.log, office.company)).total.micro_usd == 4_000_000

    await office.client.set_budget("day", usd=20)
    assert {(await office.wait(flow)).status for flow in flows} == {"completed"}
    assert (len(model.requests), await reserved(office)) == (13, (0, 0))
    assert await office.events("task.resumed") == []


async def test_a_call_waits_for_those_in_flight_without_troubling_him(company, model):
    office = await company("day.usd = 1")  # room for one reservation, and for many real calls
    model.script(ROLE, first := Held())
    flows = [await office.client.spawn(ROLE, "First.")]
    await first.reached.wait()
    flows.append(await office.client.spawn(ROLE, "Second."))
    await office.until("task.started", lambda event: event.flow == flows[1].id)
    assert len(await office.events("task.model_requested")) == 1

    first.release()
    assert {(await office.wait(flow)).status for flow in flows} == {"completed"}
    assert await office.events("task.held") == []


@pytest.mark.parametrize("budget", ["task", "flow", "role", "day", "month"])
async def test_each_budget_stops_a_runaway_and_a_raise_adds_half_once(company, model, budget):
    office = await company(f"{budget}.usd = 2")
    model.always(ROLE, costing(0.5, call("flow_status")))
    await office.client.spawn(ROLE, "Loop.")
    [held] = await until_held(office, 1)
    assert (held.budget.partition("/")[0], held.spent.micro_usd, len(model.requests)) == (
        budget,
        1_500_000,
        3,
    )

    first, again = [await office.client.raise_budget(key="press") for _ in range(2)]
    assert first == again and [change.limit.micro_usd for change in first] == [3_000_000]
    await until_held(office, 1)
    assert (len(model.requests), len(await alerts(office))) == (5, 2)


async def test_many_flows_over_their_budget_are_one_alert_and_one_raise(company, model):
    office = await company("flow.usd = 0.7")
    flows = [await office.client.spawn(ROLE, f"Task {n}.") for n in range(3)]
    await until_held(office, 3)
    assert await alerts(office) == ["flow"]

    assert len(await office.client.raise_budget("flow")) == 3
    assert {(await office.wait(flow)).status for flow in flows} == {"completed"}
    with pytest.raises(Conflict, match="no work waits"):
        await office.client.raise_budget()


async def test_a_flow_that_he_left_waiting_does_not_silence_a_later_one(company, database_url):
    office = await company("flow.usd = 0.7")
    await office.client.spawn(ROLE, "Yesterday's.")
    await until_held(office, 1)
    with psycopg.connect(database_url) as connection:
        connection.execute("SET session_replication_role = replica")  # lets the test age the log
        connection.execute("UPDATE events SET at = at - interval '1 day'")
    await office.client.spawn(ROLE, "Today's.")
    await until_held(office, 2)
    assert await alerts(office) == ["flow", "flow"]


async def test_a_payment_outlasts_a_spent_budget_on_both_sides_of_its_approval(company, model, environ):
    environ["HOOK_SECRET"] = SECRET
    async with Receiver().serving() as hook:
        office = await company("day.usd = 1", more=hook.connectors())
        model.script(ROLE, costing(0.5, pay()))
        model.always("reviewer", costing(0.5))
        flow = await office.client.spawn(ROLE, "Pay.")
        await until_held(office, 1)  # the review
        await office.client.raise_budget()
        [approval] = (await office.wait(flow)).pending
        await office.client.pause()
        await office.client.approve(approval.id)
        assert (await office.client.outcome(approval.id)).action == "done"
        await office.client.unpause()
        await until_held(office, 1)  # the secretary, who has yet to hear of it
        await office.restart()
        await office.client.set_budget("day", usd=9)
        assert (await office.wait(flow)).status == "completed"
    assert (len(hook.received), model.by(ROLE)[-1].results[0]["outcome"]) == (1, "done")


async def test_a_dollar_cap_binds_a_model_of_unknown_price(idle_office, model):
    idle_office.configure("[budgets]\nday = { usd = 2 }")
    await idle_office.start()
    model.always(ROLE, costing(1, call("flow_status")))
    await idle_office.client.spawn(ROLE, "Loop.")
    [held] = await until_held(idle_office, 1)
    assert held.lacks_money and 0 < held.spent.micro_usd <= 2_100_000


async def test_a_model_that_he_calls_free_is_bound_by_tokens(idle_office, model):
    idle_office.write("prices.toml", "models.scripted = { input = 0, output = 0 }")
    idle_office.configure("[budgets]\nday = { tokens = 50_000, usd = 0 }")
    await idle_office.start()
    model.always(ROLE, costing(1, call("flow_status")))
    await idle_office.client.spawn(ROLE, "Loop.")
    [held] = await until_held(idle_office, 1)
    assert 0 < held.spent.tokens <= 50_000 and not held.lacks_money


async def test_a_new_day_lets_the_work_go_on(company, model, database_url):
    office = await company("day.usd = 1")
    model.script(ROLE, costing(0.5, call("flow_status")))
    flow = await office.client.spawn(ROLE, "Two calls.")
    await until_held(office, 1)

    with psycopg.connect(database_url) as connection:
        [(until,)] = connection.execute("SELECT held_until FROM leases")
        # As if all that had happened yesterday.
        connection.execute("UPDATE accounts SET period = (period::date - 1)::text WHERE budget = 'day'")
        connection.execute("UPDATE leases SET held_until = held_until - interval '1 day'")
    assert f"{until.astimezone(office.company.zone):%F %R}" == f"{office.company.today + timedelta(1)} 00:00"
    assert (await office.wait(flow)).status == "completed"


async def test_files_seed_a_budget_and_what_he_sets_outlasts_them(company, model):
    office = await company("day.usd = 0")
    flow = await office.client.spawn(ROLE, "One.")
    await until_held(office, 1)
    office.configure("[budgets]\nday.usd = 9")
    await office.restart()
    assert (await office.wait(flow)).status == "completed"

    await office.client.set_budget("day", usd=0.5)
    await office.restart()
    await office.client.spawn(ROLE, "Two.")
    assert (await until_held(office, 1))[0].limit.micro_usd == 500_000


async def test_the_ceo_answers_from_the_reserve_until_that_is_spent_too(company, model, chairman):
    office = await company("day.usd = 0\nreserve.usd = 1")
    await office.client.spawn("ceo", "Work, not an answer.")
    await until_held(office, 1)
    model.always("ceo", costing(0.5))
    assert (await chairman.asks("怎麼停了？")).result.gist == "Answer by ceo."
    assert "Spent budgets (day)" in model.requests[0].brief

    await chairman.says("還在嗎？")
    waiting = chairman.last
    await until_held(office, 2)
    assert "備用預算不夠了" in (await chairman.says("喂？")).text
    assert "備用預算這一次" in (await chairman.says("追加預算")).text
    assert (await office.wait(waiting)).status == "completed"


@pytest.mark.parametrize("end", ["killed", "cancelled"])
async def test_a_call_whose_reply_is_lost_costs_its_input_and_a_usual_reply(company, model, end):
    office, began = await company(), datetime.now(UTC)
    model.script(ROLE, hang)
    flow = await office.client.spawn(ROLE, "Work.")
    await model.until(lambda: model.requests)
    assert (await reserved(office))[0] == 1
    await (office.restart() if end == "killed" else office.client.cancel(flow.id))
    flow = await office.wait(flow)

    spent = await spent_on(office.log, "flow", flow.id)
    assert (spent.estimated, spent.micro_usd) == (1, 101_000 if end == "killed" else 100_000)
    assert (await state_diff(office.log, office.company, began, datetime.now(UTC))).cost == spent
    assert await reserved(office) == (0, 0)
    assert end == "cancelled" or flow.usage == spent


async def test_a_dead_worker_whose_task_nobody_takes_over_blocks_no_other(company, model, servers):
    office = await company("day.usd = 1", "ceo")
    await office.client.spawn(ROLE, "Dies.")
    async with servers.connect("agents") as link:
        [(task, flow, fence)] = await Leases(link.log.database, 0).claim([ROLE], 1)
        wanted = Usage(1, micro_usd=900_000, estimated=1)
        claim = Claim(wanted, [Account("day", office.company.today.isoformat(), 10**9, 10**6)], [])
        events = [NewEvent(te.ModelRequested("m", wanted))]
        await link.log.append(f"task-{task}", 0, events, actor=ROLE, flow=flow, fence=fence, claim=claim)

    async with wiring.agents(servers, office.company, ["market_researcher"]):
        await office.client.spawn("market_researcher", "Lives.")
        [held] = await until_held(office, 1)
    assert (held.spent.micro_usd, await reserved(office)) == (900_000, (0, 0))


@pytest.mark.parametrize("replies", [True, False])
async def test_a_late_reply_takes_the_place_of_the_estimate_for_a_call_booked_as_lost(servers, replies):
    async with servers.connect("ceo") as ceo, servers.connect("agents") as agents:
        wanted, fences = Usage(1, 60, estimated=1), {}

        async def append(task, body, claim=None):
            events = [NewEvent(body)]
            stream, version = f"task-{task}", len(await agents.log.stream(f"task-{task}"))
            await agents.log.append(
                stream, version, events, actor="x", flow="f", fence=fences[task], claim=claim
            )

        await write(ceo.log, "f", started("f"), assigned("f-1"), assigned("f-2"))
        claimed = await Leases(agents.log.database, 0).claim(["engineer"], 2)
        fences |= {task: fence for task, _, fence in claimed}
        for task in fences:  # the second fits only once the first, whose lease has lapsed, is settled
            with suppress(BudgetHeld):
                await append(
                    task, te.ModelRequested("m", wanted), Claim(wanted, [Account("day", "d", 100, 1)], [])
                )
        account = "SELECT calls, input_tokens, output_tokens, estimated, reserved_tokens FROM accounts"
        assert await agents.log.database.query(account) == [(1, 60, 0, 1, 0)]

        reply = te.ModelReplied("Done.", (), "chat", [], Usage(1, 20, 0, 5), 1.0)
        await append(claimed[0].task, reply if replies else te.TaskResumed())
        assert await agents.log.database.query(account) == [(1, 20, 5, 0, 0) if replies else (1, 60, 0, 1, 0)]


async def test_a_refused_intent_that_is_sent_again_is_refused_again(servers):
    async with servers.connect("ceo") as ceo, servers.connect("agents") as agents:
        await write(ceo.log, "f", started("f"), assigned("f-1"))
        [(_, _, fence)] = await Leases(agents.log.database, 60).claim(["engineer"], 1)
        events, claim = (
            [NewEvent(te.ModelRequested("m"))],
            Claim(Usage(1, 5), [Account("day", "d", 1, 1)], []),
        )
        for _ in range(2):
            with pytest.raises(BudgetHeld):
                await agents.log.append("task-f-1", 0, events, actor="x", flow="f", fence=fence, claim=claim)
        assert [event.type for event in await agents.log.stream("task-f-1")] == ["task.held"]


async def test_a_refused_request_costs_nothing_and_a_time_out_its_reservation(company, model):
    office = await company(model_seconds=1)
    model.script(ROLE, lambda _: web.Response(status=503), hang)
    flow = await office.spawn(ROLE)
    assert (flow.usage.calls, flow.usage.estimated, flow.usage.micro_usd) == (3, 1, 801_000)


async def test_a_held_job_is_no_failure_and_finishes_after_a_raise(company, model):
    office = await company("day.usd = 0")
    office.now = datetime(2026, 3, 2, tzinfo=UTC)
    await office.start("scheduler")
    job = await office.bus.request(
        subjects.CRON_ADD, cron.AddJob(agent=ROLE, task="Daily.", every="1h"), cron.Job
    )
    run = await office.bus.request(subjects.CRON_RUN, cron.RunJob(id=job.id), cron.Run)
    await until_held(office, 1)
    office.now += timedelta(minutes=61)
    skipped = await office.until("job.skipped", lambda event: event.body.job == job.id)

    await office.client.raise_budget()
    finished = await office.until("job.finished", lambda event: event.body.job == job.id)
    assert (skipped.body.alert, finished.body.status, finished.body.alert) == (False, "completed", False)
    assert not (await office.wait(run.flow)).failed


async def test_a_rehearsal_spends_nothing(rehearsal, idle_office, kingclaw):
    idle_office.configure("[budgets]\nday = { tokens = 0, usd = 0 }")
    assert (await kingclaw.json("spawn", ROLE, "Work."))["status"] == "completed"
    assert (
        await idle_office.log.database.query("SELECT * FROM accounts") == await holds(idle_office.log) == []
    )
