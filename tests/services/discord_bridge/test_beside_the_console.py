"""Discord and the console together: each keeps its own conversation, and both have what comes unasked."""

from datetime import UTC, datetime, timedelta

from tests.support.console_chat import Talk
from tests.support.fund import amounts, team  # noqa: F401
from tests.support.model import call, say


async def test_talk_stays_where_it_was_said_and_reminders_reach_both(desk, fake, model, open_console):
    office, talk = desk.office, Talk(desk.office, await open_console())
    office.write("schedule.toml", "".join(f"jobs.{n}.enabled = false\n" for n in office.company.jobs))
    office.now = datetime.now(UTC)
    await office.start("scheduler")
    model.script("ceo", say("只在控制台"), call("cron_add", task="收衣服", at="1m", remind=True))
    model.script("ceo", say("只在那邊"), call("cron_add", task="倒垃圾", at="1m", remind=True))
    for text in ("你好", "提醒我", "退款基金"):
        await talk.say(text)
    for text, answer in [("你好", "只在那邊"), ("提醒我", "倒垃圾")]:
        await fake.chairman.say("dashboard", text)
        await desk.post("dashboard", answer)
    office.now += timedelta(minutes=1)
    await office.services["scheduler"].tick()

    await desk.post("dashboard", "⏰ 收衣服")
    await desk.settle()
    chat, notices = (await talk.read()).text, (await talk.read("/notices")).text
    assert "只在控制台" in chat and "餘額 0 元" in chat
    assert not fake.posts(None, "只在控制台") and not fake.posts(None, "餘額")
    assert "只在那邊" not in chat + notices and "倒垃圾" not in chat
    assert "⏰ 收衣服" in notices and "⏰ 倒垃圾" in notices and "餘額" not in notices


async def test_a_teams_button_works_once_wherever_it_is_pressed(desk, fake, open_console):
    office, talk = desk.office, Talk(desk.office, console := await open_console())
    for amount in ("10", "-4"):
        await office.client.request("fund_pay", {"amount": amount})
    assert "506" in (await console.submit(await talk.read("/notices"), "補 500")).json["message"]
    pressed = await fake.chairman.click(await desk.post(None, "付出 4 元"), "補 500")
    assert "不會再做一次" in (await pressed.answer()).text and await amounts(office) == [10, -4, 500]

    await office.spawn("secretary")  # the button under its work asks first
    assert (await console.submit(await talk.read("/notices?topic=work"), "補 500")).json["to"] == "/chat"
    await console.submit(await talk.read(), office.company.words("proposal.accept"))
    assert (await amounts(office)).count(500) == 2
