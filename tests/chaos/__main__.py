"""`./run chaos`: the long run. See docs/developer/faults.md."""

import argparse
import asyncio
import logging
import shutil
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import structlog

from proto import cron
from proto import flow_events as fe
from proto import task_events as te
from tests.chaos.checker import GUARANTEES, check, turns
from tests.chaos.long_checks import probes
from tests.chaos.long_faults import OUTAGE
from tests.chaos.run import LONG, SHORT, run
from tests.chaos.sabotage import sabotage
from tests.conftest import pytest_configure


def counted(things):
    counts = Counter(things)
    return f"{counts.total()} ({', '.join(f'{n} {thing}' for thing, n in counts.most_common())})"


def summarise(record):
    ended = {event.flow: event.body.status for event in record.of(fe.FlowEnded)}
    repeats = [call for turn in turns(record).values() for call in turn.calls[:-1]]
    print("flows:", counted(ended.get(event.flow, "open") for event in record.of(fe.FlowStarted)))
    print("events:", len(record.events))
    print("faults:", counted(fault.kind for fault in record.faults))
    print("model calls:", counted(call.mishap or "sound" for call in record.calls))
    print("repeated:", counted("spoilt by the model" if call.spoilt else "sound" for call in repeats))
    print("tasks taken over:", len(record.of(te.TaskResumed)))
    print("waits:", counted(e.body.problem.kind for e in record.of(te.TaskWaiting) if not e.body.again))
    print("tasks failed:", counted(event.body.code for event in record.of(te.TaskFailed)))
    print("actions:", counted(event.body.outcome for event in record.of(fe.ActionEnded)))
    print(
        "slots:", counted(getattr(e.body, "cause", "run") for e in record.of(cron.JobFired, cron.JobSkipped))
    )
    print("tickets:", counted(e.type.rpartition("_")[2] for e in record.events if ".ticket_" in e.type))
    print("posts:", len(record.posts))
    for fault in record.long_faults:
        lasted, after = fault.mended.time - fault.began.time, fault.told_over - fault.mended.time
        sent = f", {len(probes(record, fault))} probes after the notice" if fault.kind == OUTAGE else ""
        print(f"{fault.kind}: {lasted:.0f} s, said to be over {after:.0f} s later{sent}")
    for reason in record.left_out:
        print("LEFT OUT:", reason)


def main():
    parser = argparse.ArgumentParser(
        prog="./run chaos", description="Work a company under faults, and check it."
    )
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--flows", type=int, default=200)
    parser.add_argument("--short", action="store_true", help="brief faults, as in the tests")
    parser.add_argument(
        "--sabotage", action="store_true", help="break the first five guarantees, in place of the faults"
    )
    options = parser.parse_args()
    if options.flows < 1:
        parser.error("--flows must be 1 or more")
    pytest_configure()
    logging.disable(logging.WARNING)  # our own connections suffer the faults too
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger("error"))
    folder, began = Path(tempfile.mkdtemp(prefix="kingclaw-chaos-")), time.monotonic()
    print(f"Seed {options.seed}, {options.flows} flows, in {folder}", flush=True)
    pace, disturb = SHORT if options.short else LONG, None
    if options.sabotage:
        pace, disturb = pace._replace(patience=15), sabotage
    record = asyncio.run(run(folder, options.seed, options.flows, pace, disturb=disturb, keep_home=True))
    print(f"seconds: {time.monotonic() - began:.0f}")
    summarise(record)
    broken = check(record) | ({"no process crashes": record.crashes} if record.crashes else {})
    for name in [*GUARANTEES, "no process crashes"]:
        problems = broken.get(name, [])
        print(f"BROKEN {len(problems)} times" if problems else "holds", name, sep=": ")
        for problem in problems[:20]:
            print(f"    {problem}")
    if options.sabotage:
        of_work = {*[*GUARANTEES][:5]}
        if missed := of_work - broken.keys():
            sys.exit(f"The checker did not notice: {', '.join(missed)}")
    elif broken:
        (folder / "faults.txt").write_text("".join(f"{fault}\n" for fault in record.faults))
        sys.exit(f"The home, the faults and each process's output are kept in {folder}")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
