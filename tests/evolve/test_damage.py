"""A flow with an event that cannot be read is listed, can be ended, and does nothing else."""

import asyncio
import json
from datetime import UTC, datetime, timedelta

import pytest

from kingclaw.errors import KingClawError
from kingclaw.platform.log.database import connect
from kingclaw.views.diff import state_diff
from proto import requests, subjects
from proto.plan import Origin
from tests.support.model import Held, call, hang, pay

_ADD = """
    INSERT INTO events
    SELECT (SELECT max(position) + 1 FROM events), gen_random_uuid(), stream, version + 1, %s, 1,
           flow, NULL, actor, false, now(), %s
    FROM events WHERE stream = %s ORDER BY version DESC LIMIT 1"""


@pytest.fixture
def add(owner):
    """Writes an event past `append`, as a faulty release might have."""

    def add(stream, kind, **data):
        with owner.transaction():
            owner.execute("SELECT pg_advisory_xact_lock(hashtext('kingclaw.append'))")
            owner.execute(_ADD, [kind, json.dumps(data), stream])

    return add


def spoil(owner, flow, kind, change):
    with owner.transaction():
        owner.execute("SET LOCAL session_replication_role = replica")  # past the append-only trigger
        assert owner.execute(
            f"UPDATE events SET {change} WHERE flow = %s AND type = %s", [flow, kind]
        ).rowcount


async def holds(office, query):
    """Working state announces nothing, so this polls."""
    async with asyncio.timeout(30):
        while await office.log.database.query(query) != [(True,)]:
            await asyncio.sleep(0.02)


@pytest.mark.parametrize(
    ("kind", "change", "way_out"),
    [
        ("flow.started", "data = '[]'", "cancel"),
        ("flow.started", "schema_version = 99", "reject"),
        ("approval.requested", "data = '{}'", "reject"),
        ("approval.requested", "schema_version = 99", "cancel"),
        ("task.model_replied", "data = '{\"usage\": 1}'", "cancel"),
        ("step.completed", 'data = \'{"step": "none", "task": "none"}\'', "reject"),
    ],
)
async def test_it_is_listed_and_shown_and_can_only_be_ended(
    wired, hook, owner, kingclaw, kind, change, way_out
):
    client = wired.client
    [approval] = (await wired.order("engineering")).pending
    await wired.stop()
    spoil(owner, name := approval.flow, kind, change)
    owner.execute("INSERT INTO parked VALUES ('discord', %s, 1, 'Unreadable()')", [f"flow-{name}"])

    await kingclaw.text("rebuild")
    [listed] = (await kingclaw.json("status"))["flows"]
    assert (listed["id"], listed["status"]) == (name, "damaged") and kind in listed["damage"]
    assert approval.id in await kingclaw.text("approvals", "list")
    for command in [("tasks", "flow", "show", name), ("approvals", "show", approval.id)]:
        assert f"tasks flow cancel {name}" in await kingclaw.text(*command)
    await kingclaw.text("costs")
    await state_diff(wired.log, wired.company, datetime.now(UTC) - timedelta(1), datetime.now(UTC))

    await wired.start()
    assert await client.flows(status="damaged") == [await client.wait(name)]
    head = await wired.log.head()
    for going_on in [
        lambda: client.approve(approval.id),
        lambda: client.revise(approval.id, "Again."),
        lambda: client.retry(approval.id),
        lambda: client.resume(name),
        lambda: client.ask("engineer", "Why?", flow=name),
    ]:
        with pytest.raises(KingClawError, match=f"flow {name} is damaged, and can only be cancelled"):
            await going_on()
    assert await wired.log.head() == head
    await wired.stop()

    command = (
        ("tasks", "flow", "cancel", name) if way_out == "cancel" else ("approvals", "reject", approval.id)
    )
    await kingclaw.text(*command)
    ended = "cancelled" if way_out == "cancel" else "rejected"
    assert [(flow.status, flow.approvals[0].status) for flow in await client.flows()] == [(ended, ended)]
    status = await kingclaw.json("status")
    assert status["flows"] == status["approvals"] == status["parked"] == hook.received == []


async def test_it_makes_no_further_model_call(office, model, add):
    model.script("secretary", reply := Held(call("flow_status", flow=None)))
    name = (await office.client.spawn("secretary", "Look.")).id
    await office.until("task.model_requested")
    await office.stop("ceo")  # so that the task has to find out by itself
    add(f"flow-{name}", "step.completed")
    reply.release()
    assert "is damaged" in (await office.until("task.failed")).body.reason
    assert len(model.by("secretary")) == (await office.client.flow(name)).usage.calls == 1


