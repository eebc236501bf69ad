"""The Memory page."""

from urllib.parse import quote

import pytest
from playwright.async_api import expect

from kingclaw.channels.memory import remember
from proto import memory as m
from proto import subjects
from tests.support.browser import PHONE, WIDE

ROLE = "market_researcher"
OF_ROLE = f"/memory?role={ROLE}"


@pytest.fixture
async def office(idle_office):
    await idle_office.start("memory")
    return idle_office


def change_link(page):
    return next(link for link in page.links if link.startswith("/memory/entry"))


async def test_a_rule_is_corrected_and_forgotten_but_not_from_a_stale_page(office, console):
    assert "還沒有規則" in (await console.get("/memory")).text
    await office.bus.request(
        subjects.SAVE_RULE, m.SaveRule(text="<i>先講結論</i>", roles=[ROLE]), m.RuleSaved
    )
    assert "<i>先講結論</i>" in (await console.get(OF_ROLE)).text
    link = change_link(await console.get("/memory"))
    stale = await console.get(link)

    for _ in range(2):
        await console.submit(stale, "儲存", text="先講數字")
    assert "被改過了" in (await console.submit(stale, "忘記", status=409)).text
    await console.submit(await console.get(link), "儲存", text=" ", status=400)
    assert [rule.text for rule in await office.client.rules(ROLE)] == ["先講數字"]
    assert len(await office.events("memory.corrected")) == 1

    await console.submit(await console.get(link), "忘記")
    assert await office.client.rules() == []
    await console.submit(await console.get(link), "恢復這一條")
    assert len(await office.client.rules(ROLE)) == 1


async def test_notes_are_paged_and_a_past_moment_cannot_be_changed(office, console):
    notes = await remember(office.bus, ROLE, [m.Change(f"筆記 {n}。", kind="note") for n in range(25)])
    then = (await office.client.memory(ROLE, notes[-1].id)).at
    await office.client.correct(ROLE, notes[0].id, "改過的")

    for query, oldest in [("", "改過的"), (f"&at={quote(then.isoformat())}", "筆記 0。")]:
        first = await console.get(f"{OF_ROLE}&kind=note{query}")
        second = await console.get(first.tree.xpath("//a[@rel='next']/@href")[0])
        texts = [text for page in (first, second) for text in page.texts("//*[@id='entries']/li/p")]
        assert texts == [*(f"筆記 {n}。" for n in range(24, 0, -1)), oldest]
    assert "/memory/entry" not in second.html
    for query, status in [("&at=soon", 400), ("&kind=other", 400), ("x", 404)]:
        await console.get(OF_ROLE + query, status)


async def test_the_state_diff_is_of_the_span_that_he_asks_for(office, console):
    await office.client.remember(ROLE, "對手是茶屋")
    assert "對手是茶屋" not in (await console.get("/memory/diff")).text
    assert "對手是茶屋" in (await console.get("/memory/diff?since=2020-01-01T00:00&until=")).text
    assert "沒有變動" in (await console.get("/memory/diff?since=2020-01-01&until=2020-01-02")).text
    assert "要比結束早" in (await console.get("/memory/diff?since=2020-01-02&until=2020-01-01")).text


async def test_he_finds_corrects_and_forgets_in_a_browser(office, console, browser):
    await office.client.remember(ROLE, "主要對手是茶屋")
    page = await browser.open(console, "/memory", PHONE)
    await browser.check(page)
    await page.get_by_role("searchbox").fill("對手")
    await page.keyboard.press("Enter")
    await page.get_by_role("link", name="修改").click()
    await page.get_by_role("textbox").fill("主要對手是山茶行")
    await browser.check(page)
    await page.get_by_role("button", name="儲存").click()
    await expect(page.locator("main .entry")).to_contain_text("山茶行")

    await browser.resize(page, WIDE)
    await page.goto(OF_ROLE)
    await browser.check(page)
    await page.get_by_role("link", name="修改").click()
    await page.get_by_role("button", name="忘記").click()
    await expect(page.locator("main")).to_contain_text("這裡還是空的")
    await page.goto("/memory/diff")
    await page.get_by_role("button", name="比較").click()
    await expect(page.locator("main")).to_contain_text("已忘記")
    await browser.check(page)
