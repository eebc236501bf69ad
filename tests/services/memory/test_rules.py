"""The chairman's corrections, and the decisions that code records."""

import pytest

from kingclaw.channels.chat.actions import Heard
from kingclaw.channels.chat.lasting_notes import sounds_lasting
from kingclaw.channels.chat.perform import perform
from kingclaw.channels.chat.proposals import proposals_of
from kingclaw.cli.memory_folder import edits
from kingclaw.errors import BadInput
from kingclaw.views.company import read_profile
from proto.plan import Origin
from services.memory.likeness import ALIKE, likeness
from tests.support.model import Held, call, say

MOTHERS = "客人主要是 50 歲以上的媽媽"


@pytest.fixture
def proposed(office, model, chairman):
    async def proposed(*calls, role="ceo", said="以後都照這個"):
        model.script(role, *calls)
        turn = await chairman.asks(said if role == "ceo" else f"{role}, {said}")
        [shown] = await proposals_of(turn.id, office.log, office.company)
        return shown

    return proposed


async def press(office, shown, button=0):
    heard = Heard(Origin("test"), "press", by="discord:1")
    return (await perform(shown.choices[button].action, heard, office.link, office.company)).text


async def brief_of(office, model, role):
    await office.client.send(role, "Hello.")
    return model.by(role)[-1].brief


def test_which_notes_sound_like_a_rule():
    lasting = "以後不要用驚嘆號|標題太長，以後短一點|價格一律含稅|不要再提競品"
    lasting += "|圖片以後都用暖色|Never say cheap|always name a price"
    lasting += "|記住，價格要寫含稅|這種說法以後禁用|下回記得附圖|所有文案都要加地址|每篇都要放電話"
    lasting += "|我們家從來不說便宜|接下來都用這個格式"
    once = "標題短一點|三點以後再發|改完以後都給我看|這個以後再說|圖換掉，文案不要再改了"
    once += "|never mind the title|改成「永遠的好味道」"
    assert [note for note in f"{lasting}|{once}".split("|") if sounds_lasting(note)] == lasting.split("|")


def test_which_entries_speak_of_the_same_thing():
    for rule, entry, alike in [
        (MOTHERS, "主要客群是 25–35 歲上班族女性（2026-03-01，問卷）", True),
        (MOTHERS, "客人喜歡無糖", False),
        (MOTHERS, "主要競爭對手是巷口那家", False),
        ("以後不要用表情符號", "不要用驚嘆號", False),
        ("Our customers are mostly mothers over 50", "Customers are mostly students", True),
        ("Never use emoji", "Never use exclamation marks", False),
    ]:
        assert (likeness([rule], entry) >= ALIKE) == alike, entry


async def test_a_rule_replaces_his_older_one_and_what_his_profile_says(office, model, memory, proposed):
    office.configure('[profile]\nbusiness = "茶行，客人主要是學生"')
    await office.restart()
    [old] = await memory.add("ceo", "寫給年輕人看")
    [hidden] = await memory.add("copywriter", "秘方", author="copywriter")
    rule = {"rule": MOTHERS, "roles": ["文案"], "replaces": [old]}
    shown = await proposed(
        call("propose_rule", **rule),
        call("propose_rule", **rule | {"replaces": [hidden]}),
        call("propose_rule", **rule, profile=[{"entry": "business", "text": "茶行"}]),
    )
    doubt, refusal = (result["error"] for result in model.requests[-1].results)
    assert "business" in doubt and hidden in refusal and "秘方" not in refusal
    assert (
        shown.private
        and "寫給年輕人看" in shown.text
        and "原本：茶行，客人主要是學生\n改成：茶行" in shown.text
    )
    assert await memory.texts("ceo") == ["寫給年輕人看"]

    assert "記下了" in await press(office, shown) and "不會再做一次" in await press(office, shown)
    assert await memory.texts("ceo") == [MOTHERS] and len(await office.events("profile.saved")) == 1
    assert (await read_profile(office.log, office.company)).saved.business == "茶行"
    brief = await brief_of(office, model, "copywriter")
    assert MOTHERS in brief and "學生" not in brief and "年輕人" not in brief
    assert MOTHERS not in await brief_of(office, model, "engineer")


