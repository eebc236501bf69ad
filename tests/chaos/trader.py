"""The chairman's live strategies, two at a time, and what he does about their tickets."""

import asyncio
from contextlib import suppress
from datetime import UTC, datetime
from itertools import count, cycle

from kingclaw.teams.quant.portfolio.live.flows import flow_key
from kingclaw.teams.quant.portfolio.stream import read_portfolio
from kingclaw.views.flows import read_flow
from proto.ids import flow_id
from tests.chaos.workload import insist
from tests.support.live_strategies import PRICE, signal_to_buy

CASH = 100_000
# Each ticket is for twice his cash, since a limit below 100% would send the research of other flows back.
_ROOM_FOR_BOTH, _ROOM_FOR_ONE = "5", "3"
# What happens while the two wait for him.
PLANS = ("tighten", "expire", "halt", "nothing")
_FREE = {"price": str(PRICE), "fee": "0", "tax": "0"}  # so that his equity never moves


class Trader:
    def __init__(self, owner, client, chairman, sources, random, pace):
        self._log, self._client, self._chairman = owner.log, client, chairman
        self._sources, self._random, self._pace = sources, random, pace
        self._keys, self._codes = count(), count(3001)

    async def trade(self, goes_on):
        """Each plan once, and then for as long as `goes_on`. He ends with no holding and no open ticket."""
        await self._book(kind="balance", amount=str(CASH))
        for number, plan in enumerate(cycle(PLANS)):
            if number >= len(PLANS) and not goes_on():
                return
            await self._round(plan)

    async def _round(self, plan):
        symbols = [f"{next(self._codes)}.TW" for _ in range(2)]
        seconds = self._pace.session if plan == "expire" else 3600
        for symbol in symbols:
            self._sources.set_quote(symbol, float(PRICE))
            await insist(signal_to_buy, self._log, symbol, seconds=seconds)
        await self._request("portfolio_limits", max_exposure=_ROOM_FOR_BOTH)
        orders = [order for symbol in symbols if (order := await self._issued(symbol))]

        if plan == "tighten":
            await self._request("portfolio_limits", max_exposure=_ROOM_FOR_ONE)
        if plan == "expire" and orders:
            await asyncio.sleep((orders[-1].expires_at - datetime.now(UTC)).total_seconds())
        await asyncio.gather(*map(self._approve, orders), *([self._halt()] if plan == "halt" else []))

        await self._halt()
        for order in orders:
            await self._report(order)
        await self._request("portfolio_limits", max_exposure=_ROOM_FOR_ONE)

    async def _issued(self, symbol):
        """Once it has a flow. None if it expired or was refused first, or nothing moves."""
        with suppress(TimeoutError):
            async with asyncio.timeout(self._pace.patience):
                while True:
                    live = (await insist(read_portfolio, self._log)).live
                    strategy = next(each for each in live.strategies.values() if each.symbol == symbol)
                    ticket = live.tickets[strategy.tickets[0]] if strategy.tickets else None
                    if ticket and await insist(read_flow, self._log, flow_id(flow_key(ticket.order))):
                        return ticket.order
                    if not ticket.is_open if ticket else strategy.signal.expires_at < datetime.now(UTC):
                        return None
                    await asyncio.sleep(0.25)
        return None

    async def _approve(self, order):
        await self._chairman.see_through(
            flow_id(flow_key(order)), [self._random.choice(["approve", "click"])]
        )

    async def _halt(self):
        await asyncio.sleep(self._random.uniform(0, 0.3))
        await self._request("portfolio_halt")

    async def _report(self, order):
        flow = await insist(self._client.flow, flow_id(flow_key(order)))
        actions = {approval.action for approval in flow.approvals}
        if actions & {"done", "unknown"}:
            fill = {"shares": "1000", **_FREE} if "done" in actions else {}
            await self._request("portfolio_fill", ticket=order.id, final=True, **fill)
            if fill:
                await self._book(kind="fill", symbol=order.symbol, side="sell", **fill)

    async def _book(self, **entry):
        entry |= {"id": f"entry-{next(self._keys)}", "day": datetime.now(UTC).date().isoformat()}
        await self._request("portfolio_book", entries=[entry])

    async def _request(self, name, **fields):
        await insist(self._client.request, name, fields, key=f"trade {next(self._keys)}")
