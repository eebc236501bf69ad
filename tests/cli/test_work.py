import asyncio
import json
import os
import pty
import re
import signal
from contextlib import suppress

import pytest
from aiohttp import web

from tests.support.model import Held, call, hang, say, submit, verdict
from tests.support.shell import QUANT


async def test_first_run_reaches_an_approval_that_a_later_command_decides(kingclaw, rehearsal, own_servers):
    shown = await kingclaw.text("run", "quant", "--sample")
    assert "✓ 回測（回測工程師）" in shown
    assert "⚠ 彩排" in shown and "⚠ 價格是程式產生的範例" in shown
    assert kingclaw.servers() == []

    [approval] = await kingclaw.json("approvals", "list")
    assert f"kingclaw approvals approve {approval['id']}" in shown
    assert (approval["kind"], approval["status"]) == ("strategy_execution", "pending")
    assert "沒有執行任何動作" in await kingclaw.text("approvals", "approve", approval["id"])
    assert (await kingclaw.json("tasks", "flow", "show", approval["flow"]))["status"] == "completed"
    again = await kingclaw("approvals", "approve", approval["id"])
    assert again.code == 1 and "already approved" in again.err


async def test_a_packets_short_view_fits_a_card_and_the_whole_one_has_the_rest(kingclaw, model):
    long = "這是很長的一句話。" * 500 + "說完了。"
    model.script("secretary", say(long))
    shown = await kingclaw.text(*QUANT)
    card = shown[shown.index("━━") :].rpartition("\n\n")[0]
    assert len(card) <= 1200 and "資料分析員" in card.splitlines()[1] and "一句話。…" in card
    [approval] = await kingclaw.json("approvals", "list")
    assert long in await kingclaw.text("approvals", "show", approval["id"])


async def test_a_packet_sent_back_returns_in_the_same_command(kingclaw, model):
    first = (await kingclaw.json(*QUANT))["approvals"][0]["id"]
    shown = await kingclaw.text("approvals", "revise", first, "--note", "停損太寬")
    [second] = await kingclaw.json("approvals", "list")
    assert second["id"] != first and second["id"] in shown
    assert "停損太寬" in model.by("quant_strategist")[-1].brief
    assert "def on_bar" in await kingclaw.text("approvals", "show", first)

    assert (await kingclaw.json("approvals", "reject", second["id"], "--reason", "不要"))[
        "status"
    ] == "rejected"
    [flow] = await kingclaw.json("tasks", "flow", "list")
    assert (flow["status"], flow["reason"]) == ("rejected", "不要")


async def test_a_block_is_a_result_and_resume_goes_on(kingclaw, model):
    model.script("reviewer", verdict("block", "copywriter", "It is untrue."))
    flow = await kingclaw.json("spawn", "文案", "Write an ad.")
    assert flow["status"] == "escalated"
    assert "It is untrue." in await kingclaw.text("tasks", "flow", "show", flow["id"])
    resumed = await kingclaw.json("tasks", "flow", "resume", flow["id"], "--note", "Drop the claim.")
    assert resumed["status"] == "completed"
    assert "Drop the claim." in model.by("copywriter")[-1].brief


async def test_a_configured_model_that_fails_is_an_error_and_never_a_rehearsal(kingclaw, model):
    model.script("secretary", web.json_response({"error": {"message": "Incorrect key"}}, status=401))
    ran = await kingclaw("spawn", "secretary", "Hello.", "--json")
    flow = json.loads(ran.out)
    assert (ran.code, flow["status"], flow["rehearsal"]) == (1, "escalated", False)
    assert "refused the API key" in ran.err


async def test_a_rehearsal_stays_one_after_a_model_is_configured(kingclaw, model, environ):
    kingclaw.environ = {k: v for k, v in environ.items() if k not in ("KINGCLAW_MODEL", "OPENAI_BASE_URL")}
    ran = await kingclaw("spawn", "secretary", "Hello.", "--detach", "--json")
    assert "kingclaw up" in ran.err
    kingclaw.environ = environ
    flow = await kingclaw.json("tasks", "flow", "resume", json.loads(ran.out)["id"])
    assert (flow["status"], flow["rehearsal"], model.requests) == ("completed", True, [])


async def test_send_prints_the_reply_and_tasks_show_the_transcript(kingclaw, model):
    model.script("bullish_researcher", say("551 元"))
    answer = await kingclaw.json("send", "bullish-researcher", "哪個價位？")
    assert answer["reply"] == "551 元"
    [task] = await kingclaw.json("tasks", "list")
    assert (task["role"], task["status"]) == ("bullish_researcher", "completed")
    messages = (await kingclaw.json("tasks", "show", task["id"]))["messages"]
    [request] = model.requests
    assert [m["content"] for m in messages] == [request.instructions, request.brief, "551 元"]


async def test_discuss_takes_several_teams(kingclaw):
    flow = await kingclaw.json("discuss", "量化，engineering", "要不要自建回測？")
    roles = [step["role"] for step in flow["steps"]]
    assert flow["status"] == "completed"
    assert {"bearish_researcher", "engineer"} < set(roles) and roles[-2:] == ["ceo", "secretary"]


