"""Hired roles, where each service has a company of its own, as on Kubernetes."""

from contextlib import nullcontext

import pytest

from kingclaw.client import Client
from kingclaw.errors import BadInput, NotFound
from kingclaw.platform.log.problems import open_problems
from kingclaw.views import staff
from proto import cron, subjects
from services.ceo.service import ceo_service
from services.ceo.unserved_watch import UnservedWatch
from tests.support.model import Held, call
from tests.support.shell import Shell

HIRE = {"action": "hire", "role": "support", "title": "客服", "team": "marketing", "persona": "回覆顧客。"}


async def test_the_next_request_sees_a_change_though_no_wake_up_came(idle_office, model, monkeypatch):
    office = idle_office

    async def at_another_replica(request):
        async with (
            office.servers.connect("ceo") as link,
            ceo_service(link, office.company, office.settings, rehearsal=False, private=True),
        ):
            await Client(link).request("role_change", request)

    monkeypatch.setattr(staff, "repeating", lambda *_: nullcontext())
    for name in ("ceo", "memory", "scheduler", "reviewer"):
        await office.start(name)
    await at_another_replica(HIRE)
    await office.start("others")
    await at_another_replica({"action": "change", "role": "support", "persona": "只說台語。"})

    assert (await office.spawn("客服")).status == "completed"
    assert "只說台語。" in model.by("support")[0].instructions and model.by("reviewer")
    job = cron.AddJob(agent="客服", task="整理客訴", every="1d")
    assert (await office.bus.request(subjects.CRON_ADD, job, cron.Job)).agent == "support"
    await at_another_replica({"action": "dismiss", "role": "support"})
    jobs = (await office.bus.request(subjects.CRON_LIST, cron.ListJobs(), cron.Jobs)).jobs
    assert [[*each.lacks] for each in jobs if each.agent == "support"] == [["hired_role"]]


async def test_the_ceo_service_keeps_the_rules_and_a_repeat_changes_nothing(office):
    with pytest.raises(BadInput, match="不能給"):
        await office.client.request("role_change", HIRE | {"tools": ["run_order"]})
    with pytest.raises(BadInput, match="deliverable"):
        await office.client.request("role_change", HIRE | {"deliverable": "report"})
    for _ in range(2):
        assert await office.client.request("role_change", HIRE, key="k") == {"number": 1}


async def test_a_dismissal_ends_the_work_in_hand_with_its_reason(office, model):
    await office.client.request("role_change", HIRE)
    model.script("support", held := Held(call("calculate", expression="1")))
    flow = await office.client.spawn("support", "回覆客訴。")
    await model.until(lambda: model.by("support"))
    await office.client.request("role_change", {"action": "dismiss", "role": "support"})
    held.release()
    assert "已解聘" in (await office.until("task.failed")).body.reason
    assert (await office.wait(flow)).status != "completed"
    with pytest.raises(NotFound, match="已解聘"):
        await office.spawn("support")


async def test_he_is_told_of_work_that_nobody_takes(idle_office):
    office, company = idle_office, idle_office.company
    await office.start("ceo")
    await office.client.request("role_change", HIRE)
    flow = await office.client.spawn("support", "回覆客訴。")
    async with office.servers.connect("ceo") as link:
        await staff.refresh_roles(link.log, company)
        watch = UnservedWatch(link.log, company)
        await watch.check()
        assert not await open_problems(link.log)
        await watch.check()
        assert [each.problem.kind for each in await open_problems(link.log)] == ["role_unserved"]
        await office.start("agents")
        await office.wait(flow)
        await watch.check()
        assert not await open_problems(link.log)


async def test_it_outlasts_rebuild_prune_and_a_restore_and_works_with_no_company_up(
    office, kingclaw, tmp_path
):
    await office.client.request("role_change", HIRE | {"persona": "回覆顧客，有事找王小明先生。"})
    await office.stop()
    await kingclaw.text("erase", stdin="王小明先生")
    await kingclaw.text("rebuild")
    await kingclaw.text("prune", "--days", "7")
    saved = await kingclaw.json("backup", "backups")

    new = Shell({"KINGCLAW_HOME": str(tmp_path / "new")}, tmp_path)
    await new.text("restore", saved["file"])
    flow = await new.json("spawn", "客服", "回覆客訴。")
    assert (flow["status"], [step["role"] for step in flow["steps"]]) == (
        "completed",
        ["support", "reviewer"],
    )
    [role] = (await new.json("roles", "客服"))["roles"]
    assert role["hired"] and "回覆顧客" in role["persona"] and "王小明" not in role["persona"]
    assert [team["name"] for team in await new.json("teams") if "support" in team["roles"]] == ["marketing"]
    undone = await new.json("roles", "--undo", "1")
    assert [each["type"] for each in undone["history"]] == ["team.roles.hired", "team.roles.dismissed"]


async def test_listing_the_teams_makes_no_database_and_needs_none(tmp_path):
    shell = Shell({"KINGCLAW_HOME": str(tmp_path)}, tmp_path)
    teams = await shell.json("teams")
    assert not (tmp_path / "data").exists()
    (tmp_path / "data/postgres/store").mkdir(parents=True)
    (tmp_path / "data/postgres/store/PG_VERSION").write_text("9")
    assert await shell.json("teams") == teams and "無法列出聘用的角色" in (await shell("teams")).err
