"""What he sees of a flow, and where he is heard."""

from tests.support.model import hang, submit


async def test_an_ended_card_leaves_out_the_steps_that_never_ran(desk, fake, model):
    office = desk.office
    order = (office.settings.home / "orders/release.toml").read_text()
    ending = (
        'end_when = { field = "body", equals = "No.", reason = "Not worth it." }\n[[steps]]\nid = "decision"'
    )
    office.write("orders/release.toml", order.replace('[[steps]]\nid = "decision"', ending))
    await office.restart()
    model.script("strategy_director", submit(body="No."))
    await office.wait(await office.client.run("release", params={"product": "Tea"}))
    model.always("engineer", hang)
    await office.client.cancel((await office.client.spawn("engineer", "修官網")).id)
    await desk.settle()
    assert [post.embeds[0]["description"] for post in fake.posts("dashboard")[1:]] == [
        "**已完成** · 1/1\n✅ plan · 策略總監\nNot worth it.",
        "**已取消** · 0/2\n⏹️ 任務 · 工程師",
    ]


async def test_in_a_channel_of_reports_he_is_heard_when_he_names_a_role_or_calls_a_halt(desk, fake, model):
    await desk.packet()
    for text in ("自言自語", "批准", "取消", "@CEO「停止 Tea」", "全部暫停"):
        await fake.chairman.say("errors", text)
    await desk.post("errors", "已全部暫停")
    assert len(fake.posts("errors")) == 2 and "已停止：Release Tea" in fake.posts("errors")[0].text
    assert model.by("ceo") == await desk.office.events("approval.decided") == []
