"""Running the programs that install and prepare the servers."""

import os
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from kingclaw.errors import Unavailable


def run(
    command: Sequence[str | Path], *, lock: BinaryIO, failure: str, stdin: str = "", **options: Any
) -> None:
    """Run `command` to its end, or raise Unavailable with `failure` and the end of its output.

    An interrupt kills it and its children. If the caller is killed instead, the command lives on and
    keeps `lock`, so the next caller waits for it and does not work on the same files.
    """
    with subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        pass_fds=[lock.fileno()],
        start_new_session=True,
        **options,
    ) as process:
        try:
            output, _ = process.communicate(stdin.encode())
        except BaseException:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            raise
    if process.returncode:
        raise Unavailable(f"{failure}:\n{tail(output)}")


def tail(output: bytes) -> str:
    lines = [line for line in output.decode(errors="replace").splitlines() if line.strip()]
    return "\n".join(f"  {line}" for line in lines[-8:]) or "  (no output)"
