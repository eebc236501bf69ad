"""A child process that runs to its end, within limits. One that does not is killed with its children."""

import math
import os
import signal
import string
import subprocess
import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, Self

import psutil

POLL_SECONDS = 0.005
OUTPUT_BYTES = 4000
# Dropped next to a cut, since half a secret would not be recognised.
IN_A_KEY = f"{string.ascii_letters}{string.digits}+/=_.-".encode()


def inherited(names: Iterable[str]) -> dict[str, str]:
    """Those of our own variables that a child may have."""
    return {name: os.environ[name] for name in names if name in os.environ}


class Child:
    """Starts at once, with no variables but `env`, or raises what `Popen` does. `options` are Popen's.

    Call `wait`. Or enter it and poll `runs`: whatever leaves that block early, such as a cancellation,
    kills the child. Afterwards the attributes say how it ended.
    """

    code: int | None = None  # negative for a signal; None if we killed it
    exceeded: str | None = None  # the limit that it passed, as the end of a sentence about it
    output = ""  # the end of what it printed

    def __init__(
        self,
        command: Sequence[str | Path],
        stdin: bytes,
        env: Mapping[str, str],
        *,
        seconds: float = math.inf,
        mebibytes: int | None = None,
        output_bytes: int = OUTPUT_BYTES,
        **options: Any,
    ) -> None:
        self._seconds, self._mebibytes, self._began = seconds, mebibytes, time.monotonic()
        self._output_bytes = output_bytes
        # Files, not pipes: if we die, it still reads its whole input, and can still print.
        with TemporaryFile() as source, ExitStack() as unless_started:
            self._printed = unless_started.enter_context(TemporaryFile())
            source.write(stdin)
            source.seek(0)
            options = {"stdout": self._printed, "stderr": self._printed} | options
            self._process = subprocess.Popen(
                command, stdin=source, env=env, start_new_session=True, **options
            )
            unless_started.pop_all()
        self.pid = self._process.pid  # its process group's too

    def wait(self, stop: threading.Event | None = None) -> Self:
        """Another thread may set `stop`, which kills the child."""
        stop = stop or threading.Event()
        with self:
            while self.runs() and not stop.is_set():
                stop.wait(POLL_SECONDS)
        return self

    def runs(self) -> bool:
        """False once it has ended or passed a limit."""
        self.code = self._process.poll()
        if self.code is not None:
            return False
        if time.monotonic() - self._began > self._seconds:
            self.exceeded = f"takes more than {self._seconds:g} s"
        # Polled, since macOS does not enforce a limit on memory.
        elif self._mebibytes and self._resident_bytes() > self._mebibytes << 20:
            self.exceeded = f"needs more than {self._mebibytes:,} MiB of memory"
        return not self.exceeded

    def _resident_bytes(self) -> int:
        with suppress(psutil.Error):
            return psutil.Process(self._process.pid).memory_info().rss
        return 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._printed as printed:
            if self.code is None:
                # The wait is short, since one that hangs in the kernel must not hold up an event loop.
                with suppress(ProcessLookupError, subprocess.TimeoutExpired):
                    os.killpg(self._process.pid, signal.SIGKILL)
                    self._process.wait(1)
            cut = printed.seek(max(0, printed.seek(0, os.SEEK_END) - self._output_bytes))
            self.output = printed.read().lstrip(IN_A_KEY if cut else b"").decode(errors="replace").strip()
