"""Files in a folder that commands have run in. It may hold anything, so no link is ever followed."""

import os
import stat
import subprocess
from contextlib import suppress
from pathlib import Path

from kingclaw.teams.engineering.workspace.tree import (
    EXECUTABLE,
    LINK,
    PLAIN,
    SUBMODULE,
    Changes,
    File,
    folders_of,
)

Listing = dict[str, tuple[int, int, int, int]]  # by path: its mode, size, and when it was last changed


def write_files(top: Path, changes: Changes, dated: int | None = None) -> None:
    for path, file in sorted(changes.items(), key=lambda change: change[1] is not None):
        for folder in (top / each for each in folders_of(path)):
            if not stat.S_ISDIR(_mode(folder)):
                remove(folder)
                folder.mkdir()
        remove(target := top / path)
        if file is None:
            _drop_empty(top, path)
        elif file.mode == SUBMODULE:
            target.mkdir()
        elif file.mode == LINK:
            target.symlink_to(os.fsdecode(file.content.replace(b"\0", b"")) or ".")
        else:
            with target.open("xb") as opened:
                opened.write(file.content)
            target.chmod(0o755 if file.mode == EXECUTABLE else 0o644)
            if dated:
                os.utime(target, (dated, dated))


def _drop_empty(top: Path, path: str) -> None:
    """A checkout has no empty folder, and Python would import one."""
    with suppress(OSError):
        for folder in reversed(folders_of(path)):
            (top / folder).rmdir()


def _mode(path: Path) -> int:
    try:
        return path.lstat().st_mode
    except FileNotFoundError:
        return 0


def remove(path: Path) -> None:
    if stat.S_ISDIR(mode := _mode(path)):
        # These cope with any depth. Go, for one, leaves folders that cannot be written.
        for command in (["chmod", "-R", "u+rwX"], ["rm", "-rf"]):
            subprocess.run([*command, path], capture_output=True, check=False)
    elif mode:
        path.unlink()


def listing(top: Path) -> Listing:
    """All but folders, and what is in `.git`."""
    found, folders = {}, [""]
    while folders:
        folder = folders.pop()
        with suppress(OSError), os.scandir(top / folder) as entries:
            for entry in (each for each in entries if each.name != ".git"):
                facts = entry.stat(follow_symlinks=False)
                if stat.S_ISDIR(facts.st_mode):
                    folders.append(f"{folder}{entry.name}/")
                else:
                    found[folder + entry.name] = (
                        facts.st_mode,
                        facts.st_size,
                        facts.st_mtime_ns,
                        facts.st_ctime_ns,
                    )
    return found


def read_file(top: Path, path: str, listed: Listing, most_bytes: int) -> File | None:
    """None unless it is a regular file. Of a longer one, a byte more than `most_bytes`."""
    if not stat.S_ISREG(mode := listed[path][0]):
        return None
    flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
    with suppress(OSError), os.fdopen(os.open(top / path, flags), "rb") as file:
        return File.of(EXECUTABLE if mode & stat.S_IXUSR else PLAIN, file.read(most_bytes + 1))
    return None
