"""Whatever a model server sends, the call is retried or the task fails with the reason.

Starting a company costs more than a case does, so each test runs a table of cases in one company.
"""

import json
import socket
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest
from aiohttp import web

from services.agents.model.client import MAX_REPLY_BYTES
from tests.support.model import Reply, call, hang, say, submit

KEY = "sk-test-0123456789abcdefghijklmnopqrstuvwxyz"


def body(content, status=200, **headers):
    text = content if isinstance(content, str) else json.dumps(content)
    return lambda _: web.Response(text=text, status=status, headers=headers, content_type="application/json")


def error(status, message="Oh no.", headers=None, **fields):
    return body({"error": {"message": message, **fields}}, status, **headers or {})


@pytest.fixture(params=["responses", "chat", "anthropic"])
def api(request, environ):
    environ["KINGCLAW_MODEL_API"] = request.param
    return request.param


def either(chat, responses, anthropic):
    return lambda request: body({"chat": chat, "responses": responses, "anthropic": anthropic}[request.api])


def choice(finish="stop", **message):
    return {"choices": [{"message": {"role": "assistant", **message}, "finish_reason": finish}]}


def output(*parts):
    return {"output": [{"type": "message", "role": "assistant", "content": [*parts]}]}


def incomplete(reason):
    return {"status": "incomplete", "incomplete_details": {"reason": reason}, "output": []}


class Dropped(web.StreamResponse):
    def __init__(self, after=b""):
        super().__init__()
        self._after = after

    async def prepare(self, request):
        request.transport.write(self._after)
        request.transport.close()
        raise ConnectionResetError


class Trickle(web.StreamResponse):
    async def prepare(self, request):
        await super().prepare(request)
        await self.write(b" ")
        await hang(request)


