"""The Schedule page."""

from types import SimpleNamespace

import pytest
from playwright.async_api import expect

from kingclaw.company.job_rules import Guard
from kingclaw.company.teams import discover
from services.console.pages.schedule.timing import KEEP, options_of, timing_of
from tests.support.browser import PHONE, WIDE


@pytest.fixture
async def office(idle_office):
    await idle_office.start("ceo", "scheduler")
    return idle_office


@pytest.mark.parametrize(
    ("stored", "sent"),
    [
        ({"cron": "30 7 * * 1-5"}, {"cron": "30 7 * * 1,2,3,4,5"}),
        ({"cron": "0 0 * * SAT,7"}, {"cron": "0 0 * * 6,0"}),
        ({"cron": "5 23 * * *"}, {"cron": "5 23 * * *"}),
        ({"cron": "0 9 L * *"}, {"cron": "0 9 L * *"}),
        ({"every": 5400}, {"every": "90m"}),
        ({"every": 604_800}, {"every": "7d"}),
        *(
            ({"cron": cron}, {})
            for cron in ("*/5 9 * * *", "0 9 31 * *", "0 9 1 * 1", "0 9 * * 1#2", "0 9 1 1 *")
        ),
        ({"every": 90}, {}),
    ],
)
def test_the_form_shows_times_exactly_or_else_offers_to_keep_them(stored, sent):
    timing = timing_of(SimpleNamespace(**{"cron": None, "every": None, "at": None} | stored))
    assert options_of(timing) == sent and (timing.repeat == KEEP) == (not sent)


async def test_each_kind_is_added_once_and_listed_in_words(office, console):
    await office.client.pause()  # so that nothing runs
    before = len(await office.client.jobs())
    for kind, typed in {
        "job": {"task": "<b>看競品</b>", "role": "market_researcher", "repeat": "monthly", "date": "L"},
        "reminder": {"task": "繳稅", "at": "2099-05-01T10:00"},
        "watch": {"watch": f"{console.url}/prices"},
        "alert": {"subject": "2330", "side": "above", "level": "1,200"},
    }.items():
        form = await console.get(f"/schedule/add/{kind}")
        first, again = [(await console.submit(form, "新增", **typed)).json for _ in range(2)]
        assert first["to"] == again["to"]
        await console.get(first["to"])
        await console.submit(await console.get(first["to"] + "/edit"), "儲存")

    page = await console.get("/schedule")
    assert len(await office.client.jobs()) == before + 4 and not await office.events("job.edited")
    for words in ("<b>看競品</b>", "每月最後一天 09:00", "2099-05-01 週五 10:00", "每 6 小時", "1,200"):
        assert words in page.text
    assert "* *" not in page.text and "公司暫停中" in page.text


async def test_a_wrong_form_is_refused_in_his_language(office, console):
    form = await console.get("/schedule/add/reminder")
    for typed, why in [
        ({"at": "2020-01-01T09:00"}, "還沒過"),
        ({"at": ""}, "還沒過"),
        ({"repeat": "weekly", "days": []}, "至少勾選一天"),
        ({"repeat": "every", "length": "0"}, "最短 1 分鐘"),
        ({"repeat": "daily", "time": ""}, "請選擇時間"),
        ({"repeat": "daily", "task": " "}, "請填寫內容"),
    ]:
        assert why in (await console.submit(form, "新增", status=400, **{"task": "喝水"} | typed)).text
    assert not [job for job in await office.client.jobs() if job.remind]
    watch = await console.get("/schedule/add/watch")
    assert "完整的公開網址" in (await console.submit(watch, "新增", status=400, watch="a shop")).text
    for path in ("/schedule/nothing", "/schedule/add/nothing"):
        await console.get(path, 404)


async def test_an_edit_changes_only_what_he_changed(office, console):
    long = "看競品。\n" * 200 + "完"
    job = await office.client.add_job("market_researcher", long, cron="*/30 9-12 * * *", tz="UTC")
    form = await console.get(f"/schedule/{job.id}/edit")
    assert "照舊：每天 09:00 到 12:30 每 30 分鐘" in form.text
    await office.client.edit_job(job.id, role="secretary")

    await console.submit(form, "儲存", name="競品")
    now = await office.client.job(job.id)
    assert (now.name, now.task, now.agent, now.cron) == ("競品", long, "secretary", job.cron)

    await console.submit(form, "儲存", repeat="daily", time="08:05")
    now = await office.client.job(job.id)
    assert (now.cron, now.tz) == ("5 8 * * *", "UTC")


async def test_every_seeded_job_and_form_is_shown_in_english(office, open_console):
    office.configure('language = "en"')
    console = await open_console()
    for link in (await console.get("/schedule")).links:
        assert (await console.get(link)).text
    assert "Every day" in (await console.get("/schedule/nightly/edit")).text


async def test_a_guarded_job_says_why_and_an_older_page_cannot_change_it(office, console, monkeypatch):
    async def why(*_):
        return "請先停止實盤"

    older = await console.get("/schedule/nightly")
    team = discover().installed["quant"]
    monkeypatch.setattr(team, "extensions", (*team.extensions, Guard("nightly", why)))

    page = await console.get("/schedule/nightly")
    assert "請先停止實盤" in page.text and page.texts("//main//button") == ["現在執行"]
    for button in ("暫停", "刪除"):
        assert "請先停止實盤" in (await console.submit(older, button, status=400)).text
    assert (await office.client.job("nightly")).enabled


async def test_he_adds_runs_edits_pauses_and_removes_one_in_a_browser(office, console, browser):
    page = await browser.open(console, "/schedule", PHONE)
    await browser.check(page)
    await page.get_by_role("link", name="設提醒").click()
    await page.get_by_label("提醒你什麼").fill("看週報")
    await expect(page.get_by_label("週二")).to_be_hidden()
    await page.get_by_label("多久一次").select_option("weekly")
    await page.get_by_label("週二").uncheck()
    await browser.check(page)
    await page.get_by_role("button", name="新增").click()
    await expect(page.locator("#about")).to_contain_text("每週一、週三到週五 09:00")
    await page.get_by_role("button", name="現在執行").click()
    await expect(page.locator("#runs")).to_contain_text("已完成（手動）")
    await browser.check(page)

    await browser.resize(page, WIDE)
    await page.get_by_role("link", name="修改").click()
    await page.locator("[name=time]").fill("18:30")
    await page.get_by_role("button", name="儲存").click()
    await expect(page.locator("#about")).to_contain_text("週三到週五 18:30")
    await page.get_by_role("button", name="暫停").click()
    await expect(page.get_by_role("button", name="恢復")).to_be_visible()
    await page.get_by_role("button", name="刪除").click()
    await expect(page.get_by_role("heading", level=1)).to_have_text("排程")
    await browser.check(page)
    assert not [job for job in await office.client.jobs() if job.remind]
