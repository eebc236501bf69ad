"""The guarantees, checked from the records alone. Each function yields what is wrong."""

import json
from collections import Counter, defaultdict
from datetime import timedelta
from hashlib import sha256
from typing import NamedTuple

from kingclaw.teams.quant.paper import ORDER as PAPER
from proto import cron
from proto import flow_events as fe
from proto import task_events as te
from proto.ids import flow_id, flow_of
from proto.memory import EntryWritten
from proto.problems import CheckRequested
from tests.chaos.long_checks import told_once, waited_out
from tests.chaos.long_faults import AHEAD, BEHIND, SHIFTS
from tests.chaos.ticket_checks import tickets_hold
from tests.services.ceo.auditor import Auditor

_ACTIONS = (fe.ActionDue, fe.ActionAttempted, fe.ActionEnded, fe.ActionDismissed)
_EARLY = timedelta(seconds=1)
_LATEST_SLOT = timedelta(seconds=90)  # both schedulers may be frozen, one after the other


def check(record):
    """What is wrong, under the name of each guarantee that is broken."""
    found = {name: [*guarantee(record)] for name, guarantee in GUARANTEES.items()}
    return {name: problems for name, problems in found.items() if problems}


def flows_end(record):
    flows = _by_flow(record)
    yield from (
        f"flow {flow} was accepted and is not in the log" for flow in {*record.diary.flows} - {*flows}
    )
    for event in record.of(cron.JobFired):
        if flow_id(event.body.key) not in flows:
            yield f"job {event.body.job} fired for {event.body.scheduled_for}, and no flow began"
    cards = {row["key"] for row in record.tables["discord_posts"] if row["message_id"]}
    for flow, events in flows.items():
        ended, asks = any(event.type == fe.FlowEnded.TYPE for event in events), _asks_of_him(events)
        if not ended and not asks:
            yield f"flow {flow} neither ended nor waits for him; its last event is {events[-1].type}"
        if not ended:
            yield from (f"flow {flow} waits for him, but {key} was never posted" for key in asks - cards)
        if ended and any(lease["flow"] == flow for lease in record.tables["leases"]):
            yield f"flow {flow} has ended and still has a lease"
    turns = Counter(_message_of(event) for event in record.of(fe.FlowStarted))
    answered = {post.reply_to.id for post in record.posts if post.reply_to}
    for message in map(_last_of_its_turn(record).get, record.diary.messages, record.diary.messages):
        if not turns[str(message)] or message not in answered:
            yield f"his message {message} got {turns[str(message)]} turns and no answer"
    for row in record.tables["parked"]:
        yield f"{row['consumer']} parked {row['stream']}: {row['error']}"
    yield from (f"{consumer} stopped short of the end of the log" for consumer in record.behind)
    yield from _notes_kept(record)


def _notes_kept(record):
    calls = {e.body.assignment.task for e in record.of(fe.StepStarted) if e.body.assignment.kind == "call"}
    noted = {event.body.task for event in record.of(EntryWritten) if event.body.kind == "note"}
    for task in sorted({event.body.task for event in record.of(fe.StepCompleted)} - calls - noted):
        yield f"task {task} left no note"


def _asks_of_him(events):
    """What is open for the chairman to settle, each as the key of its card."""
    asks = {}
    for event in events:
        match body := event.body:
            case fe.ApprovalRequested():
                asks[body.approval] = f"approval:{body.approval}"
            case fe.ActionEnded(outcome="failed" | "unknown"):
                asks[body.approval] = f"action:{body.approval}:{body.attempt}"
            case fe.ApprovalDecided() | fe.ApprovalWithdrawn():
                asks.pop(body.approval, None)
            case fe.ActionDue() | fe.ActionEnded() | fe.ActionDismissed():
                asks.pop(body.approval, None)
            case fe.FlowEscalated():
                asks[None] = f"escalation:{event.id}"
            case fe.FlowResumed():
                asks.pop(None, None)
    return {*asks.values()}


def nothing_twice(record):
    yield from _steps_once(record)
    yield from _slots_once(record)
    yield from _one_on_paper(record)
    yield from _actions_once(record)
    yield from _posts_once(record)


def _twice(what, things):
    return (f"{what} {count} times: {thing}" for thing, count in Counter(things).items() if count > 1)


