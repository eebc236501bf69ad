"""Which files of the home a backup takes."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import NamedTuple

from kingclaw.company.files import FOLDERS
from kingclaw.errors import BadInput
from kingclaw.lib.files import read_file
from kingclaw.platform import secrets_file

MAX_BYTES = 64 * 2**20  # in all


class HomeFiles(NamedTuple):
    """Each by its path in the home."""

    contents: dict[str, bytes]
    executable: set[str]
    left_out: list[str]


def is_secret(name: str) -> bool:
    """The secrets file, or a copy such as an editor leaves."""
    return secrets_file.NAME in PurePath(name).name.lower()


def home_files(home: Path) -> HomeFiles:
    """The company files, his notes beside them, and all of `tools/`. No file makes it fail."""
    folders = [home, *(home / name for name in FOLDERS)]
    paths = [p for folder in folders for p in folder.glob("*") if p.suffix.lower() in (".toml", ".md")]
    files, room = HomeFiles({}, set(), []), MAX_BYTES
    for path in sorted([*paths, *_under(home / "tools")], key=_smallest_first):
        name = path.relative_to(home).as_posix()
        try:
            if not _is_wanted(path, home):
                continue
            if not stat.S_ISREG(mode := path.stat().st_mode):
                raise BadInput(f"{path} is not a file")
            files.contents[name] = read_file(path, room)
        except (BadInput, OSError):
            files.left_out.append(name)
            continue
        room -= len(files.contents[name])
        if mode & stat.S_IXUSR:
            files.executable.add(name)
    return files


def _under(folder: Path) -> Iterator[Path]:
    """Its files, and the folders that are not entered: a link could lead to anything."""
    try:
        entries = [*os.scandir(folder)]
    except OSError:
        yield from [folder] if os.path.lexists(folder) else []
        return
    for entry in entries:
        yield from _under(Path(entry)) if entry.is_dir(follow_symlinks=False) else [Path(entry)]


def _smallest_first(path: Path) -> tuple[bool, int, Path]:
    """So that data crowds out neither code nor a company file."""
    try:
        return path.suffix.lower() not in (".toml", ".md", ".py"), path.stat().st_size, path
    except OSError:
        return True, 0, path


def _is_wanted(path: Path, home: Path) -> bool:
    is_hidden = any(part.startswith(".") or part == "__pycache__" for part in path.relative_to(home).parts)
    if is_hidden or is_secret(path.name):
        return False
    secrets = home / secrets_file.NAME
    return not (secrets.exists() and path.samefile(secrets))  # a link to it
