from kingclaw.channels.chat.actions import Action, ChatReply
from tests.support.model import hang, say, verdict


def offered(meant):
    assert isinstance(meant, ChatReply), meant
    return sorted((choice.action.verb, choice.action.target) for choice in meant.choices)


async def test_a_typed_decision_acts_only_when_it_is_plain_what_he_means(office, chairman):
    assert offered(await chairman.means("批准")) == []
    tsmc = (await office.quant()).approvals[0].id

    assert await chairman.means("批准") == Action("approve", tsmc)
    assert await chairman.means("reject too risky", in_approvals=True) == Action("reject", tsmc, "too risky")
    assert await chairman.means("退回 停損太寬", approval=tsmc) == Action("revise", tsmc, "停損太寬")
    assert await chairman.means(f"批准 {tsmc} 但是要小心") == Action("approve", tsmc, "但是要小心")
    assert (await chairman.means("批准流程怎麼走")).verb == "say"
    assert offered(await chairman.means("退回")) == []
    for text, circumstances in [
        ("批准 2317", {"in_approvals": True}),  # names something else
        ("approve AAPL", {"in_approvals": True}),
        ("批准 如果明天漲的話", {"approval": tsmc}),
        ("批准之前我想再看看", {"in_approvals": True}),
        ("approve of the logo", {}),
        ("批准", {"seen": frozenset()}),  # written before the packet was shown
    ]:
        assert offered(await chairman.means(text, **circumstances)) == [("approve", tsmc)], text

    apple = (await office.quant(symbol="AAPL")).approvals[0].id
    choice = await chairman.means("駁回 太貴", in_approvals=True)
    assert offered(choice) == sorted([("reject", tsmc), ("reject", apple)])
    assert {each.action.text for each in choice.choices} == {"太貴"}
    assert await chairman.means("批准 2330 好") == Action("approve", tsmc, "好")
    assert await chairman.means("批准", approval=apple) == Action("approve", apple)
    assert offered(await chairman.means("批准 2330", approval=apple)) == [("approve", apple)]


async def test_stop_finds_its_target_or_offers_a_choice(office, model, chairman):
    assert offered(await chairman.means("停止")) == []
    model.always("copywriter", hang)
    model.always("engineer", hang)
    ad = (await office.client.spawn("copywriter", "寫 2330 的廣告")).id
    assert await chairman.means("停止") == Action("cancel", ad)

    site = (await office.client.spawn("engineer", "做 2330 的網站")).id
    both = sorted([("cancel", ad), ("cancel", site)])
    for text in ("停止", "停止 2330", "停止 報稅", "stop 330"):
        assert offered(await chairman.means(text)) == both, text
    for text in ("停止廣告", "停止 文案", f"stop {ad.upper()}"):
        assert await chairman.means(text) == Action("cancel", ad), text
    assert await chairman.means("停止", flow=site) == Action("cancel", site)
    for text in ("停止損失要設緊一點", "stop loss is too wide"):
        assert (await chairman.means(text)).verb == "say"


async def test_resume_lifts_a_pause_and_never_restarts_a_flow_unasked(office, model, chairman):
    model.script("reviewer", verdict("block"))
    flow = (await office.spawn("copywriter", "寫廣告")).id
    assert offered(await chairman.means("恢復")) == [("resume", flow)]
    assert await chairman.means("恢復 廣告 語氣溫和些") == Action("resume", flow, "語氣溫和些")
    await office.client.pause()
    assert await chairman.means("恢復") == Action("unpause")
    assert await chairman.means("恢復 再試", flow=flow) == Action("resume", flow, "再試")


async def test_a_discussion_with_an_unknown_team_offers_the_teams(idle_office, chairman):
    choice = await chairman.means("召集業務團隊討論 漲價")
    assert ("discuss", "marketing") in offered(choice) and choice.choices[0].action.text == "漲價"
    assert offered(await chairman.means("召集量化團隊討論")) == []


async def test_a_word_that_may_answer_the_ceo_decides_and_stops_nothing(office, model, chairman):
    assert (await chairman.means("取消")).verb == "say"
    await chairman.asks("你好")
    flow = await office.quant()
    approve = Action("approve", flow.approvals[0].id)
    assert await chairman.means("批准") == approve

    model.script("ceo", say("要我請文案寫廣告嗎？"))
    await chairman.asks("我想打廣告")
    assert offered(await chairman.means("批准")) == [("approve", approve.target)]
    assert offered(await chairman.means("取消")) == [("cancel", flow.id)]
    assert await chairman.means("批准", in_approvals=True) == await chairman.means("批准 2330") == approve


async def test_what_he_only_points_at_is_left_to_the_model_to_remember(office, chairman):
    assert await chairman.means("記住這個月不下單") == Action("remember", "ceo", "這個月不下單")
    assert await chairman.means("記住這點", author="creative") == Action("say", "creative", "記住這點")
    assert (await chairman.means("記住這份價目表", files=await office.prices())).verb == "say"
