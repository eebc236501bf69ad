import os
import plistlib
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from kingclaw.errors import BadInput
from kingclaw.local.supervisors.base import NAMES, Unit
from kingclaw.local.supervisors.launchd import Launchd
from kingclaw.local.supervisors.systemd import Systemd
from kingclaw.platform import secrets_file
from tests.support.supervisors import StandIns

ODD = "my 公司 100%h $HOME ${X} 'a' \"b\" \\n; <&>"
UNITS = "kingclaw.service kingclaw-backup.service"
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="the command would choose launchd")


@pytest.fixture
def system(tmp_path):
    return StandIns(tmp_path)


@pytest.fixture
def environ(environ, system):
    return environ | system.environ | {"KINGCLAW_LANGUAGE": "en", "OPENAI_API_KEY": "sk-exported"}


def verify(tmp_path, *paths):
    """It reads the units, and starts nothing. A line that it ignores gets only a warning."""
    if program := shutil.which("systemd-analyze"):
        environ = {"HOME": str(tmp_path), "XDG_RUNTIME_DIR": str(tmp_path)}
        ran = subprocess.run(
            [program, "--user", "verify", *paths], env=environ, capture_output=True, text=True
        )
        assert (ran.returncode, [line for line in ran.stderr.splitlines() if "kingclaw" in line]) == (0, [])


@on_linux
async def test_install_starts_the_company_and_its_backups_and_remove_ends_them(
    kingclaw, environ, system, tmp_path
):
    home = tmp_path / ODD
    environ["KINGCLAW_HOME"] = str(home)
    await kingclaw.text("service", "install")
    assert system.calls[1:] == [
        "systemctl --user daemon-reload",
        f"systemctl --user enable {UNITS}",
        f"systemctl --user restart {UNITS}",
        f"loginctl show-user {os.getuid()} --property=Linger",
        f"loginctl --no-ask-password enable-linger {os.getuid()}",
    ]
    (up, variables), (backup, _) = map(system.unit, NAMES)
    assert (up[-1], variables["KINGCLAW_HOME"]) == ("up", str(home))
    assert backup[-5:] == ["backup", str(home / "backups"), "--nightly", "--keep", "14"]
    verify(tmp_path, *system.units.iterdir())
    for text in map(Path.read_text, system.units.iterdir()):
        assert {"Restart=always", "StartLimitIntervalSec=0", "WantedBy=default.target"} <= {*text.split("\n")}
        assert "sk-exported" not in text + (system.bin / "env").read_text()

    await kingclaw.text("service", "remove")
    assert f"systemctl --user disable --now {UNITS}" in system.calls
    assert ([*system.units.iterdir()], (home / "secrets.env").exists()) == ([], True)
    assert "No service" in await kingclaw.text("service", "remove")


@on_linux
async def test_the_service_keeps_what_only_the_terminal_had(kingclaw, idle_office, environ):
    home = Path(environ["KINGCLAW_HOME"])
    idle_office.configure('connectors.payment = { webhook = "PAY_URL", secret_env = "PAY_SECRET" }')
    secrets_file.save(home, {"OPENAI_API_KEY": "sk-saved"})
    environ |= {"PAY_SECRET": "whsec_1", "UNRELATED_TOKEN": "other"}
    ran = await kingclaw("service", "install")
    saved = secrets_file.read(home)
    found = [*map(saved.get, ["KINGCLAW_MODEL", "PAY_SECRET", "OPENAI_API_KEY", "UNRELATED_TOKEN"])]
    assert found == ["scripted", "whsec_1", "sk-saved", None]
    assert "PAY_SECRET" in ran.out and "environment: OPENAI_API_KEY" in ran.err


@on_linux
async def test_print_changes_nothing(kingclaw, environ, system):
    printed = await kingclaw.text("service", "install", "--print")
    assert printed.count("ExecStart=") == 2 and "sk-exported" not in printed
    assert (system.calls, system.units.exists(), Path(environ["KINGCLAW_HOME"]).exists()) == (
        [],
        False,
        False,
    )


