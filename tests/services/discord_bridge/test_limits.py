"""However much a model writes, Discord refuses nothing and he can read all of it."""

from tests.support.model import say, submit, verdict

# Characters that count double, and that double again when they are escaped.
HUGE = "😀*_" * 2000 + "\n```python\n" + "x = 1\n" * 500 + "```\n" + "很長的句子。" * 2000 + "最後一句"


def attached(post):
    return "".join(data.decode("utf-8-sig") for name, data in post.files.items() if name.endswith(".txt"))


async def test_a_long_reply_is_a_few_messages_and_a_huge_one_is_attached(desk, fake, model):
    long = "這是一句話。" * 600 + "完"
    model.script("ceo", say(long), say(HUGE))
    await fake.chairman.say("dashboard", "說多一點")
    await fake.chairman.say("dashboard", "再多一點")
    huge = await desk.post("dashboard", "完整內容在附件")
    parts = [post.content for post in fake.posts("dashboard", "這是一句話")]
    assert "".join(parts) == f"**執行長**\n{long}" and parts[0].endswith("。")
    assert attached(huge) == HUGE and fake.refused == []


async def test_a_huge_packet_fits_before_and_after_its_outcome(idle_desk, fake, model):
    office = idle_desk.office
    steps = [f'[[steps]]\nid = "s{n}"\nspawn = "strategy_director"\ntask = "Write."' for n in range(26)]
    sections = ", ".join(f'{"section_" * 4}{n} = "s{n}"' for n in range(26))
    after = [f"s{n}" for n in range(26)]
    decision = (
        f'[[steps]]\nid = "d"\nafter = {after}\napprove = "payment"\nrevise = "s0"\npacket = {{{sections}}}'
    )
    office.write("orders/big.toml", "\n".join([f'title = "{"😀*" * 200}"', *steps, decision]))
    model.always("strategy_director", submit(body=HUGE))
    await office.restart()
    await office.wait(await office.client.run("big"))
    await idle_desk.start()
    card = await idle_desk.post("approvals")
    await (await fake.chairman.click(card, "退回修改")).submit("😀*" * 1000)
    await fake.until(lambda: "已退回" in card.text)
    work = await idle_desk.post("content-briefs", "完整內容在附件")
    await idle_desk.settle()
    assert (attached(card).count("最後一句"), attached(work).count("最後一句")) == (26, 1)
    assert fake.refused == []


async def test_a_huge_objection_is_attached_to_its_escalation(desk, fake, model):
    model.script("reviewer", verdict("block", finding=HUGE))
    flow = await desk.office.spawn("creative")
    card = await desk.post("approvals")
    await (await fake.chairman.click(card, "給指示後繼續")).submit("😀*" * 1000)
    await fake.until(lambda: "已繼續" in card.text)
    assert flow.escalation.reason in attached(card) and fake.refused == []
