"""What he is shown of the spend, and what he types to change a budget."""

import re
from datetime import UTC, datetime

import pytest

from kingclaw.channels.chat.actions import Action
from kingclaw.channels.chat.budgets import read_limit
from kingclaw.cli.command_scope import read_company
from kingclaw.company.models import model_for
from kingclaw.errors import BadInput
from kingclaw.platform.settings import Settings
from kingclaw.present.costs import cost
from kingclaw.views.budgets import project
from proto.work import Usage
from services.agents.model import chat
from services.agents.model.usage import charged, priced
from tests.support.model import call, verdict
from tests.support.spending import PRICE, costing, until_held

ROLE = "secretary"


async def test_costs_add_up_by_day_role_model_and_flow(idle_office, model, kingclaw, chairman):
    office = idle_office
    price = "{ input = 2, cached = 0.2, cache_write = 2.5, output = 10, as_of = 2026-01-01 }"
    office.write("prices.toml", f"rates.TWD.per_usd = 30\nmodels.scripted = {price}")
    office.configure('[models.strong]\nname = "unlisted"')
    await office.start()
    details = {"cached_tokens": 600_000, "cache_write_tokens": 100_000}
    model.script(ROLE, costing(1, prompt_tokens=1_000_000, prompt_tokens_details=details))
    flow = await office.spawn(ROLE, "Dear work.")
    model.script("ceo", call("costs"))
    await chairman.asks("這個月花了多少？")

    micro_usd = 600_000 + 120_000 + 250_000 + 100_000
    found = await kingclaw.json("costs")
    assert found["total"] == found["days"][str(office.company.today)]
    assert found["roles"][ROLE] == found["models"]["scripted"] == found["flows"][0]["usage"]
    assert (found["flows"][0]["id"], found["total"]["micro_usd"]) == (flow.id, micro_usd + 2 * 1500)
    assert (found["total"]["unpriced"], found["total"]["cached_tokens"]) == (2, 600_000)
    told = model.requests[-1].results[0]["report"], (await chairman.says("花費")).text
    for text in (await kingclaw.text("costs"), *told):
        # The CEO reads the report between its own two calls.
        assert re.search(r"NT\$32\.1[459]（估計）", text)
        assert all(part in text for part in ("NT$300", "全月預估", "Dear work.", "600,000"))
    assert (await kingclaw.json("costs", "--month", "2020/1"))["total"]["calls"] == 0
    assert "write the month like" in (await kingclaw("costs", "--month", "May")).err


async def test_the_command_line_shows_raises_and_sets_a_budget(company, kingclaw):
    office = await company("role.usd = 0.6")
    flow = await office.client.spawn(ROLE, "Work.")
    await until_held(office, 1)
    assert "秘書的每日模型預算不夠了" in await kingclaw.text("status")
    await kingclaw.text("budget", "raise", "秘書")
    assert (await office.wait(flow)).status == "completed"

    assert "NT$640，25,000,000 tokens" in await kingclaw.text("budget", "set", "day", "640")
    listed = {each["name"]: each["limit"]["micro_usd"] for each in await kingclaw.json("budget", "list")}
    assert (listed["day"], listed["role/secretary"], listed["role/ceo"]) == (20_000_000, 900_000, 600_000)
    assert "did you mean 'month'" in (await kingclaw("budget", "set", "mnth", "5")).err


@pytest.mark.parametrize(
    ("typed", "limit"),
    [
        ("640", (None, 20)),
        ("NT$1,600 元", (None, 50)),
        ("１．６萬", (None, 500)),
        ("US$15", (None, 15)),
        ("15美元", (None, 15)),
        ("20M tokens", (20_000_000, None)),
        ("3000萬 token", (30_000_000, None)),
        *((bad, None) for bad in ["-5", "1,5", "5 EUR", "US$5 tokens", "", "nan"]),
    ],
)
def test_a_limit_is_read_as_he_types_it(company_files, typed, limit):
    if limit:
        assert read_limit(typed, company_files) == limit
    else:
        with pytest.raises(BadInput, match="write the limit like"):
            read_limit(typed, company_files)


