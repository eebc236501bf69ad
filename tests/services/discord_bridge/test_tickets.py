"""A strategy's way from paper to a fill and a halt, as the chairman sees it."""

from datetime import date, timedelta

import pytest

from kingclaw.errors import BadInput
from tests.support.model import call, say
from tests.support.trading import Trading, steady_rows

pytestmark = pytest.mark.slow

CODE = 'def on_bar(bar): return {"position": 1, "stop": bar["close"] * 0.95, "target": bar["close"] * 1.2}'
MONDAY = date(2024, 3, 4)
TUESDAY, WEDNESDAY, THURSDAY = (MONDAY + timedelta(n) for n in (1, 2, 3))


async def test_from_paper_to_a_fill_and_a_halt(desk, fake, model, sources, monkeypatch):
    office, him = desk.office, fake.chairman
    rows = steady_rows(MONDAY, [600, 606, 620])
    trading = Trading(office, model, sources, monkeypatch, rows, MONDAY)
    sources.set_facts(MONDAY).ex_dates = [("2330", WEDNESDAY, "息", "3")]
    await trading.start()
    await trading.deposit(3_000_000)
    strategy = await trading.approve_strategy(CODE)
    await office.client.run(
        "paper", params={"symbol": "2330.TW", "strategy": strategy, "since": str(TUESDAY)}
    )
    [post] = await fake.until(lambda: [each for each in fake.posts() if "用 750,000 上實盤" in each.buttons])

    model.script("ceo", call("propose_live", symbol="2330", amount=700_000), say("請確認。"))
    await him.say("dashboard", "台積電那個策略我想拿七十萬真的做")
    asked = await desk.post("dashboard", "700,000 TWD 上實盤嗎")
    assert not (await trading.portfolio()).live.strategies
    calls = len(model.requests)
    await him.click(asked, "好，照這樣")

    card = await desk.post("approvals", "T1 買進 2330.TW 1 張 142 股")
    for line in ("買進 2330 台積電", "1 張，限價 612", "142 股，限價 612", "570", "720", "0.0% → 23.0%"):
        assert line in card.text
    await him.click(card, "批准")
    await trading.until(lambda state: state.live.tickets["T1"].status == "released")
    await him.say("dashboard", "T1 成交 1 600")
    await desk.post("dashboard", "是張還是股")
    await him.say("dashboard", "T1 成交 1張 600")
    await desk.post("dashboard", "還有 142 股未回報")

    await trading.close(TUESDAY)
    await desk.post(None, "停損 570 → 572")  # of 606, less the dividend
    assert (await trading.portfolio()).holdings["2330.TW"].stop == 572
    await trading.tick(TUESDAY, "15:30")
    await him.click(await desk.post(None, "剩下的 142 股成交了嗎"), "其餘沒成交")
    catching_up = await desk.post("approvals", "T2 買進")
    assert "除息 3 元" in catching_up.text and "補單" in catching_up.text

    with pytest.raises(BadInput, match="停止實盤"):
        await trading.remove_job(f"paper_{strategy}")
    await him.say("dashboard", "實盤")
    await desk.post("dashboard", "只成交 1 張")
    await him.say("dashboard", "停止實盤")
    halted = await desk.post("dashboard", "已停止實盤")
    assert "已撤回 T2" in halted.text and "仍持有 1 張" in halted.text
    await fake.until(lambda: "批准" not in fake.all_messages[catching_up.id].buttons)
    assert len(model.requests) == calls

    await desk.settle()
    again = await (await him.click(post, "用 300,000 上實盤")).answer()
    assert "1 張會由這個策略接手" in again.text
