"""Each role as a NATS service."""

import asyncio

from proto.requests import MAX_TEXT
from tests.support.model import Held, hang

MALFORMED = [
    ("spawn", b"", 400, "bad request"),
    ("spawn", b"\xff\xfe", 400, "bad request"),
    ("spawn", b"[" * 5000, 400, "bad request"),
    ("spawn", [], 400, "Expected `object`"),
    ("spawn", {}, 400, "`task`"),
    ("spawn", {"task": " "}, 400, "not blank"),
    ("spawn", {"task": 1}, 400, "$.task"),
    ("spawn", {"task": "x" * (MAX_TEXT + 1)}, 400, str(MAX_TEXT)),
    ("spawn", {"task": "x", "role": "reviewer"}, 400, "unknown field `role`"),
    ("spawn", {"task": "x", "params": {"as_of": "yesterday"}}, 400, "not a date"),
    ("spawn", {"task": "x", "files": {"data": {"name": "a", "hash": "b"}}}, 404, "no stored file"),
    ("send", {"mesage": "x"}, 400, "`mesage`"),
    ("send", {"message": "x", "flow": "nothing"}, 404, "no flow"),
]


async def test_a_malformed_request_gets_an_error_reply_and_starts_nothing(office):
    for verb, payload, code, cause in MALFORMED:
        reply = await office.raw_request(f"kingclaw.agent.ceo.{verb}", payload)
        assert (reply["code"], cause in reply["error"]) == (code, True), reply
    assert await office.events() == []


async def test_every_role_is_a_service(office):
    assert [await office.bus.is_up(f"kingclaw-agent-{role}") for role in office.company.roles] == [True] * 16


async def test_a_role_says_so_when_the_ceo_service_is_down(idle_office):
    await idle_office.start("agents")
    reply = await idle_office.raw_request("kingclaw.agent.ceo.spawn", {"task": "Plan."})

    assert reply["code"] == 503 and "kingclaw.ceo.spawn" in reply["error"]


async def test_a_spawn_is_accepted_and_other_sends_are_answered_while_a_send_waits(office, model):
    model.script("ceo", held := Held(), hang)
    slow = asyncio.create_task(office.raw_request("kingclaw.agent.ceo.send", {"message": "Slow?"}))
    await held.reached.wait()
    accepted = await office.raw_request("kingclaw.agent.ceo.spawn", {"task": "Plan."})
    await model.until(lambda: len(model.requests) == 2)

    assert (await office.client.task(accepted["task"])).status == "running"
    assert "reply" in await office.raw_request("kingclaw.agent.ceo.send", {"message": "Quick?"})
    held.release()
    assert (await slow)["reply"] == "Answer by ceo."