@on_linux
@pytest.mark.parametrize(
    ("variables", "options", "cause"),
    [
        ({"KINGCLAW_MODEL": ""}, [], "no model is named"),
        ({"DISCORD_TOKEN": "token", "DISCORD_CHAIRMAN_IDS": "1"}, [], "Discord is not set up"),
        ({}, ["--backups", "prices.csv/backups"], "cannot keep backups"),
        ({}, ["--backups", "a\nExecStartPre=/bin/false"], "control character"),
    ],
)
async def test_a_service_that_could_not_work_is_not_installed(
    kingclaw, environ, system, variables, options, cause
):
    environ |= variables | {"DISCORD_API_URL": environ["KINGCLAW_SOURCES_URL"]}
    ran = await kingclaw("service", "install", *options)
    assert (ran.code, system.units.exists()) == (1, False) and cause in ran.err


@on_linux
async def test_what_the_system_refuses_is_said(kingclaw, environ, system):
    system.program("systemctl", "echo Failed to connect to bus; exit 1")
    ran = await kingclaw("service", "install")
    assert (ran.code, system.units.exists()) == (1, False) and "systemd does not run" in ran.err
    system.program("systemctl")
    system.program("loginctl", "echo Access denied; exit 1")
    ran = await kingclaw("service", "install")
    assert ran.code == 1 and f"sudo loginctl enable-linger {os.getuid()}" in ran.err
    system.program("loginctl", 'test "$1" = show-user && echo Linger=yes')
    await kingclaw.text("service", "install")
    environ["KINGCLAW_HOME"] += "2"
    assert "another home" in (await kingclaw("service", "install")).err


@pytest.fixture
def in_process(system, monkeypatch):
    for name, value in system.environ.items():
        monkeypatch.setenv(name, value)


@pytest.mark.usefixtures("in_process")
@pytest.mark.parametrize("folder", ["with space 50%h 公司", ODD])
def test_a_program_in_any_folder_is_started(system, tmp_path, folder):
    program = tmp_path / folder / "run"
    program.parent.mkdir()
    program.write_text('#!/bin/sh\nprintf %s "$1"')
    program.chmod(0o755)
    verify(tmp_path, Systemd().write(Unit("kingclaw", "A test", [str(program), ODD], {"A": ODD}, 90)))
    command, variables = system.unit("kingclaw")
    assert (subprocess.check_output(command, text=True), variables) == (ODD, {"A": ODD})


@pytest.mark.usefixtures("in_process")
def test_launchd_agents_are_loaded_again_and_removed_wherever_they_run(system, tmp_path):
    launchd, home, user = Launchd(), tmp_path / ODD, os.getuid()
    for name in NAMES:
        launchd.write(Unit(name, "A test", [str(home / "run"), "up"], {"KINGCLAW_HOME": str(home)}, 90))
    agent = plistlib.loads((system.home / "Library/LaunchAgents/local.kingclaw.plist").read_bytes())
    assert (agent["ProgramArguments"], agent["KeepAlive"]) == ([str(home / "run"), "up"], True)
    assert Path(agent["StandardErrorPath"]).parent.is_dir()
    assert (launchd.serves(home), launchd.serves(tmp_path)) == (True, False)

    launchd.restart()
    (system.bin / f"loaded-gui-{user}-local.kingclaw").touch()  # as after a log-in
    launchd.restart()
    loaded = {path.name for path in system.bin.glob("loaded-*")}
    assert loaded == {f"loaded-user-{user}-local.{name}" for name in NAMES}
    launchd.remove()
    assert ([*system.bin.glob("loaded-*")], launchd.files) == ([], [])


def test_a_variable_that_cannot_be_written_is_named_and_not_shown():
    with pytest.raises(BadInput, match="given HTTPS_PROXY:"):
        Unit("kingclaw", "A test", ["/bin/true"], {"HTTPS_PROXY": "http://me:secret@proxy\n"}, 90)
