"""Fetching what the archive lacks, most useful first, within a budget of requests.

Every sheet covers a whole exchange, so no request is for one symbol.
"""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar
from weakref import WeakValueDictionary

from kingclaw.lib.web.archive import Archive, Held
from kingclaw.lib.web.inquiry import Inquiry, plain
from kingclaw.lib.web.throttle import SourceError
from kingclaw.teams.quant.market.calendars import CALENDARS
from kingclaw.teams.quant.sources import revenue
from kingclaw.teams.quant.sources.exchanges import MARKET, Exchange, report_of
from kingclaw.teams.quant.sources.facts import chips, lists, statements
from kingclaw.teams.quant.sources.facts.statements import Balance, Income, deadline, quarter_before
from kingclaw.teams.quant.sources.prices import twse
from kingclaw.teams.quant.sources.prices.months import month_before

if TYPE_CHECKING:
    from kingclaw.lib.web.fetch import Response

T = TypeVar("T")

QUARTERS = 10  # the one being filed, four to show, and what their changes on the year need
MONTHS = 4
_MOPS = revenue.SOURCE
_LAST_REQUEST_SECONDS = 10.0  # before the deadline
_FILING = timedelta(100)  # after a period begins to be filed, its sheet is fetched daily for this long
_RESTATING = timedelta(30)  # and then this often
_EMPTY_IN_DOUBT = timedelta(3)  # so long a day with no report may be late, and not a holiday
_DISPOSITION_AHEAD = timedelta(14)  # one that is announced on the eve of a break begins after it

# Flows that start together would each ask for the same sheets.
_turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()


def series(exchange: Exchange, name: str) -> str:
    return f"{exchange.name} {name}"


def last_closed_day(inquiry: Inquiry) -> date:
    """West of Taipei, a session may have ended on a day that the company has not reached."""
    return min(CALENDARS["taiwan"].last_closed_day(inquiry.until), inquiry.today)


