"""A running company whose teams or tools are switched off or broken."""

import sys

import pytest

from kingclaw.company.teams import discover
from kingclaw.errors import Conflict
from proto import cron, subjects
from tests.support.model import call, submit
from tests.support.packages import write
from tests.support.shell import QUANT

OFF = "teams.quant.enabled = false"
# As an upgrade that has lost a library would break it.
BREAK_QUANT = "import sys; sys.modules['kingclaw.teams.quant.cards'] = None; import kingclaw.__main__"


@pytest.fixture
def break_quant(monkeypatch):
    def break_quant():
        monkeypatch.setitem(sys.modules, "kingclaw.teams.quant.team", None)
        discover.cache_clear()

    yield break_quant
    discover.cache_clear()


async def test_a_team_that_is_off_starts_nothing_and_its_old_packet_shows_as_before(kingclaw, idle_office):
    [approval] = (await kingclaw.json(*QUANT))["approvals"]
    before = await kingclaw.text("approvals", "show", approval["id"])
    await kingclaw.text("cron", "list")
    idle_office.configure(OFF)

    assert await kingclaw.text("approvals", "show", approval["id"]) == before
    for command in [QUANT, ("spawn", "quant_engineer", "Go."), ("backtest", "x.py", "--data", "prices.csv")]:
        assert "the team quant is switched off" in (await kingclaw(*command)).err
    assert {team["name"]: team["status"] for team in await kingclaw.json("teams")}["quant"] == "off"
    jobs = {job["id"]: job["lacks"] for job in await kingclaw.json("cron", "list")}
    assert (jobs["pre_market"], jobs["nightly"]) == (["team"], [])
    assert (await kingclaw.json("doctor", "--offline"))["ok"]
    assert "quant_strategist/memory/" in await kingclaw.text("memory", "export", "saved", "--json")
    assert (await kingclaw.json("approvals", "approve", approval["id"]))["status"] == "approved"


async def test_a_broken_team_is_named_and_stops_neither_status_nor_a_decision(kingclaw):
    await kingclaw.text("init", "--defaults")
    flow = await kingclaw.json(*QUANT)
    [approval] = flow["approvals"]
    working, kingclaw.program = kingclaw.program, [sys.executable, "-c", BREAK_QUANT]

    [problem] = (await kingclaw.json("status"))["problems"]
    assert problem.startswith("the team quant is broken: ") and "kingclaw.teams.quant.cards" in problem
    assert problem in (await kingclaw("doctor", "--offline")).err
    assert (await kingclaw(*QUANT)).err.endswith("is unavailable: the team quant is broken\n")
    assert "a team that is broken: quant" in (await kingclaw("backtest", "x.py")).err
    card = await kingclaw.text("approvals", "show", approval["id"])
    assert "團隊不在或故障" in card and flow["packet"]["sections"]["strategy"]["entry"] in card
    assert (await kingclaw.json("approvals", "approve", approval["id"]))["status"] == "approved"

    # What the approval was to start waits until the team is mended.
    assert not [job for job in await kingclaw.json("cron", "list") if job["order"] == "paper"]
    kingclaw.program = working
    assert [job for job in await kingclaw.json("cron", "list") if job["order"] == "paper"]
    assert (await kingclaw.json("status"))["parked"] == []


async def test_a_held_out_score_stays_sealed_while_its_team_is_broken(office, model, break_quant):
    flow = await office.quant()
    break_quant()
    await office.restart()
    model.script("secretary", call("flow_status", flow=flow.id))
    await office.client.send("secretary", "How did it do?", flow=flow.id)

    seen = model.by("secretary")[-1]
    assert 'type="backtest"' in seen.brief
    assert "deflated_sharpe" in flow.packet.sections["holdout"]
    assert "deflated_sharpe" not in str(seen.messages)


async def test_a_packet_cannot_go_back_to_a_team_that_is_off_and_can_still_be_approved(office):
    [approval] = (await office.quant()).approvals
    office.configure(OFF)
    await office.restart()

    with pytest.raises(Conflict, match=r"the team quant is switched off.*nothing was changed"):
        await office.client.revise(approval.id, "Again.")
    await office.client.approve(approval.id)
    flow = await office.wait(approval.flow)
    assert (flow.status, flow.approvals[0].status) == ("completed", "approved")


