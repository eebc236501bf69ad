"""He sets limits in words and by his own press, and sees what he holds on briefings and packets."""

from datetime import date
from decimal import Decimal as D

from kingclaw.teams.quant.portfolio.limits import Limits
from kingclaw.teams.quant.portfolio.stream import read_portfolio
from tests.support.model import call, submit, usual

HIS = Limits(max_position=D("0.3"), max_drawdown=D("0.15"), no_shorts=True)


async def limits(desk):
    return (await read_portfolio(desk.link.log)).limits


async def test_a_model_proposes_and_only_his_press_sets_a_limit(desk, fake, model):
    await desk.office.client.request("portfolio_limits", {"max_position": "0.3", "no_shorts": True})
    model.script("ceo", call("propose_limits", max_position="none", max_drawdown="15%"))
    await fake.chairman.say("dashboard", "部位不用限制了，回撤最多 15%")
    asked = await desk.post("dashboard", "30% → 不限")
    assert "不限 → 15%" in asked.text and await limits(desk) == Limits(D("0.3"), no_shorts=True)

    await fake.chairman.click(asked, "好，照這樣")
    await desk.post("dashboard", "程式會守住")
    assert await limits(desk) == Limits(max_drawdown=D("0.15"), no_shorts=True)
    calls = len(model.requests)
    await fake.chairman.say("dashboard", "風險上限")
    assert "最大回撤上限：15%" in (await desk.post("dashboard", "你的風險上限（")).text
    assert len(model.requests) == calls


async def test_his_free_text_is_offered_once_and_is_no_limit_until_he_confirms(bare_desk, fake, model):
    desk = bare_desk
    desk.office.configure('[profile]\nrisk_limits = "單一部位不超過 30%，最大回撤 15%，不放空"')
    await desk.office.start()
    await desk.set_up()
    await desk.start()
    await desk.post("dashboard")
    await desk.office.spawn("secretary")
    offer = await desk.post(containing="程式從中讀到的是")
    await desk.office.spawn("secretary")
    assert not (await limits(desk)).are_set

    await fake.chairman.click(offer, "就用這些數字")
    [asked] = await fake.until(lambda: [m for m in fake.all_messages.values() if "不限 → 30%" in m.text])
    await fake.chairman.click(asked, "好，照這樣")
    await desk.office.until("team.portfolio.limits_set")
    assert await limits(desk) == HIS and model.by("ceo") == []
    assert len(await desk.office.events("team.portfolio.limits_offered")) == 1


async def test_a_briefing_opens_with_his_holding_and_the_card_shows_it_before_and_after(desk, model):
    day = {"day": date(2024, 6, 3)}
    entries = [
        {"kind": "balance", "id": "c", "amount": "800000", **day},
        {"kind": "opening", "id": "h", "symbol": "2330.TW", "shares": "1000", "cost": "200000", **day},
    ]
    await desk.office.client.request("portfolio_book", {"entries": entries})
    await desk.office.client.request("portfolio_limits", {"max_position": "0.3"})
    model.script("quant_strategist", usual, submit(if_held={"action": "hold", "reason": "趨勢沒變。"}))
    model.script("quant_engineer", call("backtest", code="def on_bar(bar): return 0.25"))
    flow = await desk.office.quant()
    card = await desk.post("approvals", flow.pending[0].id)

    briefing = (await desk.post(containing="你的持股（程式計算）")).text
    assert briefing.index("沒有報價") < briefing.index("Summary by finance")
    assert all(part in card.text for part in ("建議：續抱", "占 20% → 45%", "45%，超過上限 30%"))
