"""A briefing sets off the quant order, which must not nag; and what an approved strategy does next."""

import asyncio
from datetime import UTC, date, datetime, timedelta
from functools import partial

import pytest

from kingclaw.company.teams import discover
from kingclaw.sdk import Guard
from kingclaw.teams.quant.market.bars import Bar, Prices
from kingclaw.teams.quant.market.instruments import resolve
from kingclaw.teams.quant.market.watch import Thesis, check
from proto import cron, subjects
from services.scheduler.approval_jobs import start_jobs
from services.scheduler.store import JobStore
from tests.support.markets import daily_csv
from tests.support.model import call, submit, usual, verdict

COIN = "BTC-USDT"


class Market:
    """A coin whose source lags today by no more than a day, so that a test can add a bar."""

    def __init__(self, office, sources):
        self.office, self.sources = office, sources
        self.today = resolve(COIN).last_closed_day(datetime.now(UTC))
        self.closes(self.today - timedelta(1))

    def closes(self, day):
        self.sources.set_bars(COIN, daily_csv(day, weekends=True))

    async def briefing(self):
        """The quant flow that it sets off, once that has stopped."""
        source = await self.office.spawn("finance_researcher")
        started = await self.office.until(
            "flow.started", lambda event: event.body.unattended and event.body.unattended.trigger == source.id
        )
        return await self.office.wait(started.flow)


@pytest.fixture
async def market(idle_office, sources):
    idle_office.configure(f'profile.watchlist = ["{COIN}"]')
    await idle_office.start()
    return Market(idle_office, sources)


async def test_a_briefing_fills_the_first_step_and_a_bar_is_researched_once(market, model):
    model.script("finance_researcher", submit(summary="Rates are falling."))
    first = await market.briefing()
    assert (first.status, first.packet.sections["briefing"]["summary"]) == (
        "awaiting_approval",
        "Rates are falling.",
    )
    assert len(model.by("finance_researcher")) == 1
    assert first.files["data"].source == first.packet.sections["prices"]["source"] == "Binance"

    model.script("finance_researcher", submit(material_for=[COIN]))
    again = await market.briefing()
    assert (again.result.content["finding"], again.result.gist, again.usage.calls) == ("no_new_bar", "", 0)


async def test_a_pending_strategy_is_reported_unchanged_once_until_material_news_replaces_it(market, model):
    first = await market.briefing()
    market.closes(market.today)
    told, repeated = await market.briefing(), await market.briefing()
    assert "策略不變" in told.result.gist and repeated.result.gist == ""
    assert told.usage.calls == repeated.usage.calls == 0

    model.script("finance_researcher", submit(material_for=["btcusdt"]))
    newer = await market.briefing()
    await market.office.until("flow.ended", lambda event: event.flow == first.id)
    older = await market.office.client.flow(first.id)
    assert (older.status, older.approvals[0].status, older.failed) == ("superseded", "superseded", False)
    assert [approval.flow for approval in await market.office.client.approvals()] == [newer.id]


async def test_a_later_decision_not_to_trade_withdraws_the_packet_but_an_earlier_packet_does_not(
    market, model
):
    office = market.office

    async def run(days_back):
        params = {"symbol": COIN, "as_of": str(market.today - timedelta(days_back))}
        wish = {"request": f"Buy dip {days_back}."}  # which makes it no other subject
        return await office.wait(await office.client.run("quant", params=params | wish))

    middle, earlier = await run(5), await run(9)
    assert "Buy dip 9." in model.by("quant_strategist")[-1].brief
    assert len(await office.client.approvals()) == 2
    model.script("quant_strategist", usual, submit(direction="no_trade"))
    await run(7)
    await office.until("flow.ended", lambda event: event.flow == earlier.id)
    assert [approval.flow for approval in await office.client.approvals()] == [middle.id]


async def test_a_filled_step_that_is_sent_back_is_done_by_its_role(market, model):
    model.script("reviewer", usual, usual, verdict("revise", "finance_researcher"))
    model.script("finance_researcher", usual, submit(summary="Better."))
    assert (await market.briefing()).packet.sections["briefing"]["summary"] == "Better."


async def test_a_send_and_a_past_date_set_off_nothing(market):
    await market.office.client.send("finance_researcher", "What is new?")
    await market.office.spawn("finance_researcher", params={"as_of": "2024-01-02"})
    flow = await market.briefing()
    assert [each.id for each in await market.office.client.flows() if each.order == "quant"] == [flow.id]


async def test_a_source_that_stays_down_calls_the_chairman_once_and_no_model(market, sources):
    sources.fail("binance", "unknown")
    flows = [await market.briefing() for _ in range(3)]
    assert [event.flow for event in await market.office.events("flow.escalated")] == [flows[0].id]
    assert all(flow.usage.calls == 0 for flow in flows) and flows[2].failed
    sources.fail("binance", None)
    assert (await market.briefing()).status == "awaiting_approval"


