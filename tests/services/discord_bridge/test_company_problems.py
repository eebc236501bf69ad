"""What a problem of the whole company looks like in Discord."""

from datetime import timedelta

from kingclaw.platform.log import problems
from kingclaw.platform.log.problems import close_problem, open_problem, remind_of_problems


async def test_he_is_told_when_it_begins_lasts_and_ends_with_no_model(idle_desk, fake, model, monkeypatch):
    desk = idle_desk
    async with desk.office.servers.connect("agents") as (log, _):
        await open_problem(log, "leak", "roof")  # before the bridge has ever run
        await desk.start()
        await desk.post("errors", "公司出了狀況")
        await open_problem(log, "leak", "roof")
        await desk.restart()
        await fake.chairman.say("dashboard", "狀態")
        await desk.post("dashboard", "leak · roof")
        with monkeypatch.context() as a_day_later:
            a_day_later.setattr(problems, "REMIND_AFTER", timedelta(0))
            await remind_of_problems(log)
        await close_problem(log, "leak", "roof")
    await desk.settle()
    for title, post in zip(["出了狀況", "還沒解除", "已解除"], fake.posts("errors"), strict=True):
        assert title in post.text and "leak · roof" in post.text
    assert model.requests == []
