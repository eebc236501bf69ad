import re

from playwright.async_api import expect

from kingclaw.platform.log.problems import open_problem
from tests.support.browser import WIDE
from tests.support.model import Held, call, submit


def section(page, name):
    return page.texts(f"//section[@id='{name}']")[0]


async def test_an_empty_company_that_is_down_says_so_and_what_to_do(idle_office, open_console):
    idle_office.configure('language = "en"')
    page = await (await open_console()).get("/")
    assert "The company is not up" in page.text and "All is well" not in page.text
    assert "Nothing waits for you" in section(page, "waiting") and "/chat" in page.links
    assert not re.search("[\u4e00-\u9fff]", page.html)


async def test_it_shows_what_waits_runs_has_ended_is_wrong_and_was_spent(office, model, console):
    packet = await office.order("content", "寫一篇貼文")
    model.script("data_analyst", submit(), held := Held())
    done = await office.spawn("data_analyst", "看看大盤")
    busy = await office.client.spawn("data_analyst", "再看一次")
    await model.until(lambda: len(model.by("data_analyst")) == 2)
    async with office.servers.connect("ceo") as link:
        await open_problem(
            link.log, "disk_low", "/data", {"free": "1.2 GB", "folder": "/data", "critical": "500 MB"}
        )

    page = await console.get("/")
    where = {
        name: page.tree.xpath(f"//section[@id='{name}']//li//a/@href")
        for name in ("waiting", "running", "results")
    }
    assert where == {
        "waiting": [f"/approvals/{packet.pending[0].id}"],
        "running": [f"/flows/{busy.id}"],
        "results": [f"/flows/{done.id}"],
    }
    assert "1.2 GB" in page.text and "一切正常" not in page.text
    assert float(page.tree.xpath("//section[@id='spend']//progress/@value")[0]) > 0
    held.release()


async def test_a_proposal_and_a_spent_budget_wait_for_him_until_he_answers(office, model, console):
    words = office.company.words
    model.script("ceo", call("propose_quiet_hours", hours="23:00-08:00"))
    await office.client.chat("晚上別吵我", conversation="elsewhere")
    turn = f"/flows/{(await office.until('flow.ended')).flow}"
    assert words("console_flow.proposal_open") in (await console.get(turn)).text
    await office.client.set_budget("data_analyst", tokens=1)
    await office.client.spawn("data_analyst", "看看大盤")
    await office.until("task.held")

    page = await console.get("/")
    assert "23:00-08:00" in section(page, "waiting") and "晚上別吵我" not in section(page, "results")
    await console.submit(page, words("proposal.accept"))
    assert words("console_flow.proposal_done") in (await console.get(turn)).text
    await console.submit(page, words("button.raise_budget"))
    assert "23:00-08:00" not in section(await console.get("/"), "waiting")
    assert (await office.bodies("company.budget_changed"))[-1].period


async def test_work_that_no_process_serves_is_not_called_well(idle_office, console):
    await idle_office.start("ceo")
    await idle_office.client.spawn("data_analyst", "看看大盤")
    await idle_office.until("step.started")
    assert "沒有任何程序在跑 資料分析員" in (await console.get("/")).text


async def test_in_a_browser_a_packet_comes_and_goes_and_he_pauses_the_company(office, console, browser):
    page = await browser.open(console)
    loaded = "performance.getEntries().reduce((sum, each) => sum + (each.decodedBodySize || 0), 0)"
    assert 20_000 < await page.evaluate(loaded) < 300_000
    flow = await office.order("content", "寫一篇貼文")
    await expect(page.locator("#waiting a")).to_have_attribute("href", f"/approvals/{flow.pending[0].id}")
    await browser.check(page)

    await browser.resize(page, WIDE)
    await office.client.reject(flow.pending[0].id)
    await expect(page.locator("#results")).to_contain_text("寫一篇貼文")
    await page.get_by_role("button", name="全部暫停").click()
    await expect(page.get_by_role("button", name="恢復運作")).to_be_visible()
    assert (await office.client.status()).paused
    await browser.check(page)
    await page.get_by_role("button", name="恢復運作").click()
    await expect(page.locator("#health")).to_contain_text("一切正常")
