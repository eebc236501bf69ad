"""A small filesystem to fill: a tmpfs in a private mount namespace. The machine's disks are never filled."""

import errno
import os
import shutil
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg
import pytest

MB = 10**6
# The holder lives until its stdin closes, so it cannot outlive the test's process.
_HOLD = 'mount -t tmpfs -o size="$1",mode=755 small "$0" && echo mounted && exec cat'


class SmallDisk:
    """`path` is where the processes that are started behind `prefix` see it, and `outside` where we do."""

    def __init__(self, path, holder, as_root):
        self.path = path
        self.outside = Path(f"/proc/{holder}/root{path}")
        as_ourselves = ["--user", "--preserve-credentials"]
        self.prefix = ["nsenter", f"--target={holder}", "--mount", *([] if as_root else as_ourselves)]
        if not as_root:  # Postgres refuses to run as the root that we are in there
            self.prefix += ["unshare", f"--map-user={os.geteuid()}", f"--map-group={os.getegid()}"]
        self._filler = self.outside / "filler"

    def leave(self, free):
        """Take or give back space, until this many bytes are free."""
        with self._filler.open("ab") as filler:
            wanted = filler.tell() + shutil.disk_usage(self.outside).free - free
            filler.truncate(min(filler.tell(), max(wanted, 0)))
            try:
                os.posix_fallocate(filler.fileno(), 0, max(wanted, 1))
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise
                self.leave(free)  # a server wrote meanwhile

    def empty(self):
        self._filler.unlink(missing_ok=True)


@contextmanager
def small_disk(path, size):
    """Skips the test on a machine that allows no such mount."""
    path.mkdir()
    as_root = os.geteuid() == 0
    if not (shutil.which("unshare") and shutil.which("nsenter")):
        pytest.skip("a small disk needs Linux's unshare and nsenter")
    command = ["unshare", "--mount", *([] if as_root else ["--map-root-user"]), "sh", "-c", _HOLD]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen([*command, path, str(size)], text=True, **pipes) as holder:
        if (said := holder.stdout.readline().strip()) != "mounted":
            pytest.skip(f"this machine allows no private tmpfs: {said}")
        yield SmallDisk(path, holder.pid, as_root)


def write_until_postgres_stops(disk, connect):
    """As a company would that nothing had paused. `connect()` logs in as the owner."""
    with suppress(psycopg.OperationalError), connect() as owner:
        while True:
            disk.leave(0)
            owner.execute("SELECT pg_logical_emit_message(true, 'filler', repeat('x', 4000000))")