async def test_no_step_follows_an_unreadable_event_of_an_earlier_task(office, model, add):
    model.script("reviewer", reply := Held())
    name = (await office.client.run("engineering", params={"request": "Do it."})).id
    await office.until("task.model_requested", lambda event: event.actor == "reviewer")
    add(f"task-{name}-1", "task.tool_returned")
    steps = await office.log.version(f"flow-{name}")
    reply.release()
    await holds(office, "SELECT count(*) > 0 FROM damaged_flows")
    await office.spawn("secretary")  # by then the CEO service has seen the review
    assert await office.log.version(f"flow-{name}") == steps
    with pytest.raises(KingClawError, match=r"transcript of .* is damaged"):
        await office.client.task(f"{name}-1")


async def test_cancelling_withdraws_even_a_task_that_the_view_has_missed(office, model, owner):
    model.script("secretary", hang)
    name = (await office.client.spawn("secretary", "Wait.")).id
    await office.until("task.model_requested")
    spoil(owner, name, "step.started", "data = '{}'")
    flow = await office.client.cancel(name)
    assert (flow.status, flow.tasks, flow.usage.calls) == ("cancelled", [], 1)
    assert owner.execute("SELECT task FROM leases UNION SELECT task FROM reservations").fetchall() == []
    assert await office.client.cancel(name) == flow


async def test_rejecting_a_roles_request_ends_the_flow(wired, model, add, owner):
    model.script("secretary", pay())
    flow = await wired.spawn("secretary")
    add(f"flow-{flow.id}", "flow.ended")
    await holds(wired, "SELECT count(*) > 0 FROM parked")
    await wired.client.reject(flow.pending[0].id)
    assert [task.status for task in (await wired.client.flow(flow.id)).tasks] == ["cancelled", "completed"]
    await holds(wired, "SELECT NOT EXISTS (SELECT FROM parked) AND NOT EXISTS (SELECT FROM leases)")


@pytest.mark.parametrize(
    ("kind", "outcome"), [("step.completed", "cancelled"), ("action.attempted", "unknown")]
)
async def test_a_due_action_is_not_sent(wired, hook, add, database_url, kind, outcome):
    [approval] = (await wired.order("engineering")).pending
    async with await connect(database_url) as connection:  # which keeps the service from beginning
        await connection.execute("SELECT pg_advisory_lock(hashtext(%s))", [f"kingclaw.action.{approval.id}"])
        await wired.client.approve(approval.id)
        add(f"flow-{approval.flow}", kind)
    await wired.restart()
    await wired.approve(await wired.order("engineering"))
    await wired.client.cancel(approval.flow)

    assert (await wired.client.outcome(approval.id)).action == outcome
    assert approval.id not in [sent.headers["webhook-id"] for sent in hook.received]
    for unsettled in await wired.client.unsettled():
        await wired.client.dismiss(unsettled.id)
    assert await wired.client.unsettled() == []


async def test_the_outcome_of_a_call_in_flight_is_still_recorded(wired, hook, add):
    [approval] = (await wired.order("engineering")).pending
    answer = hook.hold()
    await wired.client.approve(approval.id)
    await hook.reached.wait()
    add(f"flow-{approval.flow}", "step.completed")
    answer.set()
    assert (await wired.client.outcome(approval.id)).action == "done"
    assert (await wired.client.flow(approval.flow)).status == "damaged"


async def test_a_damaged_turn_holds_up_no_later_one(idle_office, add):
    async def say(message):
        request = requests.Chat(message=message, origin=Origin("here"))
        return (await idle_office.bus.request(subjects.CEO_CHAT, request, requests.Accepted)).flow

    await idle_office.start("ceo")
    add(f"flow-{await say('One.')}", "step.completed")
    await idle_office.start("agents")
    assert (await idle_office.wait(await say("Two."))).status == "completed"


async def test_it_goes_on_once_its_event_can_be_read(idle_office, owner):
    office = idle_office
    await office.start("ceo")
    name = (await office.client.spawn("secretary", "Look.")).id
    await office.stop()
    spoil(owner, name, "step.started", "schema_version = 99")
    owner.execute("DELETE FROM consumers")
    await office.start("ceo")
    await holds(office, "SELECT count(*) > 0 FROM damaged_flows")
    spoil(owner, name, "step.started", "schema_version = 1")  # as an upgrade would make it readable
    await office.restart()
    await office.start("agents")
    assert (await office.wait(name)).status == "completed"
