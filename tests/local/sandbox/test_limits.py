"""A command is stopped at each limit, and nothing of it is left."""

import asyncio
import json
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kingclaw.local.sandbox import usage
from kingclaw.local.sandbox.launch import STARTED
from kingclaw.local.sandbox.output import Output
from tests.local.sandbox.box import SECRET, killed_worker

pytestmark = pytest.mark.slow
SMALL = {"memory_mib": 64, "disk_mib": 16, "tmp_mib": 16, "processes": 16}


def holding(mebibytes):
    return f"python3 -I -S -c 'import time; a = b\"x\" * ({mebibytes} << 20); time.sleep(600)'"


def nameless(opened, mebibytes):
    write = f"[os.write(f, bytes(1 << 20)) for f in files for _ in range({mebibytes})]"
    code = f"import os, tempfile, time; files = [{opened} for _ in range(8)]; {write}; time.sleep(600)"
    return f"python3 -I -S -c '{code}'"


@pytest.mark.parametrize(
    ("line", "limit"),
    [
        (f"{holding(25)} & {holding(25)} & {holding(25)}", "memory"),
        (nameless('os.memfd_create("a")', 10), "memory"),
        ("for n in $(seq 18); do SLEEP & done; wait", "processes"),
        ("for n in 1 2 3; do head -c 8M /dev/zero >$n; done; SLEEP", "disk"),
        ("head -c 100M /dev/zero >one", "disk"),
        (nameless('os.open(".", os.O_TMPFILE | os.O_RDWR)', 3), "disk"),
        ("yes", "output"),
    ],
)
async def test_a_command_is_stopped_at_a_limit(box, monkeypatch, line, limit):
    monkeypatch.setattr(usage, "_DISK_SECONDS", 0.05)
    box.config = SMALL
    result = await box.run(line.replace("SLEEP", box.sleep))
    assert (result.code, result.ending) == (None, f"stopped: it passed the limit on {limit}")
    assert len(result.output) < 16_100
    assert all(file.stat().st_size <= 16 << 20 for file in box.folder.iterdir())
    assert not box.sleepers()


async def test_the_folders_in_memory_are_bounded(box):
    box.config = SMALL
    result = await box.run(
        "for d in /tmp /dev/shm; do for n in 1 2; do head -c 10M /dev/zero >$d/$n; done; done"
    )
    assert result.output.count("No space left") == 2


async def test_nothing_is_left_after_its_end_a_time_out_or_a_cancel(box):
    leave = f"(setsid nohup {box.sleep} >/dev/null 2>&1 &); "
    assert (await box.run(leave + "echo done")).output == "done\n"
    assert not box.sleepers()

    assert (await box.run(leave + box.sleep, seconds=0.2)).exceeded == "time"
    assert not box.sleepers()

    running = asyncio.create_task(box.run(leave + box.sleep))
    await box.until_sleepers(2)
    running.cancel()
    with pytest.raises(asyncio.CancelledError):
        await running
    assert not box.sleepers()


async def test_an_ordinary_user_has_the_same_sandbox_and_killing_his_worker_ends_the_command(box):
    lines = {
        "echo made >file; mkdir -m 0 closed; cat file; touch /usr/new": (1, None),
        "cat HOME_FOLDER/notes.txt": (1, None),
        "for n in $(seq 18); do sleep 600 & done; wait": (None, "processes"),
        holding(100): (None, "memory"),
        "mkdir d; head -c 9M /dev/zero | tee d/a >d/b; chmod 0 d": (None, "disk"),
        "rm -r d": (0, None),
    }
    last = f"setsid {box.sleep} & {box.sleep}"
    async with killed_worker(SMALL, os.geteuid() or 64_998, *lines, last) as worker:
        results = [json.loads(await worker.stdout.readline()) for _ in lines]
        await box.until_sleepers(2)
        assert all(process.uids().real != 0 for process in box.sleepers())
    await box.until_sleepers(0)
    assert [(each["code"], each["exceeded"]) for each in results] == [*lines.values()]
    assert results[0]["output"].startswith("made\n")
    assert SECRET not in results[1]["output"]


@given(st.integers(1, 700))
def test_the_head_and_the_tail_are_kept_however_the_output_arrives(size):
    printed = b"a warning\n" + STARTED + "".join(f"line {n}\n" for n in range(100)).encode()
    output = Output(60)
    for start in range(0, len(printed), size):
        output.add(printed[start : start + size])
    assert output.complaint == "a warning"
    # The words at each cut are dropped whole.
    assert (
        output.text
        == "line 0\nline 1\nline \n[... 735 bytes left out ...]\n 95\nline 96\nline 97\nline 98\nline 99\n"
    )
