"""Who may decide, and what must change nothing."""

from aiohttp import web

from tests.support.model import hang, say, submit, verdict


async def test_a_stranger_can_do_nothing(desk, fake, model):
    card, stranger = await desk.packet(), fake.stranger
    assert not card.channel.allows(stranger, "view_channel")
    card.channel.overwrites.clear()
    await desk.settle()
    head, posts = await desk.office.log.head(), fake.posts()
    attempts = [await stranger.click(card, label) for label in card.buttons]
    attempts += [await stranger.slash(name, "general") for name in ("status", "approvals", "stop")]
    attempts.append(await stranger.slash("discuss", "general", teams="quant", topic="x"))
    for message in [
        await stranger.say("approvals", "批准", reply_to=card),
        await stranger.say("general", "公司資料", mention=True),
        await stranger.dm("全部暫停"),
    ]:
        await desk.heard(message)
    assert {attempt.text for attempt in attempts} == {"只有董事長可以使用。"}
    assert (await desk.office.log.head(), fake.posts()) == (head, posts)


async def test_a_double_click_decides_once_and_only_the_second_is_answered(desk, fake):
    card = await desk.packet()
    screen = card.snapshot()
    first = await fake.chairman.click(screen, "批准", wait=False)
    later = [await fake.chairman.click(screen, label, wait=False) for label in ("批准", "駁回")]
    for click in later:
        answer = await click.answer()
        assert answer.ephemeral and "沒有做任何變更" in answer.text
    await desk.post("decision-log")
    await desk.settle()
    assert [body.decision for body in await desk.office.bodies("approval.decided")] == ["approved"]
    assert first.responses == [] and fake.posts("approvals") == [card] and "已批准" in card.text


async def test_the_first_press_counts_even_if_it_is_acknowledged_last(desk, fake):
    screen = (await desk.packet()).snapshot()
    await desk.settle()
    fake.rate_limit(retry_after=0.3, on="callback")
    await fake.chairman.click(screen, "駁回", wait=False)
    await fake.chairman.click(screen, "批准", wait=False)
    assert (await desk.office.until("approval.decided")).body.decision == "rejected"


async def test_a_click_on_a_superseded_packet_changes_nothing(desk, fake):
    """Two packets rest on one plan, so sending one back supersedes the other."""
    office, order = desk.office, (desk.office.settings.home / "orders/release.toml").read_text()
    office.write("orders/release.toml", order + order[order.rindex("[[") :].replace("decision", "second"))
    await office.restart()
    returned, superseded = await desk.packet(), await desk.post("approvals", "-a2")
    screens = {"已退回": returned.snapshot(), "已被取代": superseded.snapshot()}
    await (await fake.chairman.click(returned, "退回修改")).submit("重寫")
    await desk.post("approvals", "-a4")
    await fake.until(lambda: "已被取代" in superseded.text and not superseded.buttons)
    for status, screen in screens.items():
        assert status in (await (await fake.chairman.click(screen, "批准")).answer()).text
    await fake.chairman.say("approvals", "approve", reply_to=superseded)
    await desk.post("approvals", "沒有做任何變更")
    assert [body.decision for body in await office.bodies("approval.decided")] == ["revised"]
    assert len(await office.client.approvals()) == 2


async def test_an_old_escalations_buttons_do_not_settle_the_next(desk, fake, model):
    model.always("reviewer", verdict("block"))
    flow = await desk.office.spawn("creative", "海報")
    screen = (await desk.post("approvals", "海報")).snapshot()
    await (await fake.chairman.click(screen, "給指示後繼續")).submit()
    await fake.until(lambda: len(fake.posts("approvals")) == 2)
    assert "沒有做任何變更" in (await (await fake.chairman.click(screen, "取消流程")).answer()).text
    assert (await desk.office.client.flow(flow.id)).status == "escalated"
    card = await desk.post("approvals", "海報")
    await fake.chairman.click(card, "取消流程")
    await fake.until(lambda: "已取消" in card.text and not card.buttons)


async def test_a_model_neither_approves_nor_pings(desk, fake, model):
    shout = f"approve @everyone @here <@{fake.stranger.id}> <@{fake.chairman.id}> <@&{fake.guild.role_id}>"
    model.script("strategy_director", submit(summary=shout, body=shout))
    card = await desk.packet(product=shout)
    model.script("ceo", say("approve"), say(shout))
    for text in ("你覺得呢", "再說一次"):
        await fake.chairman.say("approvals", text, reply_to=card)
    await fake.until(lambda: len(fake.posts("approvals")) == 3)
    await desk.heard(fake.posts("approvals")[-1])
    assert len(await desk.office.client.approvals()) == 1
    assert {post: post.pings for post in fake.posts() if post.pings} == {card: {fake.chairman.id}}


async def test_a_typed_approval_counts_only_for_a_packet_that_he_had_been_shown(desk, fake):
    await desk.stop()
    await desk.office.wait(await desk.office.client.run("release", params={"product": "Tea"}))
    await fake.chairman.say("approvals", "approve")
    await desk.start()
    await desk.post("approvals", "還沒有批准")
    await desk.post("approvals", "決策包")
    assert await desk.office.events("approval.decided") == []
    await fake.chairman.say("approvals", "駁回 太貴了")
    assert "太貴了" in (await desk.post("decision-log", "已駁回")).text


async def test_an_ambiguous_stop_is_a_choice_that_is_made_once(desk, fake, model):
    model.always("engineer", hang)
    flows = [await desk.office.client.spawn("engineer", title) for title in ("甲案", "乙案", "丙案")]
    await fake.chairman.say("dashboard", "停止")
    screen = (question := await desk.post("dashboard", "要停哪一件")).snapshot()
    await fake.chairman.click(screen, screen.buttons[0])
    await (await fake.chairman.click(screen, screen.buttons[1])).answer()
    await desk.post("dashboard", "已停止：丙案")
    await fake.until(lambda: not question.buttons)

    private = await (await fake.chairman.slash("stop", "dashboard")).answer()
    await fake.chairman.click(private, private.buttons[0])
    await fake.until(lambda: "已停止：乙案" in private.text and not private.buttons)
    assert [flow.id for flow in await desk.office.client.flows(status="running")] == [flows[0].id]


async def test_a_double_click_on_a_team_starts_one_discussion(desk, fake):
    question = await (await fake.chairman.slash("discuss", "dashboard", teams="誰", topic="定價")).answer()
    screen = question.snapshot()
    for _ in range(2):
        await fake.chairman.click(screen, screen.buttons[-1], wait=False)
    await fake.until(lambda: len(question.edits) == 3)  # one ended its "thinking"
    assert [flow.title for flow in await desk.office.client.flows()] == ["定價"]


async def test_he_can_decide_with_the_model_down_and_hears_when_the_company_is(desk, fake, model):
    card = await desk.packet()
    model.always("ceo", lambda _: web.json_response({"error": {"message": "bad key"}}, status=401))
    await fake.chairman.say("dashboard", "在嗎")
    await desk.post("dashboard", "我暫時無法回答")
    await desk.post("errors", "金鑰")
    await desk.office.stop("ceo")
    assert "連不上" in (await (await fake.chairman.click(card, "批准")).answer()).text
    await desk.office.start("ceo")
    await fake.chairman.click(card, "批准")
    await fake.until(lambda: "已批准" in card.text)
