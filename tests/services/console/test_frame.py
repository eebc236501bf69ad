"""The frame, through a page that a team adds."""

import asyncio
import re
import sys
from dataclasses import replace

import aiohttp
import lxml.html
import pytest
from playwright.async_api import expect

from kingclaw.company.teams import Registry, Team
from kingclaw.errors import BadInput, Unreadable
from kingclaw.lib.parts import Bullets, Code, Document, Fact, Paragraph, Section, Table
from kingclaw.sdk.console import ConsolePage, Page
from services.console.markup import linked, markdown
from services.console.registry import find_pages
from tests.services.console.notes import page as notes
from tests.support.browser import WIDE
from tests.support.company import default_company
from tests.support.sign_in import new_link

HOSTILE = '<img src=x onerror="alert(1)"><script>alert(1)</script>'
PNG = b"\x89PNG\r\n\x1a\n" + bytes(20)


def with_pages(company, *modules):
    team = Team(__name__, *(ConsolePage(module, module) for module in modules))
    return replace(company, teams=Registry({**company.teams.installed, "notes": team}))


@pytest.fixture
def board():
    notes.board = notes.Board()
    return notes.board


@pytest.fixture
async def console(idle_office, open_console, board):
    return await open_console(with_pages(idle_office.company, notes.__name__))


async def move_the_log(office):
    await office.client.pause()
    await office.client.unpause()


@pytest.mark.parametrize(
    "text",
    [
        HOSTILE,
        "[press](javascript:alert(1))",
        "[press](/pause)",
        "[press](//example.com)",
        "[press](data:text/html,x)",
        "[press](https://bank.example@example.com/)",
        "<mailto:a@example.com>",
        "```<script>\n</pre><script>\n```",
        "| a |\n|--:|\n| <b>1</b> |",
    ],
)
def test_text_from_a_model_can_run_load_and_press_nothing(text):
    for html in (markdown(text), linked(text)):
        assert lxml.html.fromstring(f"<div>{html}</div>").xpath("//script|//img|//a|//b|//@style") == []


@pytest.mark.parametrize(
    ("text", "read", "links"),
    [
        ("[證交所](https://example.com/a)", "證交所 (example.com)", ["https://example.com/a"]),
        ("![圖](https://example.com/a.png)", "!圖 (example.com)", ["https://example.com/a.png"]),
        (
            "見 https://example.com/a_b?x=1&y=2。",
            "見 https://example.com/a_b?x=1&y=2。",
            ["https://example.com/a_b?x=1&y=2"],
        ),
        ("**重點：**營收成長", "重點：營收成長", []),
        ("買\u202e出", "買\ufffd出", []),
        ("[買&#x202E;](https://example.com)", "買\ufffd (example.com)", ["https://example.com"]),
        ("[銀行 <ab:c>](https://example.com) 後", "銀行 ab:c (example.com) 後", ["https://example.com"]),
        ("[<http://a.example>](http://b.example)", "http://a.example (b.example)", ["http://b.example"]),
    ],
)
def test_markdown_shows_where_each_link_leads_and_is_bold_in_chinese(text, read, links):
    tree = lxml.html.fromstring(markdown(text))
    assert (tree.text_content().strip(), tree.xpath("//@href|//@src")) == (read, links)


@pytest.mark.parametrize(
    ("name", "route"), [("today", "/today"), ("mine", "/pause"), ("mine", "/mine/{"), ("A b", "/A b")]
)
def test_a_teams_page_that_does_not_fit_is_left_out(monkeypatch, name, route):
    page = Page(__name__, name)
    page.get(route)(notes.show)
    monkeypatch.setattr(sys.modules[__name__], "page", page, raising=False)
    found = find_pages(with_pages(default_company(), __name__, "no.such.module", notes.__name__))
    assert page not in found and notes.page in found


async def test_a_teams_page_is_in_the_menu_and_shows_a_document_as_text(console, board):
    parts = [Paragraph(HOSTILE), Fact(HOSTILE, HOSTILE), Bullets(HOSTILE, [HOSTILE]), Code(HOSTILE, HOSTILE)]
    sections = [Section(HOSTILE, [*parts, Table([HOSTILE] * 2, [[HOSTILE] * 2])])]
    board.document = Document(
        HOSTILE, [HOSTILE], sections, HOSTILE, ("12%",), opening=(HOSTILE,), appendix=(*sections,)
    )
    page = await console.get("/notes")
    assert page.text.count(HOSTILE) == 4 + 2 * 12 and "12%" in page.text
    assert page.tree.xpath("//main//img|//main//script") == []
    assert page.tree.xpath("//nav//a[@aria-current='page']/@href") == ["/notes"]


async def test_a_part_brings_its_stylesheet_and_one_that_fails_costs_nothing_else(console, board):
    today = await console.get("/")
    assert "A part" in today.text
    [stylesheet] = today.tree.xpath("//main//link/@href")
    assert "immutable" in (await console.get(stylesheet)).headers["Cache-Control"]
    await console.get("/static/notes/..%2Fpage.py", 404)
    board.error = RuntimeError("broken")
    assert {"無法顯示", "等你處理"} == {*re.findall("無法顯示|等你處理", (await console.get("/")).text)}


async def test_a_form_sent_twice_has_one_key_and_another_text_or_page_has_another(console, board):
    page = await console.get("/notes")
    for shown, text in [(page, "a"), (page, "a"), (page, "b"), (await console.get("/notes"), "a")]:
        await console.submit(shown, "Send", note=text)
    first, again, *others = board.keys
    assert first == again and len({first, *others}) == 3
    await console.post("/notes", key="", status=400)


