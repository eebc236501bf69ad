"""What a stranger's extensions may do to the rest of the company, and what they may not."""

import sys

import pytest

from tests.support.model import call, submit
from tests.support.packages import files_shown, lay_out
from tests.support.shell import QUANT

SUPPORT = files_shown("developer/tutorial.md")
INIT, AGENT = "support_team/__init__.py", "support_team/roles/support_agent.toml"
REPLY = {"summary": "Sorry.", "customer": "Mrs Lin", "text": "We are sorry.", "refund": 0}

TICKETS = """
from kingclaw.lib.sql.frame import Frame

def check(content, name, as_of):
    if not content.startswith(b"ticket"):
        raise sdk.BadInput(f"{name} is no ticket export")

async def frame(context):
    return Frame.of("open_tickets", {"ticket": "DOUBLE"}, [(1,)], [])

def has(flow):
    return "tickets" in flow.files

added = [sdk.FlowData("tickets", "open_tickets", check, has, frame, lambda _: "private")]
"""
TRIAGE = """title = "Triage"
files = ["tickets"]
steps = [{ id = "read", spawn = "secretary", task = "Read them." }]
"""
SCORE = "async def score(context): return {'summary': 'SECRET-7391', 'high': 'yes'}"
SCORED = """title = "Scored"
[[steps]]
id = "draft"
spawn = "support_agent"
task = "Write."

[[steps]]
id = "score"
call = "score"
role = "support_agent"
after = ["draft"]
%s

[[steps]]
id = "decision"
after = ["score"]
approve = "outward_message"
packet = { score = "score", reply = "draft" }
revise = "draft"
"""


@pytest.fixture
def install(kingclaw, tmp_path):
    def install(source, files=()):
        """The tutorial's team, with the extensions that `source` lists in `added`."""
        init = f"{SUPPORT[INIT]}\n{source}\nteam.extensions += tuple(added)\n"
        lay_out(tmp_path / "site", SUPPORT | {INIT: init} | dict(files))
        kingclaw.program = [sys.executable, "-P", "-m", "kingclaw"]
        kingclaw.environ["PYTHONPATH"] = str(tmp_path / "site")

    return install


async def test_each_team_checks_and_serves_its_own_file_alone(
    kingclaw, install, idle_office, model, tmp_path
):
    install(TICKETS, {"support_team/orders/triage.toml": TRIAGE})
    idle_office.write("roles/secretary.toml", 'tools = ["sql_query", "read_file"]')
    (export := tmp_path / "export.csv").write_text("name,phone\nLin,1\n")
    assert (
        "export.csv is no ticket export"
        in (await kingclaw("run", "triage", "--file", f"tickets={export}")).err
    )

    export.write_text("ticket,phone\n1,2\n")
    model.script(
        "secretary", call("sql_query", query=None), call("read_file", name="export.csv", offset=0), submit()
    )
    await kingclaw.text("run", "triage", "--file", f"tickets={export}")
    listed, read = model.by("secretary")[2].results
    tables = {table["name"] for table in listed["tables"]}
    assert tables - {"flows", "tasks", "approvals", "model_calls"} == {"open_tickets"}
    assert read == {"error": "private"}
    assert (await kingclaw.json(*QUANT))["status"] == "awaiting_approval"


async def test_a_situation_that_crashes_is_named_and_stops_no_task(kingclaw, install):
    install('added = [sdk.Situation("mood", lambda flow: [flow.params["complaint"]])]')
    done = await kingclaw("spawn", "secretary", "Go.")
    assert done.code == 0
    assert "KeyError: 'complaint'" in done.err and "support_team/__init__.py" in done.err


@pytest.mark.parametrize("fault", ["raise SystemExit(3)", "print('debug')"])
async def test_a_card_that_exits_or_prints_spoils_no_output(kingclaw, install, model, fault):
    head = "-> list[sdk.Part]:\n"
    install("added = []", {INIT: SUPPORT[INIT].replace(head, f"{head}    {fault}\n")})
    model.script("support_agent", call("submit", **REPLY))
    [approval] = (await kingclaw.json("run", "reply", "--param", "complaint=Late."))["approvals"]

    assert "We are sorry." in await kingclaw.text("approvals", "show", approval["id"])
    assert (await kingclaw.json("approvals", "show", approval["id"]))["id"] == approval["id"]


@pytest.mark.parametrize("ending", ["", 'end_when = { field = "high", equals = "yes", reason = "High." }'])
async def test_a_sealed_result_reaches_no_model_by_any_way(kingclaw, install, idle_office, model, ending):
    files = {
        "support_team/tools/score.py": SCORE,
        "support_team/orders/scored.toml": SCORED % ending,
        AGENT: SUPPORT[AGENT].replace('["refund_due"]', '["score"]'),
    }
    install('added = [sdk.OutputType("score", sealed=True)]', files)
    model.script("support_agent", call("submit", **REPLY))
    flow = await kingclaw.json("run", "scored")
    assert "SECRET-7391" in str(flow)
    for approval in flow["approvals"]:
        await kingclaw.text("approvals", "reject", approval["id"])

    model.script("secretary", call("flow_status", flow=flow["id"]))
    await kingclaw.text("send", "secretary", "What is new?", "--flow", flow["id"])
    assert "score" not in model.by("support_agent")[0].tools
    assert "SECRET-7391" not in str(model.by("secretary")[-1].messages)
    remembered = [event.body for event in await idle_office.events() if event.type.startswith("memory.")]
    assert "Sorry." in str(remembered) and "SECRET-7391" not in str(remembered)
