"""The checks of alerts, run as the CEO service would run them, at times that the test names."""

from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from uuid import uuid4
from zoneinfo import ZoneInfo

from kingclaw.platform.log.problems import open_problems
from kingclaw.teams.quant.portfolio import stream as ledger
from kingclaw.teams.quant.portfolio.alerts import events, wording
from kingclaw.teams.quant.portfolio.alerts.check import check_news, check_prices
from kingclaw.teams.quant.portfolio.events import Balance, EntryBooked, Fill, Stop
from proto import cron, subjects
from services.ceo.team_context import TeamContexts

TAIPEI = ZoneInfo("Asia/Taipei")
# A Tuesday early in next year's March. It lies ahead, since only trades after an alert was set count.
_THIRD = date(datetime.now(UTC).year + 1, 3, 3)
DAY = _THIRD + timedelta((1 - _THIRD.weekday()) % 7)


def moment(clock, days=0):
    return datetime.combine(DAY + timedelta(days), time.fromisoformat(clock), TAIPEI)


def holding(symbol, shares=1000, price=100, stop=None, currency="TWD"):
    common = {"day": date(2024, 1, 2), "symbol": symbol}
    size = {"shares": Decimal(shares), "price": Decimal(price), "currency": currency}
    entries = [Fill(id=uuid4().hex, side="buy", **size, **common)]
    return entries + ([Stop(id=uuid4().hex, price=Decimal(stop), **common)] if stop else [])


def cash(amount):
    return [Balance(id=uuid4().hex, day=date(2024, 1, 1), amount=Decimal(amount))]


class Watching:
    """`log` has the CEO service's login."""

    def __init__(self, office, log, sources):
        self.office, self.log, self.sources, self.company = office, log, sources, office.company
        self._contexts = TeamContexts(log, self.company, office.settings, None, None)

    async def context(self, now):
        context = await self._contexts.make(uuid4(), "test")
        context.now = now
        return context

    async def append(self, *bodies):
        await (await self.context(moment("00:00"))).change(ledger.STREAM, lambda _: bodies)

    async def book(self, *groups):
        await self.append(*(EntryBooked(entry) for entries in groups for entry in entries))

    async def alert(self, symbol, **level):
        alert = cron.Alert(symbol, **{side: Decimal(price) for side, price in level.items()})
        request = cron.AddJob(agent="secretary", task=symbol, alert=alert)
        return await self.office.bus.request(subjects.CRON_ADD, request, cron.Job)

    async def check(self, now, prices=None):
        """With `prices`, those symbols and 0050 have just traded."""
        for symbol, price in ({"0050.TW": 50} | prices if prices is not None else {}).items():
            self.sources.set_quote(symbol, price, now)
        await check_prices(await self.context(now))

    async def news(self, now):
        await check_news(await self.context(now))

    async def told(self):
        said = [
            await wording.tell(event, self.log, self.company) for event in await events.STREAM.read(self.log)
        ]
        return [message.text for message in said if message]

    async def problems(self):
        return [(each.problem.kind, each.problem.subject) for each in await open_problems(self.log)]
