"""What is sent to a model server, in the form that strict servers insist on."""

import json
import re

import pytest
from aiohttp import web

from kingclaw.sdk import DeliverableType
from services.agents import toolbox
from services.agents.schema import function
from services.agents.turns import GiveUp, Question
from tests.support.company import default_company
from tests.support.model import Reply, call, say

ROLE = "finance_researcher"
STATS = {"name": "price_stats", "arguments": "{}"}


def chat_reply(**message):
    choice = {"message": {"role": "assistant", "content": None, **message}, "finish_reason": "stop"}
    return web.json_response({"choices": [choice]})


def responses_reply(*items):
    return web.json_response({"status": "completed", "output": items})


def exchange(request):
    """What follows the brief: ("call", id, function), ("result", id, None) or (role, None, None)."""
    for message in request.messages[1:]:
        if "tool_calls" in message:
            yield from (("call", c["id"], c["function"]) for c in message["tool_calls"])
        elif message.get("type") == "function_call":
            yield "call", message["call_id"], message
        elif call_id := message.get("tool_call_id") or message.get("call_id"):
            yield "result", call_id, None
        else:
            yield message["role"], None, None


async def test_each_call_gets_an_id_of_its_own_and_its_result_before_any_other_message(office, model, api):
    ids = ["", None, "same", "same"]
    for _ in range(2):
        model.script(
            ROLE,
            chat_reply(tool_calls=[{"id": n, "function": STATS} for n in ids])
            if api == "chat"
            else responses_reply(*({"type": "function_call", "call_id": n, **STATS} for n in ids)),
        )
    model.script(ROLE, say("Done."))

    assert (await office.spawn(ROLE, files=await office.prices())).status == "completed"
    kinds, sent, _ = zip(*exchange(model.requests[-1]), strict=True)
    assert [*kinds] == [*["call"] * 4, *["result"] * 4] * 2 + ["assistant", "user"]
    assert sent[0:4] == sent[4:8] and sent[8:12] == sent[12:16]
    assert len(set(filter(None, sent))) == 8


@pytest.mark.parametrize("then", ["responses", "chat"])
async def test_a_broken_call_goes_back_with_the_reason_in_a_form_that_either_api_accepts(
    office, model, environ, api, then
):
    broken = ['{"count": 5', "[5]", '{"count": NaN}', '{"count": 0}']

    def first(_):
        environ["KINGCLAW_MODEL_API"] = then
        return Reply(calls=[*(("price_bars", text) for text in broken), ("functions.price bars", {})])

    model.script(ROLE, first)

    assert (await office.spawn(ROLE)).status == "completed"
    request = model.requests[-1]
    *invalid, misnamed = (result["error"] for result in request.results)
    assert ["arguments of price_bars are not valid" in problem for problem in invalid] == [True] * 4
    assert "unknown tool" in misnamed
    echoed = [sent for kind, _, sent in exchange(request) if kind == "call"]
    assert request.api == then
    assert [json.loads(sent["arguments"]) for sent in echoed] == [{}, {}, {}, {"count": 0}, {}]
    assert all(re.fullmatch(r"[\w-]{1,64}", sent["name"], re.A) for sent in echoed)


async def test_chat_echoes_what_providers_keep_their_reasoning_in(office, model):
    signed = {"id": "a", "type": "function", "function": STATS, "extra_content": {"google": {"sig": "s"}}}
    extras = {"reasoning_content": "Hm.", "reasoning_details": [{"data": "d"}], "tool_calls": [signed]}
    model.script(ROLE, chat_reply(**extras, refusal=None, annotations=[]))
    await office.spawn(ROLE)

    assert model.requests[1].messages[1] == {"role": "assistant", "content": None, **extras}