def _steps_once(record):
    yield from _twice("a task began", (event.stream for event in record.of(te.TaskStarted)))
    yield from _twice("a task ended", (event.stream for event in record.of(te.TaskCompleted, te.TaskFailed)))
    yield from _twice("a flow ended", (event.flow for event in record.of(fe.FlowEnded)))
    yield from _twice("a message was heard", filter(None, map(_message_of, record.of(fe.FlowStarted))))
    asked = (event.body for event in record.of(fe.FlowStarted) if not event.body.unattended)
    yield from _twice("an errand was started", (repr((s.plan, s.params, s.files)) for s in asked))
    notes = (event.body for event in record.of(EntryWritten) if event.body.task)
    yield from _twice("a note was written", ((note.role, note.task, note.text) for note in notes))
    begun = set()
    for event in record.of(fe.StepStarted, fe.StepsReset, fe.StepFailed, fe.StepWithdrawn):
        if isinstance(body := event.body, fe.StepStarted):
            if (step := (event.flow, body.assignment.step)) in begun:
                yield f"step {step} began again with no revision, failure or withdrawal"
            begun.add(step)
        else:
            begun -= {(event.flow, step) for step in getattr(body, "steps", None) or [body.step]}


def _slots_once(record):
    for added in (event.body for event in record.of(cron.JobAdded)):
        schedule = added.spec.schedule
        every = timedelta(seconds=schedule.every or 0)
        dealt = [
            (event.body.scheduled_for - n * every, event.at)
            for event in record.of(cron.JobFired, cron.JobSkipped)
            if event.body.job == added.job and not _is_of_a_clock_behind(event, record)
            for n in range(getattr(event.body, "count", 1))
        ]
        # A wrong clock also deals with slots that are yet to come, or that lie before the job was added.
        slots = [
            slot for slot, at in dealt if min(added.since, schedule.at or added.since) <= slot <= at + _EARLY
        ]
        slots += {slot for slot, _ in dealt if _was_clock_ahead_at(slot, record)} - {*slots}
        yield from _twice(f"a slot of {added.job} was dealt with", slots)
        count = len({*slots})
        for edited in record.of(cron.JobEdited):
            if every and edited.body.job == added.job:  # he disabled it
                count = max(count, (edited.at - _LATEST_SLOT - added.since) // every)
        due = [schedule.at] if schedule.at else [added.since + n * every for n in range(1, count + 1)]
        if not schedule.cron and {*due} != {*slots}:
            yield f"a slot of {added.job} was neither run nor written off"
    fired = {flow_id(event.body.key) for event in record.of(cron.JobFired)}
    for event in record.of(fe.FlowStarted):
        if event.body.unattended and event.body.unattended.job and event.flow not in fired:
            yield f"flow {event.flow} ran for a job, with no slot of its own"


def _is_of_a_clock_behind(event, record):
    """Jobs follow it, and so take the slots of its hour again."""
    return any(
        fault.kind == BEHIND
        and fault.began.position < event.position <= fault.over.position
        and event.body.scheduled_for < event.at + SHIFTS[BEHIND] / 2
        for fault in record.long_faults
    )


def _was_clock_ahead_at(slot, record):
    """Then it is enough that the slot was written off early. A later one must come again."""
    return any(
        fault.kind == AHEAD and fault.began.time <= slot.timestamp() <= fault.mended.time
        for fault in record.long_faults
    )


def _one_on_paper(record):
    """All strategies that a flow makes are for one symbol, so the last that he approved is the one."""
    packets = {event.body.approval: event.body.packet for event in record.of(fe.ApprovalRequested)}
    approved = [
        event.flow
        for event in record.of(fe.ApprovalDecided)
        if event.body.decision == "approved" and packets[event.body.approval].goes_on_paper
    ]
    removed = {event.body.job for event in record.of(cron.JobRemoved)}
    added = (event.body for event in record.of(cron.JobAdded) if event.body.job not in removed)
    on_paper = (job.spec.params for job in added if job.spec.order == PAPER)
    if (live := [each["strategy"] for each in on_paper if each["symbol"] == "2330.TW"]) != approved[-1:]:
        yield f"{live} are on paper, and he last approved {approved[-1:]}"


def _actions_once(record):
    attempts = Counter(event.body.approval for event in record.of(fe.ActionAttempted))
    received = Counter(delivery.headers["webhook-id"] for delivery in record.deliveries)
    for approval in attempts | received:
        allowed = 1 + record.diary.retries.count(approval)
        if not received[approval] <= attempts[approval] <= allowed:
            yield (
                f"action {approval} was received {received[approval]} times, "
                f"in {attempts[approval]} attempts, of {allowed} that he allowed"
            )
    for event in record.of(fe.ActionEnded):
        if event.body.outcome == "done" and not received[event.body.approval]:
            yield f"action {event.body.approval} is said to be done, and was never received"


def _posts_once(record):
    """Discord shows each post of the outbox once, as it last was, and nothing else."""
    shown = {post.id: post for post in record.posts}
    for row in record.tables["discord_posts"]:
        wanted = json.loads(row["post"])
        if (post := shown.pop(row["message_id"], None)) is None:
            yield f"post {row['key']} is not in Discord"
        elif _words(wanted.get("embed")) != _words(*post.embeds) or not post.content.endswith(
            wanted.get("content", "").strip()
        ):
            yield f"post {row['key']} should be {wanted}, and Discord shows {post!r}"
    yield from (f"Discord shows a post too many: {post!r:.200}" for post in shown.values())
    cards = {row["key"]: row["post"] for row in record.tables["discord_posts"]}
    for event in record.of(fe.FlowEnded):
        status = record.words(f"status.{event.body.status}")
        if status not in cards.get(f"progress:{event.flow}", status):
            yield f"the card of {event.flow} does not show that it is {event.body.status}"
    decided = {event.body.approval for event in record.of(fe.ApprovalDecided, fe.ApprovalWithdrawn)}
    for post in record.posts:
        for verb, name, *_ in (f"{button['custom_id']}:".split(":") for button in post.controls):
            if verb == "approve" and name in decided:
                yield f"the card of {name} asks again for a decision that was made"


def _words(embed=None):
    return [(embed or {}).get(part, "").strip() for part in ("title", "description")]


def gates_hold(record):
    yield from _reviews_hold(record)
    yield from _approvals_hold(record)
    yield from _cancels_hold(record)


def _reviews_hold(record):
    for flow, events in _by_flow(record).items():
        auditor, asked, requests = Auditor(events[0].body.plan), {}, set()
        for event in events:
            body = event.body
            if isinstance(body, te.QuestionAsked) and body.action:
                asked[body.assignment.asked_by] = body.assignment.task
            elif isinstance(body, fe.ApprovalRequested) and body.asked_by:
                requests.add(body.approval)
                review = auditor.outcomes.get(asked.get(body.asked_by))
                if getattr(review, "output", {}).get("verdict") != "pass":
                    yield f"request {body.approval} reached him without passing review"
            elif isinstance(body, _ACTIONS) or getattr(body, "approval", None) in requests:
                continue
            elif event.stream.startswith("flow-") or isinstance(body, te.TaskCompleted | te.TaskFailed):
                try:
                    auditor.see(body)
                except (AssertionError, KeyError) as error:
                    yield f"flow {flow}, at {event.type} {event.position}: {error!r}"
                    break


def _approvals_hold(record):
    decisions = {(event.body.approval, event.body.decision) for event in record.of(fe.ApprovalDecided)}
    yield from _twice("an approval was decided", (e.body.approval for e in record.of(fe.ApprovalDecided)))
    yield from (f"he never ordered {decision}" for decision in decisions - record.diary.ordered)
    yield from (
        f"he was told of {lost}, which is not in the log" for lost in record.diary.confirmed - decisions
    )
    approved = {
        e.body.approval: e.body.hash for e in record.of(fe.ApprovalDecided) if e.body.decision == "approved"
    }
    for delivery in record.deliveries:
        if approved.get(name := delivery.headers["webhook-id"]) != sha256(delivery.body).hexdigest():
            yield f"the webhook received {name}, and he had not approved those bytes"


def _cancels_hold(record):
    """A call begins with its intent. So no intent may follow a cancel, and no call may lack an intent."""
    over = set()
    for event in record.events:
        if isinstance(event.body, fe.StepWithdrawn):
            over.add(f"task-{event.body.task}")
        elif isinstance(event.body, fe.FlowEnded):
            over.add(event.flow)
        elif isinstance(event.body, te.ModelRequested | te.ToolRequested | fe.ActionAttempted) and (
            {event.flow, "-".join(event.stream.split("-")[:3])} & over
        ):
            yield f"{event.type} in {event.stream} came after its cancel"
    yield from (f"he was told that {flow} was cancelled" for flow in {*record.diary.cancelled} - over)
    for (task, number), turn in turns(record).items():
        begun = [intent.at.timestamp() for intent in turn.intents]
        if any(n >= len(begun) or call.arrived < begun[n] for n, call in enumerate(turn.calls)):
            yield f"turn {number} of {task} has {len(turn.calls)} calls, not each after an intent of its own"
    if len(record.calls) > len(intents := record.of(te.ModelRequested, CheckRequested)):
        yield f"the model got {len(record.calls)} calls and checks, after only {len(intents)} intents"


def calls_repeat_only_under_faults(record):
    for (task, number), turn in turns(record).items():
        kept = [call for call in turn.calls if turn.replies and call.tag in turn.replies[0]]
        if turn.replies and not kept:
            yield f"turn {number} of {task} has a reply that the model never gave"
        for call in turn.calls:
            if call is not (kept or turn.calls)[-1] and not (call.spoilt or was_struck(call, record)):
                yield f"turn {number} of {task} was repeated, though no fault met {call.worker}'s {call.tag}"


def was_struck(call, record):
    """By a fault of its own worker or of Postgres, or by a pause. NATS and other services are no excuse.

    A call is in flight until its reply is committed, and a worker needs a moment to renew its leases after
    a fault. Each gets a quarter of a lease, which is how often they are renewed.
    """
    margin = max(record.pace.lease / 4, 1)
    return any(
        fault.target in (call.worker, "postgres", "company")
        and not fault.kind.endswith("nats")
        and fault.began < call.ended + margin
        and call.arrived < fault.ended + margin
        for fault in record.faults
    )


class Turn(NamedTuple):
    intents: list
    replies: list  # their texts
    calls: list


def turns(record):
    """By task and number. Of tasks with one brief, a call belongs to the last that had begun."""
    found = defaultdict(lambda: Turn([], [], []))
    replied, alike = Counter(), defaultdict(list)
    for event in record.of(te.TaskStarted, te.ModelRequested, te.ModelReplied):
        task = event.stream.removeprefix("task-")
        if isinstance(event.body, te.TaskStarted):
            alike[event.actor, record.briefs.get(task)].append((event.at.timestamp(), task))
        elif isinstance(event.body, te.ModelRequested):
            found[task, replied[task]].intents.append(event)
        elif not event.body.check:
            found[task, replied[task]].replies.append(event.body.text)
            replied[task] += 1
    for call in record.calls:
        if call.role is None:  # it only checks whether the model is up
            continue
        begun = [task for at, task in alike[call.role, call.brief] if at <= call.arrived]
        found[begun[-1] if begun else f"no task of {call.role}", call.turn].calls.append(call)
    return found


def projections_agree(record):
    for table, live in record.live.items():
        for row in sorted({*live} ^ {*record.rebuilt[table]})[:4]:
            yield f"{table} has this row only {'live' if row in live else 'when rebuilt'}: {row[:300]}"
    yield from _accounts_agree(record)


def _accounts_agree(record):
    """A call costs what its reply says or, if that was lost, what it reserved."""
    costs = defaultdict(list)
    for event in record.of(te.ModelRequested, te.ModelReplied, te.ModelFailed):
        if isinstance(event.body, te.ModelRequested):
            costs[event.stream].append(event.body.reserved.tokens)
        else:
            costs[event.stream][-1:] = [event.body.usage.tokens]
    spent = Counter()
    for stream, tokens in costs.items():
        spent[flow_of(stream.removeprefix("task-"))] += sum(tokens)
    for account in record.tables["accounts"]:
        booked = account["input_tokens"] + account["output_tokens"] + account["reserved_tokens"]
        if account["budget"] == "flow" and booked != spent[account["period"]]:
            yield f"flow {account['period']} is booked {booked} tokens, not {spent[account['period']]}"
    for row in record.tables["reservations"]:
        yield f"task {row['task']} still has a reservation"


def _by_flow(record):
    flows = {event.flow: [] for event in record.of(fe.FlowStarted)}
    for event in record.events:
        if event.flow in flows:
            flows[event.flow].append(event)
    return flows


def _last_of_its_turn(record):
    """Quick messages make one turn, which answers the last of them."""
    saved = (row["action"] for row in record.tables["discord_heard"])
    gathered = [json.loads(turn)["parts"] for turn in saved if turn.startswith("{")]
    return {part["message"]: parts[-1]["message"] for parts in gathered for part in parts}


def _message_of(started):
    return started.body.origin and started.body.origin.message


GUARANTEES = {
    "every flow ends or waits for him": flows_end,
    "nothing happens twice": nothing_twice,
    "no gate, approval or cancel is passed": gates_hold,
    "a model call is repeated only after a fault": calls_repeat_only_under_faults,
    "rebuilt projections equal the live ones": projections_agree,
    "an outage, a wrong clock or a full disk costs no work": waited_out,
    "he is told once when each begins, and once when it ends": told_once,
    "no ticket goes twice, late or past a limit": tickets_hold,
}
