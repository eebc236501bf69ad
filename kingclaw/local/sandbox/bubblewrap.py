"""The sandbox as bubblewrap's arguments."""

import os
import resource
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path, PurePosixPath
from tempfile import TemporaryFile

from kingclaw.company.sandbox import SandboxConfig
from kingclaw.errors import Unavailable
from kingclaw.local.binaries import bubblewrap
from kingclaw.local.sandbox import toolchain
from kingclaw.local.sandbox.launch import (
    SANDBOX_FOLDER,
    SYSTEM_PATH,
    UNPRIVILEGED,
    Launch,
    Mount,
    SandboxCommand,
    is_root,
)
from kingclaw.platform.settings import Settings

_ISOLATION = (
    *("--unshare-all", "--unshare-user", "--disable-userns", "--die-with-parent", "--as-pid-1"),
    *("--uid", "1000", "--gid", "1000", "--hostname", "sandbox", "--cap-drop", "ALL"),
)
_ACCOUNTS = {"/etc/passwd": "sandbox:x:1000:1000::/tmp:/bin/sh\n", "/etc/group": "sandbox:x:1000:\n"}
_NO_NETWORK = {"/etc/hosts": "127.0.0.1 localhost sandbox\n::1 localhost\n"}
_STAGE = Path("/dev/shm")
_SPARE_PROCESSES = 8  # so that the count is seen to pass the limit, which can then be named


def launch(command: SandboxCommand, config: SandboxConfig, settings: Settings, files: ExitStack) -> Launch:
    """It needs no --new-session: it starts with no terminal, and must stay in the group that we kill."""
    program, descriptors = str(bubblewrap()), list[int]()

    def descriptor(text: str) -> str:
        file = files.enter_context(TemporaryFile())  # noqa: SIM115
        file.write(os.fsencode(text))
        file.seek(0)
        descriptors.append(file.fileno())
        return str(file.fileno())

    tools = toolchain.toolchain(config, settings, command.network)
    covered = toolchain.covered(tools, settings)
    sources = [*dict.fromkeys(mount.source for mount in [*tools, *command.mounts])]
    places = {each: _STAGE / str(number) if is_root() else each for number, each in enumerate(sources)}
    bind = partial(_bind, places)
    scratch = ("--size", str(config.tmp_mib << 20), "--tmpfs")

    options = [*_ISOLATION, *["--share-net"] * command.network, "--proc", "/proc", "--dev", "/dev"]
    options += [*scratch, "/dev/shm", *scratch, "/tmp", *_layers(tools, covered, bind)]
    for place, text in (_ACCOUNTS | ({} if command.network else _NO_NETWORK)).items():
        options += ["--ro-bind-data", descriptor(text), place]
    # These folders are kept in memory, with no bound.
    sealed = [*(str(place) for place, is_folder in covered.items() if is_folder), "/dev"]
    options += [word for place in sealed for word in ("--remount-ro", place)]
    options += [word for mount in command.mounts for word in bind(mount)]
    options += ["--remount-ro", "/", "--chdir", SANDBOX_FOLDER]
    for name, value in {"PATH": toolchain.search_path(config, settings), **command.variables}.items():
        options += ["--setenv", name, value]

    # In a file, since any user can list a process's arguments, and a variable may hold an index's key.
    hidden = descriptor("".join(f"{word}\0" for word in options))
    start = [program, "--args", hidden, "--", *_limits(config), *command.under_init]
    return Launch([*(_without_root(program, places) if is_root() else []), *start], {}, (), descriptors)


def _bind(places: Mapping[Path, Path], mount: Mount) -> list[str]:
    return ["--bind" if mount.writable else "--ro-bind", str(places[mount.source]), str(mount.inside)]


def _layers(
    tools: Sequence[Mount], covered: Mapping[PurePosixPath, bool], bind: Callable[[Mount], list[str]]
) -> Iterator[str]:
    """From the outside in, so that a toolchain within a covered folder is still there."""
    layers = [(mount.inside, bind(mount)) for mount in tools]
    for place, is_folder in covered.items():
        layers.append(
            (place, ["--tmpfs", str(place)] if is_folder else ["--ro-bind", os.devnull, str(place)])
        )
    for _, words in sorted(layers, key=lambda layer: len(layer[0].parts)):
        yield from words


def _limits(config: SandboxConfig) -> list[str]:
    """Set inside, where the kernel counts only the sandbox's own processes."""

    def at_most(kind: int, wanted: int) -> int:
        _, ceiling = resource.getrlimit(kind)
        return wanted if ceiling == resource.RLIM_INFINITY else min(wanted, ceiling)

    return [
        *(_system("nice"), _system("prlimit"), "--core=0"),
        f"--nproc={at_most(resource.RLIMIT_NPROC, config.processes + _SPARE_PROCESSES)}",
        f"--fsize={at_most(resource.RLIMIT_FSIZE, config.disk_mib << 20)}",
    ]


def _without_root(program: str, places: Mapping[Path, Path]) -> list[str]:
    """Even with no capabilities, root owns the host's devices, and has no limit on processes.

    So an outer bubblewrap only puts each folder where any user can reach it, and root is then given up.
    """
    staged = [word for source, place in places.items() for word in ("--bind", str(source), str(place))]
    return [
        *(program, "--die-with-parent", "--dev-bind", "/", "/", "--tmpfs", str(_STAGE), *staged),
        *("--chdir", "/", "--", _system("setpriv"), "--clear-groups"),
        *(f"--reuid={UNPRIVILEGED}", f"--regid={UNPRIVILEGED}"),
    ]


def _system(name: str) -> str:
    if found := shutil.which(name, path=":".join(SYSTEM_PATH)):
        return found
    raise Unavailable(f"{name} is not installed; it comes with util-linux or coreutils")
