"""Whole tasks on each provider's fake, which refuses what the real one does."""

import json
import sys
from contextlib import AsyncExitStack

import aiohttp
import pytest

from kingclaw.company.models import model_for
from tests.support.model import Reply, call, say, submit
from tests.support.providers import PROVIDERS, Anthropic, DeepSeek, Gemini, Kimi, OpenAI, OpenRouter

ROLE = "secretary"
TWO_CALLS = Reply("Looking.", [("flow_status", {}), ("no such tool", {})])


@pytest.fixture
async def serve():
    async with AsyncExitStack() as stack:
        yield lambda provider: stack.enter_async_context(provider().serving())


async def run_on(office, *tables):
    await office.stop()
    office.configure("".join(tables), model_attempts=1, probe_seconds=0.05)
    await office.start()


@pytest.mark.parametrize("provider", PROVIDERS)
async def test_a_task_runs_at_a_known_price_and_its_reasoning_is_sent_back(idle_office, serve, provider):
    fake = await serve(provider)
    await run_on(idle_office, fake.table("default", 'reasoning_effort = "high"'))
    fake.script(ROLE, TWO_CALLS, say("In prose."), call("flow_status"))
    flow = await idle_office.spawn(ROLE)

    assert (flow.status, fake.refusals) == ("completed", [])
    assert flow.usage.micro_usd > 0 and (flow.usage.calls, flow.usage.unpriced) == (4, 0)
    assert flow.usage.cached_tokens > 0 or provider is Gemini
    last = json.dumps(fake.requests[-1].body)
    assert sum(signature in last for signature in fake.issued) == (2 if provider is Gemini else 3)


@pytest.mark.parametrize("provider", PROVIDERS)
async def test_a_task_falls_back_in_its_middle_between_any_two(idle_office, serve, provider):
    for second in [await serve(other) for other in PROVIDERS if other is not provider]:
        first = await serve(provider)  # the last one is known to have no credit
        await run_on(idle_office, first.table("default", 'fallbacks = ["spare"]'), second.table("spare"))
        first.script(ROLE, TWO_CALLS, say("In prose."), first.out_of_credit())
        second.script(ROLE, call("flow_status"))
        flow = await idle_office.spawn(ROLE)

        pair = first.name, second.name
        assert (flow.status, first.refusals, second.refusals) == ("completed", [], []), pair
        assert len(second.requests[-1].results) == 3, pair
        assert not any(each in json.dumps(second.requests[-1].body) for each in first.issued), pair


@pytest.mark.parametrize("provider", [OpenAI, Anthropic, OpenRouter, Gemini])
async def test_reasoning_that_a_new_account_cannot_read_is_left_out(idle_office, serve, provider):
    fake = await serve(provider)
    await run_on(idle_office, fake.table("default"))
    body = fake.respond

    def as_another_account(request, reply):
        fake.respond = body
        made = body(request, reply)
        fake.issued.clear()
        return made

    fake.respond = as_another_account
    fake.script(ROLE, call("flow_status"), call("flow_status"))

    assert ((await idle_office.spawn(ROLE)).status, len(fake.refusals)) == ("completed", 1)


@pytest.mark.parametrize("provider", PROVIDERS)
async def test_a_failure_says_its_kind_its_wait_and_its_endpoint(idle_office, serve, provider):
    fake = await serve(provider)
    await run_on(idle_office, fake.table("default"))
    fake.script(ROLE, fake.wrong_key(), say(""), fake.down(), fake.out_of_credit(), fake.rate_limited(300))
    for _ in range(2):
        await idle_office.spawn(ROLE)
    await idle_office.client.spawn(ROLE, "Work.")
    await idle_office.until("task.model_failed", lambda event: event.body.asked_wait)

    failed = await idle_office.bodies("task.model_failed")
    assert [(each.kind, each.code, each.asked_wait) for each in failed] == [
        ("refused", "key", None),
        ("garbled", "model", None),
        ("down", "model", None),
        ("out_of_credit", "quota", None),
        ("rate_limited", "model", 300),
    ]
    assert {each.endpoint for each in failed} == {f"{fake.name} at {fake.url.split('/')[2]}"}


@pytest.mark.parametrize("provider", [OpenAI, Anthropic, OpenRouter])
async def test_another_task_of_the_role_reads_all_but_its_own_words_from_the_cache(
    idle_office, serve, provider
):
    fake = await serve(provider)
    await run_on(idle_office, fake.table("default"))
    first, same, other = [
        (await idle_office.spawn(ROLE, task, **options)).usage
        for task, options in [("One.", {}), ("Two.", {}), ("Three.", {"params": {"a": "b"}})]
    ]

    assert first.cached_tokens == 0 < other.cached_tokens < same.cached_tokens
    assert same.input_tokens - same.cached_tokens < 50
    assert provider is OpenRouter or same.micro_usd < first.micro_usd / 5


@pytest.mark.parametrize("provider", [OpenAI, Anthropic, OpenRouter])
async def test_a_later_turn_of_a_debate_reads_the_earlier_work_from_the_cache(idle_office, serve, provider):
    fake = await serve(provider)
    await run_on(idle_office, fake.table("default"))
    fake.script("finance_researcher", submit(summary="Long news. " * 100, gaps=["A gap. " * 100] * 10))
    flow = await idle_office.quant()

    last = [task for task in flow.tasks if task.role == "bearish_researcher"][-1]
    assert "A gap." in fake.by("bearish_researcher")[-1].brief
    assert last.usage.input_tokens - last.usage.cached_tokens < 400


