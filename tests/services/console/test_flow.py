"""The list of flows, a flow and a task."""

import re
from datetime import UTC, datetime

import pytest
from msgspec.structs import replace
from playwright.async_api import expect

from kingclaw.platform.log.projection import project
from kingclaw.views.flows import FLOW_VIEWS
from proto import flow_events as fe
from proto.deliverables import NOTHING
from proto.plan import CHAT, Unattended
from proto.work import Output
from services.console.pages.flow.listing import PAGE
from services.console.pages.flow.timeline import duration
from tests.platform.log.writing import PLAN, started, write
from tests.support.browser import PHONE, WIDE
from tests.support.company import default_company
from tests.support.model import Held, ask, call, hang, say, submit, usual, verdict

HOSTILE = "<script>alert(1)</script>"
ROWS = "//a[@class='row-title']"


async def begin(log, name, title, order="spawn", **changes):
    await write(log, name, replace(started(name), plan=replace(PLAN, title=title, order=order), **changes))


async def test_the_list_is_paged_and_searched_whether_or_not_the_projection_has_caught_up(servers, console):
    assert "還沒有任何工作" in (await console.get("/flows")).text
    titles = [f"Tea {number}" for number in range(PAGE + 2)]
    async with servers.connect("ceo") as (log, _):
        for number, title in enumerate(titles):
            await begin(log, f"f{number}", title)
        await write(log, "f3", fe.FlowEnded("cancelled"))
        await begin(log, "turn", f"烏龍茶 100% {HOSTILE}", CHAT)
        await begin(log, "quiet", "Nothing new", unattended=Unattended("job"))
        await write(log, "quiet", fe.FlowEnded("completed", result=Output("quiet-1", NOTHING, {})))
        for _ in ("behind", "projected"):
            first = await console.get("/flows")
            second = await console.get(first.links[-1])
            assert [*first.texts(ROWS), *second.texts(ROWS)] == titles[::-1]
            assert not [link for link in second.links if "before" in link]
            assert "Tea 3" not in (await console.get("/flows?show=open")).texts(ROWS)
            for query in ("show=turns", "q=烏龍", "q=%25", "q=TURN"):
                assert (await console.get(f"/flows?{query}")).texts(ROWS) == [f"烏龍茶 100% {HOSTILE}"]
            assert (await console.get("/flows?q=tea 16")).texts(ROWS) == ["Tea 16"]
            assert "沒有標題含有" in (await console.get("/flows?q=龍烏")).text
            await project(log, FLOW_VIEWS)
    for query in ("show=all", "before=yesterday", f"q={'x' * 101}"):
        await console.get(f"/flows?{query}", 400)
    for path in ("/flows/none", "/tasks/f1-9", "/tasks/f1-9/output", "/tasks/f1-9/results/0"):
        await console.get(path, 404)


async def test_a_flow_shows_its_debate_its_revisions_and_each_task_as_the_model_saw_it(
    office, model, console
):
    model.script("bullish_researcher", ask("finance_researcher", "Any news?"), submit(), say(HOSTILE))
    objections = [verdict("revise", "secretary", "Name your sources.")]
    model.always("reviewer", lambda r: objections.pop() if objections and "pipeline" in r.task else usual)
    flow = await office.quant()
    page = await console.get(f"/flows/{flow.id}")
    turns = page.texts("//ol[@class='debate']/li")
    assert (
        len(turns) == 5 and "辯論：多方論點" in turns[0] and HOSTILE in turns[0] and HOSTILE not in page.html
    )
    assert "Name your sources." in page.texts("//li[contains(@class, 'change')]")[0]
    assert "第 2 次" in page.text and "Any news?" in page.text and "NT$" in page.text
    assert {f"/approvals/{flow.pending[0].id}", *(f"/tasks/{task.id}" for task in flow.tasks)} <= {
        *page.links
    }
    for link in page.links:
        if link.startswith("/tasks/"):
            await console.get(link)

    task = await office.client.task(next(task.id for task in flow.tasks if task.step == "backtest"))
    page, shown = await console.get(f"/tasks/{task.id}"), []
    for item in page.tree.xpath("//ol/li[h3]"):
        folded = item.xpath("details/@data-load")
        whole = (await console.get(folded[0])).tree if folded else item
        shown.append([each.text_content() for each in whole.xpath(".//pre")])
    said = [[*filter(None, [m.content]), *(each.arguments for each in m.calls)] for m in task.messages]
    assert shown == said
    [returned] = [e for e in await office.events("task.tool_returned") if e.stream.endswith(task.id)]
    anchor = str(returned.id)[-8:]
    assert page.texts(f"//*[@id='r-{anchor}']/h3") == ["backtest 的結果"]
    assert "on_bar" in (await console.get(f"/tasks/{task.id}/results/{returned.id}")).text
    assert "backtest" in (await console.get(f"/tasks/{task.id}/tools")).text
    await console.get(f"/tasks/{task.id}/messages/0", 404)


