"""Running the programs that install and prepare the servers."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO

from kingclaw.errors import Unavailable
from kingclaw.platform.child import Child
from kingclaw.platform.settings import foreign_variables


def run(
    command: Sequence[str | Path], *, lock: BinaryIO, failure: str, stdin: str = "", **options: Any
) -> None:
    """Run `command` to its end, or raise Unavailable with `failure` and the end of its output.

    An interrupt kills it and its children. If the caller is killed instead, the command lives on and
    keeps `lock`, so the next caller waits for it and does not work on the same files.
    """
    env = options.pop("env", foreign_variables())
    child = Child(command, stdin.encode(), env, pass_fds=[lock.fileno()], **options).wait()
    if child.code:
        raise Unavailable(f"{failure}:\n{tail(child.output)}")


def tail(output: str) -> str:
    lines = [line for line in output.splitlines() if line.strip()]
    return "\n".join(f"  {line}" for line in lines[-8:]) or "  (no output)"
