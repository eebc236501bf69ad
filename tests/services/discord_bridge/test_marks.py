"""Figures that failed their check, as Discord shows them."""

import pytest

from kingclaw.lib.figures.facts import Fact
from tests.support.model import call, say, submit, usual, verdict


@pytest.mark.parametrize(
    ("language", "claim", "disputed", "unchecked"),
    [
        ("zh-TW", "策略的最大回撤 87.6%。另有 4,321 人看好。", "應為 ", "未能查核的數字：4,321\n"),
        ("en", "Its maximum drawdown was 87.6%. Some 4,321 fans agree.", "should be ", "figures: 4,321\n"),
    ],
    ids=["zh-TW", "en"],
)
async def test_a_card_marks_both_kinds_once(bare_desk, model, language, claim, disputed, unchecked):
    office = bare_desk.office
    office.configure(f'language = "{language}"')
    await office.start()
    await bare_desk.set_up()
    await bare_desk.start()
    model.always("secretary", say(claim))
    flow = await office.quant()
    card = await bare_desk.post("approvals")

    right = Fact(flow.packet.sections["backtest"]["figures"]["max_drawdown"], "", "", unit="percent").shown
    for text in (card.text, card.files[f"{flow.id}-a1.txt"].decode()):
        assert (text.count(disputed + right), text.count(unchecked)) == (1, 1)
    assert len(card.text) <= 1200


async def test_the_ceos_reply_is_marked_in_discord(desk, fake, model):
    model.always("ceo", say("上個月營收 4,321 萬。"))
    await fake.chairman.say("dashboard", "生意如何")
    reply = await desk.post("dashboard", "上個月營收")
    assert reply.content.endswith("上個月營收 4,321 萬。\n（未能查核的數字：4,321 萬）")


async def test_a_reviews_figures_are_marked_wherever_it_is_quoted(desk, model):
    revise = submit(
        verdict="revise", role="quant_strategist", findings=["有 4,321 人反對。"], summary="共 7,654 人。"
    )
    wrong = submit(summary="通過。策略的最大回撤 87.6%，收盤 {=work.prices.last_close}。")
    model.script("reviewer", revise, submit(summary="通過。有 5,432 人贊成。"), usual, wrong, wrong)
    flow = await desk.office.quant()
    card = await desk.post("approvals")

    assert "（未能查核的數字：4,321）" in (await desk.post(None, "4,321 人反對")).text
    passed = await desk.post(None, "審查通過：有 5,432 人贊成。")
    assert "未能查核的數字：5,432\n" in passed.text
    assert "「策略的最大回撤 87.6%」應為 " in card.text and "未能查核的數字：5,432\n" in card.text
    attached = card.files[f"{flow.id}-a1.txt"].decode()
    assert "總審查：通過。策略的" in attached and "· last_close" in attached


async def test_a_block_is_marked(desk, model):
    model.script("reviewer", verdict("block", None, "有 4,321 人反對。"))
    await desk.office.quant()
    assert "（未能查核的數字：4,321）" in (await desk.post("approvals", "人反對")).text


async def test_minutes_mark_a_dispute_and_attach_their_sources(desk, model):
    view = say("RSI 是 1.23，ATR {=price_stats.atr_14}。")
    model.script("bearish_researcher", call("price_stats"), view, view)
    await desk.office.client.discuss(["quant"], "還能買嗎", files=await desk.office.prices())
    minutes = await desk.post("meeting-logs", "討論：")
    attached = next(iter(minutes.files.values())).decode()
    assert "「RSI 是 1.23」應為 " in minutes.text and "未能查核" not in minutes.text
    assert "· atr_14" in attached.partition("■ 數字的來源")[2]


async def test_a_reports_attachment_has_its_sources(desk, model):
    model.script(
        "bearish_researcher",
        call("price_stats"),
        submit(summary="ATR {=price_stats.atr_14}。" + "很長。" * 500),
    )
    await desk.office.spawn("bearish_researcher", files=await desk.office.prices())
    post = await desk.post(None, "完整內容在附件")
    assert "· atr_14" in next(iter(post.files.values())).decode() and "atr_14" not in post.text
