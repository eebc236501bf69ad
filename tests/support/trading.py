"""A company that trades through days which a test sets, one close at a time."""

import asyncio
from datetime import date, datetime, time, timedelta
from uuid import uuid4
from zoneinfo import ZoneInfo

from kingclaw.lib.web.throttle import Throttle
from kingclaw.platform.log.database import Database
from kingclaw.teams.quant.market.instruments import Instrument
from kingclaw.teams.quant.portfolio.live import flows
from kingclaw.teams.quant.portfolio.stream import read_portfolio
from kingclaw.teams.quant.sources import facts
from proto import cron, subjects
from services.ceo.team_context import TeamContexts
from tests.support.markets import Hurried
from tests.support.model import call, usual

TAIPEI = ZoneInfo("Asia/Taipei")
SYMBOL = "2330.TW"


def at(day, clock):
    return datetime.combine(date.fromisoformat(str(day)), time.fromisoformat(clock), TAIPEI)


def as_csv(rows):
    return "\n".join([",".join(rows[0]), *(",".join(map(str, row.values())) for row in rows)]).encode()


def steady_rows(first, closes):
    """A year that hovers at 600, and then a weekday for each of `closes`, which opens at the close before."""
    days = [day for n in range(-400, len(closes) * 2 + 2) if (day := first + timedelta(n)).weekday() < 5]
    closes = [*(600 + day.day % 5 for day in days if day < first), *closes]
    return [
        {"Date": str(day), "Open": was, "High": max(was, close) + 1, "Low": min(was, close) - 1}
        | {"Close": close, "Volume": 10**7}
        for day, was, close in zip(days, [600, *closes], closes, strict=False)
    ]


class Trading:
    """`rows` are daily bars, as dicts of Date, Open, High, Low, Close and Volume.

    The time is set where the services read it: from Postgres, and in the scheduler.
    """

    def __init__(self, office, model, sources, monkeypatch, rows, first_day):
        self.office, self.model, self.sources, self.rows = office, model, sources, rows
        query, trading = Database.query, self

        async def timed(database, statement, *arguments, **options):
            if statement == "SELECT now()":
                return [(self.now,)]
            return await query(database, statement, *arguments, **options)

        class Clock(datetime):
            @classmethod
            def now(cls, zone=None):
                return trading.now.astimezone(zone)

        make = TeamContexts.make

        async def noted(contexts, *arguments):
            self._contexts = contexts
            return await make(contexts, *arguments)

        monkeypatch.setattr(TeamContexts, "make", noted)
        monkeypatch.setattr(Database, "query", timed)
        monkeypatch.setattr(facts, "datetime", Clock)
        monkeypatch.setattr(Throttle, "wait_turn", Hurried().wait_turn)
        monkeypatch.setattr(Instrument, "last_closed_day", lambda *_: self.closed)
        days = {date.fromisoformat(row["Date"]) for row in rows}
        span = (min(days) + timedelta(n) for n in range((max(days) - min(days)).days))
        sources.holidays = {day for day in span if day.weekday() < 5 and day not in days}
        self.show_close(first_day)

    async def start(self):
        """The scheduler, with none of the default jobs."""
        await self.office.start("scheduler")
        for job in (await self.office.bus.request(subjects.CRON_LIST, cron.ListJobs(), cron.Jobs)).jobs:
            await self.remove_job(job.id)

    async def remove_job(self, job):
        await self.office.bus.request(subjects.CRON_REMOVE, cron.RemoveJob(id=job), cron.Job)

    async def tick(self, day, clock):
        """What the CEO service does every minute."""
        self.set_time(day, clock)
        await flows.react(None, await self._contexts.make(uuid4(), "tickets"))

    def set_time(self, day, clock):
        self.now = at(day, clock)

    def show_close(self, day):
        self.closed = date.fromisoformat(str(day))
        known = [row for row in self.rows if row["Date"] <= str(day)]
        self.sources.set_bars(SYMBOL, as_csv(known), name="台積電")
        self.sources.set_quote(SYMBOL, float(known[-1]["Close"]), at(day, "13:30"))
        self.set_time(day, "14:45")
        self.office.now = self.now

    async def approve_strategy(self, code):
        """From research to its paper job."""
        self.model.script("quant_engineer", call("backtest", code=code), usual)
        flow = await self.office.wait(await self.office.client.run("quant", params={"symbol": SYMBOL}))
        assert flow.pending, flow.escalation
        await self.office.approve(flow)
        await self.office.until("job.added", lambda event: event.body.job == f"paper_{flow.id}")
        await self.office.services["scheduler"].tick()  # which lists the job
        return flow.id

    async def deposit(self, amount):
        entry = {"kind": "deposit", "id": "cash", "day": str(self.closed), "amount": amount}
        await self.office.client.request("portfolio_book", {"entries": [entry]})

    async def go_live(self, code, capital=500_000, cash=2_000_000):
        await self.start()
        await self.deposit(cash)
        self.strategy = await self.approve_strategy(code)
        await self.office.client.request("portfolio_live", {"strategy": SYMBOL, "capital": capital})
        await self.signal_of(self.closed)

    async def close(self, day):
        """The scheduler runs the paper job at its time."""
        self.show_close(day)
        await self.office.services["scheduler"].tick()
        await self.signal_of(day)

    async def signal_of(self, day):
        await self.until(
            lambda state: any(s.signal and str(s.signal.day) == str(day) for s in state.live.running)
        )
        await self.tick(day, "14:45")

    async def portfolio(self):
        return await read_portfolio(self.office.log)

    async def until(self, holds):
        async with asyncio.timeout(30):
            while not holds(state := await self.portfolio()):
                await asyncio.sleep(0.02)  # a fold announces nothing
        return state

    async def flow_of(self, ticket):
        """Once it waits for him."""
        started = await self.office.until("flow.started", lambda e: e.body.params == {"ticket": ticket})
        return await self.office.wait(started.flow)
