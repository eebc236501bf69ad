"""One role asks another with `sessions_send`."""

from tests.support.model import Held, Reply, ask, call, say, submit, usual

BULL, BEAR, STRATEGIST = "bullish_researcher", "bearish_researcher", "quant_strategist"


async def test_one_question_is_one_turn_of_the_target_on_its_own_work(office, model):
    model.script(BULL, call("price_levels"), submit(summary="OB support holds."), usual, usual, say("At 98."))
    model.script(STRATEGIST, usual, ask(BULL, "Which price is the OB support?"))
    flow = await office.quant()

    *before, asked = model.by(BULL)
    assert len(before) == 4
    assert "Which price is the OB support?" in asked.task and STRATEGIST in asked.task
    assert "OB support holds." in asked.brief and '<tool_result tool="price_levels">' in asked.brief
    assert model.by(STRATEGIST)[-1].results == [{"from": BULL, "reply": "At 98."}]
    [question] = [task for task in flow.tasks if task.asked_by]
    assert (question.role, question.step, question.status) == (BULL, "strategy", "completed")


async def test_a_task_may_ask_one_colleague_five_times_and_each_round_recalls_the_earlier(office, model):
    model.script(BULL, *(ask(BEAR, f"Question {n}?") for n in range(1, 7)), ask("finance_researcher"))
    model.script(BEAR, *(say(f"Answer {n}.") for n in range(1, 7)))

    assert (await office.spawn(BULL)).status == "completed"
    *answers, sixth, other = model.by(BULL)[-1].results
    assert [answer["reply"] for answer in answers] == [f"Answer {n}." for n in range(1, 6)]
    assert "5 times" in sixth["error"]
    assert other["from"] == "finance_researcher"
    assert len(model.by(BEAR)) == 5
    assert all(f"Question {n}?\n\nYou answered: Answer {n}." in model.by(BEAR)[4].brief for n in range(1, 5))


async def test_the_limit_holds_for_questions_that_come_in_one_reply(office, model):
    model.script(BULL, Reply(calls=ask(BEAR).calls * 7))
    await office.spawn(BULL)

    assert ["reply" in result for result in model.by(BULL)[-1].results] == [True] * 5 + [False] * 2


async def test_two_roles_that_question_each_other_do_not_deadlock_even_with_one_slot(idle_office, model):
    idle_office.configure(concurrent_tasks=1)
    await idle_office.start()
    for role, other in [(BULL, BEAR), (BEAR, BULL)]:
        model.always(role, lambda r, other=other: ask(other) if r.deliverable and not r.results else usual)
    flow = await idle_office.quant()

    assert flow.status == "awaiting_approval"
    questions = {(task.step, task.role, task.status) for task in flow.tasks if task.asked_by}
    assert questions == {("bull", BEAR, "completed"), ("bear", BULL, "completed")}


async def test_a_ring_of_roles_that_always_forward_stops_at_the_cap_with_one_alert(idle_office, model):
    office, ring = idle_office, ["market_researcher", "strategy_director", "ads_analyst"]
    for role, following in zip(ring, [*ring[1:], ring[0]], strict=True):
        model.always(role, ask(following))
    await office.start()
    flow = await office.spawn(ring[0])

    assert "cap of 16" in flow.escalation.reason
    assert len(model.requests) == 17
    assert len(await office.events("flow.escalated")) == 1
    assert {task.status for task in flow.tasks} == {"failed"}


async def test_a_question_that_cannot_be_put_or_answered_does_not_fail_the_asker(office, model):
    model.script(BULL, ask("reviewer"), ask(BULL), ask(BEAR))
    model.script(BEAR, call("give_up", reason="I have no view."))

    assert (await office.spawn(BULL)).status == "completed"
    stranger, itself, failed = (result["error"] for result in model.by(BULL)[-1].results)
    assert "you may ask only" in stranger and "you may ask only" in itself
    assert "I have no view." in failed


async def test_a_question_outlives_a_restart_and_is_not_asked_again(office, model):
    model.script(BULL, ask(BEAR))
    model.script(BEAR, first := Held())
    flow = await office.client.spawn(BULL, "Make the case.")
    await first.reached.wait()
    assert [task.status for task in (await office.client.flow(flow.id)).tasks] == ["waiting", "running"]
    await office.restart()

    assert (await office.wait(flow)).status == "completed"
    assert [request.role for request in model.requests] == [BULL, BEAR, BEAR, BULL]