async def test_talk_of_an_ad_budget_is_not_a_command(chairman):
    for said, meant in {
        "每日模型預算 1500": Action("set_budget", "day", "1500"),
        "把每月模型預算改成 5,000 元": Action("set_budget", "month", "5,000 元"),
        "審查員的模型預算 200": Action("set_budget", "role/reviewer", "200"),
        "set the daily model budget to US$20": Action("set_budget", "day", "US$20"),
    }.items():
        assert await chairman.means(said) == meant
    for said in ["每日預算 2000", "加預算", "每日模型預算 500 夠嗎？", "廣告的模型預算 5"]:
        assert (await chairman.means(said)).verb == "say"


def test_money_is_never_shown_as_nothing(company_files):
    used = [Usage(micro_usd=1), Usage(unpriced=1), Usage(micro_usd=10**8), Usage()]
    assert [cost(each, company_files) for each in used] == ["<NT$0.01", "費用不明", "NT$3,200", "NT$0"]


def test_the_projection_goes_by_the_days_since_spending_began():
    now, end = datetime(2026, 4, 21, tzinfo=UTC), datetime(2026, 5, 1, tzinfo=UTC)
    assert [project(Usage(micro_usd=100), day, now, end).micro_usd for day in (1, 16, 21)] == [150, 300, 1100]


async def test_doctor_live_reports_a_real_flow_and_leaves_nothing_pending(idle_office, model, kingclaw):
    idle_office.write("prices.toml", PRICE)
    model.script("reviewer", verdict("revise", "quant_strategist"))
    model.script("finance_researcher", call("no_such_tool"))
    tried = (await kingclaw.json("doctor", "--live", "--cap", "20 USD"))["live"]

    calls = sum("Your role" in request.instructions for request in model.requests)
    assert (tried["stopped"], tried["revisions"], tried["corrections"]) == ("", 1, 1)
    assert tried["valid"] == tried["tasks"] > 8 and tried["usage"]["micro_usd"] == 1000 * calls
    assert await idle_office.client.approvals() == []


async def test_doctor_live_stops_at_its_cap(company, model, kingclaw):
    office = await company()
    model.always("finance_researcher", costing(0.5, call("price_stats")))
    ran = await kingclaw("doctor", "--live", "--cap", "64")

    assert ran.code == 1 and "the flow budget was spent" in ran.err
    [flow] = await office.client.flows()
    assert flow.status == "cancelled"
    assert (await kingclaw.json("costs"))["total"]["micro_usd"] <= 2_000_000


@pytest.mark.parametrize(
    ("name", "prices", "usage", "booked"),
    [
        ("gpt-4o", "models.gpt-4o = { input = 1, output = 1 }", {"cost": 0.5}, (1100, 0)),
        ("gpt-4o", "", {"cost": 0.5}, (500_000, 0)),
        (
            "gpt-4o",
            "",
            {"cost": 0.1, "is_byok": True, "cost_details": {"upstream_inference_cost": 2}},
            (2_100_000, 0),
        ),
        *(("gpt-4o", "", {"cost": cost}, (3500, 0)) for cost in (None, 0, -1, "0.5", True, float("inf"))),
        ("gpt-4o", "", {"prompt_tokens_details": {"cached_tokens": 800}}, (2500, 0)),
        ("gpt-6-sol", "", {"prompt_tokens": 300_000, "completion_tokens": 0}, (1_200_000, 0)),
        ("mine", "", {"cost": 0.5}, (500_000, 0)),
        ("mine", "", {"cost": 0}, (15_000, 1)),
        ("google/gemma-of-mine:free", "", {}, (15_000, 1)),
        ("mine", "unknown = { input = 1, output = 2 }", {}, (1200, 1)),
        ("mine", "models.mine = { input = 0, output = 0 }", {}, (0, 0)),
        ("rehearsal", "", {}, (0, 0)),
    ],
)
def test_his_price_counts_then_the_providers_then_the_catalogue_then_the_cautious_one(
    tmp_path, name, prices, usage, booked
):
    (tmp_path / "prices.toml").write_text(prices)
    environ = {
        "KINGCLAW_HOME": str(tmp_path),
        "KINGCLAW_MODEL": name,
        "OPENAI_BASE_URL": "http://127.0.0.1/v1",
    }
    model = model_for("ceo", read_company(Settings(environ)), Settings(environ))
    usage = {"prompt_tokens": 1000, "completion_tokens": 100} | usage
    used = priced(model, chat.counts(usage), charged(usage))
    assert (used.micro_usd, used.unpriced) == booked
