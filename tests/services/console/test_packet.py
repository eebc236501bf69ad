"""A packet's page: its figures and their sources, its chart, and his decision."""

import asyncio

import pytest
from playwright.async_api import expect

from kingclaw.lib.parts import Code, Section
from services.console.pages.packet.diffs import files_of
from tests.support.browser import WIDE
from tests.support.creative import composed, hand_in, made_image
from tests.support.model import call, pay, say, usual
from tests.support.receiver import SECRET, Receiver

SWINGS = "days = []\ndef on_bar(bar):\n    days.append(1)\n    return len(days) // 10 % 2\n"
GAP = {"name": "距離整數關卡", "expression": "{=work.prices.last_close} / 100 - 1", "percent": True}
SUMMARY = (
    "收盤 {=work.prices.last_close}，距離整數關卡 {=c1}。策略的最大回撤 87.6%。<b>另有</b> 4,321 人看好。"
)
FIGURE = "//a[contains(@class, 'figure')]"


async def researched(office, model):
    model.script("quant_engineer", call("backtest", code=SWINGS), usual)
    model.script("secretary", call("calculate", figures=[GAP]), say(SUMMARY), say(SUMMARY))
    flow = await office.quant()
    return flow, f"/approvals/{flow.pending[0].id}"


async def test_each_figure_leads_to_the_result_that_it_came_from(office, model, console):
    flow, address = await researched(office, model)
    page, sections = await console.get(address), flow.packet.sections

    assert page.text.index("87.6%」應為") < page.text.index("完整內容") < page.text.index("會開始模擬交易")
    assert "<b>另有</b>" in page.text
    links = page.tree.xpath(f"//*[@id='section-1']{FIGURE}")
    assert [a.get("class").split()[1] for a in links] == ["sourced", "sourced", "disputed", "unchecked"]
    close, gap, disputed, unchecked = [await console.get(a.get("href")) for a in links]
    last_close = sections["prices"]["last_close"]
    assert close.texts("//*[@class='found']") == [f"last_close{last_close}"] and "price_stats" in close.text
    assert "/ 100 - 1" in gap.text and gap.texts("//details//mark") == [str(last_close)]
    assert "應為" in disputed.text and "找不到這個數字" in unchecked.text

    # Every figure that code wrote leads to a value that reads the same.
    measured = {a.get("href"): a.text for a in page.tree.xpath(f"//*[@id='results' or self::table]{FIGURE}")}
    assert any("held_out.buy_and_hold.total_return" in href for href in measured)
    for href, text in [*measured.items()][:12]:
        [value] = (await console.get(href)).texts("//mark")
        scale = 100 if text.endswith("%") else 1
        assert float(text.strip("%").replace(",", "")) == pytest.approx(float(value) * scale, abs=0.51)
    await console.get(f"{address}/figures/0?figure=999", 404)
    await console.get(f"{address}/figures/99?at=trades", 404)
    await console.get(f"{address}9", 404)
    assert "進場日" in (await console.get(f"{address}/appendix/0")).text

    # A trade that is open at the end of the sample stays out of the held-out part.
    plotted = (await console.get(page.tree.xpath("//@data-curve")[0])).json
    assert all(
        (each["from"] < plotted["heldOut"]) == (each["to"] < plotted["heldOut"]) for each in plotted["trades"]
    )
    assert plotted["price"][1][-1] == pytest.approx(last_close)

    await office.start("scheduler")
    await console.submit(page, "批准")
    await office.until("job.added", lambda event: event.body.job == f"paper_{flow.id}")
    await office.services["scheduler"].tick()  # which lists the job
    assert "2330.TW 模擬中" in (await console.get("/portfolio")).text


async def test_he_explores_the_chart_traces_a_figure_and_approves(office, model, console, browser):
    flow, address = await researched(office, model)
    page = await browser.open(console, address, has_touch=True)
    chart, trade = page.locator(".backtest[data-view]"), page.locator("[data-read=trade]")
    whole = await chart.get_attribute("data-view")
    await chart.scroll_into_view_if_needed()
    box = await page.locator("[data-plot=price]").bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + 60
    screen = await page.context.new_cdp_session(page)

    async def touch(*steps):
        """Each step is where his fingers are. Returns the days that are then shown."""
        for kind, fingers in [("Start", steps[0]), *(("Move", step) for step in steps[1:]), ("End", [])]:
            points = [{"x": x + offset, "y": y, "id": n} for n, offset in enumerate(fingers)]
            await screen.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
        return (await chart.get_attribute("data-view")).split("/")

    first, last = await touch([-20, 20], [-50, 50], [-90, 90])
    assert whole.split("/")[0] < first < last < whole.split("/")[1]
    assert (await touch([60], [20], [-60]))[0] > first
    await touch([0])
    await expect(trade).to_contain_text("筆，共")
    await chart.get_by_role("button", name="樣本外").click()
    assert (await chart.get_attribute("data-view")).startswith(
        flow.packet.sections["holdout"]["held_out"]["first"][:7]
    )
    await chart.get_by_text("所有交易").click()
    await chart.get_by_role("button", name="2", exact=True).press("Enter")
    await expect(trade).to_contain_text("第 2 筆")
    await browser.check(page)

    await browser.resize(page, WIDE)
    await page.locator("#section-1 a.figure").first.press("Enter")
    await expect(page.locator("dialog mark")).to_have_text(str(flow.packet.sections["prices"]["last_close"]))
    await browser.check(page)
    await page.keyboard.press("Escape")
    await page.get_by_role("button", name="批准").dblclick()
    await expect(page.locator("#outcome")).to_contain_text("已批准")
    await expect(trade).to_contain_text("第 2 筆")  # an update leaves the chart as he had it
    assert len(await office.events("approval.decided")) == 1


