"""Tickets through the real services, the example receiver and the command line."""

import asyncio
from datetime import datetime, timedelta
from decimal import Decimal

import aiohttp
import pytest

from examples import ticket_receiver
from kingclaw.errors import BadInput
from kingclaw.teams.quant.portfolio.live.requests import GoLive, ask_live
from tests.support import office as offices
from tests.support.loopback import loopback
from tests.support.receiver import SECRET
from tests.support.trading import SYMBOL, TAIPEI, Trading, steady_rows

pytestmark = pytest.mark.slow

CODE = 'def on_bar(bar): return {"position": 1, "stop": bar["close"] * 0.95}'
# The receiver goes by the true clock, so the ticket's session must be ahead of it.
TODAY = datetime.now(TAIPEI).date()
MONDAY = TODAY + timedelta(7 - TODAY.weekday())
TUESDAY, WEDNESDAY = MONDAY + timedelta(1), MONDAY + timedelta(2)


@pytest.fixture
def environ(environ):
    return environ | {"HOOK_SECRET": SECRET}


async def test_the_example_receiver_places_a_ticket_once_and_reports_its_fill(
    idle_office, model, sources, monkeypatch, tmp_path, kingclaw
):
    office, placed, requests = idle_office, [], []

    async def place(ticket):
        placed.append(ticket)
        return "order 77"

    async def note(request, response):
        requests.append((await request.read(), dict(request.headers)))

    app = ticket_receiver.receiver(SECRET, str(tmp_path / "seen.sqlite"), place)
    app.on_response_prepare.append(note)
    async with loopback(app) as url, aiohttp.ClientSession() as http:
        office.configure(f'[connectors.order_ticket]\nwebhook = "{url}/tickets"\nsecret_env = "HOOK_SECRET"')
        trading = Trading(office, model, sources, monkeypatch, steady_rows(MONDAY, [600, 606]), MONDAY)
        await office.start()
        await trading.go_live(CODE)
        [approval] = (await office.approve(await trading.flow_of("T1"))).approvals
        assert (approval.action, "order 77" in approval.detail) == ("done", True)

        [(body, headers)] = requests
        for content, status in ((body, 409), (body.replace(b'"815"', b'"915"'), 401)):
            async with http.post(f"{url}/tickets", data=content, headers=headers) as reply:
                assert reply.status == status
    [ticket] = placed
    assert [ticket[name] for name in ("side", "symbol", "shares", "price")] == ["buy", SYMBOL, "815", "612"]
    assert not (await trading.portfolio()).holdings

    replies = await asyncio.gather(
        *(ticket_receiver.report(office.client, "T1", "e1", "500", "601") for _ in "ab")
    )
    assert sorted((each["changed"], each["status"]) for each in replies) == [
        (False, "partial"),
        (True, "partial"),
    ]
    filled = await kingclaw.json("portfolio", "fill", "T1", "602", "--shares", "15")
    assert (filled["filled"], filled["remaining"]) == (515, 300)
    assert (await kingclaw.json("portfolio", "halt"))["at_broker"] == ["T1"]
    assert "還有 300 股未回報" in await kingclaw.text("portfolio", "tickets")


async def test_a_new_approval_leaves_the_live_strategy_alone_until_he_moves_the_money(
    office, model, sources, monkeypatch, kingclaw
):
    trading = Trading(office, model, sources, monkeypatch, steady_rows(MONDAY, [600, 606, 606]), MONDAY)
    await trading.go_live(CODE)
    first = await trading.flow_of("T1")
    forged = await office.wait(await office.client.run("ticket", params={"ticket": "T1"}))
    assert not forged.approvals

    newer = await trading.approve_strategy(CODE.replace("1,", "0.5,"))
    await trading.close(TUESDAY)
    state = await trading.portfolio()
    assert [(each.id, f"beside {newer}" in each.advised) for each in state.live.running] == [
        (trading.strategy, True)
    ]
    assert (await office.client.flow(first.id)).approvals[0].status == "cancelled"
    await office.client.reject((await trading.flow_of("T2")).pending[0].id)
    await trading.until(lambda state: state.live.tickets["T2"].status == "declined")

    assert (await kingclaw.json("portfolio", "live", "2330", "300,000"))["strategy"] == newer
    ticket = (await trading.flow_of("T3")).packet.sections["ticket"]
    assert (ticket["strategy"], ticket["shares"]) == (newer, "242")
    assert [each.id for each in (await trading.portfolio()).live.running] == [newer]


async def test_a_strategy_from_a_rehearsal_cannot_go_live(idle_office, model, sources, monkeypatch):
    def rehearsing(*arguments, rehearsal, serve=offices.ceo_service):
        return serve(*arguments, rehearsal=True)

    trading = Trading(idle_office, model, sources, monkeypatch, steady_rows(MONDAY, [600]), MONDAY)
    with monkeypatch.context() as patch:
        patch.setattr(offices, "ceo_service", rehearsing)
        await idle_office.start()
    await trading.start()
    await trading.approve_strategy(CODE)
    for name, told in ((SYMBOL, "不能上實盤"), ("2317", "沒有模擬中的策略")):
        with pytest.raises(BadInput, match=told):
            await idle_office.client.request("portfolio_live", {"strategy": name, "capital": 500_000})


async def test_an_exit_outlasts_a_typhoon_day(office, model, sources, monkeypatch):
    trading = Trading(office, model, sources, monkeypatch, steady_rows(MONDAY, [600, 500]), MONDAY)
    await trading.go_live('def on_bar(bar): return 0.3 if bar["close"] > 550 else 0')
    asked = await ask_live(GoLive(strategy=SYMBOL, capital=Decimal(2_500_000)), office.log, office.company)
    assert "最多投入 750,000" in asked and "帳上現金只有" not in asked
    await office.client.request("portfolio_fill", {"ticket": "T1", "price": "600"})
    await trading.close(TUESDAY)

    trading.closed = WEDNESDAY
    trading.set_time(WEDNESDAY, "14:45")
    office.now = trading.now
    await office.services["scheduler"].tick()
    tickets = (await trading.until(lambda state: "T3" in state.live.tickets)).live.tickets
    assert [(each.order.side, each.order.session, each.status) for each in tickets.values()][1:] == [
        ("sell", WEDNESDAY, "expired"),
        ("sell", WEDNESDAY + timedelta(1), "pending"),
    ]


async def test_a_strategy_that_broke_a_limit_cannot_go_live_though_no_connector_refused_it(
    office, model, sources, monkeypatch
):
    trading = Trading(office, model, sources, monkeypatch, steady_rows(MONDAY, [600]), MONDAY)
    await trading.start()
    await office.client.request("portfolio_limits", {"no_shorts": True})
    await trading.approve_strategy(f"def on_bar(bar): return -0.2 if bar['time'] >= '{MONDAY}' else 0.1")
    going = {"strategy": SYMBOL, "capital": 500_000}
    with pytest.raises(BadInput, match="風險上限"):
        await office.client.request("portfolio_live", going)
    await office.client.request("portfolio_limits", {"no_shorts": False})
    assert (await office.client.request("portfolio_live", going))["symbol"] == SYMBOL
