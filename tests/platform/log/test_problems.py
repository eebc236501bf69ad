import asyncio
from datetime import timedelta

import pytest

from kingclaw.platform.log import problems
from kingclaw.platform.log.problems import close_problem, open_problem, open_problems, remind_of_problems
from kingclaw.views import gauges
from proto.problems import Problem


async def stages(office):
    return [event.type.removeprefix("problem.") for event in await office.events()]


@pytest.mark.parametrize("user", ["ceo", "agents", "memory", "scheduler", "bridge"])
async def test_any_service_opens_and_closes_a_problem_once_however_often_it_asks(idle_office, user):
    async with idle_office.servers.connect(user) as (log, _):
        await close_problem(log, "leak", "roof")
        for _ in range(2):
            await asyncio.gather(*(open_problem(log, "leak", "roof", {"litres": n}) for n in (1, 1, 1)))
            await open_problem(log, "leak", "roof", {"litres": 2})
            assert [each.problem for each in await open_problems(log)] == [
                Problem("leak", "roof", {"litres": "1"})
            ]
            await asyncio.gather(*(close_problem(log, "leak", "roof") for _ in range(3)))
        assert await open_problems(log) == []
    assert await stages(idle_office) == ["opened", "closed"] * 2


async def test_a_reminder_waits_for_its_time_and_has_the_newest_details(idle_office, monkeypatch):
    monkeypatch.setattr(problems, "REFRESH_AFTER", timedelta(0))
    async with idle_office.servers.connect("ceo") as (log, _):
        for litres in (1, 2, 2):
            await open_problem(log, "leak", "roof", {"litres": litres})
        await remind_of_problems(log)
        assert await stages(idle_office) == ["opened", "changed"]
        monkeypatch.setattr(problems, "REMIND_AFTER", timedelta(0))
        await remind_of_problems(log)
    [reminder] = await idle_office.bodies("problem.continued")
    assert reminder.problem.details == {"litres": "2"}


async def test_status_the_chat_and_the_gauge_show_what_is_open(office, kingclaw):
    async with office.servers.connect("ceo") as (log, _):
        for subject in ("roof", "cellar", "pipe"):
            await open_problem(log, "leak", subject, {"amount": "{two} litres"})
        await close_problem(log, "leak", "pipe")
        [gauge] = [f for f in await gauges.of_company(log, office.company) if "problems" in f.name]
    assert [(sample.labels, sample.value) for sample in gauge.samples if sample.value] == [
        ({"kind": "leak"}, 2)
    ]
    said = await kingclaw.text("status")
    assert (
        said.startswith("公司已啟動，但有狀況")
        and "leak · roof · {two} litres" in said
        and "pipe" not in said
    )
    listed = (await kingclaw.json("status"))["open_problems"]
    assert [each["subject"] for each in listed] == ["roof", "cellar"]
