"""「恢復 全部」, in a conversation and on the command line."""

import pytest

from kingclaw.channels.chat.actions import Action
from tests.support.model import call, hang, verdict

GIVE_UP = call("give_up", reason="No source.")


async def failed(office, model, *tasks):
    model.script("secretary", *[GIVE_UP] * len(tasks))
    return [await office.spawn("secretary", task) for task in tasks]


async def statuses(office, flows):
    return [(await office.wait(flow)).status for flow in flows]


async def test_each_spelling_means_all_and_talk_about_it_does_not(idle_office, chairman):
    for text in (
        "恢復 全部",
        "恢復全部",
        "全部恢復",
        "請恢復所有工作。",
        "恢復 [全部]",
        "Resume all",
        "resume everything",
    ):
        assert await chairman.means(text) == Action("resume_all"), text
    for text in ("恢復全部嗎？", "恢復全部廣告的預算", "全部恢復之後再說"):
        assert (await chairman.means(text)).verb == "say", text


async def test_it_resumes_what_failed_and_leaves_what_needs_his_judgement(office, model, chairman):
    first, second = await failed(office, model, "整理會議", "整理信件")
    model.script("reviewer", verdict("block"))
    blocked, packet = await office.spawn("copywriter", "寫廣告"), await office.order("content", "寫貼文")
    model.script("reviewer", hang)
    reviews = len(model.by("reviewer"))
    stopped = await office.client.spawn("copywriter", "寫標語")
    await model.until(lambda: len(model.by("reviewer")) > reviews)
    await office.client.cancel_task(f"{stopped.id}-2")
    assert (await chairman.means("恢復")).choices[0].action == Action("resume_all")
    await office.client.pause()

    reply = await chairman.says("恢復 全部")
    assert reply.text.splitlines() == [
        "▶️ 已恢復，工作會從暫停的地方繼續。",
        "▶️ 已恢復 2 件：",
        f"• 整理會議 · {first.id}",
        f"• 整理信件 · {second.id}",
        "這 3 件沒有動：",
        f"• 寫廣告：被審查擋下，需要你的指示 · {blocked.id}",
        f"• {packet.title}：等你批准 · {packet.id}",
        f"• 寫標語：其中一步是你停掉的 · {stopped.id}",
        "需要指示的，請說「恢復 編號 你的指示」。",
    ]
    assert await statuses(office, [first, second, blocked, packet, stopped]) == [
        *["completed"] * 2,
        *("escalated", "awaiting_approval", "escalated"),
    ]
    assert "沒有因為失敗而停下的工作" in (await chairman.says("恢復 全部")).text


async def test_a_message_that_is_heard_twice_pays_for_one_more_try(office, model, chairman):
    [flow] = await failed(office, model, "整理會議")
    model.script("secretary", GIVE_UP)
    for _ in range(2):
        await chairman.says("resume all", key="once")
        assert await statuses(office, [flow]) == ["escalated"]
    assert len(model.by("secretary")) == 2


@pytest.mark.parametrize("up", [True, False])
async def test_on_the_command_line(office, model, kingclaw, up):
    flows = await failed(office, model, "A", "B")
    model.script("reviewer", verdict("block"))
    blocked = await office.spawn("copywriter")
    if not up:
        await office.stop()
    assert "one flow" in (await kingclaw("tasks", "flow", "resume", "all", "--note", "Hurry.")).err

    done = await kingclaw.json("tasks", "flow", "resume", "all")
    assert [flow["id"] for flow in done["resumed"]] == [flow.id for flow in flows]
    assert [(each["flow"]["id"], each["why"]) for each in done["left"]] == [(blocked.id, "blocked")]
    assert await statuses(office, flows) == ["completed"] * 2
