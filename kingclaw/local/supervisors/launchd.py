"""Launch agents of macOS."""

import os
import plistlib
import time
from contextlib import suppress
from pathlib import Path
from xml.parsers.expat import ExpatError

from kingclaw.errors import Unavailable
from kingclaw.local.files import explained
from kingclaw.local.supervisors.base import COMPANY, NAMES, RESTART_SECONDS, Supervisor, Unit, call

_STOP_SECONDS = 600


class Launchd(Supervisor):
    """We load an agent into `user/`, which outlives a log-out. After a reboot, macOS loads it into `gui/`."""

    name = "launchd"

    def path(self, name: str) -> Path:
        return Path.home() / "Library/LaunchAgents" / f"{_label(name)}.plist"

    def text(self, unit: Unit) -> str:
        agent = {
            "Label": _label(unit.name),
            "ProgramArguments": [*unit.command],
            "EnvironmentVariables": {**unit.variables},
            "RunAtLoad": True,
            "KeepAlive": True,
            "ThrottleInterval": RESTART_SECONDS,
            "ExitTimeOut": unit.stop_seconds,
            "LimitLoadToSessionType": ["Aqua", "Background"],
            "SoftResourceLimits": {"NumberOfFiles": 4096},  # the usual 256 are too few for a busy company
            "StandardOutPath": str(_log(unit)),
            "StandardErrorPath": str(_log(unit)),
        }
        return plistlib.dumps(agent).decode()

    def write(self, unit: Unit) -> Path:
        with explained(f"create {_log(unit).parent}"):
            _log(unit).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        return super().write(unit)

    def serves(self, home: Path) -> bool:
        with suppress(OSError, ValueError, KeyError, ExpatError):
            agent = plistlib.loads(self.path(COMPANY).read_bytes())
            return bool(agent["EnvironmentVariables"]["KINGCLAW_HOME"] == str(home))
        return False

    def require_running(self) -> None:
        call("launchctl", "print", _domain("user"))

    def restart(self) -> None:
        self.stop()
        for path in self.files:
            call("launchctl", "enable", f"{_domain('user')}/{path.stem}")
            call("launchctl", "bootstrap", _domain("user"), str(path))

    def stop(self) -> None:
        targets = [f"{_domain(kind)}/{_label(name)}" for name in NAMES for kind in ("gui", "user")]
        for target in filter(_is_loaded, targets):
            # It may return while calls in flight finish, and until then the agent cannot be loaded again.
            said = call("launchctl", "bootout", target, check=False)
            still_stopping = said.code in (0, 36)  # EINPROGRESS
            deadline = time.monotonic() + (_STOP_SECONDS if still_stopping else 0)
            while _is_loaded(target):
                if time.monotonic() >= deadline:
                    raise Unavailable(f"launchd did not stop {target}: {said.output or 'it still runs'}")
                time.sleep(0.5)


def _label(name: str) -> str:
    return f"local.{name}"


def _domain(kind: str) -> str:
    return f"{kind}/{os.getuid()}"


def _log(unit: Unit) -> Path:
    return unit.home / "logs" / f"{unit.name}.log"


def _is_loaded(target: str) -> bool:
    return call("launchctl", "print", target, check=False).code == 0
