"""`Client` beyond flows: chat, jobs, memory, the profile and costs."""

import asyncio
from contextlib import aclosing
from decimal import Decimal

import pytest

from kingclaw.channels.notices.kinds import ChatAnswer
from kingclaw.errors import BadInput, Conflict, NotFound
from proto import memory as m
from proto import subjects

ROLE = "market_researcher"


@pytest.fixture
def office(idle_office):
    return idle_office


@pytest.fixture
def client(office):
    return office.client


async def test_talk_is_answered_by_a_notice_in_its_own_conversation_and_once_for_a_key(office, client, model):
    await office.start()
    after = await client.position()
    for _ in range(2):
        assert await client.chat("你好", conversation="mine", key="once") is None

    async with asyncio.timeout(30), aclosing(client.notices(after=after, follow=True)) as notices:
        answer = await anext(notice async for _, notice in notices if isinstance(notice, ChatAnswer))

    assert answer.reply.text and answer.origin.conversation == "mine"
    assert len(await client.flows()) == 1
    assert answer in [notice async for _, notice in client.notices(after=after, conversation="mine")]
    assert not [notice async for notice in client.notices(after=after, conversation="other")]


async def test_a_command_is_answered_at_once_and_its_choices_can_be_pressed(office, client):
    await office.start("ceo", "memory")
    for text in ("週報用表格", "月報用表格"):
        await client.remember("ceo", text)

    which = await client.chat("忘記 用表格")
    assert len(which.choices) == 2
    assert "月報用表格" in (await client.press(which.choices[0])).text
    assert [entry.text for entry in await client.memories("ceo")] == ["週報用表格"]

    for wrong in (client.chat(" "), client.chat("hi", conversation=""), client.press("forget")):
        with pytest.raises(BadInput):
            await wrong
    with pytest.raises(NotFound):
        await client.chat("hi", role="nobody")


async def test_each_kind_of_job_is_added_changed_run_and_removed(office, client):
    await office.start("ceo", "scheduler")
    long = "看看競品。" * 200
    job = await client.add_job(ROLE, long, cron="0 9 * * 1", name="競品")
    reminder = await client.add_reminder("喝水", every="6h", key="once")
    watch = await client.add_watch(
        f"{office.settings.get('OPENAI_BASE_URL')}/prices", every="1d", enabled=False
    )
    alert = await client.add_alert("2330", below="1,000", enabled=False)

    assert (await client.job("競品")).task == long and job.created
    assert watch.agent == "secretary" and watch.watch in watch.task
    assert alert.alert.below == Decimal(1000)
    assert (await client.edit_job(job.id, enabled=False)).next_run is None
    assert await client.why_guarded(job) is None
    for _ in range(2):
        await client.run_job(reminder.id, key="twice")
    assert [run.manual for run in await client.job_runs(reminder.id)] == [True]

    await client.remove_job(job.id)
    assert job.id not in [each.id for each in await client.jobs()]
    with pytest.raises(NotFound):
        await client.job(job.id)
    with pytest.raises(BadInput):
        await client.add_alert("2330", above="a lot")


async def test_memory_is_read_in_pages_as_it_is_and_as_it_was(office, client):
    await office.start("memory")
    ids = [(await client.remember(ROLE, f"Fact {number}")).id for number in range(5)]
    then = (await client.memory(ROLE, ids[4])).at
    await client.correct(ROLE, ids[3], "Fact three, corrected")
    await client.forget(ROLE, ids[4])
    await client.forget(ROLE, ids[2])
    await client.remember(ROLE, "A later fact")

    async def texts(**options):
        return [entry.text for entry in await client.memories(ROLE, **options)]

    assert await texts(limit=3) == ["A later fact", "Fact three, corrected", "Fact 1"]
    assert await texts(before=ids[1]) == ["Fact 0"]
    assert await texts(at=then) == [f"Fact {number}" for number in (4, 3, 2, 1, 0)]
    assert await texts(at=then, before=ids[4], limit=2) == ["Fact 3", "Fact 2"]
    assert await texts(at="2020-01-01") == []
    assert (await client.search_memory("corrected", role=ROLE)).hits[0].id == ids[3]
    assert len((await client.state_diff(since=then)).memory) == 4


async def test_a_rule_stays_one_when_corrected_and_a_stale_change_does_nothing(office, client):
    await office.start("memory")
    await office.bus.request(subjects.SAVE_RULE, m.SaveRule(text="Be brief", roles=[ROLE]), m.RuleSaved)
    [rule] = await client.rules(ROLE)

    await client.correct("ceo", rule.id, "Be very brief", seen=rule.changed)
    with pytest.raises(Conflict):
        await client.forget("ceo", rule.id, seen=rule.changed)
    with pytest.raises(BadInput):
        await client.correct("ceo", rule.id, None)

    assert [each.text for each in await client.rules()] == ["Be very brief"]
    assert [each.text for each in await client.rules(at=rule.at)] == ["Be brief"]
    assert await client.rules("secretary") == []


async def test_the_company_as_a_whole(office, client):
    await office.start("ceo")
    proposed = await client.propose_profile({"business": "茶葉"})
    assert proposed.saved.business == ""
    assert (await client.confirm_profile(proposed.pending.proposal)).saved.business == "茶葉"

    await client.pause()
    status = await client.status()
    assert status.up and status.paused_by_him and not status.flows
    assert next(role for role in await client.roles() if role.name == "ceo").persona
    assert await client.skills(ROLE) == []
    assert (await client.costs()).budgets == await client.budgets()
    with pytest.raises(BadInput):
        await client.costs("last month")
