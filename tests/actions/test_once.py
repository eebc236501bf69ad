"""An action is attempted once, whatever dies and whenever, and an unknown outcome is never hidden."""

import asyncio

import pytest

from kingclaw.errors import Conflict
from kingclaw.platform.log.database import connect


async def attempts(office):
    return [(ended.attempt, ended.outcome) for ended in await office.bodies("action.ended")]


async def test_request_restart_everything_approve_twice(wired, hook):
    await wired.start("ceo-2")
    [approval] = (await wired.order("engineering")).pending
    await wired.restart()
    outcomes = await asyncio.gather(
        *(wired.client.approve(approval.id) for _ in "12"), return_exceptions=True
    )

    assert sorted(type(outcome).__name__ for outcome in outcomes) == ["Approval", "Conflict"]
    assert (await wired.wait(approval.flow)).status == "completed"
    with pytest.raises(Conflict, match="is done"):
        await wired.client.retry(approval.id)
    assert (len(hook.received), await attempts(wired)) == (1, [(1, "done")])


async def test_sigkill_before_during_and_after_the_call(hook, idle_office, kingclaw, database_url):
    office = idle_office
    office.configure(hook.connectors())
    await office.start("agents")
    ceo = await kingclaw.serve("serve", "ceo")
    [before], [during], [after] = [(await office.order("engineering")).pending for _ in range(3)]
    await office.client.approve(after.id)
    await office.client.outcome(after.id)
    hook.reached.clear()
    hook.hold()
    await office.client.approve(during.id)
    await hook.reached.wait()
    async with await connect(database_url) as connection:  # which keeps the service from beginning
        await connection.execute("SELECT pg_advisory_lock(hashtext(%s))", [f"kingclaw.action.{before.id}"])
        assert (await office.client.approve(before.id)).action == "due"
        ceo.kill()
        await ceo.wait()

    await office.start("ceo", "ceo-2")
    outcomes = [(await office.client.outcome(each.id)).action for each in (before, during, after)]
    assert outcomes == ["done", "unknown", "done"]
    assert [sent.headers["webhook-id"] for sent in hook.received] == [after.id, during.id, before.id]
    assert (await office.client.flow(during.flow)).status == "escalated"
    assert f"approvals retry {during.id}" in await kingclaw.text("status")
    assert "retry or dismiss" in (await kingclaw("tasks", "flow", "resume", during.flow)).err

    assert (await kingclaw.json("approvals", "retry", during.id))["action"] == "done"
    assert (len(hook.received), hook.received[3].body) == (4, hook.received[1].body)
    assert await office.client.unsettled() == []


async def test_a_slow_call_is_left_to_its_replica_and_holds_up_no_other_flow(wired, hook):
    slow, release = await wired.order("engineering"), hook.hold()
    await wired.client.approve(slow.pending[0].id)
    await hook.reached.wait()
    await wired.start("ceo-2")  # it finds an attempt with no outcome

    assert (await wired.approve(await wired.order("engineering"))).status == "completed"
    assert (await wired.client.flow(slow.id)).approvals[0].action == "attempting"
    release.set()
    assert (await wired.wait(slow)).status == "completed"
    assert await attempts(wired) == [(1, "done"), (1, "done")]


async def test_an_outcome_that_is_unknown_shows_even_if_the_flow_was_cancelled(wired, hook):
    flow = await wired.order("engineering")
    hook.hold()
    await wired.client.approve(flow.pending[0].id)
    await hook.reached.wait()
    await wired.client.cancel(flow.id)
    await wired.restart()

    [approval] = await wired.client.unsettled()
    assert (approval.action, (await wired.client.flow(flow.id)).status) == ("unknown", "cancelled")
    with pytest.raises(Conflict, match="only be dismissed"):
        await wired.client.retry(approval.id)
    await wired.client.dismiss(approval.id)
    assert await wired.client.unsettled() == []


async def test_a_cancel_before_the_attempt_stops_it(wired, hook, database_url):
    [approval] = (await wired.order("engineering")).pending
    async with await connect(database_url) as connection:
        await connection.execute("SELECT pg_advisory_lock(hashtext(%s))", [f"kingclaw.action.{approval.id}"])
        await wired.client.approve(approval.id)
        await wired.client.cancel(approval.flow)
    await wired.approve(await wired.order("engineering"))
    assert ((await wired.client.approval(approval.id)).action, len(hook.received)) == ("cancelled", 1)


async def test_a_retry_that_names_an_earlier_attempt_does_nothing(wired, hook):
    hook.answers.extend([500, 500])
    [approval] = (await wired.approve(await wired.order("engineering"))).approvals
    await wired.client.retry(approval.id, attempt=1)
    await wired.client.outcome(approval.id)
    with pytest.raises(Conflict, match="number 2"):
        await wired.client.retry(approval.id, attempt=1)
    assert await attempts(wired) == [(1, "unknown"), (2, "unknown")]


async def test_nothing_goes_to_a_connector_that_he_was_not_shown(hook, idle_office):
    office = idle_office
    await office.start()
    shown_none = await office.order("engineering")
    office.configure('connectors.deployment.command = ["true"]')
    await office.restart()
    shown_another = await office.order("engineering")
    office.configure(hook.connectors())
    await office.restart()

    assert (await office.approve(shown_none)).approvals[0].action == "handed_over"
    [approval] = (await office.approve(shown_another)).approvals
    assert (approval.action, hook.received) == (
        "failed",
        [],
    ) and "is now webhook 127.0.0.1" in approval.detail
    await office.client.retry(approval.id)
    assert (await office.client.outcome(approval.id)).action == "done"
