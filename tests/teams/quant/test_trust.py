"""Invented prices, fitting to the past and wrong instruments are impossible, or visible."""

import json
from datetime import UTC, datetime

import msgspec
import pytest
from structlog.testing import capture_logs

from kingclaw.errors import BadInput
from kingclaw.present.documents import packet_document
from kingclaw.present.plain import plain_text
from kingclaw.teams.quant.market.backtest import Result
from kingclaw.teams.quant.market.deflation import deflated_sharpe
from kingclaw.teams.quant.market.instruments import resolve
from proto.plan import ATTACHED
from tests.support.markets import daily_csv
from tests.support.model import HOLD, call, say, submit, usual

STRUCTURE = "market_structure_researcher"


def shown(flow, office):
    return plain_text(
        packet_document(flow.packet, office.company, office.company.today, whole=True), office.company.words
    )


async def test_a_support_that_is_not_in_the_data_goes_back_to_its_author(office, model):
    def cite(price):
        return submit(supports=[{"price": price, "basis": "A low."}])

    def real(request):
        return cite(round(request.results[0]["supports"][0]["price"], 2))

    model.script(STRUCTURE, call("price_levels"), cite(123.45), cite(123.45), real)
    flow = await office.quant()

    levels, *refusals = model.by(STRUCTURE)[-1].results
    assert [("123.45" in refusal["error"]) for refusal in refusals] == [True, True]
    [task] = [task.id for task in flow.tasks if task.role == STRUCTURE and task.kind == "spawn"]
    [source] = (await office.client.task(task)).output.content["sources"].values()
    assert (source["tool"], source["task"], source["value"]) == (
        "price_levels",
        task,
        levels["supports"][0]["price"],
    )
    assert "123.45" not in json.dumps([request.brief for request in model.requests])


async def test_a_figure_in_prose_that_nothing_supports_is_marked_in_the_packet(office, model):
    def honest(request):
        figures = json.loads(request.brief.split('type="backtest">\n')[1].split("\n")[0])["figures"]
        return say(f"回撤 {figures['max_drawdown']:.1%}，年化 87.6%。")

    invented = submit(summary="支撐在 777.7，很穩。")
    model.script("bullish_researcher", invented, invented)
    model.script("secretary", honest, honest)
    flow = await office.quant()

    assert "777.7" in model.by("bullish_researcher")[1].results[0]["error"]
    assert "not 87.6%, but" in model.by("secretary")[1].messages[-1]["content"]
    assert flow.packet.sections["summary"]["unsupported"] == ["87.6%"]
    warning = next(line for line in shown(flow, office).splitlines() if line.startswith("⚠"))
    assert "不符" in warning and "87.6%" in warning and "777.7" in warning


@pytest.mark.parametrize(
    ("prose", "unsupported"),
    [
        ("收盤１,０７５，跌 3.2%，成交量 12.3 億", []),
        ("2330.TW on 2024-06-28 13:30, and 6/27, in 2023, over its 200-day and 240 日 averages", []),
        ("Revenue grew 39.6%, says the news", []),
        ("support at 1,080, 壓力約 25", ["1,080", "25"]),
        ("It fell 3.3% on a volume of 12.4億", ["3.3%", "12.4億"]),
    ],
)
async def test_figures_are_matched_at_the_precision_that_they_are_written_with(
    office, model, prose, unsupported
):
    bars = "2024-06-27,1110,1115,1105,1110.686,900\n2024-06-28,1090,1099,1070,1074.999878,1234000000"
    files = {
        "data": await office.client.upload("p.csv", f"Date,Open,High,Low,Close,Volume\n{bars}".encode()),
        f"{ATTACHED}1": await office.client.upload("news.txt", "營收年增 39.6%".encode()),
    }
    looks = call("price_stats"), call("price_bars", count=1), call("read_file", name="news.txt")
    model.script("finance_researcher", *looks)
    model.always("finance_researcher", submit(summary=prose))
    flow = await office.spawn("finance_researcher", params={"symbol": "2330.TW"}, files=files)
    assert flow.result.content.get("unsupported", []) == unsupported