@pytest.mark.parametrize(
    "thought", [{"encrypted_content": "gAAA"}, {"content": [{"type": "reasoning_text", "text": "Hm."}]}]
)
async def test_responses_stores_nothing_and_replays_reasoning_items(office, model, environ, thought):
    environ["KINGCLAW_MODEL_API"] = "responses"
    items = [
        {"type": "reasoning", "id": "rs_1", "summary": [], **thought},
        {"type": "function_call", "id": "fc_1", "call_id": "a", **STATS},
    ]
    model.script(ROLE, responses_reply(*items))
    await office.spawn(ROLE)

    assert model.requests[1].messages[1:3] == items
    assert [request.body["store"] for request in model.requests] == [False, False]


async def test_responses_never_refers_to_reasoning_that_the_server_did_not_hand_over(office, model, environ):
    environ["KINGCLAW_MODEL_API"] = "responses"
    stats = {"type": "function_call", "call_id": "a", **STATS}
    bare = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": None}
    model.script(ROLE, responses_reply(bare, stats | {"id": "fc_1"}))
    await office.spawn(ROLE)

    assert model.requests[1].messages[1:-1] == [stats]


@pytest.mark.parametrize("effort", [None, "high"])
async def test_only_a_reasoning_model_is_sent_the_options_of_one(idle_office, model, api, effort):
    idle_office.configure(
        "[models.default]\nmax_output_tokens = 99\n" + ("reasoning_effort = 'high'" if effort else "")
    )
    await idle_office.start()
    await idle_office.spawn("ceo")

    common = {"model", "tools", "messages", "input", "instructions", "store"}
    assert {key: value for key, value in model.requests[0].body.items() if key not in common} == {
        ("chat", None): {"max_tokens": 99},
        ("chat", "high"): {"max_completion_tokens": 99, "reasoning_effort": "high"},
        ("responses", None): {"max_output_tokens": 99},
        ("responses", "high"): {
            "max_output_tokens": 99,
            "reasoning": {"effort": "high"},
            "include": ["reasoning.encrypted_content"],
        },
    }[api, effort]


async def test_each_request_extends_the_last_and_tasks_of_a_role_share_their_prefix(office, model, api):
    model.script(ROLE, call("price_stats"), say("Done."))
    await office.spawn(ROLE, "One thing.", files=await office.prices())
    await office.spawn(ROLE, "Another thing.", files=await office.prices())

    first, second, third, other = model.requests
    for earlier, later in [(first, second), (second, third)]:
        assert later.messages[: len(earlier.messages)] == earlier.messages
    assert len({json.dumps([request.instructions, request.body["tools"]]) for request in model.requests}) == 1
    assert first.brief.replace("One thing.", "Another thing.") == other.brief
    assert all(tool["strict"] for tool in first.tools.values())


COMPANY = default_company()
ARGUMENTS = {
    **{f"submit_{kind.name}": kind.schema for kind in COMPANY.teams.every(DeliverableType)},
    **{name: toolbox.load(COMPANY, name).arguments for name in sorted(COMPANY.tools)},
    "give_up": GiveUp,
    "sessions_send": Question,
}
KEYWORDS = {
    *("type", "description", "properties", "required", "additionalProperties", "items", "anyOf", "enum"),
    *("format", "minimum", "maximum", "exclusiveMinimum", "minItems"),
}


def nodes(node, depth=1):
    yield node, depth
    for child in [*node.get("properties", {}).values(), *node.get("anyOf", []), node.get("items")]:
        if child is not None:
            yield from nodes(child, depth + 1)


@pytest.mark.parametrize("name", ARGUMENTS)
def test_every_schema_meets_the_rules_of_strict_mode(name):
    root = function(name, "", ARGUMENTS[name])["parameters"]

    assert re.fullmatch(r"[\w-]{1,64}", name, re.A)
    assert (root["type"], [*root["properties"]]) == ("object", [*ARGUMENTS[name].__struct_fields__])
    assert len([*nodes(root)]) <= 5000
    for node, depth in nodes(root):
        assert depth <= 10
        assert set(node) <= KEYWORDS
        assert ("type" in node) != ("anyOf" in node)
        assert all(isinstance(choice, str) for choice in node.get("enum", []))
        if node.get("type") == "object":
            assert (node["required"], node["additionalProperties"]) == ([*node["properties"]], False)
