"""Locks and writes that stay sound when their process is killed."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from kingclaw.errors import Unavailable


def open_private(path: Path) -> BinaryIO:
    """Open `path` for appending. If it is new, only its owner may read it."""
    return open(path, "ab", buffering=0, opener=lambda name, flags: os.open(name, flags, 0o600))


def write_private(path: Path, content: bytes) -> None:
    """Replace `path` in one step, so that a reader never sees half of it. The caller holds a lock."""
    draft = path.with_suffix(".draft")
    draft.unlink(missing_ok=True)
    with open_private(draft) as file:
        file.write(content)
    draft.replace(path)


@contextmanager
def locked(path: Path, mode: int = fcntl.LOCK_EX) -> Iterator[BinaryIO]:
    """Wait for the lock on `path`, and hold it. The kernel frees it if the process is killed."""
    with open_private(path) as file:
        fcntl.flock(file, mode)
        try:
            yield file
        finally:
            # Closing is not enough if the process has forked meanwhile.
            fcntl.flock(file, fcntl.LOCK_UN)


def is_locked(path: Path) -> bool:
    try:
        with locked(path, fcntl.LOCK_EX | fcntl.LOCK_NB):
            return False
    except BlockingIOError:
        return True


@contextmanager
def scratch(folder: Path) -> Iterator[Path]:
    """An empty folder in which to build something before renaming it into place. The caller holds a lock."""
    path = folder / "scratch"
    shutil.rmtree(path, ignore_errors=True)
    path.mkdir()
    try:
        yield path
    finally:
        shutil.rmtree(path, ignore_errors=True)


@contextmanager
def explained(action: str) -> Iterator[None]:
    """Turn a full disk, a missing program and the like into a message for people."""
    try:
        yield
    except OSError as error:
        raise Unavailable(f"could not {action}: {error}") from error
