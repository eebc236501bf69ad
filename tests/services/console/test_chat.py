"""Chat and Notices: the product without Discord."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace
from playwright.async_api import expect

from kingclaw.channels.chat.actions import Action, ChatReply
from kingclaw.channels.notices import kinds
from kingclaw.lib.parts import Bullets, Code, Document, Fact, Paragraph, Section, Table
from kingclaw.platform.text import to_json
from kingclaw.present.plain import plain_text
from kingclaw.views.quiet_hours import read_quiet_hours
from proto.ids import flow_id, report_key
from proto.plan import Origin
from services.console.forms import action_field
from services.console.pages.chat import page as chat_page
from services.console.posts import store
from services.console.posts.placing import is_in_chat, topic_of
from services.console.posts.post import post_of_reply
from tests.secrets.test_retention import pass_days
from tests.support.browser import PHONE, WIDE
from tests.support.canary import sent
from tests.support.console_chat import Talk
from tests.support.documents import photo
from tests.support.keys import KEY, tables_holding
from tests.support.model import Held, call, say, submit, verdict


@pytest.fixture
def talk(office, console):
    return Talk(office, console)


def test_a_document_comes_back_as_it_was_kept():
    parts = [Paragraph("a"), Fact("b", "c"), Code("b", "c"), Bullets("d", ["e"]), Table(["f"], [["g"]])]
    document = Document("題", ["注意"], [Section("一", parts)], "腳", appendix=(Section("附", parts[:1]),))
    back = store._decoded(to_json(post_of_reply(ChatReply("", document=document)))).document
    assert (back.title, back.warnings, back.sections, back.appendix) == (*document[:3], document.appendix)
    assert [*map(type, back.sections[0].parts)] == [*map(type, parts)]


async def test_each_notice_shows_only_where_it_belongs(idle_office):
    here, there = Origin("console"), Origin("discord:1")
    private = ChatReply("memory", private=True)
    for notice, where in [
        (kinds.ChatAnswer(key="answer:1", origin=here, reply=private), (True, None)),
        (kinds.ChatAnswer(key="answer:1", origin=there, reply=ChatReply("hi")), (False, None)),
        (kinds.ChatAnswer(key="answer:1", origin=there, place="dashboard", reply=private), (False, None)),
        (kinds.ChatAnswer(key="work:1", origin=there, urgent=True, reply=ChatReply("")), (False, "alerts")),
        (kinds.ChatAnswer(key="copy:1", place="approvals", reply=ChatReply("")), (False, "decisions")),
        (kinds.Line(key="job:1", origin=here, place="dashboard"), (True, "alerts")),
        (kinds.Line(key="job:1", origin=there, place="dashboard"), (False, "alerts")),
        (kinds.Notice(key="problem:1", place="errors"), (False, "problems")),
        (kinds.Notice(key="unreadable:1", tone="bad"), (False, "problems")),
    ]:
        assert (is_in_chat(notice), topic_of(notice, idle_office.company)) == where, notice


async def test_he_talks_with_files_and_all_of_it_outlives_a_restart(
    office, talk, model, open_console, database_url, monkeypatch
):
    model.script("ceo", say("收到 **兩張** <b>照片</b>"))
    model.script("copywriter", say("文案在此"), say("還是文案"))
    pictures = [("files", "image.jpg", photo()), ("files", "image.jpg", photo((64, 64)))]
    page = await talk.say(f"看看這個 {KEY}", files=pictures)
    assert page.texts("//*[@class='prose']//strong") == ["兩張"] and "<b>照片</b>" in page.text
    assert "已換成 [secret removed]" in page.text and not tables_holding(database_url, KEY)
    assert len(model.by("ceo")[0].pictures) == 2 and page.links[1].endswith("/2-image.jpg")

    await talk.say("寫一句", role="copywriter")
    await talk.say("再一句")  # the form now names the copywriter
    await talk.say("狀態")
    assert len(model.by("copywriter")) == 2 and len(model.requests) == 3

    said, again = await talk.bubbles(), Talk(office, await open_console())
    assert said[3:8] == ["寫一句", "文案在此", "再一句", "還是文案", "狀態"] and len(said) == 9
    monkeypatch.setattr(chat_page, "PER_PAGE", 5)
    [older] = [link for link in (await again.read()).links if "before=" in link]
    assert [*await again.bubbles(older), *await again.bubbles()] == said
    await again.console.get("/chat?before=x", 404)


async def test_a_message_counts_once_and_a_bad_one_is_refused_in_his_words(office, talk, console, model):
    page = await talk.read()
    for text, files, why in [
        (" ", [], "請輸入訊息"),
        ("a" * 100_001, [], "100,000 字"),
        ("", [("files", "空.csv", b"")], "是空的"),
        ("", [("files", "a.csv", b"a")] * 21, "最多只能收 20"),
    ]:
        assert why in (await console.submit(page, "送出", text=text, files=files, status=400)).text
    await console.submit(page, "送出", text="hi", role="nobody", status=404)
    assert await talk.bubbles() == []

    await office.stop("ceo")
    await console.submit(page, "送出", text="你好", status=503)
    assert "還不確定" in (await talk.read()).text
    await office.start("ceo")
    for _ in range(2):
        await console.submit(page, "送出", text="你好")
    assert "還不確定" not in (await talk.settle()).text
    assert len(await talk.bubbles()) == 2 and len(model.requests) == 1


async def test_work_is_handed_out_and_its_result_comes_back(office, talk, model):
    model.script("ceo", call("sessions_spawn", role="market_researcher", task="查茶價"))
    model.always("ceo", say("研究員說漲了"))
    await talk.say("查一下茶價")
    [work] = [flow for flow in await office.client.flows() if not flow.is_turn]
    await office.until("flow.ended", lambda event: event.flow == flow_id(report_key(work.id)))
    page = await talk.read()
    assert "研究員說漲了" in page.text and "1/1" in page.text and f"/flows/{work.id}" in page.links

    [whole] = [link for link in (await talk.read("/notices?topic=work")).links if "/notices/" in link]
    [asking] = [link for link in (await talk.read(whole)).links if link.startswith("/chat?")]
    await talk.say("為什麼？", asking)
    assert "為什麼？" in model.by("market_researcher")[-1].brief


async def test_a_reminder_reaches_the_chat_and_the_notices_and_a_proposal_is_answered_once(
    office, talk, console, model
):
    office.write("schedule.toml", "".join(f"jobs.{n}.enabled = false\n" for n in office.company.jobs))
    office.now = datetime.now(UTC)
    await office.start("scheduler")
    model.script("ceo", call("cron_add", task="收衣服", at="1m", remind=True))
    await talk.say("一分鐘後提醒我收衣服")
    office.now += timedelta(minutes=1)
    await office.services["scheduler"].tick()
    for path in ("/chat", "/notices", "/notices?topic=alerts"):
        assert "⏰ 收衣服" in (await talk.read(path)).text
    assert "收衣服" not in (await talk.read("/notices?topic=problems")).text
    assert "⏰ 收衣服" in (await talk.read("/")).text

    model.script("ceo", call("propose_quiet_hours", hours="23:00-08:00"))
    page, yes, no = (
        await talk.say("晚上別吵我"),
        *map(office.company.words, ("proposal.accept", "proposal.decline")),
    )
    for _ in range(2):
        await console.submit(page, yes)
    await console.submit(page, no, status=409)
    assert await read_quiet_hours(office.log, office.company) == "23:00-08:00"
    assert (await talk.bubbles()).count(yes) == 1 and no not in (await talk.read()).texts("//button")


async def test_an_escalation_takes_a_note_and_its_old_card_takes_none(office, talk, console, model):
    model.script("reviewer", verdict("block"), verdict("block"))
    flow = await office.order("content")
    page, guide = await talk.read("/notices"), office.company.words("button.guide")
    assert page.text.count("擋下了這項工作") == 1
    await console.submit(page, guide, note="保守一點")
    assert (await office.wait(flow)).status == "escalated"
    await console.submit(page, guide, note="再一次", status=409)
    assert [body.note for body in await office.bodies("flow.resumed")] == ["保守一點"]


async def test_only_the_packets_page_approves_and_then_its_text_can_be_copied(office, talk, console):
    flow = await office.order("content")
    [approval], page = flow.pending, await talk.say("批准")
    assert f"/approvals/{approval.id}" in page.links and "不會跟著" not in page.text
    assert "不會跟著" in (await talk.say("批准，但明天再發")).text
    await console.post("/chat/choice", choice=action_field(Action("approve", approval.id)), status=409)
    assert (await office.client.flow(flow.id)).pending

    await office.approve(flow)
    copies = (await talk.read("/notices?topic=decisions")).texts("//pre[@class='to-copy']")
    assert copies and all(copies)


async def test_a_newcomer_lands_on_his_packet_and_its_saved_file_reaches_no_model(
    office, talk, console, model
):
    assert (await console.get("/start", 303)).headers["Location"] == "/"
    sample = replace((await office.prices())["data"], generated=True)
    flow = await office.wait(await office.client.run("quant", params={"symbol": "X"}, files={"data": sample}))
    assert (await console.get("/start", 303)).headers["Location"] == f"/approvals/{flow.id}-a1"

    event = await office.until("approval.requested")
    [card] = [n for n in await office.client.notices_of(event) if isinstance(n, kinds.PacketCard)]
    saved = plain_text(card.whole, office.company.words) + "sealed-canary"
    model.script("ceo", call("read_file", name="存檔.txt"))
    await talk.say("看這個", files=[("files", "存檔.txt", saved.encode())])
    assert "sealed result" in sent(model.by("ceo")) and "sealed-canary" not in sent(model.requests)

    files = [("files", "存檔.txt", saved.encode()), *(("files", "image.jpg", photo((n, n))) for n in (8, 9))]
    packet = await console.get(f"/approvals/{flow.id}-a1")
    await console.submit(
        packet, office.company.words("button.revise"), note="@quant_strategist 改", files=files
    )
    [added] = await office.bodies("flow.files_added")
    kept = [*added.files.values()]
    assert [file.name for file in kept] == ["存檔.txt", "image.jpg", "3-image.jpg"]
    assert b"sealed-canary" not in (await office.log.blobs([kept[0].hash]))[0]


async def test_a_choice_and_a_file_still_work_when_pasted_text_has_marks_of_direction(talk, console, model):
    page = await talk.say("召集討論 打給 \u202a+886 2 1234\u202c")
    await console.submit(page, page.texts("//*[contains(@class, 'choices')]//button")[0])

    page = await talk.say("看", files=[("files", "a\u202efdp.exe", b"x")])
    [link] = [each for each in page.links if each.startswith("/files/")]
    assert "%E2%80%AE" not in (await console.get(link)).headers["Content-Disposition"]


async def test_what_code_told_him_is_for_no_role_and_erase_and_prune_reach_it(
    office, talk, model, kingclaw, database_url
):
    await office.start("memory")
    await office.client.remember("copywriter", "保險箱在書房")
    assert "保險箱在書房" in (await talk.say("文案的記憶")).text
    await talk.say("你好")
    assert "保險箱" not in sent(model.requests)
    may_read = "SELECT has_table_privilege(%s, 'console_posts', 'SELECT')"
    for user in ("agents", "reviewer", "reader", "bridge"):
        assert await office.log.database.query(may_read, [f"kingclaw_{user}"]) == [(False,)]

    await office.stop("agents")
    await kingclaw.text("erase", "--yes", stdin="保險箱在書房")
    assert "[erased]" in (await talk.read()).text and not tables_holding(database_url, "保險箱在書房")
    await pass_days(office, database_url, 8)
    await kingclaw.text("prune", "--days", "7")
    assert "文案的記憶" not in (await talk.read()).text


async def test_chat_and_notices_in_a_browser(office, console, browser, model):
    model.script("ceo", held := Held(say("第一個回答")), say("第二個回答"))
    page = await browser.open(console, "/chat", PHONE)
    box, thread = page.get_by_label("你的訊息"), page.get_by_role("log")
    await box.fill("你好")
    for composing in ({"isComposing": True}, {"keyCode": 229}):
        await box.dispatch_event("keydown", {"key": "Enter", **composing})
    assert await page.locator("#composer").get_attribute("aria-busy") is None
    await page.reload()
    await expect(box).to_have_value("你好")
    for name in ("一.jpg", "二.jpg", "三.jpg"):
        await page.get_by_label("附上照片或檔案").set_input_files(
            {"name": name, "mimeType": "image/jpeg", "buffer": photo()}
        )
    await page.get_by_role("button", name="移除 二.jpg").click()
    await box.press("Enter")
    await expect(thread).to_contain_text("執行長正在處理")
    await expect(thread.get_by_role("link")).to_have_text(["一.jpg", "三.jpg"])
    await expect(box).to_have_value("")
    await box.fill("還有")
    held.release()
    await expect(thread).to_contain_text("第一個回答")
    await expect(thread).not_to_contain_text("正在處理")
    await browser.check(page)

    await browser.resize(page, WIDE)
    await page.route("**/chat", lambda route: route.abort(), times=1)
    await box.press("Enter")
    await expect(page.get_by_role("alert")).to_contain_text("沒有回應")
    await page.get_by_role("button", name="送出").click()
    await expect(thread).to_contain_text(re.compile("還有.*第二個回答", re.S))
    await browser.check(page)

    await page.goto("/notices")
    model.script("market_researcher", submit(summary="茶價漲了"))
    await office.spawn("market_researcher")
    await expect(page.get_by_role("article")).to_contain_text("茶價漲了")
    await browser.check(page)
    await browser.resize(page, PHONE)
    await browser.check(page)
    await page.get_by_role("link", name="閱讀全文").click()
    await expect(page.get_by_role("link", name="追問")).to_be_visible()
    await browser.check(page)
