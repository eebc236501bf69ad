"""The run's own clock and disk. The machine's are never touched, and the run keeps the true time."""

import os
import tempfile
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from multiprocessing import forkserver
from pathlib import Path
from unittest.mock import patch

import pytest

from kingclaw.errors import KingClawError
from tests.support.clock import ShiftedClock
from tests.support.disk import SmallDisk, small_disk
from tests.support.shell import PRELOADED


@dataclass
class Machine:
    home: Path
    clock: ShiftedClock | None = None
    disk: SmallDisk | None = None
    lacks: list = field(default_factory=list)  # why there is no clock, or no disk
    forks: forkserver.ForkServer = field(default_factory=forkserver.ForkServer)

    def fork(self, shell, arguments, streams):
        """On this clock. A fork cannot load libfaketime, so it comes from a fork server that has."""
        with patch.object(forkserver, "connect_to_new_process", self.forks.connect_to_new_process):
            return shell.fork(arguments, streams)

    @property
    def environ(self):
        return self.clock.environ if self.clock else {}


@contextmanager
def own_machine(folder, disk_bytes):
    machine = Machine(folder / "home")
    with ExitStack() as exits:
        try:
            machine.disk = exits.enter_context(small_disk(folder / "disk", disk_bytes))
            machine.home = machine.disk.outside / "home"
        except pytest.skip.Exception as reason:
            machine.lacks.append(f"no full disk: {reason}")

        shared = Path(exits.enter_context(tempfile.TemporaryDirectory()))
        shared.chmod(0o755)  # for Postgres's user
        try:
            machine.clock = ShiftedClock(shared)
            machine.clock.govern_postgres(exits.enter_context(pytest.MonkeyPatch.context()))
        except KingClawError as reason:
            machine.lacks.append(f"no clock jumps: {reason}")

        machine.forks.set_forkserver_preload(PRELOADED)
        forkserver.resource_tracker.ensure_running()  # or it would start below, on that clock
        with patch.dict(os.environ, machine.environ):
            machine.forks.ensure_running()
        exits.callback(machine.forks._stop)
        yield machine
