"""What bubblewrap shows of the host, and what it covers up within that."""

import os
import stat
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from kingclaw.company.sandbox import SandboxConfig
from kingclaw.errors import BadInput
from kingclaw.local.binaries import cache_folder
from kingclaw.local.sandbox.launch import SYSTEM_PATH, Mount, is_root
from kingclaw.platform.settings import Settings

CHECKOUT = Path(__file__).parents[3]  # or site-packages, which holds no secret
# The package manager's own, which are too large to search before each command.
_PACKAGED = ("bin", "sbin", "lib", "lib32", "lib64", "libx32", "libexec", "include", "share")
_ETC = (
    *("alternatives", "ld.so.cache", "ld.so.conf", "ld.so.conf.d", "fonts", "java*", "mime.types"),
    *("os-release", "protocols", "services", "ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf"),
    *("ca-certificates", "pki/ca-trust", "pki/tls/certs", "pki/tls/cert.pem", "crypto-policies"),
)
_NAME_RESOLUTION = ("resolv.conf", "hosts", "nsswitch.conf", "gai.conf")
# Not its whole prefix, which may be a folder such as ~/.local.
_OF_PYTHON = ("bin", "lib", "lib64", "include", "ssl", "share/zoneinfo")
_NO_TOOLCHAIN = ("/", "/etc", "/run", "/tmp", "/var", "/var/run")
_KERNELS = (Path("/dev"), Path("/proc"), Path("/sys"))
_NOT_SEARCHED = ("site-packages", "dist-packages", "node_modules", "__pycache__")
_SECRET_FILES = (
    *(".netrc", ".npmrc", "npmrc", ".pypirc", "pip.conf"),
    *(".git-credentials", "credentials", "credentials.toml"),
)
# Where a host keeps its own settings, data and projects, beside the tools.
_NOT_TOOLS = [
    Path(top, name) for top in ("/usr", "/usr/local") for name in ("etc", "home", "src", "var", "www")
]


def private_folders(settings: Settings) -> list[Path]:
    """No command sees one of these whole. A part of the home may be a link to another disk."""
    home = settings.home
    folders = [home, cache_folder(), Path("~").expanduser()]
    folders += [each for each in home.glob("*") if each.is_symlink()]
    folders += [CHECKOUT] if (CHECKOUT / "pyproject.toml").exists() else []
    return [each.resolve() for each in folders]


def named(paths: Sequence[str], key: str, settings: Settings) -> list[Path]:
    """The paths that he gave under that key of `[sandbox]`."""
    found = [Path(os.path.normpath(Path(each).expanduser())) for each in paths]
    for path in found:
        if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises where it may not look)
            raise BadInput(f"sandbox.{key}: there is no {path}")
        real = path.resolve()
        if str(real) in _NO_TOOLCHAIN or any(map(real.is_relative_to, [*_KERNELS, settings.home.resolve()])):
            raise BadInput(f"sandbox.{key}: {path} cannot be shown to commands")
    return found


def toolchain(config: SandboxConfig, settings: Settings, network: bool) -> list[Mount]:
    system = [Path("/usr"), *(Path("/", name) for name in _PACKAGED)]
    system += [path for name in (*_ETC, *_NAME_RESOLUTION * network) for path in Path("/etc").glob(name)]
    if not (python := Path(sys.base_prefix)).is_relative_to("/usr"):
        system += [python / name for name in _OF_PYTHON]
    paths = [*filter(os.path.exists, system), *named(config.toolchain, "toolchain", settings)]
    return [Mount(PurePosixPath(path), path.resolve()) for path in dict.fromkeys(paths)]


def search_path(config: SandboxConfig, settings: Settings) -> str:
    his = named(config.toolchain, "toolchain", settings)
    folders = [each / "bin" if (each / "bin").is_dir() else each for each in his if each.is_dir()]
    return ":".join(dict.fromkeys(map(str, [*folders, Path(sys.base_prefix, "bin"), *SYSTEM_PATH])))


def covered(mounts: Sequence[Mount], settings: Settings) -> dict[PurePosixPath, bool]:
    """The places in these mounts that must not be seen, each with whether it is a folder."""
    private = [each for each in private_folders(settings) if os.path.lexists(each)]
    sources = {mount.source for mount in mounts}
    private += [
        each for each in _NOT_TOOLS if each.is_dir() and not each.is_symlink() and each not in sources
    ]
    found: dict[PurePosixPath, bool] = {}
    for inside, source, _ in mounts:
        within = [each for each in private if each.is_relative_to(source)]
        paths = {_reachable(path, source) for path in [*within, *_secrets_in(source, private)]}
        for path in paths:
            if paths.isdisjoint(path.parents):
                found[inside / path.relative_to(source)] = path.is_dir()
    return found


def _secrets_in(source: Path, private: Sequence[Path]) -> Iterator[Path]:
    """Sockets and pipes too, since a read-only mount does not stop a command from writing to them."""
    packaged = {f"{top}/{name}" for top in ("", "/usr") for name in _PACKAGED}
    skipped, folders = packaged | set(map(str, private)), [str(source)]
    while folders:
        if (folder := folders.pop()) in skipped:
            continue
        try:
            entries = [*os.scandir(folder)]
        except OSError:
            continue  # it is a file, or gone, or closed to the command as well
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                folders += [] if entry.name in _NOT_SEARCHED else [entry.path]
            elif not entry.is_symlink() and (_is_secret(entry.name) or not entry.is_file()):
                yield Path(entry.path)


def _is_secret(name: str) -> bool:
    return name in _SECRET_FILES or name.endswith(".env") or name.startswith(".env")


def _reachable(path: Path, source: Path) -> Path:
    """Root's commands have no privileges, and cannot mount in a closed folder. That is covered whole."""
    above = [each for each in reversed(path.parents) if each.is_relative_to(source) and is_root()]
    return next((each for each in above if not each.stat().st_mode & stat.S_IXOTH), path)