async def test_the_held_out_score_is_in_the_packet_and_reaches_no_model_or_memory(idle_office, model):
    office = idle_office
    await office.start("memory", "ceo", "agents")
    flow = await office.quant()
    tested, held_out = (
        flow.packet.sections["backtest"]["figures"],
        flow.packet.sections["holdout"]["held_out"],
    )
    assert tested["last"] < held_out["first"] and held_out["last"] == flow.packet.sections["prices"]["last"]
    assert tested["bars"] + held_out["bars"] == 300

    await office.client.send("quant_strategist", "How did it do?", flow=flow.id)
    model.script("secretary", call("flow_status", flow=flow.id))
    await office.client.send("secretary", "And?")
    await office.client.revise(flow.approvals[0].id, "Try again.")
    await office.client.approve((await office.wait(flow)).approvals[1].id)
    await office.until("memory.written", lambda event: "批准了" in event.body.text)
    seen = json.dumps(
        [[r.messages for r in model.requests], [e.text for e in await office.bodies("memory.written")]]
    )
    assert str(tested["total_return"]) in seen
    assert str(held_out["total_return"]) not in seen and "deflated_sharpe" not in seen


async def test_a_crash_on_a_held_out_bar_tells_its_cause_to_the_operator_alone(office, model):
    tell = "seen = []\ndef on_bar(bar):\n    seen.append(bar)\n    if len(seen) == 300:\n"
    tell += "        raise ValueError('it ' + 'closed at ' + str(bar['close']))\n    return 1\n"
    model.script("quant_engineer", call("backtest", code=tell), usual)
    with capture_logs() as logs:
        flow = await office.quant()
    assert (flow.escalation.step, flow.escalation.cause) == ("holdout", "failed")
    [cause] = [line["error"] for line in logs if line["event"] == "holdout_failed"]
    assert "it closed at" in cause and "line 5" in cause

    model.script("secretary", call("flow_status", flow=flow.id))
    await office.client.send("secretary", "And?")
    seen = json.dumps([request.messages for request in model.requests])
    assert "breaks on the held-out prices" in seen
    assert "it closed at" not in seen and "on the bar of" not in seen


async def test_every_distinct_strategy_on_a_symbol_is_counted_across_flows(office, model):
    alone = (await office.quant()).packet.sections["holdout"]
    tries = [f"# the same\n{HOLD}", "def on_bar(bar):\n    return -1\n", "def on_bar(bar):\n    return 0.5\n"]
    model.script("quant_engineer", *(call("backtest", code=code) for code in tries), usual)
    searched = await office.quant()
    other = (await office.quant(symbol="AAPL")).packet.sections["holdout"]

    score = searched.packet.sections["holdout"]
    assert (alone["trials"], score["trials"], other["trials"]) == (1, 3, 1)
    assert score["deflated_sharpe"] < alone["deflated_sharpe"]
    assert "累計試過 3 種策略" in shown(searched, office)


async def test_prices_are_fetched_once_by_symbol_before_any_model_and_kept_with_the_flow(
    office, model, sources
):
    content = daily_csv(resolve("2330.TW").last_closed_day(datetime.now(UTC)))
    sources.set_bars("2330.TW", content, "Taiwan Semiconductor")
    model.script("finance_researcher", lambda _: sources.fail("yahoo") or submit())
    flow = await office.wait(await office.client.run("quant", params={"symbol": "twse:2330"}))

    assert (flow.status, flow.params["symbol"]) == ("awaiting_approval", "2330.TW")
    assert len(sources.to("yahoo")) == 1
    assert all("Taiwan Semiconductor" in request.brief for request in model.requests)
    assert "Taiwan Semiconductor（已還原" in shown(flow, office)
    again = await office.wait(await office.client.run("quant", params=flow.params, files=flow.files))
    assert again.packet.sections["backtest"]["figures"] == flow.packet.sections["backtest"]["figures"]


