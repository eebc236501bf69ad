"""What the holder of a lease cannot do to make a review pass."""

import pytest
from msgspec.structs import replace

from kingclaw.platform.log.store import Forbidden, NewEvent
from proto import task_events as te
from proto.actions import ActionRequest
from proto.work import Usage
from tests.platform.log.writing import asked, assigned, started, work, write


def report(task, text="Done."):
    return te.TaskCompleted(task, "report", {"summary": text}, Usage())


def question(task, action=None, **changes):
    plain = asked(task, by=task.rpartition("-")[0])
    return replace(plain, assignment=replace(plain.assignment, **changes), action=action)


PAYMENT = ActionRequest(kind="payment", type="action", content={"amount": 1})


@pytest.fixture
async def lease(ceo, leases):
    await write(ceo, "f", started("f"), assigned("f-1"))
    [lease] = await leases.claim(["engineer"], 1)
    return lease


async def test_a_task_hands_in_one_result_so_that_the_one_reviewed_is_the_one_approved(agents, lease):
    for first in [report("f-1", "Pay me."), te.TaskFailed("f-1", "model", "", Usage()), question("f-1-1")]:
        with pytest.raises(Forbidden):
            await work(agents, lease, first, report("f-1"))
    await work(agents, lease, te.TaskStarted("f-1"), report("f-1"))


async def test_an_action_cannot_be_asked_for_under_the_id_of_an_earlier_question(agents, leases, lease):
    await work(agents, lease, question("f-1-1", role="copywriter"))
    [answering] = await leases.claim(["copywriter"], 1)
    await work(agents, answering, report("f-1-1"))
    [lease] = await leases.claim(["engineer"], 1)
    with pytest.raises(Forbidden):
        await work(agents, lease, question("f-1-1", PAYMENT, kind="review"))
    await work(agents, lease, question("f-1-2", PAYMENT, kind="review"))


async def test_a_task_can_start_no_review_but_the_reviewers_of_an_action(agents, lease):
    for forged in [
        question("f-1-1", kind="review"),
        question("f-1-1", kind="spawn"),
        question("f-1-1", kind="call"),
        question("f-1-1", PAYMENT),
        question("f-1-1", PAYMENT, kind="review", role="engineer"),
    ]:
        with pytest.raises(Forbidden):
            await work(agents, lease, forged)


async def test_a_question_whose_commit_is_sent_again_is_not_taken_for_a_second_one(agents, lease):
    events = [NewEvent(question("f-1-1"))]
    for _ in range(2):
        await agents.append("task-f-1", 0, events, actor="engineer", flow="f", fence=lease.fence)
    assert len(await agents.stream("task-f-1")) == 1