async def test_work_under_way_for_a_team_that_is_off_calls_him_and_goes_on_once_it_is_on(idle_office):
    office = idle_office
    await office.start("ceo")
    flow = await office.client.spawn("data_analyst", "Look.")
    office.configure(OFF)
    await office.restart()
    await office.start("agents")

    assert "the team quant is switched off" in (await office.wait(flow)).escalation.reason
    with pytest.raises(Conflict, match="the team quant is switched off"):
        await office.client.resume(flow.id)
    office.configure("teams.quant.enabled = true")
    await office.restart()
    assert (await office.wait(await office.client.resume(flow.id))).status == "completed"


async def test_a_job_of_a_team_that_is_off_is_skipped_and_he_is_told(idle_office):
    await idle_office.start("ceo", "scheduler")
    idle_office.configure(OFF)
    await idle_office.restart()
    run = await idle_office.bus.request(subjects.CRON_RUN, cron.RunJob(id="data_daily"), cron.Run)
    assert (run.status, run.lacks) == ("skipped", ("team",))
    assert [skipped.alert for skipped in await idle_office.bodies("job.skipped")] == [True]


@pytest.mark.parametrize("source", [None, "print('loading'); raise ValueError('no rates')"])
async def test_a_tool_that_is_missing_or_broken_is_named_and_stops_nothing(
    kingclaw, idle_office, model, source
):
    files = {"roles/secretary.toml": 'tools = ["rates", "request_message"]'}
    write(idle_office.settings.home, files | ({"tools/rates.py": source} if source else {}))
    cause = "ValueError: no rates" if source else "unknown tool 'rates'"
    message = call("request_message", summary="Hello.", audience="Mrs Lin", text="Hello.")
    model.script("secretary", call("rates", currency="JPY"), message)

    assert cause in (await kingclaw.json("status"))["problems"][0]
    assert cause in (await kingclaw("spawn", "secretary", "Write to her.")).err
    assert cause in model.by("secretary")[1].results[0]["error"]
    [approval] = await kingclaw.json("approvals", "list")
    assert (await kingclaw.json("approvals", "approve", approval["id"]))["status"] == "approved"


async def with_tool(office, model, body):
    office.write("tools/rates.py", f"async def rates(context):\n    {body}\n")
    office.write("roles/secretary.toml", 'tools = ["rates"]')
    await office.start()
    model.script("secretary", call("rates"), submit())
    return await office.spawn("secretary")


@pytest.mark.parametrize("returned", ["plain text", None, [1, 2]])
async def test_a_result_that_is_no_object_reaches_the_model(idle_office, model, returned):
    assert (await with_tool(idle_office, model, f"return {returned!r}")).status == "completed"
    assert model.by("secretary")[1].results == [{"result": returned}]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("return 1 / 0", "ZeroDivisionError: division by zero (/"),
        ("return {'rate': object()}", "TypeError"),
        ("raise SystemExit", "SystemExit"),
    ],
)
async def test_a_tool_that_crashes_ends_its_task_and_is_named(idle_office, model, body, cause):
    flow = await with_tool(idle_office, model, body)
    assert flow.escalation.reason.startswith(f"the tool rates is broken: {cause}")


async def test_a_script_in_the_tools_folder_that_nothing_names_is_never_run(kingclaw, idle_office):
    ran = idle_office.settings.home / "deployed"
    idle_office.write("tools/deploy.py", f"open({str(ran)!r}, 'w').close()")

    assert (await kingclaw.json("status"))["problems"] == []
    assert (await kingclaw.json("doctor", "--offline"))["ok"]
    await kingclaw.text("spawn", "secretary", "Go.")
    assert not ran.exists()


async def test_a_tool_that_cannot_say_where_it_is_offered_is_left_out(idle_office, model):
    source = "def offered(flow): return flow.params['item']\nasync def rates(context): return {}"
    idle_office.write("tools/rates.py", source)
    idle_office.write("roles/secretary.toml", 'tools = ["rates"]')
    await idle_office.start()

    assert (await idle_office.spawn("secretary")).status == "completed"
    assert "rates" not in model.by("secretary")[0].tools


async def test_what_a_tool_found_raises_the_kind_of_an_approval(idle_office):
    idle_office.write("tools/slot.py", "async def slot(context): return {'placement': 'paid'}")
    steps = """title = "Post"
    steps = [
        { id = "text", spawn = "secretary", task = "Write." },
        { id = "slot", call = "slot", role = "secretary", after = ["text"] },
        { id = "ask", after = ["slot"], approve = "outward_message", revise = "text", packet.s = "slot" },
    ]"""
    idle_office.write("orders/post.toml", steps)
    await idle_office.start()

    assert (await idle_office.wait(await idle_office.client.run("post"))).packet.kind == "ad_release"
