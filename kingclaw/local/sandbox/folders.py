"""The caller's folders: which may be shown, who owns them, and how much they hold.

A command may have filled one with links, and may still be changing it. The system's own programs walk
such a tree safely, at any depth.
"""

import os
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from kingclaw.errors import BadInput, Unavailable
from kingclaw.local.sandbox.launch import SYSTEM_PATH, UNPRIVILEGED, Mount, is_root
from kingclaw.local.sandbox.toolchain import private_folders
from kingclaw.platform.settings import Settings


def mounts_of(writable: Mapping[str, Path], read_only: Mapping[str, Path], settings: Settings) -> list[Mount]:
    given = [Mount(PurePosixPath(place), path, True) for place, path in writable.items()]
    given += [Mount(PurePosixPath(place), path) for place, path in read_only.items()]
    private, mounts = private_folders(settings), list[Mount]()
    for inside, source, may_write in sorted(given, key=lambda mount: len(mount.inside.parts)):
        if not inside.is_absolute() or ".." in inside.parts or not inside.name:
            raise BadInput(f"{inside} is no place for a folder in the sandbox")
        if source.is_symlink() or not source.exists():
            raise BadInput(f"{source} is missing or is a link, so no command can be given it")
        if held := [each for each in private if each.is_relative_to(source.resolve())]:
            raise BadInput(f"no command can be given {source}, since it would see {held[0]}")
        for outer in (each for each in mounts if inside.is_relative_to(each.inside)):
            # An earlier command may have put a link there, which would be followed on the host.
            place = outer.source / inside.relative_to(outer.inside)
            if Path(os.path.realpath(place)) != place:
                raise BadInput(f"{inside} is a link, so no folder can be put there")
        mounts.append(Mount(inside, source.resolve(), may_write))
    return mounts


def copied(file: Path, copies: ExitStack) -> Path:
    """A file of his own is shown as a copy, since it must not change owner."""
    if not file.is_file():
        raise BadInput(f"sandbox.network_files: {file} is not a file")
    copy = Path(copies.enter_context(TemporaryDirectory(prefix="kingclaw-")), "copy")
    copy.write_bytes(file.read_bytes())
    return copy


def hand_over(mounts: Sequence[Mount]) -> None:
    """Root's commands run as another user, who gets what it may write, and what it could not read."""
    closed = ("(", "!", "-perm", "-o=r", "-o", "-perm", "-u=x", "!", "-perm", "-o=x", ")")
    owner = f"{UNPRIVILEGED}:{UNPRIVILEGED}"
    for _, source, writable in mounts if is_root() else ():
        if writable:
            done = _run("chown", "-hRP", owner, source)
        else:
            others = ("!", "-uid", str(UNPRIVILEGED))
            done = _run("find", source, *others, *closed, "-execdir", "chown", "-h", owner, "{}", "+")
        # Another command in the same folder may delete a file meanwhile.
        if faults := [line for line in done.stderr.splitlines() if "No such file" not in line]:
            raise Unavailable(f"could not hand {source} to the sandbox's user: {faults[0]}")


def reopen(folders: Sequence[Path]) -> None:
    """A folder that a command has closed could be neither measured nor deleted."""
    if not is_root():
        _run("chmod", "-R", "u+rwX", *folders)


def bytes_in(folders: Sequence[Path]) -> int:
    sizes = [line.partition("\t")[0] for line in _run("du", "-skxc", *folders).stdout.splitlines()]
    return int(sizes[-1]) << 10 if sizes else 0


def _run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    env = {"PATH": ":".join(SYSTEM_PATH)}
    return subprocess.run(command, env=env, cwd="/", capture_output=True, errors="replace", check=False)
