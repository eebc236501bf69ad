"""The Portfolio page, and a ticket's packet."""

from decimal import Decimal
from uuid import uuid4

from playwright.async_api import expect

from kingclaw.platform.log.commands import change
from kingclaw.platform.log.projection import project
from kingclaw.teams.quant.portfolio.events import ClosesRecorded, EntryBooked
from kingclaw.teams.quant.portfolio.limits import Limits, LimitsSet
from kingclaw.teams.quant.portfolio.stream import STREAM, read_portfolio
from kingclaw.views.jobs import JOBS
from proto import cron
from tests.support.browser import WIDE
from tests.support.ledger import TSMC, booked, buy, cash, june
from tests.support.live_strategies import pending_tickets


async def test_an_empty_portfolio_says_what_to_do(console):
    page = await console.get("/portfolio")
    assert "帳本還是空的" in page.text and "還沒有策略" in page.text and "/chat" in page.links
    await console.get("/portfolio/entries?page=x", 400)
    await console.get(f"/backtest/{'0' * 64}", 404)


async def test_strategies_on_paper_are_paged_and_show_their_last_result(office, console):
    flow = await office.client.wait(
        (await office.client.ask("copywriter", "今天的結果？", params={"symbol": TSMC}, key="run")).id
    )
    async with office.servers.connect("owner") as owner:
        for day in range(1, 13):
            params = {"symbol": TSMC, "strategy": flow.id, "since": str(june(day))}
            spec = cron.Spec(
                "quant_strategist", "x", cron.Schedule("0 0 29 2 *"), order="paper", params=params
            )
            bodies = [cron.JobAdded(f"p{day}", spec, flow.created_at)]
            if day == 11:
                bodies.append(cron.JobFired("p11", flow.created_at, "run"))
                bodies.append(cron.JobFinished("p11", "x", "completed", said=True))
            await change(
                owner.log,
                cron.job_stream(f"p{day}"),
                lambda _, b=bodies: b,
                first_id=uuid4(),
                actor="chairman",
            )
        await project(owner.log, JOBS)

    page = await console.get("/portfolio")
    assert page.text.count(f"{TSMC} 模擬中") == 5 and str(june(12)) in page.text
    assert "/portfolio/on_paper" in page.links
    assert flow.result.gist.split()[0] in page.texts("//*[@id='strategies']/article")[1]
    first = await console.get("/portfolio/on_paper")
    assert first.text.count(f"{TSMC} 模擬中") == 10 and "/portfolio/on_paper?page=1" in first.links
    last = await console.get("/portfolio/on_paper?page=1")
    assert last.text.count(f"{TSMC} 模擬中") == 2 and str(june(1)) in last.text


async def test_his_return_stands_beside_0050_and_no_source_is_asked(idle_office, console, sources):
    entries = booked(cash(1_000_000), buy(1000, 500, day=3, fee=0)).entries
    closes = ClosesRecorded({TSMC: {june(4): Decimal(600)}}, {june(4): Decimal("1.02")})
    bodies = [*map(EntryBooked, entries), closes, LimitsSet(Limits(max_position=Decimal("0.5")))]
    async with idle_office.servers.connect("owner") as owner:
        await change(owner.log, STREAM.stream, lambda _: bodies, first_id=uuid4(), actor="chairman")

    page = await console.get("/portfolio")
    assert page.texts("//*[@id='worth']//strong") == ["1,100,000", "+10.0%", "+2.0%"]
    assert "超過 2330.TW 54.55% / 50%" in page.text
    assert not sources.requests


async def test_he_approves_a_ticket_reports_its_fill_and_halts(office, console, browser):
    first, second = await pending_tickets(office, "2330.TW", "2317.TW")
    assert f"/approvals/{first}" in (await console.get("/portfolio")).links
    ticket = await console.get(f"/approvals/{first}")
    assert "2330" in ticket.text and ticket.texts("//main//button") == ["批准", "駁回"]
    await console.submit(ticket, "批准")
    await office.client.outcome(first)

    released = await console.get(f"/approvals/{first}")
    assert "61,0" in (await console.submit(released, "回報成交", price="61,0", status=400)).text
    for _ in range(2):
        await console.submit(released, "回報成交", price="99.5", shares="1張")
    assert (await read_portfolio(office.log)).shares("2330.TW") == 1000

    await office.client.request("portfolio_limits", {"max_position": "0.22"})
    page = await browser.open(console, "/portfolio")
    await browser.check(page)
    await page.get_by_role("button", name="其餘以 100 成交").click()
    await expect(page.locator("#holdings")).to_contain_text("2330.TW 2 張")
    await expect(page.locator("#limits")).to_contain_text("接近")
    fills = (await read_portfolio(office.log)).fills_of("T1")
    assert [fill.price for fill in fills] == [Decimal("99.5"), 100]

    await browser.resize(page, WIDE)
    await page.locator("#live-s2317").get_by_role("button", name="停止實盤").click()
    await expect(page.locator("dialog")).to_contain_text("已停止實盤：2317.TW")
    await page.keyboard.press("Escape")
    await expect(page.locator("#live-s2317")).to_contain_text("實盤已停止")
    await browser.check(page)
    assert (await office.client.approval(second)).status != "pending"
    assert "99.5" in (await console.get("/portfolio/entries")).text
