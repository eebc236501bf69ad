"""A team's check comes between his approval and the action. Here it is one on deployments."""

import asyncio
import sys
from collections import deque
from uuid import uuid4

import pytest

from kingclaw.company.action_checks import ActionCheck
from kingclaw.company.teams import discover
from kingclaw.errors import Conflict
from kingclaw.platform.log.commands import change
from proto import flow_events as fe
from proto.ids import flow_stream
from tests.support.model import pay


class Checks:
    """It passes, or else gives the next of `answers`: a cause, an error, or an event to wait for first."""

    def __init__(self):
        self.seen, self.answers, self.reached = [], deque(), asyncio.Event()

    async def check(self, approval, packet, context):
        self.seen.append(approval)
        self.reached.set()
        answer = self.answers.popleft() if self.answers else None
        if isinstance(answer, Exception):
            raise answer
        if isinstance(answer, asyncio.Event):
            await answer.wait()
            return None
        return answer

    def hold(self):
        self.reached.clear()
        self.answers.append(release := asyncio.Event())
        return release


@pytest.fixture
def team():
    return discover().installed["engineering"]


@pytest.fixture(autouse=True)
def checks(team, monkeypatch):
    checks = Checks()
    added = [ActionCheck(kind, checks.check) for kind in ("deployment", "payment")]
    monkeypatch.setattr(team, "extensions", (*team.extensions, *added))
    return checks


async def test_a_refusal_ends_the_flow_and_leaves_nothing_to_retry(wired, hook, checks, model):
    checks.answers.extend(["Too late.", ZeroDivisionError("no equity"), "Too much."])
    for cause in ("Too late.", "ZeroDivisionError: no equity"):
        flow = await wired.approve(await wired.order("engineering"))
        [approval] = flow.approvals
        assert (flow.status, approval.action, approval.attempts) == ("rejected", "refused", 0)
        assert cause in approval.detail
    with pytest.raises(Conflict):
        await wired.client.retry(approval.id)

    model.script("secretary", pay())
    assert (await wired.approve(await wired.spawn("secretary"))).status == "completed"
    assert "a check refused it" in str(model.by("secretary")[-1].results)
    assert (hook.received, await wired.client.unsettled()) == ([], [])


async def test_nothing_goes_once_the_team_has_lost_its_check(wired, hook, team, monkeypatch):
    flow = await wired.order("engineering")
    monkeypatch.setattr(team, "extensions", team.extensions[:-2])
    await wired.restart()
    [approval] = (await wired.approve(flow)).approvals
    assert (approval.action, approval.detail) == ("refused", wired.company.words("action.check_missing"))
    assert hook.received == []


async def test_it_is_handed_over_only_after_the_check(office, checks):
    flow, release = await office.order("engineering"), checks.hold()
    assert (await office.client.approve(flow.pending[0].id)).action == "due"
    await checks.reached.wait()
    assert (await office.client.flow(flow.id)).approvals[0].action == "due"
    release.set()
    flow = await office.wait(flow)
    assert (flow.status, flow.approvals[0].action) == ("completed", "handed_over")


async def test_a_check_that_was_cut_short_is_made_afresh_and_a_cancel_beats_it(wired, hook, checks):
    [cut], [cancelled] = [(await wired.order("engineering")).pending for _ in "12"]
    checks.hold()
    await wired.client.approve(cut.id)
    await checks.reached.wait()
    await wired.restart()
    assert ((await wired.client.outcome(cut.id)).action, checks.seen) == ("done", [cut.id, cut.id])

    release = checks.hold()
    await wired.client.approve(cancelled.id)
    await checks.reached.wait()
    await wired.client.cancel(cancelled.flow)
    release.set()
    await wired.approve(await wired.order("engineering"))
    assert (await wired.client.approval(cancelled.id)).action == "cancelled"
    assert cancelled.id not in [sent.headers["webhook-id"] for sent in hook.received]


async def test_failed_means_that_it_surely_did_not_happen_and_neither_is_retried(wired, hook):
    for status, outcome in [(422, "failed"), (409, "unknown"), (503, "unknown")]:
        hook.answers.append(status)
        [approval] = (await wired.approve(await wired.order("engineering"))).approvals
        assert approval.action == outcome
        with pytest.raises(Conflict, match=wired.company.words("action.cannot_retry")):
            await wired.client.retry(approval.id)
    assert len(hook.received) == 3


async def test_a_command_that_crashes_may_have_acted(idle_office):
    office = idle_office
    script = "import sys; sys.exit(int(open('code').read()))"
    office.configure(f'[connectors.deployment]\ncommand = ["{sys.executable}", "-c", "{script}"]')
    await office.start()
    for code, outcome in [("65", "failed"), ("1", "unknown")]:
        office.write("code", code)
        assert (await office.approve(await office.order("engineering"))).approvals[0].action == outcome


async def test_what_waited_in_a_restored_backup_may_have_gone_since(wired, hook, checks):
    flow = await wired.order("engineering")
    async with wired.servers.connect("ceo") as (log, _):
        await change(
            log,
            flow_stream(flow.id),
            lambda _: [fe.FlowRestored(flow.created_at)],
            first_id=uuid4(),
            actor="owner",
            flow=flow.id,
        )
    [approval] = (await wired.approve(flow)).approvals
    assert (approval.action, checks.seen, hook.received) == ("unknown", [], [])


async def test_a_check_that_is_not_required_leaves_retries_and_runs_before_each(
    hook, idle_office, team, checks, monkeypatch
):
    office, optional = idle_office, ActionCheck("deployment", checks.check, required=False)
    monkeypatch.setattr(team, "extensions", (*team.extensions[:-2], optional))
    office.configure(hook.connectors())
    await office.start()
    hook.answers.append(503)
    checks.answers.extend([None, "Not now."])
    [approval] = (await office.approve(await office.order("engineering"))).approvals
    for expected in [("unknown", 1), ("done", 2)]:  # a refused retry does not say that nothing was sent
        await office.client.retry(approval.id)
        assert ((await office.client.outcome(approval.id)).action, len(hook.received)) == expected
