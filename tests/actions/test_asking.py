"""A role asks for an action in mid-task."""

import pytest

from tests.support.model import call, pay, verdict


def told(model):
    return model.by("secretary")[-1].results


async def test_it_waits_without_a_lease_through_a_restart_and_learns_the_outcome(wired, model, hook):
    model.script("secretary", pay())
    flow = await wired.spawn("secretary", "Pay the printer.")
    assert [(task.role, task.status) for task in flow.tasks] == [
        ("secretary", "waiting"),
        ("reviewer", "completed"),
    ]
    assert "1200.50" in model.by("reviewer")[0].task and "Pay the printer." in model.by("reviewer")[0].task
    assert await wired.log.database.query("SELECT waiting, isfinite(until) FROM leases") == [(True, False)]

    await wired.restart()
    flow = await wired.approve(flow)

    assert (flow.status, flow.result.type, flow.packet) == ("completed", "report", None)
    assert [(r["outcome"], r["reply"]) for r in told(model)] == [("done", "HTTP 200 receipt 42")]
    assert (len(model.by("secretary")), len(hook.received)) == (2, 1)


async def test_it_learns_a_note_and_a_rejection_and_cannot_ask_again(wired, model, hook):
    model.script("secretary", pay(), pay(amount="600"), pay(amount="599"))
    flow = await wired.spawn("secretary")
    await wired.client.revise(flow.pending[0].id, "Half now.")
    await wired.client.reject((await wired.wait(flow)).pending[0].id, reason="Not this month.")

    assert (await wired.wait(flow)).status == "completed"
    *answers, refusal = told(model)
    assert [(a["outcome"], a["note"]) for a in answers] == [
        ("sent_back", "Half now."),
        ("rejected", "Not this month."),
    ]
    assert "closed the matter" in refusal["error"] and hook.received == []


async def test_an_unknown_outcome_keeps_it_waiting_until_the_chairman_has_settled_it(wired, model, hook):
    hook.answers.append(502)
    model.script("secretary", pay())
    flow = await wired.approve(await wired.spawn("secretary"))
    assert (flow.status, flow.tasks[0].status) == ("escalated", "waiting")

    await wired.client.dismiss(flow.approvals[0].id)
    assert ((await wired.wait(flow)).status, told(model)[0]["outcome"]) == ("completed", "unknown")


@pytest.mark.parametrize(("judged", "asks", "cause"), [("revise", 4, "revisions"), ("block", 1, "blocked")])
async def test_asking_is_no_way_round_review(wired, model, judged, asks, cause):
    model.always("secretary", call("request_message", summary="Hi.", audience="All", text="It cures colds."))
    model.always("reviewer", verdict(judged, finding="Unlawful claim."))
    flow = await wired.spawn("secretary")

    assert (flow.escalation.cause, flow.approvals, len(model.by("secretary"))) == (cause, [], asks)
    assert all("Unlawful claim." in answer["note"] for answer in told(model))
    assert await wired.log.database.query("SELECT task FROM leases") == []


async def test_a_failed_review_lets_nothing_through(wired, model):
    model.script("secretary", pay())
    model.script("reviewer", call("give_up", reason="No."))
    assert ((await wired.spawn("secretary")).approvals, told(model)[0]["outcome"]) == ([], "not_reviewed")


async def test_a_step_that_is_done_again_is_told_what_was_already_paid(wired, model):
    model.script("secretary", pay(), call("give_up", reason="Lost."))
    flow = await wired.approve(await wired.spawn("secretary"))
    await wired.client.resume(flow.id)
    await wired.wait(flow)
    assert "- payment, done:" in model.by("secretary")[-1].brief


async def test_cancelling_withdraws_the_request_and_only_a_real_task_can_make_one(wired, model):
    await wired.start("memory")
    model.script("secretary", pay(amount="1,200"), pay(amount="0"), pay())
    flow = await wired.spawn("secretary")
    assert ["amount" in result["error"] for result in told(model)] == [True, True]
    assert (await wired.client.cancel(flow.id)).approvals[0].status == "cancelled"

    await wired.client.send("secretary", "Pay.")
    await wired.wait(await wired.client.run("nightly"))
    assert ["request_payment" in request.tools for request in model.by("secretary")[-2:]] == [False, False]


async def test_with_two_requests_pending_the_packet_is_that_of_the_last(idle_office, model):
    steps = ", ".join(f'{{ id = "{name}", spawn = "secretary", task = "Pay" }}' for name in "ab")
    idle_office.write("orders/bills.toml", f'title = "Bills"\nsteps = [{steps}]')
    model.script("secretary", pay(amount="1"), pay(amount="2"))
    await idle_office.start()
    flow = await idle_office.client.run("bills")
    await idle_office.until("approval.requested", lambda event: event.body.approval.endswith("a2"))

    await idle_office.client.approve(f"{flow.id}-a2")
    flow = await idle_office.client.flow(flow.id)
    assert [flow.packet.hash()] == [approval.hash for approval in flow.pending]
