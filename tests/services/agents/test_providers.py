"""Whole tasks on each provider's fake, which refuses what the real one does."""

import json
import sys
from contextlib import AsyncExitStack

import pytest
from aiohttp import web

from kingclaw.company.models import model_for
from tests.support.model import Reply, call, say, submit
from tests.support.providers import PROVIDERS, Anthropic, Azure, DeepSeek, Gemini, Kimi, OpenAI, OpenRouter
from tests.support.providers.gemini import THOUGHT_TOKENS

ROLE = "secretary"
TWO_CALLS = Reply("Looking.", [("flow_status", {}), ("no such tool", {})])


@pytest.fixture
async def serve(environ):
    environ[Azure.KEY_VARIABLE] = Azure.KEY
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
    assert sum(signature in last for signature in fake.issued) == 3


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


@pytest.mark.parametrize("provider", [OpenAI, Azure, Anthropic, OpenRouter, Gemini])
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


@pytest.mark.parametrize("provider", [each for each in PROVIDERS if each is not Azure])  # it has no credit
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


@pytest.mark.parametrize("provider", [Azure, Gemini, Kimi])
async def test_the_tools_of_a_whole_order_are_accepted(idle_office, serve, provider):
    fake = await serve(provider)
    await run_on(idle_office, fake.table("default"))
    await idle_office.quant()

    assert fake.refusals == [] and fake.by("reviewer")


async def test_a_call_that_kimi_made_without_a_thought_is_taken_back(idle_office, serve):
    fake = await serve(Kimi)
    await run_on(idle_office, fake.table("default"))

    def thoughtless(request):
        body = fake.respond(request, call("flow_status"))
        body["choices"][0]["message"]["reasoning_content"] = ""
        return web.json_response(body)

    fake.script(ROLE, thoughtless)
    assert ((await idle_office.spawn(ROLE)).status, fake.refusals) == ("completed", [])


async def test_geminis_thinking_is_booked_as_output(idle_office, serve):
    await run_on(idle_office, (await serve(Gemini)).table("default"))
    assert (await idle_office.spawn(ROLE)).usage.output_tokens == 10 + THOUGHT_TOKENS


@pytest.mark.parametrize(
    ("provider", "fault"), [(Gemini, Gemini.too_long), (Kimi, Kimi.too_long), (Kimi, Kimi.input_too_long)]
)
async def test_a_task_that_is_too_long_goes_on_without_its_oldest_result(idle_office, serve, provider, fault):
    fake = await serve(provider)
    await run_on(idle_office, fake.table("default"))
    fake.script(ROLE, *[call("read_file", name="notes.txt")] * 3, fault(fake))
    notes = await idle_office.client.upload("notes.txt", b"word " * 700)
    flow = await idle_office.spawn(ROLE, files={"notes": notes})

    assert (flow.status, fake.refusals) == ("completed", [])
    assert [failed.code for failed in await idle_office.bodies("task.model_failed")] == ["context"]


@pytest.mark.parametrize("provider", [Azure, Kimi])
async def test_a_filtered_prompt_is_named_costs_nothing_and_goes_to_the_fallback(
    idle_office, serve, provider
):
    fake, spare = await serve(provider), await serve(OpenAI)
    await run_on(idle_office, fake.table("default", 'fallbacks = ["spare"]'), spare.table("spare"))
    fake.script(ROLE, fake.prompt_filtered())

    assert (await idle_office.spawn(ROLE)).status == "completed"
    [failed] = await idle_office.bodies("task.model_failed")
    assert "content filter refused the prompt" in failed.reason and failed.usage.micro_usd == 0


@pytest.mark.parametrize("provider", [Azure, Gemini])
async def test_a_filtered_reply_ends_the_task_at_once(idle_office, serve, provider):
    fake = await serve(provider)
    await run_on(idle_office, fake.table("default", 'reasoning_effort = "none"'))
    fake.script(ROLE, fake.reply_filtered())

    assert "content filter stopped the reply" in (await idle_office.spawn(ROLE)).escalation.reason


async def test_the_words_before_a_call_that_gemini_dropped_are_not_its_answer(idle_office, serve):
    fake = await serve(Gemini)
    await run_on(idle_office, fake.table("default"))
    fake.script(ROLE, fake.call_malformed("Let me look."))

    assert "MALFORMED_FUNCTION_CALL" in (await idle_office.spawn(ROLE)).escalation.reason
    assert [failed.kind for failed in await idle_office.bodies("task.model_failed")] == ["garbled"]


@pytest.mark.parametrize("path", ["/openai/v1/", "/openai/deployments/gpt-5.6?api-version=2024-10-21"])
async def test_azure_takes_the_key_at_either_kind_of_address(idle_office, serve, path):
    fake = await serve(Azure)
    fake.url = fake.url.replace(fake.root, path)
    await run_on(idle_office, fake.table("default", 'reasoning_effort = "none"\nmax_output_tokens = 900'))
    fake.script(ROLE, TWO_CALLS)

    assert ((await idle_office.spawn(ROLE)).status, fake.refusals) == ("completed", [])


async def test_a_slip_in_setting_up_azure_is_named(idle_office, serve, environ):
    fake = await serve(Azure)
    environ["OTHER_KEY"] = "another-resources-key"
    right = fake.table("default")
    slips = {
        "at Azure the URL ends in /openai/v1": right.replace(fake.root, "/"),
        "deployment for this resource does not exist": fake.table("default", name="gpt-6-luna"),
        "refused the API key": right.replace(Azure.KEY_VARIABLE, "OTHER_KEY"),
    }
    for said, table in slips.items():
        await run_on(idle_office, table)
        assert said in (await idle_office.spawn(ROLE)).escalation.reason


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
    heavy = {"openai", "anthropic", "genai_prices", "opencc", "jinja2", "aiohttp.web"}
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
