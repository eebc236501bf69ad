"""A task ends with a typed deliverable or a stated failure, within its limits."""

import pytest

from services.agents import toolbox
from tests.support.model import Reply, call, hang, say, submit

ROLE = "finance_researcher"


async def failure(office, role, **options):
    flow = await office.spawn(role, **options)
    [failed] = await office.bodies("task.failed", flow)
    assert flow.escalation.reason == failed.reason
    return failed


@pytest.fixture
def price_stats(monkeypatch):
    """Replace what the `price_stats` tool does."""
    load = toolbox.load

    def replace(run):
        def tool(context, symbol):
            return run(context)

        monkeypatch.setattr(toolbox, "load", lambda *which: load(*which)._replace(run=tool))

    return replace


async def test_an_invalid_deliverable_goes_back_with_the_reason(office, model, api):
    model.script("bullish_researcher", submit(summary=" "), submit(confidence="total"), submit(arguments=[]))

    assert (await office.spawn("bullish_researcher")).status == "completed"
    blank, choice, empty = (result["error"] for result in model.requests[-1].results)
    assert "not blank" in blank and "summary" in blank
    assert "'total'" in choice and "confidence" in choice
    assert "length >= 1" in empty


async def test_prose_is_not_a_deliverable(office, model, api):
    model.script("ceo", say("Here is my report."))

    assert (await office.spawn("ceo")).result.content["body"] == "The body."
    correction = model.requests[1].messages[-1]
    assert correction["role"] == "user" and "`submit`" in correction["content"]


@pytest.mark.parametrize(
    ("reply", "reason"),
    [(submit(body=""), "`body`"), (say("My report."), "prose"), (call("approve"), "unknown tool 'approve'")],
    ids=["invalid", "prose", "unknown tool"],
)
async def test_a_model_that_keeps_erring_is_corrected_three_times(office, model, reply, reason):
    model.always("ceo", reply)
    failed = await failure(office, "ceo")

    assert (failed.code, len(model.requests)) == ("invalid", 4)
    assert reason in failed.reason


async def test_a_role_cannot_use_the_tool_of_another(office, model):
    model.script(ROLE, call("backtest", code="pass"))
    await office.spawn(ROLE, files=await office.prices())

    own = [name for name in model.requests[0].tools if name not in office.company.config.common_tools]
    assert own == [*office.company.roles[ROLE].tools, "calculate", "read_result", "give_up", "submit"]
    assert "unknown tool 'backtest'" in model.requests[1].results[0]["error"]
    assert [each.call.name for each in await office.bodies("task.tool_requested")] == ["submit"]


async def test_a_tool_that_fails_tells_the_model_why_and_is_no_mistake(office, model):
    model.script("quant_engineer", *[call("backtest", code="def on_bar(bar):\n    return 1 / 0")] * 4)
    model.script("quant_engineer", call("give_up", reason="It divides by zero."))
    failed = await failure(office, "quant_engineer", files=await office.prices())

    assert ["ZeroDivision" in result["error"] for result in model.requests[-1].results] == [True] * 4
    assert (failed.code, failed.reason) == ("gave_up", "quant_engineer gave up: It divides by zero.")


async def test_a_task_has_a_limit_of_turns(idle_office, model):
    idle_office.configure(task_turns=5)
    await idle_office.start()
    model.always(ROLE, call("price_stats"))

    assert ((await failure(idle_office, ROLE)).code, len(model.requests)) == ("turns", 5)
    assert "has no prices" in model.requests[-1].results[0]["error"]


async def test_the_time_limit_of_a_task_cuts_its_model_call_short(idle_office, model):
    idle_office.configure(task_seconds=0.3)
    await idle_office.start()
    model.always("ceo", hang)

    assert (await failure(idle_office, "ceo")).code == "timeout"
    assert len(model.by("ceo")) <= 1 and len(await idle_office.events("task.model_failed")) == 1


async def test_a_tool_times_out_and_tools_cannot_outlast_the_task(idle_office, model, price_stats):
    idle_office.configure(tool_seconds=0.3, task_seconds=1.5)
    await idle_office.start()
    price_stats(hang)
    model.script(ROLE, Reply(calls=[("price_stats", {})] * 20))

    assert (await failure(idle_office, ROLE)).code == "timeout"
    returned = await idle_office.bodies("task.tool_returned")
    assert returned[0].error == "price_stats timed out after 0.3 s"
    assert len(returned) <= 5


async def test_a_bug_in_a_tool_fails_the_task_once(office, model, price_stats):
    async def broken(_):
        raise KeyError("oops")

    price_stats(broken)
    model.script(ROLE, call("price_stats"))
    failed = await failure(office, ROLE)

    assert failed.code == "internal"
    assert failed.reason.startswith("the tool price_stats is broken: KeyError: 'oops'")
    assert len(await office.events("task.tool_requested")) == 1


async def test_a_model_that_is_half_configured_fails_the_task_with_the_setting(office, model, environ):
    del environ["KINGCLAW_MODEL"]

    assert "set KINGCLAW_MODEL" in (await failure(office, "ceo")).reason
    assert model.requests == []
