"""The loop against a real model server. Opt in, for example:

    transformers serve HuggingFaceTB/SmolLM2-135M-Instruct --host 127.0.0.1 --port 8000
    export KINGCLAW_TEST_MODEL_URL=http://127.0.0.1:8000/v1
    export KINGCLAW_TEST_MODEL=HuggingFaceTB/SmolLM2-135M-Instruct
    ./run test tests/agents/test_real_model.py -s

Set KINGCLAW_TEST_MODEL_KEY if the server needs a key. A weak model may fail its task, but it must do so
clearly, and the server must accept every request.
"""

import asyncio
import os
import re

import pytest

from tests.support.model import call, say

URL, MODEL = os.environ.get("KINGCLAW_TEST_MODEL_URL"), os.environ.get("KINGCLAW_TEST_MODEL")
TASK_SECONDS = 240
WEAKNESS = re.compile(r"length limit|reply is empty|erred in|gave up|had not finished")

pytestmark = [
    pytest.mark.skipif(not (URL and MODEL), reason="set KINGCLAW_TEST_MODEL_URL and KINGCLAW_TEST_MODEL"),
    pytest.mark.timeout(2 * TASK_SECONDS),
]


@pytest.mark.parametrize("mode", ["send", "spawn", "continued"])
async def test_a_task_on_a_real_server_completes_or_fails_clearly(idle_office, environ, model, api, mode):
    office = idle_office

    def go_real():
        key = os.environ.get("KINGCLAW_TEST_MODEL_KEY", "")
        environ.update(OPENAI_BASE_URL=URL, KINGCLAW_MODEL=MODEL, OPENAI_API_KEY=key)

    if mode == "continued":
        # A weak model never calls a tool, so script the first turns: the server must take them back.
        model.script("secretary", call("submit", summary="Paris."), lambda _: go_real() or say("Paris."))
    else:
        go_real()
    office.configure(
        'language = "en"\n[models.default]\nmax_output_tokens = 256',
        task_seconds=TASK_SECONDS,
        task_turns=3,
        corrections=2,
        model_attempts=2,
    )
    await office.start()
    start = office.client.ask if mode == "send" else office.client.spawn
    async with asyncio.timeout(TASK_SECONDS + 30):
        flow = await office.client.wait((await start("secretary", "What is the capital of France?")).id)

    replies = (await office.bodies("task.model_replied"))[len(model.requests) :]
    failures = await office.bodies("task.model_failed")
    outcome = flow.result.content if flow.status == "completed" else flow.escalation.reason
    print(f"\n{api} {mode}: {flow.status}, {len(replies)} replies, {flow.usage}: {str(outcome)[:200]}")
    assert flow.status == "completed" or WEAKNESS.search(outcome)
    assert [failed.reason for failed in failures if not WEAKNESS.search(failed.reason)] == []
    assert replies or any(failed.usage.output_tokens for failed in failures)
