"""A team's own stream: who can write it, and what keeps it whole."""

import asyncio
import json
import sys
from decimal import Decimal

import nats
import pytest
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from kingclaw import sdk
from kingclaw.company.teams import discover
from kingclaw.errors import BadInput, KingClawError, NotFound, Unreadable
from kingclaw.local.servers import open_servers
from kingclaw.platform.log.database import Database
from kingclaw.platform.log.store import EventLog, Forbidden, NewEvent
from kingclaw.platform.settings import Settings
from proto.events import BODIES
from proto.proposals import ProposalAnswered
from tests.platform.operate.test_backup import new_database  # noqa: F401
from tests.secrets.test_retention import pass_days
from tests.support.fund import amounts, team  # noqa: F401

# ruff: noqa: F811


async def eventually(condition):
    """For what no event announces."""
    async with asyncio.timeout(30):
        while not await condition():
            await asyncio.sleep(0.02)


async def test_a_request_is_made_once_and_racing_ones_are_decided_in_turn(idle_office):
    await idle_office.start("ceo", "ceo-2")
    client = idle_office.client
    for by in ("chairman", "another"):
        assert await client.request("fund_pay", {"amount": "3", "by": by}, key="k") == {"amount": "3"}
    sent = [client.request("fund_pay", {"amount": "-1"}) for _ in range(8)]
    refused = [each for each in await asyncio.gather(*sent, return_exceptions=True) if type(each) is BadInput]
    assert await amounts(idle_office) == [3, -1, -1, -1] and len(refused) == 5

    with pytest.raises(BadInput, match="amount"):
        await client.request("fund_pay", {"amount": "much"})
    with pytest.raises(NotFound, match="no request fund_pey"):
        await client.request("fund_pey", {})


async def test_no_login_but_the_ceo_services_writes_it_and_no_role_can_ask(team, stack, database_url):
    async def no_wake(_):
        pass

    name = conninfo_to_dict(database_url)["dbname"]
    writes = {"team-fund": team.fund.Paid(Decimal(1)), "proposal-x": ProposalAnswered("x", "done", "him")}
    for user in ("agents", "reviewer", "memory", "scheduler", "bridge"):
        async with Database.open(make_conninfo(stack.database_url(user), dbname=name), user, 1) as database:
            for stream, body in writes.items():
                with pytest.raises(Forbidden):
                    await EventLog(database, no_wake).append(stream, 0, [NewEvent(body)], actor="chairman")
    for user in ("agents", "reviewer"):
        refusals = asyncio.Queue()
        client = await nats.connect(stack.nats_url(user), error_cb=refusals.put)
        for subject in (team.fund.PAY.subject, "kingclaw.chairman.answer_proposal"):
            await client.publish(subject, b'{"amount": "1"}')
            assert f'publish to "{subject}"' in str(await asyncio.wait_for(refusals.get(), 30))
        await client.close()


async def test_a_reaction_that_crashes_is_told_of_stops_no_flow_and_catches_up_once(team, idle_office):
    office, team.failing = idle_office, {"charge", "watch", "drop"}
    await office.start()
    flow = await office.spawn("secretary")
    assert flow.status == "completed"
    problem = (await office.until("problem.opened")).body.problem
    assert (problem.kind, problem.subject) == ("reaction_failed", "watch")
    await eventually(lambda: office.log.database.query("SELECT FROM parked WHERE error LIKE '%%of order%%'"))
    with pytest.raises(KingClawError, match="fund_drop of the team support failed: RuntimeError: drop is"):
        await office.client.request("fund_drop", {"amount": "0"})

    team.failing = set()
    await office.until("problem.closed")
    await office.stop("agents", "ceo")
    await office.start("ceo")

    async def seen_twice():
        return len(team.flows) == 2

    await office.until("team.fund.paid")
    await office.stop("ceo")
    async with office.servers.connect("ceo") as link:  # as if it had died before it saved its position
        await link.log.database.query("UPDATE consumers SET position = 0 WHERE name = 'reaction-charge'")
    team.flows.clear()
    await office.start("ceo", "ceo-2")
    await eventually(seen_twice)
    assert await amounts(office) == [1] and len(await office.client.flows()) == 2

    dropping = {"amount": "0", "note": team.flows[0]}
    assert [(await office.client.request("fund_drop", dropping))["amount"] for _ in "12"] == ["1", "0"]
    assert (await office.client.flow(team.flows[0])).status == "cancelled"


