"""Whether a running command has passed a limit. It is measured, since an ordinary user has no cgroup."""

import os
import stat
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

import psutil

from kingclaw.company.sandbox import SandboxConfig
from kingclaw.local.sandbox.folders import bytes_in
from kingclaw.platform.disk import room_at

Limit = Literal["time", "memory", "processes", "disk", "output"]
_DISK_SECONDS = 1.0


class Meter:
    def __init__(self, config: SandboxConfig, folders: Sequence[Path]) -> None:
        self._config, self._folders = config, folders
        self._stored, self._next_walk = 0, time.monotonic() + _DISK_SECONDS

    def passed(self, pid: int) -> Limit | None:
        """A container's engine keeps the limits on memory and processes itself."""
        config = self._config
        processes = [] if config.container else descendants(pid)
        in_memory, on_disk = _nameless_files(processes)
        if sum(map(_threads, processes)) > config.processes:
            return "processes"
        room = (config.memory_mib << 20) - in_memory
        # The first sum is quick, but counts shared pages once for each process.
        if sum(map(_resident, processes)) > room and sum(map(_share, processes)) > room:
            return "memory"
        if (began := time.monotonic()) > self._next_walk:
            self._stored = bytes_in(self._folders)
            self._next_walk = began + max(_DISK_SECONDS, 10 * (time.monotonic() - began))
        nearly_full = any(each.free < each.critical for each in map(room_at, self._folders))
        return "disk" if nearly_full or self._stored + on_disk >= config.disk_mib << 20 else None

    def holds_too_much(self) -> bool:
        return bytes_in(self._folders) >= self._config.disk_mib << 20


def descendants(pid: int) -> list[psutil.Process]:
    with suppress(psutil.Error):
        return psutil.Process(pid).children(recursive=True)
    return []


def _threads(process: psutil.Process) -> int:
    with suppress(psutil.Error):
        return process.num_threads()
    return 0


def _resident(process: psutil.Process) -> int:
    with suppress(psutil.Error):
        return process.memory_info().rss
    return 0


def _share(process: psutil.Process) -> int:
    with suppress(psutil.Error, AttributeError):
        return process.memory_full_info().pss
    return _resident(process)


def _nameless_files(processes: Sequence[psutil.Process]) -> tuple[int, int]:
    """The bytes of files that are open and in no folder: those in memory, and the others."""
    in_memory, others = dict[int, int](), dict[int, int]()
    for process in processes:
        with suppress(OSError), os.scandir(f"/proc/{process.pid}/fd") as entries:
            for entry in entries:
                if not (file := entry.stat()).st_nlink and stat.S_ISREG(file.st_mode):
                    is_memory = Path(entry.path).readlink().name.startswith("memfd:")
                    (in_memory if is_memory else others)[file.st_ino] = file.st_blocks * 512
    return sum(in_memory.values()), sum(others.values())
