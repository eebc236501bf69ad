"""The roles, costs, budgets and his profile."""

from playwright.async_api import expect

from kingclaw.company.staff_events import REQUEST, ChangeRole
from tests.support.browser import PHONE, WIDE
from tests.support.model import submit

PERSONA = "你負責法務。<script>alert(1)</script>"


async def test_a_hired_role_is_in_its_team_with_its_persona_and_its_history(office, console):
    page = await console.get("/company")
    assert {f"/company/roles/{name}" for name in office.company.roles} <= {*page.links}
    hire = ChangeRole(action="hire", role="counsel", title="法務", team="management", persona=PERSONA)
    await office.client.request(REQUEST, hire)
    page = await console.get("/company")
    assert "你聘用的" in page.texts("//*[@id='role-counsel']")[0] and "#1" in page.text
    page = await console.get("/company/roles/counsel")
    assert PERSONA in page.text and PERSONA not in page.html and "#1" in page.text
    assert "成績單" not in page.text
    await office.client.set_budget("counsel", usd=100)
    assert "NT$3,200" in (await console.get("/company/roles/counsel")).text
    await console.get("/company/roles/nobody", 404)


async def test_a_scorecard_is_counted_again_after_a_new_call(office, model, console):
    path = "/company/roles/bullish_researcher"
    assert "還沒有任何預測" in (await console.get(path)).text
    model.script("bullish_researcher", submit(horizon_days=20))
    await office.quant()
    assert "還沒有結算的預測" in (await console.get(path)).text


async def test_costs_lead_to_the_role_and_the_flow(office, console):
    assert "沒有花費" in (await console.get("/company/costs")).text
    flow = await office.spawn("finance_researcher")
    page = await console.get("/company/costs")
    assert {f"/flows/{flow.id}", "/company/roles/finance_researcher"} <= {*page.links}
    assert "快取命中" in (await console.get(page.links[-1])).text
    assert "沒有花費" in (await console.get(next(link for link in page.links if "costs?" in link))).text
    await console.get("/company/costs?month=soon", 400)


async def test_he_confirms_only_the_change_to_his_profile_that_he_was_shown(office, console):
    assert "還不了解" in (await console.get("/company/profile")).text
    await office.client.propose_profile({"business": "賣咖啡"})
    stale = await console.get("/company/profile")
    await office.client.propose_profile({"business": "賣茶：烏龍"})
    await console.submit(stale, "確認儲存", status=409)
    await console.submit(await console.get("/company/profile"), "確認儲存")
    await office.client.propose_profile({"business": "賣花"})
    await console.submit(await console.get("/company/profile"), "不要儲存")
    assert (await console.get("/company/profile")).texts("//dd")[0] == "賣茶：烏龍"


async def test_he_sets_a_budget_and_raises_it_in_a_browser(office, console, browser):
    page = await browser.open(console, "/company/budgets", PHONE)
    day = page.locator("li", has=page.get_by_role("heading", name="每日模型預算", exact=True))
    await day.locator("summary").press("Enter")
    for typed, answer in [("很多", day.get_by_role("alert")), ("10 tokens", page.locator("#toast"))]:
        await day.get_by_label("之後的上限").fill(typed)
        await day.get_by_label("之後的上限").press("Enter")
        await expect(answer).to_contain_text("看不懂" if typed == "很多" else "10 tokens")
    flow = await office.client.ask("copywriter", "Hello?")
    await expect(page.get_by_role("button", name="追加預算")).to_be_visible()
    assert "等待預算" in (await console.get(f"/flows/{flow.id}")).text
    await browser.check(page)
    await browser.resize(page, WIDE)
    await page.get_by_role("button", name="追加預算").click()
    assert (await office.wait(flow)).status == "completed"
    for path, width in [("/company/costs", PHONE), ("/company", WIDE), ("/company/roles/ceo", PHONE)]:
        await browser.resize(page, width)
        await page.goto(path)
        await browser.check(page)