@pytest.mark.parametrize(
    ("closes", "researched", "level", "finding"),
    [
        ([100, 95], 1, 90, "unchanged"),
        ([100, 89, 95], 1, 90, "invalidated"),
        ([100, 111], 1, 110, "invalidated"),
        ([100, 89, 88], 2, 90, "unchanged"),  # the team has seen that break
        ([50, 47], 1, 90, "unchanged"),  # a split has halved the history
        ([100] * 7, 1, None, "unchanged"),
        ([100] * 8, 1, None, "week_passed"),
        ([100, 80], 2, 90, "no_new_bar"),
    ],
)
def test_when_a_standing_strategy_needs_research_again(closes, researched, level, finding):
    prices = Prices([Bar(f"2026-03-0{n}", c, c, c, c, 1) for n, c in enumerate(closes, 1)])
    thesis = Thesis(date(2026, 3, 1), 100, level)
    assert check(prices, date(2026, 3, researched), thesis, news=False) == finding


async def test_an_approved_strategy_trades_on_paper_until_he_stops_it(market, model):
    office = market.office
    office.now = datetime.combine(market.today - timedelta(3), datetime.min.time(), UTC) + timedelta(hours=9)
    office.write("schedule.toml", "".join(f"jobs.{name}.enabled = false\n" for name in office.company.jobs))
    await office.start("scheduler", "memory")
    model.script("quant_engineer", call("backtest", code="def on_bar(bar):\n    return 0.5\n"))
    flow = await market.briefing()
    await office.client.approve(flow.approvals[0].id)
    job = (await office.until("job.added", lambda event: event.body.spec.order == "paper")).body
    calls = len(model.requests)

    async def after_next_close():
        office.now = office.now.replace(hour=0, minute=15) + timedelta(1)
        await office.services["scheduler"].tick()
        return (await office.wait((await office.client.flows())[0])).result

    first, holiday = await after_next_close(), await after_next_close()
    market.closes(market.today)
    second = await after_next_close()
    assert "做多 50%" in first.gist and holiday.gist == "" and len(model.requests) == calls
    assert (first.content["result"]["bars"], second.content["result"]["bars"]) == (2, 3)
    assert second.content["result"]["first"] == str(market.today - timedelta(2))
    remembered = await office.until("memory.corrected", lambda event: event.body.role == "quant_strategist")
    assert second.gist in remembered.body.text and "回測是年化" in second.gist
    assert (await market.briefing()).result.content["finding"] == "unchanged"

    await office.bus.request(subjects.CRON_REMOVE, cron.RemoveJob(id=job.job), cron.Job)
    assert (await asyncio.wait_for(market.briefing(), 60)).status == "awaiting_approval"


@pytest.mark.parametrize("guarded", [False, True])
async def test_a_new_strategy_replaces_one_that_is_paused_on_paper_unless_guarded(
    market, monkeypatch, guarded
):
    office = market.office
    await office.start("scheduler")

    async def live():
        flow = await office.wait(await office.client.run("quant", params={"symbol": COIN}))
        await office.client.approve(flow.approvals[0].id)
        return (await office.until("job.added", lambda event: flow.id in event.body.job)).body.job

    old = await live()
    await office.bus.request(subjects.CRON_EDIT, cron.EditJob(id=old, enabled=False), cron.Job)

    async def why(*_):
        return "It is live." if guarded else None

    team = discover().installed["quant"]
    monkeypatch.setattr(team, "extensions", (*team.extensions, Guard("paper", why)))
    await live()
    assert [removed.job for removed in await office.bodies("job.removed")] == ([] if guarded else [old])


@pytest.mark.parametrize("order", ["overtaken", "out of order"])
async def test_the_last_approved_strategy_alone_is_live_whichever_replica_comes_first(market, order):
    office = market.office
    for _ in range(2):
        flow = await office.wait(await office.client.run("quant", params={"symbol": COIN}))
        await office.client.approve(flow.approvals[0].id)
    first, last = await office.events("approval.decided")
    async with office.servers.connect("scheduler") as link:
        handle = partial(start_jobs, log=link.log, company=office.company, clock=lambda: datetime.now(UTC))
        store, rivals = JobStore(link.log), [last]

        class Overtaken(JobStore):
            async def jobs(self, **options):
                found = await super().jobs(**options)
                while rivals:
                    await handle(rivals.pop(), store=store)
                return found

        if order == "overtaken":
            await handle(first, store=store)
            await handle(last, store=Overtaken(link.log))
        else:  # as when a parked stream is tried again
            await handle(last, store=store)
            await handle(first, store=store)
        assert [job.spec.params["strategy"] for job in await store.jobs()] == [flow.id]
