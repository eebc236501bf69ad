"""Fallbacks, and the cap on concurrent calls."""

import asyncio

import pytest
from aiohttp import web

from tests.support.model import Held, call, usual

ROLE = "secretary"
SPARE = '[models.default]\nfallbacks = ["spare"]\n[models.spare]\nname = "spare"'


@pytest.mark.parametrize(("status", "tries"), [(503, 3), (401, 1), (402, 1), (404, 1)])
async def test_a_task_moves_to_the_fallback_and_stays_there(idle_office, model, status, tries):
    idle_office.configure(SPARE, model_attempts=2)
    await idle_office.start()
    failures = [lambda _: web.Response(status=status)] * min(tries, 2)
    model.script(ROLE, *failures, call("flow_status"))
    model.script(None, web.Response(status=status))  # the check

    assert (await idle_office.spawn(ROLE)).status == "completed"
    assert [request.body["model"] for request in model.requests] == ["scripted"] * tries + ["spare"] * 2


async def test_a_fallback_is_not_sent_the_reasoning_of_another_model(idle_office, model, environ):
    environ["KINGCLAW_MODEL_API"] = "responses"
    idle_office.configure(SPARE)
    await idle_office.start()
    output = [
        {"type": "reasoning", "id": "r", "encrypted_content": "secret-thought"},
        {"type": "function_call", "call_id": "c", "name": "flow_status", "arguments": "{}"},
    ]
    model.script(ROLE, web.json_response({"output": output}), web.Response(status=402))
    await idle_office.spawn(ROLE)

    assert ["secret-thought" in str(request.body) for request in model.requests] == [False, True, False]
    assert len(model.requests[-1].results) == 1


async def test_the_last_fallback_fails_the_task_and_a_refusal_asks_none(idle_office, model):
    idle_office.configure(SPARE)
    await idle_office.start()
    refusal = web.json_response({"choices": [{"message": {"refusal": "No."}}]})
    model.script(ROLE, refusal, web.Response(status=400), web.Response(status=404))

    assert "refused: No." in (await idle_office.spawn(ROLE)).escalation.reason
    assert "check the model's name" in (await idle_office.spawn(ROLE)).escalation.reason
    assert [request.body["model"] for request in model.requests] == ["scripted", "scripted", "spare"]


async def test_roles_on_one_model_share_its_cap_on_concurrent_calls(idle_office, model):
    office = idle_office
    office.configure("[models.default]\nconcurrent_calls = 2")
    await office.start()
    held = Held(usual)
    model.always(ROLE, held), model.always("ceo", held)
    flows = [await office.client.spawn(role, "Work.") for role in (ROLE, "ceo") * 2]
    for flow in flows:
        await office.until("task.started", lambda event, flow=flow: event.flow == flow.id)
    await model.until(lambda: len(model.requests) >= 2)
    assert len(await office.events("task.model_requested")) == 2

    held.release()
    assert {flow.status for flow in await asyncio.gather(*map(office.wait, flows))} == {"completed"}
