"""What is held out stays unseen: no guess is confirmed, and no brief, note or error tells of it."""

import json
from datetime import UTC, date, datetime, timedelta

import pytest
from structlog.testing import capture_logs

from kingclaw.lib.web.throttle import Throttle
from kingclaw.teams.quant.market.instruments import resolve
from tests.support.canary import canaries, research, sent, spellings
from tests.support.markets import Hurried, daily_csv
from tests.support.model import call, say, submit, usual

pytestmark = pytest.mark.slow

TESTERS = ("quant_engineer", "data_analyst")


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(Throttle, "wait_turn", Hurried().wait_turn)


def guesses(flow):
    """The right return and Sharpe ratio, a near miss, and a wild one."""
    total, sharpe, _ = canaries(flow)
    return [(f"{-total + off / 10:.1%}", f"{-sharpe + off:.2f}") for off in (0, 0.04, 1.57)]


def prose(total, sharpe):
    return f"樣本外報酬 -{total}。The held-out Sharpe is -{sharpe}, and the held-out return -{total}."


def treatment(model, since, role, stored, guess):
    """What the role was told after its brief, and what was stored, with the guess itself blanked."""
    last = [request for request in model.requests[since:] if request.role == role][-1]
    told = [m.get("output") or m.get("content") for m in last.messages[1:]]
    text = json.dumps([told, stored], ensure_ascii=False)
    assert guess[0] in text
    return text.replace(guess[0], "RETURN").replace(guess[1], "SHARPE")


@pytest.mark.parametrize("role", ["ceo", "reviewer", "data_analyst"])
async def test_a_right_guess_in_an_answer_is_treated_as_a_wrong_one(office, model, role):
    flow, treatments = await research(office, model), set()
    for guess in (tried := guesses(flow)):
        since = len(model.requests)
        model.script(
            role, call("calculate", figures=[{"name": "樣本外夏普", "expression": f"-{guess[1]} * 1"}])
        )
        model.always(role, say(prose(*guess)))
        await office.client.send(role, "How did it do on the held-out part?", flow=flow.id)
        stored = (await office.bodies("task.completed"))[-1].output
        assert len(stored["unsupported"]) == 2
        treatments.add(treatment(model, since, role, stored, guess))
    assert len(treatments) == 1
    assert spellings(canaries(flow), sent(model.requests)) == {tried[0][0].rstrip("%"), tried[0][1]}


async def test_a_right_guess_in_work_that_was_sent_back_is_treated_as_a_wrong_one(office, model):
    flow, treatments = await research(office, model), set()
    for guess in (tried := guesses(flow))[::-1]:
        since = len(model.requests)
        model.always("data_analyst", submit(findings=[prose(*guess)]))
        await office.client.revise(flow.pending[0].id, "Again.")
        flow = await office.wait(flow)
        stored = flow.packet.sections["analysis"]
        assert len(stored["unsupported"]) == 2
        treatments.add(treatment(model, since, "data_analyst", stored, guess))
    assert len(treatments) == 1
    assert spellings(canaries(flow), sent(model.requests)) == {tried[0][0].rstrip("%"), tried[0][1]}


async def test_whoever_can_backtest_gets_no_figure_of_the_prices_step(office, model):
    close = "{=work.prices.last_close}"
    model.script(
        "data_analyst",
        call("calculate", figures=[{"name": "close", "expression": f"{close} * 1"}]),
        submit(summary=close),
        submit(summary="收盤價 70.2，RSI 37.7。"),
    )
    model.script("bullish_researcher", submit(summary="收盤價 70.2。"))
    flow = await research(office, model)
    for role in TESTERS:
        await office.client.send(role, "What do you make of it?", flow=flow.id)

    stats = flow.packet.sections["prices"]
    secrets = [stats["last_close"], stats["returns"]["1_month"], stats["rsi_14"]]
    assert spellings(secrets, json.dumps(model.by("bullish_researcher")[1].results))  # it is corrected
    assert all(spellings([secret], model.by("bullish_researcher")[0].brief) for secret in secrets)
    for role in TESTERS:
        assert all('"name":"prices.csv"' in request.brief for request in model.by(role))
        assert spellings(secrets, sent(model.by(role))) == set()
        assert stats["last"] not in sent(model.by(role))


async def test_a_sources_note_is_cut_with_its_day_for_every_symbol(office, model, sources):
    def spoil(body):
        result = body["chart"]["result"][0]
        for name in ("open", "high", "low", "close"):
            result["indicators"]["quote"][0][name][-1] = 97.531
        result["indicators"]["adjclose"][0]["adjclose"][-1] = 97.531

    day, symbols = date(2024, 6, 14), ("2330.TW", "2317.TW")
    sources.edit["yahoo"] = spoil
    for symbol in symbols:
        sources.set_bars(symbol, daily_csv(day))
    for role in ("data_analyst", "bullish_researcher"):
        model.script(role, *(call("price_stats", symbol=symbol) for symbol in symbols), usual)
    flow = await office.wait(
        await office.client.run("quant", params={"symbol": "2330.TW", "as_of": str(day)})
    )

    for stats in model.by("bullish_researcher")[2].results:
        assert [(c["kind"], c["values"]["was"]) for c in stats["checks"] if "values" in c] == [
            ("close_corrected", 97.531)
        ]
    assert [stats["symbol"] for stats in model.by("data_analyst")[2].results] == [*symbols]

    model.script("finance_researcher", call("price_stats"), usual)
    earlier = {"symbol": "2330.TW", "as_of": str(day - timedelta(1))}
    await office.spawn("finance_researcher", params=earlier, files=flow.files)
    [stats] = (last := model.by("finance_researcher")[-1]).results
    assert stats["last"] == earlier["as_of"]
    seen = sent([last, *(request for role in TESTERS for request in model.by(role))])
    assert "close_corrected" not in seen and "97.531" not in seen


async def test_a_crash_on_paper_tells_its_cause_to_the_operator_alone(office, model, sources):
    today = resolve("BTC-USDT").last_closed_day(datetime.now(UTC))
    sources.set_bars("BTC-USDT", daily_csv(today - timedelta(1), weekends=True))
    tell = f"def on_bar(bar):\n    if bar['time'] >= '{today}':\n"
    tell += "        raise ValueError('it ' + 'scored well')\n    return 1\n"
    model.script("quant_engineer", call("backtest", code=tell), usual)
    flow = await office.wait(await office.client.run("quant", params={"symbol": "BTC-USDT"}))
    await office.approve(flow)

    sources.set_bars("BTC-USDT", daily_csv(today, weekends=True))
    params = {"symbol": "BTC-USDT", "strategy": flow.id, "since": str(today)}
    with capture_logs() as logs:
        paper = await office.wait(await office.client.run("paper", params=params))
    [cause] = [line["error"] for line in logs if line["event"] == "paper_failed"]
    model.script("secretary", call("flow_status", flow=paper.id))
    await office.client.send("secretary", "And?", flow=paper.id)
    assert "it scored well" in cause and "it scored well" not in sent(model.requests)
    assert "breaks on the latest prices" in model.by("secretary")[-1].results[0]["state"]
