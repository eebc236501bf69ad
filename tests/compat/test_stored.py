"""What a release stored opens whole, and the work that it left goes on."""

import asyncio
import hashlib
import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tests.compat import driving, internals
from tests.compat.compare import differences
from tests.compat.release import head, log_digest, query
from tests.support.markets import daily_csv
from tests.support.model import call, pay

# `spent` is of today's budgets, and a job `lacks` ad data once the last export is old.
BY_TIME_OR_PLACE = ("next_run", "projected", "spent", "lacks", "home")
BY_A_RESTORE = ("restored_from", "updated_at", "events")


@pytest.fixture(params=["upgraded", "restored"])
def company(request, release, kingclaw, hook):
    """A database that is upgraded in place, or a backup that is restored."""
    return request.getfixturevalue(request.param)


async def changes_in_output(kingclaw, shown, ignore=()):
    current = await driving.read(kingclaw, [*shown])
    return differences(corrected(settled(shown)), settled(current), ignore=(*BY_TIME_OR_PLACE, *ignore))


def corrected(shown):
    """Without the usage of unfinished tasks and their flows, for which the release showed no calls at all."""
    if isinstance(shown, list):
        return [*map(corrected, shown)]
    if not isinstance(shown, dict):
        return shown
    tasks = shown.get("tasks", [shown] if "step" in shown else []) if "usage" in shown else []
    unfinished = any(task["status"] in ("running", "waiting", "cancelled") for task in tasks)
    return {key: corrected(value) for key, value in shown.items() if not (unfinished and key == "usage")}


async def test_the_usage_of_a_flow_that_the_release_cancelled_is_what_its_costs_showed(upgraded, release):
    [costs] = (value for line, value in release.shown.items() if line.startswith("costs"))
    booked = {flow["id"]: flow["usage"] for flow in costs["flows"]}
    flows = [flow for flow in await upgraded.json("tasks", "flow", "list") if flow["id"] in booked]
    assert "cancelled" in {flow["status"] for flow in flows}
    assert {flow["id"]: flow["usage"] for flow in flows} == booked


def settled(output):
    """Without the orders that are not fixed: of jobs by their next run, and of flows that cost the same."""
    [(line, costs)] = ((line, value) for line, value in output.items() if line.startswith("costs"))
    flows = [flow | {name: type(flow[name]) for name in ("id", "title")} for flow in costs["flows"]]
    return output | {line: costs | {"flows": flows}, "cron list": {j["id"]: j for j in output["cron list"]}}


async def test_the_database_shows_what_the_release_showed_and_again_after_a_rebuild(
    upgraded, release, database_url
):
    # Later code may append to the log, as when it adds a default job.
    assert await changes_in_output(upgraded, release.shown, ["events"]) == []

    query(database_url, "DELETE FROM flow_views; DELETE FROM memory_entries; DELETE FROM jobs")
    await upgraded.text("rebuild")
    assert await changes_in_output(upgraded, release.shown, ["events"]) == []
    assert log_digest(database_url, release.pin["events"]) == release.pin["log_digest"]


async def test_the_backup_also_restores_into_an_empty_database_that_is_up_to_date(kingclaw, hook, release):
    await kingclaw.json("status")
    await kingclaw.json("restore", release.backup)
    assert await changes_in_output(kingclaw, release.shown, BY_A_RESTORE) == []


async def test_the_backup_shows_what_the_release_showed(restored, release, database_url, tmp_path):
    expected = release.pin["restored"]
    assert differences(expected, restored.restored, ignore=["open_flows"]) == []
    assert sorted(restored.restored["open_flows"]) == sorted(expected["open_flows"])
    assert await changes_in_output(restored, release.shown, BY_A_RESTORE) == []
    assert log_digest(database_url, release.pin["events"]) == release.pin["log_digest"]
    assert (
        files_in(restored.environ["KINGCLAW_HOME"]).items()
        >= files_in(release.unpack("home", tmp_path / "old")).items()
    )


def files_in(folder):
    return {p.relative_to(folder): p.read_bytes() for p in Path(folder).rglob("*") if p.is_file()}


async def test_every_event_decodes_and_every_flow_and_task_reads(company, release):
    async with driving.connect(company) as client:
        events = [event async for event in client.events()][: release.pin["events"]]
        assert len(events) == release.pin["events"]
        assert {event.type for event in events if event.body is None} == set()
        for flow in release.shown["tasks flow list"]:
            assert (await client.flow(flow["id"])).status == flow["status"]
        for task in release.shown["tasks list"]:
            transcript = await client.task(task["id"])
            replies = [message for message in transcript.messages if message.role == "assistant"]
            assert replies or task["status"] != "completed" or not task["usage"]["calls"], task["id"]


async def test_every_flow_and_packet_shows(upgraded, release):
    flows = {f"tasks flow show {flow['id']}": flow for flow in release.shown["tasks flow list"]}
    assert differences(corrected(flows), await driving.read(upgraded, [*flows])) == []

    async def show(line, *expected):
        text = await upgraded.text(*line.split())
        assert [each for each in expected if each not in text] == [], text

    for line, flow in flows.items():
        await show(line, flow["id"], *(step["task"] for step in flow["steps"] if step["task"]))
    approvals = release.pin["approvals"]
    await show(f"approvals show {approvals['quant']}", "2330.TW", "def on_bar(bar):")
    await show(f"approvals show {approvals['payment']}", "林記茶行")
    await show(f"approvals show {approvals['content']}", "「好茶」等你。")
    await show(f"tasks flow show {release.pin['flows']['content']}", "首席文案")
    await show("status", *approvals.values(), *release.pin["unsettled"].values())