async def test_a_team_that_is_off_or_broken_refuses_clearly_and_misses_no_event(
    team, idle_office, monkeypatch
):
    office = idle_office
    await office.start()
    await office.spawn("secretary")
    await office.until("team.fund.paid")

    office.configure("teams.support.enabled = false")
    await office.restart()
    with pytest.raises(NotFound, match="the team support is switched off"):
        await office.client.request("fund_pay", {"amount": "5"})
    await office.spawn("secretary")

    office.configure()
    with monkeypatch.context() as broken:
        broken.setitem(sys.modules, "support_team", None)
        broken.delitem(BODIES, "team.fund.paid")
        discover.cache_clear()
        await office.restart()
        with pytest.raises(NotFound, match="its team may be broken"):
            await office.client.request("fund_pay", {"amount": "5"})
        with pytest.raises(Unreadable, match="no installed team knows"):
            await team.fund.FUND.read(office.log)
        assert (await office.until("problem.opened")).body.problem.kind == "reactions_stopped"
        last = await office.spawn("secretary")
    assert await amounts(office) == [1]

    discover.cache_clear()
    await office.restart()
    await office.until("team.fund.paid", lambda event: event.body.note == last.id)
    await office.until("problem.closed")
    assert await amounts(office) == [1, 1, 1]


async def test_its_command_needs_no_company_and_erase_changes_no_amount(kingclaw, idle_office, tmp_path):
    kingclaw.program = [sys.executable, "-P", "-m", "kingclaw"]
    kingclaw.environ["PYTHONPATH"] = str(tmp_path / "site")
    assert await kingclaw.json("fund", "add", "98765432") == {"amount": "98765432"}
    assert "基金不夠" in (await kingclaw("fund", "add", "-98765433")).err
    listed = json.loads(await kingclaw.text("schemas"))
    assert {"kingclaw.chairman.fund_pay", "kingclaw.events.team.fund.paid"} <= listed.keys()

    await idle_office.start("ceo")
    await idle_office.client.request("fund_pay", {"amount": "1", "note": "給王小明_0912的"})
    kingclaw.program = [sys.executable, "-m", "kingclaw"]
    del kingclaw.environ["PYTHONPATH"]  # so erase has to do without the team
    assert "nothing was erased" in (await kingclaw("erase", stdin="98765432")).err
    await kingclaw.text("erase", stdin="王小明_0912")
    assert await amounts(idle_office) == [98765432, 1]
    assert "王小明" not in (await idle_office.bodies("team.fund.paid"))[1].note


def test_what_could_not_work_is_refused_when_the_team_is_loaded(team):
    fund = team.fund
    for make, cause in [
        (lambda: sdk.TeamStream("a.b"), "needs a name"),
        (lambda: sdk.ChairmanRequest("approve", fund.Pay, fund.Balance, fund.pay), "belongs to management"),
        (lambda: sdk.ChairmanRequest("x", fund.Paid, fund.Balance, fund.pay), "subclass of TeamRequest"),
        (lambda: sdk.Reaction("x", "flow.ended", team.charge), "list of types"),
        (lambda: sdk.ChatCommand("x", ".*", fund.answer), "empty message"),
    ]:
        with pytest.raises(BadInput, match=cause):
            make()


async def test_prune_rebuild_and_a_restore_leave_it_whole(team, office, kingclaw, database_url, new_database):
    await office.spawn("secretary")
    await office.until("team.fund.paid")
    await office.stop("agents")
    await pass_days(office, database_url, 8)
    await office.stop()
    before = [(event.id, event.body) for event in await team.fund.FUND.read(office.log)]
    assert (await kingclaw.json("prune", "--days", "7"))["flows"]
    await kingclaw.text("rebuild")
    saved = await kingclaw.json("backup", "backups")
    kingclaw.environ |= {"KINGCLAW_DATABASE_URL": new_database, "KINGCLAW_HOME": str(kingclaw.folder / "new")}
    await kingclaw.text("restore", saved["file"])
    async with open_servers(Settings(kingclaw.environ)) as servers, servers.connect("ceo") as link:
        assert [(event.id, event.body) for event in await team.fund.FUND.read(link.log)] == before != []
        await link.log.append("team-fund", len(before), [NewEvent(team.fund.Paid(Decimal(1)))], actor="him")
