"""One-off work: a spawn, a send and a discussion, through the client and over NATS."""

import asyncio

import pytest

from kingclaw.errors import Conflict, KingClawError, NotFound
from tests.support.model import ask, call, say, submit, verdict


async def test_a_spawn_is_a_flow_of_one_step_whose_result_is_the_deliverable(office, model):
    flow = await office.spawn("market_researcher", "Size the {market}.")

    assert [(step.role, step.status) for step in flow.steps] == [("market_researcher", "completed")]
    assert (flow.status, flow.result.type, flow.result.content["body"]) == (
        "completed",
        "report",
        "The body.",
    )
    [request] = model.requests
    assert "Size the {market}." in request.task


@pytest.mark.parametrize("role", ["quant_strategist", "quant_engineer", "copywriter", "engineer"])
async def test_a_gated_deliverable_is_reviewed_however_it_was_started(office, model, role):
    files = await office.prices()
    model.script("reviewer", verdict("revise", role))
    by_client = await office.spawn(role, files=files)
    model.script("reviewer", verdict("block"))
    request = {"task": "Do it.", "files": {"data": {"name": "prices.csv", "hash": files["data"].hash}}}
    accepted = await office.raw_request(f"kingclaw.agent.{role}.spawn", request)
    by_nats = await office.wait(accepted["flow"])

    assert [task.role for task in by_client.tasks] == [role, "reviewer"] * 2
    assert by_client.result.task == by_client.tasks[2].id
    assert (by_nats.status, by_nats.result, by_nats.tasks[0].id) == ("escalated", None, accepted["task"])


async def test_a_send_is_answered_with_text_and_never_with_a_deliverable(office, model):
    model.script("copywriter", call("submit", summary="Done."), say(" 你好 \n"), say("Hello."))

    assert await office.client.send("文案", "Greet me.") == "你好"
    answer = await office.raw_request("kingclaw.agent.copywriter.send", {"message": "Again."})
    assert (answer["reply"], answer["truncated"], answer["rehearsal"]) == ("Hello.", False, False)
    assert [(request.role, request.deliverable) for request in model.requests] == [("copywriter", None)] * 3


async def test_a_send_that_fails_says_why(office, model):
    model.always("ceo", call("give_up", reason="No idea."))

    with pytest.raises(KingClawError, match="ceo gave up: No idea"):
        await office.client.send("ceo", "Why?")
    assert "No idea" in (await office.raw_request("kingclaw.agent.ceo.send", {"message": "Why?"}))["error"]


async def test_a_send_about_a_flow_sees_its_work_and_its_prices_and_leaves_it_as_it_was(office, model):
    role = "bullish_researcher"
    model.script(role, call("price_levels"), submit(summary="Support holds."), call("price_stats"))
    flow = await office.spawn(role, files=await office.prices())
    await office.raw_request(f"kingclaw.agent.{role}.send", {"message": "Which?", "flow": flow.id})

    asked = model.requests[-1]
    assert "Support holds." in asked.brief and '<tool_result tool="price_levels">' in asked.brief
    assert "error" not in asked.results[0]
    assert await office.client.flow(flow.id) == flow
    with pytest.raises(NotFound, match="no flow"):
        await office.client.send(role, "Which?", flow="nothing")


async def test_a_colleague_asked_during_a_send_about_a_flow_sees_that_flow_too(office, model):
    model.script("copywriter", submit(text="Twice as fast."))
    flow = await office.spawn("copywriter")
    model.script("reviewer", ask("copywriter"))
    await office.client.send("reviewer", "Why did you pass it?", flow=flow.id)

    assert "Twice as fast." in model.by("copywriter")[1].brief


async def test_a_reply_larger_than_a_nats_message_arrives_whole(office, model):
    text = "長" * (office.bus.max_payload // 2)
    model.script("ceo", say(text), submit(body=text))

    answer = await office.raw_request("kingclaw.agent.ceo.send", {"message": "Go on."})
    assert answer["truncated"] and answer["reply"] and text.startswith(answer["reply"])
    assert await office.client.answer(answer["flow"]) == text
    assert (await office.spawn("ceo")).result.content["body"] == text


MARKETING = ["ads_analyst", "market_researcher", "strategy_director"]


@pytest.mark.parametrize(
    ("members", "speakers", "lead"),
    [
        ("marketing", MARKETING, "strategy_director"),
        (["行銷團隊", "engineering"], [*MARKETING, "engineer"], "ceo"),
    ],
)
async def test_a_discussion_is_views_then_rebuttals_then_a_conclusion_and_minutes(
    office, model, members, speakers, lead
):
    flow = await office.wait(await office.client.discuss(members, "Raise prices?"))

    assert [task.role for task in flow.tasks] == [*speakers, *speakers, lead, "secretary"]
    n = len(speakers)
    assert [len(request.works) for request in model.requests] == [*[0] * n, *[n] * n, 2 * n, 2 * n + 1]
    assert all("Raise prices?" in request.task for request in model.requests)
    [concluded] = await office.bodies("discussion.concluded")
    assert (flow.result.task, flow.result.content) == (concluded.conclusion, {"text": f"Answer by {lead}."})


async def test_a_repeated_key_starts_one_flow(office, model):
    flows = await asyncio.gather(*(office.client.spawn("ceo", "Plan.", key="k") for _ in range(5)))
    done = await office.wait(flows[0])
    again = await office.raw_request("kingclaw.agent.ceo.spawn", {"task": "Plan.", "key": "k"})

    assert {flow.id for flow in flows} == {again["flow"]} == {done.id}
    with pytest.raises(Conflict, match="different request"):
        await office.client.spawn("ceo", "Something else.", key="k")
    assert len(model.requests) == len(await office.client.flows()) == 1


async def test_a_repeated_key_gets_the_same_answer_and_resumes_once(office, model):
    model.script("ceo", say("First."), say("Second."))
    assert [await office.client.send("ceo", "Well?", key="k") for _ in range(2)] == ["First."] * 2

    model.always("secretary", call("give_up", reason="No."))
    flow = await office.spawn("secretary")
    for _ in range(2):
        flow = await office.wait(await office.client.resume(flow.id, key="r"))
    assert len(flow.tasks) == 2
