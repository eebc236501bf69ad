"""The last check of a ticket, in a running company."""

import asyncio
from uuid import uuid4

import pytest

from kingclaw.errors import Conflict
from kingclaw.platform.log import advisory_lock
from kingclaw.platform.log.commands import change
from kingclaw.platform.log.database import connect
from kingclaw.teams.quant.portfolio import sending
from kingclaw.teams.quant.portfolio.stream import STREAM, read_portfolio
from kingclaw.teams.quant.portfolio.tickets.events import TicketClosed, TicketReleased, TicketUnknown
from tests.support.live_strategies import pending_tickets
from tests.support.receiver import SECRET, Receiver


@pytest.fixture
async def broker(environ, idle_office, monkeypatch):
    environ["HOOK_SECRET"] = SECRET
    monkeypatch.setattr(advisory_lock, "CHECK_SECONDS", 0.05)
    async with Receiver().serving() as receiver:
        idle_office.configure(receiver.connectors())
        await idle_office.start("ceo", "ceo-2", "agents")
        yield receiver


async def statuses(office):
    return [ticket.status for ticket in (await read_portfolio(office.log)).live.tickets.values()]


async def test_two_tickets_that_break_a_limit_only_together_cannot_both_go(idle_office, broker, monkeypatch):
    office, both_checks, rulings = idle_office, asyncio.Barrier(2), []
    approvals = await pending_tickets(office, "2330.TW", "2317.TW")
    await office.client.request("portfolio_limits", {"max_exposure": "0.3"})
    read, rule_on = type(STREAM).read, sending.rule_on

    async def read_together(stream, log):
        """Until one has ruled, a check reads only along with the other, so both rule on the same state."""
        events = await read(stream, log)
        if asyncio.current_task().get_coro().__name__ == "work" and not rulings:
            await both_checks.wait()
        return events

    monkeypatch.setattr(type(STREAM), "read", read_together)
    monkeypatch.setattr(sending, "rule_on", lambda *given: rulings.append(given[2]) or rule_on(*given))
    await asyncio.gather(*map(office.client.approve, approvals))
    async with asyncio.timeout(30):
        outcomes = [(await office.client.outcome(each)).action for each in approvals]

    assert len(rulings) == 3  # one found that the other had come first
    assert sorted(outcomes) == ["done", "refused"]
    assert sorted((await statuses(office))[:2]) == ["refused", "released"]  # a smaller one may follow
    assert [sent.kind for sent in broker.received] == ["order_ticket"]


async def test_only_a_ticket_that_surely_was_not_placed_is_freed(idle_office, broker, database_url):
    office, client = idle_office, idle_office.client
    rejected, lost, cut_short = await pending_tickets(office, "2330.TW", "2317.TW", "2454.TW")
    with pytest.raises(Conflict, match="無法退回修改"):
        await client.revise(rejected, "Cheaper.")
    broker.answers.extend([422, 504])
    for approval in (rejected, lost):
        await client.approve(approval)
        await client.outcome(approval)
    await office.until(TicketUnknown.TYPE)

    # The service died after the release, and he halted before another took over.
    async with await connect(database_url) as connection, office.servers.connect("ceo") as ceo:
        await connection.execute("SELECT pg_advisory_lock(hashtext(%s))", [f"kingclaw.action.{cut_short}"])
        await client.approve(cut_short)
        release = [TicketReleased("T3", cut_short)]
        await change(ceo.log, STREAM.stream, lambda _: release, first_id=uuid4(), actor="ceo")
        await client.request("portfolio_halt", {})
    await office.until(TicketClosed.TYPE, lambda event: event.body.ticket == "T3")

    assert (await statuses(office), len(broker.received)) == (["cancelled", "unknown", "refused"], 2)
    assert (await client.approval(cut_short)).detail == "這個策略已經停止實盤。"