async def test_a_pending_approval_is_sent_with_the_bytes_that_were_shown(company, release, hook):
    await company.serve("serve", "ceo", "memory", "agents")
    async with driving.connect(company) as client, asyncio.timeout(60):
        for name, approval in release.pin["approvals"].items():
            shown, sent = release.shown[f"approvals show {approval}"], release.sent(name)
            assert (hashlib.sha256(sent).hexdigest(), json.loads(sent)) == (shown["hash"], shown["packet"])

            hook.received.clear()
            await client.approve(approval, hash=shown["hash"])
            outcome = await client.outcome(approval)
            assert outcome.action == "done", outcome.detail
            assert [(d.kind, d.headers["webhook-id"], d.body) for d in hook.received] == [
                (shown["kind"], approval, sent)
            ]
            assert (await client.wait(shown["flow"])).status == "completed"


async def test_an_action_that_failed_is_retried_with_the_approved_bytes(upgraded, release, hook):
    approval = release.pin["unsettled"]["failed"]
    [shown] = (each for each in release.shown["status"]["unsettled"] if each["id"] == approval)
    assert (await upgraded.json("approvals", "retry", approval))["action"] == "done"
    assert [hashlib.sha256(each.body).hexdigest() for each in hook.received] == [shown["hash"]]


async def test_work_on_a_past_date_or_a_rehearsal_still_reaches_no_connector(upgraded, release, hook):
    for name in ("as_of", "rehearsal"):
        [approval] = (a for a in release.shown["approvals list"] if a["flow"] == release.pin["flows"][name])
        assert (await upgraded.json("approvals", "approve", approval["id"]))["action"] == "handed_over"
    assert hook.received == []


async def test_the_half_done_flow_goes_on_from_where_it_stopped(company, release, model, hook):
    flow = await company.json("tasks", "flow", "resume", release.pin["flows"]["half_done"])
    assert flow["status"] == "awaiting_approval"
    first = model.requests[0]
    assert (first.role, len(first.results)) == ("quant_engineer", 1)  # the backtest that it had run
    assert not model.by("bullish_researcher")

    approval = await company.json("approvals", "approve", flow["approvals"][0]["id"])
    assert [hashlib.sha256(each.body).hexdigest() for each in hook.received] == [approval["hash"]]
    assert (await company.json("tasks", "flow", "show", flow["id"]))["status"] == "completed"


async def test_a_repeated_key_gives_the_first_result(company, release, database_url, hook):
    await company.serve("serve", "ceo")
    before = head(database_url)
    async with driving.connect(company) as client:
        for request in release.pin["keyed"]:
            result = await getattr(client, request["method"])(*request["arguments"], **request["options"])
            assert getattr(result, "id", None) == request["id"], request
    assert (head(database_url), hook.received) == (before, [])


async def test_the_strategy_on_paper_still_trades(upgraded, release, sources):
    strategy = release.pin["flows"]["on_paper"]
    [job] = (job for job in release.shown["cron list"] if strategy in job["id"])
    last = datetime.now(UTC).date() - timedelta(2)
    sources.set_bars("BTC-USDT", daily_csv(last, weekends=True))
    run = await upgraded.json("cron", "run", job["id"])
    result = (await upgraded.json("tasks", "flow", "show", run["flow"]))["result"]["content"]
    assert (result["strategy"], result["last"], result["position"]) == (strategy, str(last), 1)


async def test_a_role_is_told_the_profile_and_its_memory_and_can_search_its_notes(company, model):
    await company.text("send", "quant_strategist", "What are your rules?")
    told = model.requests[0].instructions + model.requests[0].brief
    assert "台灣茶葉的網路商店" in told and "不使用槓桿。" in told
    hits = await company.json("memory", "search", "--agent", "market_researcher", "春茶")
    assert hits[0]["text"] == "春茶的毛利最高。"


async def test_exported_memory_changes_nothing_in_its_own_company(upgraded, release, tmp_path):
    counts = await upgraded.json("memory", "import", release.unpack("memory", tmp_path / "memory"))
    assert (counts["added"], counts["corrected"], counts["removed"], counts["conflicts"]) == (0, 0, 0, [])


async def test_exported_memory_imports_into_a_new_company(kingclaw, release, tmp_path):
    release.unpack("home", kingclaw.environ["KINGCLAW_HOME"])
    await kingclaw.text("memory", "import", release.unpack("memory", tmp_path / "memory"))
    shown = {line: value for line, value in release.shown.items() if line.startswith("memory show")}

    def entries(output):
        return {(each["agent"], e["kind"], e["text"]) for each in output.values() for e in each["entries"]}

    assert entries(await driving.read(kingclaw, [*shown])) == entries(shown)


async def test_the_role_order_and_tool_of_the_manual_run(idle_office, release, model, tmp_path, monkeypatch):
    office, home = idle_office, idle_office.settings.home
    written = release.unpack("extending", tmp_path / "manual")
    for path in written.glob("*/*.*"):
        office.write(path.relative_to(written), path.read_text())
    internals.install_tools(next(written.rglob("landed_cost.py")).parent, home, monkeypatch)
    await office.start()
    cost = call("landed_cost", kilos=10, price=500)
    model.script("buyer", cost, lambda request: pay(amount=request.results[-1]["total"]))
    flow = await office.wait(await office.client.run("restock", params={"item": "tea"}))
    assert flow.packet.sections["request"]["amount"] == "5850.00"
