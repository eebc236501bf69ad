"""What a spent budget looks like in Discord."""

from tests.support.spending import PRICE, costing, until_held


async def test_he_is_told_once_and_the_button_lets_the_work_go_on(bare_desk, fake, model):
    desk, office = bare_desk, bare_desk.office
    office.write("prices.toml", PRICE)
    office.configure("[budgets]\nday.usd = 2")
    await office.start()
    await desk.set_up()
    await desk.start()
    model.script("secretary", costing(1.5))
    await office.spawn("secretary", "昂貴的工作")
    for product in ("Tea", "Rice"):
        await office.client.run("release", params={"product": product})
    await until_held(office, 2)
    await desk.post("dashboard", "等待預算")
    await desk.restart()
    await desk.settle()
    [notice] = fake.posts(None, "每日模型預算不夠了")
    assert "已用 NT$48，上限 NT$64" in notice.text

    await fake.chairman.click(notice, "追加預算")
    await desk.post("decision-log", "NT$96")
    for product in ("Tea", "Rice"):
        await desk.post("approvals", f"Release {product}")
    await desk.post("dashboard", "NT$0.03")
    await fake.chairman.say("dashboard", "花費")
    await desk.post("dashboard", "全月預估")
