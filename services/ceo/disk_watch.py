"""Warns of a disk that is filling, pauses work before Postgres would stop, and lets it go on afterwards."""

import asyncio
import os
from contextlib import suppress
from pathlib import Path

from kingclaw.platform.disk import MB, Room, room_at, size
from kingclaw.platform.log.problems import close_problem, open_problem, open_problems
from kingclaw.platform.log.store import EventLog
from proto.problems import DISK_FULL, DISK_LOW
from services.ceo.company import pause_for_disk

_MARGIN = 1.25  # a problem ends well above its mark, so that it does not come and go
_BALLAST_BYTES = 48 * MB


class DiskWatch:
    """`data` is the embedded Postgres's folder. With none, it only ends what a restored backup left open.

    Another program can fill the disk between two checks. Deleting the `ballast` then makes room to say so.
    """

    def __init__(self, log: EventLog, data: Path | None, ballast: Path | None) -> None:
        self._log = log
        self._data = data
        self._ballast = ballast

    async def check(self) -> None:
        room = room_at(self._data) if self._data else Room(0, 0)
        if self._ballast:
            await asyncio.to_thread(_keep_ballast, self._ballast, room)
        kinds = {each.problem.kind for each in await open_problems(self._log)}
        # Giving up the ballast must not look like a recovery.
        enough = room.critical * _MARGIN + _ballast_bytes(room)
        full = room.free < (enough if DISK_FULL in kinds else room.critical)
        low = room.free < (room.low * _MARGIN if DISK_LOW in kinds else room.low)
        details = {"folder": self._data, "free": size(room.free)}

        if full:
            await open_problem(self._log, DISK_FULL, details=details | {"wanted": size(enough)})
        elif DISK_FULL in kinds:
            await close_problem(self._log, DISK_FULL)
        await pause_for_disk(self._log, full)
        if low and (DISK_LOW in kinds or not full):
            await open_problem(self._log, DISK_LOW, details=details | {"critical": size(room.critical)})
        elif DISK_LOW in kinds:
            await close_problem(self._log, DISK_LOW)


def _ballast_bytes(room: Room) -> int:
    return min(_BALLAST_BYTES, room.critical // 2)


def _keep_ballast(path: Path, room: Room) -> None:
    wanted = _ballast_bytes(room)
    if room.free < room.critical:
        path.unlink(missing_ok=True)
    elif room.free > room.low * _MARGIN + wanted and not path.exists():
        with (
            suppress(OSError),
            path.open("wb") as file,
        ):  # if the disk fills meanwhile, the next check sees it
            for _ in range(wanted // MB):
                file.write(os.urandom(MB))  # zeros take no room on a disk that compresses
