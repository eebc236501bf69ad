"""His limits and his holdings, through the quant order and the command line."""

from datetime import UTC, date, datetime
from decimal import Decimal as D

import pytest

from kingclaw.errors import BadInput, Conflict
from kingclaw.lib.web.throttle import Throttle
from kingclaw.sdk import Need, Supplies
from kingclaw.teams.quant.portfolio.quotes import Quote, store_quotes
from kingclaw.teams.quant.portfolio.stream import read_portfolio
from tests.support.canary import sent, spellings
from tests.support.markets import Hurried
from tests.support.model import Held, call, submit, usual
from tests.support.receiver import SECRET, Receiver

HIS = {"max_position": "0.3", "max_drawdown": "0.15", "no_shorts": True}


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(Throttle, "wait_turn", Hurried().wait_turn)


@pytest.fixture
async def hook(environ):
    environ["HOOK_SECRET"] = SECRET
    async with Receiver().serving() as receiver:
        yield receiver


@pytest.fixture
async def wired(hook, idle_office):
    idle_office.configure(hook.connectors(), revisions=1)
    await idle_office.start()
    return idle_office


def codes(model, *bodies):
    """The engineer's code at each attempt. He keeps to the last."""
    left = [*bodies]

    def engineer(request):
        if request.deliverable != "backtest" or request.results:
            return usual
        return call("backtest", code=f"def on_bar(bar):\n    return {left.pop(0) if left[1:] else left[0]}\n")

    model.always("quant_engineer", engineer)


def reviews_of_backtests(model):
    return [each for each in model.by("reviewer") if 'type="backtest"' in each.brief]


async def test_a_short_goes_back_when_handed_in_and_a_size_before_the_review(wired, model, hook):
    await wired.client.request("portfolio_limits", HIS)
    model.script("quant_strategist", usual, submit(direction="short"), submit(max_position=0.5))
    codes(model, 1, 0.3)
    flow = await wired.quant()

    debate, first, second, third, again = model.by("quant_strategist")
    for request in (debate, first, model.by("quant_engineer")[0], model.by("reviewer")[0]):
        assert '"position_limit":0.3' in request.brief
    assert "不允許放空" in sent([second]) and "50%，超過上限 30%" in sent([third])
    assert "100%，超過上限 30%" in again.brief
    assert not any('"largest_long":1' in each.brief for each in reviews_of_backtests(model))
    assert (await wired.approve(flow)).status == "completed"
    [delivery] = hook.received
    assert delivery.packet["sections"]["holdout"]["position"] == 0.3


async def test_code_that_shorts_under_a_long_strategy_never_reaches_him_and_stops(wired, model, hook):
    await wired.client.request("portfolio_limits", HIS)
    codes(model, -1)
    flow = await wired.quant()
    assert (flow.escalation.cause, flow.approvals) == ("revisions", [])
    assert all(part in flow.escalation.reason for part in ("放空達 100%", "超過上限 30%", "超過上限 15%"))

    await wired.client.resume(flow.id)
    flow = await wired.wait(flow)
    assert (flow.escalation.cause, flow.approvals, hook.received) == ("revisions", [], [])
    assert reviews_of_backtests(model) == []


async def test_a_limit_set_during_the_research_or_the_wait_holds(wired, model, hook):
    codes(model, 1, 0.5)
    model.script("data_analyst", held := Held(usual))
    flow = await wired.start_quant()
    await held.reached.wait()
    await wired.client.request("portfolio_limits", {"max_position": "0.5"})
    held.release()
    flow = await wired.wait(flow)
    [approval] = flow.approvals
    assert flow.packet.sections["backtest"]["figures"]["sizes"]["largest_long"] == 0.5

    assert (await wired.client.request("portfolio_limits", {"no_shorts": True}))["withdrawn"] == []
    assert (await wired.client.request("portfolio_limits", HIS))["withdrawn"] == [flow.title]
    with pytest.raises(Conflict):
        await wired.client.approve(approval.id)
    assert "50%，超過上限 30%" in (await wired.wait(flow)).reason and hook.received == []


async def test_a_short_in_the_held_out_part_alone_is_not_sent_and_no_model_hears_of_it(wired, model, hook):
    await wired.client.request("portfolio_limits", HIS)
    codes(model, "-0.237 if bar['time'] > '2020-08' else 0.1")
    flow = await wired.approve(await wired.quant())
    [approval] = flow.approvals
    assert (approval.action, hook.received) == ("refused", []) and "23.7%" in approval.detail
    model.script("secretary", call("flow_status", flow=flow.id))
    await wired.client.send("secretary", "And?", flow=flow.id)
    assert "23.7%" not in sent(model.requests)