async def test_a_ticker_that_could_be_two_instruments_starts_nothing(office):
    with pytest.raises(BadInput, match="coin or a US ticker"):
        await office.client.run("quant", params={"symbol": "BTC"})
    assert await office.client.flows() == []


async def test_a_coin_cannot_be_sold_short(office, model):
    model.script(
        "quant_engineer",
        call("backtest", code="def on_bar(bar):\n    return -1\n"),
        call("give_up", reason="x"),
    )
    await office.spawn("quant_engineer", params={"symbol": "BTC-USD"}, files=await office.prices())
    assert "short" in model.by("quant_engineer")[-1].results[0]["error"]


async def test_whoever_can_backtest_is_given_no_held_out_bar(office, model):
    model.script("quant_engineer", call("price_bars", count=1), call("backtest", code=HOLD), submit(run=1))
    model.script("data_analyst", call("sql_query", query="SELECT count(*) FROM prices"), usual)
    model.script("bullish_researcher", call("price_bars", count=1), usual)
    sections = (await office.quant()).packet.sections
    tested = sections["backtest"]["figures"]

    def first_cell(role):
        return model.by(role)[1].results[0]["rows"][0][0]

    assert (first_cell("quant_engineer"), first_cell("data_analyst")) == (tested["last"], tested["bars"])
    assert first_cell("bullish_researcher") == sections["prices"]["last"] > tested["last"]


async def test_a_trial_on_a_few_bars_is_counted_without_its_noise(office, model):
    alone = (await office.quant()).packet.sections["holdout"]
    crash = "".join(
        f"2020-03-{n:02},{200 - n * 5},{200 - n * 5},{190 - n * 5},{195 - n * 5},1\n" for n in range(2, 12)
    )
    short = await office.client.upload("short.csv", f"Date,Open,High,Low,Close,Volume\n{crash}".encode())
    model.script("quant_engineer", call("backtest", code="def on_bar(bar):\n    return 0.3\n"), usual)
    await office.spawn("quant_engineer", params={"symbol": "2330.TW"}, files={"data": short})
    sections = (await office.quant()).packet.sections

    tested = msgspec.convert(sections["backtest"]["figures"], Result)
    [wild] = [trial.sharpe for trial in await office.bodies("task.strategy_tried") if trial.bars == 10]
    tamed = deflated_sharpe(tested, [tested.sharpe, wild * (10 / tested.bars) ** 0.5])
    assert sections["holdout"]["trials"] == 2
    assert sections["holdout"]["deflated_sharpe"] == pytest.approx(tamed, abs=1e-6)
    assert deflated_sharpe(tested, [tested.sharpe, wild]) <= tamed < alone["deflated_sharpe"]


async def test_a_few_hours_of_a_coin_are_not_called_a_year_or_adjusted(office):
    rows = "".join(f"2021-01-01T{hour:02}:00:00Z,10,12,9,11,1\n" for hour in range(24))
    file = await office.client.upload("coin.csv", f"Date,Open,High,Low,Close,Volume\n{rows}".encode())
    flow = await office.client.run("quant", params={"symbol": "BTC-USDT"}, files={"data": file})
    text = shown(await office.wait(flow), office)
    assert "期間高低：9 – 12" in text and "11（2021-01-01 23:00 UTC）" in text and "股利" not in text


async def test_the_engineer_cannot_read_the_price_file_whole(office, model):
    model.script("quant_engineer", call("read_file", name="prices.csv"), call("give_up", reason="x"))
    files = await office.prices() | {f"{ATTACHED}1": await office.client.upload("notes.txt", b"Notes.")}
    await office.wait(await office.client.run("quant", params={"symbol": "2330.TW"}, files=files))
    assert "held-out" in model.by("quant_engineer")[1].results[0]["error"]


async def test_the_prices_and_the_backtest_count_a_year_alike(office):
    sections = (await office.quant(symbol="2330.TW")).packet.sections
    assert sections["prices"]["bars_per_year"] == sections["backtest"]["figures"]["bars_per_year"] == 245
