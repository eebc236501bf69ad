"""The short run, and proof that the checker can fail: the record is falsified in one way after another."""

from copy import copy
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal

import msgspec
import pytest
from msgspec.structs import replace as changed

from kingclaw.teams.quant.portfolio.limits import Limits, LimitsSet
from kingclaw.teams.quant.portfolio.tickets.events import Halted, TicketClosed, TicketIssued, TicketReleased
from proto import cron
from proto import flow_events as fe
from proto import task_events as te
from proto.company_events import CompanyPaused, CompanyResumed
from proto.memory import EntryWritten
from proto.problems import CheckRequested, ProblemClosed, ProblemOpened
from proto.work import Usage
from tests.chaos.checker import GUARANTEES, check, turns
from tests.chaos.faults import Fault
from tests.chaos.long_faults import BEHIND, DISK, OUTAGE
from tests.chaos.run import SHORT, run
from tests.chaos.workload import ERRANDS

pytestmark = pytest.mark.slow

ENDS, ONCE, GATES, REPEATS, PROJECTIONS, WAITED, TOLD, TICKETS = GUARANTEES


async def test_the_guarantees_hold_under_faults_and_the_checker_sees_each_broken(tmp_path):
    record = await run(tmp_path, 1, len(ERRANDS), SHORT)
    assert (check(record), record.crashes) == ({}, [])

    for guarantee, words, falsified in falsifications(record):
        assert any(words in problem for problem in GUARANTEES[guarantee](falsified)), words
    if record.left_out:
        pytest.skip("; ".join(record.left_out))


def falsifications(record):
    """The guarantee that each breaks, what the checker must say, and the record."""

    def first(kind, where=lambda body: True):
        return next(event for event in record.of(kind) if where(event.body))

    def without(gone):
        return replace(record, events=[event for event in record.events if event is not gone])

    def again(event):
        return replace(record, events=[*record.events, event])

    def rewritten(old, **fields):
        new = changed(old, data=msgspec.Raw(msgspec.json.encode(changed(old.body, **fields))))
        return replace(record, events=[new if event is old else event for event in record.events])

    def diary(**fields):
        return replace(record, diary=replace(record.diary, **fields))

    def table(name, rows):
        return replace(record, tables=record.tables | {name: rows})

    yield ENDS, "neither ended nor waits", without(first(fe.FlowEnded, lambda body: body.result))
    yield ENDS, "is not in the log", diary(flows=["lost"])
    yield ENDS, "never posted", table("discord_posts", [])
    yield ENDS, "no answer", replace(record, posts=[])
    yield ENDS, "stopped short", replace(record, behind=["relay"])
    completed = {event.body.task for event in record.of(fe.StepCompleted)}
    notes = [e for e in record.of(EntryWritten) if e.body.kind == "note" and e.body.task in completed]
    yield ENDS, "left no note", replace(record, events=[e for e in record.events if e not in notes])

    delivery, post = record.deliveries[0], copy(record.posts[-1])
    post.id += 1
    # Twice, since its step may have been withdrawn by the end, and then it may begin once more.
    begun = first(fe.StepStarted, lambda body: body.assignment.kind == "call")
    yield ONCE, "began again", replace(record, events=[*record.events, begun, begun])
    yield ONCE, "a task ended 2 times", again(first(te.TaskCompleted))
    yield ONCE, "was dealt with 2 times", again(first(cron.JobFired))
    yield ONCE, "neither run nor written off", without(first(cron.JobFired))
    disabled = first(cron.JobEdited)
    yield ONCE, "neither run nor written off", again(changed(disabled, at=disabled.at + timedelta(hours=1)))
    yield ONCE, "was received", replace(record, deliveries=[*record.deliveries, delivery, delivery])
    yield ONCE, "a post too many", replace(record, posts=[*record.posts, post])
    yield ONCE, "is not in Discord", replace(record, posts=record.posts[1:])
    yield ONCE, "are on paper", without(first(cron.JobAdded, lambda body: body.job == _live(record)))

    packet = first(fe.ApprovalRequested, lambda body: body.can_revise and not body.asked_by)
    passed = [
        e for e in record.of(te.TaskCompleted) if e.flow == packet.flow and e.position < packet.position
    ]
    review = next(event for event in reversed(passed) if event.body.type == "review")
    forged = delivery._replace(body=delivery.body + b" ")
    # The auditor says that the review objects, or that its work has not passed, whichever it meets first.
    yield GATES, f"flow {packet.flow}, at", rewritten(review, output={"verdict": "block"})
    yield GATES, "he never ordered", diary(ordered=set())
    yield GATES, "had not approved those bytes", replace(record, deliveries=[forged])
    yield (
        GATES,
        "came after its cancel",
        again(changed(first(te.ModelRequested), flow=record.diary.cancelled[0])),
    )
    yield GATES, "an intent of its own", replace(record, calls=record.calls * 2)
    checks = [replace(record.calls[0], role=None)] * len(record.of(te.ModelRequested, CheckRequested))
    yield GATES, "calls and checks", replace(record, calls=record.calls + checks)

    call = next(turn.calls[0] for turn in turns(record).values() if turn.replies and len(turn.calls) == 1)
    repeated = replace(record, calls=[*record.calls, replace(call, tag="[again]")])
    for fault in [
        Fault("kill", call.worker, call.ended + 60, call.ended + 61),  # too late to be the cause
        Fault("kill", "ceo-1", call.arrived, call.ended),
        Fault("wipe nats", "nats", call.arrived, call.ended),
    ]:
        yield REPEATS, "[again]", replace(repeated, faults=[fault])

    for name, rows in record.live.items():
        if rows:
            yield PROJECTIONS, f"{name} has this row only", replace(record, live={name: rows[1:]})
    accounts = [row | {"output_tokens": row["output_tokens"] + 1} for row in record.tables["accounts"]]
    yield PROJECTIONS, "is booked", table("accounts", accounts)

    release, issued = record.of(TicketReleased)[0], first(TicketIssued)
    order = next(e for e in record.of(TicketIssued) if e.body.ticket.id == release.body.ticket)
    limit = [event for event in record.of(LimitsSet) if event.position < release.position][-1]
    expired = changed(order.body.ticket, expires_at=issued.at)
    halt = changed(first(Halted, lambda body: order.body.ticket.strategy in body.strategies), position=0)
    yield TICKETS, "after it had gone", again(release)
    yield TICKETS, "too late", rewritten(order, ticket=expired)
    yield TICKETS, "after a halt", replace(record, events=[halt, *record.events])
    yield TICKETS, "past the limit", rewritten(limit, limits=Limits(max_exposure=Decimal("0.1")))
    yield (
        TICKETS,
        "still counts",
        without(first(TicketClosed, lambda body: body.ticket == release.body.ticket)),
    )
    for sent in [each for each in record.deliveries if each.kind == "order_ticket"][:1]:
        its_release = first(
            TicketReleased, lambda body, sent=sent: body.approval == sent.headers["webhook-id"]
        )
        yield TICKETS, "reached the broker 2 times", replace(record, deliveries=[sent, sent])
        yield TICKETS, "with no release", without(its_release)
    for closed in [event for event in record.of(TicketClosed) if event.actor == "chairman"][:1]:
        events = [changed(event, actor="tickets") if event is closed else event for event in record.events]
        yield TICKETS, "without his word", replace(record, events=events)

    yield WAITED, "still taken to be down", table("outages", [{"subject": "model"}])
    yield TOLD, "never said to be over", without(record.of(ProblemClosed)[-1])
    for fault in record.long_faults:
        for guarantee, words, falsified in _of_long_fault(record, fault):
            yield guarantee, f"{fault.kind}: {words}", falsified