async def test_he_resumes_only_the_stop_that_he_has_read(office, model, console):
    model.script("reviewer", verdict("block", finding="Too bold."), verdict("block", finding="Still bold."))
    flow = await office.order("content")
    page = await console.get(f"/flows/{flow.id}")
    assert "Too bold." in page.text
    await console.submit(page, "繼續", note="Tone it down.", files=[("files", "tone.txt", b"Calm.")])
    flow = await office.wait(flow)
    assert flow.status == "escalated" and [file.name for file in flow.files.values()] == ["tone.txt"]
    assert "又停了一次" in (await console.submit(page, "繼續", note="Go on.", status=409)).text
    assert [body.note for body in await office.bodies("flow.resumed")] == ["Tone it down."]
    await office.client.steer(flow.id, "Aim lower.", redo=["strategy_director"])
    changes = " ".join((await console.get(f"/flows/{flow.id}")).texts("//li[contains(@class, 'change')]"))
    assert re.search(
        "Too bold.*你讓它繼續：Tone it down.*Still bold.*你給了指示：Aim lower.*交給策略總監", changes
    )


async def test_a_steer_sent_twice_counts_once_and_none_reaches_a_flow_that_has_ended(office, model, console):
    model.always("finance_researcher", hang)
    flow = await office.client.spawn("finance_researcher", "Read the news.")
    page = await console.get(f"/flows/{flow.id}")
    await console.submit(page, "送出", note=" ", status=400)
    for _ in range(2):
        await console.submit(page, "送出", note="Only chips.", redo=["finance_researcher"])
    await console.submit(page, "停止")
    await console.submit(page, "送出", note="And banks.", status=409)
    assert [body.note for body in await office.bodies("flow.steered")] == ["Only chips."]
    assert (await console.get(f"/flows/{flow.id}")).texts("//main//button") == []


async def test_a_damaged_flow_is_shown_and_can_be_stopped(office, model, console):
    model.always("finance_researcher", hang)
    flow = await office.client.spawn("finance_researcher", "Read the news.")
    async with office.servers.connect("ceo") as (log, _):
        await write(log, flow.id, fe.StepCompleted("no such step", "no such task"))
    page = await console.get(f"/flows/{flow.id}")
    assert "讀不出來" in page.text and page.texts("//main//button") == ["停止"]
    await console.get(f"/tasks/{flow.tasks[0].id}")
    await console.submit(page, "停止")
    assert (await office.client.flow(flow.id)).status == "cancelled"


@pytest.mark.parametrize(
    ("end", "took"),
    [("0:00:00", "不到 1 秒"), ("0:00:59", "59 秒"), ("0:01:05", "1 分 5 秒"), ("3:20:00", "3 小時 20 分")],
)
def test_a_time_is_given_in_its_two_largest_units(end, took):
    start, ended = (datetime.strptime(each, "%H:%M:%S").replace(tzinfo=UTC) for each in ("0:00:00", end))
    assert duration(start, ended, default_company().words) == took


async def test_he_follows_steers_and_stops_a_flow_in_a_browser(office, model, console, browser):
    model.script("strategy_director", call("memory_search", query="tea"), held := Held())
    model.always("copywriter", hang)
    flow = await office.client.run("content", params={"request": "春茶貼文"})
    page = await browser.open(console, "/flows", PHONE)
    await browser.check(page)
    await page.get_by_role("link", name="春茶貼文").press("Enter")
    await page.locator("#steer summary").press("Enter")
    await page.get_by_label("要補充或修改什麼").fill("語氣輕鬆一點")
    held.release()
    await expect(page.locator(".timeline")).to_contain_text("Summary by strategy_director.")
    await browser.check(page)
    await page.get_by_role("button", name="送出").click()
    await expect(page.locator(".timeline")).to_contain_text("你給了指示：語氣輕鬆一點")

    await browser.resize(page, WIDE)
    await page.get_by_role("button", name="停止").click()
    await expect(page.locator(".subtitle")).to_contain_text("已取消")
    await browser.check(page)
    await page.locator(f"#t-{flow.id}-1").get_by_role("link", name="看了什麼").click()
    await page.locator("#m-1 summary").click()
    await expect(page.locator("#m-1 pre")).to_contain_text(model.requests[0].instructions[-40:])
    for width in (WIDE, PHONE):
        await browser.resize(page, width)
        await browser.check(page)
