"""Finding and installing the server programs, with scripts standing in for the package managers."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from kingclaw.errors import Unavailable
from kingclaw.local.binaries import cache_folder, nats_server, postgres_bin

pytestmark = pytest.mark.skipif(
    shutil.which("nats-server", path="/usr/sbin") is not None, reason="the system's NATS would be found"
)

DPKG = 'mkdir -p "$3/usr/sbin" && cp "$2" "$3/usr/sbin/nats-server"'
APT_WITH_EMPTY_LISTS = """
case "$*" in
*Dir::State::Lists*update) touch lists/fetched ;;
*Dir::State::Lists*download*) test -e lists/fetched && echo whole >nats-server.deb ;;
*) echo "E: Unable to locate package nats-server"; exit 100 ;;
esac
"""


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("KINGCLAW_CACHE", str(tmp_path / "new" / "cache"))
    return cache_folder()


@pytest.fixture
def program(tmp_path, monkeypatch):
    """Empties PATH, and puts shell scripts on it."""
    folder = tmp_path / "bin"
    folder.mkdir()
    monkeypatch.setenv("PATH", str(folder))

    def add(name, script=""):
        (folder / name).write_text(f"#!/bin/sh\nPATH={os.defpath}\n{script}\n")
        (folder / name).chmod(0o755)
        return folder / name

    return add


@pytest.mark.parametrize(
    ("uid", "xdg", "expected"),
    [(1000, "/xdg", "/xdg/kingclaw"), (1000, "", "~/.cache/kingclaw"), (0, "/xdg", "/var/cache/kingclaw")],
)
def test_default_cache(monkeypatch, uid, xdg, expected):
    monkeypatch.delenv("KINGCLAW_CACHE")
    monkeypatch.setenv("XDG_CACHE_HOME", xdg)
    monkeypatch.setattr(os, "geteuid", lambda: uid)
    assert cache_folder().resolve() == Path(expected).expanduser().resolve()


def test_prefers_nats_on_path(program, cache):
    assert program("nats-server") == nats_server()
    assert not cache.exists()


def test_installs_nats_with_homebrew(program):
    program("brew", 'echo "$*" >"$(dirname "$0")/nats-server"')
    assert nats_server().read_text() == "install nats-server\n"


def test_fetches_its_own_apt_lists_once_for_all_callers(program, capsys):
    program("apt-get", APT_WITH_EMPTY_LISTS)
    program("dpkg", DPKG)
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: nats_server().read_text(), range(4))) == {"whole\n"}
    assert len(capsys.readouterr().err.splitlines()) == 1


def test_a_killed_download_is_started_afresh(program, cache):
    program("apt-get", "echo half >half.deb; kill -9 $PPID")
    program("dpkg", DPKG)
    subprocess.run([sys.executable, "-c", "from kingclaw.local.binaries import *; nats_server()"])
    assert (cache / "scratch/half.deb").exists()
    program("apt-get", "echo whole >nats-server.deb")
    assert nats_server().read_text() == "whole\n"
    assert not (cache / "scratch").exists()


def test_says_how_to_install_nats(program):
    with pytest.raises(Unavailable, match=r"(?s)neither Homebrew nor apt.*on PATH"):
        nats_server()
    program("apt-get", "echo 'E: no network'; exit 100")
    with pytest.raises(Unavailable, match=r"(?s)no network.*on PATH"):
        nats_server()


def test_other_users_can_enter_a_new_cache_whatever_the_umask(program, cache, tmp_path):
    tmp_path.chmod(0o700)
    program("apt-get", APT_WITH_EMPTY_LISTS)
    program("dpkg", DPKG)
    umask = os.umask(0o077)
    try:
        nats_server()
    finally:
        os.umask(umask)
    assert [path.stat().st_mode & 0o777 for path in (tmp_path, cache.parent, cache)] == [0o700, 0o755, 0o755]


def test_a_cache_that_is_a_file_is_named(cache):
    cache.parent.touch()
    with pytest.raises(Unavailable, match="set KINGCLAW_CACHE"):
        postgres_bin()
