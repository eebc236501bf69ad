"""What must hold of the long faults, checked from the records alone. Each function yields what is wrong."""

from collections import Counter
from datetime import timedelta

from msgspec.structs import replace as changed

from proto import cron
from proto import flow_events as fe
from proto import task_events as te
from proto.company_events import CompanyPaused, CompanyResumed
from proto.problems import ProblemClosed, ProblemContinued, ProblemOpened
from tests.chaos.long_faults import DISK, OUTAGE, PROBLEMS, SHIFTS


def on_the_true_clock(events, long_faults):
    """The events, with the dates that a wrong clock gave them set right."""

    def corrected(event):
        for fault in long_faults:
            shift = SHIFTS.get(fault.kind)
            if shift and fault.began.position < event.position <= fault.over.position:
                at = event.at - shift
                if fault.began.time - 1 <= at.timestamp() <= fault.over.time:
                    return changed(event, at=at)
        return event

    return [*map(corrected, events)]


def _during(record, fault, *kinds):
    return [e for e in record.of(*kinds) if fault.began.position < e.position <= fault.over.position]


def waited_out(record):
    for fault in record.long_faults:
        problems = [*_nothing_gives_up(record, fault), *_nothing_is_lost(record, fault)]
        if fault.kind == OUTAGE:
            problems += _few_probes(record, fault)
        if fault.kind == DISK:
            problems += _work_pauses(record, fault)
        yield from (f"{fault.kind}: {problem}" for problem in problems)
    yield from (f"{row['subject']} is still taken to be down" for row in record.tables["outages"])


def _nothing_gives_up(record, fault):
    """The chairman resumes what escalates, so a flow that ends well may still have needed him."""
    for event in _during(record, fault, te.TaskFailed):
        yield f"{event.stream} failed: {event.body.reason}"
    for event in _during(record, fault, fe.FlowEscalated):
        if event.body.cause != "blocked":
            yield f"flow {event.flow} escalated: {event.body.reason}"


def _nothing_is_lost(record, fault):
    yield from (f"task {task} stayed behind its lease" for task in fault.stuck)
    missed = [e.body.scheduled_for for e in record.of(cron.JobSkipped) if e.body.job == fault.job]
    if fault.job and not any(due.timestamp() < fault.mended.time for due in missed):  # as on a slow machine
        runs = [event for event in record.of(cron.JobFired) if event.body.job == fault.job]
        if sum(event.at + timedelta(seconds=1) >= event.body.scheduled_for for event in runs) != 1:
            yield f"job {fault.job} was due afterwards, and did not run once at its time"


def _few_probes(record, fault):
    """Counted from the notice. Until then each task is finding out for itself."""
    if not _during(record, fault, te.TaskWaiting):
        yield "no task waited"
    for told in _during(record, fault, ProblemOpened)[:1]:
        sent, allowed = len(probes(record, fault)), _probes_allowed(record, fault, told)
        if sent > allowed:
            yield f"too many probes: {sent}, where backing off allows {allowed}"


def probes(record, fault):
    told = min((e.at.timestamp() for e in _during(record, fault, ProblemOpened)), default=fault.began.time)
    return [call for call in record.calls if told < call.arrived < fault.mended.time]


def _probes_allowed(record, fault, told):
    """The waits double up to their longest, less a fifth for jitter. Each brief fault may cost two more."""
    pace, at, since = record.pace, fault.began.time, told.at.timestamp()
    allowed, wait = 2, pace.probe
    while (at := at + wait) < fault.mended.time:
        allowed += at > since - wait
        wait = min(2 * wait, 0.8 * pace.longest_probe)
    return allowed + 2 * sum(fault.began.time < each.began < fault.mended.time for each in record.faults)


def _work_pauses(record, fault):
    switches = [e for e in _during(record, fault, CompanyPaused, CompanyResumed) if e.body.for_disk]
    if [event.type for event in switches] != [CompanyPaused.TYPE, CompanyResumed.TYPE]:
        yield f"work should pause and go on, once each, and the log has {[e.type for e in switches]}"
        return
    paused, resumed = switches
    if resumed.position <= fault.mended.position:
        yield "work went on while the disk was full"
    answers = {e.flow for e in record.of(fe.FlowStarted) if e.body.origin and not e.body.unattended}
    for event in record.of(te.ModelRequested):
        if paused.position < event.position < resumed.position and event.flow not in answers:
            yield f"{event.stream} called the model during the pause"


def told_once(record):
    for fault in record.long_faults:
        yield from (f"{fault.kind}: {problem}" for problem in _notices(record, fault))
    count = Counter(event.stream for event in record.of(ProblemOpened))
    count.subtract(event.stream for event in record.of(ProblemClosed))
    yield from (f"{stream} was never said to be over" for stream in +count)


def _notices(record, fault):
    news = _during(record, fault, ProblemOpened, ProblemContinued, ProblemClosed)
    said = Counter((event.type, event.body.problem.kind) for event in news)
    due = Counter(
        (stage.TYPE, kind) for stage in (ProblemOpened, ProblemClosed) for kind in PROBLEMS[fault.kind]
    )
    for stage, kind in sorted(said | due):
        if said[stage, kind] != due[stage, kind]:
            yield f"{stage} of {kind} came {said[stage, kind]} times, not {due[stage, kind]}"
    shown = {post.id for post in record.posts}
    posts = {row["key"]: row["message_id"] for row in record.tables["discord_posts"]}
    for event in news:
        post, kind = posts.get(f"problem:{event.position}"), event.body.problem.kind
        if post not in shown:
            yield f"{event.type} of {kind} is not in Discord"
        elif event.type == ProblemOpened.TYPE and post > fault.mended.post:
            yield f"he heard of {kind} only when it was over"
        elif event.type == ProblemClosed.TYPE and event.position <= fault.mended.position:
            yield f"he was told that {kind} was over while it lasted"
