"""Calling a function in a process of its own, for native code that outside input can make hang or swell."""

import importlib
import math
import os
import resource
import subprocess
import sys
import threading
import time
import typing
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

import msgspec
import psutil

from kingclaw.errors import BadInput, KingClawError

T = TypeVar("T")
R = TypeVar("R")

# No key or password goes along.
_KEPT_VARIABLES = ("HOME", "LD_LIBRARY_PATH", "MPLCONFIGDIR", "PYTHONHOME", "PYTHONPATH", "TMPDIR")


class Stopped(KingClawError):
    """The process passed a limit, or died. The message completes a sentence that names the work."""


def subprocess_call(
    function: Callable[[T], R],
    argument: T,
    seconds: float,
    mebibytes: int,
    stop: threading.Event | None = None,
) -> R:
    """`function` is at the top of a module, and msgspec carries its two types. BadInput is passed on."""
    command = [
        sys.executable,
        "-Pm",
        __name__,
        function.__module__,
        function.__name__,
        str(math.ceil(seconds)),
    ]
    environ = {name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ}
    done, deadline = threading.Event(), time.monotonic() + seconds
    passed: list[str] = []

    # Polled, since macOS does not enforce a limit on memory.
    def watch() -> None:
        with suppress(psutil.Error):
            watched = psutil.Process(child.pid)
            while not passed and not done.wait(0.02):
                if watched.memory_info().rss > mebibytes << 20:
                    passed.append(f"needs more than {mebibytes:,} MiB of memory")
                elif time.monotonic() > deadline or (stop and stop.is_set()):
                    passed.append(f"takes more than {seconds:g} s")
        child.kill()

    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, env=environ) as child:
        threading.Thread(target=watch, daemon=True).start()
        try:
            output, errors = child.communicate(msgspec.msgpack.encode(argument))
        finally:
            done.set()
    if child.returncode:
        said = errors.decode(errors="replace").strip().rpartition("\n")[2][:200]
        raise Stopped(passed[0] if passed else f"crashed ({said or child.returncode})")
    problem, result = msgspec.msgpack.decode(output, type=tuple[str, msgspec.Raw])
    if problem:
        raise BadInput(problem)
    return typing.cast(R, msgspec.msgpack.decode(result, type=typing.get_type_hints(function)["return"]))


def _serve(module: str, name: str, seconds: str) -> None:
    # So that it also ends if the parent is killed.
    resource.setrlimit(resource.RLIMIT_CPU, (int(seconds) + 5,) * 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    function = getattr(importlib.import_module(module), name)
    kind, _ = typing.get_type_hints(function).values()
    try:
        reply = "", function(msgspec.msgpack.decode(sys.stdin.buffer.read(), type=kind))
    except BadInput as error:
        reply = str(error), None
    sys.stdout.buffer.write(msgspec.msgpack.encode(reply))


if __name__ == "__main__":
    _serve(*sys.argv[1:])
