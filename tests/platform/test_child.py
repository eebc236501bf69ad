import asyncio
import os
import sys
import threading
from contextlib import suppress

import psutil
import pytest

from kingclaw.platform.child import OUTPUT_BYTES, Child
from kingclaw.platform.programs import run_program

pytestmark = pytest.mark.slow

ENV = {"PATH": os.defpath}
STARTS_ANOTHER = ["sh", "-c", "sleep 60 & echo $! >pid.new; mv pid.new pid; echo begun; wait"]


async def until(holds):
    async with asyncio.timeout(20):
        while not holds():
            await asyncio.sleep(0.01)


def has_ended(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


def test_it_gets_its_input_and_only_the_variables_that_it_is_given(monkeypatch):
    monkeypatch.setenv("OURS", "secret")
    script = 'cat; echo " $OURS$ITS" >&2; exit 3'
    child = Child(["sh", "-c", script], b"input", ENV | {"ITS": "own"}).wait()
    assert (child.code, child.exceeded, child.output) == (3, None, "input own")


def test_only_the_end_of_the_output_is_kept_and_never_half_a_word():
    child = Child(["cat"], b"k" * 2 * OUTPUT_BYTES + b" the end", ENV).wait()
    assert child.output == "the end"


def test_one_that_swells_is_killed():
    swell = [sys.executable, "-c", "import time; held = b'x' * 2**27; time.sleep(60)"]
    child = Child(swell, b"", ENV, mebibytes=64).wait()
    assert (child.code, child.exceeded) == (None, "needs more than 64 MiB of memory")


async def test_out_of_time_it_is_killed_with_its_children(tmp_path):
    assert await run_program(STARTS_ANOTHER, b"", ENV, tmp_path, 2) == (None, "begun")
    await until(lambda: has_ended(int((tmp_path / "pid").read_text())))


async def test_cancelled_it_is_killed_with_its_children(tmp_path):
    running = asyncio.create_task(run_program(STARTS_ANOTHER, b"", ENV, tmp_path, 60))
    await until((tmp_path / "pid").exists)
    running.cancel()
    with pytest.raises(asyncio.CancelledError):
        await running
    await until(lambda: has_ended(int((tmp_path / "pid").read_text())))


async def test_stopped_from_another_thread_it_is_killed_with_its_children(tmp_path):
    child, stop = Child(STARTS_ANOTHER, b"", ENV, cwd=tmp_path), threading.Event()
    waiting = asyncio.create_task(asyncio.to_thread(child.wait, stop))
    await until((tmp_path / "pid").exists)
    stop.set()
    await waiting
    assert (child.code, child.exceeded) == (None, None)
    await until(lambda: has_ended(int((tmp_path / "pid").read_text())))
