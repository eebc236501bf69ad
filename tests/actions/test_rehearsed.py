"""Every default order and job runs to its end on the rehearsal model, and reaches no connector."""

from datetime import timedelta

import pytest

from kingclaw.cli import wiring
from kingclaw.present import overview
from proto import cron, subjects
from tests.support import ads
from tests.support.markets import daily_csv


@pytest.fixture
async def company(rehearsal, hook, idle_office, sources):
    office = idle_office
    today = office.company.today
    sources.fill(today - timedelta(1))
    sources.set_bars("BTC-USDT", daily_csv(today - timedelta(2), weekends=True))
    sheet = sources.set_page("sheets/ads.csv", ads.meta(*ads.daily(today - timedelta(14), today)), "text/csv")
    profile = 'profile = { business = "茶", watchlist = ["BTC-USDT"] }'
    office.configure(f'ad_exports = ["{sheet}"]\n{profile}\n{hook.connectors()}')
    company = office.company
    await office.start("memory", "scheduler")
    async with wiring.ceo(office.servers, company), wiring.agents(office.servers, company, [*company.roles]):
        yield office
    assert hook.received == []


@pytest.mark.parametrize(
    ("order", "request_", "kind"),
    [
        ("content", "會員的中秋問候", "outward_message"),
        ("content", "中秋禮盒的 IG 廣告", "ad_release"),
        ("engineering", "結帳加上稅", "deployment"),
        ("engineering", "訂單加一個欄位", "schema_change"),
    ],
)
async def test_content_and_engineering(company, order, request_, kind):
    flow = await company.approve(await company.order(order, request_))
    assert (flow.status, flow.packet.kind, flow.approvals[0].action) == ("completed", kind, "handed_over")


async def test_a_payment(company):
    flow = await company.spawn("secretary", "付 1,200 元給印刷廠")
    assert (flow.packet.kind, flow.packet.sections["request"]["amount"]) == ("payment", "1200")
    assert (await company.approve(flow)).status == "completed"


async def test_every_job_and_every_other_order(company):
    async def run(job):
        started = await company.bus.request(subjects.CRON_RUN, cron.RunJob(id=job), cron.Run)
        flow = await company.wait(started.flow)
        assert (job, flow.status, flow.escalation) == (job, "completed", None)
        return flow

    flows = {job: await run(job) for job in company.company.jobs}
    assert "7,000.00 TWD" in flows["ads_daily"].result.content["body"]
    assert any(line.startswith("completed: ") for line in flows["data_daily"].result.content["findings"])

    asked = await company.until("approval.requested")  # the briefing has set off the quant order
    quant = await company.approve(await company.wait(asked.flow))
    added = await company.until("job.added", lambda event: quant.id in event.body.job)
    paper = await run(added.body.job)

    others = [await company.wait(await company.client.run(name)) for name in ("dream", "plain_summary")]
    for name, params in [("compare", {}), ("screen", {"screen_for": "close > ma20"})]:
        started = await company.client.run(name, params=params, files=await company.prices())
        others.append(await company.wait(started))
    ran = {flow.order for flow in (*flows.values(), quant, paper, *others) if flow.status == "completed"}
    assert company.company.orders.keys() - ran == {"content", "engineering", "code_change", "ticket"}
    said = overview.decided(quant.approvals[0], company.company)
    assert "策略已開始模擬交易" in said and "沒有執行任何動作" in said