async def test_claude_is_priced_by_what_it_read_and_wrote_and_openrouter_by_its_own_figure(
    idle_office, serve
):
    claude, router = await serve(Anthropic), await serve(OpenRouter)
    await run_on(idle_office, claude.table("default"), router.table("strong"))
    usage = (await idle_office.spawn(ROLE)).usage
    price = model_for(ROLE, idle_office.company, idle_office.settings).price

    assert usage.micro_usd == pytest.approx(usage.input_tokens * price.cache_write + 10 * price.output, abs=1)
    assert (await idle_office.spawn("ceo")).usage.micro_usd == 930


@pytest.mark.parametrize(
    ("name", "effort", "sent"),
    [
        (
            "claude-opus-5-5",
            "minimal",
            {"thinking": {"type": "adaptive"}, "output_config": {"effort": "low"}},
        ),
        ("claude-opus-5-5", "none", {"output_config": {"effort": "low"}}),
        ("claude-haiku-4-5-20251001", "low", {"thinking": {"type": "enabled", "budget_tokens": 2048}}),
        ("claude-haiku-4-5", "none", {}),
    ],
)
async def test_each_claude_is_asked_to_think_in_its_own_way(idle_office, serve, name, effort, sent):
    claude, other = await serve(Anthropic), await serve(DeepSeek)
    tables = other.table("strong", 'fallbacks = ["default"]')
    await run_on(idle_office, claude.table("default", f'reasoning_effort = "{effort}"', name), tables)
    claude.script(ROLE, call("flow_status"))
    other.script("ceo", call("flow_status"), other.down())

    assert [(await idle_office.spawn(role)).status for role in (ROLE, "ceo")] == ["completed"] * 2
    body = claude.by(ROLE)[-1].body
    assert ({key: body[key] for key in body.keys() & {"thinking", "output_config"}}, claude.refusals) == (
        sent,
        [],
    )


async def test_claudes_thinking_is_left_out_once_an_earlier_result_has_been(idle_office, serve):
    fake = await serve(Anthropic)
    await run_on(idle_office, fake.table("default", "context_tokens = 16_000\nmax_output_tokens = 1000"))
    fake.script(ROLE, *[call("read_file", name="notes.txt")] * 14)
    notes = await idle_office.client.upload("notes.txt", b"word " * 700)
    flow = await idle_office.spawn(ROLE, files={"notes": notes})

    assert (flow.status, fake.refusals) == ("completed", [])
    assert any(0 in each.kept.values() for each in await idle_office.bodies("task.results_shortened"))


async def test_a_recent_gpt_behind_a_gateway_is_called_by_responses(idle_office, serve, environ):
    fake = await serve(OpenAI)
    environ |= {"OPENAI_BASE_URL": fake.url, "KINGCLAW_MODEL": "gpt-5.6"}
    await idle_office.start()
    assert (await idle_office.spawn(ROLE)).status == "completed"

    environ["KINGCLAW_MODEL_API"] = "chat"
    assert "check the model's name, base URL and api" in (await idle_office.spawn(ROLE)).escalation.reason


async def test_a_claude_key_and_name_are_all_that_the_command_needs(kingclaw, serve):
    fake = await serve(Anthropic)
    del kingclaw.environ["OPENAI_BASE_URL"]
    kingclaw.environ |= {
        "KINGCLAW_MODEL": fake.name,
        "ANTHROPIC_API_KEY": "sk-ant-test",
        "ANTHROPIC_BASE_URL": fake.url.removesuffix("/v1"),
    }
    assert "Answer by secretary." in await kingclaw.text("send", ROLE, "Well?")
    assert fake.requests[0].headers["Authorization"] == "Bearer sk-ant-test"


LOADED = """
import asyncio, sys
from kingclaw.cli import wiring
from kingclaw.cli.command_scope import read_company
from kingclaw.company.models import model_for
from kingclaw.platform.settings import Settings
from services.agents.service import ModelClient

async def main():
    heavy = {"openai", "anthropic", "genai_prices", "opencc"}
    model = model_for("ceo", read_company(Settings()), Settings())
    print(*sorted(heavy & {*sys.modules}), ".")
    await (client := ModelClient()).connect(model)
    await client.close()
    print(*sorted(heavy & {*sys.modules}), ".")

asyncio.run(main())
"""


@pytest.mark.parametrize(("api", "sdk"), [("chat", "openai"), ("anthropic", "anthropic")])
async def test_an_idle_role_has_loaded_no_sdk_and_a_working_one_only_its_own(kingclaw, api, sdk):
    kingclaw.program, kingclaw.environ["KINGCLAW_MODEL_API"] = [sys.executable, "-c"], api
    assert (await kingclaw.text(LOADED)).splitlines() == [".", f"{sdk} ."]


FOREIGN = [
    {"role": "user", "content": "Go."},
    {"role": "assistant", "tool_calls": [{"id": "a:0", "function": {"name": "f", "arguments": "{}"}}]},
    {"role": "tool", "tool_call_id": "a:0", "content": "{}"},
]


@pytest.mark.parametrize(
    ("provider", "why"),
    [
        (Gemini, "thought_signature"),
        (DeepSeek, "reasoning_content"),
        (Kimi, "reasoning_content"),
        (OpenRouter, "tool_use.id"),
        (OpenAI, "/v1/responses"),
    ],
)
async def test_the_fakes_refuse_another_models_history_as_it_stands(serve, provider, why):
    fake = await serve(provider)
    body = {"model": fake.name, "messages": FOREIGN, "tools": []}
    async with aiohttp.ClientSession() as http, http.post(f"{fake.url}/chat/completions", json=body) as reply:
        assert reply.status == 400 and why in await reply.text()