async def test_he_reads_a_packet_and_sends_it_back_by_keyboard_alone(office, console, browser):
    flow = await office.order("content", request="請幫我寫一則冬茶上市的貼文，" + "語氣要溫暖，" * 8)
    page = await browser.open(console, dark=True)

    async def press(target):
        await target.wait_for()
        for _ in range(60):
            if await target.evaluate("it => it === document.activeElement"):
                return await page.keyboard.press("Enter")
            await page.keyboard.press("Tab")
        pytest.fail(f"Tab never reaches {target}")

    await press(page.locator("#waiting a.row-title"))
    await press(page.locator("#to-revise summary"))
    assert (await page.locator(".page-head").inner_text()).count("冬茶") == 1
    await page.keyboard.press("Tab")
    await page.keyboard.insert_text("文案再短一點")
    await browser.check(page)
    await press(page.locator("#to-revise button"))
    await expect(page.locator("#outcome")).to_contain_text("文案再短一點")
    assert (await office.client.approval(flow.pending[0].id)).status == "revised"


async def test_a_send_back_reaches_its_author_and_a_stale_page_changes_nothing(office, model, console):
    flow = await office.order("content")
    address = f"/approvals/{flow.pending[0].id}"
    page = await console.get(address)

    await console.submit(page, "批准", hash="0" * 64, status=409)
    await console.submit(page, "批准", hash="", status=400)
    await console.submit(page, "批准", choice='{"verb": "pause"}', status=400)
    assert "要改什麼" in (await console.submit(page, "退回修改", note=" ", status=409)).text
    question = await console.submit(
        page, "退回修改", note="除了標題都要改", files=[("files", "a.txt", b"Blue")]
    )
    assert await office.events("approval.decided") == []

    choice = question.texts("//main//button")[0]
    await asyncio.gather(*(console.submit(question, choice) for _ in range(2)))
    newer = (await office.wait(flow)).pending[0]
    await console.submit(page, "批准", status=409)
    [decided] = await office.bodies("approval.decided")
    assert (decided.decision, decided.note) == ("revised", "除了標題都要改")
    assert len(await office.events("flow.files_added")) == 1

    old = await console.get(address)
    assert "除了標題都要改" in old.texts("//*[@id='outcome']")[0] and not old.texts("//main//button")
    assert f"/approvals/{newer.id}" in old.links
    await console.submit(await console.get(f"/approvals/{newer.id}"), "駁回", note="不做了")
    assert (await office.wait(flow)).status == "rejected"


async def test_he_retries_an_action_once_and_then_dismisses_it(environ, idle_office, model, open_console):
    office, environ["HOOK_SECRET"] = idle_office, SECRET
    async with Receiver().serving() as hook:
        office.configure(hook.connectors())
        await office.start()
        console = await open_console()
        hook.answers.extend([504, 402])
        model.script("secretary", pay())
        [approval] = (await office.spawn("secretary")).pending
        page = await console.get(address := f"/approvals/{approval.id}")
        assert "1200.50" in page.text and "webhook" in page.texts("//*[@id='decision']")[0]

        await console.submit(page, "批准")
        await office.client.outcome(approval.id)
        unknown = await console.get(address)
        await console.submit(unknown, "重試")
        await office.client.outcome(approval.id)
        await console.submit(unknown, "重試", key="another tab")
        await console.submit(await console.get(address), "不重試，繼續")

        assert len(hook.received) == 2 and (await office.client.approval(approval.id)).dismissed
        assert not (await console.get(address)).texts("//main//button")


async def test_pictures_are_shown_and_can_be_downloaded(office, model, console):
    model.script(
        "creative", call("make_image", prompt="Tea.", shape="portrait"), composed(made_image), hand_in
    )
    flow = await office.order("content")
    page = await console.get(f"/approvals/{flow.pending[0].id}")
    [shown] = page.tree.xpath("//*[@id='files']//img/@src")
    assert page.tree.xpath("//a[@download]/@href") == [shown]
    assert (await console.get(shown)).headers["Content-Type"].startswith("image/")


def test_a_diff_is_read_by_file_with_its_line_numbers():
    diff = (
        'diff --git "a/\\347\\250\\205 b.py" "b/\\347\\250\\205 b.py"\nindex 1..2\n--- a/x\n+++ b/x\n'
        "@@ -7,2 +7,2 @@\n kept\r\n--- old\n+++ new\n\n[cut]\n"
        "diff --git a/logo.png b/logo.png\nnew file mode 100644\n[binary]\n"
    )
    code, logo = files_of(Section("", [Code("", diff)]))
    assert (code.path, logo.path) == ("稅 b.py", "logo.png")
    assert code.lines[1:] == [
        ("kept", 7, " kept"),
        ("removed", 8, "--- old"),
        ("added", 8, "+++ new"),
        ("note", None, "[cut]"),
    ]
    assert [line.text for line in logo.lines] == ["new file mode 100644", "[binary]"]
    assert files_of(Section("", [Code("", "no diff")])) == []
