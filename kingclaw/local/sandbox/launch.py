"""What a command is given, and how it is started, whichever kind of sandbox holds it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import NamedTuple

SANDBOX_FOLDER = "/work"
SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin", "/usr/local/sbin", "/usr/sbin", "/sbin")
# Root's commands run as this user. It has no account, so it owns nothing: `nobody` owns Postgres's files.
UNPRIVILEGED = 64_999

# It tells a sandbox that did not start from a command that failed.
STARTED = b"kingclaw: the sandbox has started\n"
# The shell stays, as process 1: it reaps orphans, and when it ends the kernel kills all that is left.
_INIT = f"""\
echo {STARTED.decode().strip()}
{{ echo 1000 >/proc/self/oom_score_adj; }} 2>/dev/null
PATH=$1${{1:+:}}$PATH
shift
(exec "$@")
exit $?"""


class Mount(NamedTuple):
    inside: PurePosixPath
    source: Path
    writable: bool = False


@dataclass(frozen=True)
class SandboxCommand:
    arguments: Sequence[str]
    mounts: Sequence[Mount]  # a folder comes before those inside it
    variables: Mapping[str, str]
    path: Sequence[str]
    network: bool

    @property
    def under_init(self) -> list[str]:
        return ["/bin/sh", "-c", _INIT, "sh", ":".join(self.path), *self.arguments]


class Launch(NamedTuple):
    """What is run on the host."""

    start: Sequence[str]
    env: Mapping[str, str]
    stop: Sequence[str] = ()  # needed besides killing `start`, if the command is no descendant of it
    descriptors: Sequence[int] = ()


def is_root() -> bool:
    return os.geteuid() == 0