async def test_a_holding_is_advised_on_and_its_price_reaches_nobody_who_backtests(office, model):
    day = {"day": date(2024, 6, 3)}
    entries = [
        {"kind": "balance", "id": "c", "amount": "1000000", **day},
        {"kind": "opening", "id": "h", "symbol": "2330.TW", "shares": "1000", "cost": "213700", **day},
    ]
    await office.client.request("portfolio_book", {"entries": entries})
    async with office.servers.connect("ceo") as link:
        await store_quotes(link.log, {"2330.TW": Quote("2330.TW", D("251.37"), datetime.now(UTC), "test")})
    await office.client.request("portfolio_limits", {"max_position": "0.2"})
    advice = [submit(if_held={"action": action, "reason": "Why."}) for action in ("add", "reduce")]
    model.script("quant_strategist", usual, submit(), *advice)
    model.script("finance_researcher", submit(summary="最新收盤 169.85。"))
    codes(model, 0.15)
    sections = (await office.quant()).packet.sections

    assert "already past his limit" in sent(model.by("quant_strategist"))
    assert sections["strategy"]["if_held"]["action"] == "reduce"
    assert '"average_cost":213.7' in model.by("quant_strategist")[1].brief
    assert "disputed" not in sections["briefing"]  # by the holding's price
    [row] = sections["briefing"]["holdings"]["positions"]
    weight = 251_370 / 1_251_370
    assert (row["valued_at"], row["weight"]) == (251.37, pytest.approx(weight, abs=1e-6))
    assert sections["holdout"]["portfolio"]["position"] == pytest.approx([weight, weight + 0.15], abs=1e-6)
    testers = [*model.by("quant_engineer"), *model.by("data_analyst")]
    assert spellings([251.37, 213.7, row["weight"], row["unrealised"]], sent(testers)) == set()

    since = len(model.requests)
    sections = (await office.quant(as_of="2020-08-28")).packet.sections
    assert not any("his_holdings" in each.brief for each in model.requests[since:])
    assert "holdings" not in sections["briefing"] and "portfolio" not in sections["holdout"]


async def test_a_holding_counts_as_the_watchlist_does(office, model):
    async def unmet():
        supplies = Supplies(office.company, office.company.config.profile, [], link.log)
        return not await office.company.teams.find(Need, "watchlist").is_met(supplies)

    async with office.servers.connect("ceo") as link:
        assert await unmet()
        entry = {"kind": "opening", "id": "h", "symbol": "2317.TW", "shares": "1", "cost": "100"}
        await office.client.request("portfolio_book", {"entries": [entry | {"day": "2024-06-03"}]})
        assert not await unmet()
    model.script("finance_researcher", call("price_watchlist"))
    flow = await office.spawn("finance_researcher")
    [found] = model.by("finance_researcher")[-1].results
    assert "2317.TW" in [each["symbol"] for each in [*found["prices"], *found["missing"]]]
    assert [row["symbol"] for row in flow.result.content["holdings"]["positions"]] == ["2317.TW"]


async def test_a_misspelt_or_impossible_limit_changes_nothing(office):
    for wrong in [{"max_postion": "0.3"}, {"max_position": "30", "no_shorts": True}]:
        with pytest.raises(BadInput):
            await office.client.request("portfolio_limits", wrong)
    async with office.servers.connect("ceo") as link:
        assert not (await read_portfolio(link.log)).limits.are_set


async def test_the_commands_set_limits_and_try_an_order_with_no_quote(office, kingclaw):
    await kingclaw.text("portfolio", "cash", "1000000")
    await kingclaw.text(
        "portfolio", "limits", "--max-position", "0.3", "--max-drawdown", "15%", "--no-shorts"
    )
    limits = await kingclaw.json("portfolio", "limits", "--risk-per-trade", "1%", "--max-drawdown", "none")
    assert [*limits.values()] == [0.3, 0.01, None, None, True]

    buy = "portfolio", "check", "buy", "2330"
    assert await kingclaw.json(*buy, "500", "600", "--stop", "580") == {"allowed": True, "breaches": []}
    found = await kingclaw.json(*buy, "501", "600", "--stop", "580")
    assert [each["rule"] for each in found["breaches"]] == ["max_position", "risk_per_trade"]
    ran = await kingclaw(*buy, "-5", "600")
    assert ran.code and "Traceback" not in ran.err