@dataclass
class Gathering:
    """`today` is the real day, whatever the inquiry's as-of date. `budget` is for each source."""

    inquiry: Inquiry
    archive: Archive
    today: date
    budget: int
    requests: Counter[str] = field(default_factory=Counter)
    _failed: dict[str, tuple[str, str]] = field(default_factory=dict)  # by series: its source, and why

    async def gather(self, exchanges: list[Exchange], *, of_companies: bool = True) -> None:
        """What fails is named in the inquiry's `missing`."""
        async with asyncio.TaskGroup() as group:
            for exchange in exchanges:
                group.create_task(self._in_turn(exchange.name, partial(self._from_exchange, exchange)))
            if of_companies and exchanges:
                group.create_task(self._in_turn(_MOPS, partial(self._from_mops, exchanges)))
        for source, why in sorted(set(self._failed.values())):
            names = ", ".join(name for name, failure in self._failed.items() if failure == (source, why))
            self.inquiry.lacks(source, f"{names} not brought up to date: {why}")

    async def _in_turn(self, source: str, work: Callable[[], Awaitable[None]]) -> None:
        async def locked() -> None:
            async with _turns.setdefault(source, asyncio.Lock()):
                await work()

        await self.inquiry.attempt(source, "more facts", locked())

    async def _from_exchange(self, exchange: Exchange) -> None:
        ask = partial(self._ask, exchange.name, exchange)
        days = chips.weekdays(last_closed_day(self.inquiry))
        await ask("dispositions", partial(self._dispositions, exchange))
        for day in days[: chips.LONGEST_BREAK]:
            await self._daily(exchange, "valuations", day)
            held = await self._held(exchange, "valuations", day)
            if not (held and held.is_empty):
                break
        if not self.inquiry.is_past:
            await ask("ex-dates", partial(self._ex_dates, exchange))
            await ask("announcements", partial(self._announcements, exchange))
        for span in (days[:6], days[6:22], days[22:47], days[47:]):  # each window, with a day to spare
            for name in ("net buying", "margin"):
                for day in span:
                    await self._daily(exchange, name, day)

    async def _from_mops(self, exchanges: list[Exchange]) -> None:
        day, quarters = self.inquiry.today, [quarter_before(self.inquiry.today)]
        while len(quarters) < QUARTERS:
            quarters.append(quarter_before(quarters[-1]))
        months = [month_before(day.replace(day=1))]
        while len(months) < MONTHS:
            months.append(month_before(months[-1]))
        if self.inquiry.is_past:  # what is fetched now counts from its deadline
            quarters = [quarter for quarter in quarters if deadline(quarter) <= day]
            months = [month for month in months if revenue.filed_by(month) <= day]
        wanted = [
            *(("revenue", month) for month in months[:2]),
            *(("income", quarter) for quarter in quarters[:3]),
            *(("balance", quarter) for quarter in quarters[:2]),
            *(("income", quarter) for quarter in quarters[3:]),
            *(("revenue", month) for month in months[2:]),
        ]
        for name, period in wanted:
            for exchange in exchanges:
                held = await self._held(exchange, name, period)
                if not held or self._may_have_changed(period, held):
                    await self._ask(_MOPS, exchange, name, partial(self._filed, exchange, name, period))

    def _may_have_changed(self, period: date, held: Held) -> bool:
        is_being_filed = held.seen < period + _FILING
        return self.today - held.seen >= (timedelta(1) if is_being_filed or held.is_empty else _RESTATING)

    async def _ask(
        self, source: str, exchange: Exchange, name: str, work: Callable[[], Awaitable[None]]
    ) -> None:
        """One request, unless the budget or the time is spent, or the series has already failed."""
        left = self.inquiry.deadline - asyncio.get_running_loop().time()
        is_spent = self.requests[source] >= self.budget or left < _LAST_REQUEST_SECONDS
        if is_spent or series(exchange, name) in self._failed:
            return
        self.requests[source] += 1
        try:
            await work()
        except SourceError as error:
            self._failed[series(exchange, name)] = source, str(error)

    async def _held(self, exchange: Exchange, name: str, period: date) -> Held | None:
        return (await self.archive.held(series(exchange, name), period, period)).get(period)

    async def _daily(self, exchange: Exchange, name: str, day: date) -> None:
        async def fetch() -> None:
            items: dict[str, Any]
            if name == "valuations":
                url, read = lists.ADDRESSES[exchange.name].valuations, partial(lists.read_valuations, day)
                items = await fetch_items(self.inquiry, exchange.name, url.format(day), read, lists.Ratios)
            else:
                report = exchange.margin if name == "margin" else exchange.stock_buying
                lines = await report_of(self.inquiry, exchange, report, day)
                items = {code: line.figures for code, line in lines.items() if code != MARKET}
                if name == "net buying":  # the one list that names funds too
                    month, names = day.replace(day=1), {code: line.name for code, line in lines.items()}
                    await self.archive.keep(series(exchange, "names"), month, names, month, self.today)
            await self.archive.keep(series(exchange, name), day, items, day, self.today)

        held = await self._held(exchange, name, day)
        in_doubt = held and held.is_empty and held.seen < day + _EMPTY_IN_DOUBT
        if not held or (in_doubt and (day == self.today or held.seen < self.today)):
            await self._ask(exchange.name, exchange, name, fetch)

    async def _dispositions(self, exchange: Exchange) -> None:
        day = self.inquiry.today
        url = lists.ADDRESSES[exchange.name].dispositions.format(
            day - timedelta(30), day + _DISPOSITION_AHEAD
        )
        read = partial(lists.read_dispositions, day)
        items = await fetch_items(self.inquiry, exchange.name, url, read, list[lists.Disposition])
        await self.archive.keep(series(exchange, "dispositions"), day, items, day, self.today)

    async def _ex_dates(self, exchange: Exchange) -> None:
        url = lists.ADDRESSES[exchange.name].ex_dates
        items = await fetch_items(self.inquiry, exchange.name, url, lists.read_ex_dates, list[lists.ExDate])
        await self.archive.keep(series(exchange, "ex-dates"), self.today, items, self.today, self.today)

    async def _announcements(self, exchange: Exchange) -> None:
        """The list is mostly of the day before, so each is filed under its own day."""
        url, name = lists.ADDRESSES[exchange.name].announcements, series(exchange, "announcements")
        listed = await fetch_items(
            self.inquiry, exchange.name, url, lists.read_announcements, list[lists.Announcement]
        )
        for day in {each.known for said in listed.values() for each in said}:
            kept = (await self.archive.read(name, list[lists.Announcement], None, day, day, day)).get(day, {})
            items = {}
            for code, said in listed.items():
                if of_day := [each for each in said if each.known == day]:
                    items[code] = sorted({*of_day, *(kept[code].value if code in kept else ())})
            await self.archive.keep(name, day, items, day, self.today)

    async def _filed(self, exchange: Exchange, name: str, period: date) -> None:
        revise = partial(self.archive.revise, series(exchange, name), period, seen=self.today)
        query = f"&TYPEK={exchange.board}&year={period.year - 1911}&season={statements.number(period):02}"
        if name == "revenue":
            months = await revenue.month_of(self.inquiry, exchange, period)
            await revise(months, lambda _: revenue.filed_by(period))
        elif name == "income":
            read = partial(statements.read_incomes, period)
            incomes = await fetch_items(self.inquiry, _MOPS, statements.INCOME_URL + query, read, Income)
            await revise(incomes, partial(deadline, period))
        else:
            sheets = partial(statements.read_balances, period)
            balances = await fetch_items(self.inquiry, _MOPS, statements.BALANCE_URL + query, sheets, Balance)
            await revise(balances, lambda _: deadline(period))


async def fetch_items(
    inquiry: Inquiry, source: str, url: str, read: Callable[[bytes], dict[str, T]], kind: Any
) -> dict[str, T]:
    def checked(reply: "Response") -> dict[str, T]:
        try:
            return read(reply.ok(source).body)
        except (ValueError, RecursionError) as error:
            why = plain(str(error), 100)
            raise SourceError(f"{source} gave a reply that cannot be read ({why})") from None

    return await inquiry.get(url, checked, dict[str, kind], gap=twse.SOURCE.gap)
