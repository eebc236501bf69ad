"""Figures that failed their check, as Discord shows them."""

import pytest

from kingclaw.lib.figures.facts import Fact
from tests.support.model import say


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
