"""Alerts and guarded work, from his message to the post."""

from datetime import date, datetime, timedelta
from decimal import Decimal

import pytest

from kingclaw.company.teams import discover
from kingclaw.errors import BadInput
from kingclaw.lib.web.throttle import Throttle
from kingclaw.sdk import Guard
from kingclaw.teams.quant.portfolio.alerts import events as alerts
from kingclaw.teams.quant.portfolio.events import ClosesRecorded
from kingclaw.views.jobs import open_alerts
from proto import cron, requests, subjects
from tests.support.markets import Hurried
from tests.support.model import call
from tests.support.watching import DAY, Watching, holding, moment


@pytest.fixture
async def office(desk, monkeypatch):
    monkeypatch.setattr(Throttle, "wait_turn", Hurried().wait_turn)
    office = desk.office
    office.write("schedule.toml", "".join(f"jobs.{n}.enabled = false\n" for n in office.company.jobs))
    await office.start("scheduler")
    return office


async def test_an_alert_is_set_in_chat_and_pings_in_a_pause_and_quiet_hours(
    desk, fake, model, office, sources
):
    sources.set_quote("6488.TWO", 390, name="環球晶")
    sources.set_quote("0050.TW", 50)
    model.script("ceo", call("cron_add", alert="6488", below=400))
    await fake.chairman.say("dashboard", "6488 跌破 400 通知我")
    said = await desk.post("dashboard", "6488.TWO 跌破 400 時通知你一次")
    assert "環球晶" in said.content and "已經過了這個價位" in said.content

    [job] = await open_alerts(office.log, "price")
    model.script("ceo", call("cron_change", job=job.id, change="remove"))
    await fake.chairman.say("dashboard", "取消那個通知")
    assert (await desk.post("dashboard", "刪除")).components and await open_alerts(office.log, "price")

    now = datetime.now(office.company.zone)
    await fake.chairman.say(
        "dashboard", f"勿擾 {now - timedelta(hours=1):%H:%M}-{now + timedelta(hours=1):%H:%M}"
    )
    await desk.post("dashboard", f"{now + timedelta(hours=1):%H:%M}")
    await office.bus.request(subjects.PAUSE, requests.Pause(), requests.Done)
    async with office.servers.connect("ceo") as link:
        watch = Watching(office, link.log, sources)
        await watch.book(holding("2330.TW", 2000, 1000, stop=950))
        await watch.check(moment("09:00"), {"6488.TWO": 388.5, "2330.TW": 949})
        pings = [await desk.post(None, text) for text in ("🔔", "🛑")]
        await office.restart()
        await watch.check(moment("09:01"), {"6488.TWO": 380, "2330.TW": 940})
        assert len(await watch.told()) == 2
    assert all(len(each.pings) == 1 for each in pings) and len(model.by("ceo")) == 2


async def test_guarded_work_is_beyond_a_roles_reach(desk, fake, model, office, monkeypatch):
    async def why(params, log, company):
        return "先停止實盤"

    team = discover().installed["quant"]
    monkeypatch.setattr(
        team, "extensions", (*team.extensions, Guard("scorecard", why), Guard("release", why))
    )
    changes = {
        subjects.CRON_EDIT: cron.EditJob(id="scorecard", cron="0 0 1 1 *"),
        subjects.CRON_REMOVE: cron.RemoveJob(id="scorecard"),
    }
    async with office.servers.connect("agents") as link:
        for subject, request in changes.items():
            with pytest.raises(BadInput, match="先停止實盤"):
                await link.bus.request(subject, request, cron.Job)

    flow = await office.wait(await office.client.run("release", params={"product": "Tea"}))
    model.script("ceo", call("flow_cancel", flow=flow.id, reason="他說的"))
    await fake.chairman.say("dashboard", "幫我把茶的那件事取消掉好嗎")
    await office.until("task.proposed")
    assert (await office.client.flow(flow.id)).status == "awaiting_approval"


async def test_a_dividend_is_offered_on_its_ex_date_and_a_split_is_doubted_once(desk, fake, office, sources):
    sources.set_facts(DAY).ex_dates = [("2330", DAY + timedelta(1), "息", "4.5")]
    async with office.servers.connect("ceo") as link:
        watch = Watching(office, link.log, sources)
        await watch.book(holding("2330.TW", 2000, 1000))
        await watch.append(ClosesRecorded({"2330.TW": {DAY: Decimal(1000)}}, {}))
        for now in (moment("08:00"), moment("08:00", 1), moment("19:00", 1)):
            await watch.news(now)
        for clock in ("09:00", "09:01"):
            await watch.check(moment(clock, 1), {"2330.TW": 250})
        assert (await desk.post(None, "共 9,000 元")).buttons
        await desk.post(None, "從 1,000 變成 250")
        assert len(await watch.told()) == 3


async def test_his_press_books_the_dividend_that_was_offered(desk, fake, office, sources):
    async with office.servers.connect("ceo") as link:
        watch = Watching(office, link.log, sources)
        await watch.book(holding("2330.TW", 2000, 1000))
        went = alerts.WentEx(alerts.GoesEx("2330.TW", date(2024, 6, 13), 3.49978969, False), Decimal(2000))
        await (await watch.context(moment("08:00"))).change(alerts.STREAM, lambda _: [went])
    pressed = await fake.chairman.click(await desk.post(None, "共 6,999 元"), "記下股利")
    await fake.until(lambda: "現金股利 2330.TW 6,999" in pressed.text)