async def test_a_models_text_cannot_steer_the_terminal(kingclaw, model):
    model.script("secretary", submit(body="[bold red]a[/] \x1b[2J\x1b]0;x\x07 \u202eb\n■ 摘要"))
    shown = await kingclaw.text("spawn", "secretary", "Report.")
    assert "[bold red]a[/]" in shown and "\n  ■ 摘要" in shown
    assert not set("\x1b\x07\u202e") & set(shown)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
async def test_an_interrupted_command_says_how_to_go_on(kingclaw, model, stop):
    model.script("secretary", hang)
    process = await kingclaw.start("spawn", "secretary", "Hello.")
    await model.until(lambda: model.requests)
    process.send_signal(stop)
    _, err = await process.communicate()
    [flow] = await kingclaw.json("tasks", "flow", "list")
    assert process.returncode == 128 + stop and f"tasks flow resume {flow['id']}" in err.decode()
    assert len(model.requests) == 1, "a command that only reads starts no agent"
    assert (await kingclaw.json("tasks", "flow", "resume", flow["id"]))["status"] == "completed"


async def test_cancel_from_another_command_ends_the_run(kingclaw, model):
    model.script("finance_researcher", held := Held())
    running = asyncio.create_task(kingclaw.json(*QUANT))
    await held.reached.wait()
    [flow] = await kingclaw.json("tasks", "flow", "list", "--status", "running")
    assert (await kingclaw.json("tasks", "flow", "cancel", flow["id"]))["status"] == "cancelled"
    assert (await running)["status"] == "cancelled"
    await model.until(lambda: model.requests[0].aborted)


async def test_backtest_prints_the_figures_of_a_strategy_file(kingclaw):
    (kingclaw.folder / "hold.py").write_text("def on_bar(bar):\n    return 1\n")
    rows = [line.split(",") for line in (kingclaw.folder / "prices.csv").read_text().splitlines()]
    figures = await kingclaw.json("backtest", "hold.py", "--data", "prices.csv", "--fee", "0.01")
    assert figures["total_return"] == pytest.approx(float(rows[-1][4]) / float(rows[2][1]) / 1.01 - 1)
    assert f"{figures['total_return']:+.1%}" in await kingclaw.text(
        "backtest", "hold.py", "--data", "prices.csv", "--fee", "0.01"
    )


async def test_backtest_takes_a_symbols_costs_and_shorting_rule_and_saves_a_chart(kingclaw):
    (kingclaw.folder / "short.py").write_text("def on_bar(bar):\n    return -0.1\n")
    command = "backtest", "short.py", "--data", "prices.csv", "--symbol"
    figures = await kingclaw.json(*command, "2330.tw", "--fee", "0", "--chart", "out/chart.png")
    assert figures["costs"] == {"fee": 0, "sell_tax": 0.003, "slippage": 0.0005}
    assert (figures["bars_per_year"], figures["buy_and_hold"]["trades"]) == (245, 1)
    assert (kingclaw.folder / "out" / "chart.png").read_bytes().startswith(b"\x89PNG")
    await kingclaw.json(*command, "2330.tw", "--adjusted", "--chart", "out/adjusted.png")
    assert (kingclaw.folder / "out" / "adjusted.png").read_bytes().startswith(b"\x89PNG")
    refused = await kingclaw(*command, "BTC-USDT")
    assert refused.code == 1 and "cannot be sold short" in refused.err


async def test_a_chart_that_cannot_be_saved_in_the_home_does_not_fail_the_work(kingclaw, model, idle_office):
    idle_office.write("charts", "a file, where the folder would be")
    query = "SELECT 'a' AS name, 1 AS amount"
    model.script("data_analyst", call("draw_chart", query=query, shape="bar", title="Amounts"))
    ran = await kingclaw("spawn", "data_analyst", "Draw.")
    assert ran.code == 0 and "cannot write" in ran.out


async def test_a_terminal_never_shows_a_line_glued_to_the_spinner(kingclaw, model):
    screen, line = pty.openpty()
    kingclaw.environ["TERM"] = "xterm"
    process = await kingclaw.start("spawn", "copywriter", "Write.", stdout=line, stderr=line)
    os.close(line)
    shown = b""
    with suppress(OSError):  # how Linux says that the other end has closed
        while piece := await asyncio.to_thread(os.read, screen, 65536):
            shown += piece
    os.close(screen)
    assert await process.wait() == 0
    # What stays on a row is what came after the last erasure of it.
    rows = [
        re.sub(r"\x1b\[[\d;?]*\w", "", row.rpartition("\x1b[2K")[2]) for row in shown.decode().split("\n")
    ]
    assert [row[0] for row in rows if "✓" in row] == ["✓", "✓"]


async def test_a_strategy_withdrawn_after_a_send_back_is_shown_with_its_reasons(kingclaw, model):
    [approval] = (await kingclaw.json(*QUANT))["approvals"]
    model.script("quant_strategist", submit(direction="no_trade", entry="Wait for 600."))
    assert "Wait for 600." in await kingclaw.text(
        "approvals", "revise", approval["id"], "--note", "Too risky."
    )


async def test_chat_delegates_with_a_file_and_decides_by_code(kingclaw, rehearsal):
    lines = ["研究 2330.TW", "全部暫停", "狀態", "恢復", "批准"]
    shown = await kingclaw.text("chat", "--file", "prices.csv", stdin="\n".join(lines))
    places = [
        shown.index(text) for text in ("已經交辦", "決策包", "已全部暫停", "公司暫停中", "已恢復", "已批准")
    ]
    assert places == sorted(places)
