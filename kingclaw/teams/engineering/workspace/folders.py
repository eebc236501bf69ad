"""Where copies are kept, and when they go. One that is in use is locked, and a crash releases the lock."""

import asyncio
import fcntl
import os
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from kingclaw.sdk import BadInput, Settings
from kingclaw.teams.engineering.workspace.disk import remove

READY = "ready"  # in a folder whose set-up has finished. It is touched at each use
KEPT_SECONDS, KEPT_SETUPS = 24 * 3600, 4


def root_of(settings: Settings) -> Path:
    if os.access(settings.home, os.W_OK):
        return settings.home / "workspaces"
    return Path(tempfile.gettempdir()) / f"kingclaw-workspaces-{os.getuid()}"  # as in a container


def _is_ours(root: Path) -> bool:
    return root.lstat().st_uid == os.geteuid()


def _lock(folder: Path) -> int | None:
    """None if another has it, or has just removed it."""
    try:
        handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    except FileNotFoundError:
        return None
    with suppress(BlockingIOError, FileNotFoundError):
        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if os.path.samestat(os.fstat(handle), folder.lstat()):
            return handle
    os.close(handle)
    return None


def _make_and_lock(folder: Path) -> int | None:
    folder.parent.mkdir(0o700, exist_ok=True)
    if not _is_ours(folder.parent):
        raise BadInput(f"{folder.parent} belongs to another user")
    folder.mkdir(exist_ok=True)
    return _lock(folder)


@asynccontextmanager
async def holding(folder: Path) -> AsyncIterator[Path]:
    """Made if need be, and removed afterwards unless it is ready."""
    while (handle := _make_and_lock(folder)) is None:  # noqa: ASYNC110
        await asyncio.sleep(0.1)
    try:
        yield folder
    finally:
        await asyncio.shield(asyncio.to_thread(_release, folder, handle, KEPT_SECONDS))


def _release(folder: Path, handle: int, kept_seconds: float) -> None:
    try:
        if abs(time.time() - _last_used(folder)) >= kept_seconds:
            (folder / READY).unlink(missing_ok=True)  # first, in case the rest is cut short
            remove(folder)
    finally:
        os.close(handle)


def _last_used(folder: Path) -> float:
    with suppress(FileNotFoundError):
        return (folder / READY).stat().st_mtime
    return 0


def sweep(settings: Settings) -> None:
    """Removes what a crash left, and the set-ups that are old or too many."""
    root = root_of(settings)
    folders = [each for each in root.iterdir() if each.is_dir()] if root.is_dir() and _is_ours(root) else []
    for number, folder in enumerate(sorted(folders, key=_last_used, reverse=True)):
        if (handle := _lock(folder)) is not None:
            _release(folder, handle, KEPT_SECONDS if number < KEPT_SETUPS else 0)
