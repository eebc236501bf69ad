"""User units of systemd."""

import os
import re
from pathlib import Path

from kingclaw.errors import Unavailable
from kingclaw.local.files import explained
from kingclaw.local.supervisors.base import COMPANY, RESTART_SECONDS, Supervisor, Unit, call

_UNIT = """\
# Written by `kingclaw service install`, which replaces it. Settings are in the home's secrets.env.
[Unit]
Description={unit.description}
StartLimitIntervalSec=0

[Service]
ExecStart={command}
{variables}
SyslogIdentifier={unit.name}
Restart=always
RestartSec={restart}
TimeoutStopSec={unit.stop_seconds}
# Both units and any command share Postgres and NATS, which stop with their last user, whoever started them.
KillMode=process
OOMPolicy=continue

[Install]
WantedBy=default.target
"""


class Systemd(Supervisor):
    name = "systemd"

    def path(self, name: str) -> Path:
        config = Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config").expanduser()
        return config / "systemd/user" / f"{name}.service"

    def text(self, unit: Unit) -> str:
        command = [*unit.command]
        # In a program's own path, systemd refuses quotes and backslashes, and does not unescape `$`.
        if re.search(r"""["'\\$]""", command[0]):
            command = ["/bin/sh", "-c", 'exec "$0" "$@"', *command]
        return _UNIT.format(
            unit=unit,
            command=" ".join(_quoted(word).replace("$", "$$") for word in command),
            variables="\n".join(_assignment(*each) for each in unit.variables.items()),
            restart=RESTART_SECONDS,
        )

    def serves(self, home: Path) -> bool:
        path = self.path(COMPANY)
        with explained(f"read {path}"):
            lines = path.read_text("utf-8", "replace").split("\n") if path.exists() else []
        return _assignment("KINGCLAW_HOME", str(home)) in lines

    def require_running(self) -> None:
        try:
            _systemctl("show", "--property=Version")
        except Unavailable as error:
            raise Unavailable(
                f"systemd does not run for this user ({error}); log in as that user, not by su or sudo"
            ) from None

    def restart(self) -> None:
        names = [path.name for path in self.files]
        _systemctl("daemon-reload")
        _systemctl("enable", *names)
        _systemctl("restart", *names)

    def stop(self) -> None:
        _systemctl("daemon-reload")
        _systemctl("disable", "--now", *(path.name for path in self.files))

    def remove(self) -> None:
        super().remove()
        _systemctl("daemon-reload")

    def outlive_log_out(self) -> None:
        user = str(os.getuid())
        if call("loginctl", "show-user", user, "--property=Linger", check=False).output != "Linger=yes":
            call("loginctl", "--no-ask-password", "enable-linger", user)


def _systemctl(*arguments: str) -> None:
    call("systemctl", "--user", *arguments)


def _assignment(name: str, value: str) -> str:
    return f"Environment={_quoted(f'{name}={value}')}"


def _quoted(text: str) -> str:
    """Specifiers such as %h are expanded inside quotes too."""
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%")
    return text if re.fullmatch(r"[\w/.=:-]+", text, re.ASCII) else f'"{escaped}"'
