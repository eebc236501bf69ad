"""The shell around the rules, over real servers and with no agents."""

import asyncio

import pytest

from kingclaw.errors import Conflict, NotFound
from kingclaw.platform.log.leases import Leases
from proto import requests, subjects
from proto.plan import FileRef
from services.ceo.service import ceo_service
from tests.platform.log.writing import completed, work


@pytest.fixture
async def office(idle_office):
    await idle_office.start("ceo", "ceo-2")
    return idle_office


async def test_one_key_starts_one_flow_and_cannot_be_reused_for_another_request(office):
    orders = [{"a": "1", "b": "2"}, {"b": "2", "a": "1"}] * 3
    flows = await asyncio.gather(*(office.client.spawn("ceo", "Go", params=p, key="k") for p in orders))
    assert len({flow.id for flow in flows}) == len(await office.events("flow.started")) == 1
    with pytest.raises(Conflict, match="different request"):
        await office.client.spawn("ceo", "Stop", key="k")


async def test_two_replicas_act_once_on_an_outcome_and_once_on_a_repeated_command(office):
    flow = await office.client.spawn("engineer", "Build")
    async with office.servers.connect("agents") as link:
        [lease] = await Leases(link.log.database, 60).claim(["engineer"], 1)
        await work(link.log, lease, completed(lease.task))
    await office.until("step.completed")
    await asyncio.gather(*(office.client.cancel_task(f"{flow.id}-2", key="k") for _ in range(4)))
    await asyncio.gather(*(office.client.resume(flow.id, key="k") for _ in range(4)))
    steps = [event.body.assignment.step for event in await office.events("step.started")]
    assert steps == ["task", "task.review", "task.review"]


async def test_a_request_that_names_something_unknown_starts_and_changes_nothing(office):
    client = office.client
    flow = await client.spawn("ceo", "Go")
    head = await office.log.head()
    for request, cause in [
        (lambda: client.spawn("nobody", "Go"), "unknown role"),
        (lambda: client.run("nothing"), "unknown order"),
        (lambda: client.discuss(["legal"], "Go"), "unknown team or role"),
        (lambda: client.spawn("ceo", "Go", files={"data": FileRef("a.csv", "abc")}), "no stored file"),
        (lambda: client.ask("ceo", "Why?", flow="absent"), "no flow"),
        (lambda: client.cancel(f"{flow.id}-1"), "no flow"),
        (lambda: client.cancel_task(f"{flow.id}-1-1"), "no task"),
        (lambda: client.approve(f"{flow.id}-a1"), "no approval"),
    ]:
        with pytest.raises(NotFound, match=cause):
            await request()
    assert await office.log.head() == head


async def test_a_question_about_a_rehearsal_is_a_rehearsal(office):
    async with (
        office.servers.connect("ceo") as link,
        ceo_service(link, office.company, office.settings, rehearsal=True, private=True),
    ):
        spawn = requests.Spawn(role="ceo", task="Go")
        rehearsed = await link.bus.request(subjects.CEO_SPAWN, spawn, requests.Accepted)
    assert (await office.client.ask("ceo", "Why?", flow=rehearsed.flow)).rehearsal
    assert not (await office.client.ask("ceo", "Why?")).rehearsal
