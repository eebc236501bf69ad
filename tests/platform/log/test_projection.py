import asyncio

import pytest
from msgspec.structs import replace
from structlog.testing import capture_logs

from kingclaw.errors import Unavailable
from kingclaw.platform.log import store
from kingclaw.platform.log.projection import position_of, project, rebuild
from kingclaw.views.flows import FLOW_VIEWS, list_flows, read_flow
from proto import flow_events as fe
from proto import task_events as te
from tests.platform.log.writing import assigned, completed, hashed, started, work, write

ENDED = fe.FlowEnded("completed")
UNFOLDABLE = fe.StepCompleted("no_such_step", "bad-1")


def rows(owner, table):
    return owner.execute(f"SELECT t::text FROM {table} t ORDER BY 1").fetchall()


async def listed(log, statuses=None, limit=None):
    return [(flow.id, flow.status) for flow in await list_flows(log, statuses, limit)]


async def test_a_rebuild_equals_the_live_projection_and_touches_nothing_else(ceo, agents, leases, owner):
    for flow in "abc":
        await write(ceo, flow, started(flow), assigned(f"{flow}-1"), texts=hashed(flow))
        await project(ceo, FLOW_VIEWS)
    for lease in await leases.claim(["engineer"], 2):
        for body in [te.TaskStarted(lease.task), completed(lease.task)]:
            await work(agents, lease, body)
            await project(ceo, FLOW_VIEWS)
    owner.execute("INSERT INTO consumers VALUES ('ceo', 3); INSERT INTO parked VALUES ('ceo', 's', 1, 'e')")
    tables = ["flow_views", "events", "blobs", "leases", "consumers", "parked"]
    live = [rows(owner, table) for table in tables]

    owner.execute("UPDATE flow_views SET status = 'wrong'")
    owner.execute("INSERT INTO flow_views VALUES ('stray', 'running', now(), NULL, 'spawn', NULL, '{}')")
    await rebuild(ceo, FLOW_VIEWS)
    assert [rows(owner, table) for table in tables] == live
    assert await list_flows(ceo, None, None) == [await read_flow(ceo, flow) for flow in "cba"]


async def test_projectors_that_run_together_apply_each_event_once(ceo, open_log, monkeypatch):
    monkeypatch.setattr(store, "PAGE", 2)
    await write(ceo, "f", started("f"), *(assigned(f"f-{n}") for n in range(9)))
    await asyncio.gather(*[project(await open_log("ceo"), FLOW_VIEWS) for _ in range(3)])
    assert await position_of(ceo, FLOW_VIEWS) == 10
    assert await list_flows(ceo, None, None) == [await read_flow(ceo, "f")]


async def test_a_list_is_never_stale_however_far_behind_the_projection_is(ceo):
    for flow in "abc":
        await write(ceo, flow, started(flow))
    assert await listed(ceo) == [("c", "running"), ("b", "running"), ("a", "running")]
    await project(ceo, FLOW_VIEWS)
    await write(ceo, "c", ENDED)
    await write(ceo, "d", started("d"))
    assert await listed(ceo, ["running"], 2) == [("d", "running"), ("b", "running")]
    assert await listed(ceo, ["completed"]) == [("c", "completed")]
    assert await listed(ceo, limit=2) == [("d", "running"), ("c", "completed")]


async def test_a_list_is_whole_during_a_rebuild(ceo, open_log):
    await write(ceo, "f", started("f"))
    await project(ceo, FLOW_VIEWS)
    reader = await open_log("reader")
    query = reader.database.query
    emptying = FLOW_VIEWS._replace(apply=lambda *_: asyncio.Event().wait())

    async def query_then_empty_the_table(*arguments):
        found = await query(*arguments)
        rebuilding = asyncio.create_task(rebuild(ceo, emptying))
        while await position_of(ceo, FLOW_VIEWS):
            pass
        rebuilding.cancel()
        await asyncio.wait([rebuilding])
        return found

    reader.database.query = query_then_empty_the_table
    assert await listed(reader) == [("f", "running")]


@pytest.mark.parametrize("projected", [True, False])
async def test_a_flow_that_cannot_be_folded_is_listed_and_holds_up_no_other(ceo, owner, projected):
    await write(ceo, "a", started("a"))
    await write(ceo, "bad", started("bad"), UNFOLDABLE)
    await write(ceo, "a", ENDED)
    if projected:
        await project(ceo, FLOW_VIEWS)
        assert await position_of(ceo, FLOW_VIEWS) == 4
    assert await listed(ceo) == [("bad", "damaged"), ("a", "completed")]
    assert [flow.id for flow in await list_flows(ceo, None, None, order="spawn")] == ["a"]

    await write(ceo, "bad", ENDED)
    await project(ceo, FLOW_VIEWS)
    [bad, _] = await list_flows(ceo, ["completed"], None)
    assert "event 3 (step.completed) of flow bad" in bad.damage
    assert rows(owner, "parked") == []


@pytest.mark.parametrize("projected", [True, False])
async def test_a_list_by_parameters_has_the_flows_with_at_least_those(ceo, projected):
    given = {"a": {"symbol": "X", "as_of": "1"}, "b": {"symbol": "X"}, "c": {"as_of": "1"}, "d": {}}
    for flow, params in given.items():
        await write(ceo, flow, replace(started(flow), params=params))
    if projected:
        await project(ceo, FLOW_VIEWS)
    for flow, found in {"a": "a", "b": "ba", "c": "ca", "d": "dcba"}.items():
        assert [each.id for each in await list_flows(ceo, None, None, params=given[flow])] == [*found]
    assert [each.id for each in await list_flows(ceo, None, 1, params=given["c"])] == ["c"]


async def test_a_parked_flow_is_listed_as_it_is_and_a_rebuild_frees_it(ceo, owner):
    async def buggy(connection, events):
        if any(event.type == ENDED.TYPE for event in events):
            raise ValueError("a bug that the next release fixes")
        await FLOW_VIEWS.apply(connection, events)

    await write(ceo, "f", started("f"), ENDED)
    await project(ceo, FLOW_VIEWS._replace(apply=buggy))
    assert len(rows(owner, "parked")) == 1
    assert await listed(ceo) == [("f", "completed")]
    await rebuild(ceo, FLOW_VIEWS)
    assert rows(owner, "parked") == []
    assert owner.execute("SELECT status FROM flow_views").fetchall() == [("completed",)]


async def test_a_transaction_that_postgres_ended_during_a_freeze_is_an_outage_and_parks_nothing(ceo, owner):
    async def freezing(connection, events):
        await connection.execute("SET LOCAL idle_in_transaction_session_timeout = 200")
        alive = "SELECT FROM pg_stat_activity WHERE pid = %s"
        while owner.execute(alive, [connection.info.backend_pid]).rowcount:
            pass  # without a turn of the loop, as in a process that is frozen
        await connection.execute("SELECT 1")

    await write(ceo, "f", started("f"))
    with capture_logs() as logs, pytest.raises(Unavailable, match="idle-in-transaction"):
        await project(ceo, FLOW_VIEWS._replace(apply=freezing))
    assert logs == []
    with pytest.raises(Unavailable, match="idle-in-transaction"):
        async with ceo.database.transaction() as connection:
            await freezing(connection, await ceo.stream("flow-f"))
    await project(ceo, FLOW_VIEWS)
    assert len(rows(owner, "flow_views")) == 1
