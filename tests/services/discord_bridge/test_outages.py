"""What he sees while the model is away."""

import pytest
from aiohttp import web

from tests.support.model import usual

ROLES = ("ceo", "secretary")


@pytest.mark.parametrize(
    ("language", "spent", "state", "cannot", "over", "status"),
    [
        ("zh-TW", "儲值", "等待模型恢復", "我暫時無法回答", "狀況已解除", "狀態"),
        ("en", "add credit", "waiting for the model", "I cannot answer yet", "The problem is over", "status"),
    ],
)
async def test_he_is_told_why_work_and_answers_wait_and_that_they_go_on(
    desk, fake, model, language, spent, state, cannot, over, status
):
    office = desk.office
    office.configure(f'language = "{language}"', probe_seconds=0.05, probe_max_seconds=0.2)
    await office.restart()
    await desk.restart()
    for role in ROLES:
        model.always(role, lambda _: web.json_response({"error": {"message": "No credit."}}, status=402))
    flow = await office.client.spawn("secretary", "Report.")
    assert (await desk.post("errors", spent)).pings
    card = await desk.post("dashboard", state)
    assert spent in card.text

    for count, words in enumerate(["Are you there?", "Hello?"], 1):
        await fake.chairman.say("dashboard", words)
        await fake.until(lambda count=count: len(fake.posts("dashboard", cannot)) == count)
    await fake.chairman.say("dashboard", status)
    await fake.until(lambda: len(fake.posts("dashboard", spent)) == 4)

    for role in ROLES:
        model.always(role, usual)
    assert (await office.wait(flow)).status == "completed"
    await desk.post("errors", over)
    await fake.until(lambda: len(fake.posts("dashboard", "Answer by ceo.")) == 2 and state not in card.text)
    assert len(fake.posts("errors")) == 2
