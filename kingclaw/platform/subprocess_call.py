"""Calling a function in a process of its own, for native code that outside input can make hang or swell."""

import importlib
import math
import resource
import sys
import threading
import typing
from collections.abc import Callable
from tempfile import TemporaryFile
from typing import TypeVar

import msgspec

from kingclaw.errors import BadInput, KingClawError
from kingclaw.platform.child import Child, inherited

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
    arguments = function.__module__, function.__name__, str(math.ceil(seconds))
    with TemporaryFile() as reply:
        child = Child(
            [sys.executable, "-Pm", __name__, *arguments],
            msgspec.msgpack.encode(argument),
            inherited(_KEPT_VARIABLES),
            seconds=seconds,
            mebibytes=mebibytes,
            stdout=reply,
        ).wait(stop)
        if child.code is None:
            raise Stopped(child.exceeded or "was cancelled")
        if child.code:
            said = child.output.rpartition("\n")[2][:200]
            raise Stopped(f"crashed ({said or child.code})")
        reply.seek(0)
        problem, result = msgspec.msgpack.decode(reply.read(), type=tuple[str, msgspec.Raw])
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
