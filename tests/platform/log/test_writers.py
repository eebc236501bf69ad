"""One writer per kind of stream, kept by Postgres against the database user."""

import psycopg
import pytest
from psycopg.conninfo import make_conninfo
from psycopg.errors import InsufficientPrivilege

from kingclaw.errors import BadInput
from kingclaw.platform.log.leases import Lease
from kingclaw.platform.log.store import Forbidden, LeaseLost, NewEvent
from proto import flow_events as fe
from proto import task_events as te
from proto.work import Usage
from tests.platform.log.writing import asked, assigned, completed, note, started, work, write

DECISION = fe.ApprovalDecided("f-a1", "approved", "hash", "chairman")
TABLES = ["events", "blobs", "writers", "leases", "consumers", "parked", "flow_views", "migrations"]


@pytest.fixture
def login(stack, owner):
    return lambda user: make_conninfo(stack.database_url(user), dbname=owner.info.dbname)


@pytest.fixture(params=["own login", "set role"])
async def agents(request, open_log, login):
    return await open_log("agents", login("agents" if request.param == "own login" else "owner"))


@pytest.fixture
async def lease(ceo, leases):
    """Held on f-1. The reviewer's task f-2 is not claimed."""
    await write(ceo, "f", started("f"), assigned("f-1"), assigned("f-2", "reviewer"))
    [lease] = await leases.claim(["engineer"], 1)
    return lease


async def test_the_agents_user_cannot_append_a_decision_to_any_stream(agents, lease):
    for stream, version in [("flow-f", 3), ("flow-new", 0), ("task-f-1", 0), ("approval-f-a1", 0), ("", 0)]:
        for bodies in [[DECISION], [te.ModelRequested("m"), DECISION], [assigned("f-3")], []]:
            with pytest.raises(Forbidden):
                events = [*map(NewEvent, bodies)]
                await agents.append(stream, version, events, actor="chairman", flow="f", fence=lease.fence)
    with pytest.raises(Forbidden):
        await write(agents, "f", completed("f-1"))
    assert await agents.head() == 3


async def test_the_agents_user_cannot_write_around_the_append_function(agents, lease):
    for statement in [
        "INSERT INTO events SELECT * FROM events",
        "UPDATE events SET type = 'approval.decided'",
        "UPDATE writers SET writer = 'kingclaw_agents'",
        "INSERT INTO writers VALUES ('x', 'kingclaw_agents', '{approval}')",
        "INSERT INTO leases (task, flow, role, position) VALUES ('f-9', 'f', 'reviewer', 1)",
        "UPDATE leases SET task = 'f-9'",
        "SELECT track_work(events) FROM events",
        "UPDATE flow_views SET status = 'completed'",
        "UPDATE consumers SET position = 99",
        "CREATE TABLE public.mine ()",
    ]:
        with pytest.raises(InsufficientPrivilege):
            await agents.database.query(statement)


async def test_the_agents_login_cannot_become_another_user(open_log, login):
    with psycopg.connect(login("agents"), autocommit=True) as connection:
        for statement in [
            "SET ROLE kingclaw_ceo",
            "SET ROLE kingclaw_reviewer",
            "SET ROLE kingclaw_owner",
            "SELECT set_config('role', 'kingclaw_ceo', false)",
            "SET SESSION AUTHORIZATION kingclaw_ceo",
        ]:
            with pytest.raises(InsufficientPrivilege):
                connection.execute(statement)
    with pytest.raises(BadInput, match="cannot act as kingclaw_ceo"):
        await open_log("ceo", login("agents"))


async def test_the_agents_login_gains_nothing_by_resetting_its_role_or_shadowing_a_table(open_log, login):
    agents = await open_log("agents", login("agents"))
    await agents.database.query("RESET ROLE")
    await agents.database.query(
        "CREATE TEMP TABLE writers AS "
        "SELECT 'flow' kind, 'kingclaw_agents' writer, '{approval}'::text[] families"
    )
    with pytest.raises(Forbidden):
        await write(agents, "f", DECISION)


async def test_a_task_event_needs_the_lease_of_that_very_task(agents, lease):
    for not_held in [
        Lease("f-2", "f", 0),  # nobody has claimed it
        Lease("f-2", "f", lease.fence),
        Lease("f-9", "f", lease.fence),
        lease._replace(fence=None),
        lease._replace(flow="other"),
    ]:
        with pytest.raises(LeaseLost):
            await work(agents, not_held, completed(not_held.task))
    assert await agents.head() == 3


async def test_a_task_cannot_speak_for_another_such_as_its_own_reviewer(agents, lease):
    for forged in [
        completed("f-2"),
        te.TaskFailed("f-2", "model", "no", Usage()),
        te.TaskStarted("f-2"),
        asked("f-3", by="f-1"),  # would create the lease of a later step
        asked("f-10", by="f-1"),
        asked("f-1-1", by="f-2"),
        asked("f-1-1", by=None),
    ]:
        with pytest.raises(Forbidden):
            await work(agents, lease, forged)
    await work(agents, lease, te.TaskStarted("f-1"), completed("f-1"))
    assert await agents.head() == 5


async def test_the_ceo_user_writes_flows_only_and_each_under_its_own_id(ceo):
    await write(ceo, "f", started("f"), assigned("f-1"), DECISION)
    with pytest.raises(Forbidden):
        await work(ceo, Lease("f-1", "f", 0), completed("f-1"))
    with pytest.raises(Forbidden):
        await write(ceo, "f", completed("f-1"))
    for flow in ["other", None]:
        with pytest.raises(Forbidden):
            await ceo.append("flow-f", 3, [NewEvent(note())], actor="ceo", flow=flow)


@pytest.mark.parametrize("user", ["reader", "owner"])
async def test_the_reader_user_can_upload_a_file_and_write_nothing_else(open_log, login, user):
    reader = await open_log("reader", login(user))
    with pytest.raises(InsufficientPrivilege):
        await write(reader, "f", DECISION)
    writable = await reader.database.query(
        """SELECT name FROM unnest(%s::text[]) AS name
           WHERE has_table_privilege(name, 'DELETE, TRUNCATE, TRIGGER')
              OR has_any_column_privilege(name, 'INSERT, UPDATE')""",
        [TABLES],
    )
    assert writable == []
    assert await reader.blobs([await reader.store_blob(b"prices")]) == [b"prices"]