def _of_long_fault(record, fault):
    def during(*kinds):
        return [e for e in record.of(*kinds) if fault.began.position < e.position <= fault.over.position]

    def without(*gone):
        return replace(record, events=[event for event in record.events if event not in gone])

    def added(like, body=None):
        new = changed(like, type=body.TYPE, data=msgspec.Raw(msgspec.json.encode(body))) if body else like
        return replace(record, events=[*record.events, new])

    def as_if(**fields):
        return replace(record, long_faults=[replace(fault, **fields)])

    opened, closed = during(ProblemOpened)[0], during(ProblemClosed)[0]
    begins, ends = opened.body.problem.kind, closed.body.problem.kind
    yield TOLD, f"problem.opened of {begins} came 2 times", added(opened)
    yield TOLD, f"problem.closed of {ends} came 0 times", without(closed)
    yield TOLD, f"problem.opened of {begins} is not in Discord", replace(record, posts=[])
    yield TOLD, f"he heard of {begins} only when", as_if(mended=fault.began)
    yield TOLD, f"he was told that {ends} was over while", as_if(mended=fault.over)
    yield WAITED, "flow None escalated", added(opened, fe.FlowEscalated("step", "failed", "No model."))
    failed = te.TaskFailed(task="task", code="model", reason="No model.", usage=Usage())
    yield WAITED, f"{opened.stream} failed", added(opened, failed)

    if fault.kind == OUTAGE:
        probe = replace(record.calls[0], arrived=(opened.at.timestamp() + fault.mended.time) / 2)
        eager = [probe] * round(4 * (fault.mended.time - fault.began.time))  # as if the waits never grew
        yield WAITED, "too many probes", replace(record, calls=eager)
        yield WAITED, "no task waited", without(*during(te.TaskWaiting))
    if fault.kind == BEHIND:
        yield WAITED, "task t stayed behind", as_if(stuck=["t"])
    if fault.job:
        runs = [event for event in record.of(cron.JobFired) if event.body.job == fault.job]
        early = [changed(e, at=e.at - timedelta(minutes=1)) if e in runs else e for e in record.events]
        yield WAITED, f"job {fault.job} was due", without(*runs)
        yield WAITED, f"job {fault.job} was due", replace(record, events=early)
    if fault.kind == DISK:
        [paused], call = during(CompanyPaused), during(te.ModelRequested)[0]
        yield WAITED, "work should pause and go on", without(*during(CompanyResumed))
        yield WAITED, "work went on while", as_if(mended=fault.over)
        yield (
            WAITED,
            "task-t called",
            added(changed(call, stream="task-t", flow="f", position=paused.position + 1)),
        )


def _live(record):
    on_paper = (event.body for event in record.of(cron.JobAdded) if event.body.spec.order == "paper")
    return [added.job for added in on_paper if added.spec.params["symbol"] == "2330.TW"][-1]
