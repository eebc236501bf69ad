"""Flows under restarts, duplicates, hangs and cancellation."""

import asyncio

import pytest

from kingclaw.errors import Conflict
from services.ceo.shell import Flows
from tests.support.model import Held, ask, hang, usual

BEAR = "bearish_researcher"


async def test_a_result_that_the_ceo_service_missed_moves_the_flow_on_once(office, model):
    model.script("finance_researcher", briefing := Held())
    flow = await office.start_quant()
    await briefing.reached.wait()
    await office.stop("ceo")
    briefing.release()
    await office.until("task.completed", lambda event: event.body.type == "briefing")

    await office.start("ceo", "ceo-2")
    flow = await office.wait(flow)

    assert flow.status == "awaiting_approval"
    assert {step.attempt for step in flow.steps} == {1}
    assert len(model.by("finance_researcher")) == 1


async def test_one_completion_delivered_100_times_starts_one_next_step(office, model):
    model.script("copywriter", copy := Held())
    flow = await office.client.spawn("copywriter", "Write it.")
    await office.stop("ceo")
    copy.release()
    completion = await office.until("task.completed")

    async with office.servers.connect("ceo") as link:
        await asyncio.gather(*(Flows(link.log, office.company).on_outcome(completion) for _ in range(100)))
    await office.start("ceo")

    assert (await office.wait(flow)).status == "completed"
    assert [done.step for done in await office.bodies("step.completed")] == ["task", "task.review"]
    assert len(model.by("reviewer")) == len(await office.events("flow.ended")) == 1


async def test_a_result_is_decided_again_if_a_command_changed_the_flow_since_the_last_one(office, model):
    model.script("bullish_researcher", bull := Held())
    model.script(BEAR, bear := Held())
    flow = await office.start_quant()
    await asyncio.gather(bull.reached.wait(), bear.reached.wait())
    [task] = [task for task in (await office.client.flow(flow.id)).tasks if task.role == BEAR]
    await office.client.cancel_task(task.id)
    bull.release()
    await office.until("step.completed", lambda event: event.body.step == "bull")

    assert (await office.wait(flow)).escalation.step == "bear"
    flow = await office.wait(await office.client.resume(flow.id))
    assert flow.status == "awaiting_approval"
    assert [step.id for step in flow.steps if step.attempt > 1] == ["bear"]


async def test_a_hang_of_the_bear_is_retried_then_escalated_and_the_bulls_work_is_kept(idle_office, model):
    office = idle_office
    model.script(BEAR, first := Held())
    await office.start()
    flow = await office.start_quant()
    await first.reached.wait()
    await office.until("step.completed", lambda event: event.body.step == "bull")
    # The short limit comes only now, so that a slow machine cannot time out another role.
    model.always(BEAR, hang)
    office.configure(model_seconds=0.2, model_attempts=3)
    await office.restart()
    flow = await office.wait(flow)

    assert (flow.status, flow.escalation.step) == ("escalated", "bear")
    assert "timed out" in flow.escalation.reason
    assert len(await office.events("task.model_failed")) == 3 + 1  # each time-out may be billed

    model.always(BEAR, usual)
    office.configure()
    await office.restart()
    flow = await office.wait(await office.client.resume(flow.id))
    assert flow.status == "awaiting_approval"
    assert [step.id for step in flow.steps if step.attempt > 1] == ["bear"]


async def test_cancelling_aborts_running_tasks_and_nothing_is_called_later(idle_office, model):
    office = idle_office
    office.configure(concurrent_tasks=1)
    await office.start()
    model.always("quant_engineer", hang)
    model.always("quant_strategist", hang)
    speakers = ["secretary", "quant_engineer", "quant_strategist", "data_analyst"]
    flow = await office.client.discuss(speakers, "What next?")
    await model.until(lambda: len(model.requests) == 2)
    statuses = [task.status for task in (await office.client.flow(flow.id)).tasks]
    assert statuses == ["completed", "running", "queued", "queued"]

    await office.client.cancel(flow.id)
    await model.until(lambda: model.requests[1].aborted)
    await office.restart()
    await office.client.send("ceo", "Is older work done first?")

    assert [request.role for request in model.requests] == [*speakers[:2], "ceo"]
    assert (await office.events(flow=flow.id))[-1].type == "flow.ended"
    flow = await office.client.flow(flow.id)
    assert [task.status for task in flow.tasks] == ["completed", *["cancelled"] * 3]
    assert (await office.client.cancel(flow.id)).status == "cancelled"


async def test_cancelling_a_question_stops_its_step_and_calls_the_chairman(office, model):
    model.script("reviewer", ask("copywriter"))
    model.script("copywriter", usual, answer := Held())
    flow = await office.client.spawn("copywriter", "Write it.")
    await answer.reached.wait()
    written, _, question = (await office.client.flow(flow.id)).tasks

    with pytest.raises(Conflict, match="already ended"):
        await office.client.cancel_task(written.id)
    assert (await office.client.cancel_task(question.id)).status == "cancelled"
    await model.until(lambda: model.by("copywriter")[1].aborted)

    assert (await office.wait(flow)).escalation.step == "task.review"
    assert (await office.wait(await office.client.resume(flow.id))).status == "completed"
    assert len(model.by("copywriter")) == 2
