import asyncio
import socket

import pytest

from kingclaw.platform.log.database import connect
from kingclaw.platform.log.leases import Leases
from kingclaw.platform.log.store import LeaseLost
from proto import flow_events as fe
from proto import task_events as te
from tests.chaos.workload import insist
from tests.platform.log.writing import asked, assigned, completed, work, write

INTENT = te.ModelRequested("model")
ROLES = ["engineer", "copywriter"]


def tasks(claimed):
    return sorted(lease.task for lease in claimed)


async def test_a_claim_takes_the_oldest_free_tasks_of_its_roles(ceo, leases):
    await write(ceo, "f", assigned("f-1", "copywriter"), *(assigned(f"f-{n}") for n in (2, 3, 4)))
    await write(ceo, "g", assigned("g-1"))
    assert tasks(await leases.claim(["engineer"], 9, flow="g")) == ["g-1"]
    assert tasks(await leases.claim(["engineer"], 1, busy=["f-2"])) == ["f-3"]
    assert tasks(await leases.claim(["engineer"], 9)) == ["f-2", "f-4"]
    assert await leases.claim(["engineer"], 9) == []


async def test_replicas_that_claim_together_never_share_a_task(ceo, open_log):
    names = [f"f-{n:02}" for n in range(30)]
    await write(ceo, "f", *map(assigned, names))
    replicas = [Leases((await open_log("agents")).database, 60) for _ in range(3)]
    claims = await asyncio.gather(*(replica.claim(ROLES, 10) for replica in replicas * 2))
    assert tasks(lease for claim in claims for lease in claim) == names


async def test_a_takeover_fences_the_old_holder(ceo, agents, leases):
    await write(ceo, "f", assigned("f-1"))
    [old] = await Leases(agents.database, 0).claim(ROLES, 1)
    await work(agents, old, INTENT)  # run out, but not yet taken
    [new] = await leases.claim(ROLES, 1)
    with pytest.raises(LeaseLost):
        await work(agents, old, completed("f-1"))
    assert await leases.renew([old]) == set()
    await leases.release([old])
    assert await leases.claim(ROLES, 1) == []
    await work(agents, new, completed("f-1"))


async def test_renewing_keeps_a_task_and_releasing_frees_it_at_once(ceo, agents, leases):
    await write(ceo, "f", assigned("f-1"))
    held = await Leases(agents.database, 0).claim(ROLES, 1)
    assert await leases.renew(held) == {"f-1"}
    assert await leases.claim(ROLES, 1) == []
    await leases.release(held)
    assert tasks(await leases.claim(ROLES, 1)) == ["f-1"]


async def test_a_task_that_has_ended_can_write_no_more(ceo, agents, leases):
    await write(ceo, "f", assigned("f-1"))
    [lease] = await Leases(agents.database, 0).claim(ROLES, 1)
    await work(agents, lease, completed("f-1"))
    with pytest.raises(LeaseLost):
        await work(agents, lease, INTENT)
    assert await leases.claim(ROLES, 1) == []


async def test_a_task_that_asks_holds_no_lease_until_it_has_its_answer(ceo, agents, leases):
    await write(ceo, "f", assigned("f-1"))
    [asker] = await leases.claim(ROLES, 9)
    await work(agents, asker, asked("f-1-1", by="f-1"))
    [question] = await leases.claim(ROLES, 9)
    for fence in (asker.fence, asker.fence + 1):
        with pytest.raises(LeaseLost):
            await work(agents, asker._replace(fence=fence), INTENT)
    await work(agents, question, completed("f-1-1"))
    assert tasks(await leases.claim(ROLES, 9)) == ["f-1"]


async def test_a_withdrawal_stops_the_task_and_its_questions_and_no_other(ceo, agents, leases):
    await write(ceo, "f", assigned("f-1"), assigned("f-10"))
    asker, bystander = sorted(await leases.claim(ROLES, 9))
    await work(agents, asker, asked("f-1-1", by="f-1"))
    [question] = await leases.claim(ROLES, 9)
    await write(ceo, "f", fe.StepWithdrawn("work", "f-1"))
    with pytest.raises(LeaseLost):
        await work(agents, question, completed("f-1-1"))
    assert await leases.renew([asker, question, bystander]) == {"f-10"}
    assert await leases.claim(ROLES, 9) == []


async def test_just_after_an_outage_a_lease_that_ran_out_is_left_to_its_holder(ceo, agents, leases, owner):
    await write(ceo, "f", assigned("f-1"))
    await Leases(agents.database, 0).claim(ROLES, 1)
    await write(ceo, "f", assigned("f-2"))
    [(backend,)] = await agents.database.query("SELECT pg_backend_pid()")
    owner.execute(
        "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity "
        "WHERE datname = current_database() AND pid <> pg_backend_pid()"
    )
    assert await agents.database.query("SELECT pg_backend_pid()") != [(backend,)]
    assert tasks(await insist(leases.claim, ROLES, 9)) == ["f-2"]
    agents.database.last_outage -= 30
    assert tasks(await insist(leases.claim, ROLES, 9)) == ["f-1"]


async def test_a_connection_probes_a_server_that_has_gone_silent(database_url):
    async with await connect(database_url) as connection:
        with socket.fromfd(connection.fileno(), socket.AF_INET, socket.SOCK_STREAM) as wire:
            probing = [socket.TCP_KEEPINTVL, socket.TCP_KEEPCNT]
            assert [wire.getsockopt(socket.IPPROTO_TCP, option) for option in probing] == [5, 3]
