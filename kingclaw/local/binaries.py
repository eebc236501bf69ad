"""Finds the servers and bubblewrap, and installs them into the cache when they are missing."""

import functools
import os
import shutil
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import BinaryIO

from kingclaw.errors import Unavailable
from kingclaw.local.commands import run
from kingclaw.local.files import explained, locked, scratch
from kingclaw.platform.child import Child

POSTGRES_MAJOR = "18"

_NATS_ADVICE = (
    "Put nats-server 2.9 or later on PATH (see https://nats.io/download), "
    "or set KINGCLAW_NATS_URL to a server of your own."
)

# The system's hooks tidy and index the system's own package lists, which we leave alone.
_APT_CONFIG = """\
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
Acquire::Languages "none";
"""


def cache_folder() -> Path:
    if chosen := os.environ.get("KINGCLAW_CACHE"):
        return Path(chosen).expanduser().resolve()
    if os.geteuid() == 0:
        # Postgres then runs as another user, who cannot enter root's home.
        return Path("/var/cache/kingclaw")
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser().resolve() / "kingclaw"


def postgres_bin() -> Path:
    """The folder that holds `postgres`, `initdb` and `psql`, built with pgvector."""
    specs = f"postgresql {POSTGRES_MAJOR}.*", "pgvector >=0.8"
    return conda_bin(f"postgres-{POSTGRES_MAJOR}", "Postgres and pgvector", *specs)


def conda_bin(name: str, title: str, *specs: str) -> Path:
    """The programs of these conda-forge packages, kept in the cache as `name`."""
    return _cached(name, title, partial(_fetch_conda, title, specs)) / "bin"


def debian_root(name: str, title: str, *packages: str) -> Path:
    """The files of these packages, without what they depend on, kept in the cache as `name`."""

    def fetch(build: Path, _: Path, lock: BinaryIO) -> None:
        _unpack_debian(title, packages, build.parent, lock).rename(build)

    return _cached(name, title, fetch)


def nats_server() -> Path:
    # Debian puts it in /usr/sbin, which is not on an ordinary user's PATH.
    if found := shutil.which("nats-server") or shutil.which("nats-server", path="/usr/sbin"):
        return Path(found).absolute()
    return _cached("nats-server", "NATS", _fetch_nats)


@functools.cache
def bubblewrap() -> Path:
    """The system's comes first, since only that has the system's leave to make namespaces on Ubuntu."""
    if found := shutil.which("bwrap"):
        described = Child([found, "--help"], b"", {}, seconds=30, output_bytes=50_000).wait().output
        if "--disable-userns" in described:
            return Path(found).absolute()
    return conda_bin("bubblewrap", "bubblewrap", "bubblewrap >=0.8") / "bwrap"


def _cached(name: str, title: str, fetch: Callable[[Path, Path, BinaryIO], None]) -> Path:
    """The cache's entry `name`. It is built aside and then renamed, so it is either whole or absent."""
    cache = cache_folder()
    final = cache / name
    with explained(f"install {title} into {cache} (set KINGCLAW_CACHE to use another folder)"):
        if not final.exists():
            _make_readable_folder(cache)
            with locked(cache / "install.lock") as lock, scratch(cache) as work:
                if not final.exists():
                    print(f"Downloading {title} into {cache} ...", file=sys.stderr, flush=True)
                    fetch(work / name, final, lock)
                    (work / name).replace(final)
    return final


def _make_readable_folder(path: Path) -> None:
    """Create `path` so that Postgres's user can enter it whatever the umask. Leave existing folders be."""
    if not path.exists():
        _make_readable_folder(path.parent)
        path.mkdir(exist_ok=True)
        path.chmod(0o755)


def _fetch_conda(title: str, specs: Sequence[str], build: Path, final: Path, lock: BinaryIO) -> None:
    installer = Path(__file__).with_name("conda.py")
    run(
        [sys.executable, "-P", installer, build, final, *specs],
        lock=lock,
        failure=f"could not download {title} from conda-forge",
        umask=0o022,
    )


def _fetch_nats(build: Path, final: Path, lock: BinaryIO) -> None:
    try:
        if brew := shutil.which("brew"):
            run([brew, "install", "nats-server"], lock=lock, failure="Homebrew could not install NATS")
            build.symlink_to(Path(brew).with_name("nats-server"))
        elif shutil.which("apt-get"):
            unpacked = _unpack_debian("NATS", ["nats-server"], build.parent, lock)
            next(unpacked.glob("usr/*bin/nats-server")).rename(build)
        else:
            raise Unavailable("NATS is not installed, and there is neither Homebrew nor apt to get it with.")
    except Unavailable as error:
        raise Unavailable(f"{error}\n{_NATS_ADVICE}") from error


def _unpack_debian(title: str, packages: Sequence[str], work: Path, lock: BinaryIO) -> Path:
    # Without a network, `update` only warns, and `download` then reports an unknown package.
    failure = f"apt could not fetch {title}; it needs a network and a distribution that packages it"
    step = partial(run, lock=lock, failure=failure, cwd=work)
    try:
        step(["apt-get", "download", *packages])
    except Unavailable:
        # The system's package lists are empty or stale. Fetching our own needs no root.
        (work / "lists/partial").mkdir(parents=True)
        (work / "apt.conf").write_text(_APT_CONFIG)
        apt = [
            "apt-get",
            "-c",
            "apt.conf",
            "-o",
            f"Dir::State::Lists={work}/lists",
            "-o",
            f"Dir::Cache={work}",
        ]
        step([*apt, "update"])
        step([*apt, "download", *packages])
    for package in work.glob("*.deb"):
        step(["dpkg", "-x", package, "package"])
    return work / "package"
