import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from proto import subjects
from tests.support.model import Reply, call

SHOP = [sys.executable, str(Path(__file__).parents[1] / "support/mcp_server.py")]
# The MCP project's reference server.
CLOCK = f"""
[mcp.clock]
command = {json.dumps([sys.executable, "-m", "mcp_server_time", "--local-timezone", "UTC"])}
roles = ["strategy_director"]
"""
NOON = {"source_timezone": "Asia/Taipei", "time": "12:00", "target_timezone": "Asia/Tokyo"}


def told(model):
    return model.by("strategy_director")[-1].results


async def test_a_server_that_we_did_not_write_works_as_a_tool(idle_office, model):
    office = idle_office
    office.configure(CLOCK + 'tools = { convert_time = "free", misspelt = "free" }')
    await office.start()
    calls = [("clock__convert_time", NOON), ("clock__convert_time", NOON | {"time": "noon"})]
    model.script("strategy_director", Reply(calls=[*calls, ("clock__get_current_time", {"timezone": "UTC"})]))
    await office.spawn("strategy_director")

    offered = model.by("strategy_director")[0].tools
    assert [name for name in offered if "__" in name] == ["clock__convert_time", "clock__misspelt"]
    assert offered["clock__convert_time"]["parameters"]["required"] == [*NOON]
    assert (offered["clock__convert_time"]["strict"], offered["submit"]["strict"]) == (False, True)
    assert "Unavailable" in offered["clock__misspelt"]["description"]
    converted, refused, unlisted = told(model)
    assert json.loads(converted["text"])["target"]["datetime"].endswith("T13:00:00+09:00")
    assert "HH:MM" in refused["error"] and "unknown tool" in unlisted["error"]

    await office.spawn("market_researcher")
    await office.spawn("strategy_director", params={"as_of": "2024-01-02"})
    assert [name for request in model.requests[-2:] for name in request.tools if "__" in name] == []


async def test_a_bound_tool_runs_only_after_review_and_approval(idle_office, model):
    office = idle_office
    office.configure(CLOCK + 'tools = { convert_time = "ad_release" }')
    await office.start()
    model.script(
        "strategy_director", *(call("clock__convert_time", **a) for a in (NOON | {"time": 12}, NOON))
    )
    flow = await office.spawn("strategy_director")

    assert "12 is not of type 'string' at $.time" in told(model)[0]["error"]
    assert (flow.packet.kind, flow.packet.connector) == ("ad_release", "MCP clock.convert_time")
    assert flow.packet.sections == {"request": {"tool": "clock.convert_time", "arguments": NOON}}
    assert "Asia/Tokyo" in model.by("reviewer")[0].task
    direct = {"task": flow.tasks[0].id, "tool": "clock.convert_time", "arguments": NOON}
    assert "not listed as free" in (await office.raw_request(subjects.CEO_MCP_CALL, direct))["error"]

    assert (await office.approve(flow)).status == "completed"
    assert "T13:00:00+09:00" in told(model)[1]["reply"]


async def test_a_task_keeps_its_connection_and_results_are_bounded(environ, idle_office, model, monkeypatch):
    office, environ["SHOP_KEY"] = idle_office, "shop-secret"
    monkeypatch.setenv("OPENAI_API_KEY", "sk-company")
    office.configure(f"""
        [mcp.shop]
        command = {json.dumps(SHOP)}
        env = ["SHOP_KEY"]
        roles = ["strategy_director"]
        tools = {{ visit = "free", flood = "free", crash = "free" }}
        [mcp.gone]
        command = ["./no-such-server"]
        roles = ["strategy_director"]
        tools.look = "free"
    """)
    await office.start()
    visits = [call("shop__visit", page=page) for page in "ab"]
    model.script("strategy_director", *visits, *map(call, ["shop__flood", "shop__crash", "gone__look"]))
    flow = await office.spawn("strategy_director")

    _, second, flood, crash, gone = await office.bodies("task.tool_returned")
    assert second.result == {"text": "['a', 'b'] None $SHOP_KEY"}
    assert (len(flood.result["text"]), flood.result["characters_left_out"]) == (150_000, 1_850_000)
    assert told(model)[2]["next_offset"] == 30_000
    assert "gave no result" in crash.error and "cannot reach the MCP server gone" in gone.error
    assert flow.status == "completed"


@pytest.fixture
def shop_url():
    with socket.create_server(("127.0.0.1", 0)) as listening:
        server = subprocess.Popen([*SHOP, str(listening.fileno())], pass_fds=[listening.fileno()])
        url = f"http://127.0.0.1:{listening.getsockname()[1]}/mcp"
    yield url
    server.kill()
    server.wait()


async def test_a_tool_over_http_is_the_connector_of_an_order(environ, idle_office, shop_url):
    office, environ["SHOP_TOKEN"] = idle_office, "expired-token"
    office.configure(f"""
        mcp.shop = {{ url = "{shop_url}", token_env = "SHOP_TOKEN" }}
        [connectors.outward_message]
        mcp = "shop.post"
        arguments = {{ text = "{{request.text|copy.text}}", key = "{{approval}}" }}
    """)
    await office.start()
    [approval] = (await office.approve(await office.order("content"))).approvals
    assert (approval.action, approval.detail[:16]) == ("failed", "nothing was sent")

    environ["SHOP_TOKEN"] = "shop-secret"
    await office.client.retry(approval.id)
    assert (await office.client.outcome(approval.id)).detail == f"{approval.id}: Buy it."


async def test_a_server_that_dies_in_an_approved_call_leaves_it_unknown(idle_office):
    idle_office.configure(f'mcp.shop.command = {json.dumps(SHOP)}\nconnectors.deployment.mcp = "shop.crash"')
    await idle_office.start()
    assert (await idle_office.approve(await idle_office.order("engineering"))).approvals[
        0
    ].action == "unknown"