RETRIED = {
    "error inside a 200": (error(200, "Upstream is down.", code=502), "Upstream is down."),
    "error inside a choice": (
        either(
            {"choices": [{"error": {"message": "Upstream is down."}}]},
            {"status": "failed", "error": {"code": "server_error", "message": "Upstream is down."}},
            {"type": "error", "error": {"type": "api_error", "message": "Upstream is down."}},
        ),
        "Upstream is down.",
    ),
    "HTML": (body("<html>Sign in</html>"), "not JSON: <html>Sign in"),
    "blank": (body(""), "blank"),
    "null": (body("null"), "the model server failed"),
    "no choices": (either({"choices": []}, {"output": []}, {"content": []}), "the model's reply"),
    "null choices": (either({"choices": None}, {"output": None}, {"content": None}), "the model's reply"),
    "wrong shape": (either({"choices": [1]}, {"output": [1]}, {"content": [1]}), "shape"),
    "no text": (say(" \n"), "empty"),
    "too many calls": (Reply(calls=[("give_up", {})] * 21), "more than 20 tool calls"),
    "nested too deeply": (body("[" * 600 + "]" * 600), "not JSON"),
    "error nested too deeply": (body("[" * 600 + "]" * 600, 500), "HTTP 500"),
    "Gemini's array": (body([{"error": {"code": 503, "message": "Overloaded."}}], 503), "503): Overloaded."),
    "429": (error(429, "Slow down."), "429): Slow down."),
    "500 with NUL and a lone surrogate": (error(500, "a\x00b\ud800"), "a\ufffdb\ufffd"),
    "502 in HTML": (body("<h1>Bad Gateway</h1>", 502), "502): <h1>Bad Gateway"),
    "dropped connection": (lambda _: Dropped(), "cannot reach the model at 127.0.0.1"),
    "dropped in mid-body": (
        lambda _: Dropped(b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{"),
        "cannot reach the model at 127.0.0.1",
    ),
}

SPENT = [
    error(402),
    error(200, code=402),
    error(429, type="insufficient_quota", code="credit_balance_exhausted"),
]

FINAL = {
    "wrong key": (error(401, code="invalid_api_key"), "refused the API key"),
    "over the rate limit by itself": (error(429, "Request too large for gpt-4o on TPM."), "is larger than"),
    "unknown model": (error(404), "check the model's name"),
    "bad request": (error(400, "Too long."), "400): Too long."),
    "Gemini's array": (body([{"error": {"code": 400, "message": "Bad key."}}], 400), "400): Bad key."),
    "refusal": (
        either(
            choice(refusal="I cannot."),
            output({"type": "refusal", "refusal": "I cannot."}),
            {"stop_reason": "refusal", "stop_details": {"explanation": "I cannot."}},
        ),
        "refused: I cannot.",
    ),
    "length": (
        either(
            choice("length", content=None), incomplete("max_output_tokens"), {"stop_reason": "max_tokens"}
        ),
        "length limit",
    ),
    "content filter": (
        either(choice("content_filter"), incomplete("content_filter"), None),
        "content filter",
    ),
    "oversize": (body(" " * (MAX_REPLY_BYTES + 1)), "larger than 8 MiB"),
}


async def test_a_passing_fault_is_logged_with_its_reason_and_the_same_request_is_sent_again(
    office, model, api
):
    for name, (reply, reason) in RETRIED.items():
        model.script("ceo", reply)
        flow = await office.spawn("ceo")

        assert flow.status == "completed", (name, flow.escalation)
        [failed] = await office.bodies("task.model_failed", flow)
        assert reason in failed.reason, name
        assert model.requests[-1].body == model.requests[-2].body, name
    assert len(model.requests) == 2 * len(RETRIED)


async def test_a_fault_that_a_retry_cannot_mend_fails_the_task_after_one_request(office, model, api):
    cases = {name: case for name, case in FINAL.items() if (api, name) != ("anthropic", "content filter")}
    for number, (name, (reply, reason)) in enumerate(cases.items(), 1):
        model.script("ceo", reply)
        flow = await office.spawn("ceo")

        assert (flow.status, len(model.requests)) == ("escalated", number), name
        assert reason in flow.escalation.reason, name


async def test_spent_credit_is_known_in_each_of_its_forms(idle_office, model, api):
    idle_office.configure(probe_seconds=0.05)
    await idle_office.start()
    model.script("ceo", *SPENT)

    assert (await idle_office.spawn("ceo")).status == "completed"
    assert [failed.kind for failed in await idle_office.bodies("task.model_failed")] == ["out_of_credit"] * 3


async def test_retries_back_off_and_run_out_and_an_empty_result_is_a_failure(office, model, api):
    model.always("ceo", say(""))
    flow = await office.wait(await office.client.ask("ceo", "Well?"))

    assert flow.escalation.reason == "the model's reply is empty (tried 4 times)"
    *waits, last = [failed.retry_in for failed in await office.bodies("task.model_failed")]
    assert (len(model.requests), last) == (4, None)
    assert 0 < waits[0] < waits[1] < waits[2]
    assert flow.usage.input_tokens == 400  # an unusable reply is billed all the same


async def test_retry_after_is_honoured_as_seconds_or_as_a_date(office, model, api):
    tomorrow = format_datetime(datetime.now(UTC) + timedelta(days=1), usegmt=True)
    model.script("ceo", *(error(429, headers={"Retry-After": wait}) for wait in ("0.2", "soon", tomorrow)))
    await office.client.spawn("ceo", "Work.")
    last = await office.until("task.model_failed", lambda event: (event.body.asked_wait or 0) > 1)

    failed, retried = (
        (await office.events("task.model_failed"))[0],
        await office.events("task.model_requested"),
    )
    assert failed.body.asked_wait == 0.2
    assert retried[1].at - failed.at >= timedelta(seconds=0.19)
    assert len(retried) == 3
    assert 86_000 < last.body.asked_wait <= 86_400


async def test_a_hang_times_out_before_the_reply_or_in_the_middle_of_it(idle_office, model, api):
    idle_office.configure(model_seconds=0.4, model_attempts=2)
    await idle_office.start()
    model.script("ceo", hang, lambda _: Trickle())
    flow = await idle_office.spawn("ceo")

    reasons = [failed.reason for failed in await idle_office.bodies("task.model_failed", flow)]
    assert reasons[:2] == ["the model timed out after 0.4 s"] * 2


async def test_text_that_used_every_allowed_token_is_cut_off_whatever_the_server_says(
    idle_office, model, api
):
    idle_office.configure("[models.default]\nmax_output_tokens = 16")
    await idle_office.start()
    usage = {"usage": {"completion_tokens": 16, "output_tokens": 16}}
    text = {"type": "output_text", "text": "Buy, unless"}
    model.script(
        "ceo",
        either(
            choice(content=text["text"]) | usage,
            output(text) | usage,
            {"content": [text | {"type": "text"}]} | usage,
        ),
    )
    flow = await idle_office.wait(await idle_office.client.ask("ceo", "Well?"))

    assert "length limit" in flow.escalation.reason


async def test_a_server_that_is_not_there_is_named_without_its_password(office, environ):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{unused.getsockname()[1]}"
        environ["OPENAI_BASE_URL"] = f"http://me:hunter2@{host}/v1"
        await office.client.spawn("ceo", "Work.")
        waiting = await office.until("task.waiting")

    assert f"cannot reach the model at {host}" in waiting.body.problem.details["reason"]
    assert not any(b"hunter2" in bytes(event.data) for event in await office.events())


async def test_the_key_never_reaches_the_log_even_in_part(office, model, environ, api):
    environ["OPENAI_API_KEY"] = KEY
    # Wherever a long message is cut, one of these keys lies across the cut.
    echoes = ["x" * shift + f"{KEY} " * 60 for shift in (0, 15, 30)]
    replies = [*(error(401, echo) for echo in echoes), *map(body, echoes), submit(body=f"You sent {KEY}.")]
    model.script("ceo", *replies)
    for _ in range(4):
        await office.spawn("ceo")

    sent = [{KEY, f"Bearer {KEY}"} & {*request.headers.values()} for request in model.requests]
    assert [*map(len, sent)] == [1] * 7
    logged = b"".join(bytes(event.data) for event in await office.events()).decode()
    assert "[key]" in logged
    assert KEY[:8] not in logged


@pytest.mark.parametrize("usage", [None, {"prompt_tokens": "many", "input_tokens": -1}])
async def test_a_reply_with_no_usable_usage_is_accepted(office, model, api, usage):
    text = {"type": "output_text", "text": "Yes."}
    model.script(
        "ceo",
        either(
            choice(content="Yes.") | {"usage": usage},
            output(text) | {"usage": usage},
            {"content": [text | {"type": "text"}], "usage": usage},
        ),
    )
    flow = await office.wait(await office.client.ask("ceo", "Well?"))

    assert (flow.result.content, flow.usage.calls, flow.usage.estimated) == ({"text": "Yes."}, 1, 1)
    assert flow.usage.input_tokens > len(model.requests[0].instructions) / 4  # so the budgets still hold


async def test_nul_and_lone_surrogates_are_replaced_in_text_and_in_arguments(office, model, api):
    dirty, clean = "a\x00b\ud800c", "a\ufffdb\ufffdc"
    model.script("ceo", say(dirty), call("submit", **{dirty: 1}), submit(body=dirty))
    flow = await office.spawn("ceo", dirty)

    assert flow.result.content["body"] == clean
    assert len(model.requests) == 3
    assert clean in model.requests[0].task
    assert clean in model.requests[2].results[0]["error"]