async def test_he_can_keep_what_code_guessed_and_what_changed_meanwhile_stays(office, memory, proposed):
    await memory.add("creative", "客人主要在週末來", author="creative")
    [own] = await memory.add("copywriter", "寫給學生", author="copywriter")
    shown = await proposed(call("propose_rule", rule=MOTHERS, roles=["*"], replaces=[own]), role="copywriter")
    await memory.uses("copywriter", "memory_correct", id=own, text="句子要短")
    assert "客人主要在週末來" in shown.text and "有 1 條" in await press(office, shown, 1)
    assert [await memory.texts(role) for role in ("ceo", "creative", "copywriter")] == [
        [MOTHERS],
        ["客人主要在週末來"],
        ["句子要短"],
    ]


async def test_the_reviewer_has_the_rules_of_the_role_that_it_reviews(office, model, proposed):
    for role, rule in [("quant_strategist", "不做槓桿"), ("copywriter", "不用驚嘆號")]:
        await press(office, await proposed(call("propose_rule", rule=rule, roles=[role])))
    await office.quant()
    briefs = [request.brief for request in model.by("reviewer")]
    assert any("不做槓桿" in brief for brief in briefs) and not any("驚嘆號" in brief for brief in briefs)


async def test_a_rule_that_he_changes_back_is_his_latest_word(office, model, memory, chairman):
    for said in (
        "文案，記住 標題用問句",
        "記住 標題用直述句",
        "文案，記住 標題用問句",
        "文案，記住 標題用問句",
    ):
        await chairman.says(said)
    brief = await brief_of(office, model, "copywriter")
    assert brief.index("the later holds") < brief.index("標題用直述句") < brief.index("標題用問句")
    assert len(await office.events("memory.corrected")) == 1


async def test_a_stop_is_remembered_as_whose_it_was_and_crowds_out_no_rule(
    office, model, memory, chairman, proposed
):
    office.configure(memory_characters=600)
    await office.restart()
    await memory.add("ceo", "不做槓桿")
    await memory.add("ceo", "他週一不看訊息", author="secretary")
    model.always("engineer", Held())
    flows = [await office.client.spawn("engineer", f"工作{n}") for n in range(6)]
    model.script("ceo", call("flow_cancel", flow=flows[0].id, reason="重複了"))
    await chairman.asks("那個算了吧，重複了")
    model.script("ceo", call("flow_cancel", flow=flows[1].id, reason="太貴"))
    turn = await chairman.asks("你覺得呢", quote="一則貼文")
    await press(office, *await proposals_of(turn.id, office.log, office.company))
    for flow in flows[2:]:
        await office.client.cancel(flow.id, reason="不急")

    by_ceo, accepted, his, *_ = [text.partition(" ")[2] for text in (await memory.texts("ceo"))[2:]]
    assert by_ceo == "執行長停止了「工作0」。\n執行長的理由：重複了"
    assert accepted == "董事長停止了「工作1」。\n執行長的理由：太貴"
    assert his == "董事長停止了「工作2」。\n他說：不急"
    assert (await memory.search("copywriter", "太貴"))[0].flow == flows[1].id
    model.script("ceo", say("好"))
    brief = await brief_of(office, model, "ceo")
    assert "不做槓桿" in brief and "他週一不看訊息" in brief and f"flow {flows[5].id}, by secretary" in brief
    assert await office.events("memory.overflowed") == []


async def test_a_rule_keeps_its_roles_through_files(office, model, proposed, kingclaw, tmp_path):
    await press(office, await proposed(call("propose_rule", rule=MOTHERS, roles=["copywriter", "creative"])))
    folder = tmp_path / "exported"
    await kingclaw.json("memory", "export", str(folder))
    file = folder / "ceo/MEMORY.md"
    exported = file.read_text()
    file.write_text(exported.replace("copywriter creative", "engineer"))
    with pytest.raises(BadInput, match="roles cannot be changed here"):
        await edits(office.log, office.company, folder)

    # As in another company, which knows neither the file nor the id.
    file.write_text(exported.replace("id=rule-", "id=other-").replace("sum=", "sum=0").replace("50", "60"))
    assert [(await kingclaw.json("memory", "import", str(folder)))["added"] for _ in range(2)] == [1, 0]
    assert "60 歲" in await brief_of(office, model, "creative")
    assert "60 歲" not in await brief_of(office, model, "engineer")
