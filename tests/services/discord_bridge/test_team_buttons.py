"""What a team's code puts to him: a yes counts once, a no is final, and nobody else can press."""

import sys

from tests.support.fund import amounts, team  # noqa: F401
from tests.support.model import call, say

# ruff: noqa: F811

YES, NO = "好，照這樣", "不要"


async def test_only_his_press_sends_a_proposal_and_a_no_is_final(desk, fake, model):
    office, him = desk.office, fake.chairman
    proposals = [call("propose_payment", amount=n, note=f"第{n}筆") for n in (7, 8, -99)]
    model.script("ceo", *proposals, say("請確認。"))
    await him.say("dashboard", "幫我記三筆")
    taken, declined, refused = [await desk.post("dashboard", f"第{n}筆") for n in (7, 8, -99)]
    assert await amounts(office) == []

    await desk.restart()
    await him.click(taken, YES)
    await desk.post("dashboard", "退款基金現在有 7 元")
    await him.click(declined, NO)
    await desk.post("dashboard", "沒有更動")
    await him.click(refused, YES)
    await desk.post("dashboard", "退款基金不夠")

    first, second, _ = [made.proposal for made in await office.bodies("task.proposed")]
    await him.say("dashboard", f"accept {second}")
    await desk.post("dashboard", "先前按了「不要」")
    await him.say("dashboard", f"decline {first}")
    await desk.post("dashboard", "不會再做一次")
    assert await amounts(office) == [7]

    model.script("ceo", say("知道了。"))
    await him.say("dashboard", "剛才記了哪些")
    await desk.post("dashboard", "知道了")
    told = str(model.by("ceo")[-1].messages)
    assert all(each in told for each in ("so it is done", "He said no", "code refused it"))


async def test_a_notices_button_is_his_alone_outlives_a_restart_and_works_once(desk, fake, team):
    office, him, team.failing = desk.office, fake.chairman, {"tell"}
    await office.client.request("fund_pay", {"amount": "10"})
    await desk.post("errors", "程式出錯")
    await office.client.request("fund_pay", {"amount": "-4"})
    notice = await desk.post(None, "付出 4 元")
    assert str(him.id) in notice.content

    notice.channel.overwrites.clear()
    assert (await fake.stranger.click(notice, "補 500")).text == "只有董事長可以使用。"
    await desk.restart()
    assert "506" in (await (await him.click(notice, "補 500")).answer()).text
    assert "不會再做一次" in (await (await him.click(notice, "補 500")).answer()).text
    assert await amounts(office) == [10, -4, 500] and len(fake.posts(None, "付出 4 元")) == 1


async def test_a_button_under_work_asks_first(desk, fake):
    office, him = desk.office, fake.chairman
    await office.spawn("secretary")
    [work] = await fake.until(lambda: [post for post in fake.posts() if "補 500" in post.buttons])
    await desk.settle()
    for label, outcome in [(NO, "沒有更動"), (YES, "現在有")]:
        asked = await (await him.click(work, "補 500")).answer()
        assert "要記 500 元嗎" in asked.text and 500 not in await amounts(office)
        await him.click(asked, label)
        await fake.until(lambda: outcome in fake.all_messages[asked.id].text)  # noqa: B023
    assert (await amounts(office)).count(500) == 1


async def test_a_chat_command_needs_no_model_stays_private_and_takes_no_word_of_the_cores(desk, fake, model):
    him = fake.chairman
    await him.say("general", "退款基金。", mention=True)
    await him.click(await desk.post(him, "餘額 0 元"), "補 500")
    await desk.post(him, "現在有 500 元")
    assert not fake.posts("general", "餘額")
    await him.say("dashboard", "停止基金 ２０")
    await desk.post("dashboard", "剩 480")
    for text in ("停止", "批准 1"):
        await desk.heard(await him.say("dashboard", text))
    assert not fake.posts(None, "程式出錯") and await amounts(desk.office) == [500, -20]

    desk.office.configure("teams.support.enabled = false")
    await desk.restart()
    await him.say("dashboard", "停止基金 5")
    await desk.post("dashboard", "團隊已停用")
    assert not model.by("ceo")


async def test_the_terminal_shows_the_same_and_takes_a_typed_button(kingclaw, idle_office, tmp_path):
    kingclaw.program = [sys.executable, "-P", "-m", "kingclaw"]
    kingclaw.environ["PYTHONPATH"] = str(tmp_path / "site")
    await idle_office.start("ceo")
    await idle_office.client.request("fund_pay", {"amount": "9"})
    shown = await kingclaw.text("chat", stdin="停止基金 2\n")
    assert "付出 2 元" in shown
    [button] = [line.partition("    ")[0] for line in shown.splitlines() if "補 500" in line]
    shown = await kingclaw.text("chat", stdin=f"{button}\n{button}\n/press fund_pay-1 {{}}\n")
    assert "507" in shown and "不會再做一次" in shown and "程式出錯" in shown
    assert await amounts(idle_office) == [9, -2, 500]