async def test_a_failure_is_in_his_language_and_without_the_script_gives_his_words_back(console, board):
    page = await console.get("/notes")
    board.error = BadInput("the note is wrong")
    action, fields = page.form("Send")
    refused = await console.request("POST", action, 400, data=dict(fields, note="我打的字"))
    assert "沒有做任何變更" in refused.text and "我打的字" in refused.text
    assert refused.texts("//details/div") == ["the note is wrong"]
    board.error = BadInput("這個意見太短了")
    assert (await console.submit(page, "Send", status=400)).texts("//*[@data-failure]") == ["這個意見太短了"]
    board.error = Unreadable("flow x is damaged")
    assert "只能停止" in (await console.submit(page, "Send", status=500)).text
    board.error = RuntimeError("a password")
    assert "a password" not in (await console.submit(page, "Send", status=500)).html
    assert "找不到" in (await console.get("/nowhere", 404)).text
    await console.get("/notes?x=%00", 400)


async def test_a_stored_file_is_shown_only_if_its_bytes_are_a_picture(idle_office, console):
    for name, content, kind, how in [
        ("圖.html", PNG, "image/png", "inline"),
        ("a.png", HOSTILE.encode(), "application/octet-stream", "attachment"),
        ("a.svg", b"<svg/>", "application/octet-stream", "attachment"),
    ]:
        file = await console.get(f"/files/{(await idle_office.client.upload(name, content)).hash}/{name}")
        assert (file.body, file.headers["Content-Type"]) == (content, kind)
        assert file.headers["Content-Disposition"].startswith(how)
        assert "sandbox" in file.headers["Content-Security-Policy"]
    await console.get(f"/files/{'0' * 64}/a.png", 404)


async def test_the_stream_gives_the_position_at_once_and_when_it_moves(idle_office, console):
    await idle_office.start("ceo")
    await idle_office.client.pause()
    async with aiohttp.request("GET", f"{console.url}/live", headers=console.signed.headers) as stream:
        first = int((await stream.content.readuntil(b"\n\n"))[5:])
        assert first > 0
        await idle_office.client.unpause()
        async with asyncio.timeout(10):  # less than a heartbeat
            assert int((await stream.content.readuntil(b"\n\n"))[5:]) > first


async def test_an_update_keeps_what_he_typed_opened_and_is_about_to_approve(
    idle_office, console, browser, board
):
    await idle_office.start("ceo")
    page = await browser.open(console, "/notes")
    note, news, packet = page.get_by_label("Note"), page.locator("#news"), page.locator("#packet")
    await note.fill("打到一半")
    await page.get_by_text("Fold").click()
    await expect(page.locator("details")).to_contain_text("Loaded")

    board.news = "second"
    await move_the_log(idle_office)
    await expect(news).to_have_text("second")
    await expect(note).to_have_value("打到一半")
    await expect(page.get_by_text("Loaded")).to_be_visible()

    board.hash = "another"
    await move_the_log(idle_office)
    await expect(page.locator("#changed")).to_be_visible()
    await expect(packet).to_have_text("first")
    await expect(page.locator("[name=hash]")).to_have_value("first")
    await page.get_by_role("button", name="顯示最新").click()
    await expect(packet).to_have_text("another")
    await expect(note).to_have_value("打到一半")

    board.error = BadInput("這個意見太短了")
    await page.get_by_role("button", name="Send").click()
    await expect(page.get_by_role("alert")).to_have_text("這個意見太短了")
    await expect(note).to_have_value("打到一半")
    await browser.check(page)

    board.error = None
    await page.route("**/notes", lose_the_answer, times=1)
    await page.get_by_role("button", name="Send").click()
    await expect(page.get_by_role("alert")).to_contain_text("沒有回應")
    await page.get_by_role("button", name="Send").click()
    await expect(page.locator("#toast")).to_have_text("Sent")
    await expect(note).to_have_value("")
    lost, again = board.keys
    assert lost == again


async def lose_the_answer(route):
    await route.fetch()
    await route.abort()


async def test_a_dropped_connection_catches_up_and_the_keyboard_reaches_every_page(
    idle_office, console, browser, board
):
    await idle_office.start("ceo")
    page = await browser.open(console, "/notes", dark=True)
    await page.context.set_offline(True)
    board.news = "meanwhile"
    await move_the_log(idle_office)
    await expect(page.locator("#offline")).to_be_visible()
    await page.context.set_offline(False)
    await expect(page.locator("#news")).to_have_text("meanwhile")
    await expect(page.locator("#offline")).to_be_hidden()

    await page.get_by_role("link", name="Sheet").press("Enter")
    await expect(page.get_by_role("dialog")).to_contain_text("Loaded")
    await browser.check(page)
    await page.keyboard.press("Escape")
    await expect(page.get_by_role("link", name="Sheet")).to_be_focused()

    await browser.resize(page, WIDE)
    await page.goto("/notes")
    await page.keyboard.press("Tab")
    await expect(page.get_by_role("link", name="跳到主要內容")).to_be_focused()
    for link in await page.locator(".menu a:visible").all():
        await page.keyboard.press("Tab")
        await expect(link).to_be_focused()


async def test_what_he_typed_is_sent_once_he_has_signed_in_again_in_another_tab(
    idle_office, console, browser, board
):
    page = await browser.open(console, "/notes")
    await page.get_by_label("Note").fill("寫到一半")
    await console.post("/sign-ins/revoke-all")
    await expect(page.locator("#signed-out")).to_be_visible()

    other = await page.context.new_page()
    await other.goto(await new_link(idle_office.servers, console.url))
    await other.get_by_role("button").click()
    await expect(other.locator("#main")).to_be_visible()
    await page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    await expect(page.locator("#signed-out")).to_be_hidden()
    await page.get_by_role("button", name="Send").click()
    await expect(page.get_by_label("Note")).to_have_value("")
