"""The tutorial's team, built and installed as a stranger's would be."""

import sys

import pytest

from tests.support.model import call
from tests.support.packages import files_shown, lay_out, uv, write

REPLY = {"summary": "Half back.", "customer": "Mrs Lin", "text": "We are sorry about the teapot."}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("support-team")
    write(folder / "source", files_shown("developer/tutorial.md"))
    uv("pip", "install", "--python", sys.executable, "--target", folder / "site", folder / "source")
    return folder / "site"


@pytest.fixture
def kingclaw(kingclaw, site):
    kingclaw.program = [sys.executable, "-P", "-m", "kingclaw"]
    kingclaw.environ["PYTHONPATH"] = str(site)
    return kingclaw


async def test_its_role_uses_its_tool_and_passes_its_check_and_gate_to_its_card(kingclaw, model):
    model.script(
        "support_agent",
        call("submit", **REPLY, refund=1200),
        call("refund_due", paid=1200, days=10),
        lambda request: call("submit", **REPLY, **request.results[-1]),
    )
    flow = await kingclaw.json("run", "reply", "--param", "complaint=The teapot came broken.")

    assert [step["id"] for step in flow["steps"]] == ["draft", "draft.review", "decision"]
    assert "what `refund_due` gave" in model.by("support_agent")[1].results[0]["error"]
    assert "A reply to a customer." in model.by("reviewer")[0].instructions
    [approval] = flow["approvals"]
    card = await kingclaw.text("approvals", "show", approval["id"])
    assert "■ 給顧客的回覆\n  顧客：Mrs Lin\n  退款：NT$600\n  We are sorry" in card
    assert (await kingclaw.json("approvals", "approve", approval["id"]))["status"] == "approved"


async def test_its_job_runs_with_no_model_and_is_reviewed_too(kingclaw, rehearsal):
    [team] = [team for team in await kingclaw.json("teams") if team["name"] == "support"]
    assert (team["roles"], team["orders"], team["status"]) == (["support_agent"], ["reply"], "on")

    await kingclaw.text("cron", "run", "thank_you")
    [flow] = await kingclaw.json("tasks", "flow", "list")
    assert (flow["status"], flow["result"]["type"]) == ("completed", "customer_reply")
    assert [step["role"] for step in flow["steps"]] == ["support_agent", "reviewer"]


async def test_its_packet_is_shown_whole_and_decided_after_it_is_uninstalled(kingclaw, model):
    model.script("support_agent", call("submit", **REPLY, refund=0))
    [approval] = (await kingclaw.json("run", "reply", "--param", "complaint=Late."))["approvals"]
    del kingclaw.environ["PYTHONPATH"]

    card = await kingclaw.text("approvals", "show", approval["id"])
    assert "負責 customer_reply 的團隊不在或故障" in card
    assert all(text in card for text in [*REPLY.values(), "refund：0"])
    assert (await kingclaw.json("approvals", "reject", approval["id"]))["status"] == "rejected"


COMMANDS = """
async def greet(terminal, name: str) -> None:
    terminal.value({"hello": name})

def odd(terminal, value: complex | dict) -> None: ...

names = {"greet": "greet", "%s": "%s"}
team.extensions += tuple(sdk.Command(name, f"support_team:{function}") for name, function in names.items())
"""


@pytest.mark.parametrize(
    ("name", "function", "cause"),
    [
        ("status", "greet", "the name is taken"),
        ("gone", "gone", "no attribute 'gone'"),
        ("odd", "odd", "is broken"),
    ],
)
async def test_its_command_runs_and_one_that_cannot_is_named(kingclaw, tmp_path, name, function, cause):
    files = files_shown("developer/tutorial.md")
    files["support_team/__init__.py"] += COMMANDS % (name, function)
    lay_out(tmp_path / "site", files)
    kingclaw.environ["PYTHONPATH"] = str(tmp_path / "site")

    assert await kingclaw.json("greet", "Lin") == {"hello": "Lin"}
    [problem] = (await kingclaw.json("status"))["problems"]
    assert f"the command {name} of the team support" in problem and cause in problem
