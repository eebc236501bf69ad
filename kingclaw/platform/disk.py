"""How much room a disk has, and how little is too little."""

import os
from pathlib import Path
from typing import NamedTuple

from kingclaw.errors import Unavailable

MB = 10**6
_LOW, _CRITICAL = 2000 * MB, 500 * MB


class DiskFull(Unavailable):
    """Nothing stored is harmed, and trying again works once space is freed."""


class Room(NamedTuple):
    """In bytes. A small disk has marks in proportion, or it would always be under them."""

    free: int
    total: int

    @property
    def low(self) -> int:
        """Under this, he is warned."""
        return min(_LOW, self.total // 4)

    @property
    def critical(self) -> int:
        """Under this, work is paused."""
        return min(_CRITICAL, self.total // 8)


def room_at(path: Path) -> Room:
    """Of the disk that holds `path`, or that would. One that can take no more files has no room."""
    found = os.statvfs(next(each for each in (path, *path.absolute().parents) if each.exists()))
    out_of_files = found.f_files and not found.f_favail
    return Room(0 if out_of_files else found.f_bavail * found.f_frsize, found.f_blocks * found.f_frsize)


def size(count: float) -> str:
    return f"{count / 1000 / MB:.1f} GB" if count >= 1000 * MB else f"{count // MB:.0f} MB"
