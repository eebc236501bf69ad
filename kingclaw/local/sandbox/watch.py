"""Runs a sandbox to its end or to a limit, and leaves no process behind, even if we are killed."""

import asyncio
import os
import subprocess
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import IO

import psutil

from kingclaw.errors import Unavailable
from kingclaw.local.sandbox.launch import Launch
from kingclaw.local.sandbox.output import Output
from kingclaw.local.sandbox.usage import Limit, Meter
from kingclaw.platform.child import POLL_SECONDS, Child

MAX_OUTPUT_BYTES = 64 << 20
_MEASURE_SECONDS = 0.1
_STOP_SECONDS = 15
# Its input ends when we close it or die. It outlives a service manager's SIGTERM to all our processes.
_GUARD = 'trap "" HUP INT TERM; read -r group; read -r _; kill -s KILL -- "-$group"; "$@"'


async def watch(launch: Launch, stdin: bytes, seconds: float, meter: Meter, output: Output) -> int | Limit:
    """The exit code, or the limit at which it was stopped."""
    with _pipe_to(output) as pipe:
        async with _guarded(launch, stdin, seconds, pipe) as child:
            measured = time.monotonic()
            while child.runs():
                if output.total > MAX_OUTPUT_BYTES:
                    return "output"
                if time.monotonic() - measured > _MEASURE_SECONDS:
                    if limit := await asyncio.to_thread(meter.passed, child.pid):
                        return limit
                    measured = time.monotonic()
                await asyncio.sleep(4 * POLL_SECONDS)
            return "time" if child.code is None else child.code


@contextmanager
def _pipe_to(output: Output) -> Iterator[IO[bytes]]:
    """Not a file, which a command could fill the disk with."""
    ours, theirs = os.pipe()
    os.set_blocking(ours, False)
    loop = asyncio.get_running_loop()
    with os.fdopen(ours, "rb", 0) as reading, os.fdopen(theirs, "wb", 0) as writing:

        def read() -> None:
            output.add(reading.read(1 << 20) or b"")  # the most that a pipe holds

        loop.add_reader(ours, read)
        try:
            yield writing
        finally:
            loop.remove_reader(ours)
            read()


@asynccontextmanager
async def _guarded(launch: Launch, stdin: bytes, seconds: float, pipe: IO[bytes]) -> AsyncIterator[Child]:
    guard, child = _start_guard(launch), None
    assert guard.stdin
    try:
        with guard.stdin as lifeline, (child := _start(launch, stdin, seconds, pipe)):
            lifeline.write(f"{child.pid}\n".encode())
            yield child
    finally:
        await asyncio.to_thread(_wait_until_gone, guard, child)


def _start_guard(launch: Launch) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        ["/bin/sh", "-c", _GUARD, "sh", *launch.stop],
        env=launch.env,
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def _start(launch: Launch, stdin: bytes, seconds: float, pipe: IO[bytes]) -> Child:
    options = {"stdout": pipe, "stderr": pipe, "pass_fds": launch.descriptors}
    try:
        return Child(launch.start, stdin, launch.env, seconds=seconds, **options)  # type: ignore[arg-type]
    except OSError as error:
        raise Unavailable(f"cannot start {launch.start[0]}: {error.strerror}") from None


def _wait_until_gone(guard: subprocess.Popen[bytes], child: Child | None) -> None:
    """The sandbox's process 1 is in the child's group, and ends only after all the others there."""
    deadline = time.monotonic() + _STOP_SECONDS
    with suppress(subprocess.TimeoutExpired):
        guard.wait(_STOP_SECONDS)
    if child is None:
        return
    while _group_lives(child.pid) and time.monotonic() < deadline:
        time.sleep(POLL_SECONDS)
    # In a pod we are process 1 ourselves, and inherit what a killed bubblewrap leaves.
    with suppress(ChildProcessError):
        while os.waitpid(-child.pid, os.WNOHANG)[0]:
            pass


def _group_lives(group: int) -> bool:
    for pid in psutil.pids():
        with suppress(OSError, psutil.Error):
            if os.getpgid(pid) == group and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
                return True
    return False
